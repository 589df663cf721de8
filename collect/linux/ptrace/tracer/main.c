/* The tracer process: its start, its loop and its end. */
#include "base/byte_reader.h"
#include "base/os.h"
#include "base/units.h"
#include "linux/proc/mapped_file.h"
#include "linux/proc/own_process.h"
#include "linux/ptrace/tracer/call_steps.h"
#include "linux/ptrace/tracer/looks.h"
#include "linux/ptrace/tracer/restart.h"
#include "linux/ptrace/tracer/stops.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define STALL_NS (500 * NS_PER_MS)
/* While paused we still look, to know since when each thread sleeps. */
#define PAUSED_PERIOD_NS (100 * NS_PER_MS)
/* A command waits no longer than this for an interrupted thread to stop. */
#define PROMPT_STOP_NS (5 * NS_PER_MS)
#define LEAVING_NS (100 * NS_PER_MS)
/* A main thread that exits as it is interrupted never answers. */
#define ANSWER_NS (2 * NS_PER_S)

static void set_sampling(struct tracer *tracer, bool sampling)
{
    if (sampling == tracer->is_sampling)
        return;
    hash_each (tracee, tracer->tracees)
        tracees_count_cpu(tracer, tracee);
    tracer->is_sampling = sampling;
}

/* One sample must not stand for all that was done while we were held up. */
static void write_off_stall(struct tracer *tracer)
{
    hash_each (tracee, tracer->tracees) {
        tracees_count_cpu(tracer, tracee);
        tracer->lost_samples += (tracee->unspent_ns + tracee->call_ns) / tracer->setup.period_ns;
        tracee->unspent_ns = tracee->call_ns = 0;
    }
}

static void send_outgoing(struct tracer *tracer)
{
    struct buffer *outgoing = &tracer->outgoing;
    /* The run may end as soon as the backlog is read, so the count must be part of that. */
    if (tracer->lost_samples && !tracees_is_backlog_full(tracer))
        tracees_send_loss(tracer);
    if (!outgoing->size)
        return;
    tracer->sent_size += message_ring_write(tracer->setup.ring,
                                            bytes_from(buffer_bytes(outgoing), tracer->sent_size));
    /* Moving a long backlog up at each write would hold up the threads that wait for us. */
    if (tracer->sent_size >= outgoing->size / 2) {
        buffer_drop_front(outgoing, tracer->sent_size);
        tracer->sent_size = 0;
    }
    /* What is left has found the ring full. */
    if (tracer->is_urgent || outgoing->size)
        eventfd_write(tracer->setup.bell_fd, 1);
    tracer->is_urgent = outgoing->size;
}

/* False once the collector has gone. */
static bool obey(struct tracer *tracer)
{
    char command;
    ssize_t size;
    while ((size = recv(tracer->setup.socket_fd, &command, 1, MSG_DONTWAIT)) == 1)
        if (command != TRACER_WRITE)
            set_sampling(tracer, command == TRACER_RESUME);
    return size < 0 && errno == EAGAIN;
}

/* One call in place of a poll and a read. Returns the sender, or 0. */
static uint32_t await_signal(uint64_t timeout_ns)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    siginfo_t info;
    return sigtimedwait(&children, &info, &(struct timespec){0, (long)timeout_ns}) == SIGCHLD
               ? (uint32_t)info.si_pid
               : 0;
}

/* Waits for the deadline, a stop or an event on `other`, and answers the stops. True for the event.
 */
static bool await(struct tracer *tracer, int signal_fd, struct pollfd other, uint64_t deadline_ns)
{
    struct pollfd fds[] = {{signal_fd, POLLIN}, other};
    uint64_t now_ns = os_monotonic_ns();
    uint64_t call_deadline_ns = restart_keep_deadlines(tracer, now_ns);
    deadline_ns =
        MIN(MIN(deadline_ns, call_deadline_ns), tracer->sweep_ns ? tracer->sweep_ns : UINT64_MAX);
    uint64_t left_ns = deadline_ns - MIN(deadline_ns, now_ns);
    uint32_t signaller = 0;
    if (tracer->expects_stop)
        signaller = await_signal(MIN(left_ns, PROMPT_STOP_NS));
    else
        ppoll(fds, COUNT_OF(fds),
              &(struct timespec){(time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S)}, NULL);
    looks_note_wake(tracer);
    tracer->expects_stop = false;
    struct signalfd_siginfo child;
    if (fds[0].revents && read(signal_fd, &child, sizeof child) > 0)
        stops_answer_signalled(tracer, child.ssi_pid);
    else if (signaller)
        stops_answer_signalled(tracer, signaller);
    if (tracer->sweep_ns && os_monotonic_ns() >= tracer->sweep_ns)
        stops_answer_all(tracer);
    return fds[1].revents;
}

static void sample(struct tracer *tracer, int signal_fd)
{
    uint64_t due_ns = os_monotonic_ns();
    for (bool was_sampling = false;;) {
        bool is_sampling = tracer->is_sampling && !tracer->setup.awaits_exec;
        uint64_t period_ns = is_sampling ? tracer->setup.period_ns : PAUSED_PERIOD_NS;
        uint64_t now_ns = os_monotonic_ns();
        if (is_sampling && !was_sampling)
            due_ns = now_ns + (uint64_t)(drand48() * (double)period_ns);
        was_sampling = is_sampling;
        if (is_sampling && now_ns > due_ns + STALL_NS)
            write_off_stall(tracer);
        if (now_ns >= due_ns) {
            if (!tracer->setup.awaits_exec)
                looks_tick(tracer, due_ns);
            /* At uneven times, so as not to keep step with a loop in the target. */
            due_ns = (now_ns < due_ns + period_ns ? due_ns : now_ns) + period_ns / 4 * 3 +
                     (uint64_t)(drand48() * (double)period_ns / 2);
        }
        send_outgoing(tracer);
        if (await(tracer, signal_fd, (struct pollfd){tracer->setup.socket_fd, POLLIN}, due_ns) &&
            !obey(tracer))
            return;
    }
}

/* An interrupt that nobody answers would leave its system call broken off. */
static const struct tracee *find_dependent(const struct tracer *tracer)
{
    uint64_t now_ns = os_monotonic_ns();
    const struct tracee *interrupted = NULL;
    hash_each (tracee, tracer->tracees) {
        if (restart_needs_tracer(tracee, now_ns))
            return tracee;
        if (tracee->is_interrupted && now_ns < tracer->left_ns + ANSWER_NS)
            interrupted = tracee;
    }
    return interrupted;
}

static void say_last_words(struct tracer *tracer)
{
    hash_each (tracee, tracer->tracees)
        restart_abandon(tracer, tracee, os_monotonic_ns());
    const struct tracee *dependent = find_dependent(tracer);
    if (dependent) {
        struct tracer_message message = {TRACER_STAYS};
        if (dependent->restart.stage != RESTART_NONE)
            snprintf(message.name, sizeof message.name, "%s",
                     call_steps_name(dependent, &dependent->restart.call));
        tracees_send(tracer, dependent, message, NULL);
    }
    /* The collector sends no more commands, so only its end cuts a pause short. */
    do
        send_outgoing(tracer);
    while (tracer->outgoing.size && poll(&(struct pollfd){tracer->setup.socket_fd}, 1, 1) == 0);
    close(tracer->setup.socket_fd);
}

/* We stay as long as a call needs us, or until someone sends SIGTERM to us alone. */
static void leave(struct tracer *tracer, int signal_fd)
{
    tracer->is_sampling = false;
    tracer->left_ns = os_monotonic_ns();
    hash_each (tracee, tracer->tracees)
        restart_end_watch(tracee);
    uint64_t deadline_ns = tracer->left_ns + LEAVING_NS;
    while (find_dependent(tracer) && os_monotonic_ns() < deadline_ns)
        await(tracer, signal_fd, (struct pollfd){-1}, deadline_ns);
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigtimedwait(&ending, NULL, &(struct timespec){0});
    int ending_fd = signalfd(-1, &ending, 0);
    say_last_words(tracer);
    while (find_dependent(tracer)) {
        tracer->outgoing.size = tracer->sent_size = 0;
        if (!await(tracer, signal_fd, (struct pollfd){tracer->is_hurried ? -1 : ending_fd, POLLIN},
                   os_monotonic_ns() + NS_PER_S))
            continue;
        hash_each (tracee, tracer->tracees)
            restart_hurry(tracer, tracee);
    }
}

void tracer_run(const struct tracer_setup *setup)
{
    become_helper("hotview-tracer", setup->socket_fd, setup->bell_fd);
    /* The collector's thread has all signals blocked, and so have we. */
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    int signal_fd = signalfd(-1, &children, SFD_NONBLOCK);

    /* A sample is fair only if we run when our timer ends, and each stop holds up a thread. */
    scheduling_set_prompt(true);
    prctl(PR_SET_TIMERSLACK, 1);

    struct tracer tracer = {*setup, .runtime_reader = {.memory = {mapped_file_read_parts}},
                            .next_deadline_ns = UINT64_MAX,
                            .schedstat_fd = open("/proc/self/schedstat", O_RDONLY)};
    for (size_t i = 0; i < setup->pid_count; i++) {
        int reason = stops_seize_process(&tracer, setup->pids[i]);
        if (reason)
            tracees_send(&tracer, NULL,
                         (struct tracer_message){TRACER_REFUSED, setup->pids[i], .status = reason},
                         NULL);
    }
    tracees_send(&tracer, NULL, (struct tracer_message){TRACER_READY}, NULL);
    stops_answer_all(&tracer);
    sample(&tracer, signal_fd);
    leave(&tracer, signal_fd);
    _exit(EXIT_SUCCESS);
}
