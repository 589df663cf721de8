#include "symbols/binary.h"

#include "symbols/go_symbols.h"
#include "symbols/section_stand_in.h"
#include "symbols/unwind_ranges.h"
#include "symbols/vdso.h"

#include <lzma.h>

#define EMBEDDED_SIZE_LIMIT (256 * 1024 * 1024)
#define EMBEDDED_STEP (256 * 1024)

bool binary_open(struct binary *binary, int fd)
{
    binary->elf = elf_file_open(fd);
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(binary->elf, i, &header); i++)
        if (header.p_type == PT_LOAD && header.p_flags & PF_X)
            array_push(&binary->segments,
                       (struct segment){header.p_offset, header.p_filesz, header.p_vaddr});
    if (binary->elf && !elf_nextscn(binary->elf, NULL)) {
        Elf *whole = binary->elf;
        binary->elf = section_stand_in(whole);
        elf_end(whole);
    }
    return binary->elf;
}

/* Fedora and its kin keep the symbols that stripping removes, as an ELF file compressed by xz. */
static Elf *open_embedded(struct binary *binary)
{
    struct bytes packed = elf_file_contents(elf_file_section(binary->elf, ".gnu_debugdata", NULL));
    struct buffer *image = &binary->embedded_image;
    lzma_stream stream = {.next_in = packed.data, .avail_in = packed.size};
    lzma_ret result =
        packed.size ? lzma_stream_decoder(&stream, EMBEDDED_SIZE_LIMIT, 0) : LZMA_DATA_ERROR;
    for (image->size = 0; result == LZMA_OK && image->size < EMBEDDED_SIZE_LIMIT;) {
        stream.next_out = buffer_reserve(image, EMBEDDED_STEP);
        stream.avail_out = EMBEDDED_STEP;
        result = lzma_code(&stream, LZMA_FINISH);
        image->size = stream.total_out;
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END ? elf_memory((char *)image->data, image->size) : NULL;
}

static void forget_symbols(struct binary *binary)
{
    symbol_table_free(&binary->table);
    array_free(&binary->slots.sorted);
    elf_end(binary->debug_elf);
    elf_end(binary->embedded_elf);
    binary->debug_elf = binary->embedded_elf = NULL;
}

void binary_read_symbols(struct binary *binary, int debug_fd)
{
    forget_symbols(binary);
    struct symbol_table *table = &binary->table;
    binary->debug_elf = debug_fd < 0 ? NULL : elf_file_open(debug_fd);
    bool is_full = symbol_table_add_elf(table, binary->debug_elf, SHT_SYMTAB) ||
                   symbol_table_add_elf(table, binary->elf, SHT_SYMTAB);
    bool has_exported = false;
    if (!is_full) {
        binary->embedded_elf = open_embedded(binary);
        is_full = symbol_table_add_elf(table, binary->embedded_elf, SHT_SYMTAB) ||
                  go_symbols_add(table, binary->elf);
        has_exported = symbol_table_add_elf(table, binary->elf, SHT_DYNSYM);
        vdso_add_bodies(table, binary->elf);
    }
    binary->level = is_full ? SYMBOLS_FULL : has_exported ? SYMBOLS_EXPORTED : SYMBOLS_NONE;
    plt_add_stubs(table, &binary->slots, binary->elf);
    symbol_table_sort(table);
}

void binary_close(struct binary *binary)
{
    forget_symbols(binary);
    elf_end(binary->elf);
    array_free(&binary->segments);
    buffer_free(&binary->embedded_image);
    range_index_free(&binary->unwind_ranges);
    *binary = (struct binary){0};
}

bool binary_address_of(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
    array_each (segment, &binary->segments)
        if (file_offset - segment->file_offset < segment->size) {
            *address = segment->address + (file_offset - segment->file_offset);
            return true;
        }
    return false;
}

static const struct segment *segment_at(const struct binary *binary, uint64_t address)
{
    array_each (segment, &binary->segments)
        if (address - segment->address < segment->size)
            return segment;
    return NULL;
}

bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *file_offset)
{
    const struct segment *segment = segment_at(binary, address);
    if (segment)
        *file_offset = segment->file_offset + (address - segment->address);
    return segment;
}

static struct range unwind_range_at(struct binary *binary, uint64_t address)
{
    if (!binary->has_read_unwind_ranges)
        unwind_ranges_read(&binary->unwind_ranges, binary->elf);
    binary->has_read_unwind_ranges = true;
    const struct range *entry = range_index_find(&binary->unwind_ranges, address);
    if (entry)
        return *entry;
    const struct segment *segment = segment_at(binary, address);
    struct range gap = segment ? (struct range){segment->address, segment->address + segment->size}
                               : (struct range){0, UINT64_MAX};
    range_index_narrow(&binary->unwind_ranges, address, &gap);
    return gap;
}

struct code_range binary_find(struct binary *binary, uint64_t address)
{
    const struct range *named = symbol_table_find(&binary->table, address);
    const struct symbol *symbol = named ? &binary->table.symbols.items[named->value] : NULL;
    if (symbol && symbol->size)
        return (struct code_range){named->start, named->end, symbol};
    struct range bounds = unwind_range_at(binary, address);
    if (!symbol) {
        range_index_narrow(&binary->table.index, address, &bounds);
        return (struct code_range){bounds.start, bounds.end};
    }
    /* A symbol without a size does not reach into the next unwind entry. */
    return (struct code_range){MAX(bounds.start, named->start), MIN(bounds.end, named->end),
                               bounds.start <= named->start ? symbol : NULL};
}
