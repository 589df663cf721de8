/* For triage: what the system says of the target and its surroundings, which no sample tells. None
 * of it needs root. Collector thread. */
#include "base/units.h"
#include "linux/proc/cgroups.h"
#include "linux/proc/resident_size.h"
#include "linux/sampling/capture.h"

#include <inttypes.h>

#define READING_NS NS_PER_S
#define KB 1024

enum count {
    COUNT_QUEUED,
    COUNT_FAULTS,
    COUNT_READ,
    COUNT_WRITTEN,
    COUNT_RIVAL,
};

struct counter {
    uint64_t first, last;
};

struct health {
    struct capture *capture;
    struct record_health totals;
    struct id_map counter_ids; /* By kind and id. */
    ARRAY(struct counter) counters;
    uint64_t next_ns;
    bool has_read;
    struct cgroup_cpu first_cpu;
    uint64_t first_busy_ns, first_stolen_ns;
    char rival[96];
    struct buffer text;
};

/* One that was not there at the first reading counts from 0. */
static struct counter *find_counter(struct health *health, enum count kind, uint32_t id,
                                    uint64_t value)
{
    uint32_t *index = id_map_slot(&health->counter_ids, id_map_pair(kind + 1, id));
    if (!*index) {
        uint64_t first = health->has_read ? 0 : value;
        array_push(&health->counters, (struct counter){first, first});
        *index = (uint32_t)health->counters.count;
    }
    return &health->counters.items[*index - 1];
}

static uint64_t growth(struct health *health, enum count kind, uint32_t id, uint64_t value)
{
    struct counter *counter = find_counter(health, kind, id, value);
    uint64_t more = value - MIN(value, counter->last);
    counter->last = MAX(value, counter->last);
    return more;
}

static void read_process(struct health *health, const struct process *process)
{
    struct record_health *totals = &health->totals;
    uint32_t pid = process->pid;
    struct procfs_stat stat;
    if (!procfs_read_stat(pid, 0, &stat))
        return;
    /* A child that was just forked shows all its parent's memory, and may be gone in a moment. */
    bool has_lasted =
        process->is_root || id_map_get(&health->counter_ids, id_map_pair(COUNT_FAULTS + 1, pid));
    totals->major_faults += growth(health, COUNT_FAULTS, pid, stat.major_fault_count);
    totals->age_ns = MAX(totals->age_ns, procfs_age_ns(&stat));
    struct record_resident sizes = resident_size_read(pid);
    totals->own_size += has_lasted ? sizes.heap_size + sizes.swapped_size : 0;
    procfs_read(&health->text, "/proc/%" PRIu32 "/io", pid);
    const char *text = buffer_string(&health->text);
    totals->read_size += growth(health, COUNT_READ, pid, procfs_number(text, "read_bytes", 10));
    totals->written_size +=
        growth(health, COUNT_WRITTEN, pid, procfs_number(text, "write_bytes", 10));
    for (const struct thread *thread = process->threads; thread; thread = thread->next) {
        struct thread_usage usage = {0};
        cpu_usage_read_thread(pid, thread->tid, &usage);
        totals->queued_ns += growth(health, COUNT_QUEUED, thread->tid, usage.queued_ns);
    }
}

static void find_rival(struct health *health)
{
    struct id_list all = {0};
    procfs_list_processes(&all);
    array_each (pid, &all.ids) {
        struct procfs_stat stat;
        if (tasks_process(&health->capture->tasks, *pid) || !procfs_read_other(*pid, &stat))
            continue;
        uint64_t cpu_ns = stat.user_ns + stat.kernel_ns;
        cpu_ns -= MIN(cpu_ns, find_counter(health, COUNT_RIVAL, *pid, cpu_ns)->first);
        if (cpu_ns > health->totals.rival_ns) {
            health->totals.rival_ns = cpu_ns;
            snprintf(health->rival, sizeof health->rival, "%s (%" PRIu32 ")", stat.name, *pid);
        }
    }
    array_free(&all.ids);
}

static void read_limits(struct health *health, uint32_t pid)
{
    struct record_health *totals = &health->totals;
    struct cgroup_cpu cpu = cgroups_read_cpu(pid), *first = &health->first_cpu;
    /* Under another limit, the counts may be another group's. */
    if (cpu.limit_permille != first->limit_permille)
        *first = cpu;
    totals->cpu_limit_permille = cpu.limit_permille;
    totals->periods = cpu.periods - MIN(cpu.periods, first->periods);
    totals->throttled_periods =
        cpu.throttled_periods - MIN(cpu.throttled_periods, first->throttled_periods);
    totals->throttled_ns = cpu.throttled_ns - MIN(cpu.throttled_ns, first->throttled_ns);

    struct cgroup_memory memory = cgroups_read_memory(pid);
    procfs_read(&health->text, "/proc/meminfo");
    uint64_t whole = procfs_number(buffer_string(&health->text), "MemTotal", 10) * KB;
    uint64_t available = procfs_number(buffer_string(&health->text), "MemAvailable", 10) * KB;
    totals->is_memory_limited = memory.limit != 0;
    totals->memory_limit = totals->is_memory_limited ? memory.limit : whole;
    totals->group_size = totals->is_memory_limited ? memory.size : whole - MIN(whole, available);
}

static void read_all(struct health *health)
{
    struct capture *capture = health->capture;
    struct record_health *totals = &health->totals;
    struct procfs_stat stat;
    if (!capture->tasks.processes || !procfs_read_other(capture->tasks.processes->pid, &stat))
        return;
    totals->time_ns = regions_now(capture->output.regions);
    totals->own_size = totals->age_ns = 0;
    hash_each (process, capture->tasks.processes)
        read_process(health, process);
    read_limits(health, capture->tasks.processes->pid);
    find_rival(health);
    uint64_t busy_ns = cpu_usage_read_machine().cpu_ns, stolen_ns = cpu_usage_read_stolen_ns();
    if (!health->has_read) {
        health->first_busy_ns = busy_ns;
        health->first_stolen_ns = stolen_ns;
    }
    totals->machine_busy_ns = busy_ns - MIN(busy_ns, health->first_busy_ns);
    totals->machine_stolen_ns = stolen_ns - MIN(stolen_ns, health->first_stolen_ns);
    totals->rival = health->rival;
    health->has_read = true;
    health->next_ns = totals->time_ns + READING_NS;
    sink_put(capture->output.sink, &(struct record){RECORD_HEALTH, .health = *totals});
}

static void tick(void *state, uint64_t time_ns)
{
    if (time_ns >= ((struct health *)state)->next_ns)
        read_all(state);
}

static bool finish(void *state)
{
    read_all(state);
    return true;
}

static bool is_wanted(const struct run_plan *plan, struct analysis_needs *needs)
{
    (void)needs;
    return plan->options->analysis == ANALYSIS_TRIAGE && !plan->options->whole_system;
}

static void *open_health(struct analysis_host host)
{
    struct health *health = memory_allocate(1, sizeof *health);
    health->capture = host.capture;
    return health;
}

static void close_health(void *state)
{
    struct health *health = state;
    id_map_free(&health->counter_ids);
    array_free(&health->counters);
    buffer_free(&health->text);
    free(health);
}

const struct analysis_type health_analysis = {
    is_wanted, open_health, close_health, .tick = tick, .finish = finish,
};
