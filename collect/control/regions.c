#include "control/regions.h"

#include "base/os.h"
#include "base/units.h"

#define LONG_SILENCE_NS (200 * NS_PER_MS)

static void record_state(struct regions *regions)
{
    sink_put(regions->sink, &(struct record){.type = RECORD_STATE, .state = regions->state});
}

void regions_begin(struct regions *regions, bool paused, bool target_stopped)
{
    regions->start_ns = os_monotonic_ns();
    regions->state =
        (struct record_state){0, paused ? PHASE_PAUSED : PHASE_COLLECTING, target_stopped};
    record_state(regions);
}

uint64_t regions_time(const struct regions *regions, uint64_t monotonic_ns)
{
    return regions->start_ns ? monotonic_ns - MIN(monotonic_ns, regions->start_ns) : 0;
}

uint64_t regions_now(const struct regions *regions)
{
    return regions_time(regions, os_monotonic_ns());
}

bool regions_is_collecting(const struct regions *regions)
{
    return regions->state.phase == PHASE_COLLECTING;
}

uint64_t regions_collected_ns(const struct regions *regions, uint64_t time_ns)
{
    uint64_t since_ns = time_ns - MIN(time_ns, regions->state.time_ns);
    return regions->collected_before_ns + (regions_is_collecting(regions) ? since_ns : 0);
}

static void change_state(struct regions *regions, struct record_state state)
{
    if (state.phase == regions->state.phase &&
        state.target_stopped == regions->state.target_stopped)
        return;
    state.time_ns = MAX(state.time_ns, regions->state.time_ns);
    regions->collected_before_ns = regions_collected_ns(regions, state.time_ns);
    regions->was_collecting = regions_is_collecting(regions);
    regions->state = state;
    record_state(regions);
}

void regions_set_phase(struct regions *regions, uint64_t time_ns, enum run_phase phase)
{
    change_state(regions, (struct record_state){time_ns, phase, regions->state.target_stopped});
}

void regions_set_target_stopped(struct regions *regions, uint64_t time_ns, bool stopped)
{
    change_state(regions, (struct record_state){time_ns, regions->state.phase, stopped});
}

bool regions_admit_sample(struct regions *regions, uint64_t time_ns)
{
    bool kept =
        time_ns < regions->state.time_ns ? regions->was_collecting : regions_is_collecting(regions);
    if (kept && !regions->kept_samples)
        regions->first_kept_ns = time_ns;
    regions->kept_samples += kept;
    regions->dropped_samples += !kept;
    return kept;
}

uint64_t regions_kernel_ns(struct cpu_reading reading)
{
    uint64_t whole_ns = MAX(1, reading.user_ns + reading.kernel_ns);
    return (uint64_t)((double)reading.cpu_ns * (double)reading.kernel_ns / (double)whole_ns);
}

/* A reading is taken at every pause and resume that is asked for, so only triggers leave an
 * interval mixed. Sampling then goes on throughout, and the samples tell how the CPU was used. */
static double collected_share(const struct regions *regions, uint64_t time_ns)
{
    uint64_t elapsed_ns = time_ns - regions->reading_time_ns;
    uint64_t collected_ns = regions_collected_ns(regions, time_ns) - regions->reading_collected_ns;
    uint64_t samples = regions->kept_samples + regions->dropped_samples;
    if (!elapsed_ns)
        return regions_is_collecting(regions);
    if (collected_ns && collected_ns < elapsed_ns && samples)
        return (double)regions->kept_samples / (double)samples;
    return MIN(1, (double)collected_ns / (double)elapsed_ns);
}

static void add_share(uint64_t *total, uint64_t *previous, uint64_t current, double share)
{
    current = MAX(current, *previous);
    *total += (uint64_t)((double)(current - *previous) * share);
    *previous = current;
}

static void record_usage(const struct regions *regions, uint64_t time_ns)
{
    sink_put(regions->sink,
             RECORD(USAGE, usage, time_ns, regions->reading.cpu_ns, regions->collected.cpu_ns,
                    regions_kernel_ns(regions->collected)));
}

void regions_account(struct regions *regions, uint64_t time_ns, struct cpu_reading reading)
{
    time_ns = MAX(time_ns, regions->reading_time_ns);
    double share = collected_share(regions, time_ns);
    struct cpu_reading *collected = &regions->collected;
    /* Readers spread CPU time evenly between two records, and an idle target has few of those. */
    if (regions->kept_samples &&
        regions->first_kept_ns > regions->reading_time_ns + LONG_SILENCE_NS &&
        regions->first_kept_ns < time_ns)
        record_usage(regions, regions->first_kept_ns - LONG_SILENCE_NS / 10);
    add_share(&collected->cpu_ns, &regions->reading.cpu_ns, reading.cpu_ns, share);
    add_share(&collected->user_ns, &regions->reading.user_ns, reading.user_ns, share);
    add_share(&collected->kernel_ns, &regions->reading.kernel_ns, reading.kernel_ns, share);
    regions->reading_time_ns = time_ns;
    regions->reading_collected_ns = regions_collected_ns(regions, time_ns);
    regions->kept_samples = regions->dropped_samples = 0;
    record_usage(regions, time_ns);
}
