/* The tracer process: its loop, and its choice of whom to interrupt. */
#include "base/os.h"
#include "base/units.h"
#include "linux/system_calls.h"
#include "linux/tracer/stops.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* A thread that ran this recently is looked at every tick, and the others in turn. */
#define WARM_NS (200 * NS_PER_MS)
#define COLD_LOOKS_PER_TICK 8
#define COLD_TICK_LIMIT 50
#define TRANSFER_MEMORY_NS (2 * NS_PER_S)
#define STALL_NS (500 * NS_PER_MS)
#define LEAVING_NS (100 * NS_PER_MS)

static uint64_t read_sleep_count(uint32_t tid)
{
    struct buffer text = {0};
    procfs_read(&text, "/proc/%" PRIu32 "/status", tid);
    const char *field = procfs_field(buffer_string(&text), "voluntary_ctxt_switches");
    uint64_t count = field ? strtoull(field, NULL, 10) : 0;
    buffer_free(&text);
    return count;
}

/* In a long blocking transfer a thread runs whenever there is room for more, and an interrupt would
 * cut the transfer short. So one that makes them is left alone unless it has been in user mode, and
 * has not slept, since the previous look. */
static bool may_be_transferring(struct tracee *tracee, const struct procfs_stat *before,
                                uint64_t now_ns)
{
    if (!tracee->transfer_ns || now_ns - tracee->transfer_ns > TRANSFER_MEMORY_NS)
        return false;
    uint64_t sleep_count = tracee->sleep_count;
    tracee->sleep_count = read_sleep_count(tracee->tid);
    return tracee->sleep_count != sleep_count || tracee->stat.user_ns == before->user_ns;
}

static void look_at(struct tracee *tracee, uint64_t now_ns)
{
    struct traced_process *process = tracee->process;
    struct procfs_stat before = tracee->stat;
    tracees_keep_files(tracee, now_ns - tracee->active_ns < WARM_NS);
    if (!tracees_read_stat(tracee))
        return;
    /* New code is always faulted in. */
    process->may_have_changed |= tracee->stat.fault_count != before.fault_count ||
                                 tracee->stat.mapped_size != before.mapped_size;
    struct system_call call;
    struct thread_usage usage;
    if (tracee->stat.state == 'R') {
        tracee->active_ns = now_ns;
        if (tracee->sleep_site_count && tracees_read_usage(tracee, &usage))
            tracee->run_count = usage.run_count;
        if (!may_be_transferring(tracee, &before, now_ns))
            tracee->is_interrupted = ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0) == 0;
    } else if (tracee->stat.state == 'S' && system_calls_read(process->pid, tracee->tid, &call)) {
        tracees_note_sleep(tracee, (struct position){call.stack_pointer, call.instruction_pointer});
        if (system_calls_is_long_transfer(&call))
            tracee->transfer_ns = now_ns;
    }
}

static void tick(struct tracer *tracer, uint64_t now_ns)
{
    uint64_t turns = MIN(HASH_COUNT(tracer->tracees) / COLD_LOOKS_PER_TICK + 1, COLD_TICK_LIMIT);
    uint64_t place = tracer->tick_count++;
    /* Nothing may be removed from the list meanwhile, so the stops are answered afterwards. */
    for (struct tracee *tracee = tracer->tracees; tracee; tracee = tracee->hh.next, place++)
        if (!tracee->is_interrupted && !tracee->process->is_stopped &&
            (now_ns - tracee->active_ns < WARM_NS || place % turns == 0))
            look_at(tracee, now_ns);
}

static void set_sampling(struct tracer *tracer, bool sampling)
{
    if (sampling == tracer->is_sampling)
        return;
    for (struct tracee *tracee = tracer->tracees; tracee; tracee = tracee->hh.next)
        tracees_count_cpu(tracer, tracee);
    tracer->is_sampling = sampling;
}

/* One sample must not stand for all that was done while we were held up. */
static void write_off_stall(struct tracer *tracer)
{
    for (struct tracee *tracee = tracer->tracees; tracee; tracee = tracee->hh.next) {
        tracees_count_cpu(tracer, tracee);
        tracer->lost_samples += tracee->unspent_ns / tracer->setup.period_ns;
        tracee->unspent_ns = 0;
    }
}

static void send_outgoing(struct tracer *tracer)
{
    struct buffer *outgoing = &tracer->outgoing;
    if (tracer->lost_samples && !outgoing->size) {
        tracees_send(tracer, NULL,
                     (struct tracer_message){TRACER_LOSS, .amount = tracer->lost_samples}, NULL);
        tracer->lost_samples = 0;
    }
    if (!outgoing->size)
        return;
    ssize_t size = send(tracer->setup.socket_fd, outgoing->data, outgoing->size, MSG_DONTWAIT);
    buffer_drop_front(outgoing, (size_t)MAX(size, 0));
    /* What is left has found the socket full. */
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
        set_sampling(tracer, command == TRACER_RESUME);
    return size < 0 && errno == EAGAIN;
}

/* Waits for the deadline, a stop or a command, and deals with those. False as for obey(). */
static bool await(struct tracer *tracer, int signal_fd, uint64_t deadline_ns)
{
    send_outgoing(tracer);
    struct pollfd fds[] = {
        {signal_fd, POLLIN},
        {tracer->setup.socket_fd, (short)(POLLIN | (tracer->outgoing.size ? POLLOUT : 0))}};
    uint64_t left_ns = deadline_ns - MIN(deadline_ns, os_monotonic_ns());
    ppoll(fds, COUNT_OF(fds),
          &(struct timespec){(time_t)(left_ns / NS_PER_S), (long)(left_ns % NS_PER_S)}, NULL);
    struct signalfd_siginfo unused;
    if (fds[0].revents && read(signal_fd, &unused, sizeof unused) > 0)
        stops_answer_all(tracer);
    return !fds[1].revents || obey(tracer);
}

static void sample(struct tracer *tracer, int signal_fd)
{
    uint64_t period_ns = tracer->setup.period_ns;
    uint64_t due_ns = 0;
    for (;;) {
        bool is_ticking = tracer->is_sampling && !tracer->setup.awaits_exec;
        uint64_t now_ns = os_monotonic_ns();
        if (is_ticking && due_ns && now_ns > due_ns + STALL_NS)
            write_off_stall(tracer);
        if (is_ticking && now_ns >= due_ns) {
            if (due_ns)
                tick(tracer, now_ns);
            /* At uneven times, so as not to keep step with a loop in the target. */
            due_ns = (now_ns < due_ns + period_ns ? due_ns : now_ns) + period_ns / 4 * 3 +
                     (uint64_t)(drand48() * (double)period_ns / 2);
        } else if (!is_ticking && now_ns >= due_ns) {
            due_ns = 0;
        }
        if (!await(tracer, signal_fd, due_ns ? due_ns : now_ns + 3600 * NS_PER_S))
            return;
    }
}

/* An interrupt that nobody answers would leave its system call unmended. */
static void leave(struct tracer *tracer)
{
    tracer->is_sampling = false;
    uint64_t deadline_ns = os_monotonic_ns() + LEAVING_NS;
    for (bool is_owed = true; is_owed && os_monotonic_ns() < deadline_ns;) {
        stops_answer_all(tracer);
        is_owed = false;
        for (const struct tracee *tracee = tracer->tracees; tracee; tracee = tracee->hh.next)
            is_owed |= tracee->is_interrupted;
        os_sleep_ns(is_owed ? 200 * NS_PER_US : 0);
    }
}

/* Holding one of the collector's pipes, or its terminal, would keep that from closing. */
static void close_inherited(const struct tracer_setup *setup)
{
    struct strings names = {0};
    os_list_folder("/proc/self/fd", &names);
    array_each (name, &names)
        if (atoi(*name) != setup->socket_fd && atoi(*name) != setup->bell_fd)
            close(atoi(*name));
    strings_free(&names);
}

void tracer_run(const struct tracer_setup *setup)
{
    setsid();
    close_inherited(setup);
    prctl(PR_SET_NAME, "hotview-tracer");
    /* The collector's thread has all signals blocked, and so have we. */
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    int signal_fd = signalfd(-1, &children, SFD_NONBLOCK);

    struct tracer tracer = {*setup};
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
    leave(&tracer);
    _exit(EXIT_SUCCESS);
}
