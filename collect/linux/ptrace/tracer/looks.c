#include "linux/ptrace/tracer/looks.h"

#include "base/os.h"
#include "base/units.h"
#include "linux/ptrace/tracer/copying.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <utlist.h>

/* A thread that ran this recently is looked at every tick, and the others in turn. */
#define WARM_NS (200 * NS_PER_MS)
#define COLD_LOOKS_PER_TICK 8
#define COLD_TICK_LIMIT 50
/* About what a look at a sleeper costs, so searching never takes more than the target does. */
#define CPU_FOR_A_LOOK_NS (20 * NS_PER_US)
#define COUNT_NS (100 * NS_PER_MS)
#define COUNT_SHARE 400
#define UNOWED_LOOK_NS (40 * NS_PER_MS)
/* From the end of our sleep until we run, when we take the CPU at once. */
#define PUNCTUAL_NS (100 * NS_PER_US)
/* The part of that in which the thread before us has already left it. */
#define SWITCH_NS (20 * NS_PER_US)

struct tick {
    uint64_t due_ns;
    uint64_t now_ns;
    uint32_t cpu;
};

/* A call that an ignored signal breaks off must keep its deadline, so we note since when it sleeps.
 * Counting its sleeps, to know it again, is worth it only for one that lasts. */
static void note_sleep(struct tracee *tracee, const struct thread_usage *usage, uint64_t now_ns)
{
    struct sleep *sleep = &tracee->sleep;
    if (!sleep->seen_ns || usage->run_count != sleep->run_count) {
        if (sleep->count)
            tracee->earlier_sleep = *sleep;
        *sleep = (struct sleep){now_ns, usage->run_count,
                                .is_older_than_run = sleep->is_older_than_run && !sleep->seen_ns};
    } else if (!sleep->count) {
        uint64_t count = tracees_status(tracee->tid).sleep_count;
        struct thread_usage after;
        if (tracees_read_usage(tracee, &after) && after.run_count == sleep->run_count)
            sleep->count = count;
    }
    sleep->cpu_ns = usage->cpu_ns;
}

/* One that has been woken counts as running while it waits for a CPU, but is still in its call. An
 * interrupt would turn a timeout into EINTR, and the call would be made again for all its time. */
static bool has_not_run_since_sleep(const struct tracee *tracee, const struct thread_usage *usage)
{
    return usage->run_count && usage->run_count == tracee->sleep.run_count &&
           usage->cpu_ns == tracee->sleep.cpu_ns;
}

static void interrupt(struct tracer *tracer, struct tracee *tracee,
                      const struct thread_usage *usage, const struct tick *tick)
{
    bool shares_cpu = tracee->stat.cpu == tick->cpu;
    if (shares_cpu && !tracer->times_wakes)
        tracees_read_own_usage(tracer);
    tracer->times_wakes |= shares_cpu;
    tracee->look = (struct look){*usage, tick->due_ns, tick->now_ns, shares_cpu};
    tracee->is_interrupted = ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0) == 0;
    tracer->expects_stop |= tracee->is_interrupted;
}

static bool read_stat(struct tracee *tracee)
{
    struct procfs_stat before = tracee->stat;
    if (!tracees_read_stat(tracee))
        return false;
    /* New code is always faulted in. */
    tracee->process->may_have_changed |= tracee->stat.fault_count != before.fault_count ||
                                         tracee->stat.mapped_size != before.mapped_size;
    return true;
}

static void look_at(struct tracer *tracer, struct tracee *tracee, const struct tick *tick)
{
    struct thread_usage usage;
    tracees_keep_files(tracee, tracee->is_warm);
    if (!read_stat(tracee) || !tracees_read_usage(tracee, &usage))
        return;
    if (tracee->is_warm && tracee->seen_cpu_ns)
        tracer->search.explained_ns += usage.cpu_ns - MIN(usage.cpu_ns, tracee->seen_cpu_ns);
    tracee->seen_cpu_ns = usage.cpu_ns;
    if (tracee->stat.state == 'S')
        note_sleep(tracee, &usage, os_monotonic_ns());
    if (tracee->stat.state != 'R')
        return;
    tracees_note_activity(tracer, tracee, tick->now_ns);
    tracee->sleep.is_older_than_run &= tracee->sleep.seen_ns != 0;
    if (tracee->restart.is_in_call)
        copying_sample_call(tracer, tracee);
    else if (tracer->is_sampling && !tracee->is_spared && tracee->restart.stage == RESTART_NONE &&
             !has_not_run_since_sleep(tracee, &usage))
        interrupt(tracer, tracee, &usage, tick);
}

static void count_unexplained_cpu(struct tracer *tracer)
{
    struct search *search = &tracer->search;
    hash_each (process, tracer->processes) {
        uint64_t clock_ns;
        if (!cpu_usage_read_clock(process->pid, &clock_ns))
            continue;
        if (process->clock_ns)
            search->used_ns += clock_ns - MIN(clock_ns, process->clock_ns);
        process->clock_ns = clock_ns;
    }
    uint64_t known_ns = search->explained_ns + search->paid_ns;
    uint64_t looks = (search->used_ns - MIN(search->used_ns, known_ns)) / CPU_FOR_A_LOOK_NS;
    search->paid_ns += looks * CPU_FOR_A_LOOK_NS;
    search->owed_looks = MIN(search->owed_looks + looks, HASH_COUNT(tracer->tracees));
}

static uint64_t count_cold_looks(struct tracer *tracer, uint64_t now_ns)
{
    struct search *search = &tracer->search;
    uint64_t count = HASH_COUNT(tracer->tracees);
    uint64_t most = MIN(count, MAX(COLD_LOOKS_PER_TICK, count / COLD_TICK_LIMIT));
    if (!tracees_are_crowd(tracer))
        return most;
    if (now_ns >= search->next_count_ns) {
        search->owed_looks += search->next_count_ns ? 0 : count;
        uint64_t start_ns = os_thread_cpu_ns();
        count_unexplained_cpu(tracer);
        search->next_count_ns =
            now_ns + MAX(COUNT_NS, (os_thread_cpu_ns() - start_ns) * COUNT_SHARE);
    }
    uint64_t owed = MIN(search->owed_looks, most);
    search->owed_looks -= owed;
    if (owed || now_ns < search->next_unowed_ns)
        return owed;
    search->next_unowed_ns = now_ns + UNOWED_LOOK_NS;
    return 1;
}

static void look_unless_stopped(struct tracer *tracer, struct tracee *tracee,
                                const struct tick *tick)
{
    if (!tracee->is_interrupted && !tracee->process->is_stopped)
        look_at(tracer, tracee, tick);
}

/* Nothing may be removed from the lists meanwhile, so the stops are answered afterwards. */
void looks_tick(struct tracer *tracer, uint64_t due_ns)
{
    struct tick tick = {due_ns, os_monotonic_ns(), (uint32_t)sched_getcpu()};
    struct tracee *tracee, *following;
    bool times_wakes = false;
    DL_FOREACH_SAFE (tracer->warm, tracee, following) {
        if (tick.now_ns > tracee->active_ns + WARM_NS && !tracee->is_interrupted)
            tracees_make_cold(tracer, tracee);
        else
            look_unless_stopped(tracer, tracee, &tick);
        times_wakes |= tracee->is_interrupted && tracee->look.shares_cpu;
    }
    tracer->times_wakes = times_wakes;
    for (uint64_t left = count_cold_looks(tracer, tick.now_ns); left; left--) {
        tracee = tracer->next_cold ? tracer->next_cold : tracer->tracees;
        tracer->next_cold = tracee->hh.next;
        if (!tracee->is_warm)
            look_unless_stopped(tracer, tracee, &tick);
    }
}

void looks_catch_woken(struct tracer *tracer, const struct tracee *taker)
{
    if (taker->process->tracee_count > CROWD_SIZE)
        return;
    hash_each (tracee, tracer->tracees) {
        if (tracee->process != taker->process || tracee == taker || tracee->restart.is_watched ||
            tracee->is_spared)
            continue;
        tracee->may_have_lost_signal =
            tracee->is_interrupted || (read_stat(tracee) && tracee->stat.state == 'R' &&
                                       ptrace(PTRACE_INTERRUPT, tracee->tid, 0, 0) == 0);
    }
}

void looks_note_wake(struct tracer *tracer)
{
    if (!tracer->times_wakes)
        return;
    struct thread_usage before = tracer->own_usage;
    tracees_read_own_usage(tracer);
    tracer->woken_ns = os_monotonic_ns() - (tracer->own_usage.queued_ns - before.queued_ns);
}

bool looks_was_on_cpu(const struct tracer *tracer, const struct tracee *tracee,
                      struct thread_usage usage, bool is_in_call)
{
    const struct look *look = &tracee->look;
    /* On another CPU, it has stopped without needing a new turn. */
    if (usage.run_count == look->usage.run_count)
        return true;
    if (!look->shares_cpu)
        return false;
    /* On ours, it has waited only since we took its place. */
    uint64_t left_cpu_ns = look->taken_ns - SWITCH_NS;
    uint64_t queued_ns = usage.queued_ns - look->usage.queued_ns;
    if (!is_in_call)
        return MIN(left_cpu_ns, look->due_ns) + queued_ns <= os_monotonic_ns();
    /* If we had to wait for the CPU ourselves, we got it at a clock tick or, far too often, in a
     * system call. */
    return look->taken_ns - look->due_ns < PUNCTUAL_NS &&
           left_cpu_ns + queued_ns <= tracer->woken_ns;
}
