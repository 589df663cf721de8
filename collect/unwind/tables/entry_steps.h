/* Passes over the instructions of an unwind entry, without carrying them out. Any thread. */
#pragma once

#include "unwind/tables/frame_section.h"

struct entry_step {
    const uint8_t *opcode;
    uint64_t advance; /* How far it moves on in the code, in units of the code's alignment. */
};

/* False at the end, or where an instruction is cut short. */
bool entry_steps_take(struct bytes *instructions, struct entry_step *step);

struct entry_row {
    struct linked_range code; /* That has the same rule. */
    uint64_t key;             /* Rows with one key have one rule, in any entry of a module. */
};

/* The one that has the address. */
struct entry_row entry_steps_row(const struct frame_entry *entry, uint64_t linked_address);
