/* ELF's numbers for processors, which other formats borrow. Windows has no header for them. */
#pragma once

#include "stream/kinds.h"

#include <stdint.h>

static inline enum architecture elf_machine_architecture(uint32_t machine)
{
    return machine == 62    ? ARCHITECTURE_X86_64
           : machine == 3   ? ARCHITECTURE_X86
           : machine == 183 ? ARCHITECTURE_AARCH64
                            : ARCHITECTURE_UNKNOWN;
}
