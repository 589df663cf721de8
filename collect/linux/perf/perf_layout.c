#include "linux/perf/perf_layout.h"

#include "base/units.h"
#include "linux/perf/perf_sources.h"

#include <unistd.h>

#define INHERITING_NS (2 * NS_PER_US) /* One event, with freeing it again. */
/* Opening as many takes about half a second, and 100 MB of the kernel's memory. */
#define LARGE_DESCRIPTOR_COUNT 65536
/* For the files of the target's modules and of hotview. */
#define SPARE_DESCRIPTORS 64
#define FEWEST_EXITS 16
#define AFFORDABLE_SHARE 10 /* One part in so many of the target's CPU time. */
#define STRETCH_NS NS_PER_S
#define NOTICEABLE_NS NS_PER_MS

/* Returns how many there are. */
static size_t survey_threads(const struct tasks *tasks, const cpu_set_t *online, cpu_set_t *allowed)
{
    size_t count = 0;
    struct id_list threads = {0};
    CPU_ZERO(allowed);
    hash_each (process, tasks->processes) {
        procfs_list_threads(process->pid, &threads);
        count += threads.ids.count;
        cpu_set_t cpus;
        array_each (tid, &threads.ids)
            if (sched_getaffinity((pid_t)*tid, sizeof cpus, &cpus) == 0)
                CPU_OR(allowed, allowed, &cpus);
    }
    array_free(&threads.ids);
    CPU_AND(allowed, allowed, online);
    return count;
}

static void tell(const struct perf_layout *layout, const char *remedy, const char *cause)
{
    sink_warn(layout->threads.pace->capture->output.sink, "per-thread", remedy,
              "%s, so each thread gets events of its own once it is a few milliseconds old: what "
              "ends sooner is not sampled",
              cause);
}

/* Returns the number of threads. */
static size_t choose(struct perf_layout *layout, const struct perf_plan *plan)
{
    struct perf_set *set = layout->threads.pace->set;
    const struct capture *capture = layout->threads.pace->capture;
    cpu_set_t allowed;
    size_t thread_count = survey_threads(&capture->tasks, &set->online, &allowed);
    size_t online_count = (size_t)CPU_COUNT(&set->online), count = (size_t)CPU_COUNT(&allowed);
    if (perf_set_is_large(set) && count && count <= online_count / 2)
        set->cpus = allowed;

    size_t cpu_count = (size_t)CPU_COUNT(&set->cpus);
    size_t kinds = plan->count + 1 + (capture->analyses.needs.switches ? 2 : 0);
    /* One more on a hybrid CPU. The rings take descriptors too. */
    size_t clocks = cpu_count < online_count || plan->events[0].variant_count > 1;
    size_t per_cpu = (thread_count * (kinds + clocks) + 2) * cpu_count + online_count;
    size_t per_thread = thread_count * (kinds + 2) + online_count;
    size_t limit = (size_t)getdtablesize();
    limit -= MIN(limit, SPARE_DESCRIPTORS);
    bool is_over_limit = per_cpu > limit && per_thread <= limit;
    set->is_per_thread =
        is_over_limit || (cpu_count > PERF_SMALL_MACHINE_CPUS && per_cpu > LARGE_DESCRIPTOR_COUNT);
    if (!set->is_per_thread)
        return thread_count;
    char *cause =
        memory_format("events on each CPU would take %s open files%s", units_count(per_cpu).text,
                      is_over_limit ? ", which is above the limit (ulimit -n)" : "");
    tell(layout,
         per_cpu > LARGE_DESCRIPTOR_COUNT && cpu_count > PERF_SMALL_MACHINE_CPUS
             ? "As root, -a samples every thread from its start."
             : "Raise the hard limit for this shell: sudo prlimit --pid $$ --nofile=1048576",
         cause);
    free(cause);
    return thread_count;
}

bool perf_layout_open(struct perf_layout *layout, const struct perf_plan *plan, bool awaits_exec,
                      struct error *error)
{
    struct perf_threads *threads = &layout->threads;
    struct perf_set *set = threads->pace->set;
    struct capture *capture = threads->pace->capture;
    bool is_system = capture->plan->options->whole_system;
    set->online = set->cpus = plan->online;
    size_t thread_count = is_system ? 0 : choose(layout, plan);
    perf_threads_plan_rings(threads, plan);
    bool ok = perf_sources_add(set, plan, capture, threads->loop, awaits_exec, error);
    if (is_system) {
        ok = ok && perf_set_open_thread(set, 0, PERF_WHOLE_SYSTEM, error);
    } else if (set->is_per_thread) {
        ok = ok && perf_threads_open_first(threads, thread_count, error);
    } else {
        hash_each (process, capture->tasks.processes)
            ok = ok && perf_set_open_process(set, 0, process->pid, error);
    }
    set->has_started = true;
    return ok;
}

static void stop_inheriting(struct perf_layout *layout)
{
    struct perf_pace *pace = layout->threads.pace;
    struct perf_rings *rings = &pace->set->rings;
    perf_set_close_per_cpu(pace->set);
    pace->sampler->drain(pace->sampler);
    for (size_t i = rings->all.count; i--;)
        if (rings->all.items[i].group > RING_GROUP_CALLS)
            perf_rings_remove(rings, i);
    pace->set->is_per_thread = true;
    perf_threads_open_known(&layout->threads);
    perf_pace_apply(pace);
}

void perf_layout_adjust(struct perf_layout *layout)
{
    const struct perf_set *set = layout->threads.pace->set;
    const struct capture *capture = layout->threads.pace->capture;
    const struct regions *regions = capture->output.regions;
    size_t cpu_count = (size_t)CPU_COUNT(&set->cpus);
    if (set->is_per_thread || cpu_count <= PERF_SMALL_MACHINE_CPUS ||
        capture->plan->options->whole_system)
        return;
    struct target_work work = perf_pace_work(layout->threads.pace);
    uint64_t exits = work.exits - layout->work.exits;
    uint64_t each_ns = (set->sources.count - 1) * cpu_count * INHERITING_NS;
    if (exits >= FEWEST_EXITS &&
        exits * each_ns > target_work_cpu_ns(layout->work, work) / AFFORDABLE_SHARE) {
        char *cause = memory_format("the target starts many threads or processes, and inheriting "
                                    "events for %zu CPUs took each about %s",
                                    cpu_count, units_duration(each_ns).text);
        tell(layout,
             "To sample those too, keep the target to fewer CPUs: taskset -c 0-15 hotview ...",
             cause);
        free(cause);
        stop_inheriting(layout);
    } else if (regions->reading_time_ns > layout->since_ns + STRETCH_NS) {
        layout->since_ns = regions->reading_time_ns;
        layout->work = work;
    }
}

void perf_layout_check_cpus(struct perf_layout *layout)
{
    const struct perf_set *set = layout->threads.pace->set;
    if (set->is_per_thread || CPU_EQUAL(&set->cpus, &set->online))
        return;
    /* In this order, the target's running meanwhile cannot pass for time elsewhere. */
    uint64_t all_ns = perf_set_count(set, PERF_ROLE_ALL_TIME, 0).value;
    uint64_t seen_ns = perf_set_count(set, PERF_ROLE_TASKS, 0).value;
    if (all_ns <= seen_ns + seen_ns / 100 + NOTICEABLE_NS)
        return;
    char *cause = memory_format("the target left the CPUs that it was kept to at the start, and "
                                "ran unsampled for %s",
                                units_duration(all_ns - seen_ns).text);
    tell(layout, "Start hotview on all the CPUs that the target will use.", cause);
    free(cause);
    stop_inheriting(layout);
}
