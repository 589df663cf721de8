/* What the store keeps added up of one event's samples. It is brought up to date when it is read:
 * added one at a time, each sample would wait for memory. Owned by the store. Main thread. */
#pragma once

#include "base/id_map.h"
#include "profile/store/samples.h"

#define SAMPLE_GROUP_SIZE ((size_t)16 * TIME_BLOCK_SIZE)

/* A zeroed struct is empty and ready. */
struct sums {
    struct sparse_tallies by_stack;
    ARRAY(struct tally) by_thread;
};

/* What the threads weigh in SAMPLE_GROUP_SIZE samples, so that a timeline need not read those. */
struct sample_group {
    struct span span;
    size_t first, end; /* In `weights`. */
};

/* They cover the samples from the first on, for as long as that saves something. */
struct sample_groups {
    ARRAY(struct sample_group) list;
    ARRAY(uint64_t) weights; /* Each with its thread in the low bits, as a sample's time has. */
    ARRAY(uint64_t) covered; /* By thread: its weight in all the groups. */
};

/* Of the samples whose innermost frame it is. */
struct frame_weight {
    uint64_t all;
    uint64_t under_language;
};

/* Of the samples that are truncated at one place. */
struct cut_weight {
    uint32_t stack; /* The first of them. */
    uint64_t weight;
};

struct running_sums {
    struct sums sums;
    struct sample_groups groups;
    ARRAY(struct frame_weight) by_frame;
    ARRAY(struct cut_weight) cuts;
    uint64_t truncated_samples;
    uint64_t unread_samples; /* Whose stacks lack the frames of their language, */
    uint64_t late_samples;   /* and of those, the ones that were read too late. */

    struct id_map cut_numbers; /* By the `cut` of a stack. */
    size_t samples_seen;
};

void sums_free(struct sums *sums);
void running_sums_destroy(struct running_sums *running);

/* `by_thread` must be long enough. */
static inline void sums_add(struct sums *sums, uint32_t thread, uint32_t stack, struct tally more)
{
    sparse_tallies_add(&sums->by_stack, stack, more);
    tally_add(&sums->by_thread.items[thread], more);
}
