/* Stacks from Intel's LBR in its call-stack mode, in which the CPU keeps the innermost 16 or 32
 * calls of user code that have not returned. Collector thread. */
#pragma once

#include "abi/perf_records.h"
#include "recording/call_stack.h"
#include "unwind/address_space.h"

/* `frames` are those of an unwound stack, with the first user frame at `innermost`. If the stack is
 * truncated, and the record agrees with it and goes further, this adds the further callers. Returns
 * how the stack ends. */
enum stack_end call_records_complete(call_frames *frames, size_t innermost, enum stack_end end,
                                     const struct address_space *space,
                                     const struct perf_event_attr *attr,
                                     const struct perf_record *record);
/* The same for a chain of frame pointers. That may have skipped callers, so the record replaces it
 * if it reaches the root, or is no shorter. False if it does not. */
bool call_records_replace_chain(call_frames *frames, size_t innermost, enum stack_end *end,
                                const struct address_space *space,
                                const struct perf_event_attr *attr,
                                const struct perf_record *record);
