/* For triage: what Windows says of the target and its surroundings. Collector thread. */
#pragma once

#include "windows/process/tasks.h"

/* Starts zeroed. */
struct health {
    struct system_processes first; /* What the counts start from. */
    uint64_t first_busy_ns;
    uint64_t next_ns;
};

/* Puts a HEALTH record, if one is due. */
void health_read(struct health *health, struct tasks *tasks, bool is_last);
