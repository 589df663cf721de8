/* Sampling by interrupting threads, for where perf_event is refused. This is the collector's side;
 * the ptrace calls are made by a process of their own, in tracer/. */
#include "linux/sampling/sampler.h"

#include "base/units.h"
#include "linux/ptrace/tracer/protocol.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A tracer that writes as fast as we read must not keep us from everything else. */
#define READS_AT_ONCE 256
/* One that has more always rings the bell again, unless it has been stopped. */
#define REFILL_MS 500
/* With this many samples, chance alone seldom puts two shares so many points apart. */
#define SKID_SAMPLES 200
#define SKID_POINTS 15
#define PERF_REMEDY "Sample with perf_event instead; to see how, run: hotview doctor"

struct ptrace_sampler {
    struct sampler sampler;
    struct capture *capture;
    pid_t tracer_pid;
    int socket_fd;
    struct message_ring *ring;
    int bell_fd;
    struct buffer incoming;
    bool is_ready;
    struct error refusal;
    bool is_closing;
    bool tracer_stays;
    uint64_t harm_counts[HARM_COUNT];
    uint64_t sample_count, sampled_ns, in_call_ns;
    unsigned told_skid_percent; /* 0 while there is no such warning. */
};

static void take_sample(struct ptrace_sampler *ptrace, struct thread *thread,
                        const struct tracer_message *message, const uint8_t *parts,
                        uint64_t time_ns)
{
    const uint32_t *sizes = message->sizes;
    struct snapshot snapshot = {
        .stack = {parts + sizes[0], sizes[1]},
        .second_stack_address = message->second_stack_address,
        .second_stack = {parts + sizes[0] + sizes[1], sizes[2]},
    };
    snapshot_from_ptrace(&snapshot, (struct bytes){parts, sizes[0]});
    tasks_rename(&ptrace->capture->tasks, thread, message->name);
    ptrace->sample_count++;
    ptrace->sampled_ns += message->amount;
    ptrace->in_call_ns += message->is_in_call ? message->amount : 0;
    struct record_sample sample = {
        .time_ns = time_ns, .cpu = message->cpu, .weight = message->amount};
    struct bytes reading = {snapshot.second_stack.data + sizes[2], sizes[3]};
    capture_sample(ptrace->capture,
                   (struct raw_sample){thread, {&snapshot, .reading = reading}, sample});
}

static void take_refusal(struct ptrace_sampler *ptrace, struct process *process, int reason)
{
    struct error *refusal = &ptrace->refusal;
    struct procfs_status status;
    if (reason == ESRCH) {
        error_fill(refusal, ERROR_GENERAL, "process %" PRIu32 " has ended", process->pid);
    } else if (procfs_read_status(process->pid, &status) && status.tracer_tid) {
        error_fill(refusal, ERROR_GENERAL, "process %" PRIu32 " is already traced, by %" PRIu32,
                   process->pid, status.tracer_tid);
        error_fill_remedy(refusal, "Detach that debugger, or use --mode timer.");
    } else {
        error_fill(refusal, ERROR_GENERAL, "cannot trace process %" PRIu32 ": %s", process->pid,
                   strerror(reason));
        error_fill_remedy(refusal, "For the cause, run: hotview doctor -p %" PRIu32, process->pid);
    }
    sink_warn(ptrace->capture->output.sink, "refused", refusal->remedy, "%s", refusal->cause);
    process->is_root = false;
    tasks_end_process(&ptrace->capture->tasks, process, NULL, 0);
}

static void warn_of_dropped_privileges(struct ptrace_sampler *ptrace, const struct process *process)
{
    char path[40];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/exe", process->pid);
    if (geteuid() != 0 && stat(path, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
        sink_warn(ptrace->capture->output.sink, "privileged", "Run hotview as root.",
                  "%s is a set-id program, and while it is traced it runs without its privileges",
                  process->name);
}

static void take_exit(struct ptrace_sampler *ptrace, struct process *process,
                      const struct tracer_message *message, uint64_t time_ns)
{
    struct tasks *tasks = &ptrace->capture->tasks;
    struct thread *thread = tasks_thread(tasks, message->tid);
    if (thread) {
        struct target_event event = {TARGET_THREAD_EXIT, time_ns, thread, .usage = &message->usage};
        analyses_tell(&ptrace->capture->analyses, on_event, &event);
        tasks_end_thread(tasks, thread, time_ns);
    }
    if (message->event == TRACER_PROCESS_EXIT) {
        struct procfs_stat stat;
        bool is_there = procfs_read_stat(process->pid, 0, &stat);
        cpu_usage_advance(&process->usage, message->amount, is_there ? &stat : NULL, &tasks->used);
        tasks_end_process(tasks, process, &message->status, time_ns);
    }
}

static void take_process_message(struct ptrace_sampler *ptrace, struct process *process,
                                 const struct tracer_message *message, const uint8_t *parts,
                                 uint64_t time_ns)
{
    struct tasks *tasks = &ptrace->capture->tasks;
    if (message->event == TRACER_SAMPLE) {
        take_sample(ptrace, tasks_require_thread(tasks, process, message->tid, time_ns), message,
                    parts, time_ns);
    } else if (message->event == TRACER_MAPS) {
        char *text = memory_copy(parts, message->sizes[0]);
        tasks_map_all(tasks, process, text);
        free(text);
    } else if (message->event == TRACER_EXEC) {
        analyses_tell(&ptrace->capture->analyses, on_event,
                      &(struct target_event){TARGET_EXEC, time_ns, .process = process});
        tasks_exec(tasks, process, message->name, time_ns);
        warn_of_dropped_privileges(ptrace, process);
    } else if (message->event == TRACER_STOPPED) {
        process->is_stopped = message->status;
    } else if (message->event == TRACER_REFUSED) {
        take_refusal(ptrace, process, message->status);
    } else if (message->event == TRACER_LEAK_CHECKER) {
        sink_warn(ptrace->capture->output.sink, "leak-checker",
                  "Turn the leak check off for this run: ASAN_OPTIONS=detect_leaks=0",
                  "%s has LeakSanitizer, which cannot work under ptrace: it will fail the "
                  "program as that exits",
                  process->name);
    } else {
        take_exit(ptrace, process, message, time_ns);
    }
}

static void warn_of_harm(struct ptrace_sampler *ptrace, const struct tracer_message *message)
{
    static const struct {
        const char *key, *cause, *effect;
    } harms[HARM_COUNT] = {
        [HARM_CUT_BY_SAMPLE] = {"cut-transfer", "sampling made",
                                "return early; such a thread is no longer sampled"},
        [HARM_CUT_BY_SIGNAL] = {"cut-by-signal", "under ptrace, ignored signals made",
                                "return early"},
        [HARM_LATE_TIMEOUT] = {"late-timeout", "under ptrace, ignored signals may have made",
                               "time out late"},
    };
    uint64_t count = ++ptrace->harm_counts[message->status];
    char *call = *message->name ? memory_copy_string(message->name)
                                : memory_format("number %" PRIu64, message->amount);
    sink_warn(ptrace->capture->output.sink, harms[message->status].key, PERF_REMEDY,
              "%s %s system call%s %s (%s%s, in thread %" PRIu32 ")", harms[message->status].cause,
              units_count(count).text, count > 1 ? "s" : "", harms[message->status].effect,
              count > 1 ? "the latest was " : "", call, message->tid);
    free(call);
}

static void take_stay(struct ptrace_sampler *ptrace, const struct tracer_message *message)
{
    ptrace->tracer_stays = true;
    /* A launched program is about to be ended. */
    if (ptrace->capture->plan->options->command.count || !*message->name)
        return;
    char *remedy = memory_format("It then exits by itself. To cut the call short instead: kill %d "
                                 "(never -9, which would leave the call with a wrong count).",
                                 ptrace->tracer_pid);
    sink_inform(ptrace->capture->output.sink, "tracer-stays", remedy,
                "hotview-tracer stays attached until thread %" PRIu32 " has finished its %s",
                message->tid, message->name);
    free(remedy);
}

static void take_message(struct ptrace_sampler *ptrace, const struct tracer_message *message,
                         const uint8_t *parts)
{
    struct tasks *tasks = &ptrace->capture->tasks;
    struct process *process = tasks_process(tasks, message->pid);
    uint64_t time_ns = regions_time(ptrace->capture->output.regions, message->monotonic_ns);
    if (message->event == TRACER_READY)
        ptrace->is_ready = true;
    else if (message->event == TRACER_HARM)
        warn_of_harm(ptrace, message);
    else if (message->event == TRACER_STAYS)
        take_stay(ptrace, message);
    else if (ptrace->is_closing)
        return;
    else if (message->event == TRACER_LOSS)
        sink_put(ptrace->capture->output.sink,
                 RECORD(LOSS, loss, time_ns, LOSS_SAMPLES, message->amount));
    else if (message->event == TRACER_FORK)
        tasks_fork(tasks, message->parent_pid, message->parent_tid, message->pid, message->tid,
                   time_ns);
    else if (process)
        take_process_message(ptrace, process, message, parts, time_ns);
}

static void send_command(const struct ptrace_sampler *ptrace, char command)
{
    send(ptrace->socket_fd, &command, 1, MSG_NOSIGNAL);
}

static void take_messages(struct ptrace_sampler *ptrace)
{
    struct buffer *incoming = &ptrace->incoming;
    size_t used = 0;
    for (struct tracer_message message; incoming->size - used >= sizeof message;) {
        memcpy(&message, incoming->data + used, sizeof message);
        size_t whole = sizeof message;
        for (size_t i = 0; i < COUNT_OF(message.sizes); i++)
            whole += message.sizes[i];
        if (incoming->size - used < whole)
            break;
        take_message(ptrace, &message, incoming->data + used + sizeof message);
        used += whole;
    }
    buffer_drop_front(incoming, used);
}

/* `timeout_ms` is as for poll(). True if the tracer has more. It writes nothing to the socket,
 * which only tells of its end. */
static bool receive(struct ptrace_sampler *ptrace, int timeout_ms)
{
    struct pollfd fds[] = {{ptrace->socket_fd, POLLIN}, {ptrace->bell_fd, POLLIN}};
    poll(fds, COUNT_OF(fds), timeout_ms);
    if (fds[1].revents)
        eventfd_read(ptrace->bell_fd, &(eventfd_t){0});
    size_t known_size = ptrace->incoming.size;
    bool has_more = message_ring_read(ptrace->ring, &ptrace->incoming);
    bool has_made_room = ptrace->incoming.size > known_size;
    if (has_more && has_made_room)
        send_command(ptrace, TRACER_WRITE);
    take_messages(ptrace);
    if (fds[0].revents) {
        ptrace->sampler.has_failed = true;
        error_fill(&ptrace->sampler.failure, ERROR_GENERAL, "the tracer process was killed");
    }
    return has_more && (has_made_room || fds[1].revents);
}

static void drain(struct sampler *sampler)
{
    for (int reads = 0; reads < READS_AT_ONCE; reads++)
        if (!receive((struct ptrace_sampler *)sampler, reads ? REFILL_MS : 0))
            return;
}

/* An interrupt takes some microseconds to arrive, and a call that begins meanwhile catches it. */
static void warn_of_skid(struct sampler *sampler)
{
    struct ptrace_sampler *ptrace = (struct ptrace_sampler *)sampler;
    const struct run_output *output = &ptrace->capture->output;
    struct cpu_reading used = output->regions->collected;
    if (ptrace->sample_count < SKID_SAMPLES || used.cpu_ns < NS_PER_S)
        return;
    unsigned in_calls = (unsigned)(ptrace->in_call_ns / (ptrace->sampled_ns / 100 + 1));
    unsigned in_kernel = (unsigned)(regions_kernel_ns(used) / (used.cpu_ns / 100));
    unsigned percent = in_calls >= in_kernel + SKID_POINTS ? in_calls : 0;
    if (percent && percent != ptrace->told_skid_percent)
        sink_warn(
            output->sink, "skid", PERF_REMEDY,
            "%u%% of the samples are in system calls, but only %u%% of the CPU time is in the "
            "kernel: ptrace charges the microseconds before a call to the call",
            in_calls, in_kernel);
    else if (!percent && ptrace->told_skid_percent)
        sink_withdraw(output->sink, "skid");
    ptrace->told_skid_percent = percent;
}

static void set_sampling(struct sampler *sampler, bool sampling)
{
    const struct ptrace_sampler *ptrace = (struct ptrace_sampler *)sampler;
    bool is_wanted = sampling && !ptrace->capture->analyses.needs.own_samples;
    send_command(ptrace, is_wanted ? TRACER_RESUME : TRACER_PAUSE);
}

static void close_sampler(struct sampler *sampler)
{
    struct ptrace_sampler *ptrace = (struct ptrace_sampler *)sampler;
    ptrace->is_closing = true;
    shutdown(ptrace->socket_fd, SHUT_WR);
    while (ptrace->tracer_pid > 0 && !sampler->has_failed)
        receive(ptrace, -1);
    message_ring_destroy(ptrace->ring);
    close(ptrace->socket_fd);
    close(ptrace->bell_fd);
    if (ptrace->tracer_pid > 0 && !ptrace->tracer_stays)
        waitpid(ptrace->tracer_pid, NULL, 0);
    buffer_free(&ptrace->incoming);
    free(ptrace);
}

static bool start_tracer(struct ptrace_sampler *ptrace, bool awaits_exec, struct error *error)
{
    const struct options *options = ptrace->capture->plan->options;
    struct tasks *tasks = &ptrace->capture->tasks;
    int fds[2];
    if (!(ptrace->ring = message_ring_create()))
        return error_set(error, "cannot map memory: %s", strerror(errno));
    if (ptrace->bell_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) != 0)
        return error_set(error, "cannot make a socket: %s", strerror(errno));
    struct id_list pids = {0};
    hash_each (process, tasks->processes)
        array_push(&pids.ids, process->pid);
    ptrace->socket_fd = fds[0];
    ptrace->tracer_pid = fork();
    if (ptrace->tracer_pid == 0)
        tracer_run(&(struct tracer_setup){
            fds[1], ptrace->ring, ptrace->bell_fd, pids.ids.items, pids.ids.count,
            NS_PER_S / ptrace->sampler.rate_hz,
            !options->no_stacks || ptrace->capture->analyses.needs.stacks, tasks->follows_children,
            awaits_exec, ptrace->capture->languages.table});
    close(fds[1]);
    array_free(&pids.ids);
    if (ptrace->tracer_pid < 0)
        return error_no_threads(error);
    while (!ptrace->is_ready && !ptrace->sampler.has_failed)
        receive(ptrace, -1);
    *error = ptrace->sampler.has_failed ? ptrace->sampler.failure : ptrace->refusal;
    return ptrace->is_ready && (tasks->processes || !*error->cause);
}

struct sampler *ptrace_sampler_open(struct capture *capture, struct loop *loop, bool awaits_exec,
                                    struct error *error)
{
    struct options options = run_plan_sampling_options(capture->plan);
    struct ptrace_sampler *ptrace = memory_allocate(1, sizeof *ptrace);
    *ptrace = (struct ptrace_sampler){
        .sampler = {.drain = drain,
                    .set_sampling = set_sampling,
                    .close = close_sampler,
                    .tick = warn_of_skid,
                    .rate_hz = options_rate_hz(&options, MODE_PTRACE),
                    .sees_job_control = true},
        .capture = capture,
        .socket_fd = -1,
        .bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    if (!capture->analyses.needs.own_samples)
        sink_put(capture->output.sink, RECORD(EVENT, event, 0, "cpu-clock", EVENT_NANOSECONDS));
    if (!start_tracer(ptrace, awaits_exec, error)) {
        close_sampler(&ptrace->sampler);
        return NULL;
    }
    loop_watch(loop, ptrace->bell_fd);
    return &ptrace->sampler;
}
