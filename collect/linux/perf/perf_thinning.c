#include "linux/perf/perf_thinning.h"

#include "base/id_map.h"
#include "base/os.h"
#include "base/units.h"

#define HALVING_LIMIT 10
#define PATIENCE_NS (25 * NS_PER_MS)
/* One sample that takes longer is a stall, as when hotview is stopped or meets a large module. */
#define SAMPLE_LIMIT_NS (5 * NS_PER_MS)
#define CALM_NS NS_PER_S

uint64_t perf_thinning_weigh(struct perf_thinning *thinning, uint64_t sample_time_ns,
                             bool is_crowded)
{
    uint64_t clock_ns = is_crowded ? os_monotonic_ns() : 0;
    if (clock_ns && thinning->clock_ns)
        thinning->behind_ns += MIN(clock_ns - thinning->clock_ns, SAMPLE_LIMIT_NS);
    thinning->clock_ns = clock_ns;
    if (thinning->behind_ns > PATIENCE_NS && thinning->halvings < HALVING_LIMIT) {
        thinning->behind_ns = 0;
        thinning->halvings++;
        thinning->most_halvings = MAX(thinning->most_halvings, thinning->halvings);
    }
    /* Counting off would keep step with the CPUs, whose samples arrive in turn. */
    uint64_t draw = sample_time_ns * HASH_FACTOR >> (64 - HALVING_LIMIT);
    return draw >> (HALVING_LIMIT - thinning->halvings) ? 0 : UINT64_C(1) << thinning->halvings;
}

void perf_thinning_adjust(struct perf_thinning *thinning, struct sink *sink, uint64_t time_ns)
{
    if (thinning->most_halvings > thinning->told_halvings)
        sink_warn(sink, "thinning", "Ask for fewer with -F, which also costs the target less.",
                  "samples came faster than they could be unwound, so the rate was lowered: as "
                  "few as 1 in %u were kept, each standing for the rest",
                  1u << thinning->most_halvings);
    thinning->told_halvings = thinning->most_halvings;
    if (thinning->draining_ns > (time_ns - thinning->since_ns) / 5) {
        thinning->strained_ns = time_ns;
    } else if (thinning->halvings && time_ns > thinning->strained_ns + CALM_NS) {
        thinning->halvings--;
        thinning->strained_ns = time_ns;
    }
    thinning->since_ns = time_ns;
    thinning->behind_ns = thinning->draining_ns = 0;
}
