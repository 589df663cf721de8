#include "symbols/go_symbols.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The header's pointer-sized fields, which follow its first eight bytes. */
enum header_field {
    FIELD_FUNCTION_COUNT = 0,
    FIELD_TEXT_START = 2,
    FIELD_NAMES = 3,
    FIELD_FUNCTIONS = 7,
};

/* 0 outside the section. */
static uint64_t number_at(struct bytes section, uint64_t at, size_t size)
{
    uint64_t number = 0;
    if (at < section.size && size <= MIN(section.size - at, sizeof number))
        memcpy(&number, section.data + at, size);
    return number;
}

static uint64_t field(struct bytes section, enum header_field index)
{
    size_t pointer_size = number_at(section, 7, 1);
    return number_at(section, 8 + index * pointer_size, pointer_size);
}

bool go_symbols_add(struct symbol_table *table, Elf *elf)
{
    Elf_Scn *found = elf_file_section(elf, ".gopclntab", NULL);
    struct bytes section =
        elf_file_contents(found ? found : elf_file_section(elf, ".data.rel.ro.gopclntab", NULL));
    uint64_t magic = number_at(section, 0, 4);
    GElf_Shdr text;
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || !elf_file_section(elf, ".text", &text))
        return false;
    /* A position-independent program may leave the field to the dynamic linker. */
    uint64_t start =
        field(section, FIELD_TEXT_START) ? field(section, FIELD_TEXT_START) : text.sh_addr;
    uint64_t functions = field(section, FIELD_FUNCTIONS), names = field(section, FIELD_NAMES);
    uint64_t count = MIN(field(section, FIELD_FUNCTION_COUNT), section.size / 8);
    for (uint64_t at = functions; at < functions + count * 8; at += 8) {
        uint64_t entry = number_at(section, at, 4), end = number_at(section, at + 8, 4);
        uint64_t name =
            names + number_at(section, functions + number_at(section, at + 4, 4) + 4, 4);
        if (end > entry && name < section.size &&
            memchr(section.data + name, 0, section.size - name))
            array_push(&table->symbols,
                       (struct symbol){(const char *)section.data + name, start + entry,
                                       end - entry, .is_literal = true});
    }
    return count > 0;
}
