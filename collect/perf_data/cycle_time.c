#include "perf_data/cycle_time.h"

#include <stdbool.h>

/* A gap that is slower had a sleep in it. One that is faster had a change of period. */
#define SLOWEST_GHZ 0.35
#define FASTEST_GHZ 6.5
/* In a shorter one, taking the sample is much of the time. */
#define SHORTEST_GAP_NS 20000
#define STEADY_TOLERANCE 0.02
/* A thread that sleeps at a fixed pace has steady gaps too, and so has an idle CPU. */
#define WIDEST_CLOCK_RANGE 4

static double ghz_of(struct cycle_gap gap)
{
    return gap.ns ? (double)gap.cycles / (double)gap.ns : 0;
}

static void add_gap(struct cycle_gap *sum, struct cycle_gap gap)
{
    sum->cycles += gap.cycles;
    sum->ns += gap.ns;
}

static void keep_if_fast(struct cycle_time *time, struct cycle_gap gap)
{
    struct cycle_gap *slowest = time->fastest;
    for (size_t i = 1; i < FASTEST_GAP_COUNT; i++)
        if (ghz_of(time->fastest[i]) < ghz_of(*slowest))
            slowest = &time->fastest[i];
    if (ghz_of(gap) > ghz_of(*slowest))
        *slowest = gap;
}

void cycle_time_add(struct cycle_time *time, uint64_t counter, uint64_t time_ns, uint64_t cycles,
                    uint64_t period_ns)
{
    uint32_t *id = id_map_slot(&time->counter_ids, counter);
    bool is_first = !*id;
    if (is_first) {
        array_push(&time->counters, (struct cycle_counter){time_ns});
        *id = (uint32_t)time->counters.count;
    }
    struct cycle_counter *latest = &time->counters.items[*id - 1];
    struct cycle_gap gap = {cycles, time_ns - latest->time_ns};
    double ghz = ghz_of(gap), change = ghz - ghz_of(latest->gap);
    *latest = (struct cycle_counter){time_ns, gap};
    if (!is_first)
        add_gap(&time->all, gap);
    add_gap(&time->aimed, (struct cycle_gap){cycles, gap.ns ? MIN(gap.ns, period_ns) : period_ns});
    if (gap.ns < SHORTEST_GAP_NS || ghz < SLOWEST_GHZ || ghz > FASTEST_GHZ)
        return;
    keep_if_fast(time, gap);
    if (MAX(change, -change) > ghz * STEADY_TOLERANCE ||
        ghz * WIDEST_CLOCK_RANGE < ghz_of(time->steady))
        return;
    if (ghz > ghz_of(time->steady) * WIDEST_CLOCK_RANGE)
        time->steady = (struct cycle_gap){0};
    add_gap(&time->steady, gap);
}

struct cycle_gap cycle_time_estimate(const struct cycle_time *time)
{
    struct cycle_gap seen = time->steady;
    for (size_t i = 0; !time->steady.ns && i < FASTEST_GAP_COUNT; i++)
        add_gap(&seen, time->fastest[i]);
    if (!seen.ns)
        return time->aimed;
    return ghz_of(seen) > ghz_of(time->all) ? seen : time->all;
}

void cycle_time_free(struct cycle_time *time)
{
    id_map_free(&time->counter_ids);
    array_free(&time->counters);
}
