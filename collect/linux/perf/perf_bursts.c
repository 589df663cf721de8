#include "linux/perf/perf_bursts.h"

#include "base/id_map.h"
#include "base/memory.h"
#include "base/units.h"

/* What a sample takes from a new process in a virtual machine, where it takes most. */
#define SAMPLE_COST_NS (40 * NS_PER_US)
#define BUDGET_PERCENT 3
/* A thread loses half a period at the edges of a burst. */
#define PERIODS_IN_A_BURST 20
/* Switching a descriptor on and off may take a hundredth of a cycle. */
#define CYCLE_FOR_A_DESCRIPTOR_NS (200 * NS_PER_US)
/* A burst does not stand for more, however long hotview was held up before it. */
#define MOST_CYCLES 4
/* What is owed is spread over so many times the CPU time between two counts, or over this much. */
#define SETTLING_STEPS 3
#define SHORTEST_SETTLING_NS (150.0 * NS_PER_MS)
#define MOST_CORRECTION 0.6

struct perf_bursts perf_bursts_plan(uint64_t period_ns, uint64_t descriptor_count)
{
    uint64_t affordable_period_ns = SAMPLE_COST_NS * 100 / BUDGET_PERCENT;
    uint64_t cycle_ns = MAX(PERIODS_IN_A_BURST * affordable_period_ns,
                            descriptor_count * CYCLE_FOR_A_DESCRIPTOR_NS);
    return (struct perf_bursts){cycle_ns * period_ns / affordable_period_ns, cycle_ns};
}

void perf_bursts_begin(struct perf_bursts *bursts, uint64_t now_ns)
{
    *bursts = (struct perf_bursts){bursts->length_ns,
                                   bursts->cycle_ns,
                                   .start_ns = now_ns,
                                   .covered_ns = bursts->length_ns,
                                   .next_ns = now_ns + bursts->length_ns,
                                   .owed_ns = bursts->owed_ns,
                                   .correction = bursts->correction};
}

bool perf_bursts_advance(struct perf_bursts *bursts, uint64_t now_ns)
{
    if (!bursts->cycle_ns || now_ns < bursts->next_ns)
        return false;
    bursts->is_paused = !bursts->is_paused;
    if (bursts->is_paused) {
        /* At uneven times, so as not to keep step with a loop in the target. */
        uint64_t jitter_ns = (now_ns * HASH_FACTOR >> 32) % (bursts->cycle_ns / 2);
        bursts->next_ns = bursts->start_ns + bursts->cycle_ns / 4 * 3 + jitter_ns;
        bursts->counted_ns = now_ns > bursts->start_ns + MOST_CYCLES * bursts->cycle_ns
                                 ? now_ns - MOST_CYCLES * bursts->cycle_ns
                                 : bursts->start_ns;
    } else {
        bursts->covered_ns = MIN(now_ns - bursts->counted_ns, (MOST_CYCLES + 1) * bursts->cycle_ns);
        bursts->start_ns = now_ns;
        bursts->next_ns = now_ns + bursts->length_ns;
    }
    return true;
}

/* If we were held up with the clock on, the later samples stand for themselves. */
uint64_t perf_bursts_weigh(struct perf_bursts *bursts, uint64_t time_ns, uint64_t weight)
{
    if (bursts->cycle_ns && time_ns <= bursts->start_ns + MOST_CYCLES * bursts->cycle_ns) {
        if (time_ns - bursts->start_ns > bursts->length_ns)
            return 0;
        weight = weight * bursts->covered_ns / bursts->length_ns;
        weight = (uint64_t)((double)weight * (1 + bursts->correction));
    }
    bursts->given_ns += weight;
    return weight;
}

/* Time that gives no samples while the clock is on, as in the kernel, stays unsampled. */
void perf_bursts_settle(struct perf_bursts *bursts, struct burst_counts counts)
{
    struct burst_counts before = bursts->settled;
    if (before.all_ns) {
        if (counts.on_ns < before.on_ns + bursts->length_ns || counts.all_ns <= before.all_ns)
            return;
        double all_ns = (double)(counts.all_ns - before.all_ns);
        double sampled_share =
            (double)(counts.sampled_ns - before.sampled_ns) / (double)(counts.on_ns - before.on_ns);
        double spread_ns = MAX(SETTLING_STEPS * all_ns, SHORTEST_SETTLING_NS);
        double owed_ns = bursts->owed_ns + all_ns * sampled_share - (double)bursts->given_ns;
        bursts->correction = MAX(MIN(owed_ns / spread_ns, MOST_CORRECTION), -MOST_CORRECTION);
        bursts->owed_ns = bursts->correction * spread_ns;
    }
    bursts->settled = counts;
    bursts->given_ns = 0;
}
