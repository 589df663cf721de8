/* A thread's calls at one moment, as they are recorded. */
#pragma once

#include "base/array.h"
#include "stream/kinds.h"

#include <stdbool.h>
#include <stdint.h>

/* What tells one frame from another. Module 0 stands for an address in no mapping. */
struct frame_key {
    uint32_t module;
    uint64_t offset;
};

struct call_frame {
    struct frame_key key;
    uint64_t stack_pointer; /* While this frame's code ran. 0 where that is not known. */
};

/* Room for the frames of one stack at a time. A zeroed one is empty and ready. */
typedef ARRAY(struct call_frame) call_frames;

struct call_stack {
    const struct call_frame *frames; /* Innermost first. Borrowed from a call_frames. */
    size_t count;
    enum stack_end end;
    uint64_t needed_size; /* As in struct unwind_result; 0 if nothing was copied. */
    bool may_need_chain, may_need_registers; /* Likewise. */
};

static inline struct call_stack call_stack_of(const call_frames *frames, enum stack_end end)
{
    return (struct call_stack){frames->items, frames->count, end};
}

/* A line in a function of a runtime's language. */
struct source_frame {
    enum language language;
    const char *function;
    const char *file; /* Empty for what the runtime does on its own account. */
    uint32_t first_line;
    uint32_t line;
};
