/* Fits perf's sampling to how the target behaves. A zeroed struct is ready. Collector thread. */
#pragma once

#include "linux/capture.h"
#include "linux/perf_set.h"

struct perf_pace {
    uint64_t period_ns; /* Of the clock, once it has been changed; 0 before. */
    bool spares_switch_stacks;
    uint64_t switch_records; /* The sampler adds to this. */

    /* At the previous adjustment. */
    uint64_t time_ns;
    uint64_t cpu_ns;
    uint64_t exited_threads;
    uint64_t churn_ns; /* When short threads were last seen. */
};

/* Each tick. Shortens the clock's period while threads end before their first one is up, and does
 * without stacks at context switches while those are too many to afford. */
void perf_pace_adjust(struct perf_pace *pace, struct perf_set *set, struct capture *capture,
                      bool is_sampling);
