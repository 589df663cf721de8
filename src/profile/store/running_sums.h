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

/* Weight over time, from which the busy CPUs are counted. */
struct slices {
    ARRAY(uint64_t) weights;
    uint64_t from_ns;
    uint64_t slice_ns;
};

struct running_sums {
    struct sums sums;
    struct slices slices; /* From the start of the run. */
    struct sample_groups groups;
    ARRAY(struct frame_weight) by_frame;
    ARRAY(struct cut_weight) cuts;
    uint64_t truncated_samples;
    uint64_t unread_samples; /* Whose stacks lack the frames of their language, */
    uint64_t late_samples;   /* and of those, the ones that were read too late. */

    struct id_map cut_numbers; /* By the `cut` of a stack. */
    size_t samples_seen;
};

/* `by_thread` must be long enough. With a `sign` of UINT64_MAX, the samples are taken away. */
void sums_add_samples(struct sums *sums, const struct sample *samples, size_t count, uint64_t sign);
void sums_free(struct sums *sums);
void running_sums_destroy(struct running_sums *running);

/* Makes them reach to the end of the span, which must start where they do. They double in length as
 * it grows. */
void slices_cover(struct slices *slices, struct span span, uint32_t rate_hz);
/* They must cover the samples. */
void slices_add_samples(struct slices *slices, const struct sample *samples, size_t count);

/* `by_thread` must be long enough. */
static inline void sums_add(struct sums *sums, uint32_t thread, uint32_t stack, struct tally more)
{
    sparse_tallies_add(&sums->by_stack, stack, more);
    tally_add(&sums->by_thread.items[thread], more);
}
