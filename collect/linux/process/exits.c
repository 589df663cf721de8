#include "linux/process/exits.h"

#include "files/target_file.h"

#include <errno.h>

static void end_process(struct tasks *tasks, struct process *process, struct launch *launch,
                        const struct procfs_stat *zombie, uint64_t time_ns)
{
    uint64_t cpu_ns;
    if (zombie && cpu_usage_read_clock(process->pid, &cpu_ns))
        cpu_usage_advance(&process->usage, cpu_ns, zombie, &tasks->used);
    else
        tasks->missed_usage = true;
    /* To those who may not know it, /proc gives the status as 0. */
    const int *status = zombie && zombie->exit_status ? &zombie->exit_status : NULL;
    if (process->pid == launch->pid) {
        launch_reap(launch);
        status = &launch->wait_status;
    } else if (zombie && !process->is_out_of_sight) {
        status = &zombie->exit_status;
    }
    /* It is noticed later, and until then it would seem to hold its memory. */
    if (!process->live_thread_count && !process->is_out_of_sight && process->thread_exit_ns)
        time_ns = process->thread_exit_ns;
    tasks_end_process(tasks, process, status, time_ns);
}

/* True while it is on its way out. */
static bool check_process(struct tasks *tasks, struct process *process, struct launch *launch,
                          uint64_t time_ns)
{
    struct procfs_stat stat;
    bool is_gone = procfs_is_gone(process->pid);
    errno = 0;
    bool is_read = !is_gone && procfs_read_stat(process->pid, 0, &stat);
    if (!is_read && file_is_limit(errno)) {
        tasks->modules->has_met_limit = true;
        if (process->pid != launch->pid)
            return false;
    }
    bool exists = is_read && (!process->start_ticks || process->start_ticks == stat.start_ticks);
    /* A /proc that hides other users' processes must not make us wait for a living child. */
    bool is_over = process->pid == launch->pid
                       ? launch_has_exited(launch)
                       : !exists || (stat.state == 'Z' && stat.thread_count <= 1);
    if (is_over && (!process->live_thread_count || process->is_missing)) {
        end_process(tasks, process, launch, exists ? &stat : NULL, time_ns);
        return false;
    }
    /* Its last records may have been written since the drain. */
    process->is_missing = is_over;
    if (is_over || !exists || stat.is_exiting || stat.state == 'Z')
        return true;
    if (!process->live_thread_count && !process->is_out_of_sight) {
        process->is_out_of_sight = true;
        sink_warn(tasks->sink, "privileged", "Run hotview as root, with -a.",
                  "%s is not sampled: it gained privileges or may not be read, and so the kernel "
                  "took our events away",
                  stat.name);
    }
    return false;
}

bool exits_collect(struct tasks *tasks, struct launch *launch, bool is_thorough, uint64_t time_ns)
{
    bool is_pending = false;
    struct process *process, *following;
    HASH_ITER (hh, tasks->processes, process, following) {
        if (tasks->samples_dying && process->threads && !process->live_thread_count)
            continue;
        bool is_suspect = process->is_missing || (!process->live_thread_count &&
                                                  (is_thorough || !process->is_out_of_sight));
        /* An exit is missed when its record is lost. */
        if (!is_suspect && is_thorough && !process->state)
            is_suspect = process->is_root || procfs_is_gone(process->pid);
        if (is_suspect)
            is_pending |= check_process(tasks, process, launch, time_ns);
    }
    return is_pending;
}
