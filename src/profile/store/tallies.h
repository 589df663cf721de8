/* Weights and counts by id. A zeroed table is empty and ready, and owns its arrays. Main thread. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct tally {
    uint64_t weight;
    uint64_t count;
};

struct tallies {
    ARRAY(struct tally) of; /* By id. */
};

/* For stacks and paths, most of which only lead to others and have nothing of their own. */
struct sparse_tallies {
    ARRAY(uint32_t) row_of; /* By id: one more than its index in the next two, or 0. */
    ARRAY(uint32_t) ids;
    ARRAY(struct tally) rows; /* Some may be empty. */
    size_t direct_count;      /* The ids below it are their own indexes. */
};

/* Makes `count` empty tallies. */
void tallies_reset(struct tallies *tallies, size_t count);
/* Gives the id an empty row, and returns that as `row_of` has it. */
uint32_t sparse_tallies_add_row(struct sparse_tallies *tallies, uint32_t id);
/* Before so many additions, to ids below `id_count`. If they are many, every id gets its row now,
 * in order, which makes adding and reading several times as quick. */
void sparse_tallies_expect(struct sparse_tallies *tallies, size_t additions, size_t id_count);
/* It costs the rows, not the ids. */
void sparse_tallies_clear(struct sparse_tallies *tallies);
void sparse_tallies_free(struct sparse_tallies *tallies);

static inline void tally_add(struct tally *tally, struct tally more)
{
    tally->weight += more.weight;
    tally->count += more.count;
}

/* Adding it takes the tally away. */
static inline struct tally tally_negated(struct tally tally)
{
    return (struct tally){-tally.weight, -tally.count};
}

static inline struct tally sparse_tallies_get(const struct sparse_tallies *tallies, size_t id)
{
    if (id < tallies->direct_count)
        return tallies->rows.items[id];
    uint32_t row = id < tallies->row_of.count ? tallies->row_of.items[id] : 0;
    return row ? tallies->rows.items[row - 1] : (struct tally){0};
}

/* For an id that will be wanted soon. */
static inline __attribute__((always_inline)) void
sparse_tallies_prefetch(const struct sparse_tallies *tallies, size_t id)
{
    if (id < tallies->direct_count)
        __builtin_prefetch(&tallies->rows.items[id]);
    else if (id < tallies->row_of.count)
        __builtin_prefetch(&tallies->rows.items[MAX(tallies->row_of.items[id], 1) - 1]);
}

static inline void sparse_tallies_add(struct sparse_tallies *tallies, uint32_t id,
                                      struct tally more)
{
    uint32_t row = id < tallies->direct_count   ? id + 1
                   : id < tallies->row_of.count ? tallies->row_of.items[id]
                                                : 0;
    row = row ? row : sparse_tallies_add_row(tallies, id);
    tally_add(&tallies->rows.items[row - 1], more);
}
