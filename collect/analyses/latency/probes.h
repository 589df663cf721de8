/* The breakpoints that time a function. One is on its entry. A thread has only three more, so they
 * go on the function's returns if it has so few and leaves in no other way. Otherwise they go on
 * the places that it returns to, which its entries reveal. Collector thread. */
#pragma once

#include "control/named_function.h"
#include "linux/perf/breakpoints.h"

#define BREAKPOINTS_OF_A_THREAD 4

enum probe_group {
    PROBE_ENTRIES,
    PROBE_ENDS,
};

struct probe_end {
    uint64_t address;
    uint64_t calls;    /* For a caller: how many have come from it. */
    uint64_t armed_ns; /* 0 if it is not. */
};

/* One copy of a function, in a process and in the children that it forks. */
struct probe {
    size_t function;
    uint32_t pid;
    uint64_t born_ns;
    uint64_t entry;
    ARRAY(struct probe_end) returns, callers;
    bool uses_callers, has_only_returns, is_armed;
    unsigned changes; /* Of `uses_callers`. */
};

/* Starts zeroed but for the first two. */
struct probes {
    struct breakpoints *breakpoints;
    struct tasks *tasks;
    ARRAY(struct probe) all;
    size_t room; /* For the ends of each. */
    bool has_news;
    struct error failure; /* The latest; its cause is empty if there was none. */
};

/* It is not armed yet. Nothing happens if the process has it already. */
void probes_add(struct probes *probes, size_t index, const struct named_function *function,
                const struct process *process, int fd, const struct function_site *site,
                uint64_t runtime_address);
/* The one whose entry that is, or NULL. */
struct probe *probes_find(const struct probes *probes, uint32_t pid, uint64_t address);
void probe_note_caller(struct probes *probes, struct probe *probe, uint64_t return_address);
/* Whether a call with that return address will be seen to end, as far as is known. */
bool probe_covers(const struct probe *probe, uint64_t return_address);
/* Has the function's probes watch the other kind of end, where that may see more. */
void probes_try_other_ends(struct probes *probes, size_t function);
/* Outside a drain: arms the probes of the function, or of all with SIZE_MAX, and their busiest
 * callers. */
void probes_arm(struct probes *probes, size_t function, uint64_t time_ns);
void probes_disarm(struct probes *probes);
/* Forgets those whose breakpoints no thread has any more. */
void probes_sweep(struct probes *probes);
void probes_free(struct probes *probes);
