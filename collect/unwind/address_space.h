/* The executable mappings of one process. A zeroed space is empty and ready. It borrows the
 * modules' unwind tables. Collector thread. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct unwind_table;

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* What a frame at `start` has as its offset in the module. */
    uint32_t module;
    struct unwind_table *table; /* NULL for memory with no file, and for a file we cannot read. */
};

struct address_space {
    ARRAY(struct mapping) mappings; /* Sorted, and never overlapping. */
};

/* Replaces whatever lay in the new mapping's range. */
void address_space_map(struct address_space *space, const struct mapping *mapping);
/* NULL when the address is in no mapping. Valid until the space changes. */
const struct mapping *address_space_find(const struct address_space *space,
                                         uint64_t runtime_address);
/* `copy` must be empty. */
void address_space_copy(struct address_space *copy, const struct address_space *space);
void address_space_free(struct address_space *space);
