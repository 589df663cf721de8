#include "unwind/tables/entry_image.h"

#include "unwind/tables/entry_steps.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

struct image_head {
    Elf64_Ehdr file;
    Elf64_Phdr segment;
    /* .eh_frame_hdr, without a table */
    uint8_t encodings[4];
    uint32_t entries_offset;
    /* libunwind's table */
    int32_t code_offset, entry_offset;
};

static void append_number(struct buffer *bytes, uint64_t number, size_t size)
{
    buffer_append(bytes, &number, size);
}

/* Two bytes of LEB128, signed or not, hold any real alignment factor. */
static void append_factor(struct buffer *bytes, uint64_t factor)
{
    append_number(bytes, 0x80 | (factor & 0x7f) | (factor >> 7 & 0x7f) << 8, 2);
}

static size_t begin_entry(struct buffer *bytes, uint64_t id)
{
    append_number(bytes, id << 32, 8);
    return bytes->size - 8;
}

/* libunwind 1.6 fails at aarch64's note that the return address is signed. Signatures are cleared
 * from every return address anyway. */
static void erase_signing_notes(struct buffer *bytes, size_t start)
{
    struct bytes rest = {bytes->data + start, bytes->size - start};
    for (struct entry_step step; entry_steps_take(&rest, &step);)
        if (*step.opcode == DW_CFA_AARCH64_negate_ra_state)
            bytes->data[step.opcode - bytes->data] = DW_CFA_nop;
}

static void end_entry(struct buffer *bytes, size_t start, struct bytes instructions)
{
    buffer_append(bytes, instructions.data, instructions.size);
    if (instructions.size &&
        memchr(instructions.data, DW_CFA_AARCH64_negate_ra_state, instructions.size))
        erase_signing_notes(bytes, bytes->size - instructions.size);
    uint32_t length = (uint32_t)(bytes->size - start - sizeof length);
    memcpy(bytes->data + start, &length, sizeof length);
}

static size_t append_common_entry(struct buffer *bytes, const struct processor *processor,
                                  const struct frame_entry *entry)
{
    size_t start = begin_entry(bytes, 0);
    buffer_append(bytes, "\1", 2); /* Version 1, with no augmentation: addresses are plain words. */
    append_factor(bytes, entry->code_alignment);
    append_factor(bytes, (uint64_t)entry->data_alignment);
    append_number(bytes, entry->return_column, 1);
    /* libdw would call a register that the entry never mentions undefined, just as it does one that
     * the entry gives up. Counting down spares it from growing its array for each. */
    for (uint64_t number = processor->instruction_pointer; number-- > 0;)
        if (number != processor->stack_pointer)
            append_number(bytes, DW_CFA_same_value | number << 8, 2);
    end_entry(bytes, start, entry->initial_instructions);
    return start;
}

void entry_image_build(struct entry_image *image, const struct processor *processor,
                       const struct frame_entry *entry)
{
    struct buffer *bytes = &image->bytes;
    bytes->size = 0;
    buffer_reserve(bytes, sizeof(struct image_head));
    bytes->size = sizeof(struct image_head);
    size_t common = append_common_entry(bytes, processor, entry);
    size_t start = begin_entry(bytes, bytes->size + 4 - common);
    append_number(bytes, entry->code.start, 8);
    append_number(bytes, entry->code.end - entry->code.start, 8);
    end_entry(bytes, start, entry->instructions);
    append_number(bytes, 0, 8); /* Ends the entries, and completes the word that libunwind reads. */

    struct image_head head = {
        .file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                             EV_CURRENT},
                 .e_type = ET_EXEC,
                 .e_machine = processor->elf_machine,
                 .e_phoff = offsetof(struct image_head, segment),
                 .e_phentsize = sizeof head.segment,
                 .e_phnum = 1},
        .segment = {.p_type = PT_GNU_EH_FRAME,
                    .p_offset = offsetof(struct image_head, encodings),
                    .p_vaddr = offsetof(struct image_head, encodings),
                    .p_filesz = sizeof head - offsetof(struct image_head, encodings)},
        .encodings = {1, DW_EH_PE_udata4, DW_EH_PE_omit, DW_EH_PE_omit},
        .entries_offset = (uint32_t)common,
        .entry_offset = (int32_t)start,
    };
    memcpy(bytes->data, &head, sizeof head);
    image->code = entry->code;
    image->search_row_offset = offsetof(struct image_head, code_offset);
}

struct operations {
    Dwarf_Op *next;
    size_t count;
};

static bool take(struct operations *operations, unsigned first_atom, unsigned last_atom,
                 Dwarf_Op *taken)
{
    if (!operations->count || operations->next->atom < first_atom ||
        operations->next->atom > last_atom)
        return false;
    *taken = *operations->next++;
    operations->count--;
    return true;
}

static bool take_plain(struct operations *operations, unsigned atom)
{
    Dwarf_Op taken;
    return take(operations, atom, atom, &taken);
}

static bool narrow(uint64_t wide, int32_t *offset)
{
    *offset = (int32_t)wide;
    return *offset == (int64_t)wide;
}

static bool take_addend(struct operations *operations, int32_t *addend)
{
    Dwarf_Op taken;
    return !take(operations, DW_OP_plus_uconst, DW_OP_plus_uconst, &taken) ||
           narrow(taken.number, addend);
}

static bool take_register_and_offset(struct operations *operations, uint8_t *base, int32_t *offset)
{
    Dwarf_Op taken;
    if (take(operations, DW_OP_breg0, DW_OP_breg31, &taken))
        taken = (Dwarf_Op){.number = taken.atom - DW_OP_breg0, .number2 = taken.number};
    else if (!take(operations, DW_OP_bregx, DW_OP_bregx, &taken))
        return false;
    *base = (uint8_t)taken.number;
    return taken.number < SNAPSHOT_REGISTER_COUNT && narrow(taken.number2, offset);
}

/* GNU ld describes all of a PLT in one expression: a word more has been pushed from a certain byte
 * of each 16-byte stub on. At one address, that is a constant. Returns it, or 0. */
static int32_t take_stub_push(struct operations *operations, const struct processor *processor,
                              uint64_t linked_address)
{
    struct operations rest = *operations;
    uint8_t base;
    int32_t offset;
    Dwarf_Op first_byte, shift;
    if (!take_register_and_offset(&rest, &base, &offset) ||
        base != processor->instruction_pointer || offset || !take_plain(&rest, DW_OP_lit15) ||
        !take_plain(&rest, DW_OP_and) || !take(&rest, DW_OP_lit0, DW_OP_lit15, &first_byte) ||
        !take_plain(&rest, DW_OP_ge) || !take(&rest, DW_OP_lit2, DW_OP_lit3, &shift) ||
        !take_plain(&rest, DW_OP_shl) || !take_plain(&rest, DW_OP_plus))
        return 0;
    *operations = rest;
    return ((int)(linked_address & 15) >= first_byte.atom - DW_OP_lit0)
           << (shift.atom - DW_OP_lit0);
}

static bool parse_cfa(struct operations operations, const struct processor *processor,
                      uint64_t linked_address, struct unwind_rule *rule)
{
    if (!take_register_and_offset(&operations, &rule->cfa_register, &rule->cfa_offset) ||
        !narrow((uint64_t)((int64_t)rule->cfa_offset +
                           take_stub_push(&operations, processor, linked_address)),
                &rule->cfa_offset))
        return false;
    rule->cfa_in_memory = take_plain(&operations, DW_OP_deref);
    return take_addend(&operations, &rule->cfa_addend) && !operations.count;
}

static bool parse_saved(struct operations operations, struct saved_register *saved)
{
    Dwarf_Op taken;
    if (take(&operations, DW_OP_regx, DW_OP_regx, &taken)) {
        saved->base = (uint8_t)taken.number;
        return taken.number < SNAPSHOT_REGISTER_COUNT && !operations.count;
    }
    /* libdw starts every expression with the CFA, whether or not it is used. */
    take_plain(&operations, DW_OP_call_frame_cfa);
    struct operations rest = operations;
    if (take_register_and_offset(&rest, &saved->base, &saved->offset)) {
        operations = rest;
    } else {
        saved->base = RULE_BASE_CFA;
        if (!take_addend(&operations, &saved->offset))
            return false;
    }
    saved->in_memory = !take_plain(&operations, DW_OP_stack_value);
    return !operations.count;
}

/* False when the rule cannot express the frame. */
static bool parse_frame(Dwarf_Frame *frame, const struct processor *processor,
                        uint64_t linked_address, struct unwind_rule *rule)
{
    struct operations operations;
    if (dwarf_frame_cfa(frame, &operations.next, &operations.count) != 0 ||
        !parse_cfa(operations, processor, linked_address, rule))
        return false;
    uint8_t last = MAX(processor->stack_pointer, rule->return_column);
    for (uint8_t number = 0; number <= last; number++) {
        Dwarf_Op room[3];
        struct saved_register saved = {.number = number, .base = RULE_BASE_LOST};
        if (dwarf_frame_register(frame, number, room, &operations.next, &operations.count) != 0 ||
            (operations.count && !parse_saved(operations, &saved)))
            return false;
        bool is_just_the_cfa = number == processor->stack_pointer && !saved.in_memory &&
                               saved.base >= RULE_BASE_CFA && !saved.offset;
        if (operations.next && !is_just_the_cfa)
            rule->saved[rule->saved_count++] = saved;
    }
    return true;
}

bool entry_image_rule(const struct entry_image *image, const struct processor *processor,
                      uint64_t linked_address, struct unwind_rule *rule)
{
    Elf *elf = elf_memory((char *)image->bytes.data, image->bytes.size);
    Dwarf_CFI *entries = dwarf_getcfi_elf(elf);
    Dwarf_Frame *frame = NULL;
    int return_column = dwarf_cfi_addrframe(entries, linked_address, &frame) == 0
                            ? dwarf_frame_info(frame, NULL, NULL, NULL)
                            : -1;
    bool is_sound = return_column >= 0 && return_column <= processor->instruction_pointer;
    if (is_sound) {
        rule->is_from_entry = true;
        rule->return_column = (uint8_t)return_column;
        if (parse_frame(frame, processor, linked_address, rule))
            rule_finish(rule, processor);
        else
            rule->kind = RULE_EXPRESSION;
    }
    free(frame);
    dwarf_cfi_end(entries);
    elf_end(elf);
    return is_sound;
}
