/* The processes and threads that are followed, and their CPU time. We hold a handle to each, so
 * their ids cannot go to others meanwhile. Collector thread. */
#pragma once

#include "windows/process/system.h"
#include "windows/process/triggers.h"

struct thread {
    uint32_t id;
    uint32_t tid;
    HANDLE handle;
    struct process *process;
    char *name;
    uint64_t named_ns;
    uint64_t ended_ns; /* 0 while it lives. */
    uint64_t cpu_ns;
    uint32_t was_inside; /* For the triggers. */

    /* The suspend sampler's. */
    uint64_t unsampled_ns;
    uint64_t ran_ns; /* When its clock was last seen to move. */
    uint64_t stack_base;
    struct range readable;   /* Of its stack. */
    struct record_wait wait; /* What is not yet recorded of the one that it is in; else zeroed. */
    uint64_t looked_ns, looked_cpu_ns;
    bool was_suspended; /* By the latest look. */
};

struct process {
    uint32_t id;
    uint32_t pid;
    HANDLE handle;
    char *name;
    bool is_root;
    bool is_32_bit;
    bool is_stopped;
    uint64_t ended_ns;
    struct cpu_reading counted; /* By Windows, for all its threads. */
    struct address_space space;
    ARRAY(struct thread *) threads;
};

/* Starts zeroed. What has ended stays for a moment, since ETW's samples come late. */
struct tasks {
    const struct run_plan *plan;
    struct run_output output;
    struct modules modules;
    struct triggers triggers;
    struct id_map closed; /* With -a: the processes that cannot be sampled, by pid. */
    size_t closed_count;
    ARRAY(struct process *) processes;
    struct id_map thread_numbers; /* By tid: one more than its index in its process. */
    uint32_t process_count;
    uint32_t thread_count;
    double cycles_per_ns;   /* 0 where threads' cycles are not counted. */
    uint64_t clock_step_ns; /* Of their clocks; 0 where they are exact. */
    uint64_t thread_cpu_ns; /* The sum of what the threads' clocks have moved. */
    struct cpu_reading counted;
    call_frames frames;
};

void tasks_init(struct tasks *tasks, const struct run_plan *plan, struct run_output output);
void tasks_free(struct tasks *tasks);

struct process *tasks_process(const struct tasks *tasks, uint32_t pid);
struct thread *tasks_thread(const struct tasks *tasks, const struct process *process, uint32_t tid);
/* NULL, with the reason in GetLastError(), if it cannot be opened. `command` may be NULL. */
struct process *tasks_adopt(struct tasks *tasks, uint32_t pid, bool is_root, const char *command);
/* Takes the handle, which may be NULL. */
struct thread *tasks_add_thread(struct tasks *tasks, struct process *process, uint32_t tid,
                                HANDLE handle);
/* Finds new threads, and records the ends of threads and processes. */
void tasks_scan(struct tasks *tasks);
bool tasks_have_ended(const struct tasks *tasks);

/* Adds the CPU time since the last reading to `unsampled_ns`, and returns it. */
uint64_t tasks_read_clock(struct tasks *tasks, struct thread *thread);
void tasks_read_clocks(struct tasks *tasks);
/* Takes the processes' CPU time from the list, and with `adopts` their new children, or with -a
 * every new process. */
void tasks_compare(struct tasks *tasks, const struct system_processes *list, bool adopts);

/* The id of the stack in `frames`. */
uint32_t tasks_stack(struct tasks *tasks, enum stack_end end);
/* Records the sample with `frames` as its stack, unless it falls in a pause. */
bool tasks_sample(struct tasks *tasks, struct thread *thread, struct record_sample sample,
                  enum stack_end end);
