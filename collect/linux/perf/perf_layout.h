/* Chooses where the events are opened. The kernel lets threads inherit an event only if it is bound
 * to one CPU, so a new thread pays for each event on each CPU, and so does each descriptor of a
 * thread that exists. That sees every thread from its first instruction, and is used while it is
 * affordable. On a large machine it is kept to the CPUs that the target may use. Failing that, each
 * thread gets events of its own (perf_threads.h). Collector thread. */
#pragma once

#include "linux/perf/perf_threads.h"

/* Starts zeroed but for the first group of `threads`. */
struct perf_layout {
    struct perf_threads threads;
    /* At the start of the stretch over which short threads are counted. */
    uint64_t since_ns;
    struct target_work work;
};

/* Adds the plan's sources to the set, and opens them for the capture's processes or the system. */
bool perf_layout_open(struct perf_layout *layout, const struct perf_plan *plan, bool awaits_exec,
                      struct error *error);
/* Each tick. Gives up inheritance when the target makes many short threads. */
void perf_layout_adjust(struct perf_layout *layout);
/* Now and then, for it reads every thread's counts. Gives up inheritance when the target has run on
 * a CPU that has no events. */
void perf_layout_check_cpus(struct perf_layout *layout);
