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

void samples_add(struct samples *samples, uint64_t time_ns, uint32_t thread, uint32_t stack,
                 uint64_t weight);
void samples_free(struct samples *samples);
void time_index_add(struct time_index *index, size_t position, struct span span);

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
