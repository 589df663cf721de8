#include "linux/waits.h"

#include "base/id_map.h"
#include "base/os.h"
#include "base/units.h"
#include "linux/mapped_file.h"
#include "linux/system_calls.h"

#include <errno.h>

#define LOOK_NS (4 * NS_PER_MS)
/* Looking at thousands of threads may take one part in so many of the time. */
#define LOOKING_SHARE 10
#define PIECE_NS (200 * NS_PER_MS)
#define THREADS_AT_FULL_PACE 100
#define FIRST_COPY_SIZE (16 * 1024)
#define COPY_LIMIT (1024 * 1024)

struct waits {
    struct capture *capture;
    bool has_switches;
    bool is_sampling;
    bool has_warned;
    uint64_t looked_ns;
    uint64_t cost_ns; /* Of one round of looks, smoothed. */
    uint64_t interval_ns;
    uint64_t lost_switches;
    struct id_map reasons; /* By stack; one more than the reason last seen there. */
    struct buffer stack;
};

static uint64_t collected_ns(const struct waits *waits, uint64_t time_ns)
{
    return regions_collected_ns(waits->capture->setup->regions, time_ns);
}

/* Recording */

static void record(struct waits *waits, struct thread *thread, struct record_wait *wait)
{
    if (!wait->duration_ns)
        return;
    wait->thread = tasks_announce(&waits->capture->tasks, thread);
    outlet_put(waits->capture->setup->outlet, &(struct record){.type = RECORD_WAIT, .wait = *wait});
    wait->duration_ns = 0;
}

/* Short waits of one kind go out as one record, so that their number costs nothing. */
static void add_to_sum(struct waits *waits, struct thread *thread, struct record_wait *sum,
                       struct record_wait wait)
{
    if (sum->stack != wait.stack || sum->reason != wait.reason)
        record(waits, thread, sum);
    if (!sum->duration_ns) {
        *sum = wait;
    } else if (wait.duration_ns) {
        sum->duration_ns += wait.duration_ns;
        sum->merged += wait.merged + 1;
    }
}

static void begin_wait(struct waits *waits, struct thread *thread, enum wait_reason reason,
                       uint64_t time_ns)
{
    struct thread_wait *wait = &thread->wait;
    wait->state = WAIT_STATE_WAITING;
    wait->current = (struct record_wait){time_ns, .stack = wait->switch_stack, .reason = reason};
    wait->collected_ns = collected_ns(waits, time_ns);
    wait->caught_ns = 0;
    wait->switch_stack = 0;
}

/* What there has been of the current wait since its last piece. */
static struct record_wait take_piece(struct waits *waits, struct thread_wait *wait,
                                     uint64_t time_ns)
{
    struct record_wait piece = wait->current;
    uint64_t until_ns = MAX(collected_ns(waits, time_ns), wait->collected_ns);
    piece.duration_ns = until_ns - wait->collected_ns;
    wait->collected_ns = until_ns;
    wait->current.time_ns = time_ns;
    wait->current.continues |= piece.duration_ns > 0;
    return piece;
}

static void end_wait(struct waits *waits, struct thread *thread, uint64_t time_ns)
{
    struct thread_wait *wait = &thread->wait;
    bool was_waiting = wait->state == WAIT_STATE_WAITING;
    wait->state = WAIT_STATE_RUNNING;
    if (!was_waiting)
        return;
    struct record_wait piece = take_piece(waits, wait, time_ns);
    /* What was read after it woke belongs to a later wait. */
    bool is_caught = wait->caught_ns && (wait->caught_ns <= time_ns || !waits->has_switches);
    if (piece.reason == WAIT_CPU) {
        add_to_sum(waits, thread, &wait->preempted, piece);
        return;
    }
    if (is_caught) {
        piece.stack = piece.stack ? piece.stack : wait->caught_stack;
        piece.reason = wait->caught_reason;
        if (piece.stack)
            *id_map_slot(&waits->reasons, piece.stack) = piece.reason + 1;
    } else if (piece.stack && id_map_get(&waits->reasons, piece.stack)) {
        piece.reason = id_map_get(&waits->reasons, piece.stack) - 1;
    } else {
        piece.stack = 0;
        add_to_sum(waits, thread, &wait->missed, piece);
        return;
    }
    if (piece.continues || piece.duration_ns > 2 * waits->interval_ns) {
        record(waits, thread, &piece);
        return;
    }
    /* The chance of catching a short wait grows with its length, so the one that is caught is a
     * fair sample of those that were not. */
    if (wait->missed.duration_ns) {
        piece.time_ns = wait->missed.time_ns;
        piece.duration_ns += wait->missed.duration_ns;
        piece.merged = wait->missed.merged + 1;
        wait->missed.duration_ns = 0;
    }
    add_to_sum(waits, thread, &wait->brief, piece);
}

static void record_sums(struct waits *waits, struct thread *thread, uint64_t older_than_ns)
{
    struct record_wait *sums[] = {&thread->wait.brief, &thread->wait.preempted,
                                  &thread->wait.missed};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        if (sums[i]->time_ns < older_than_ns)
            record(waits, thread, sums[i]);
}

/* Looking */

static uint32_t read_stack(struct waits *waits, struct thread *thread,
                           const struct system_call *call, uint64_t time_ns)
{
    struct capture *capture = waits->capture;
    struct snapshot snapshot = {0};
    snapshot_from_sleeper(&snapshot, call->stack_pointer, call->instruction_pointer);
    for (size_t size = FIRST_COPY_SIZE; size <= COPY_LIMIT; size *= 8) {
        uint8_t *bytes = buffer_reserve(&waits->stack, size);
        snapshot.stack = (struct bytes){
            bytes, mapped_file_read_memory(thread->tid, call->stack_pointer, bytes, size)};
        capture_unwind(capture, thread, &(struct captured){&snapshot}, time_ns);
        if (capture->end != STACK_COPY_EXHAUSTED || snapshot.stack.size < size)
            break;
    }
    return capture_record_stack(capture);
}

/* False for a thread that is not asleep. */
static bool catch_sleeper(struct waits *waits, struct thread *thread, uint64_t time_ns)
{
    struct thread_wait *wait = &thread->wait;
    const struct target_setup *setup = waits->capture->setup;
    uint32_t pid = thread->process->pid;
    struct system_call call;
    struct procfs_stat stat;
    bool has_call = system_calls_read(pid, thread->tid, &call);
    bool is_refused = !has_call && (errno == EPERM || errno == EACCES);
    if ((!has_call && !is_refused) || !procfs_read_stat(pid, thread->tid, &stat) ||
        !strchr(thread->process->is_stopped ? "SDTt" : "SDT", stat.state))
        return false;
    if (is_refused && !waits->has_warned) {
        waits->has_warned = true;
        outlet_warn(setup->outlet, "sleepers", "Launch the program from hotview, or run as root.",
                    "waits have no stacks or reasons: we may not look into the sleeping threads "
                    "(kernel.yama.ptrace_scope)");
    }
    wait->caught_reason = has_call ? system_calls_wait_reason(&call) : WAIT_OTHER;
    if (stat.state == 'T' || stat.state == 't')
        wait->caught_reason = WAIT_STOPPED;
    else if (stat.state == 'D' && wait->caught_reason == WAIT_OTHER)
        wait->caught_reason = WAIT_IO;
    bool has_stack = wait->state == WAIT_STATE_WAITING && wait->current.stack;
    wait->caught_stack = has_call && call.instruction_pointer && !has_stack
                             ? read_stack(waits, thread, &call, time_ns)
                             : 0;
    wait->caught_ns = MAX(regions_now(setup->regions), 1);
    return true;
}

static void begin_caught_wait(struct waits *waits, struct thread *thread, uint64_t since_ns)
{
    uint64_t caught_ns = thread->wait.caught_ns;
    begin_wait(waits, thread, WAIT_OTHER, MAX(since_ns, thread->born_ns));
    thread->wait.caught_ns = caught_ns;
}

/* Without switches, a look stands for the time since halfway from the previous one. */
static void look_without_switches(struct waits *waits, struct thread *thread, uint64_t time_ns)
{
    struct thread_wait *wait = &thread->wait;
    struct thread_usage before = wait->usage;
    if (!cpu_usage_read_thread(thread->process->pid, thread->tid, &wait->usage))
        return;
    if (wait->state == WAIT_STATE_WAITING && wait->usage.run_count &&
        wait->usage.run_count == before.run_count)
        return;
    bool is_first = wait->state == WAIT_STATE_UNKNOWN;
    uint64_t change_ns = is_first ? waits->looked_ns : (waits->looked_ns + time_ns) / 2;
    if (!is_first && regions_is_collecting(waits->capture->setup->regions))
        add_to_sum(waits, thread, &wait->preempted,
                   (struct record_wait){waits->looked_ns, wait->usage.queued_ns - before.queued_ns,
                                        .reason = WAIT_CPU});
    end_wait(waits, thread, change_ns);
    if (catch_sleeper(waits, thread, time_ns))
        begin_caught_wait(waits, thread, change_ns);
}

/* Longer with many threads, so that a pool of idle ones does not fill the result. */
static uint64_t piece_ns(const struct waits *waits)
{
    return PIECE_NS * (1 + HASH_COUNT(waits->capture->tasks.threads) / THREADS_AT_FULL_PACE);
}

static void look_at(struct waits *waits, struct thread *thread, uint64_t drained_ns)
{
    struct thread_wait *wait = &thread->wait;
    if (!waits->has_switches) {
        look_without_switches(waits, thread, drained_ns);
    } else if (wait->state == WAIT_STATE_UNKNOWN) {
        /* A thread that sleeps throughout is never reported. */
        wait->state = WAIT_STATE_RUNNING;
        if (catch_sleeper(waits, thread, drained_ns))
            begin_caught_wait(waits, thread, waits->looked_ns);
    } else if (wait->state == WAIT_STATE_WAITING && !wait->caught_ns &&
               wait->current.reason != WAIT_CPU) {
        catch_sleeper(waits, thread, drained_ns);
    }
    /* A long wait is shown as it goes on. */
    if (wait->state == WAIT_STATE_WAITING && wait->caught_ns && wait->caught_ns < drained_ns &&
        drained_ns > wait->current.time_ns + piece_ns(waits)) {
        wait->current.stack = wait->current.stack ? wait->current.stack : wait->caught_stack;
        wait->current.reason = wait->caught_reason;
        struct record_wait piece = take_piece(waits, wait, drained_ns);
        record(waits, thread, &piece);
    }
    record_sums(waits, thread, drained_ns - MIN(drained_ns, PIECE_NS));
}

uint64_t waits_poll(struct waits *waits, uint64_t drained_ns)
{
    if (!waits || !waits->is_sampling)
        return UINT64_MAX;
    if (drained_ns >= waits->looked_ns + waits->interval_ns) {
        uint64_t start_ns = os_thread_cpu_ns();
        for (struct thread *thread = waits->capture->tasks.threads; thread;
             thread = thread->hh.next)
            if (!thread->has_exited)
                look_at(waits, thread, drained_ns);
        waits->looked_ns = drained_ns;
        waits->cost_ns = (waits->cost_ns * 7 + os_thread_cpu_ns() - start_ns) / 8;
        waits->interval_ns = MAX(LOOK_NS, waits->cost_ns * LOOKING_SHARE);
    }
    return waits->looked_ns + waits->interval_ns;
}

/* Reports from the sampler */

void waits_note_switch_stack(struct waits *waits, struct thread *thread,
                             const struct captured *captured, uint64_t time_ns)
{
    if (!waits || !captured->snapshot || !regions_is_collecting(waits->capture->setup->regions))
        return;
    /* Without the kernel's frames, as a sleeper's stack is. */
    capture_unwind(waits->capture, thread, &(struct captured){captured->snapshot}, time_ns);
    bool is_cut = waits->capture->end == STACK_COPY_EXHAUSTED;
    thread->wait.switch_stack = is_cut ? 0 : capture_record_stack(waits->capture);
}

void waits_switch_out(struct waits *waits, struct thread *thread, bool is_preempted,
                      uint64_t time_ns)
{
    if (waits && waits->is_sampling && !thread->has_exited)
        begin_wait(waits, thread, is_preempted ? WAIT_CPU : WAIT_OTHER, time_ns);
}

void waits_switch_in(struct waits *waits, struct thread *thread, uint64_t time_ns)
{
    if (waits)
        end_wait(waits, thread, time_ns);
}

void waits_end_thread(struct waits *waits, struct thread *thread, uint64_t time_ns)
{
    if (!waits)
        return;
    end_wait(waits, thread, time_ns);
    record_sums(waits, thread, UINT64_MAX);
}

static void start_afresh(struct waits *waits, uint64_t time_ns)
{
    for (struct thread *thread = waits->capture->tasks.threads; thread; thread = thread->hh.next) {
        waits_end_thread(waits, thread, time_ns);
        thread->wait.state = WAIT_STATE_UNKNOWN;
    }
    waits->looked_ns = time_ns;
}

void waits_note_loss(struct waits *waits, uint64_t count, uint64_t time_ns)
{
    if (!waits)
        return;
    waits->lost_switches += count;
    outlet_warn(waits->capture->setup->outlet, "switches", NULL,
                "%s context switches were lost, so some waits are missing or too long",
                units_count(waits->lost_switches).text);
    start_afresh(waits, time_ns);
}

void waits_set_sampling(struct waits *waits, bool sampling, uint64_t time_ns)
{
    if (!waits || sampling == waits->is_sampling)
        return;
    start_afresh(waits, time_ns);
    waits->is_sampling = sampling;
}

struct waits *waits_create(struct capture *capture)
{
    struct waits *waits = memory_allocate(1, sizeof *waits);
    *waits = (struct waits){capture, capture->setup->mode != MODE_PTRACE, .interval_ns = LOOK_NS};
    return waits;
}

void waits_destroy(struct waits *waits)
{
    if (!waits)
        return;
    id_map_free(&waits->reasons);
    buffer_free(&waits->stack);
    free(waits);
}
