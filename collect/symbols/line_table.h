/* One unit's table of lines. libdw sorts all of a unit's rows together, which mixes those of code
 * that the linker discarded, and moved to address 0, with those of real code; here each sequence
 * stays apart. A zeroed table is empty. Pure. */
#pragma once

#include "base/buffer.h"
#include "symbols/range_index.h"

/* Linkers move the code that they discard to this address or below. */
#define DISCARDED_ADDRESS 1

struct line_row {
    uint64_t address;
    uint32_t file; /* As the unit numbers them. */
    uint32_t line;
};

struct line_sequence {
    size_t first; /* Among the rows. */
    size_t end;
};

struct line_table {
    ARRAY(struct line_row) rows;
    ARRAY(struct line_sequence) sequences;
    struct range_index index;
};

/* `bytes` is .debug_line from the unit's offset on. Damage ends the table early. */
void line_table_read(struct line_table *table, struct bytes bytes);
/* NULL if no sequence holds the address. */
const struct line_row *line_table_find(const struct line_table *table, uint64_t address);
void line_table_free(struct line_table *table);
