/* --resume-at and --pause-at, by sampled stacks. A module is searched for the functions when it is
 * first in a stack. Collector thread. */
#pragma once

#include "control/named_function.h"
#include "control/run_plan.h"
#include "windows/process/modules.h"

struct triggers {
    struct run_output output;
    const struct modules *modules;
    struct named_function functions[TRIGGER_COUNT]; /* One that was not asked for has no name. */
    bool has_fired[TRIGGER_COUNT];
    bool has_warned[TRIGGER_COUNT];
    struct id_map searched; /* Modules. */
};

void triggers_init(struct triggers *triggers, const struct run_plan *plan, struct run_output output,
                   const struct modules *modules);
/* Changes the phase if the thread has entered one. `was_inside` starts at 0, and is its own. */
void triggers_check(struct triggers *triggers, struct call_stack stack, uint32_t *was_inside,
                    uint64_t time_ns);
/* Warns of a function that has not been found, or at the end entered. False if one is not found. */
bool triggers_tell(struct triggers *triggers, bool is_end);
void triggers_free(struct triggers *triggers);
