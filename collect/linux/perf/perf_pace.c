#include "linux/perf/perf_pace.h"

#include "base/units.h"

#include <sys/ioctl.h>

#define FEWEST_EXITS 10
#define SHORT_LIFE_NS (2 * NS_PER_MS)
#define SAMPLES_FOR_EACH_THREAD 5
#define SHORTEST_PERIOD_NS (100 * NS_PER_US)
#define CALM_NS NS_PER_S
#define AFFORDABLE_SWITCHES_PER_S 2000

static bool has_free_clock(const struct capture *capture)
{
    const struct options *options = capture->setup->options;
    /* Events of the whole system belong to CPUs, and so miss no thread. */
    return capture->setup->mode == MODE_TIMER && !options->rate_hz && !options->events &&
           !options->whole_system;
}

static void enable(const struct perf_pace *pace, enum perf_role role, bool is_wanted)
{
    perf_set_control(pace->set, role,
                     pace->is_sampling && is_wanted ? PERF_EVENT_IOC_ENABLE
                                                    : PERF_EVENT_IOC_DISABLE);
}

void perf_pace_apply(const struct perf_pace *pace)
{
    enable(pace, PERF_ROLE_SAMPLES, !pace->is_fast && !pace->awaits_exec);
    enable(pace, PERF_ROLE_FAST_SAMPLES, pace->is_fast);
    enable(pace, PERF_ROLE_SWITCHES, true);
    enable(pace, PERF_ROLE_SWITCH_STACKS, !pace->spares_switch_stacks);
}

/* A second clock, because the first one's period cannot be changed: the kernel swaps events between
 * threads, and ignores the request once the original has died with a short one. */
static bool open_fast_clock(struct perf_pace *pace, uint64_t period_ns)
{
    struct perf_source source = pace->set->sources.items[0];
    source.role = PERF_ROLE_FAST_SAMPLES;
    source.variant.attr.freq = source.variant.attr.enable_on_exec = 0;
    source.variant.attr.sample_period = pace->fast_period_ns = period_ns;
    uint32_t index = perf_set_add_source(pace->set, source);
    pace->set->may_overlap = true;
    struct error unused;
    /* The second round is for children that were born during the first. */
    for (int round = 0; round < 2; round++) {
        pace->sampler->drain(pace->sampler);
        for (const struct process *process = pace->capture->tasks.processes; process;
             process = process->hh.next)
            if (!perf_set_open_process(pace->set, index, process->pid, &unused))
                return false;
    }
    return true;
}

/* Each new thread starts a whole period from its first sample, so a shorter life is never seen. */
static bool wants_fast_clock(struct perf_pace *pace, uint64_t time_ns)
{
    const struct capture *capture = pace->capture;
    uint64_t exits = capture->tasks.exited_threads - pace->exited_threads;
    uint64_t cpu_ns = capture->setup->regions->reading.cpu_ns - pace->cpu_ns;
    if (exits < FEWEST_EXITS || cpu_ns / exits > SHORT_LIFE_NS || pace->lacks_fast_clock)
        return pace->is_fast && time_ns < pace->churn_ns + CALM_NS;
    pace->churn_ns = time_ns;
    if (pace->fast_period_ns)
        return true;
    uint64_t life_ns = cpu_ns / exits;
    pace->lacks_fast_clock =
        !open_fast_clock(pace, MAX(life_ns / SAMPLES_FOR_EACH_THREAD, SHORTEST_PERIOD_NS));
    if (!pace->lacks_fast_clock)
        outlet_inform(capture->setup->outlet, "pace", "To keep one rate, name it: -F 997",
                      "the rate was raised to %s Hz while threads lived for only about %s",
                      units_count(NS_PER_S / pace->fast_period_ns).text,
                      units_duration(life_ns).text);
    return !pace->lacks_fast_clock;
}

static bool has_too_many_switches(const struct perf_pace *pace, uint64_t time_ns)
{
    uint64_t per_s = pace->switch_records / 2 * NS_PER_S / MAX(time_ns - pace->time_ns, 1);
    return per_s > AFFORDABLE_SWITCHES_PER_S / (pace->spares_switch_stacks ? 2 : 1);
}

void perf_pace_adjust(struct perf_pace *pace)
{
    const struct regions *regions = pace->capture->setup->regions;
    uint64_t time_ns = regions->reading_time_ns;
    if (pace->is_sampling) {
        bool is_fast = has_free_clock(pace->capture) && wants_fast_clock(pace, time_ns);
        bool spares = has_too_many_switches(pace, time_ns);
        bool changes = is_fast != pace->is_fast || spares != pace->spares_switch_stacks;
        pace->is_fast = is_fast;
        pace->spares_switch_stacks = spares;
        if (changes)
            perf_pace_apply(pace);
    }
    pace->time_ns = time_ns;
    pace->cpu_ns = regions->reading.cpu_ns;
    pace->exited_threads = pace->capture->tasks.exited_threads;
    pace->switch_records = 0;
}
