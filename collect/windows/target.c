#include "target.h"

#include "base/units.h"
#include "windows/process/health.h"
#include "windows/process/launch.h"
#include "windows/process/rescue.h"
#include "windows/process/sampler.h"
#include "windows/suspend/looks.h"

#include <inttypes.h>

#define SCAN_NS (20 * NS_PER_MS)
/* However many threads there are, looking for new ones takes at most one part in so many. */
#define SCAN_SHARE 20
/* Compilers and build tools leave helpers behind, which wait for work for many minutes. */
#define IDLE_HELPERS_NS (2 * NS_PER_S)
#define IDLE_CPU_NS (20 * NS_PER_MS)

const enum mode target_last_resort = MODE_SUSPEND;

struct target {
    const struct run_plan *plan;
    struct run_output output;
    struct tasks tasks;
    struct sampler *sampler; /* NULL once sampling is over. */
    struct launch launch;
    struct health health;
    struct cpu_reading machine_at_start;
    size_t told_closed_count;
    char *description;
    uint64_t scan_due_ns;
    uint64_t worked_ns; /* When the launched program last lived, or what it left behind worked. */
    uint64_t worked_cpu_ns;
    unsigned answered_looks;
};

static uint64_t now_ns(const struct target *target)
{
    return regions_now(target->output.regions);
}

/* Stopping and continuing */

static void resume_process(void *process)
{
    NtResumeProcess(process);
}

static bool is_stopped(const struct target *target)
{
    array_each (process, &target->tasks.processes)
        if ((*process)->is_root && (*process)->is_stopped && !(*process)->ended_ns)
            return true;
    return false;
}

static bool set_process_stopped(struct process *process, bool stopped, struct error *error)
{
    rescue_lock();
    bool is_done = NT_SUCCESS((stopped ? NtSuspendProcess : NtResumeProcess)(process->handle));
    if (is_done) {
        (stopped ? rescue_add : rescue_forget)(resume_process, process->handle);
        process->is_stopped = stopped;
    }
    rescue_unlock();
    return is_done || error_set(error, "%s (%" PRIu32 ") may not be %s", process->name,
                                process->pid, stopped ? "stopped" : "continued");
}

bool target_set_stopped(struct target *target, bool stopped, struct error *error)
{
    if (target->plan->options->whole_system)
        return error_set(error, "the whole system cannot be stopped or continued");
    bool ok = true;
    array_each (process, &target->tasks.processes)
        if ((*process)->is_stopped != stopped && !(*process)->ended_ns)
            ok &= set_process_stopped(*process, stopped, error);
    regions_set_target_stopped(target->output.regions, now_ns(target), is_stopped(target));
    return ok;
}

/* Starting */

static bool launch(struct target *target, struct launch_extras extras, struct loop *loop,
                   struct error *error)
{
    if (!launch_prepare(&target->launch, target->plan->options, extras, loop, error))
        return false;
    struct buffer command = {0};
    strings_join_command(&command, &target->plan->options->command);
    struct process *process =
        tasks_adopt(&target->tasks, target->launch.pid, true, buffer_string(&command));
    buffer_free(&command);
    if (!process)
        return system_explain_closed(target->launch.pid, error);
    process->is_stopped = true;
    rescue_lock();
    rescue_add(resume_process, process->handle);
    rescue_unlock();
    target->description = memory_format("%s (%" PRIu32 ")", process->name, process->pid);
    return true;
}

static void tell_of_children(struct target *target)
{
    struct system_processes list = system_list_processes();
    struct buffer remedy = {0};
    array_each (child, &list.all) {
        const struct system_process *parent = system_find_process(&list, child->parent_pid);
        if (parent && parent->started_unix_ns <= child->started_unix_ns &&
            tasks_process(&target->tasks, parent->pid) &&
            !tasks_process(&target->tasks, child->pid) && strcmp(child->name, "conhost.exe") != 0)
            buffer_format(&remedy, ",%" PRIu32, child->pid);
    }
    char *command = memory_format("To include them: hotview -p %s%s", target->plan->options->attach,
                                  buffer_string(&remedy));
    if (remedy.size)
        sink_inform(target->output.sink, "children", command,
                    "child processes that existed before we attached are not followed");
    free(command);
    buffer_free(&remedy);
    system_free_processes(&list);
}

static bool attach(struct target *target, struct error *error)
{
    array_each (pid, &target->plan->attach->pids) {
        struct process *process = tasks_adopt(&target->tasks, *pid, true, NULL);
        if (!process)
            return system_explain_closed(*pid, error);
        process->is_stopped = process->threads.count;
        array_each (thread, &process->threads)
            process->is_stopped &= system_thread_is_suspended((*thread)->handle);
    }
    if (!target->plan->options->no_children && target->plan->options->attach &&
        !target->plan->launched_pid)
        tell_of_children(target);
    target->description = attach_list_announce(
        target->plan->attach, target->tasks.processes.items[0]->name, target->output.sink);
    return true;
}

struct target *target_open(const struct run_plan *plan, struct run_output output,
                           struct launch_extras extras, struct loop *loop, struct error *error)
{
    struct target *target = memory_allocate(1, sizeof *target);
    target->plan = plan;
    target->output = output;
    tasks_init(&target->tasks, plan, output);
    enum target_kind kind = options_target_kind(plan->options);
    if (kind == TARGET_SYSTEM)
        target->description = memory_copy_string("whole system");
    if (kind == TARGET_SYSTEM && plan->mode != MODE_SUSPEND)
        tasks_adopt(&target->tasks, SYSTEM_KERNEL_PID, true, "System");
    if (kind == TARGET_SYSTEM ||
        (kind == TARGET_ATTACH ? attach(target, error) : launch(target, extras, loop, error)))
        target->sampler = target->plan->mode == MODE_SUSPEND
                              ? suspend_sampler_open(&target->tasks)
                              : etw_sampler_open(&target->tasks, error);
    if (target->sampler)
        return target;
    target_close(target);
    return NULL;
}

/* A launched program's job counts for it, and knows its children. */
static void compare_with_system(struct target *target)
{
    const struct options *options = target->plan->options;
    if (target->launch.job) {
        target->tasks.counted = launch_read_cpu(&target->launch);
        return;
    }
    struct system_processes list = system_list_processes();
    tasks_compare(&target->tasks, &list, !options->no_children);
    system_free_processes(&list);
}

bool target_start(struct target *target, struct error *error)
{
    const struct options *options = target->plan->options;
    target_read_cpu(target, false);
    if (target->plan->launched_pid)
        launch_take_over(&target->launch);
    target->machine_at_start = system_read_cpu();
    target->tasks.thread_cpu_ns = 0;
    target->tasks.counted = (struct cpu_reading){0};
    bool continues = options->command.count ? !options->hold
                                            : options->continue_target && !options->whole_system;
    regions_begin(target->output.regions, target->plan->starts_paused,
                  is_stopped(target) && !continues);
    target_set_sampling(target, !target->plan->starts_paused);
    return !continues || target_set_stopped(target, false, error);
}

void target_describe(const struct target *target, struct record_run *run)
{
    run->target = target->description;
    run->rate_hz = options_rate_hz(target->plan->options, target->plan->mode);
}

/* Running */

static void adopt_from_job(struct target *target)
{
    struct attach_list members = {0};
    launch_list(&target->launch, &members);
    array_each (pid, &members.pids)
        if (!tasks_process(&target->tasks, *pid))
            tasks_adopt(&target->tasks, *pid, false, NULL);
    array_free(&members.pids);
}

static void leave_idle_helpers(struct target *target)
{
    if (!target->launch.job || target->plan->options->duration_ns || target->launch.spares_children)
        return;
    struct cpu_reading used = launch_read_cpu(&target->launch);
    if (!launch_has_exited(&target->launch) ||
        used.user_ns + used.kernel_ns > target->worked_cpu_ns + IDLE_CPU_NS) {
        target->worked_ns = now_ns(target);
        target->worked_cpu_ns = used.user_ns + used.kernel_ns;
    }
    if (now_ns(target) < target->worked_ns + IDLE_HELPERS_NS)
        return;
    struct buffer names = {0};
    array_each (process, &target->tasks.processes)
        if (!(*process)->ended_ns)
            buffer_format(&names, "%s%s (%" PRIu32 ")", names.size ? ", " : "", (*process)->name,
                          (*process)->pid);
    if (names.size)
        sink_inform(target->output.sink, "helpers", "To wait for them, give a duration with -d.",
                    "the program has ended, and left these idle. They run on: %s",
                    buffer_string(&names));
    buffer_free(&names);
    target->launch.spares_children = true;
}

static void scan(struct target *target)
{
    uint64_t start_ns = now_ns(target);
    tasks_scan(&target->tasks);
    adopt_from_job(target);
    leave_idle_helpers(target);
    /* A parent's last act may have been to start a child. */
    if (tasks_have_ended(&target->tasks))
        compare_with_system(target);
    target->scan_due_ns = start_ns + MAX(SCAN_NS, SCAN_SHARE * (now_ns(target) - start_ns));
}

uint64_t target_drain(struct target *target)
{
    if (!target->sampler)
        return UINT64_MAX;
    if (now_ns(target) >= target->scan_due_ns)
        scan(target);
    uint64_t due_ns = target->sampler->drain(target->sampler);
    return MIN(due_ns, target->scan_due_ns);
}

static void tell_of_closed(struct target *target)
{
    if (target->told_closed_count != target->tasks.closed_count)
        sink_warn(target->output.sink, "left-out",
                  system_is_elevated() ? NULL : RUN_AS_ADMINISTRATOR,
                  "processes that are protected, critical or another user's are not sampled: %zu",
                  target->tasks.closed_count);
    target->told_closed_count = target->tasks.closed_count;
}

void target_tick(struct target *target)
{
    tell_of_closed(target);
    triggers_tell(&target->tasks.triggers, false);
    health_read(&target->health, &target->tasks, false);
    if (target->answered_looks != target->plan->thread_looks)
        looks_at_all(&target->tasks);
    target->answered_looks = target->plan->thread_looks;
    regions_set_target_stopped(target->output.regions, now_ns(target), is_stopped(target));
}

/* The threads' own clocks are exact, but miss those that came and went unseen. */
struct cpu_reading target_read_cpu(struct target *target, bool is_rough)
{
    (void)is_rough;
    tasks_read_clocks(&target->tasks);
    compare_with_system(target);
    struct cpu_reading reading = target->tasks.counted;
    if (target->plan->options->whole_system) {
        reading = system_read_cpu();
        reading.user_ns -= MIN(reading.user_ns, target->machine_at_start.user_ns);
        reading.kernel_ns -= MIN(reading.kernel_ns, target->machine_at_start.kernel_ns);
    }
    reading.cpu_ns = MAX(target->tasks.thread_cpu_ns, reading.user_ns + reading.kernel_ns);
    return reading;
}

/* The clocks have just been read. What they showed belongs to the time before. */
void target_set_sampling(struct target *target, bool sampling)
{
    (void)sampling;
    array_each (process, &target->tasks.processes)
        array_each (thread, &(*process)->threads)
            (*thread)->unsampled_ns = 0;
}

bool target_has_ended(const struct target *target)
{
    return !target->plan->options->whole_system &&
           (target->launch.spares_children || tasks_have_ended(&target->tasks));
}

bool target_has_failed(const struct target *target, struct error *error)
{
    return target->sampler->has_failed &&
           error_set(error, "something else has stopped hotview's ETW trace");
}

/* Ending */

static void let_go(struct target *target)
{
    array_each (process, &target->tasks.processes)
        rescue_undo(resume_process, (*process)->handle);
    tasks_free(&target->tasks);
}

static void stop_sampling(struct target *target)
{
    if (target->sampler)
        target->sampler->close(target->sampler);
    target->sampler = NULL;
}

static void hand_over(struct target *target)
{
    struct attach_list living = {0};
    array_each (process, &target->tasks.processes)
        if (!(*process)->ended_ns && !target->plan->options->whole_system)
            array_push(&living.pids, (*process)->pid);
    attach_list_hand_over(&living, launch_let_go(&target->launch), target->output.sink);
    array_free(&living.pids);
}

uint32_t target_finish(struct target *target)
{
    stop_sampling(target);
    health_read(&target->health, &target->tasks, true);
    bool was_possible = triggers_tell(&target->tasks.triggers, true);
    if (target->plan->hands_over)
        hand_over(target);
    uint32_t status = launch_end(&target->launch);
    let_go(target);
    return status || was_possible ? status : END_STATUS_USAGE;
}

void target_close(struct target *target)
{
    if (!target)
        return;
    stop_sampling(target);
    launch_close(&target->launch);
    let_go(target);
    system_free_processes(&target->health.first);
    free(target->description);
    free(target);
}

void target_forward_output(struct target *target)
{
    launch_forward_output(&target->launch, target->output.sink);
}

void target_send_input(struct target *target, struct bytes input)
{
    launch_send_input(&target->launch, input, target->output.sink);
}

/* A pipe has no size. */
void target_resize(struct target *target, uint32_t columns, uint32_t rows)
{
    (void)target, (void)columns, (void)rows;
}
