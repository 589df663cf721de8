/* How long a recorded cycle took. A perf.data file has no count of CPU time, and its frequency is
 * only what the kernel aimed at: samples come far more often while it is still finding the period,
 * as at the start and after each sleep. So the clock's speed is read off the samples' own times. A
 * zeroed struct is ready. One thread. */
#pragma once

#include "base/array.h"
#include "base/id_map.h"

#define FASTEST_GAP_COUNT 3

/* The time between two samples of a counter, and the cycles that it counted meanwhile. */
struct cycle_gap {
    uint64_t cycles;
    uint64_t ns;
};

struct cycle_counter {
    uint64_t time_ns; /* Of its latest sample. */
    struct cycle_gap gap;
};

struct cycle_time {
    struct id_map counter_ids;
    ARRAY(struct cycle_counter) counters;
    struct cycle_gap steady; /* The sum of those with the speed of the one before. */
    struct cycle_gap fastest[FASTEST_GAP_COUNT]; /* Of those that a real clock could make. */
    struct cycle_gap all;                        /* The clock cannot have been slower than this. */
    struct cycle_gap aimed;                      /* With each gap cut to `period_ns`. */
};

/* `counter` tells apart the CPUs or threads that count by themselves. `period_ns` is the time that
 * the kernel aimed at between samples. */
void cycle_time_add(struct cycle_time *time, uint64_t counter, uint64_t time_ns, uint64_t cycles,
                    uint64_t period_ns);
/* So many cycles took so long. Zeros without a sample. */
struct cycle_gap cycle_time_estimate(const struct cycle_time *time);
void cycle_time_free(struct cycle_time *time);
