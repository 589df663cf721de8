/* The events that the kernel defines for every CPU. Any thread. */
#pragma once

#include "stream/kinds.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct generic_event {
    char name[40]; /* As perf spells it. */
    uint32_t type;
    uint64_t config;
    enum event_unit unit;
    bool needs_kernel;
    char description[96];
};

/* Counts from 0, and is false past the last. */
bool perf_events_generic_at(size_t index, struct generic_event *event);
bool perf_events_name_generic(uint32_t type, uint64_t config, struct generic_event *event);
