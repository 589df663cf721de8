/* Finds named functions wherever they are mapped, and has its owner arm them. A launched program
 * waits for that as it loads its libraries. Collector thread. */
#pragma once

#include "analyses/triggers/library_gate.h"
#include "base/units.h"
#include "control/named_function.h"
#include "linux/sampling/capture.h"

/* By then a program has loaded the libraries that it is linked with. */
#define FUNCTION_SETTLING_NS (250 * NS_PER_MS)

struct new_mapping {
    uint32_t pid;
    struct mapping mapping;
};

/* Starts zeroed but for the first group. */
struct function_watch {
    struct analysis_host host;
    void *owner;
    /* These get an index in `functions`. The second is NULL where nothing can be armed, and may be
     * called again for what has been. */
    void (*on_found)(void *owner, size_t index);
    void (*arm)(void *owner, size_t index, const struct process *process,
                const struct function_site *site, uint64_t runtime_address);
    ARRAY(struct named_function *) functions; /* Borrowed. */

    bool is_held; /* The program cannot have run the code that is being armed. */
    ARRAY(struct new_mapping) unarmed;
    struct id_map searched; /* Modules. */
    struct library_gate gate;
    bool is_gated; /* The launched program is waiting for us to look at its libraries. */
};

bool function_watch_begins_at(const struct named_function *function, const struct process *process,
                              uint64_t runtime_address);
/* For a mapping of a module that is new to the process. */
void function_watch_note_module(struct function_watch *watch, const struct process *process,
                                const struct mapping *mapping);
/* Code was mapped at the address, perhaps where the same code has been before. */
void function_watch_note_address(struct function_watch *watch, const struct process *process,
                                 uint64_t runtime_address);
/* Fails for a name that means several functions. */
bool function_watch_start(struct function_watch *watch, struct error *error);
/* Before a drain, which then has all the mappings that the program is waiting with. */
void function_watch_take_gate(struct function_watch *watch);
/* After it: arms what has been mapped, and lets a program that was waiting go on. */
void function_watch_settle(struct function_watch *watch);
void function_watch_free(struct function_watch *watch);
