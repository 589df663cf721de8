/* Passes over the instructions of an unwind entry, without carrying them out. Any thread. */
#pragma once

#include "unwind/tables/frame_section.h"

struct entry_step {
    const uint8_t *opcode;
    uint64_t advance; /* How far it moves on in the code, in units of the code's alignment. */
};

/* False at the end, or where an instruction is cut short. */
bool entry_steps_take(struct bytes *instructions, struct entry_step *step);
/* The code around the address that has the same rule, because no instruction applies within it. */
struct linked_range entry_steps_row(const struct frame_entry *entry, uint64_t linked_address);
