/* The samples of one event, 16 bytes each. Owned by the store. Main thread. */
#pragma once

#include "profile/store/tallies.h"

#define SAMPLE_THREAD_BITS 22
#define SAMPLE_THREAD_LIMIT (UINT32_C(1) << SAMPLE_THREAD_BITS)
#define SAMPLE_TIME_SHIFT 10 /* Times are kept to 1024 ns, which leaves room for 52 days. */
#define SAMPLE_TICK_NS (UINT64_C(1) << SAMPLE_TIME_SHIFT)
#define SAMPLE_TIME_LIMIT_NS (UINT64_C(1) << (64 - SAMPLE_THREAD_BITS + SAMPLE_TIME_SHIFT))
#define SAMPLE_COARSE_WEIGHT (UINT32_C(1) << 31) /* The other bits then count in 65,536s. */
#define TIME_BLOCK_SIZE 1024

struct sample {
    uint64_t time_and_thread;
    uint32_t stack;
    uint32_t packed_weight;
};

struct span {
    uint64_t from_ns;
    uint64_t to_ns; /* Not included. */
};

#define SPAN_OPEN UINT64_MAX

/* Samples and waits arrive only roughly in order of time, so a search by time goes by the bounds of
 * each TIME_BLOCK_SIZE of them. */
struct time_index {
    ARRAY(struct span) blocks;
};

struct samples {
    ARRAY(struct sample) all;
    struct time_index index;
    struct tally total;
};

void samples_free(struct samples *samples);

/* Empty, with from_ns >= to_ns, where they do not meet. */
static inline struct span span_common(struct span a, struct span b)
{
    return (struct span){MAX(a.from_ns, b.from_ns), MIN(a.to_ns, b.to_ns)};
}

/* The shortest that holds both. */
static inline struct span span_around(struct span a, struct span b)
{
    return (struct span){MIN(a.from_ns, b.from_ns), MAX(a.to_ns, b.to_ns)};
}

static inline uint64_t span_length(struct span span)
{
    return span.to_ns > span.from_ns ? span.to_ns - span.from_ns : 0;
}

/* The last moment of its tick, so that a sample taken just as a range begins lies inside it. */
static inline uint64_t sample_time_ns(const struct sample *sample)
{
    return sample->time_and_thread >> SAMPLE_THREAD_BITS << SAMPLE_TIME_SHIFT |
           (SAMPLE_TICK_NS - 1);
}

static inline uint32_t sample_thread(const struct sample *sample)
{
    return (uint32_t)sample->time_and_thread & (SAMPLE_THREAD_LIMIT - 1);
}

static inline uint64_t sample_weight(const struct sample *sample)
{
    uint64_t bits = sample->packed_weight & ~SAMPLE_COARSE_WEIGHT;
    return sample->packed_weight & SAMPLE_COARSE_WEIGHT ? bits << 16 : bits;
}

static inline uint32_t sample_pack_weight(uint64_t weight)
{
    if (weight < SAMPLE_COARSE_WEIGHT)
        return (uint32_t)weight;
    return SAMPLE_COARSE_WEIGHT | (uint32_t)MIN(weight >> 16, SAMPLE_COARSE_WEIGHT - 1);
}

static inline void time_index_add(struct time_index *index, size_t position, struct span span)
{
    if (position % TIME_BLOCK_SIZE == 0)
        array_push(&index->blocks, span);
    *array_last(&index->blocks) = span_around(*array_last(&index->blocks), span);
}

static inline void samples_add(struct samples *samples, uint64_t time_ns, uint32_t thread,
                               uint32_t stack, uint64_t weight)
{
    struct sample sample = {time_ns >> SAMPLE_TIME_SHIFT << SAMPLE_THREAD_BITS | thread, stack,
                            sample_pack_weight(weight)};
    uint64_t kept_ns = sample_time_ns(&sample);
    time_index_add(&samples->index, samples->all.count, (struct span){kept_ns, kept_ns + 1});
    array_push(&samples->all, sample);
    tally_add(&samples->total, (struct tally){sample_weight(&sample), 1});
}

/* Equal steps of time. It remembers the last step found, since the next sample is seldom in
 * another. */
struct ruler {
    uint64_t from_ns;
    uint64_t step_ns;
    size_t step;
};

static inline size_t ruler_step_of(struct ruler *ruler, uint64_t time_ns)
{
    if (time_ns - ruler->from_ns - ruler->step * ruler->step_ns >= ruler->step_ns)
        ruler->step = (time_ns - ruler->from_ns) / ruler->step_ns;
    return ruler->step;
}

/* A pass over millions of samples mostly waits for memory, at the start of each page. */
static inline void sample_prefetch_ahead(const struct sample *sample)
{
    __builtin_prefetch((const void *)((uintptr_t)sample + 2048));
}
