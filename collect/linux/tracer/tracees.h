/* The state of the tracer process, and its messages to the collector. It has one thread. */
#pragma once

#include "linux/cpu_usage.h"
#include "linux/tracer/protocol.h"

#include <uthash.h>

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
    uint64_t maps_read_ns;
    uint64_t maps_cost_ns;
    size_t tracee_count;
    bool may_have_changed;
    bool is_stopped;
    UT_hash_handle hh;
};

#define SLEEP_SITE_COUNT 8

struct position {
    uint64_t stack_pointer;
    uint64_t instruction_pointer;
};

struct tracee {
    uint32_t tid;
    struct traced_process *process;
    struct procfs_stat stat; /* At the latest look. */
    /* Opening these costs more than reading them, so they stay open while it is busy. Or -1. */
    int stat_fd;
    int schedstat_fd;
    bool is_interrupted;
    bool has_stopped;
    bool is_sampled;
    uint64_t active_ns;   /* When it was last seen running. */
    uint64_t counted_ns;  /* Its CPU time when that was last read. */
    uint64_t unspent_ns;  /* Collected CPU time that no sample carries yet. */
    uint64_t stack_end;   /* Of the stack that it usually runs on; 0 if not known. */
    uint64_t transfer_ns; /* When it was last seen in a long transfer; 0 for never. */
    uint64_t sleep_count;
    struct position sleep_sites[SLEEP_SITE_COUNT]; /* The latest places where it was asleep. */
    size_t sleep_site_count;
    uint64_t run_count; /* Its turns on a CPU, when it was interrupted. */
    uint64_t first_repeat_ns;
    uint64_t last_repeat_ns;
    UT_hash_handle hh;
};

struct tracer {
    struct tracer_setup setup;
    struct traced_process *processes;
    struct tracee *tracees;
    struct buffer outgoing;
    bool is_urgent; /* Some of `outgoing` is. */
    struct buffer stacks;
    bool is_sampling;
    uint64_t orphaned_ns; /* CPU time of threads that ended before they were ever sampled. */
    uint64_t lost_samples;
    uint64_t tick_count;
};

struct tracee *tracees_find(struct tracer *tracer, uint32_t tid);
struct tracee *tracees_add(struct tracer *tracer, uint32_t pid, uint32_t tid);
/* The last one takes its process with it. */
void tracees_remove(struct tracer *tracer, struct tracee *tracee);
void tracees_keep_files(struct tracee *tracee, bool keeps);
bool tracees_read_stat(struct tracee *tracee);
bool tracees_read_usage(const struct tracee *tracee, struct thread_usage *usage);
void tracees_note_sleep(struct tracee *tracee, struct position site);
/* At a stop that we asked for. A thread that has been woken counts as running while it waits for a
 * CPU, but a sample of it would charge its work to the call that it slept in. */
bool tracees_was_only_woken(const struct tracee *tracee, struct position where);
/* Adds the CPU time used since the last call to `unspent_ns`, if sampling is on. */
void tracees_count_cpu(const struct tracer *tracer, struct tracee *tracee);

/* Fills in the ids and, unless it is set, the time. `tracee` may be NULL. `parts` are as many as
 * the message has sizes. */
void tracees_send(struct tracer *tracer, const struct tracee *tracee, struct tracer_message message,
                  const void *const *parts);
