/* The kernel's records in a recording, decompressed and in the order of time. perf writes one CPU's
 * after another, in rounds; a record is handed out once no later round can precede it. Records stay
 * where they are mapped, unless compressed or misaligned. One thread. */
#pragma once

#include "perf_data/recording.h"

struct order;

struct ordered_record {
    const struct perf_event_header *header;
    struct recorded_event *event; /* NULL for a sample of no known event. */
};

struct order *order_create(struct recording *recording);
/* Drops the batch before, and returns how many records the next has: 0 at the end, or at damage,
 * which is noted in the recording. */
size_t order_next_batch(struct order *order);
/* One of the batch. Its header is aligned, and valid until the next call. */
struct ordered_record order_get(struct order *order, size_t index);
/* The same, valid for as long as the batch is; or with no header, if that is misaligned. */
struct ordered_record order_peek(const struct order *order, size_t index);
void order_destroy(struct order *order);
