#include "linux/perf/perf_pace.h"

#include "base/units.h"
#include "linux/perf/perf_skid.h"

#include <unistd.h>

#define FEWEST_EXITS 10
#define POLLED_CHANGES_PER_S 100
/* Half a period of each life goes unsampled. At the usual rate, that is an eighth of this. */
#define SHORT_LIFE_NS (4 * NS_PER_MS)
#define SAMPLES_FOR_EACH_THREAD 10
#define SAMPLES_WITHOUT_BURSTS 5 /* Nothing else then bounds their cost. */
#define SHORTEST_PERIOD_NS (100 * NS_PER_US)
#define CALM_NS NS_PER_S
#define RUNTIME_CALM_NS (5 * NS_PER_S)
#define AFFORDABLE_SWITCHES_PER_S 2000
/* While programs come and go, their records are fetched this often, rather than wake us each. */
#define CHURN_DRAIN_NS (3 * NS_PER_MS)
/* For about this long, a new thread that inherits no events goes unseen. */
#define PER_THREAD_DRAIN_NS (4 * NS_PER_MS)
#define SHALLOW_DESCRIPTOR_LIMIT 4096

static bool has_free_clock(const struct perf_pace *pace)
{
    const struct options *options = pace->capture->plan->options;
    /* Events of the whole system belong to CPUs, and so miss no thread. Those that are not
     * inherited miss a short one at any rate. */
    return pace->capture->plan->mode == MODE_TIMER && !options->rate_hz && !options->events &&
           !options->whole_system && !pace->set->is_per_thread &&
           !pace->capture->analyses.needs.own_samples;
}

void perf_pace_apply_from(const struct perf_pace *pace, size_t first)
{
    struct perf_set *set = pace->set;
    bool samples = pace->is_sampling && !pace->awaits_exec;
    for (enum perf_gear gear = PERF_GEAR_USUAL; gear <= PERF_GEAR_PROMPT; gear++)
        perf_set_enable(set, first, PERF_ROLE_SAMPLES, gear,
                        samples && gear == pace->gear &&
                            !(gear == PERF_GEAR_FAST && pace->bursts.is_paused));
    perf_set_enable(set, first, PERF_ROLE_SAMPLING_TIME, PERF_GEAR_USUAL, samples);
    perf_set_enable(set, first, PERF_ROLE_SWITCHES, PERF_GEAR_USUAL, pace->is_sampling);
    /* A stack at a switch lacks a language's frames, so it is of no use to a runtime's threads. */
    bool is_of_runtime =
        pace->gear == PERF_GEAR_PROMPT && !pace->capture->plan->options->whole_system;
    perf_set_enable(set, first, PERF_ROLE_SWITCH_STACKS, PERF_GEAR_USUAL,
                    pace->is_sampling && !pace->spares_switch_stacks && !is_of_runtime);
}

struct short_copy *perf_pace_short_copy(struct perf_pace *pace, enum perf_gear gear)
{
    bool is_short = gear >= PERF_GEAR_SHALLOW && gear <= PERF_GEAR_SHALLOW_LAST;
    return is_short ? &pace->depth.copies[gear - PERF_GEAR_SHALLOW] : NULL;
}

static bool is_in_bursts(const struct perf_pace *pace)
{
    return pace->gear == PERF_GEAR_FAST && pace->is_sampling && pace->bursts.cycle_ns;
}

static void set_drain_interval(struct perf_pace *pace, uint64_t now_ns)
{
    uint64_t interval_ns = pace->set->is_per_thread          ? PER_THREAD_DRAIN_NS
                           : pace->capture->tasks.is_hurried ? CHURN_DRAIN_NS
                           : perf_pace_short_copy(pace, pace->gear)
                               ? perf_depth_patience_ns(&pace->depth)
                               : 0;
    uint64_t left_ns = MAX(pace->bursts.next_ns, now_ns + 1) - now_ns;
    if (is_in_bursts(pace) && (!interval_ns || left_ns < interval_ns))
        interval_ns = left_ns;
    pace->sampler->drain_interval_ns = interval_ns;
}

void perf_pace_apply(struct perf_pace *pace)
{
    pace->bursts.is_paused = false;
    perf_pace_apply_from(pace, 0);
    pace->applied_ns = regions_now(pace->capture->output.regions);
    pace->was_missed = false;
    if (is_in_bursts(pace))
        perf_bursts_begin(&pace->bursts, pace->applied_ns);
    set_drain_interval(pace, pace->applied_ns);
}

uint64_t perf_pace_weigh(struct perf_pace *pace, enum perf_gear gear, uint64_t time_ns,
                         uint64_t weight)
{
    bool is_stale = gear != pace->gear && time_ns > pace->applied_ns;
    pace->was_missed |= is_stale;
    return is_stale                 ? 0
           : gear == PERF_GEAR_FAST ? perf_bursts_weigh(&pace->bursts, time_ns, weight)
                                    : weight;
}

void perf_pace_settle(struct perf_pace *pace)
{
    const struct perf_set *set = pace->set;
    if (!is_in_bursts(pace))
        return;
    struct burst_counts counts = {perf_set_count(set, PERF_ROLE_TASKS, 0).value};
    for (uint32_t index = 0; index < set->sources.count; index++)
        if (set->sources.items[index].gear == PERF_GEAR_FAST) {
            counts.on_ns += perf_set_count_source(set, index).value;
            counts.sampled_ns += set->sources.items[index].sample_count * pace->fast_period_ns;
        }
    perf_bursts_settle(&pace->bursts, counts);
}

struct target_work perf_pace_work(const struct perf_pace *pace)
{
    return (struct target_work){pace->capture->tasks.exited_threads,
                                pace->capture->output.regions->reading.cpu_ns, pace->sampled_ns};
}

static bool lowers_rate(const struct perf_pace *pace)
{
    return !pace->capture->plan->options->rate_hz && !pace->capture->analyses.needs.own_samples &&
           pace->sampler->rate_hz > DEFAULT_RUNTIME_RATE_HZ;
}

static void make_prompt(const struct perf_pace *pace, struct perf_event_attr *attr)
{
    attr->wakeup_events = attr->sample_regs_user != 0;
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
                                                         attr->config == PERF_COUNT_SW_TASK_CLOCK);
    if (lowers_rate(pace) && attr->freq)
        attr->sample_freq = DEFAULT_RUNTIME_RATE_HZ;
    else if (lowers_rate(pace) && is_clock &&
             attr->sample_period == NS_PER_S / pace->sampler->rate_hz)
        attr->sample_period = NS_PER_S / DEFAULT_RUNTIME_RATE_HZ;
}

/* Not even the period of the usual events can be changed: the kernel swaps events between threads,
 * and ignores the request once the original has died with a short one. */
static bool open_gear(struct perf_pace *pace, enum perf_gear gear)
{
    uint32_t first = (uint32_t)pace->set->sources.count;
    for (uint32_t index = 0; index < first; index++) {
        struct perf_source source = pace->set->sources.items[index];
        struct perf_event_attr *attr = &source.variant.attr;
        if (source.role != PERF_ROLE_SAMPLES || source.gear != PERF_GEAR_USUAL)
            continue;
        source.gear = gear;
        attr->enable_on_exec = 0;
        if (gear == PERF_GEAR_FAST) {
            attr->freq = 0;
            attr->sample_period = pace->fast_period_ns;
        } else if (gear == PERF_GEAR_PROMPT) {
            make_prompt(pace, attr);
        } else {
            const struct short_copy *copy = perf_pace_short_copy(pace, gear);
            attr->sample_stack_user = copy->size;
            if (copy->has_few_registers && attr->sample_regs_user && perf_skid_is_plain(attr))
                attr->sample_regs_user = snapshot_few_perf_registers();
            /* The kernel's walk serves only beyond the copy, and faults without frame pointers.
             * But it alone tells a precise sample where its interrupt came. */
            attr->exclude_callchain_user = !copy->has_chain && !perf_skid_is_possible(attr);
        }
        perf_set_add_source(pace->set, source);
    }
    pace->set->may_overlap = true;
    struct error unused;
    /* The second round is for children that were born during the first. */
    for (int round = 0; round < 2; round++) {
        pace->sampler->drain(pace->sampler);
        hash_each (process, pace->capture->tasks.processes)
            if (!perf_set_open_process(pace->set, first, process->pid, &unused))
                return false;
    }
    return true;
}

/* Each new thread starts a whole period from its first sample, so a shorter life is never seen. */
static bool wants_fast_clock(struct perf_pace *pace, uint64_t time_ns)
{
    const struct capture *capture = pace->capture;
    struct target_work work = perf_pace_work(pace);
    uint64_t exits = work.exits - pace->work.exits, cpu_ns = target_work_cpu_ns(pace->work, work);
    if (exits < FEWEST_EXITS || cpu_ns / exits > SHORT_LIFE_NS || pace->lacks_fast_clock)
        return pace->gear == PERF_GEAR_FAST && time_ns < pace->churn_ns + CALM_NS;
    pace->churn_ns = time_ns;
    if (pace->fast_period_ns)
        return true;
    /* A trigger must not miss the moment at which its function is entered. */
    bool has_bursts =
        !capture->analyses.needs.paused_samples && !capture->analyses.needs.breakpoints;
    uint64_t life_ns = cpu_ns / exits;
    uint64_t samples = has_bursts ? SAMPLES_FOR_EACH_THREAD : SAMPLES_WITHOUT_BURSTS;
    pace->fast_period_ns = MAX(life_ns / samples, SHORTEST_PERIOD_NS);
    pace->lacks_fast_clock = !open_gear(pace, PERF_GEAR_FAST);
    if (has_bursts)
        pace->bursts = perf_bursts_plan(pace->fast_period_ns, pace->set->descriptors.count);
    if (!pace->lacks_fast_clock)
        sink_inform(capture->output.sink, "pace", "To keep one rate, name it: -F 997",
                    "the rate was raised to %s Hz%s while threads lived for only about %s",
                    units_count(NS_PER_S / pace->fast_period_ns).text,
                    pace->bursts.cycle_ns ? ", in bursts," : "", units_duration(life_ns).text);
    return !pace->lacks_fast_clock;
}

static bool may_shorten_copy(const struct perf_pace *pace)
{
    const struct options *options = pace->capture->plan->options;
    /* A region that opens without warning is unlike what came before it. So is a rare allocation.
     */
    return !options->stack_size && !options->whole_system &&
           !pace->capture->analyses.needs.own_samples &&
           !pace->capture->analyses.needs.paused_samples && !pace->lacks_shallow_gear &&
           pace->gear != PERF_GEAR_PROMPT;
}

/* The usual gear if no short copy will do. */
static enum perf_gear choose_shallow_gear(struct perf_pace *pace, uint64_t time_ns)
{
    struct perf_depth *depth = &pace->depth;
    /* A thread that was born while the events were opened may have none of them. */
    pace->lacks_shallow_gear |= pace->is_shallow_gear_new && depth->has_changed;
    bool is_steady = perf_depth_is_steady(depth, time_ns);
    pace->is_shallow_gear_new = false;
    if (!is_steady || !may_shorten_copy(pace))
        return PERF_GEAR_USUAL;
    size_t descriptor_limit = MIN(SHALLOW_DESCRIPTOR_LIMIT, (size_t)getdtablesize() / 4);
    unsigned ready = (unsigned)depth->copy_count;
    if (pace->set->descriptors.count <= descriptor_limit &&
        perf_depth_add_copy(depth, pace->set->sources.items[0].variant.attr.sample_stack_user)) {
        pace->lacks_shallow_gear = !open_gear(pace, PERF_GEAR_SHALLOW + ready);
        pace->is_shallow_gear_new = true;
    }
    while (ready--)
        if (perf_depth_fits(depth, ready))
            return PERF_GEAR_SHALLOW + ready;
    return PERF_GEAR_USUAL;
}

/* Waking us takes the target about as long as a sample does, and a short program would do it ten
 * times. A breakpoint's hit cannot wait. */
static void adjust_polling(struct perf_pace *pace, uint64_t time_ns)
{
    struct capture *capture = pace->capture;
    uint64_t changes = tasks_exits_and_execs(&capture->tasks) - pace->exits_and_execs;
    bool polls = changes * NS_PER_S > POLLED_CHANGES_PER_S * (time_ns - pace->time_ns) &&
                 changes > 1 && !capture->analyses.needs.breakpoints && !pace->set->is_per_thread;
    if (polls != capture->tasks.is_hurried)
        perf_rings_watch(&pace->set->rings, RING_GROUP_TASKS, !polls, pace->loop);
    capture->tasks.is_hurried = polls;
}

static void open_prompt_gear(struct perf_pace *pace)
{
    pace->prompt_gear = PROMPT_LACKING;
    if (!open_gear(pace, PERF_GEAR_PROMPT))
        return;
    pace->prompt_gear = PROMPT_OPEN;
    perf_readers_start(pace->readers);
    if (!lowers_rate(pace))
        return;
    pace->sampler->rate_hz = DEFAULT_RUNTIME_RATE_HZ;
    /* The run's record is written before a launched program has loaded anything. */
    if (options_target_kind(pace->capture->plan->options) != TARGET_ATTACH || pace->other_ns)
        sink_inform(pace->capture->output.sink, "runtime-rate", "To keep one rate, name it: -F 997",
                    "the rate was lowered to %d Hz while %s, because reading its frames takes time "
                    "from it",
                    DEFAULT_RUNTIME_RATE_HZ,
                    pace->readers->copies_goroutines ? "Go called C" : "an interpreter ran");
}

/* On a whole system, most interpreters are asleep. */
static bool wants_prompt_gear(struct perf_pace *pace)
{
    const struct capture *capture = pace->capture;
    if (pace->found_runtimes != capture->languages.found_count &&
        !capture->plan->options->whole_system)
        pace->runtime_ns = MAX(regions_now(capture->output.regions), 1);
    pace->found_runtimes = capture->languages.found_count;
    if (pace->runtime_ns && pace->prompt_gear == PROMPT_UNOPENED)
        open_prompt_gear(pace);
    return pace->prompt_gear == PROMPT_OPEN && pace->other_ns < pace->runtime_ns + RUNTIME_CALM_NS;
}

void perf_pace_react(struct perf_pace *pace)
{
    if (wants_prompt_gear(pace) != (pace->gear == PERF_GEAR_PROMPT)) {
        pace->gear = pace->gear == PERF_GEAR_PROMPT ? PERF_GEAR_USUAL : PERF_GEAR_PROMPT;
        perf_pace_apply(pace);
    } else if (perf_pace_short_copy(pace, pace->gear) &&
               !perf_depth_fits(&pace->depth, pace->gear - PERF_GEAR_SHALLOW)) {
        pace->gear = PERF_GEAR_USUAL;
        perf_pace_apply(pace);
    } else if (pace->was_missed) {
        perf_pace_apply(pace);
    }
    uint64_t now_ns = regions_now(pace->capture->output.regions);
    if (is_in_bursts(pace) && perf_bursts_advance(&pace->bursts, now_ns))
        perf_set_enable(pace->set, 0, PERF_ROLE_SAMPLES, PERF_GEAR_FAST, !pace->bursts.is_paused);
    set_drain_interval(pace, now_ns);
    perf_depth_tell_of_cuts(&pace->depth, pace->capture->output.sink);
}

static bool has_too_many_switches(const struct perf_pace *pace, uint64_t time_ns)
{
    uint64_t per_s = pace->switch_records / 2 * NS_PER_S / MAX(time_ns - pace->time_ns, 1);
    return per_s > AFFORDABLE_SWITCHES_PER_S / (pace->spares_switch_stacks ? 2 : 1);
}

void perf_pace_adjust(struct perf_pace *pace)
{
    const struct regions *regions = pace->capture->output.regions;
    uint64_t time_ns = regions->reading_time_ns;
    if (pace->is_sampling) {
        bool is_prompt = pace->gear == PERF_GEAR_PROMPT;
        bool is_fast = !is_prompt && has_free_clock(pace) && wants_fast_clock(pace, time_ns);
        enum perf_gear shallow = choose_shallow_gear(pace, time_ns);
        enum perf_gear gear = is_prompt ? PERF_GEAR_PROMPT : is_fast ? PERF_GEAR_FAST : shallow;
        bool spares = has_too_many_switches(pace, time_ns);
        bool changes = gear != pace->gear || spares != pace->spares_switch_stacks;
        pace->gear = gear;
        pace->spares_switch_stacks = spares;
        if (changes)
            perf_pace_apply(pace);
    }
    adjust_polling(pace, time_ns);
    set_drain_interval(pace, time_ns);
    pace->time_ns = time_ns;
    pace->work = perf_pace_work(pace);
    pace->exits_and_execs = tasks_exits_and_execs(&pace->capture->tasks);
    pace->switch_records = 0;
}
