/* What the tracer process and the collector say to each other: commands over a socket, and messages
 * through a ring. Both are the same program, so the structs go as they are.
 *
 * The tracer is a process, in a session of its own, because a tracee waits for its tracer at every
 * signal: were that one of our threads, Ctrl-Z or a SIGSTOP for us would freeze the target. It
 * exits when the socket closes, which is also the one way to detach without waking sleepers. It
 * stays longer only for a system call that it is carrying on. */
#pragma once

#include "linux/proc/cpu_usage.h"
#include "linux/ptrace/tracer/message_ring.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One byte each. */
enum tracer_command {
    TRACER_RESUME = 'r',
    TRACER_PAUSE = 'p',
    TRACER_WRITE = 'w', /* The ring has room again. */
};

enum tracer_event {
    TRACER_REFUSED, /* With an errno as `status`. */
    TRACER_READY,   /* All the others are seized. */
    TRACER_FORK,    /* With the parent's ids. */
    TRACER_EXEC,    /* With `name`. */
    TRACER_MAPS,    /* The executable lines of the maps file follow. */
    TRACER_SAMPLE,  /* The register set, the stack, the second stack and the reading follow. */
    TRACER_STOPPED, /* Or, with `status` 0, continued. */
    TRACER_THREAD_EXIT,
    TRACER_PROCESS_EXIT, /* With its wait status, and its CPU time as `amount`. */
    TRACER_LOSS,         /* `amount` samples. */
    TRACER_HARM, /* An enum tracer_harm. The call's number is `amount`; it may have a name. */
    TRACER_LEAK_CHECKER,
    TRACER_STAYS, /* After the run, for the sake of this thread's call, which is in `name`. */
};

enum tracer_harm {
    HARM_CUT_BY_SAMPLE, /* The thread is not interrupted again. */
    HARM_CUT_BY_SIGNAL,
    HARM_LATE_TIMEOUT,
    HARM_COUNT,
};

struct tracer_message {
    enum tracer_event event;
    uint32_t pid;
    uint32_t tid;
    uint32_t parent_pid;
    uint32_t parent_tid;
    uint32_t cpu;
    int status;
    bool is_in_call;   /* A sample. */
    uint32_t sizes[4]; /* Of the parts that follow. */
    uint64_t monotonic_ns;
    uint64_t amount; /* A sample's weight. */
    uint64_t second_stack_address;
    struct thread_usage usage; /* At either exit. */
    char name[16];
};

struct tracer_setup {
    int socket_fd;
    struct message_ring *ring;
    /* An eventfd that wakes the collector, for what cannot wait for its next tick. Waking it for
     * each sample would cost more than unwinding the sample. */
    int bell_fd;
    const uint32_t *pids;
    size_t pid_count;
    uint64_t period_ns;
    bool copies_stacks;
    bool follows_children;
    bool awaits_exec;               /* Nothing is sampled before the first exec. */
    struct runtime_table *runtimes; /* Shared with the collector. May be NULL. */
};

/* In the child of a fork. */
_Noreturn void tracer_run(const struct tracer_setup *setup);
