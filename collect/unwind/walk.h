/* The state of one walk up a stack, shared by the ways of taking a step. It borrows the snapshot
 * and the address space. Collector thread. */
#pragma once

#include "unwind/tables/unwind_table.h"
#include "unwind/unwinder.h"

struct registers {
    uint64_t values[SNAPSHOT_REGISTER_COUNT];
    uint64_t known; /* A bit for each. */
};

#define WALK_SLOT_COUNT 64

struct walk {
    const struct snapshot *snapshot;
    const struct address_space *space;
    const struct processor *processor;
    struct generated_code *generated;
    enum rule_use first_use;
    uint64_t address_mask; /* Clears the signature of a return address. */

    struct unwind_frame *frames;
    size_t count;
    /* For each of the first frames, where the fast path last found its return address. */
    uint64_t *return_slots;

    /* Of the last frame. Where the stack pointer is not known, its value is still a lower bound. */
    struct registers registers;
    bool is_caller; /* It stands in a call, rather than at an interrupted instruction. */
    const struct unwind_rule *rule;

    /* Once the walk has gone on to another stack: how much of the first it had used. */
    uint64_t first_stack_size;
    /* The stack pointer of the Go code that called C, where a callback or the snapshot gives it. */
    uint64_t goroutine_stack_pointer;
    bool has_met_cgo;
    /* `count` after the latest step by a frame record out of code with no unwind data. */
    size_t generated_record_count;

    enum stack_end end;
    bool has_left_copy;
    bool has_unusual_step; /* By any rule but a simple one. */
    bool is_on_chain;      /* The kernel's, which has return addresses and no registers. */
    uint64_t unmapped_address;
};

static inline bool registers_know(const struct registers *registers, unsigned number)
{
    return registers->known >> number & 1;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= 1ULL << number;
}

static inline uint64_t walk_offset(const struct unwind_frame *frame)
{
    return frame->runtime_address - frame->mapping->start + frame->mapping->offset;
}

/* Always false, for a step to return. */
static inline bool walk_end(struct walk *walk, enum stack_end end)
{
    walk->end = end;
    return false;
}

/* Notes that the last frame's caller is on another stack than the snapshot's. */
void walk_leave_stack(struct walk *walk);

/* These two leave the walk as it is. */
bool walk_peek(const struct walk *walk, uint64_t address, uint64_t *word);
/* The frame of the call that returns to the address, and its rule; NULL if there can be none. */
const struct unwind_rule *walk_find_caller(const struct walk *walk, uint64_t return_address,
                                           struct unwind_frame *frame);

/* These two end the walk when they return false. */
/* Adds the frame that walk->registers now describe. */
bool walk_enter(struct walk *walk, uint64_t address, enum rule_use use);
/* Moves to the caller, given its registers as the frame's rule restores them. */
bool walk_return(struct walk *walk, const struct registers *caller);

/* Whether the address is a slot that an epilogue has popped. Unwind data goes on naming the slot,
 * which is no longer in the copy, while the register already holds the value again. */
bool walk_is_popped(const struct walk *walk, uint64_t address);
