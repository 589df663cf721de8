#include "windows/suspend/looks.h"

#include "base/units.h"

/* A long wait is recorded in pieces, so that a live view shows it. */
#define PIECE_NS (200 * NS_PER_MS)

/* 0 if the thread cannot be had, or runs and that is not wanted. */
static uint32_t take_stack(struct tasks *tasks, struct snapshots *snapshots, struct thread *thread,
                           bool wants_runner, struct snapshot *snapshot)
{
    uint64_t now_ns = regions_now(tasks->output.regions);
    if (!snapshot_take(snapshots, thread, true, snapshot) || !(snapshot->is_asleep || wants_runner))
        return 0;
    enum stack_end end = snapshot_unwind(tasks, thread->process, snapshot, now_ns);
    snapshot_refine_reason(snapshots, tasks, thread->process, snapshot, now_ns);
    return tasks_stack(tasks, end);
}

static void put_piece(struct tasks *tasks, struct record_wait *wait)
{
    if (!wait->duration_ns)
        return;
    sink_put(tasks->output.sink, &(struct record){RECORD_WAIT, .wait = *wait});
    wait->time_ns += wait->duration_ns;
    wait->duration_ns = 0;
    wait->continues = true;
}

void looks_end_wait(struct tasks *tasks, struct thread *thread)
{
    put_piece(tasks, &thread->wait);
    thread->wait = (struct record_wait){0};
}

/* Only an exact clock can show that. */
static bool has_slept_on(const struct tasks *tasks, const struct thread *thread)
{
    return thread->wait.thread && !tasks->clock_step_ns &&
           thread->cpu_ns - thread->looked_cpu_ns <= (thread->was_suspended ? SUSPEND_NOISE_NS : 0);
}

void looks_follow_waits(struct tasks *tasks, struct snapshots *snapshots, struct thread *thread)
{
    const struct regions *regions = tasks->output.regions;
    uint64_t now_ns = regions_now(regions);
    uint64_t from_ns = thread->looked_ns ? MAX(thread->looked_ns, regions->state.time_ns) : now_ns;
    struct snapshot snapshot;
    thread->was_suspended = !has_slept_on(tasks, thread);
    if (thread->was_suspended) {
        struct record_wait found = {0};
        uint32_t stack = take_stack(tasks, snapshots, thread, false, &snapshot);
        if (stack)
            found = (struct record_wait){from_ns, 0, thread->id, stack, snapshot.reason};
        if (!found.thread || !thread->wait.thread || found.stack != thread->wait.stack ||
            found.reason != thread->wait.reason) {
            looks_end_wait(tasks, thread);
            thread->wait = found;
        }
    }
    thread->looked_ns = now_ns;
    thread->looked_cpu_ns = thread->cpu_ns;
    if (thread->wait.thread)
        thread->wait.duration_ns += now_ns - MIN(now_ns, from_ns);
    if (thread->wait.duration_ns >= PIECE_NS)
        put_piece(tasks, &thread->wait);
}

static void look_at(struct tasks *tasks, struct snapshots *snapshots, struct thread *thread)
{
    uint64_t now_ns = regions_now(tasks->output.regions);
    struct snapshot snapshot;
    uint32_t stack = thread->ended_ns ? 0 : take_stack(tasks, snapshots, thread, true, &snapshot);
    if (stack)
        sink_put(tasks->output.sink, RECORD(THREAD_STATE, thread_state, now_ns, thread->id, stack,
                                            !snapshot.is_asleep, snapshot.reason));
}

void looks_at_all(struct tasks *tasks)
{
    struct snapshots *snapshots = snapshots_create(!tasks->plan->options->no_stacks);
    array_each (process, &tasks->processes)
        array_each (thread, &(*process)->threads)
            look_at(tasks, snapshots, *thread);
    sink_put(tasks->output.sink,
             RECORD(THREAD_STATE, thread_state, regions_now(tasks->output.regions)));
    free(snapshots);
}
