#include "unwind/tables/entry_steps.h"

#include "base/byte_reader.h"

#include <dwarf.h>

/* A letter for each operand: a digit is that many bytes, n a LEB128 number, b a counted block. */
static const char *operands_of(uint8_t opcode)
{
    static const char *const operands[] = {
        [DW_CFA_set_loc] = "8",
        [DW_CFA_advance_loc1] = "1",
        [DW_CFA_advance_loc2] = "2",
        [DW_CFA_advance_loc4] = "4",
        [DW_CFA_offset_extended] = "nn",
        [DW_CFA_restore_extended] = "n",
        [DW_CFA_undefined] = "n",
        [DW_CFA_same_value] = "n",
        [DW_CFA_register] = "nn",
        [DW_CFA_def_cfa] = "nn",
        [DW_CFA_def_cfa_register] = "n",
        [DW_CFA_def_cfa_offset] = "n",
        [DW_CFA_def_cfa_expression] = "b",
        [DW_CFA_expression] = "nb",
        [DW_CFA_offset_extended_sf] = "nn",
        [DW_CFA_def_cfa_sf] = "nn",
        [DW_CFA_def_cfa_offset_sf] = "n",
        [DW_CFA_val_offset] = "nn",
        [DW_CFA_val_offset_sf] = "nn",
        [DW_CFA_val_expression] = "nb",
        [DW_CFA_GNU_args_size] = "n",
    };
    if ((opcode & 0xc0) == DW_CFA_offset)
        return "n";
    return opcode < COUNT_OF(operands) && operands[opcode] ? operands[opcode] : "";
}

bool entry_steps_take(struct bytes *instructions, struct entry_step *step)
{
    if (!instructions->size)
        return false;
    uint8_t opcode = *instructions->data;
    *step = (struct entry_step){instructions->data,
                                (opcode & 0xc0) == DW_CFA_advance_loc ? opcode & 0x3f : 0};
    *instructions = bytes_from(*instructions, 1);
    for (const char *operand = operands_of(opcode); *operand; operand++) {
        uint64_t size = (uint64_t)(*operand - '0');
        if (*operand > '9' && !bytes_take_varint(instructions, &size))
            return false;
        if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4)
            step->advance = bytes_number_at(*instructions, 0, size);
        *instructions = bytes_from(*instructions, *operand == 'n' ? 0 : size);
    }
    return true;
}

/* An expression may depend on the address, as that of a PLT does. */
static bool is_plain(struct entry_step step)
{
    return *step.opcode != DW_CFA_set_loc && *step.opcode != DW_CFA_def_cfa_expression;
}

struct linked_range entry_steps_row(const struct frame_entry *entry, uint64_t linked_address)
{
    const struct linked_range alone = {linked_address, linked_address + 1};
    struct linked_range row = entry->code;
    struct entry_step step;
    for (struct bytes rest = entry->initial_instructions; entry_steps_take(&rest, &step);)
        if (!is_plain(step) || step.advance)
            return alone;
    for (struct bytes rest = entry->instructions; entry_steps_take(&rest, &step);) {
        if (!is_plain(step))
            return alone;
        uint64_t next = row.start + step.advance * entry->code_alignment;
        if (next > linked_address)
            return (struct linked_range){row.start, MIN(next, row.end)};
        row.start = next;
    }
    return row;
}
