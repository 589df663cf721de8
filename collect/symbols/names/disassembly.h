/* Machine code to text, through Capstone. Any thread. */
#pragma once

#include "base/array.h"
#include "stream/records.h"

#define DISASSEMBLY_SIZE_LIMIT (1024 * 1024)

struct instruction {
    uint32_t start; /* In the code. */
    uint32_t size;
    uint32_t mnemonic; /* Positions in `text`. */
    uint32_t operands;
    uint64_t target; /* Of a direct call or jump; 0 otherwise. */
    uint64_t slot;   /* Where an indirect one finds its target, if that is a fixed address. */
    bool is_call, is_jump;
};

struct disassembly {
    uint64_t address;
    struct buffer code;
    ARRAY(struct instruction) instructions;
    struct buffer text;
};

/* Decodes `size` bytes of a file into a zeroed disassembly. Every byte ends up in one instruction.
 * False if they cannot be read, or are more than the limit. */
bool disassembly_read(struct disassembly *disassembly, int fd, uint64_t file_offset, uint64_t size,
                      uint64_t address, enum architecture architecture);
/* All but the function, offset, target name and chain. It points into the disassembly. */
struct record disassembly_record(const struct disassembly *disassembly,
                                 const struct instruction *instruction);
void disassembly_free(struct disassembly *disassembly);
