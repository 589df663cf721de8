/* The machine's processes, for choosing a target. One implementation for each operating system.
 * Collector thread. */
#pragma once

#include "base/array.h"
#include "base/id_map.h"
#include "outlet.h"
#include "stream/options.h"

struct attach_list {
    ARRAY(uint32_t) pids;
    size_t left_out_count;
    struct error left_out; /* Why the first of them was. */
};

/* Starts zeroed. */
struct process_lister {
    struct id_map cpu_ms; /* By pid and start time; one more than the CPU time last seen. */
    uint64_t listed_ns;
};

/* Adds the processes that the options' PIDs and names mean. Fails only when none is left. */
bool processes_find(const struct options *options, struct attach_list *found, struct error *error);
/* Tells the front end of every process, the busiest first. */
void processes_list(struct process_lister *lister, struct outlet *outlet);
/* Adds names of the target's functions that suit what has been typed. */
void processes_complete_function(const struct options *options, const char *text,
                                 struct strings *names);
