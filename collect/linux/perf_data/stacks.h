/* A recorded sample's stack: from the kernel's call chains, or by unwinding its copy of the user
 * stack. One thread. */
#pragma once

#include "linux/perf_data/replay.h"

/* Returns the stack's id. */
uint32_t stacks_record(struct replay *replay, struct thread *thread,
                       const struct perf_event_attr *attr, uint16_t misc,
                       const struct perf_record *record);
/* Whether the event's samples tell who called their user code. */
bool stacks_have_copies(const struct perf_event_attr *attr);
bool stacks_have_user_chains(const struct perf_event_attr *attr);
