#include "linux/sampling/unwind_ahead.h"

#include "abi/perf_records.h"
#include "base/os.h"
#include "base/os_threads.h"
#include "base/units.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#define SLOT_COUNT 256
/* Waking the worker takes as long as some samples do. */
#define FEWEST_JOBS 32
/* The worker takes more CPU time than it saves, so a live run uses it only while the collector
 * nearly fills a CPU. That is judged often, so that it comes before the rate is lowered. */
#define JUDGED_NS (20 * NS_PER_MS)
#define BUSY_PERCENT 80
#define CALM_PERCENT 45
/* It can also slow the collector down, where stacks are cheap or it has no CPU of its own. So the
 * slower way gets one in so many passes, which is timed against the pass before it. Passes differ
 * as much as the ways do, so a way that is well ahead must lose several such tries. */
#define PASSES_FOR_A_TRY 10
#define LONGEST_LEAD 3
/* The other thread mostly has the lock for one sample, which is less than going to sleep takes. */
#define LOCK_TRIES 2000
#define PATIENCE_NS (100 * NS_PER_US)
#define CACHE_LINE_SIZE 64

struct slot {
    struct upcoming_record record;
    bool is_usable;
    struct call_stack callers;
    call_frames frames;
};

struct unwind_ahead {
    struct capture *capture;
    enum architecture machine;
    uint64_t size_limit;       /* An analysis wants to see the walk of a stack that needs this. */
    struct unwinder *unwinder; /* NULL until there is a worker. */
    pthread_t thread;
    sem_t has_jobs;

    char gap_before_own[CACHE_LINE_SIZE];
    /* The collector's own. Records are numbered through all passes. */
    bool is_busy, is_impossible, is_held, is_late;
    uint64_t judged_from_ns, judged_cpu_ns;
    bool is_timed, is_helped; /* Of the pass in hand. */
    uint64_t pass_count, pass_records, pass_start_ns;
    uint64_t record_ns;  /* In the latest pass that was timed. */
    int lead;            /* The tries that the worker has won, less those that it has lost. */
    record_scout *scout; /* NULL once it has given the last record. */
    void *context;
    uint64_t taken, scouted, known_done;
    uint64_t barrier; /* The scout waits until so many are taken and dealt with. */

    /* The gaps keep what one thread writes out of the other's cache lines. */
    char gap_before_offered[CACHE_LINE_SIZE];
    _Atomic uint64_t offered;
    atomic_bool is_asleep, is_ending;
    char gap_before_done[CACHE_LINE_SIZE];
    _Atomic uint64_t done; /* Changed only under the lock. */
    char gap_before_locks[CACHE_LINE_SIZE];
    /* The worker passes the gate before each job, so that it cannot keep the lock to itself. */
    pthread_mutex_t gate, lock;
    char gap_before_slots[CACHE_LINE_SIZE];

    struct slot slots[SLOT_COUNT];
};

static void take_lock(pthread_mutex_t *lock)
{
    for (int tries = 0; tries < LOCK_TRIES; tries++)
        if (pthread_mutex_trylock(lock) == 0)
            return;
    pthread_mutex_lock(lock);
}

/* The worker */

static bool is_plain(const struct unwind_ahead *ahead, const struct unwind_result *walked)
{
    for (size_t i = 0; i < walked->count; i++)
        if (!walked->frames[i].mapping || !walked->frames[i].mapping->table)
            return false;
    return !walked->unmapped_address && !walked->disagreed && !walked->may_need_chain &&
           (walked->needed_size < ahead->size_limit || ahead->size_limit == UINT64_MAX);
}

static bool unwind_slot(struct unwind_ahead *ahead, struct slot *slot)
{
    const struct perf_event_attr *attr = slot->record.attr;
    struct perf_record record;
    if (!attr || !perf_records_parse(slot->record.header, attr, &record) || !record.stack.size)
        return false;
    uint16_t misc = slot->record.header->misc;
    bool is_in_user = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    const struct thread *thread = tasks_thread(&ahead->capture->tasks, record.tid);
    struct snapshot snapshot;
    if (!thread || thread->has_exited || thread->process->pid != record.pid ||
        thread->process->runtime ||
        !capture_read_snapshot(&snapshot, ahead->machine, attr, &record) ||
        (is_in_user && record.address != snapshot.instruction_pointer))
        return false;
    struct unwind_result walked =
        unwinder_unwind(ahead->unwinder, &snapshot, &thread->process->space);
    if (!is_plain(ahead, &walked))
        return false;
    slot->frames.count = 0;
    capture_add_callers(&slot->frames, &walked);
    slot->callers =
        (struct call_stack){slot->frames.items, slot->frames.count, walked.end, walked.needed_size,
                            .may_need_registers = walked.may_need_registers};
    return true;
}

static void work_through_jobs(struct unwind_ahead *ahead)
{
    for (uint64_t offered = 0;;) {
        take_lock(&ahead->gate);
        take_lock(&ahead->lock);
        pthread_mutex_unlock(&ahead->gate);
        uint64_t next = atomic_load_explicit(&ahead->done, memory_order_relaxed);
        offered = next < offered ? offered : ahead->offered;
        if (next < offered) {
            struct slot *slot = &ahead->slots[next % SLOT_COUNT];
            const struct upcoming_record *coming = &ahead->slots[(next + 1) % SLOT_COUNT].record;
            if (next + 1 < offered && coming->attr)
                perf_records_prefetch((const uint8_t *)coming->header, coming->header->size);
            slot->is_usable = unwind_slot(ahead, slot);
            atomic_store_explicit(&ahead->done, next + 1, memory_order_release);
        }
        pthread_mutex_unlock(&ahead->lock);
        if (next >= offered)
            return;
    }
}

static void *work(void *context)
{
    struct unwind_ahead *ahead = context;
    mapping_guard_arm();
    while (!ahead->is_ending) {
        work_through_jobs(ahead);
        ahead->is_asleep = true;
        sem_wait(&ahead->has_jobs);
    }
    return NULL;
}

/* Whether to use it */

static void start_worker(void *context)
{
    struct unwind_ahead *ahead = context;
    ahead->unwinder = unwinder_create(ahead->capture->plan->options->check_unwinding);
    ahead->is_impossible = !os_start_thread(&ahead->thread, "unwinder", work, ahead);
}

static bool may_have_worker(struct unwind_ahead *ahead)
{
    const struct capture *capture = ahead->capture;
    ahead->size_limit = UINT64_MAX;
    array_each (analysis, &capture->analyses.chosen) {
        const struct analysis_type *type = analysis->type;
        if ((type->on_sample || type->on_recorded) && !type->only_notes_samples)
            return false;
        if (type->on_stack)
            ahead->size_limit = MIN(ahead->size_limit, type->least_stack_size);
    }
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > 1;
}

static bool is_short_of_time(struct unwind_ahead *ahead, uint64_t now_ns)
{
    uint64_t period_ns = now_ns - ahead->judged_from_ns;
    if (period_ns >= JUDGED_NS) {
        uint64_t cpu_ns = os_thread_cpu_ns();
        ahead->is_busy = cpu_ns - ahead->judged_cpu_ns >
                         period_ns / 100 * (ahead->is_busy ? CALM_PERCENT : BUSY_PERCENT);
        ahead->judged_from_ns = now_ns;
        ahead->judged_cpu_ns = cpu_ns;
    }
    return ahead->is_busy;
}

static bool is_try(const struct unwind_ahead *ahead)
{
    return ahead->pass_count % PASSES_FOR_A_TRY == PASSES_FOR_A_TRY - 1;
}

static bool is_workers_turn(const struct unwind_ahead *ahead)
{
    return (ahead->lead >= 0) != is_try(ahead);
}

static void time_pass(struct unwind_ahead *ahead)
{
    uint64_t ns = (os_monotonic_ns() - ahead->pass_start_ns) / ahead->pass_records;
    if (is_try(ahead))
        ahead->lead = (ns < ahead->record_ns) == ahead->is_helped
                          ? MIN(ahead->lead + 1, LONGEST_LEAD - 1)
                          : MAX(ahead->lead - 1, -LONGEST_LEAD);
    ahead->record_ns = ns;
    ahead->pass_count++;
}

static bool require_worker(struct unwind_ahead *ahead)
{
    if (!ahead->unwinder && !ahead->is_impossible) {
        ahead->is_impossible = !may_have_worker(ahead);
        if (!ahead->is_impossible)
            os_call_without_signals(start_worker, ahead);
    }
    return !ahead->is_impossible;
}

/* The collector */

void unwind_ahead_hold(struct unwind_ahead *ahead)
{
    if (ahead->is_held)
        return;
    take_lock(&ahead->gate);
    take_lock(&ahead->lock);
    pthread_mutex_unlock(&ahead->gate);
    ahead->is_held = true;
}

static void release(struct unwind_ahead *ahead)
{
    if (ahead->is_held)
        pthread_mutex_unlock(&ahead->lock);
    ahead->is_held = false;
}

/* Up to the next record that may change a thread or a mapping. */
static void scout_ahead(struct unwind_ahead *ahead)
{
    while (ahead->scout && ahead->taken >= ahead->barrier &&
           ahead->scouted - ahead->taken < SLOT_COUNT) {
        struct upcoming_record *record = &ahead->slots[ahead->scouted % SLOT_COUNT].record;
        if (!ahead->scout(ahead->context, record)) {
            ahead->scout = NULL;
            break;
        }
        ahead->scouted++;
        bool is_sample = record->header && record->header->type == PERF_RECORD_SAMPLE;
        ahead->barrier = is_sample ? ahead->barrier : ahead->scouted;
        record->attr = is_sample ? record->attr : NULL;
    }
    ahead->offered = ahead->scouted;
    if (ahead->scouted - ahead->done >= FEWEST_JOBS && ahead->is_asleep) {
        ahead->is_asleep = false;
        sem_post(&ahead->has_jobs);
    }
}

/* A worker that has no CPU is waited for only once. */
static bool await_job(struct unwind_ahead *ahead, uint64_t number)
{
    for (uint64_t until_ns = 0;;) {
        ahead->known_done = atomic_load_explicit(&ahead->done, memory_order_acquire);
        if (number < ahead->known_done) {
            ahead->is_late = false;
            return true;
        }
        uint64_t now_ns = os_monotonic_ns();
        until_ns = until_ns ? until_ns : now_ns + PATIENCE_NS;
        if (ahead->is_late || ahead->is_asleep || now_ns > until_ns)
            return false;
    }
}

const struct call_stack *unwind_ahead_next(struct unwind_ahead *ahead)
{
    ahead->pass_records++;
    if (ahead->scout && ahead->taken >= ahead->barrier &&
        ahead->scouted - ahead->taken <= SLOT_COUNT - FEWEST_JOBS)
        scout_ahead(ahead);
    if (ahead->taken == ahead->scouted)
        return NULL;
    uint64_t number = ahead->taken++;
    struct slot *slot = &ahead->slots[number % SLOT_COUNT];
    release(ahead);
    if (number >= ahead->known_done && !await_job(ahead, number)) {
        unwind_ahead_hold(ahead);
        ahead->is_late = ahead->done == number;
        if (ahead->is_late) {
            ahead->done = number + 1;
            return NULL;
        }
    }
    if (!slot->is_usable) {
        unwind_ahead_hold(ahead);
        return NULL;
    }
    release(ahead);
    return &slot->callers;
}

bool unwind_ahead_begin(struct unwind_ahead *ahead, record_scout *scout, void *context)
{
    const struct capture *capture = ahead->capture;
    ahead->pass_start_ns = os_monotonic_ns();
    ahead->pass_records = 0;
    ahead->is_timed =
        (capture->tasks.is_replay || is_short_of_time(ahead, ahead->pass_start_ns)) && scout;
    bool is_wanted =
        capture->plan->options->check_unwinding || (ahead->is_timed && is_workers_turn(ahead));
    ahead->is_helped = is_wanted && scout && require_worker(ahead);
    ahead->scout = ahead->is_helped ? scout : NULL;
    ahead->context = context;
    return ahead->scout;
}

void unwind_ahead_end(struct unwind_ahead *ahead)
{
    /* Every job has been done or taken over, so the worker has nothing left to touch. */
    release(ahead);
    if (ahead->is_timed && ahead->pass_records >= FEWEST_JOBS)
        time_pass(ahead);
}

struct unwind_ahead *unwind_ahead_create(struct capture *capture, enum architecture machine)
{
    struct unwind_ahead *ahead = memory_allocate(1, sizeof *ahead);
    ahead->capture = capture;
    ahead->machine = machine;
    ahead->judged_from_ns = os_monotonic_ns();
    ahead->judged_cpu_ns = os_thread_cpu_ns();
    pthread_mutex_init(&ahead->gate, NULL);
    pthread_mutex_init(&ahead->lock, NULL);
    sem_init(&ahead->has_jobs, 0, 0);
    return ahead;
}

void unwind_ahead_destroy(struct unwind_ahead *ahead)
{
    if (!ahead)
        return;
    if (ahead->unwinder && !ahead->is_impossible) {
        ahead->is_ending = true;
        sem_post(&ahead->has_jobs);
        pthread_join(ahead->thread, NULL);
    }
    unwinder_destroy(ahead->unwinder);
    for (size_t i = 0; i < SLOT_COUNT; i++)
        array_free(&ahead->slots[i].frames);
    sem_destroy(&ahead->has_jobs);
    pthread_mutex_destroy(&ahead->gate);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}
