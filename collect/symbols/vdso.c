#include "symbols/vdso.h"

#include "base/text.h"

#define X86_JUMP 0xe9
#define AARCH64_JUMP 0x14000000
/* endbr64 or bti may come first. */
#define LANDING_PAD_SIZE 4

/* 0 unless the function is one jump. */
static uint64_t jump_target(const struct symbol *symbol, const uint8_t *end, bool is_aarch64)
{
    uint64_t jump_size = is_aarch64 ? 4 : 5, after = symbol->address + symbol->size;
    if (symbol->size != jump_size && symbol->size != jump_size + LANDING_PAD_SIZE)
        return 0;
    uint32_t word;
    memcpy(&word, end - sizeof word, sizeof word);
    if (is_aarch64)
        return word >> 26 == AARCH64_JUMP >> 26 ? after - 4 + (uint64_t)((int32_t)(word << 6) >> 4)
                                                : 0;
    return end[-5] == X86_JUMP ? after + (uint64_t)(int32_t)word : 0;
}

void vdso_add_bodies(struct symbol_table *table, Elf *elf)
{
    GElf_Shdr text;
    Elf_Scn *section = elf_file_section(elf, ".text", &text);
    for (size_t i = 0, count = section ? table->symbols.count : 0; i < count; i++) {
        struct symbol body = table->symbols.items[i];
        if (!text_starts_with(body.name, "__vdso_") && !text_starts_with(body.name, "__kernel_"))
            continue;
        struct bytes code = elf_file_contents(section);
        uint64_t start = body.address - text.sh_addr;
        if (start >= code.size || body.size > code.size - start)
            continue;
        body.address = jump_target(&body, code.data + start + body.size,
                                   elf_file_architecture(elf) == ARCHITECTURE_AARCH64);
        body.size = 0;
        if (body.address - text.sh_addr < code.size)
            array_push(&table->symbols, body);
    }
}
