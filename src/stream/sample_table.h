/* The samples of one block as a table, which is smaller than their records and quicker to
 * read. docs/format.md specifies it. One thread at a time. */
#pragma once

#include "stream/records.h"

/* A table is read in whole words, so this many bytes must be readable beyond its end. */
#define SAMPLE_TABLE_REACH 8

enum sample_column_name {
    SAMPLE_COLUMN_TIME_STEP,
    SAMPLE_COLUMN_THREAD,
    SAMPLE_COLUMN_CPU,
    SAMPLE_COLUMN_STACK,
    SAMPLE_COLUMN_EVENT,
    SAMPLE_COLUMN_WEIGHT,
    SAMPLE_COLUMN_COUNT,
};

struct sample_column {
    const uint8_t *cells;
    size_t width;
    uint64_t mask, base;
};

/* It borrows the bytes that it was opened on. A zeroed one is empty. */
struct sample_table {
    struct sample_column columns[SAMPLE_COLUMN_COUNT];
    size_t count, taken;
    uint64_t time_ns; /* Of the latest that was taken. */
};

/* Appends the same records with their samples in a table. False, appending nothing, if there are
 * too few for that to pay. */
bool sample_table_pack(struct buffer *out, struct bytes records);
/* From the data of a RECORD_SAMPLE_TABLE. False if that is malformed. */
bool sample_table_open(struct sample_table *table, struct bytes data);
/* So many must be left. */
void sample_table_take(struct sample_table *table, struct record_sample *samples, size_t count);
