/* The state of the tracer process, and its messages to the collector. It has one thread. */
#pragma once

#include "linux/proc/cpu_usage.h"
#include "linux/ptrace/tracer/protocol.h"
#include "runtimes/runtime_table.h"

#include <uthash.h>

/* With more threads than this, nothing is done for each of them at each sample. */
#define CROWD_SIZE 256

struct region {
    uint64_t start;
    uint64_t end;
    bool is_executable;
    bool is_stack; /* The main stack, or memory above a guard page. */
};

struct traced_process {
    uint32_t pid;
    ARRAY(struct region) regions; /* All that can be read. */
    struct buffer code_lines;     /* As last sent. */
    uint64_t main_stack_end;
    uint64_t exec_ns; /* 0 if we have seen none. */
    uint64_t maps_read_ns;
    uint64_t maps_cost_ns;
    uint64_t ignored_signal_ns; /* When one was last delivered. */
    uint64_t clock_ns;          /* Its CPU time at the latest count of looks.c; or 0. */
    size_t tracee_count;
    bool may_have_changed;
    bool is_stopped;
    UT_hash_handle hh;
};

struct position {
    uint64_t stack_pointer;
    uint64_t instruction_pointer;
};

/* Room for any architecture's. */
struct register_set {
    uint64_t words[40];
    size_t size;
    struct position where;
};

struct traced_call {
    int64_t number;
    uint64_t arguments[6];
    struct position where; /* Just after its instruction. */
    uint8_t word_size;
};

/* A call of ours that does some of what is left of the program's. */
struct call_step {
    struct traced_call call;
    uint64_t size;           /* Its result if it does all that it is asked. */
    uint64_t length_address; /* If not 0, its result belongs to the msg_len there. */
    bool starts_over;        /* Its result replaces what was done. */
};

/* Kept by restart.c. */
struct restart {
    bool is_watched;
    bool is_in_call;               /* Only known while it is watched. */
    struct register_set registers; /* On the way into that call. */
    uint64_t watch_until_ns;
    uint64_t cost_until_ns; /* When the calls so far will have been paid for. */

    enum {
        RESTART_NONE,
        RESTART_PREPARED, /* The registers are set for `step`. */
        RESTART_RUNNING,
    } stage;
    struct traced_call call; /* The program's own. */
    struct call_step step;
    uint64_t entered_ns; /* No earlier than it really was, so that no timeout comes too soon. */
    uint64_t deadline_ns;
    uint64_t done;
    int64_t last_result;
    int64_t timeout_result;
    bool is_older_than_run;
    /* The call is reported, once, when it is known to have a timeout that a signal has moved. */
    bool may_have_timeout, has_loose_timeout, was_signalled;
    bool was_interrupted; /* By us, in this call or step. */

    struct traced_call handled_call; /* Kept by call_registers.c, as is the next. */
    int64_t handled_result;
};

/* The latest sleep that a look found it in. */
struct sleep {
    uint64_t seen_ns;
    uint64_t run_count;
    uint64_t count;         /* Its number among the thread's sleeps; 0 until that is known. */
    bool is_older_than_run; /* Or might be: the thread has not been seen to run. */
    uint64_t cpu_ns;
};

/* The look at which it was interrupted. */
struct look {
    struct thread_usage usage;
    uint64_t due_ns;
    uint64_t taken_ns;
    bool shares_cpu; /* With us. */
};

struct tracee {
    uint32_t tid;
    struct traced_process *process;
    struct procfs_stat stat; /* At the latest look. */
    /* Opening these costs more than reading them, so they stay open while it is busy. Or -1. */
    int stat_fd;
    int schedstat_fd;
    bool is_interrupted;
    bool is_spared;            /* An interrupt has harmed it, so it gets no other. */
    bool is_listening;         /* In a group stop. */
    bool may_have_lost_signal; /* To another thread, after it was woken by it. */
    bool is_sampled;
    bool is_warm;                   /* It is in the tracer's list of those. */
    uint64_t active_ns;             /* When it was last seen running. */
    uint64_t seen_cpu_ns;           /* At the latest look. */
    uint64_t counted_ns;            /* Its CPU time when that was last read. */
    uint64_t unspent_ns;            /* Collected CPU time that no sample carries yet. */
    uint64_t call_ns;               /* The same, inside watched calls. */
    uint64_t stack_end;             /* Of the stack that it usually runs on; 0 if not known. */
    uint64_t stopped_stack_pointer; /* At its latest stop. */
    struct look look;
    struct sleep sleep;
    struct sleep earlier_sleep; /* The latest before that one whose number is known. */
    struct restart restart;
    struct tracee *prev, *next; /* Among the warm ones. */
    UT_hash_handle hh;
};

/* Kept by looks.c. Among a crowd, sleepers are looked at for as much CPU time as the warm threads
 * leave unexplained. */
struct search {
    uint64_t next_count_ns;
    uint64_t next_unowed_ns; /* Of a look that no CPU time has asked for. */
    uint64_t used_ns, explained_ns, paid_ns;
    uint64_t owed_looks;
};

struct tracer {
    struct tracer_setup setup;
    struct traced_process *processes;
    struct tracee *tracees;
    struct tracee *warm;      /* Those that have run lately, and are looked at every period. */
    struct tracee *next_cold; /* Whose turn it is, of the others. NULL for the first. */
    struct search search;
    uint64_t sweep_ns; /* When to look for stops whose signal was merged with another; or 0. */
    uint64_t sweep_cost_ns;
    uint64_t unasked_stop_ns; /* When a thread last stopped or ended other than at our interrupt. */
    bool expects_stop;        /* A thread has been interrupted since our latest sleep. */
    struct buffer outgoing;
    size_t sent_size; /* Of `outgoing`. Less than half of it, so 0 if it is empty. */
    bool is_urgent;   /* Some of `outgoing` is. */
    struct buffer stacks;
    struct runtime_reader runtime_reader;
    struct buffer reading;
    bool is_sampling;
    uint64_t left_ns; /* When the run ended, or 0. Each tracee is then let go at its next stop. */
    bool is_hurried;  /* We have been told to leave at once. */
    bool has_met_leak_checker;
    uint64_t next_deadline_ns; /* No restarted call has an earlier one. */
    uint64_t orphaned_ns;      /* CPU time of ended threads that no sample carried. */
    uint64_t lost_samples;
    bool times_wakes; /* A thread that we interrupted shares our CPU. */
    int schedstat_fd; /* Our own. */
    struct thread_usage own_usage;
    uint64_t woken_ns; /* When our latest sleep ended, however long we then waited for a CPU. */
};

struct tracee *tracees_find(struct tracer *tracer, uint32_t tid);
struct tracee *tracees_add(struct tracer *tracer, uint32_t pid, uint32_t tid);
/* The last one takes its process with it. */
void tracees_remove(struct tracer *tracer, struct tracee *tracee);
void tracees_note_activity(struct tracer *tracer, struct tracee *tracee, uint64_t now_ns);
void tracees_make_cold(struct tracer *tracer, struct tracee *tracee);
bool tracees_are_crowd(const struct tracer *tracer);
void tracees_keep_files(struct tracee *tracee, bool keeps);
bool tracees_read_stat(struct tracee *tracee);
bool tracees_read_usage(const struct tracee *tracee, struct thread_usage *usage);
/* Zeroed for a thread that has gone. */
struct procfs_status tracees_status(uint32_t tid);
void tracees_read_own_usage(struct tracer *tracer);
/* Of one that is stopped. */
bool tracees_read_registers(const struct tracee *tracee, struct register_set *registers);
/* False unless all of it was read. */
bool tracees_read_memory(const struct tracee *tracee, uint64_t address, void *out, size_t size);
/* Adds the CPU time used since the last call to `unspent_ns` or `call_ns`, if sampling is on. */
void tracees_count_cpu(const struct tracer *tracer, struct tracee *tracee);
/* The same, from counts that have just been read. */
void tracees_count_usage(const struct tracer *tracer, struct tracee *tracee,
                         struct thread_usage usage);

/* True while so much waits for the collector that no more samples are kept. */
bool tracees_is_backlog_full(const struct tracer *tracer);
/* Reports the samples that were lost since the last call. */
void tracees_send_loss(struct tracer *tracer);
/* Fills in the ids and, unless it is set, the time. `tracee` may be NULL. `parts` are as many as
 * the message has sizes. */
void tracees_send(struct tracer *tracer, const struct tracee *tracee, struct tracer_message message,
                  const void *const *parts);
