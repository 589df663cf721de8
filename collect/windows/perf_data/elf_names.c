/* Needs nothing of Windows, and is fuzzed on Linux. */
#include "windows/perf_data/elf_names.h"

#include "base/byte_reader.h"

#define MAGIC "\177ELF\2\1"
#define SECTION_SIZE 64
#define SYMBOL_SIZE 24
#define BUILD_ID_NOTE 3
#define FUNCTION_SYMBOL 2
#define WEAK_BINDING 2

enum section_type {
    TYPE_CONTENTS = 1,
    TYPE_SYMBOLS = 2,
    TYPE_NOTES = 7,
    TYPE_EXPORTS = 11,
};

struct elf_section {
    uint64_t type, address, offset, link;
    struct bytes contents;
};

static uint64_t count_sections(struct bytes file)
{
    return file.size > SECTION_SIZE && memcmp(file.data, MAGIC, strlen(MAGIC)) == 0
               ? bytes_number_at(file, 60, 2)
               : 0;
}

static struct elf_section section_at(struct bytes file, uint64_t index)
{
    struct bytes all =
        bytes_slice(file, bytes_number_at(file, 40, 8), count_sections(file) * SECTION_SIZE);
    struct bytes header = bytes_slice(all, index * SECTION_SIZE, SECTION_SIZE);
    uint64_t offset = bytes_number_at(header, 24, 8);
    return (struct elf_section){bytes_number_at(header, 4, 4), bytes_number_at(header, 16, 8),
                                offset, bytes_number_at(header, 40, 4),
                                bytes_slice(file, offset, bytes_number_at(header, 32, 8))};
}

struct build_id elf_names_build_id(struct bytes file)
{
    for (uint64_t i = 0; i < count_sections(file); i++) {
        struct elf_section notes = section_at(file, i);
        if (notes.type == TYPE_NOTES && bytes_number_at(notes.contents, 0, 4) == sizeof "GNU" &&
            bytes_number_at(notes.contents, 8, 4) == BUILD_ID_NOTE)
            return build_id_from_bytes(
                bytes_slice(notes.contents, 16, bytes_number_at(notes.contents, 4, 4)));
    }
    return (struct build_id){0};
}

static bool add_symbols(struct bytes file, enum section_type type, struct symbol_table *table)
{
    struct elf_section symbols = {0};
    for (uint64_t i = 0; i < count_sections(file) && symbols.type != type; i++)
        symbols = section_at(file, i);
    struct bytes names = bytes_whole_strings(section_at(file, symbols.link).contents);
    for (struct bytes entry;
         symbols.type == type && bytes_take(&symbols.contents, SYMBOL_SIZE, &entry);) {
        struct elf_section code = section_at(file, bytes_number_at(entry, 6, 2));
        uint64_t name = bytes_number_at(entry, 0, 4), kind = bytes_number_at(entry, 4, 1);
        uint64_t within = bytes_number_at(entry, 8, 8) - code.address;
        if ((kind & 15) == FUNCTION_SYMBOL && code.type == TYPE_CONTENTS &&
            within < code.contents.size && name < names.size && names.data[name])
            array_push(&table->symbols,
                       (struct symbol){(const char *)names.data + name, code.offset + within,
                                       MIN(bytes_number_at(entry, 16, 8), code.contents.size),
                                       code.offset + code.contents.size,
                                       .is_weak = kind >> 4 == WEAK_BINDING});
    }
    return table->symbols.count;
}

enum symbol_level elf_names_add(struct bytes file, struct symbol_table *table)
{
    enum symbol_level level = add_symbols(file, TYPE_SYMBOLS, table)   ? SYMBOLS_FULL
                              : add_symbols(file, TYPE_EXPORTS, table) ? SYMBOLS_EXPORTED
                                                                       : SYMBOLS_NONE;
    symbol_table_sort(table);
    return level;
}
