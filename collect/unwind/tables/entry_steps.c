#include "unwind/tables/entry_steps.h"

#include "base/byte_reader.h"

#include <dwarf.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define REMEMBERED_LIMIT 4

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

/* What the steps so far have said. The CFA's offset changes all the time, and each replaces the one
 * before, so it is kept apart. */
struct said {
    uint64_t hash, offset_hash;
};

struct sayings {
    struct said now, remembered[REMEMBERED_LIMIT];
    size_t depth;
};

/* False for a step whose effect is not followed here. */
static bool follow(struct sayings *sayings, struct entry_step step, const uint8_t *end)
{
    uint8_t opcode = *step.opcode;
    if (opcode == DW_CFA_remember_state) {
        if (sayings->depth == REMEMBERED_LIMIT)
            return false;
        sayings->remembered[sayings->depth++] = sayings->now;
    } else if (opcode == DW_CFA_restore_state) {
        if (!sayings->depth)
            return false;
        sayings->now = sayings->remembered[--sayings->depth];
    } else if (opcode == DW_CFA_def_cfa_offset) {
        sayings->now.offset_hash = XXH3_64bits(step.opcode, (size_t)(end - step.opcode));
    } else if (!step.advance && opcode != DW_CFA_nop && opcode != DW_CFA_GNU_args_size) {
        struct said *now = &sayings->now;
        now->hash = XXH3_64bits_withSeed(step.opcode, (size_t)(end - step.opcode), now->hash);
        if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
            opcode == DW_CFA_def_cfa_offset_sf)
            now->offset_hash = 0;
    }
    return is_plain(step);
}

struct entry_row entry_steps_row(const struct frame_entry *entry, uint64_t linked_address)
{
    const struct entry_row alone = {{linked_address, linked_address + 1}, linked_address};
    struct linked_range code = entry->code;
    struct entry_step step;
    for (struct bytes rest = entry->initial_instructions; entry_steps_take(&rest, &step);)
        if (!is_plain(step) || step.advance || *step.opcode == DW_CFA_remember_state)
            return alone;
    struct sayings sayings = {
        {XXH3_64bits_withSeed(entry->initial_instructions.data, entry->initial_instructions.size,
                              (uint64_t)entry->data_alignment << 32 ^ entry->return_column << 1 ^
                                  entry->is_signal_frame)}};
    for (struct bytes rest = entry->instructions; entry_steps_take(&rest, &step);) {
        if (!follow(&sayings, step,
                    rest.size ? rest.data : entry->instructions.data + entry->instructions.size))
            return alone;
        uint64_t next = code.start + step.advance * entry->code_alignment;
        if (next > linked_address) {
            code.end = MIN(next, code.end);
            break;
        }
        code.start = next;
    }
    return (struct entry_row){code, XXH3_64bits(&sayings.now, sizeof sayings.now)};
}
