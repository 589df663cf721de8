/* The threading analysis: when each thread is off the CPU, where, and why. Durations come from
 * perf's context switches, or in ptrace mode from looking often. A sleeper's stack and reason are
 * read without waking it. Collector thread. */
#include "analyses/waits/alarm.h"
#include "analyses/waits/waiter.h"
#include "base/os.h"
#include "base/units.h"
#include "linux/proc/own_process.h"

#define USUAL_LOOK_NS (4 * NS_PER_MS)
/* For the threads that have had short waits within RESTLESS_NS. */
#define QUICK_LOOK_NS (700 * NS_PER_US)
#define RESTLESS_NS (100 * NS_PER_MS)
/* The looks of each pace may take one part in so many of the time. */
#define LOOKING_SHARE 15
#define PIECE_NS (200 * NS_PER_MS)
/* For so many pieces, waits are kept in the hope of a look that places them. */
#define PIECES_KEPT 5
#define THREADS_AT_FULL_PACE 100
/* Woken threads, or we, may lack a CPU for one part in so many of the run without a warning. */
#define CROWDED_SHARE 10

struct pace {
    uint64_t cost_ns; /* Of one round of looks, smoothed. */
    uint64_t interval_ns;
};

struct waits {
    struct capture *capture;
    struct watch watch;
    struct waiter *waiters; /* By tid. */
    bool has_switches;
    bool is_sampling;
    struct look_alarm alarm;
    struct pace usual, quick;
    uint64_t due_ns;
    uint64_t all_due_ns;       /* The next round of all threads. */
    ARRAY(uint32_t) restless;  /* Their tids, as of the latest such round. */
    uint64_t hurried_until_ns; /* Threads are coming and going, so all get the quick pace. */
    uint64_t lost_switches;
    uint64_t late_ns; /* Of the looks at threads with short waits. */
    uint64_t told_ns; /* In the latest warning of a crowded machine. */
};

/* Waiters */

static void record_sums(struct waits *waits, struct waiter *waiter, uint64_t overdue_ns)
{
    if (waits->has_switches)
        switched_settle(waiter, &waits->watch, overdue_ns);
    else
        polled_settle(waiter, &waits->watch, overdue_ns);
    wait_sums_record(&waiter->sums, waits->watch.sink, waiter->thread_id);
}

static void remove_waiter(struct waits *waits, struct waiter *waiter, uint64_t time_ns)
{
    if (waits->has_switches)
        switched_end_wait(waiter, &waits->watch, NULL, time_ns);
    else
        polled_end_wait(waiter, &waits->watch, time_ns);
    record_sums(waits, waiter, UINT64_MAX);
    HASH_DEL(waits->waiters, waiter); // NOLINT(clang-analyzer-*): it loses track of uthash.
    missed_free(&waiter->switched.missed);
    woken_free(&waiter->switched.places);
    array_free(&waiter->switched.unexplained.list);
    array_free(&waiter->polled.edges.list);
    array_free(&waiter->polled.long_places);
    array_free(&waiter->sums.list);
    free(waiter);
}

static struct waiter *find_waiter(const struct waits *waits, uint32_t tid)
{
    struct waiter *waiter;
    HASH_FIND(hh, waits->waiters, &tid, sizeof tid, waiter);
    return waiter;
}

/* After an exec, another thread has the tid, and the system's counts go on. */
static struct waiter *require_waiter(struct waits *waits, const struct thread *thread)
{
    struct waiter *waiter = find_waiter(waits, thread->tid);
    if (waiter && waiter->born_ns == thread->born_ns)
        return waiter;
    struct thread_usage usage = waiter ? waiter->polled.usage : (struct thread_usage){0};
    if (waiter)
        remove_waiter(waits, waiter, thread->born_ns);
    waiter = memory_allocate(1, sizeof *waiter);
    waiter->polled.usage = waiter->polled.asleep_usage = usage;
    waiter->tid = thread->tid;
    waiter->born_ns = waiter->recorded_ns = thread->born_ns;
    HASH_ADD(hh, waits->waiters, tid, sizeof waiter->tid, waiter);
    return waiter;
}

/* Looking */

static void look_at(struct waits *waits, struct waiter *waiter, struct thread *thread,
                    uint64_t drained_ns)
{
    struct watch *watch = &waits->watch;
    if (waits->has_switches)
        switched_look(waiter, watch, thread, drained_ns);
    else
        polled_look(waiter, watch, thread);
    if (waiter->is_waiting && waiter->is_seen && drained_ns > waiter->again_ns)
        waiter_look_again(waiter, watch, thread, drained_ns);
    /* A long wait is shown as it goes on. */
    if (waiter->is_waiting && waiter->is_seen &&
        drained_ns > waiter->piece.from_ns + watch->piece_ns)
        waiter_put_piece(waiter, watch, waiter_take_piece(waiter, watch, drained_ns));
    if (drained_ns > waiter->recorded_ns + watch->piece_ns) {
        record_sums(waits, waiter, drained_ns - MIN(drained_ns, PIECES_KEPT * watch->piece_ns));
        waiter->recorded_ns = drained_ns;
    }
}

static void look_at_all(struct waits *waits, uint64_t drained_ns)
{
    struct tasks *tasks = &waits->capture->tasks;
    /* Longer with many threads, so that a pool of idle ones does not fill the result. */
    waits->watch.piece_ns = PIECE_NS * (1 + HASH_COUNT(tasks->threads) / THREADS_AT_FULL_PACE);
    waits->restless.count = 0;
    size_t live_count = 0;
    hash_each (thread, tasks->threads) {
        if (thread->has_exited)
            continue;
        struct waiter *waiter = require_waiter(waits, thread);
        look_at(waits, waiter, thread, drained_ns);
        if (waiter->restless_ns && drained_ns < waiter->restless_ns + RESTLESS_NS)
            array_push(&waits->restless, thread->tid);
        live_count++;
    }
    /* Threads can go with their process, and no word of their own. */
    for (struct waiter *waiter = waits->waiters, *next;
         waiter && HASH_COUNT(waits->waiters) > live_count; waiter = next) {
        const struct thread *thread = tasks_thread(tasks, waiter->tid);
        next = waiter->hh.next;
        if (!thread || thread->has_exited)
            remove_waiter(waits, waiter, drained_ns);
    }
}

static void look_at_restless(struct waits *waits, uint64_t drained_ns)
{
    array_each (tid, &waits->restless) {
        struct thread *thread = tasks_thread(&waits->capture->tasks, *tid);
        if (thread && !thread->has_exited)
            look_at(waits, require_waiter(waits, thread), thread, drained_ns);
    }
}

/* Again each time that the figure has grown by half, so that it stays a true lower bound. */
static void warn_of_crowding(struct waits *waits, uint64_t time_ns)
{
    uint64_t ns = waits->has_switches ? waits->watch.queued_ns : waits->late_ns;
    uint64_t collected_ns = MAX(regions_collected_ns(waits->watch.regions, time_ns), NS_PER_S);
    if (ns < collected_ns / CROWDED_SHARE || ns < waits->told_ns / 2 * 3)
        return;
    waits->told_ns = ns;
    if (waits->has_switches)
        sink_warn(waits->watch.sink, "queued",
                  "Record with more CPUs free. --mode ptrace lists all such time under cpu.",
                  "woken threads lacked a CPU for %s or more, which is part of their waits and "
                  "makes the rows of short ones less exact",
                  units_duration(ns).text);
    else
        sink_warn(waits->watch.sink, "late-looks", "Record with more CPUs free.",
                  "hotview was held up for %s or more, so the time of waits under 10 ms may be "
                  "in one another's rows",
                  units_duration(ns).text);
}

/* A round that reads new code costs far more than those that follow, so it counts for less. */
static void adjust_pace(struct pace *pace, uint64_t cost_ns, uint64_t shortest_ns)
{
    pace->cost_ns = (pace->cost_ns * 7 + MIN(cost_ns, pace->interval_ns / 4)) / 8;
    pace->interval_ns = MAX(shortest_ns, pace->cost_ns * LOOKING_SHARE);
}

static uint64_t look(void *state, uint64_t drained_ns)
{
    struct waits *waits = state;
    if (!waits->is_sampling)
        return UINT64_MAX;
    if (drained_ns < waits->due_ns)
        return waits->due_ns;
    if (!waits->due_ns)
        scheduling_set_prompt(true);
    uint64_t start_ns = os_thread_cpu_ns();
    bool had_restless = waits->restless.count;
    if (drained_ns >= waits->all_due_ns || !had_restless) {
        look_at_all(waits, drained_ns);
        adjust_pace(&waits->usual, os_thread_cpu_ns() - start_ns,
                    drained_ns < waits->hurried_until_ns ? QUICK_LOOK_NS : USUAL_LOOK_NS);
        waits->all_due_ns = drained_ns + waits->usual.interval_ns;
    } else {
        look_at_restless(waits, drained_ns);
        adjust_pace(&waits->quick, os_thread_cpu_ns() - start_ns, QUICK_LOOK_NS);
    }
    /* A late look tends to get its CPU when the threads have just left theirs. */
    uint64_t punctual_ns = waits->due_ns + QUICK_LOOK_NS + os_thread_cpu_ns() - start_ns;
    uint64_t end_ns = regions_now(waits->watch.regions);
    if (waits->due_ns && had_restless)
        waits->late_ns += end_ns - MIN(end_ns, punctual_ns);
    warn_of_crowding(waits, drained_ns);
    uint64_t interval_ns = waits->usual.interval_ns;
    if (waits->restless.count)
        interval_ns = MIN(interval_ns, waits->quick.interval_ns);
    waits->watch.look_interval_ns = interval_ns;
    waits->due_ns = regions_time(waits->watch.regions, look_alarm_set(&waits->alarm, interval_ns));
    return waits->due_ns;
}

/* Reports from the sampler */

static void take_switch_stack(struct waits *waits, struct thread *thread,
                              const struct snapshot *snapshot, uint64_t time_ns)
{
    /* It would lack the frames of a language, which only a look can read. */
    if (!snapshot || thread->process->runtime || !regions_is_collecting(waits->watch.regions))
        return;
    /* Without the kernel's frames, as a sleeper's stack is. */
    struct call_stack stack =
        capture_unwind(waits->capture, thread, &(struct captured){snapshot}, time_ns);
    struct switched *switched = &require_waiter(waits, thread)->switched;
    switched->stack =
        stack.end == STACK_COPY_EXHAUSTED ? 0 : capture_record_stack(waits->capture, stack);
    switched->instruction = snapshot->instruction_pointer;
}

static void take_switch(struct waits *waits, const struct target_event *event)
{
    struct waiter *waiter = require_waiter(waits, event->thread);
    if (event->kind == TARGET_RUNNING) {
        switched_end_wait(waiter, &waits->watch, event->thread, event->time_ns);
        waiter->switched.is_known = true;
    } else {
        switched_out(waiter, &waits->watch, event->thread, event->kind == TARGET_PREEMPTED,
                     event->time_ns);
    }
}

static void end_thread(struct waits *waits, struct thread *thread, const struct thread_usage *usage,
                       uint64_t time_ns)
{
    if (usage && waits->is_sampling && !thread->has_exited)
        polled_exit(require_waiter(waits, thread), &waits->watch, thread, *usage, time_ns);
    struct waiter *waiter = find_waiter(waits, thread->tid);
    if (waiter)
        remove_waiter(waits, waiter, time_ns);
    if (time_ns < thread->born_ns + RESTLESS_NS)
        waits->hurried_until_ns = time_ns + RESTLESS_NS;
}

static void start_afresh(struct waits *waits, uint64_t time_ns)
{
    while (waits->waiters)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of uthash.
        remove_waiter(waits, waits->waiters, time_ns);
    waits->watch.started_ns = time_ns;
    waits->all_due_ns = 0;
}

static void take_loss(struct waits *waits, uint64_t count, uint64_t time_ns)
{
    waits->lost_switches += count;
    sink_warn(waits->watch.sink, "switches", NULL,
              "%s context switches were lost, so some waits are missing or too long",
              units_count(waits->lost_switches).text);
    start_afresh(waits, time_ns);
}

static void take_event(void *state, const struct target_event *event)
{
    struct waits *waits = state;
    bool is_followed = waits->is_sampling && event->thread && !event->thread->has_exited;
    if (event->kind == TARGET_SWITCHES_LOST)
        take_loss(waits, event->count, event->time_ns);
    else if (event->kind == TARGET_THREAD_EXIT && event->thread)
        end_thread(waits, event->thread, event->usage, event->time_ns);
    else if (event->kind == TARGET_SWITCH_STACK && is_followed)
        take_switch_stack(waits, event->thread, event->captured->snapshot, event->time_ns);
    else if (is_followed && (event->kind == TARGET_BLOCKED || event->kind == TARGET_PREEMPTED ||
                             event->kind == TARGET_RUNNING))
        take_switch(waits, event);
}

static void take_sample(void *state, const struct raw_sample *sample)
{
    struct waits *waits = state;
    holders_note(&waits->watch.sleepers.holders, sample->thread, sample->captured.reading,
                 sample->stack.end, sample->record.stack);
}

/* While sampling is off, no switches are reported. */
static void set_sampling(void *state, bool sampling, uint64_t time_ns)
{
    struct waits *waits = state;
    if (sampling == waits->is_sampling)
        return;
    start_afresh(waits, time_ns);
    waits->is_sampling = sampling;
    if (waits->due_ns)
        scheduling_set_prompt(false);
    look_alarm_cancel(&waits->alarm);
    waits->due_ns = 0;
}

static bool is_wanted(const struct run_plan *plan, struct analysis_needs *needs)
{
    needs->switches = true;
    return analysis_has_waits(plan->options->analysis);
}

static void *open_waits(struct analysis_host host)
{
    struct capture *capture = host.capture;
    struct waits *waits = memory_allocate(1, sizeof *waits);
    *waits = (struct waits){
        .capture = capture,
        .watch =
            {{capture}, capture->output.sink, capture->output.regions, 0, USUAL_LOOK_NS, PIECE_NS},
        .has_switches = capture->plan->mode != MODE_PTRACE,
        .alarm = look_alarm_open(host.loop),
        .usual.interval_ns = USUAL_LOOK_NS,
        .quick.interval_ns = QUICK_LOOK_NS,
    };
    return waits;
}

static void close_waits(void *state)
{
    struct waits *waits = state;
    set_sampling(waits, false, regions_now(waits->watch.regions));
    look_alarm_close(&waits->alarm);
    sleepers_free(&waits->watch.sleepers);
    array_free(&waits->restless);
    free(waits);
}

const struct analysis_type waits_analysis = {
    is_wanted,
    open_waits,
    close_waits,
    .on_event = take_event,
    .on_phase = set_sampling,
    .after_drain = look,
    .on_recorded = take_sample,
};
