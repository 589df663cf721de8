#include "target.h"

#include "base/text.h"
#include "base/units.h"
#include "linux/launch/job_control.h"
#include "linux/launch/pty.h"
#include "linux/process/attach.h"
#include "linux/process/exits.h"
#include "linux/sampling/sampler.h"
#include "linux/sampling/thread_names.h"

#include <inttypes.h>
#include <sys/resource.h>

#define EXIT_POLL_NS (2 * NS_PER_MS)
/* Generated code must be looked at before it is dropped, or its process ends. */
#define COMPILING_DRAIN_NS (10 * NS_PER_MS)

const enum mode target_last_resort = MODE_PTRACE;

struct target {
    const struct run_plan *plan;
    struct run_output output;
    struct capture capture;
    struct sampler *sampler; /* NULL once sampling is over. */
    struct launch launch;
    struct pty pty;
    struct job_control jobs;
    char *description;
    struct rlimit file_limit;
    struct rlimit memory_limit;
    struct cpu_reading machine_at_start;
    uint64_t counted_at_start_ns;
    bool has_started;
    bool is_sampling;
    bool has_told_of_strays;
};

static bool launches(const struct target *target)
{
    return options_target_kind(target->plan->options) == TARGET_LAUNCH;
}

static uint64_t now_ns(const struct target *target)
{
    return regions_now(target->output.regions);
}

/* Opening */

static void raise_limits(const struct target *target)
{
    rlim_t files = target->file_limit.rlim_max;
    rlim_t memory = target->memory_limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files, files});
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){memory, memory});
}

static bool prepare_launch(struct target *target, struct launch_extras extras, struct loop *loop,
                           struct error *error)
{
    struct strings environment = {0};
    array_each (variable, extras.environment)
        strings_add(&environment, *variable);
    bool ok =
        analyses_prepare_launch(&target->capture.analyses, target->plan, &environment, error) &&
        (!extras.columns || pty_open(&target->pty, extras.columns, extras.rows, loop, error)) &&
        launch_prepare(&target->launch, target->plan, &environment, target->pty.program_fd, error);
    strings_free(&environment);
    if (!ok)
        return false;
    struct process *process = tasks_adopt(&target->capture.tasks, target->launch.pid, 0);
    const char *name = text_base_name(target->plan->options->command.items[0]);
    snprintf(process->name, sizeof process->name, "%s", name);
    process->is_root = true;
    process->is_program = false;
    target->description = memory_format("%s (%" PRIu32 ")", name, target->launch.pid);
    return true;
}

struct target *target_open(const struct run_plan *plan, struct run_output output,
                           struct launch_extras extras, struct loop *loop, struct error *error)
{
    struct target *target = memory_allocate(1, sizeof *target);
    *target = (struct target){plan, output, .pty = {-1, -1}};
    getrlimit(RLIMIT_NOFILE, &target->file_limit);
    getrlimit(RLIMIT_MEMLOCK, &target->memory_limit);
    struct capture *capture = &target->capture;
    capture_init(capture, plan, output);
    analyses_choose(&capture->analyses, plan);
    if (!launches(target))
        target->description = attach_adopt(&capture->tasks, plan);
    if (!launches(target) || prepare_launch(target, extras, loop, error)) {
        raise_limits(target);
        target->sampler = (plan->mode == MODE_PTRACE ? ptrace_sampler_open : perf_sampler_open)(
            capture, loop, launches(target), error);
    }
    if (!target->sampler) {
        target_close(target);
        return NULL;
    }
    analyses_open(&capture->analyses,
                  (struct analysis_host){capture, target->sampler, &target->launch, loop});
    /* Only now, when whatever is mapped later is sure to be reported. */
    if (!launches(target))
        attach_read_tasks(&capture->tasks, plan);
    return target;
}

/* Stopping and continuing */

static bool is_stopped(struct target *target)
{
    bool stopped = false;
    hash_each (process, target->capture.tasks.processes) {
        struct procfs_stat stat;
        if (process->is_root && !target->sampler->sees_job_control) {
            if (process->state)
                process->is_stopped = process->state == 'T';
            else if (procfs_read_stat(process->pid, procfs_live_thread(process->pid), &stat))
                process->is_stopped = stat.state == 'T';
        }
        stopped |= process->is_root && process->is_stopped;
    }
    return stopped;
}

bool target_set_stopped(struct target *target, bool stopped, struct error *error)
{
    if (target->plan->options->whole_system)
        return error_set(error, "the whole system cannot be stopped or continued");
    bool ok = true;
    hash_each (process, target->capture.tasks.processes) {
        /* A SIGCONT that is not needed would still run a handler, or break off a system call. */
        struct procfs_stat stat;
        if (!target->sampler->sees_job_control &&
            procfs_read_stat(process->pid, procfs_live_thread(process->pid), &stat))
            process->is_stopped = stat.state == 'T';
        if (stopped && !process->is_stopped)
            ok &= job_control_stop(&target->jobs, process->pid, error);
        else if (!stopped &&
                 (process->is_stopped || job_control_is_guarded(&target->jobs, process->pid)))
            ok &= job_control_continue(&target->jobs, process->pid, error);
        process->is_stopped = ok ? stopped : process->is_stopped;
        process->state = 0;
    }
    target->launch.is_held &= stopped;
    if (ok)
        regions_set_target_stopped(target->output.regions, now_ns(target), stopped);
    return ok;
}

/* Starting */

static bool release_launched(struct target *target, struct error *error)
{
    const struct options *options = target->plan->options;
    bool stops = options->hold || target->capture.analyses.needs.held_start;
    if (stops)
        job_control_guard(&target->jobs, target->launch.pid);
    if (!launch_release(&target->launch, options, stops, error))
        return false;
    if (!stops)
        return analyses_start(&target->capture.analyses, error);
    target->sampler->drain(target->sampler);
    /* The tracer's word of the stop may still be on its way. */
    struct process *process = tasks_process(&target->capture.tasks, target->launch.pid);
    if (process && options->hold) {
        process->is_stopped = true;
        process->state = 0; /* It was read before the stop. */
    }
    if (!analyses_start(&target->capture.analyses, error))
        return false;
    target->launch.is_held = options->hold;
    return options->hold || job_control_continue(&target->jobs, target->launch.pid, error);
}

bool target_start(struct target *target, struct error *error)
{
    struct capture *capture = &target->capture;
    struct sampler *sampler = target->sampler;
    sampler->drain(sampler);
    if (!launches(target) && !analyses_start(&capture->analyses, error))
        return false;
    tasks_read_usage(&capture->tasks, false);
    capture->tasks.used = (struct cpu_reading){0};
    target->machine_at_start = cpu_usage_read_machine();
    if (sampler->read_cpu)
        sampler->read_cpu(sampler, &target->counted_at_start_ns);
    regions_begin(target->output.regions, target->plan->starts_paused,
                  target->plan->options->hold || is_stopped(target));
    target_set_sampling(target, !target->plan->starts_paused);
    if (launches(target))
        return release_launched(target, error);
    target->launch.pid = target->plan->launched_pid;
    return !target->plan->options->continue_target || target->plan->options->whole_system ||
           target_set_stopped(target, false, error);
}

void target_describe(const struct target *target, struct record_run *run)
{
    run->target = target->description;
    run->rate_hz = target->capture.analyses.needs.own_samples ? 0 : target->sampler->rate_hz;
}

bool target_has_process(struct target *target, uint32_t pid)
{
    return tasks_process(&target->capture.tasks, pid);
}

/* Running */

static bool collect_exits(struct target *target, bool is_thorough)
{
    return !target->sampler->sees_job_control &&
           exits_collect(&target->capture.tasks, &target->launch, is_thorough, now_ns(target));
}

uint64_t target_drain(struct target *target)
{
    struct capture *capture = &target->capture;
    if (!target->sampler)
        return UINT64_MAX;
    analyses_tell(&capture->analyses, before_drain);
    uint64_t drained_ns = now_ns(target);
    target->sampler->drain(target->sampler);
    uint64_t deadline_ns = analyses_after_drain(&capture->analyses, drained_ns);
    if (target->sampler->drain_interval_ns)
        deadline_ns = MIN(deadline_ns, drained_ns + target->sampler->drain_interval_ns);
    if (capture->languages.compiling_count && target->is_sampling)
        deadline_ns = MIN(deadline_ns, drained_ns + COMPILING_DRAIN_NS);
    return collect_exits(target, false) ? MIN(deadline_ns, drained_ns + EXIT_POLL_NS) : deadline_ns;
}

static void tell_of_strays(struct target *target)
{
    struct tasks *tasks = &target->capture.tasks;
    if (target->has_told_of_strays || !tasks->processes || target->plan->options->whole_system)
        return;
    hash_each (process, tasks->processes)
        if (process->is_root)
            return;
    target->has_told_of_strays = true;
    sink_inform(target->output.sink, "strays", "To end with the first process, add --no-children.",
                "%s has ended; what it started is still followed, such as %s (%" PRIu32 ")",
                target->description, tasks->processes->name, tasks->processes->pid);
}

void target_tick(struct target *target)
{
    if (target->sampler->tick)
        target->sampler->tick(target->sampler);
    collect_exits(target, true);
    if (target->capture.languages.compiling_count)
        thread_names_refresh(&target->capture.tasks, now_ns(target));
    tasks_sweep(&target->capture.tasks);
    bool stopped = is_stopped(target);
    launch_check_hold(&target->launch, stopped);
    regions_set_target_stopped(target->output.regions, now_ns(target), stopped);
    if (target->is_sampling && !regions_is_collecting(target->output.regions))
        target_set_sampling(target, false);
    analyses_tell(&target->capture.analyses, tick, now_ns(target));
    tell_of_strays(target);
}

struct cpu_reading target_read_cpu(struct target *target, bool is_rough)
{
    if (target->plan->options->whole_system) {
        struct cpu_reading now = cpu_usage_read_machine();
        const struct cpu_reading *start = &target->machine_at_start;
        return (struct cpu_reading){now.cpu_ns - MIN(now.cpu_ns, start->cpu_ns),
                                    now.user_ns - MIN(now.user_ns, start->user_ns),
                                    now.kernel_ns - MIN(now.kernel_ns, start->kernel_ns)};
    }
    struct tasks *tasks = &target->capture.tasks;
    struct sampler *sampler = target->sampler;
    tasks_read_usage(tasks, is_rough);
    uint64_t counted_ns;
    if (tasks->missed_usage && sampler->read_cpu && sampler->read_cpu(sampler, &counted_ns))
        tasks->used.cpu_ns =
            MAX(tasks->used.cpu_ns, counted_ns - MIN(counted_ns, target->counted_at_start_ns));
    return tasks->used;
}

void target_set_sampling(struct target *target, bool sampling)
{
    struct analyses *analyses = &target->capture.analyses;
    sampling |=
        analyses->needs.paused_samples && target->output.regions->state.phase == PHASE_PAUSED;
    if (target->is_sampling != sampling || !target->has_started)
        target->sampler->set_sampling(target->sampler, sampling);
    target->is_sampling = sampling;
    target->has_started = true;
    analyses_tell(analyses, on_phase, sampling, now_ns(target));
}

bool target_has_ended(const struct target *target)
{
    return !target->plan->options->whole_system && !target->capture.tasks.processes;
}

bool target_has_failed(const struct target *target, struct error *error)
{
    if (target->sampler->has_failed)
        *error = target->sampler->failure;
    return capture_has_failed(&target->capture, error) || target->sampler->has_failed;
}

/* Ending */

static void stop_sampling(struct target *target)
{
    analyses_close(&target->capture.analyses);
    if (target->sampler)
        target->sampler->close(target->sampler);
    target->sampler = NULL;
    setrlimit(RLIMIT_MEMLOCK, &target->memory_limit);
}

uint32_t target_finish(struct target *target)
{
    struct tasks *tasks = &target->capture.tasks;
    tasks_sweep(tasks);
    launch_check_hold(&target->launch, target->launch.is_held && is_stopped(target));
    bool was_possible = analyses_finish(&target->capture.analyses);
    stop_sampling(target);
    struct attach_list strays = {0};
    hash_each (process, tasks->processes)
        array_push(&strays.pids, process->pid);
    if (target->plan->hands_over)
        attach_list_hand_over(target->plan->options->whole_system ? &(struct attach_list){0}
                                                                  : &strays,
                              launch_let_go(&target->launch), target->output.sink);
    uint32_t status = launch_end(&target->launch, &strays);
    /* Afterwards, so that a held program that is ended never gets to run. */
    job_control_leave(&target->jobs);
    array_free(&strays.pids);
    return status || was_possible || target->plan->hands_over ? status : END_STATUS_USAGE;
}

void target_close(struct target *target)
{
    if (!target)
        return;
    stop_sampling(target);
    launch_end(&target->launch, &(struct attach_list){0});
    job_control_leave(&target->jobs);
    pty_close(&target->pty);
    capture_free(&target->capture);
    /* Only now: naming goes on after sampling, and may hold more files than the user's limit. */
    setrlimit(RLIMIT_NOFILE, &target->file_limit);
    free(target->description);
    free(target);
}

void target_forward_output(struct target *target)
{
    pty_forward_output(&target->pty, target->output.sink);
}

void target_send_input(struct target *target, struct bytes input)
{
    pty_send_input(&target->pty, input);
}

void target_resize(struct target *target, uint32_t columns, uint32_t rows)
{
    pty_resize(&target->pty, columns, rows);
}
