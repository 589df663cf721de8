#include "linux/ptrace/tracer/restart.h"

#include "base/os.h"
#include "base/units.h"
#include "linux/ptrace/tracer/call_registers.h"
#include "linux/ptrace/tracer/call_steps.h"

#include <errno.h>
#include <sys/ptrace.h>

/* Watching costs two stops a call. It ends at more calls than one in each CALL_COST_NS. */
#define WATCH_NS (10 * NS_PER_S)
#define CALL_COST_NS (2 * NS_PER_MS)
#define CALL_BURST_NS (50 * CALL_COST_NS)
/* After the run we stay for a deadline that is this near. */
#define DEADLINE_STAY_NS (10 * NS_PER_S)

/* The kernel's own codes for a restart, which no program sees. */
#define FIRST_RESTART_CODE 512
#define LAST_RESTART_CODE 516

static void report(struct tracer *tracer, const struct tracee *tracee, enum tracer_harm harm)
{
    struct tracer_message message = {TRACER_HARM, .status = (int)harm};
    const char *name = call_steps_name(tracee, &tracee->restart.call);
    snprintf(message.name, sizeof message.name, "%s", name ? name : "");
    message.amount = (uint64_t)tracee->restart.call.number;
    tracees_send(tracer, tracee, message, NULL);
}

static int64_t result_so_far(const struct restart *restart)
{
    return restart->done ? (int64_t)restart->done : restart->last_result;
}

static void finish(struct tracee *tracee, int64_t result)
{
    call_registers_return(tracee, &tracee->restart.call, result);
    tracee->restart.stage = RESTART_NONE;
}

enum cause {
    CAUSE_NONE,
    CAUSE_LIKELY_TRACING,
    CAUSE_TRACING,
    CAUSE_REAL_SIGNAL,
};

/* Another thread may have taken the signal that woke this one, and not have told us yet. Where such
 * signals come, any early return is therefore put down to them. */
static enum cause find_cause(const struct tracee *tracee)
{
    struct procfs_status status = tracees_status(tracee->tid);
    if (status.pending_signals & ~status.ignored_signals)
        return CAUSE_REAL_SIGNAL;
    if (status.pending_signals || tracee->restart.was_interrupted)
        return CAUSE_TRACING;
    uint64_t signal_ns = tracee->process->ignored_signal_ns;
    return signal_ns && os_monotonic_ns() < signal_ns + WATCH_NS ? CAUSE_LIKELY_TRACING
                                                                 : CAUSE_NONE;
}

static void report_if_late(struct tracer *tracer, struct tracee *tracee)
{
    struct restart *restart = &tracee->restart;
    if (!restart->has_loose_timeout || !restart->was_signalled)
        return;
    restart->has_loose_timeout = restart->may_have_timeout = false;
    report(tracer, tracee, HARM_LATE_TIMEOUT);
}

static void set_deadline(struct tracer *tracer, struct tracee *tracee)
{
    struct restart *restart = &tracee->restart;
    struct call_timeout timeout =
        call_steps_timeout(tracee, &restart->call, restart->last_result == -EINTR);
    restart->timeout_result = timeout.result;
    restart->deadline_ns =
        timeout.kind == TIMEOUT_KNOWN ? restart->entered_ns + timeout.length_ns : UINT64_MAX;
    tracer->next_deadline_ns = MIN(tracer->next_deadline_ns, restart->deadline_ns);
    bool may_be_older = restart->is_older_than_run ||
                        (tracees_are_crowd(tracer) && !tracee->is_warm && !restart->is_watched);
    restart->was_signalled = !restart->was_interrupted;
    restart->may_have_timeout = timeout.kind == TIMEOUT_POSSIBLE;
    restart->has_loose_timeout =
        timeout.kind == TIMEOUT_UNKNOWN ||
        (timeout.kind == TIMEOUT_KNOWN && may_be_older && restart->was_signalled);
    report_if_late(tracer, tracee);
}

/* The call, or a step of it, has returned with less than there may be to do. */
static void carry_on(struct tracer *tracer, struct tracee *tracee)
{
    struct restart *restart = &tracee->restart;
    bool is_first = restart->stage == RESTART_NONE;
    enum step_outcome outcome =
        call_steps_next(tracee, &restart->call, restart->done, &restart->step);
    if (outcome == STEP_IMPOSSIBLE && find_cause(tracee) != CAUSE_REAL_SIGNAL) {
        tracee->is_spared |= restart->was_interrupted;
        report(tracer, tracee, restart->was_interrupted ? HARM_CUT_BY_SAMPLE : HARM_CUT_BY_SIGNAL);
    }
    if (outcome != STEP_MADE) {
        if (!is_first)
            finish(tracee, result_so_far(restart));
        return;
    }
    if (is_first)
        set_deadline(tracer, tracee);
    uint64_t now_ns = os_monotonic_ns();
    restart->watch_until_ns = now_ns + WATCH_NS;
    restart->is_watched = true;
    if (now_ns >= restart->deadline_ns) {
        finish(tracee, restart->last_result < 0 && !restart->done ? restart->timeout_result
                                                                  : result_so_far(restart));
    } else if (tracer->is_hurried) {
        finish(tracee, result_so_far(restart));
    } else {
        call_registers_enter(tracee, &restart->step.call);
        restart->stage = RESTART_PREPARED;
    }
}

static void begin(struct tracer *tracer, struct tracee *tracee, int64_t result)
{
    struct restart *restart = &tracee->restart;
    restart->done = (uint64_t)MAX(result, 0);
    restart->last_result = result;
    carry_on(tracer, tracee);
}

static bool looks_cut(const struct tracee *tracee, const struct traced_call *call, int64_t result)
{
    return result == -EINTR || call_steps_may_be_partial(tracee, call, result);
}

/* The sleep that this stop has ended, if it is known. The stop itself counts as one more. A look
 * can take a thread that has just been woken for one in a new sleep, so the one before is tried. */
static const struct sleep *find_ended_sleep(const struct tracee *tracee, uint64_t sleep_count)
{
    const struct sleep *sleep = tracee->sleep.count ? &tracee->sleep : &tracee->earlier_sleep;
    return sleep->count && sleep_count == sleep->count + 1 ? sleep : NULL;
}

bool restart_repair(struct tracer *tracer, struct tracee *tracee,
                    const struct register_set *registers, enum disturbance disturbance)
{
    struct restart *restart = &tracee->restart;
    uint64_t now_ns = os_monotonic_ns();
    bool is_signal = disturbance == DISTURBED_BY_IGNORED_SIGNAL;
    if (is_signal)
        tracee->process->ignored_signal_ns = now_ns;
    /* All was decided on the way out of the call. */
    if (restart->is_watched)
        return registers->where.instruction_pointer == restart->call.where.instruction_pointer;
    int64_t result;
    if (!call_registers_read_return(tracee, registers, &restart->call, &result))
        return false;
    if (!looks_cut(tracee, &restart->call, result))
        return true;
    /* A thread that a signal has woken counts as running, so our interrupt may be the first stop.
     * Without a signal the call has only just begun, since no sleeper is interrupted. */
    struct procfs_status status = tracees_status(tracee->tid);
    is_signal |= status.pending_signals & status.ignored_signals || tracee->may_have_lost_signal;
    const struct sleep *ended = is_signal ? find_ended_sleep(tracee, status.sleep_count) : NULL;
    restart->entered_ns = ended ? ended->seen_ns : now_ns;
    restart->is_older_than_run = is_signal && (ended ? ended : &tracee->sleep)->is_older_than_run;
    restart->was_interrupted = !is_signal;
    begin(tracer, tracee, result);
    return true;
}

void restart_give_way(struct tracee *tracee)
{
    if (tracee->restart.stage == RESTART_PREPARED)
        finish(tracee, result_so_far(&tracee->restart));
}

void restart_enter_call(struct tracee *tracee, const struct register_set *registers,
                        bool was_interrupted)
{
    struct restart *restart = &tracee->restart;
    uint64_t now_ns = os_monotonic_ns();
    restart->was_interrupted = was_interrupted;
    restart->registers = *registers;
    restart->is_in_call = true;
    if (restart->stage == RESTART_PREPARED) {
        restart->stage = RESTART_RUNNING;
        return;
    }
    restart->call = call_registers_read_entry(registers);
    restart->entered_ns = now_ns;
    restart->is_older_than_run = false;
    restart->cost_until_ns =
        MIN(MAX(restart->cost_until_ns, now_ns), now_ns + CALL_BURST_NS) + CALL_COST_NS;
    bool is_enough =
        now_ns > restart->watch_until_ns || restart->cost_until_ns > now_ns + CALL_BURST_NS;
    if (is_enough && !was_interrupted)
        restart->is_watched = restart->is_in_call = false;
}

static void leave_step(struct tracer *tracer, struct tracee *tracee, int64_t result)
{
    struct restart *restart = &tracee->restart;
    bool is_broken =
        result == -EINTR || (result <= -FIRST_RESTART_CODE && result >= -LAST_RESTART_CODE);
    if (!is_broken)
        restart->last_result = result;
    if (result >= 0)
        call_steps_add(tracee, &restart->step, (uint64_t)result, &restart->done);
    bool is_whole = result > 0 && (uint64_t)result == restart->step.size;
    bool may_go_on =
        is_broken || is_whole || call_steps_may_be_partial(tracee, &restart->step.call, result);
    enum cause cause = may_go_on ? find_cause(tracee) : CAUSE_NONE;
    restart->was_signalled |=
        (is_broken || cause) && cause != CAUSE_REAL_SIGNAL && !restart->was_interrupted;
    /* A call that blocks on a socket fails in these ways only if it has a timeout. */
    restart->has_loose_timeout |=
        restart->may_have_timeout && (result == -EINTR || result == -EAGAIN);
    report_if_late(tracer, tracee);
    /* A real signal is given way to when it is delivered, since another thread may yet take it. */
    if (is_whole || is_broken || cause)
        carry_on(tracer, tracee);
    else
        finish(tracee, result_so_far(restart));
}

void restart_leave_call(struct tracer *tracer, struct tracee *tracee,
                        const struct register_set *registers)
{
    struct restart *restart = &tracee->restart;
    int64_t result = call_registers_read_result(registers);
    restart->is_in_call = false;
    if (restart->stage == RESTART_RUNNING) {
        leave_step(tracer, tracee, result);
        return;
    }
    /* sigreturn comes out elsewhere, with another call's result. */
    if (!looks_cut(tracee, &restart->call, result) ||
        registers->where.instruction_pointer != restart->call.where.instruction_pointer)
        return;
    enum cause cause = find_cause(tracee);
    bool is_suspect = cause == CAUSE_LIKELY_TRACING || (!cause && result == -EINTR);
    if (cause == CAUSE_TRACING || (is_suspect && call_steps_name(tracee, &restart->call)))
        begin(tracer, tracee, result);
}

static void wake(struct tracee *tracee)
{
    tracee->restart.was_interrupted = true;
    ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0);
}

uint64_t restart_keep_deadlines(struct tracer *tracer, uint64_t now_ns)
{
    if (now_ns < tracer->next_deadline_ns)
        return tracer->next_deadline_ns;
    tracer->next_deadline_ns = UINT64_MAX;
    hash_each (tracee, tracer->tracees) {
        const struct restart *restart = &tracee->restart;
        if (restart->stage == RESTART_NONE)
            continue;
        /* A step that has not begun yet would miss the interrupt. */
        if (now_ns >= restart->deadline_ns && restart->stage == RESTART_RUNNING)
            wake(tracee);
        else
            tracer->next_deadline_ns =
                MIN(tracer->next_deadline_ns, MAX(restart->deadline_ns, now_ns + NS_PER_MS));
    }
    return tracer->next_deadline_ns;
}

bool restart_needs_tracer(const struct tracee *tracee, uint64_t now_ns)
{
    const struct restart *restart = &tracee->restart;
    return restart->stage != RESTART_NONE &&
           (restart->done || restart->deadline_ns < now_ns + DEADLINE_STAY_NS);
}

void restart_abandon(struct tracer *tracer, struct tracee *tracee, uint64_t now_ns)
{
    const struct restart *restart = &tracee->restart;
    if (restart->stage != RESTART_NONE && restart->deadline_ns != UINT64_MAX &&
        !restart_needs_tracer(tracee, now_ns))
        report(tracer, tracee, HARM_LATE_TIMEOUT);
}

void restart_end_watch(struct tracee *tracee)
{
    struct restart *restart = &tracee->restart;
    restart->watch_until_ns = 0;
    if (restart->is_watched && !restart->is_in_call && !tracee->is_listening &&
        !tracee->is_interrupted && restart->stage == RESTART_NONE)
        tracee->is_interrupted = ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0) == 0;
}

void restart_hurry(struct tracer *tracer, struct tracee *tracee)
{
    struct restart *restart = &tracee->restart;
    tracer->is_hurried = true;
    /* A call that was merely made again can be left to itself. */
    restart->deadline_ns = restart->done ? 0 : UINT64_MAX;
    tracer->next_deadline_ns = 0;
}
