#include "linux/perf/perf_sources.h"

#include "base/os.h"
#include "base/units.h"
#include "unwind/registers/snapshot.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sys/resource.h>
#include <unistd.h>

#define KB ((size_t)1024)
#define MB (1024 * KB)
#define LARGEST_STACK_COPY 65528
#define SWITCH_STACK_COPY (16 * KB)
#define LARGEST_SAMPLE_RING (32 * MB)

static struct perf_source software_source(enum perf_role role, unsigned ring_group, uint64_t config)
{
    struct perf_source source = {.role = role, .ring_group = ring_group};
    source.variant.attr = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE, .config = config, .exclude_kernel = 1, .exclude_hv = 1};
    memset(&source.variant.cpus, 0xff, sizeof source.variant.cpus);
    return source;
}

static void ask_for_stacks(struct perf_event_attr *attr, size_t stack_size)
{
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = snapshot_perf_register_mask();
    attr->sample_stack_user = (uint32_t)stack_size;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
}

static size_t wanted_stack_size(const struct options *options)
{
    return options->stack_size ? MIN(options->stack_size / 8 * 8, LARGEST_STACK_COPY)
                               : LARGEST_STACK_COPY;
}

size_t perf_sources_ring_size(const struct perf_plan *plan, const struct run_plan *run,
                              size_t limit)
{
    size_t sample_size = run->options->no_stacks ? 64 : wanted_stack_size(run->options);
    /* A lower rate gets no less room, so that it outlasts a longer delay of the collector. */
    size_t wanted = sample_size * plan->count * MAX(plan->rate_hz, DEFAULT_PERF_RATE_HZ) / 4;
    size_t size = 256 * KB;
    while (size < wanted && size * 2 <= limit)
        size *= 2;
    return size;
}

/* For rings of small records. Where memory is short, most of it must be left for the samples. */
static size_t small_ring_size(void)
{
    struct rlimit limit;
    bool is_short = geteuid() != 0 && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
                    limit.rlim_cur / os_cpu_count() < 1 * MB;
    return is_short ? 32 * KB : 128 * KB;
}

static bool explain_no_ring(struct error *error)
{
    if (errno != EPERM && errno != ENOMEM)
        return error_set(error, "cannot make a buffer for perf events: %s", strerror(errno));
    error_fill(error, ERROR_GENERAL,
               "the limit on locked memory (ulimit -l) leaves no room for perf's buffers");
    return error_remedy(error, "%s", PERF_MEMORY_REMEDY);
}

static void add_sample_sources(struct perf_set *set, const struct perf_plan *plan,
                               const struct run_plan *run, size_t stack_size, bool starts_at_exec)
{
    for (uint32_t event = 0; event < plan->count; event++) {
        const struct perf_event_choice *choice = &plan->events[event];
        bool is_limited = choice->stack_size && !run->options->stack_size;
        set->muted_events |= (uint32_t)choice->starts_muted << event;
        for (size_t i = 0; i < choice->variant_count; i++) {
            struct perf_source source = {PERF_ROLE_SAMPLES, event, RING_GROUP_SAMPLES,
                                         choice->variants[i]};
            struct perf_event_attr *attr = &source.variant.attr;
            attr->disabled = 1;
            attr->enable_on_exec = starts_at_exec && !choice->starts_muted;
            /* Asking for the period makes a counted software event sample every occurrence. */
            if (attr->freq || choice->unit == EVENT_NANOSECONDS)
                attr->sample_type |= PERF_SAMPLE_PERIOD;
            if (attr->type == PERF_TYPE_SOFTWARE && run->options->whole_system)
                attr->exclude_idle = 1;
            if (!run->options->no_stacks && !choice->is_bare)
                ask_for_stacks(attr, is_limited ? MIN(stack_size, choice->stack_size) : stack_size);
            perf_set_add_source(set, source);
        }
    }
}

static void add_switch_sources(struct perf_set *set, const struct run_plan *run, size_t stack_size)
{
    struct perf_source switches =
        software_source(PERF_ROLE_SWITCHES, RING_GROUP_SWITCHES, PERF_COUNT_SW_DUMMY);
    switches.variant.attr.disabled = 1;
    switches.variant.attr.context_switch = 1;
    perf_set_add_source(set, switches);
    /* A switch happens in the kernel, so without the right to sample there it yields nothing. */
    if (!run->with_kernel || run->options->no_stacks)
        return;
    struct perf_source stacks = software_source(PERF_ROLE_SWITCH_STACKS, RING_GROUP_SAMPLES,
                                                PERF_COUNT_SW_CONTEXT_SWITCHES);
    ask_for_stacks(&stacks.variant.attr, MIN(stack_size, SWITCH_STACK_COPY));
    stacks.variant.attr.exclude_kernel = 0;
    stacks.variant.attr.disabled = 1;
    stacks.variant.attr.sample_period = 1;
    perf_set_add_source(set, stacks);
}

static void add_task_source(struct perf_set *set)
{
    struct perf_source source =
        software_source(PERF_ROLE_TASKS, RING_GROUP_TASKS, PERF_COUNT_SW_TASK_CLOCK);
    struct perf_event_attr *attr = &source.variant.attr;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    perf_set_add_source(set, source);
}

static bool counts_on_all_cpus(const struct perf_set *set, const struct perf_plan *plan)
{
    for (size_t event = 0; event < plan->count; event++) {
        cpu_set_t covered;
        CPU_AND(&covered, &set->cpus, &plan->events[event].variants[0].cpus);
        if (plan->events[event].is_hardware && !CPU_EQUAL(&covered, &set->online))
            return false;
    }
    return true;
}

static void add_clock_sources(struct perf_set *set, const struct perf_plan *plan,
                              bool counts_all_time, bool starts_at_exec)
{
    struct perf_source source =
        software_source(PERF_ROLE_SAMPLING_TIME, RING_GROUP_TASKS, PERF_COUNT_SW_DUMMY);
    source.variant.attr.disabled = 1;
    source.variant.attr.enable_on_exec = starts_at_exec;
    if (!counts_on_all_cpus(set, plan))
        perf_set_add_source(set, source);
    /* Last, so that it counts nothing from before the others were open. */
    if (counts_all_time)
        perf_set_add_source(
            set, software_source(PERF_ROLE_ALL_TIME, RING_GROUP_TASKS, PERF_COUNT_SW_TASK_CLOCK));
}

/* Returns how much of a stack there is room to copy; 0 with the reason in errno. */
static size_t add_rings(struct perf_set *set, const struct perf_plan *plan,
                        const struct capture *capture, struct loop *loop)
{
    const struct analysis_needs *needs = &capture->analyses.needs;
    struct perf_rings *rings = &set->rings;
    /* Breakpoints use these, on every CPU and in any layout. They write a record at every call. */
    size_t task_ring_size = (needs->breakpoints && !needs->call_frames ? 4 : 1) * small_ring_size();
    rings->cpus = set->online;
    if (!perf_rings_add_group(rings, RING_GROUP_TASKS, task_ring_size, true, loop) ||
        (needs->call_frames &&
         !perf_rings_add_group(rings, RING_GROUP_CALLS, 4 * small_ring_size(), false, loop)))
        return 0;
    if (set->is_per_thread)
        return LARGEST_STACK_COPY;
    rings->cpus = set->cpus;
    if (needs->switches &&
        !perf_rings_add_group(rings, RING_GROUP_SWITCHES, 2 * small_ring_size(), false, loop))
        return 0;
    size_t share = PERF_ALL_RINGS_SIZE / (size_t)CPU_COUNT(&set->cpus);
    size_t size =
        perf_sources_ring_size(plan, capture->plan, MIN(MAX(share, 2 * MB), LARGEST_SAMPLE_RING));
    return perf_rings_add_group(rings, RING_GROUP_SAMPLES, size, false, loop) /
           PERF_FEWEST_SAMPLES_IN_RING;
}

bool perf_sources_add(struct perf_set *set, const struct perf_plan *plan,
                      const struct capture *capture, struct loop *loop, bool awaits_exec,
                      struct error *error)
{
    const struct run_plan *run = capture->plan;
    const struct options *options = run->options;
    const struct analysis_needs *needs = &capture->analyses.needs;
    size_t room = add_rings(set, plan, capture, loop);
    if (!room)
        return explain_no_ring(error);
    size_t stack_size = MIN(wanted_stack_size(options), room);
    size_t needed_size = plan->events[0].is_bare || options->no_stacks ? 0
                         : plan->events[0].stack_size
                             ? MIN(plan->events[0].stack_size, wanted_stack_size(options))
                             : wanted_stack_size(options);
    if (stack_size < needed_size)
        sink_inform(capture->output.sink, "ring", PERF_MEMORY_REMEDY,
                    "only %s of each stack is copied, because of the limit on locked memory "
                    "(ulimit -l)",
                    units_size(stack_size).text);
    bool starts_at_exec = awaits_exec && (!run->starts_paused || needs->paused_samples);
    add_sample_sources(set, plan, run, stack_size, starts_at_exec);
    if (needs->switches)
        add_switch_sources(set, run, stack_size);
    add_task_source(set);
    bool may_be_per_thread =
        set->is_per_thread || (perf_set_is_large(set) && !options->whole_system);
    add_clock_sources(set, plan, may_be_per_thread, starts_at_exec);
    return true;
}

struct perf_event_attr perf_sources_breakpoint_attr(uint64_t runtime_address)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = HW_BREAKPOINT_X,
        .bp_addr = runtime_address,
        .bp_len = sizeof(long),
        .sample_period = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
}
