/* Keeps the address spaces of the followed processes true to what they have mapped, and has the
 * files closed that none of them maps. Nothing reports munmap or mremap, so /proc is asked now and
 * then. This is the part of tasks.h that deals with mappings. Collector thread. */
#include "linux/process/tasks.h"

#include "base/os.h"
#include "base/units.h"
#include "files/target_file.h"
#include "linux/process/module_files.h"
#include "linux/process/moved_code.h"

#include <inttypes.h>
#include <utlist.h>

/* Long enough for a program to finish what it began with a mapping, and for the samples that were
 * taken before a look at its maps to have been read. */
#define SETTLING_NS (50 * NS_PER_MS)
#define CHECK_INTERVAL_NS NS_PER_S
/* Checks may take one part in so many of the time. */
#define CHECK_SHARE 200
#define CHECK_CREDIT_NS (2 * NS_PER_S)

/* The leader's files in /proc are empty once it has exited, though the others run on. */
static uint32_t live_tid(const struct process *process)
{
    const struct thread *thread;
    DL_FOREACH (process->threads, thread)
        if (!thread->has_exited)
            return thread->tid;
    return procfs_live_thread(process->pid);
}

static void ask_for_check(struct process *process, uint64_t now_ns)
{
    if (!process->maps_check_due_ns)
        process->maps_check_due_ns =
            MAX(now_ns + SETTLING_NS, process->maps_checked_ns + CHECK_INTERVAL_NS);
}

static void close_idle_files(struct tasks *tasks, uint64_t now_ns)
{
    struct modules *modules = tasks->modules;
    hash_each (process, tasks->processes) {
        if (process->anonymous_module)
            module_files_mark(modules, process->anonymous_module);
        array_each (mapping, &process->space.mappings) {
            const struct mapped_module *module = &modules->by_id.items[mapping->module];
            module_files_mark(modules, mapping->module);
            if ((mapping->table && module->is_deleted) || (!mapping->table && module->met_limit))
                ask_for_check(process, now_ns);
        }
    }
    module_files_close_idle(modules, now_ns);
}

/* Adding */

static void add_mapping(struct tasks *tasks, struct process *process, const struct mapping *mapping)
{
    const struct mapping *before = address_space_find(&process->space, mapping->start);
    bool is_new = !before || before->module != mapping->module || before->table != mapping->table ||
                  before->start - before->offset != mapping->start - mapping->offset;
    address_space_map(&process->space, mapping);
    if (is_new && tasks->on_map)
        tasks->on_map(tasks->context, process, mapping);
}

static void find_moved_code(struct tasks *tasks, struct process *process, uint32_t tid)
{
    struct mapping_list found = {0};
    moved_code_find(tasks->modules, tid, &process->space, &found);
    array_each (mapping, &found.mappings)
        add_mapping(tasks, process, mapping);
    array_free(&found.mappings);
}

/* What is known of the addresses that anonymous memory is found at. */
struct tenants {
    uint64_t anonymous_size;
    bool has_file;
    bool has_moved; /* Or what may become that. */
};

static struct tenants find_tenants(const struct address_space *space, const struct mapping *range)
{
    struct tenants tenants = {0};
    address_space_each (old, space, range->start, range->end) {
        if (old->origin == ORIGIN_FILE)
            tenants.has_file = true;
        else
            tenants.anonymous_size += MIN(old->end, range->end) - MAX(old->start, range->start);
        tenants.has_moved |= old->origin == ORIGIN_MOVED || old->may_become_moved;
    }
    return tenants;
}

/* A mapping is either reported as it is made, or listed in a maps file, again and again. True if it
 * may hold moved code. */
static bool map_through(struct tasks *tasks, struct process *process, uint32_t tid,
                        const struct procfs_mapping *mapped, bool is_listed)
{
    if (module_files_are_piling_up(tasks->modules))
        close_idle_files(tasks, os_monotonic_ns());
    struct mapper mapper = {process->pid, tid, process->name, &process->anonymous_module,
                            tasks->is_hurried};
    struct mapping mapping;
    if (!modules_resolve(tasks->modules, &mapper, mapped, &mapping))
        return false;
    if (mapping.origin == ORIGIN_GENERATED) {
        struct tenants tenants = find_tenants(&process->space, &mapping);
        bool is_known = tenants.anonymous_size == mapping.end - mapping.start;
        if (is_listed && is_known && tenants.has_moved) {
            address_space_each (old, &process->space, mapping.start, mapping.end)
                if (old->may_become_moved)
                    old->origin = ORIGIN_UNCHECKED;
            return true;
        }
        if (is_listed ? !is_known : tenants.has_file || tenants.has_moved)
            mapping.origin = ORIGIN_UNCHECKED;
    }
    add_mapping(tasks, process, &mapping);
    return mapping.origin == ORIGIN_UNCHECKED;
}

static void map_listed(struct tasks *tasks, struct process *process, char *maps)
{
    uint32_t tid = procfs_live_thread(process->pid);
    for (struct procfs_mapping mapped; procfs_next_mapping(&maps, &mapped);)
        map_through(tasks, process, tid, &mapped, true);
    find_moved_code(tasks, process, tid);
}

void tasks_map(struct tasks *tasks, struct process *process, const struct procfs_mapping *mapped)
{
    if (process->needs_command && !tasks->is_hurried)
        tasks_read_command(tasks, process);
    uint32_t tid = live_tid(process);
    if (map_through(tasks, process, tid, mapped, false))
        find_moved_code(tasks, process, tid);
    ask_for_check(process, os_monotonic_ns());
}

void tasks_map_all(struct tasks *tasks, struct process *process, char *maps)
{
    map_listed(tasks, process, maps);
    ask_for_check(process, os_monotonic_ns());
}

void tasks_read_maps(struct tasks *tasks, struct process *process)
{
    if (tasks->is_replay)
        return;
    struct buffer maps = {0};
    procfs_read(&maps, "/proc/%" PRIu32 "/maps", procfs_live_thread(process->pid));
    map_listed(tasks, process, buffer_string(&maps));
    buffer_free(&maps);
}

/* Checking */

static bool shows(const struct procfs_mapping *line, const struct mapping *mapping,
                  const struct mapped_module *module)
{
    if (mapping->origin == ORIGIN_MOVED)
        return line->is_executable;
    return (uint32_t)line->inode == (uint32_t)module->identity.inode;
}

/* Counts the checks in a row that have not found each mapping of a file. True if something would be
 * gained by going through the maps again. */
static bool count_absences(const struct modules *modules, struct address_space *space, char *maps)
{
    array_each (mapping, &space->mappings)
        if (mapping->origin != ORIGIN_GENERATED)
            mapping->absences++;
    bool may_gain = false;
    for (struct procfs_mapping line; procfs_next_mapping(&maps, &line);) {
        address_space_each (mapping, space, line.start, line.end) {
            const struct mapped_module *module = &modules->by_id.items[mapping->module];
            if (shows(&line, mapping, module))
                mapping->absences = 0;
            may_gain |= mapping->may_become_moved || (!mapping->table && module->met_limit) ||
                        (mapping->absences > 1 && line.is_executable);
        }
    }
    return may_gain;
}

/* A mapping goes only when it is missed twice, since samples in it may still be on their way. */
static void check_maps(struct tasks *tasks, struct process *process, uint64_t now_ns)
{
    process->maps_checked_ns = now_ns;
    process->maps_check_due_ns = 0;
    struct buffer maps = {0};
    if (!procfs_read(&maps, "/proc/%" PRIu32 "/maps", live_tid(process)) || !maps.size) {
        buffer_free(&maps);
        return;
    }
    struct address_space *space = &process->space;
    bool may_gain = count_absences(tasks->modules, space, buffer_string(&maps));
    buffer_free(&maps);
    size_t kept = 0;
    array_each (mapping, &space->mappings) {
        if (mapping->absences == 1)
            process->maps_check_due_ns = now_ns + SETTLING_NS;
        if (mapping->absences <= 1)
            space->mappings.items[kept++] = *mapping;
        else
            process->maps_read_ns = 0;
    }
    space->mappings.count = kept;
    if (may_gain)
        tasks_read_maps(tasks, process);
}

void tasks_sweep_maps(struct tasks *tasks)
{
    uint64_t now_ns = os_monotonic_ns();
    uint64_t *paid_ns = &tasks->maps_checks_paid_ns;
    *paid_ns = MAX(*paid_ns, now_ns - MIN(now_ns, CHECK_CREDIT_NS));
    for (struct process *process = tasks->processes; process && *paid_ns <= now_ns;
         process = process->hh.next) {
        if (!process->maps_check_due_ns || process->maps_check_due_ns > now_ns)
            continue;
        uint64_t start_ns = os_thread_cpu_ns();
        check_maps(tasks, process, now_ns);
        *paid_ns += (os_thread_cpu_ns() - start_ns) * CHECK_SHARE;
    }
    /* Without processes the run is over, and what is open stays so for the assembly view. */
    if (tasks->processes)
        close_idle_files(tasks, now_ns);
    if (tasks->modules->has_met_limit && !tasks->has_told_of_limit) {
        tasks->has_told_of_limit = true;
        sink_warn(tasks->sink, "open-files", FILES_REMEDY,
                  "some programs or libraries were opened late or never, and may lack names and "
                  "callers: " FILES_RAN_OUT);
    }
}
