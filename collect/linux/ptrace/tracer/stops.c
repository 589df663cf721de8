#include "linux/ptrace/tracer/stops.h"

#include "base/os.h"
#include "base/units.h"
#include "linux/proc/cpu_usage.h"
#include "linux/ptrace/tracer/call_registers.h"
#include "linux/ptrace/tracer/copying.h"
#include "linux/ptrace/tracer/looks.h"
#include "linux/ptrace/tracer/restart.h"

#include <errno.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* A target that never stops making threads has handed us all of them by then. */
#define SCAN_LIMIT 100
#define ANSWER_LIMIT 1024
#define SWEEP_SHARE 200
#define LONGEST_SWEEP_DELAY_NS (20 * NS_PER_MS)
/* For a target that has had no signal and no new thread for so long. Its next one is held up only
 * if it comes in the very microseconds in which one of our own stops is reported. */
#define CALM_NS (2 * NS_PER_S)
#define CALM_SWEEP_DELAY_NS (250 * NS_PER_MS)
#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)
#define ORPHANED_PERIOD_LIMIT 20

static sigjmp_buf seize_interrupted;

static bool is_ours(uint32_t tid, struct procfs_status *status)
{
    return procfs_read_status(tid, status) && status->tracer_tid == (uint32_t)getpid();
}

/* The first stop of a new thread can come before its creator's report of it, or after. */
static struct tracee *adopt(struct tracer *tracer, uint32_t tid, const struct tracee *creator)
{
    struct tracee *tracee = tracees_find(tracer, tid);
    struct procfs_status status;
    if (tracee || !is_ours(tid, &status))
        return tracee;
    tracee = tracees_add(tracer, status.pid, tid);
    tracees_note_activity(tracer, tracee, os_monotonic_ns());
    uint32_t parent_pid = creator ? creator->process->pid : status.pid;
    if (!creator && tid == status.pid && procfs_read_stat(tid, tid, &tracee->stat))
        parent_pid = tracee->stat.parent_pid;
    tracees_send(tracer, tracee,
                 (struct tracer_message){TRACER_FORK, .parent_pid = parent_pid,
                                         .parent_tid = creator ? creator->tid : parent_pid},
                 NULL);
    return tracee;
}

static void consume(uint32_t tid)
{
    waitpid((pid_t)tid, NULL, __WALL | WNOHANG);
}

static void answer_exit(struct tracer *tracer, const siginfo_t *info)
{
    uint32_t tid = (uint32_t)info->si_pid;
    struct tracee *tracee = tracees_find(tracer, tid);
    struct tracer_message message = {TRACER_THREAD_EXIT};
    if (tracee)
        tracees_read_usage(tracee, &message.usage);
    if (tracee && !tracee->is_spared) {
        tracees_count_cpu(tracer, tracee);
        tracer->orphaned_ns = MIN(tracer->orphaned_ns + tracee->unspent_ns + tracee->call_ns,
                                  ORPHANED_PERIOD_LIMIT * tracer->setup.period_ns);
    }
    /* While another thread is in an exec, the process goes on without the leader's tracee. */
    struct procfs_stat stat;
    if (tracee && tracee->process->tracee_count == 1 &&
        (!procfs_read_stat(tracee->process->pid, 0, &stat) || stat.state == 'Z')) {
        message.event = TRACER_PROCESS_EXIT;
        message.status = info->si_code == CLD_EXITED ? info->si_status << 8 : info->si_status;
        cpu_usage_read_clock(tracee->process->pid, &message.amount);
    }
    /* Only after this can its parent wait for it. */
    consume(tid);
    if (tracee) {
        tracees_send(tracer, tracee, message, NULL);
        tracees_remove(tracer, tracee);
    }
}

/* The thread that made the call has taken the leader's id, and its own is gone without a word. */
static void answer_exec(struct tracer *tracer, struct tracee *leader, uint32_t former_tid)
{
    struct tracee *former = tracees_find(tracer, former_tid);
    if (former && former != leader) {
        leader->counted_ns = former->counted_ns;
        leader->unspent_ns = former->unspent_ns;
        tracees_remove(tracer, former);
    }
    if (tracer->setup.awaits_exec) {
        tracer->setup.awaits_exec = false;
        tracees_count_cpu(tracer, leader);
        leader->unspent_ns = 0;
    }
    leader->stack_end = 0;
    leader->is_spared = false;
    leader->restart = (struct restart){0};
    leader->process->exec_ns = os_monotonic_ns();
    tracees_note_activity(tracer, leader, leader->process->exec_ns);
    leader->process->code_lines.size = 0;
    struct tracer_message message = {TRACER_EXEC};
    procfs_read_stat(leader->tid, leader->tid, &leader->stat);
    memcpy(message.name, leader->stat.name, sizeof message.name - 1);
    tracees_send(tracer, leader, message, NULL);
    copying_read_maps(tracer, leader);
    leak_checker_report(tracer, leader);
}

static void set_stopped(struct tracer *tracer, struct tracee *tracee, bool stopped)
{
    if (tracee->process->is_stopped != stopped)
        tracees_send(tracer, tracee, (struct tracer_message){TRACER_STOPPED, .status = stopped},
                     NULL);
    tracee->process->is_stopped = stopped;
}

static void go_on(const struct tracee *tracee, int number)
{
    ptrace(tracee->restart.is_watched ? PTRACE_SYSCALL : PTRACE_CONT, tracee->tid, 0, (long)number);
}

/* Anywhere but on the way into a call. `number` is the signal to pass on, or 0. */
static void resume(struct tracer *tracer, struct tracee *tracee, int number)
{
    if (tracer->left_ns && tracee->restart.stage == RESTART_NONE) {
        ptrace(PTRACE_DETACH, tracee->tid, 0, (long)number);
        tracees_remove(tracer, tracee);
    } else {
        go_on(tracee, number);
    }
}

static void answer_call_stop(struct tracer *tracer, struct tracee *tracee, bool was_interrupted)
{
    struct register_set registers;
    if (!tracees_read_registers(tracee, &registers))
        return;
    tracee->stopped_stack_pointer = registers.where.stack_pointer;
    if (tracee->restart.is_in_call) {
        copying_sample_call(tracer, tracee);
        restart_leave_call(tracer, tracee, &registers);
        resume(tracer, tracee, 0);
        return;
    }
    tracees_count_cpu(tracer, tracee);
    restart_enter_call(tracee, &registers, was_interrupted);
    /* We must still be there when the call comes back broken off. */
    tracee->is_interrupted = was_interrupted;
    go_on(tracee, 0);
}

/* At an interrupt, or at the signal `number`. */
static void answer_plain_stop(struct tracer *tracer, struct tracee *tracee, int number,
                              bool was_interrupted)
{
    struct register_set registers;
    if (!tracees_read_registers(tracee, &registers)) {
        resume(tracer, tracee, number);
        return;
    }
    bool is_real = number ? !(tracees_status(tracee->tid).ignored_signals & SIGNAL_BIT(number))
                          : tracee->is_listening;
    if (is_real)
        restart_give_way(tracee);
    /* It may not have got beyond its previous stop. */
    else if (number && registers.where.stack_pointer == tracee->stopped_stack_pointer)
        looks_catch_woken(tracer, tracee);
    tracee->stopped_stack_pointer = registers.where.stack_pointer;
    bool is_in_call = true;
    if (is_real)
        call_registers_note_handler(tracee, &registers);
    else
        is_in_call = restart_repair(tracer, tracee, &registers,
                                    number ? DISTURBED_BY_IGNORED_SIGNAL : DISTURBED_BY_INTERRUPT);
    tracee->is_listening = tracee->may_have_lost_signal = false;
    tracee->sleep.is_older_than_run = false;
    struct thread_usage usage;
    if (!was_interrupted || !tracer->is_sampling || !tracees_read_usage(tracee, &usage) ||
        !looks_was_on_cpu(tracer, tracee, usage, is_in_call)) {
        resume(tracer, tracee, number);
        return;
    }
    tracees_count_usage(tracer, tracee, usage);
    struct stack_copy copy = copying_read_stack(tracer, tracee, &registers);
    copy.is_in_call = is_in_call;
    resume(tracer, tracee, number);
    copying_send_sample(tracer, tracee, &registers, &copy);
}

static void answer_stop(struct tracer *tracer, uint32_t tid, int event, int number)
{
    /* A signal stays unconsumed, so that it is still delivered if we die before passing it on. */
    bool is_signal = !event && number != SYSTEM_CALL_STOP;
    bool is_interrupt = event == PTRACE_EVENT_STOP && number == SIGTRAP;
    /* An interrupt's stop is gone anyway once the thread goes on. */
    if (!is_signal && !is_interrupt)
        consume(tid);
    unsigned long other_tid = 0;
    if (event && event != PTRACE_EVENT_STOP)
        ptrace(PTRACE_GETEVENTMSG, tid, 0, &other_tid);
    struct tracee *tracee = adopt(tracer, tid, NULL);
    if (!tracee) {
        ptrace(PTRACE_CONT, tid, 0, (long)(is_signal ? number : 0));
        return;
    }
    /* Any stop takes the place of one that we asked for before it. */
    bool was_interrupted = tracee->is_interrupted;
    tracee->is_interrupted = false;
    if (event == PTRACE_EVENT_STOP && number != SIGTRAP) {
        restart_give_way(tracee);
        tracee->is_listening = true;
        ptrace(PTRACE_LISTEN, tid, 0, 0);
        set_stopped(tracer, tracee, true);
    } else if (event == PTRACE_EVENT_STOP || is_signal) {
        if (event)
            set_stopped(tracer, tracee, false);
        answer_plain_stop(tracer, tracee, is_signal ? number : 0, was_interrupted);
    } else if (!event) {
        answer_call_stop(tracer, tracee, was_interrupted);
    } else {
        if (event == PTRACE_EVENT_EXEC)
            answer_exec(tracer, tracee, (uint32_t)other_tid);
        else
            adopt(tracer, (uint32_t)other_tid, tracee);
        go_on(tracee, 0);
    }
}

/* False if none was waiting. */
static bool answer_one(struct tracer *tracer, idtype_t kind, uint32_t tid)
{
    siginfo_t info = {0};
    if (waitid(kind, tid, &info, WEXITED | WSTOPPED | __WALL | WNOHANG | WNOWAIT) != 0 ||
        !info.si_pid)
        return false;
    if (info.si_code != CLD_TRAPPED || info.si_status != (PTRACE_EVENT_STOP << 8 | SIGTRAP))
        tracer->unasked_stop_ns = os_monotonic_ns();
    if (info.si_code == CLD_TRAPPED)
        answer_stop(tracer, (uint32_t)info.si_pid, info.si_status >> 8, info.si_status & 0xff);
    else
        answer_exit(tracer, &info);
    return true;
}

void stops_answer_all(struct tracer *tracer)
{
    tracer->sweep_ns = 0;
    for (int answered = 0; answered < ANSWER_LIMIT; answered++) {
        uint64_t start_ns = os_monotonic_ns();
        if (!answer_one(tracer, P_ALL, 0)) {
            tracer->sweep_cost_ns = os_monotonic_ns() - start_ns;
            return;
        }
    }
    /* There are more, after the commands and the samples have had their turn. */
    raise(SIGCHLD);
}

/* To find any thread's stop, the kernel goes through all of them. */
void stops_answer_signalled(struct tracer *tracer, uint32_t tid)
{
    const struct tracee *signaller = tracees_find(tracer, tid);
    if (!tracees_are_crowd(tracer) || !signaller || !signaller->is_interrupted || tracer->left_ns) {
        stops_answer_all(tracer);
        return;
    }
    struct id_list expected = {0};
    for (const struct tracee *tracee = tracer->warm; tracee; tracee = tracee->next)
        if (tracee->is_interrupted || tracee->restart.is_watched)
            array_push(&expected.ids, tracee->tid);
    array_each (id, &expected.ids)
        answer_one(tracer, P_PID, *id);
    array_free(&expected.ids);
    uint64_t now_ns = os_monotonic_ns();
    bool is_calm = now_ns > tracer->unasked_stop_ns + CALM_NS;
    if (!tracer->sweep_ns)
        tracer->sweep_ns = now_ns + MIN(tracer->sweep_cost_ns * SWEEP_SHARE,
                                        is_calm ? CALM_SWEEP_DELAY_NS : LONGEST_SWEEP_DELAY_NS);
}

static void leave_seize(int number)
{
    (void)number;
    siglongjmp(seize_interrupted, 1); // NOLINT(bugprone-signal-handler): only ptrace() is left.
}

/* A seize waits for an exec, which waits for us to reap the threads that it has killed. So the call
 * is given up whenever a tracee has something to say. Returns 0 or an errno. */
static int seize_unless_needed(const struct tracer *tracer, uint32_t tid)
{
    long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD |
                   (tracer->setup.follows_children ? PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK : 0);
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    signal(SIGCHLD, leave_seize);
    if (sigsetjmp(seize_interrupted, 1))
        return EINTR;
    sigprocmask(SIG_UNBLOCK, &children, NULL);
    int reason = ptrace(PTRACE_SEIZE, tid, 0, options) == 0 ? 0 : errno;
    sigprocmask(SIG_BLOCK, &children, NULL);
    return reason;
}

static int seize_thread(struct tracer *tracer, uint32_t pid, uint32_t tid)
{
    struct procfs_status status;
    int reason;
    for (;;) {
        reason = seize_unless_needed(tracer, tid);
        if (reason && is_ours(tid, &status)) {
            /* It was seized just as the signal came, which is used up. */
            raise(SIGCHLD);
            reason = 0;
        }
        if (reason != EINTR)
            break;
        stops_answer_all(tracer);
    }
    if (!reason && !tracees_find(tracer, tid)) {
        struct tracee *tracee = tracees_add(tracer, pid, tid);
        if (!tracees_are_crowd(tracer))
            tracees_note_activity(tracer, tracee, os_monotonic_ns());
        tracee->sleep.is_older_than_run = true;
        if (tid == pid && !tracer->setup.awaits_exec)
            leak_checker_report(tracer, tracee);
    }
    /* A thread that has exited refuses just as one does that we may not trace. */
    struct procfs_stat stat;
    bool is_over = reason && (!procfs_read_stat(pid, tid, &stat) || stat.is_exiting ||
                              stat.state == 'Z' || stat.state == 'X');
    return is_over ? ESRCH : reason;
}

int stops_seize_process(struct tracer *tracer, uint32_t pid)
{
    struct id_list threads = {0};
    int refusal = 0;
    bool has_any = false;
    bool is_settled = false;
    for (int scan = 0; scan < SCAN_LIMIT && !is_settled; scan++) {
        procfs_list_threads(pid, &threads);
        is_settled = true;
        refusal = 0;
        array_each (tid, &threads.ids) {
            bool is_new = !tracees_find(tracer, *tid);
            int reason = is_new ? seize_thread(tracer, pid, *tid) : 0;
            has_any |= !reason;
            refusal = reason && reason != ESRCH ? reason : refusal;
            /* Across an exec an id can pass from a thread that refuses to one that does not. */
            is_settled &= !is_new || (reason == ESRCH && has_any);
        }
    }
    array_free(&threads.ids);
    return refusal ? refusal : has_any ? 0 : ESRCH;
}
