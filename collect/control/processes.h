/* The machine's processes, for choosing a target. Collector thread. */
#pragma once

#include "base/array.h"
#include "base/id_map.h"
#include "stream/options.h"
#include "stream/sink.h"

struct attach_list {
    ARRAY(uint32_t) pids;
    size_t left_out_count;
    struct error left_out; /* Why the first of them was. */
    char name[64];         /* Of them all, such as a service's; may be empty. */
    char why[160];         /* For --suspect. */
};

/* Starts zeroed. */
struct process_lister {
    struct id_map cpu_ms;  /* By pid and start time; one more than the CPU time last seen. */
    struct id_map disk_kb; /* The same by pid, modulo its width. */
    uint64_t listed_ns;
};

/* Adds the processes that the options' PIDs and names mean. Fails only when none is left. */
bool processes_find(const struct options *options, struct attach_list *found, struct error *error);
void attach_list_add(struct attach_list *found, uint32_t pid);
/* Warns of those that were left out, and returns the target's description, for the caller to free.
 */
char *attach_list_announce(const struct attach_list *list, const char *first_name,
                           struct sink *sink);
/* Tells the front end what the next part of a flight recording is to attach to. */
void attach_list_hand_over(const struct attach_list *list, uint32_t launched_pid,
                           struct sink *sink);
/* Thousandths of a CPU since the list before, or for a new process since it started. Times are by
 * the clock of `listed_ns`. */
uint32_t process_lister_measure(const struct process_lister *before, struct process_lister *now,
                                uint32_t pid, uint64_t started_ns, uint64_t cpu_ns);

/* The rest has one implementation for each operating system. */

bool processes_find_by_number(const char *text, struct attach_list *found, struct error *error);
bool processes_find_by_name(const char *name, struct attach_list *found, struct error *error);
/* For --service, --cgroup, --container and --suspect. */
bool processes_find_group(const struct options *options, struct attach_list *found,
                          struct error *error);
void processes_add_descendants(struct attach_list *found);
bool processes_is_open_to_us(uint32_t pid);
/* Tells the front end of every process, the busiest first. */
void processes_list(struct process_lister *lister, struct sink *sink);
/* Adds names of the target's functions that suit what has been typed. */
void processes_complete_function(const struct options *options, const char *text,
                                 struct strings *names);
