#include "linux/perf_pace.h"

#include "base/units.h"

#include <sys/ioctl.h>

#define FEWEST_EXITS 10
#define SAMPLES_FOR_EACH_THREAD 4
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

static void set_period(struct perf_pace *pace, struct perf_set *set, uint64_t period_ns)
{
    /* The kernel has turned a clock's frequency into a period. */
    pace->period_ns = period_ns;
    perf_set_control(set, PERF_ROLE_SAMPLES, PERF_EVENT_IOC_PERIOD, &period_ns);
}

/* Each new thread starts a whole period from its first sample, so a shorter life is never seen. */
static void adjust_period(struct perf_pace *pace, struct perf_set *set, struct capture *capture,
                          uint64_t time_ns)
{
    uint64_t usual_ns = NS_PER_S / DEFAULT_PERF_RATE_HZ;
    uint64_t current_ns = pace->period_ns ? pace->period_ns : usual_ns;
    uint64_t exits = capture->tasks.exited_threads - pace->exited_threads;
    uint64_t cpu_ns = capture->setup->regions->reading.cpu_ns - pace->cpu_ns;
    uint64_t life_ns = exits >= FEWEST_EXITS ? cpu_ns / exits : UINT64_MAX;
    if (life_ns < 2 * usual_ns) {
        pace->churn_ns = time_ns;
        uint64_t wanted_ns = MAX(life_ns / SAMPLES_FOR_EACH_THREAD, SHORTEST_PERIOD_NS);
        if (wanted_ns > current_ns / 4 * 3)
            return;
        set_period(pace, set, wanted_ns);
        outlet_inform(capture->setup->outlet, "pace", "To keep one rate, name it: -F 997",
                      "the rate was raised to %s Hz while threads lived for only about %s",
                      units_count(NS_PER_S / wanted_ns).text, units_duration(life_ns).text);
    } else if (current_ns != usual_ns && time_ns > pace->churn_ns + CALM_NS) {
        set_period(pace, set, usual_ns);
    }
}

static void adjust_switch_stacks(struct perf_pace *pace, struct perf_set *set, uint64_t elapsed_ns)
{
    uint64_t per_s = pace->switch_records / 2 * NS_PER_S / MAX(elapsed_ns, 1);
    bool spares = per_s > AFFORDABLE_SWITCHES_PER_S / (pace->spares_switch_stacks ? 2 : 1);
    if (spares != pace->spares_switch_stacks)
        perf_set_control(set, PERF_ROLE_SWITCH_STACKS,
                         spares ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, NULL);
    pace->spares_switch_stacks = spares;
}

void perf_pace_adjust(struct perf_pace *pace, struct perf_set *set, struct capture *capture,
                      bool is_sampling)
{
    const struct regions *regions = capture->setup->regions;
    uint64_t time_ns = regions->reading_time_ns;
    if (is_sampling && has_free_clock(capture))
        adjust_period(pace, set, capture, time_ns);
    if (is_sampling)
        adjust_switch_stacks(pace, set, time_ns - pace->time_ns);
    pace->time_ns = time_ns;
    pace->cpu_ns = regions->reading.cpu_ns;
    pace->exited_threads = capture->tasks.exited_threads;
    pace->switch_records = 0;
}
