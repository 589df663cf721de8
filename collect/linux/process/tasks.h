/* The processes and threads being followed, with their mappings. The samplers report what happens
 * to them, in time order; repeating a report does no harm. Pointers stay valid until the next
 * report or sweep. Collector thread. */
#pragma once

#include "linux/proc/cpu_usage.h"
#include "linux/process/modules.h"

#include <uthash.h>

#define TASK_NAME_SIZE 64
#define THREAD_NAME_SIZE 256

struct thread {
    uint32_t tid;
    uint32_t id; /* 0 until it is announced. */
    struct process *process;
    char name[THREAD_NAME_SIZE];
    char kernel_name[TASK_NAME_SIZE];
    uint32_t inner_tid; /* 0 until tasks_inner_tid() has been asked. */
    /* Kept by thread_names.c, for a runtime that has names of its own. */
    unsigned searched_stacks;
    uint64_t next_naming_ns;
    uint64_t born_ns;
    bool has_exited;
    bool has_just_run;          /* Since the latest tasks_sweep(). */
    bool is_in_exec;            /* The registers may still be those of the program that it was. */
    bool is_in_call;            /* Kept by open_calls.c. */
    uint64_t next_hole_ns;      /* Kept by stack_holes.c. */
    struct thread *prev, *next; /* In its process. */
    UT_hash_handle hh;
};

struct process {
    uint32_t pid;
    uint32_t id; /* 0 until it is announced. */
    uint32_t parent_id;
    char name[TASK_NAME_SIZE];
    char container[TASK_NAME_SIZE];
    char *command;
    uint64_t born_ns;
    bool is_crowded;
    bool has_old_stat;    /* Only its CPU time was read the last time. */
    uint64_t start_ticks; /* 0 until /proc has been read. */
    bool is_root;
    bool is_program; /* More than the brief copy of its parent between fork and exec. */
    bool needs_command;
    bool is_stopped;
    char state; /* Its first thread's, at the latest tasks_read_usage(); 0 if that is in doubt. */
    bool is_missing;      /* It was found to have ended, before its exit was reported. */
    bool is_out_of_sight; /* It lives on where the sampler cannot follow. */
    uint64_t maps_read_ns;
    /* Kept by process_maps.c, on the monotonic clock. */
    uint64_t maps_checked_ns;
    uint64_t maps_check_due_ns; /* 0 if none is needed. */

    struct thread *threads;
    size_t live_thread_count;
    uint64_t thread_exit_ns; /* Of the latest. */
    struct address_space space;
    uint32_t anonymous_module;
    uint32_t runtime; /* As in struct runtime_use, like the next. Set by whoever finds one. */
    uint64_t runtime_bias;
    struct runtime_process *compiling; /* Kept by whoever is told of runtimes. */
    /* Kept by capture.c: its samples' walks, and those that its own copy left where Go calls C. */
    uint64_t walk_count, cgo_walk_count;
    struct cpu_usage usage;
    UT_hash_handle hh;
};

/* Starts zeroed but for the first group. */
struct tasks {
    struct sink *sink;
    struct modules *modules;
    bool follows_children;
    bool announces_idle; /* False for a whole system, most of whose tasks never run. */
    /* A CPU's events, unlike a thread's, go on sampling it after its exit has been reported. It is
     * then kept, with its process, until it has not run from one sweep to the next. */
    bool samples_dying;
    bool is_replay; /* The tasks are those of a recording, so /proc knows nothing of them. */
    /* Told of each mapping of a module that is new to the process. May be NULL. */
    void (*on_map)(void *context, struct process *process, const struct mapping *mapping);
    /* Told when a process has inherited a runtime, or lost it by an exec or its end. */
    void (*on_runtime)(void *context, struct process *process);
    void *context;

    struct process *processes;
    struct thread *threads;
    uint32_t process_ids;
    uint32_t thread_ids;
    struct cpu_reading used;
    bool is_hurried;   /* Programs come and go so fast that looking at each in /proc slows them. */
    bool missed_usage; /* A process was gone before its final CPU time could be read. */
    uint64_t exited_threads; /* A thread that calls exec lives on. */
    uint64_t execs;
    unsigned usage_reads;
    uint64_t usage_read_ns;
    uint64_t maps_checks_paid_ns; /* Kept by process_maps.c. */
    bool has_told_of_limit;
};

struct process *tasks_process(struct tasks *tasks, uint32_t pid);
struct thread *tasks_thread(struct tasks *tasks, uint32_t tid);
/* A process that exists already, from /proc, without its threads or mappings. */
struct process *tasks_adopt(struct tasks *tasks, uint32_t pid, uint64_t time_ns);
/* Finds the thread, or adds it with its name from /proc. */
struct thread *tasks_require_thread(struct tasks *tasks, struct process *process, uint32_t tid,
                                    uint64_t time_ns);
/* Gives the thread and its process their ids and records, if they have none yet. */
uint32_t tasks_announce(struct tasks *tasks, struct thread *thread);
/* As its own process numbers it. */
uint32_t tasks_inner_tid(struct thread *thread);

void tasks_fork(struct tasks *tasks, uint32_t parent_pid, uint32_t parent_tid, uint32_t pid,
                uint32_t tid, uint64_t time_ns);
void tasks_exec(struct tasks *tasks, struct process *process, const char *name, uint64_t time_ns);
void tasks_read_command(struct tasks *tasks, struct process *process);
/* With the kernel's name. A longer one from the runtime stays while this is the start of it. */
void tasks_rename(struct tasks *tasks, struct thread *thread, const char *name);
void tasks_show_name(struct tasks *tasks, struct thread *thread, const char *name);
void tasks_rename_process(struct tasks *tasks, struct process *process, const char *name);
void tasks_end_thread(struct tasks *tasks, struct thread *thread, uint64_t time_ns);
/* `wait_status` is as from waitpid, or NULL if it is not known. */
void tasks_end_process(struct tasks *tasks, struct process *process, const int *wait_status,
                       uint64_t time_ns);

/* These four are in process_maps.c. */
void tasks_map(struct tasks *tasks, struct process *process, const struct procfs_mapping *mapped);
/* From the text of a maps file, which is cut up. */
void tasks_map_all(struct tasks *tasks, struct process *process, char *maps);
void tasks_read_maps(struct tasks *tasks, struct process *process);
/* Part of tasks_sweep(). */
void tasks_sweep_maps(struct tasks *tasks);

/* Brings `used`, and the state of each process, up to date. A rough reading mostly takes
 * only the CPU time of a process that is plainly running, and its split comes later. */
void tasks_read_usage(struct tasks *tasks, bool is_rough);
/* After a drain: announces what has lasted, forgets threads that have exited, and closes files that
 * nobody maps. */
void tasks_sweep(struct tasks *tasks);
void tasks_free(struct tasks *tasks);

/* How often a thread has ended or left its program. */
static inline uint64_t tasks_exits_and_execs(const struct tasks *tasks)
{
    return tasks->exited_threads + tasks->execs;
}
