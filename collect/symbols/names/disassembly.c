#include "symbols/names/disassembly.h"

#include "files/target_file.h"

#include <capstone/capstone.h>

#define X86_LONGEST 15

/* The ModRM byte, and the SIB byte and displacement that it calls for. */
static size_t x86_operand_size(const uint8_t *modrm)
{
    int mode = modrm[0] >> 6, base = modrm[0] & 7;
    if (mode == 3)
        return 1;
    size_t size = base == 4 ? 2 : 1;
    if (base == 4)
        base = modrm[1] & 7;
    return size + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

/* Capstone does not know the newest instructions, AVX-512's above all. They are regular enough for
 * their length to be read, so that what follows is still decoded rightly. 0 for other bytes. */
static size_t x86_extension_size(struct bytes code)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    static const uint8_t with_immediate[] = {0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6};
    uint8_t bytes[2 * X86_LONGEST] = {0};
    memcpy(bytes, code.data, MIN(code.size, X86_LONGEST));
    size_t at = 0;
    while (memchr(prefixes, bytes[at], sizeof prefixes) || (bytes[at] & 0xf0) == 0x40)
        at++;
    int next = bytes[at + 1], map;
    if (bytes[at] == 0x62 || bytes[at] == 0xc4) {
        map = next & 7;
        at += bytes[at] == 0x62 ? 4 : 3;
    } else if (bytes[at] == 0xc5 || bytes[at] == 0x0f) {
        map = bytes[at] == 0xc5 ? 1 : next == 0x38 ? 2 : next == 0x3a ? 3 : 1;
        at += bytes[at] == 0x0f && map == 1 ? 1 : 2;
    } else {
        return 0;
    }
    bool has_immediate =
        map == 3 || (map == 1 && memchr(with_immediate, bytes[at], sizeof with_immediate));
    size_t size = at + 1 + x86_operand_size(bytes + at + 1) + has_immediate;
    return size <= MIN(code.size, X86_LONGEST) ? size : 0;
}

static uint32_t keep_text(struct disassembly *disassembly, const char *text)
{
    size_t position = disassembly->text.size;
    buffer_append(&disassembly->text, text, strlen(text) + 1);
    return (uint32_t)position;
}

static void read_x86_branch(csh decoder, const cs_insn *decoded, struct instruction *instruction)
{
    const cs_x86_op *operand = &decoded->detail->x86.operands[0];
    instruction->is_call = cs_insn_group(decoder, decoded, CS_GRP_CALL);
    instruction->is_jump =
        !instruction->is_call && (cs_insn_group(decoder, decoded, CS_GRP_JUMP) ||
                                  cs_insn_group(decoder, decoded, CS_GRP_BRANCH_RELATIVE));
    if (decoded->detail->x86.op_count != 1 || !(instruction->is_call || instruction->is_jump))
        return;
    if (operand->type == X86_OP_IMM)
        instruction->target = (uint64_t)operand->imm;
    else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
        instruction->slot = decoded->address + decoded->size + (uint64_t)operand->mem.disp;
}

static void read_aarch64_branch(csh decoder, const cs_insn *decoded,
                                struct instruction *instruction)
{
    const cs_arm64 *detail = &decoded->detail->arm64;
    instruction->is_call = decoded->id == ARM64_INS_BL;
    if (detail->op_count && detail->operands[detail->op_count - 1].type == ARM64_OP_IMM &&
        (instruction->is_call || cs_insn_group(decoder, decoded, CS_GRP_JUMP)))
        instruction->target = (uint64_t)detail->operands[detail->op_count - 1].imm;
    instruction->is_jump =
        decoded->id == ARM64_INS_BR || (instruction->target && !instruction->is_call);
}

static void decode(struct disassembly *disassembly, csh decoder, bool is_x86)
{
    cs_insn *decoded = cs_malloc(decoder);
    keep_text(disassembly, "");
    for (size_t at = 0; at < disassembly->code.size;) {
        struct bytes rest = {disassembly->code.data + at, disassembly->code.size - at}, left = rest;
        uint64_t address = disassembly->address + at;
        struct instruction instruction = {.start = (uint32_t)at};
        bool is_known = cs_disasm_iter(decoder, &left.data, &left.size, &address, decoded);
        /* Capstone 4 gets the length of some AVX-512 instructions wrong. */
        if (is_known && is_x86 && rest.data[0] == 0x62)
            is_known = decoded->size == x86_extension_size(rest);
        if (is_known) {
            instruction.size = decoded->size;
            instruction.mnemonic = keep_text(disassembly, decoded->mnemonic);
            instruction.operands = keep_text(disassembly, decoded->op_str);
            (is_x86 ? read_x86_branch : read_aarch64_branch)(decoder, decoded, &instruction);
        } else {
            size_t size = is_x86 ? x86_extension_size(rest) : MIN(rest.size, 4);
            instruction.size = (uint32_t)MAX(size, 1);
        }
        array_push(&disassembly->instructions, instruction);
        at += instruction.size;
    }
    cs_free(decoded, 1);
}

bool disassembly_read(struct disassembly *disassembly, int fd, uint64_t file_offset, uint64_t size,
                      uint64_t address, enum architecture architecture)
{
    static const struct {
        cs_arch family;
        cs_mode mode;
    } decoders[] = {
        [ARCHITECTURE_X86_64] = {CS_ARCH_X86, CS_MODE_64},
        [ARCHITECTURE_X86] = {CS_ARCH_X86, CS_MODE_32},
        [ARCHITECTURE_AARCH64] = {CS_ARCH_ARM64, CS_MODE_ARM},
    };
    csh decoder;
    if (architecture == ARCHITECTURE_UNKNOWN || size > DISASSEMBLY_SIZE_LIMIT ||
        !file_read_at(fd, buffer_reserve(&disassembly->code, size), size, file_offset) ||
        cs_open(decoders[architecture].family, decoders[architecture].mode, &decoder) !=
            CS_ERR_OK) {
        disassembly_free(disassembly);
        return false;
    }
    disassembly->address = address;
    disassembly->code.size = size;
    bool is_x86 = decoders[architecture].family == CS_ARCH_X86;
    cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
    if (is_x86)
        cs_option(decoder, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    decode(disassembly, decoder, is_x86);
    cs_close(&decoder);
    return true;
}

struct record disassembly_record(const struct disassembly *disassembly,
                                 const struct instruction *instruction)
{
    const char *text = (const char *)disassembly->text.data;
    return *RECORD(INSTRUCTION, instruction, .address = disassembly->address + instruction->start,
                   .code = {disassembly->code.data + instruction->start, instruction->size},
                   .mnemonic = text + instruction->mnemonic,
                   .operands = text + instruction->operands,
                   .jump_address = instruction->is_call ? 0 : instruction->target);
}

void disassembly_free(struct disassembly *disassembly)
{
    buffer_free(&disassembly->code);
    buffer_free(&disassembly->text);
    array_free(&disassembly->instructions);
}
