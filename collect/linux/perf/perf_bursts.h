/* Runs a fast clock in bursts, so that it stays within a share of the target's time. The samples of
 * a burst also stand for the pause before it. Collector thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Running totals of the target's CPU time. */
struct burst_counts {
    uint64_t all_ns;
    uint64_t on_ns;      /* While the clock was on, */
    uint64_t sampled_ns; /* and the periods of all the samples that it gave. */
};

/* A zeroed one never pauses. */
struct perf_bursts {
    uint64_t length_ns;
    uint64_t cycle_ns; /* From one start to the next, on average. */
    bool is_paused;
    uint64_t start_ns;   /* Of the latest burst. */
    uint64_t covered_ns; /* What that stands for. */
    uint64_t counted_ns; /* The next one stands for the time since this. */
    uint64_t next_ns;    /* When `is_paused` is to change. */

    struct burst_counts settled; /* Zeros until the first counts since the beginning. */
    uint64_t given_ns;           /* The weights since those. */
    double owed_ns;              /* By how much the weights have fallen short. */
    double correction;           /* The part by which they are raised for that. */
};

struct perf_bursts perf_bursts_plan(uint64_t period_ns, uint64_t descriptor_count);
/* The clock has been switched on, after another one or none. */
void perf_bursts_begin(struct perf_bursts *bursts, uint64_t now_ns);
/* After a drain. True if `is_paused` has changed. */
bool perf_bursts_advance(struct perf_bursts *bursts, uint64_t now_ns);
/* 0 for a sample that came after its burst was to end. */
uint64_t perf_bursts_weigh(struct perf_bursts *bursts, uint64_t time_ns, uint64_t weight);
/* A burst starts when we get a CPU. On a busy machine the target tends to get one then too, so it
 * runs more in bursts than in pauses. This corrects the coming weights by what it really ran. */
void perf_bursts_settle(struct perf_bursts *bursts, struct burst_counts counts);
