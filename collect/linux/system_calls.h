/* What a profiler needs to know of the system call that a thread is in. Any thread. */
#pragma once

#include "stream/kinds.h"

#include <stdbool.h>
#include <stdint.h>

struct system_call {
    int64_t number; /* -1 for a thread that is blocked outside any, as in a page fault. */
    uint64_t arguments[6];
    uint64_t stack_pointer;
    uint64_t instruction_pointer;
};

/* Of a thread that is asleep, without disturbing it. False for one that is not, with errno 0, or
 * that we may not look at. */
bool system_calls_read(uint32_t pid, uint32_t tid, struct system_call *call);
enum wait_reason system_calls_wait_reason(const struct system_call *call);
/* Interrupted, it returns with only part of its data moved. */
bool system_calls_is_long_transfer(const struct system_call *call);
/* Interrupted, it fails with EINTR although no handler ran, and it has done nothing yet. */
bool system_calls_can_repeat(const struct system_call *call);
/* For the calls that return 0 when their time is up: that time. 0 for none. */
uint64_t system_calls_timeout_ns(const struct system_call *call);
