/* Suspends a thread, copies its registers and stack, and resumes it before anything is unwound.
 * A wait that it is in goes on as before. Collector thread. */
#pragma once

#include "windows/pe/pe_unwind.h"
#include "windows/process/tasks.h"

struct snapshots;

struct snapshot {
    struct pe_frame frame;
    struct pe_stack stack; /* Valid until the next is taken. */
    bool is_asleep;
    enum wait_reason reason;
};

/* For free() to free. */
struct snapshots *snapshots_create(bool copies_stacks);
/* False if the thread cannot be had, or is asleep and that is not wanted. */
bool snapshot_take(struct snapshots *snapshots, struct thread *thread, bool wants_sleeper,
                   struct snapshot *snapshot);
/* Into the tasks' `frames`. */
enum stack_end snapshot_unwind(struct tasks *tasks, struct process *process,
                               struct snapshot *snapshot, uint64_t now_ns);
/* After that: tells a lock from a condition, by the stack. */
void snapshot_refine_reason(const struct snapshots *snapshots, struct tasks *tasks,
                            struct process *process, struct snapshot *snapshot, uint64_t now_ns);
