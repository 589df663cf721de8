#include "linux/process/tasks.h"

#include "base/os.h"
#include "linux/proc/container.h"
#include "linux/proc/signal_names.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <utlist.h>

/* For a process's stat, the kernel goes through all its threads twice. */
#define MANY_THREADS 1000
/* One that has had so much of a CPU since the last reading was running all along. */
#define BUSY_PERCENT 80
#define READS_BETWEEN_CHECKS 10

struct process *tasks_process(struct tasks *tasks, uint32_t pid)
{
    struct process *process;
    HASH_FIND(hh, tasks->processes, &pid, sizeof pid, process);
    return process;
}

struct thread *tasks_thread(struct tasks *tasks, uint32_t tid)
{
    struct thread *thread;
    HASH_FIND(hh, tasks->threads, &tid, sizeof tid, thread);
    return thread;
}

/* Records */

static void record_process(struct tasks *tasks, const struct process *process)
{
    sink_put(tasks->sink, RECORD(PROCESS, process, process->id, process->born_ns, process->pid,
                                 process->parent_id, process->name,
                                 *process->command ? process->command : process->name,
                                 process->container, process->is_root));
}

static void record_thread(struct tasks *tasks, const struct thread *thread)
{
    sink_put(tasks->sink, RECORD(THREAD, thread, thread->id, thread->born_ns, thread->process->id,
                                 thread->tid, thread->name));
}

static void announce_process(struct tasks *tasks, struct process *process)
{
    if (process->id)
        return;
    process->id = ++tasks->process_ids;
    record_process(tasks, process);
}

uint32_t tasks_announce(struct tasks *tasks, struct thread *thread)
{
    if (!thread->id) {
        announce_process(tasks, thread->process);
        thread->id = ++tasks->thread_ids;
        record_thread(tasks, thread);
    }
    return thread->id;
}

/* Births */

static void remove_thread(struct tasks *tasks, struct thread *thread)
{
    thread->process->live_thread_count -= !thread->has_exited;
    DL_DELETE(thread->process->threads, thread);
    HASH_DEL(tasks->threads, thread); // NOLINT(clang-analyzer-*): it loses track of uthash.
    free(thread);
}

static struct thread *add_thread(struct tasks *tasks, struct process *process, uint32_t tid,
                                 const char *name, uint64_t time_ns)
{
    struct thread *thread = memory_allocate(1, sizeof *thread);
    *thread = (struct thread){.tid = tid, .process = process, .born_ns = time_ns};
    snprintf(thread->name, sizeof thread->name, "%s", name);
    snprintf(thread->kernel_name, sizeof thread->kernel_name, "%s", name);
    struct thread *former = tasks_thread(tasks, tid);
    if (former) {
        tasks_end_thread(tasks, former, time_ns);
        remove_thread(tasks, former);
    }
    DL_APPEND(process->threads, thread);
    HASH_ADD(hh, tasks->threads, tid, sizeof tid, thread);
    process->live_thread_count++;
    return thread;
}

static struct process *add_process(struct tasks *tasks, uint32_t pid, uint64_t time_ns)
{
    struct process *process = memory_allocate(1, sizeof *process);
    *process = (struct process){.pid = pid, .born_ns = time_ns, .command = memory_copy_string("")};
    HASH_ADD(hh, tasks->processes, pid, sizeof pid, process);
    return process;
}

/* Just after an exec the arguments are not there yet, and later they may be another program's. */
void tasks_read_command(struct tasks *tasks, struct process *process)
{
    if (tasks->is_replay || procfs_is_gone(process->pid))
        return;
    struct buffer command = {0};
    struct procfs_stat stat;
    procfs_read_command(procfs_live_thread(process->pid), &command);
    if (command.size && procfs_read_stat(process->pid, process->pid, &stat) &&
        strcmp(stat.name, process->name) == 0) {
        memory_replace_string(&process->command, buffer_string(&command));
        container_name(process->pid, process->container, sizeof process->container);
        process->needs_command = false;
        if (process->id)
            record_process(tasks, process);
    }
    buffer_free(&command);
}

struct process *tasks_adopt(struct tasks *tasks, uint32_t pid, uint64_t time_ns)
{
    struct process *process = add_process(tasks, pid, time_ns);
    struct procfs_stat stat = {.name = "[exited]"};
    if (!tasks->is_replay)
        procfs_read_stat(pid, 0, &stat);
    snprintf(process->name, sizeof process->name, "%s", stat.name);
    process->start_ticks = stat.start_ticks;
    process->is_stopped = stat.state == 'T';
    process->is_program = true;
    const struct process *parent = tasks_process(tasks, stat.parent_pid);
    process->parent_id = parent ? parent->id : 0;
    tasks_read_command(tasks, process);
    return process;
}

struct thread *tasks_require_thread(struct tasks *tasks, struct process *process, uint32_t tid,
                                    uint64_t time_ns)
{
    struct thread *thread = tasks_thread(tasks, tid);
    if (thread && thread->process == process)
        return thread;
    struct procfs_stat stat;
    bool is_alive = !tasks->is_replay && procfs_read_stat(process->pid, tid, &stat);
    return add_thread(tasks, process, tid, is_alive ? stat.name : process->name, time_ns);
}

static void set_runtime(struct tasks *tasks, struct process *process, uint32_t runtime)
{
    bool changes = process->runtime != runtime;
    process->runtime = runtime;
    if (changes)
        tasks->on_runtime(tasks->context, process);
}

static struct process *copy_process(struct tasks *tasks, const struct process *parent, uint32_t pid,
                                    uint64_t time_ns)
{
    struct process *child = add_process(tasks, pid, time_ns);
    child->parent_id = parent->id ? parent->id : parent->parent_id;
    memcpy(child->name, parent->name, sizeof child->name);
    memcpy(child->container, parent->container, sizeof child->container);
    memory_replace_string(&child->command, parent->command);
    address_space_copy(&child->space, &parent->space);
    child->runtime_bias = parent->runtime_bias;
    set_runtime(tasks, child, parent->runtime);
    return child;
}

/* A thread in a container has a number in each namespace, and its own comes last. */
uint32_t tasks_inner_tid(struct thread *thread)
{
    if (thread->inner_tid)
        return thread->inner_tid;
    struct buffer status = {0};
    procfs_read(&status, "/proc/%" PRIu32 "/task/%" PRIu32 "/status", thread->process->pid,
                thread->tid);
    char *next = strstr(buffer_string(&status), "\nNSpid:");
    uint32_t tid = thread->tid;
    for (next = next ? strchr(next, ':') + 1 : NULL; next && *next == '\t';)
        tid = (uint32_t)strtoul(next + 1, &next, 10);
    buffer_free(&status);
    return thread->inner_tid = tid;
}

void tasks_fork(struct tasks *tasks, uint32_t parent_pid, uint32_t parent_tid, uint32_t pid,
                uint32_t tid, uint64_t time_ns)
{
    struct process *process = tasks_process(tasks, parent_pid);
    const struct thread *known = tasks_thread(tasks, tid);
    if (!process || (known && !known->has_exited && known->process->pid == pid))
        return;
    if (pid != parent_pid) {
        if (!tasks->follows_children)
            return;
        if (tasks->announces_idle)
            announce_process(tasks, process);
        struct process *former = tasks_process(tasks, pid);
        if (former)
            tasks_end_process(tasks, former, NULL, time_ns);
        process = copy_process(tasks, process, pid, time_ns);
    }
    const struct thread *creator = tasks_thread(tasks, parent_tid);
    add_thread(tasks, process, tid, creator ? creator->kernel_name : process->name, time_ns);
}

static void remove_threads(struct tasks *tasks, struct process *process, uint64_t time_ns)
{
    struct thread *thread, *following;
    DL_FOREACH_SAFE (process->threads, thread, following) {
        tasks_end_thread(tasks, thread, time_ns);
        remove_thread(tasks, thread);
    }
}

void tasks_exec(struct tasks *tasks, struct process *process, const char *name, uint64_t time_ns)
{
    bool has_caller = process->live_thread_count;
    remove_threads(tasks, process, time_ns);
    tasks->exited_threads -= has_caller;
    tasks->execs++;
    address_space_free(&process->space);
    process->space = (struct address_space){0};
    /* That is how the store knows that the former program has ended. */
    process->parent_id = process->id ? process->id : process->parent_id;
    process->id = 0;
    process->anonymous_module = 0;
    process->walk_count = process->cgo_walk_count = 0;
    set_runtime(tasks, process, 0);
    process->born_ns = time_ns;
    process->is_program = true;
    process->needs_command = true;
    snprintf(process->name, sizeof process->name, "%s", name);
    memory_replace_string(&process->command, "");
    add_thread(tasks, process, process->pid, name, time_ns)->is_in_exec = true;
    if (!tasks->is_hurried)
        tasks_read_command(tasks, process);
}

void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name)
{
    if (strcmp(thread->kernel_name, name) == 0)
        return;
    bool is_runtimes = strcmp(thread->name, thread->kernel_name) != 0;
    snprintf(thread->kernel_name, sizeof thread->kernel_name, "%s", name);
    thread->next_naming_ns = thread->searched_stacks = 0;
    if (!is_runtimes || strncmp(thread->name, name, strlen(name)) != 0)
        tasks_show_name(tasks, thread, name);
}

void tasks_show_name(struct tasks *tasks, struct thread *thread, const char *name)
{
    if (strcmp(thread->name, name) == 0)
        return;
    snprintf(thread->name, sizeof thread->name, "%s", name);
    if (thread->id)
        record_thread(tasks, thread);
}

void tasks_rename_process(struct tasks *tasks, struct process *process, const char *name)
{
    snprintf(process->name, sizeof process->name, "%s", name);
    if (process->id)
        record_process(tasks, process);
}

/* Deaths */

void tasks_end_thread(struct tasks *tasks, struct thread *thread, uint64_t time_ns)
{
    if (thread->has_exited)
        return;
    thread->has_exited = thread->has_just_run = true;
    thread->process->live_thread_count--;
    thread->process->thread_exit_ns = time_ns;
    tasks->exited_threads++;
    if (tasks->announces_idle && thread->process->is_program)
        tasks_announce(tasks, thread);
    if (thread->id)
        sink_put(tasks->sink, RECORD(THREAD_EXIT, thread_exit, thread->id, time_ns));
}

static void record_exit(struct tasks *tasks, const struct process *process, const int *wait_status,
                        uint64_t time_ns)
{
    struct record_process_exit exit = {process->id, time_ns, EXIT_UNKNOWN};
    char how[64] = "ended";
    if (wait_status && WIFSIGNALED(*wait_status)) {
        exit.kind = EXIT_SIGNAL;
        exit.code = (uint32_t)WTERMSIG(*wait_status);
        const char *name = signal_name((int)exit.code);
        if (name)
            snprintf(how, sizeof how, "was killed by SIG%s", name);
        else
            snprintf(how, sizeof how, "was killed by signal %" PRIu32, exit.code);
    } else if (wait_status) {
        exit.kind = EXIT_CODE;
        exit.code = (uint32_t)WEXITSTATUS(*wait_status);
        snprintf(how, sizeof how, "exited with status %" PRIu32, exit.code);
    }
    exit.how = how;
    sink_put(tasks->sink, &(struct record){.type = RECORD_PROCESS_EXIT, .process_exit = exit});
}

static void remove_process(struct tasks *tasks, struct process *process)
{
    struct thread *thread, *following;
    DL_FOREACH_SAFE (process->threads, thread, following)
        remove_thread(tasks, thread);
    set_runtime(tasks, process, 0);
    HASH_DEL(tasks->processes, process); // NOLINT(clang-analyzer-*): it loses track of uthash.
    address_space_free(&process->space);
    free(process->command);
    free(process);
}

void tasks_end_process(struct tasks *tasks, struct process *process, const int *wait_status,
                       uint64_t time_ns)
{
    remove_threads(tasks, process, time_ns);
    if (process->is_root)
        announce_process(tasks, process);
    if (process->id)
        record_exit(tasks, process, wait_status, time_ns);
    remove_process(tasks, process);
}

/* Upkeep */

void tasks_read_usage(struct tasks *tasks, bool is_rough)
{
    /* To stop or to end, a process must run. But gVisor's clock is too coarse to show that. */
    bool checks_roots = tasks->usage_reads++ % READS_BETWEEN_CHECKS == 0;
    uint64_t passed_ns = os_monotonic_ns() - tasks->usage_read_ns;
    tasks->usage_read_ns += passed_ns;
    hash_each (process, tasks->processes) {
        uint64_t cpu_ns;
        bool exists = cpu_usage_read_clock(process->pid, &cpu_ns);
        if (exists && cpu_ns == process->usage.last.cpu_ns && !process->has_old_stat &&
            !(checks_roots && process->is_root))
            continue;
        process->has_old_stat =
            exists && is_rough && !checks_roots && process->state && process->state != 'T' &&
            cpu_ns > process->usage.last.cpu_ns +
                         (process->is_crowded ? 0 : passed_ns / 100 * BUSY_PERCENT);
        process->state = process->has_old_stat ? 'R' : 0;
        struct procfs_stat stat;
        if (process->has_old_stat) {
            cpu_usage_advance(&process->usage, cpu_ns, NULL, &tasks->used);
        } else if (exists && procfs_read_stat(process->pid, 0, &stat) &&
                   (!process->start_ticks || process->start_ticks == stat.start_ticks)) {
            process->is_crowded = stat.thread_count > MANY_THREADS;
            process->start_ticks = stat.start_ticks;
            process->state = (char)(stat.is_exiting || stat.state == 'Z' ? 0 : stat.state);
            cpu_usage_advance(&process->usage, cpu_ns, &stat, &tasks->used);
        }
    }
}

void tasks_sweep(struct tasks *tasks)
{
    struct thread *thread, *following;
    HASH_ITER (hh, tasks->threads, thread, following) {
        struct process *process = thread->process;
        if (thread->has_exited && thread->has_just_run && tasks->samples_dying) {
            thread->has_just_run = false;
        } else if (thread->has_exited) {
            remove_thread(tasks, thread);
        } else if (tasks->announces_idle && !thread->id) {
            process->is_program = true;
            if (process->needs_command)
                tasks_read_command(tasks, process);
            tasks_announce(tasks, thread);
        }
    }
    tasks_sweep_maps(tasks);
}

void tasks_free(struct tasks *tasks)
{
    struct process *process, *following;
    HASH_ITER (hh, tasks->processes, process, following)
        remove_process(tasks, process);
}
