#include "unwind/tables/frame_section.h"

#include "base/byte_reader.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* .eh_frame_hdr as every linker writes it: version 1, the encodings of the three things that
 * follow, a pointer to .eh_frame, a count, and pairs of a start and an entry. */
static const uint8_t usual_header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                       DW_EH_PE_datarel | DW_EH_PE_sdata4};
enum {
    HEADER_POINTER = 4,
    HEADER_COUNT = 8,
    HEADER_PAIRS = 12,
    PAIR_SIZE = 8
};

/* No toolchain encodes addresses in LEB128, or relative to anything but their own place. */
static uint64_t read_pointer(const struct frame_section *section, struct cursor *cursor,
                             unsigned encoding)
{
    const size_t sizes[8] = {[DW_EH_PE_absptr] = section->file->processor->word_size,
                             [DW_EH_PE_udata2] = 2,
                             [DW_EH_PE_udata4] = 4,
                             [DW_EH_PE_udata8] = 8};
    size_t size = sizes[encoding & 7];
    if (!size) {
        *cursor = (struct cursor){.ran_out = true};
        return 0;
    }
    uint64_t place = section->entries.linked_address +
                     ((uintptr_t)cursor->left.data - (uintptr_t)section->entries.data);
    uint64_t sign = encoding & DW_EH_PE_signed ? (uint64_t)1 << (8 * size - 1) : 0;
    return (cursor_number(cursor, size) ^ sign) - sign +
           ((encoding & 0x70) == DW_EH_PE_pcrel ? place : 0);
}

static bool read_raw_entry(struct frame_section *section, uint64_t offset, Dwarf_CFI_Entry *raw,
                           Dwarf_Off *next_offset)
{
    uint64_t size = 4 + file_region_number(&section->entries, offset, 4);
    if (size == 4 + (uint64_t)DWARF3_LENGTH_64_BIT)
        size = 12 + file_region_number(&section->entries, offset + 4, 8);
    if (!file_region_bytes(&section->entries, offset, size))
        return false;
    Elf_Data data = {.d_buf = section->entries.data, .d_size = offset + size};
    return dwarf_next_cfi(section->file->header.e_ident, &data, section->is_eh_frame, offset,
                          next_offset, raw) == 0;
}

static unsigned address_encoding(const struct frame_section *section, const Dwarf_CIE *common)
{
    if (common->augmentation[0] != 'z')
        return DW_EH_PE_absptr;
    struct cursor cursor = {{common->augmentation_data, common->augmentation_data_size}};
    for (const char *letter = common->augmentation; *letter; letter++) {
        unsigned encoding = strchr("LPR", *letter) ? (unsigned)cursor_number(&cursor, 1) : 0;
        if (*letter == 'R')
            return encoding;
        if (*letter == 'P')
            read_pointer(section, &cursor, encoding);
    }
    return DW_EH_PE_absptr;
}

static bool decode_entry(struct frame_section *section, const Dwarf_CFI_Entry *raw,
                         struct frame_entry *entry)
{
    Dwarf_CFI_Entry shared;
    Dwarf_Off next_offset;
    if (dwarf_cfi_cie_p(raw) || raw->fde.start > raw->fde.end ||
        !read_raw_entry(section, raw->fde.CIE_pointer, &shared, &next_offset) ||
        !dwarf_cfi_cie_p(&shared))
        return false;
    const Dwarf_CIE *common = &shared.cie;
    struct cursor cursor = {{raw->fde.start, (size_t)(raw->fde.end - raw->fde.start)}};
    unsigned encoding = address_encoding(section, common);
    uint64_t start = read_pointer(section, &cursor, encoding);
    uint64_t size = read_pointer(section, &cursor, encoding & 0x0f);
    uint64_t skipped = 0;
    if (common->augmentation[0] == 'z' && !bytes_take_varint(&cursor.left, &skipped))
        return false;
    cursor_take(&cursor, skipped);
    if (cursor.ran_out || common->initial_instructions > common->initial_instructions_end)
        return false;
    *entry = (struct frame_entry){
        .code = {start, start + size},
        .code_alignment = common->code_alignment_factor,
        .data_alignment = common->data_alignment_factor,
        .return_column = common->return_address_register,
        .is_signal_frame = strchr(common->augmentation, 'S'),
        .initial_instructions = {common->initial_instructions,
                                 (size_t)(common->initial_instructions_end -
                                          common->initial_instructions)},
        .instructions = cursor.left,
    };
    return true;
}

static int compare_rows(const void *left, const void *right)
{
    const struct frame_index_row *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static void build_index(struct frame_section *section)
{
    Dwarf_CFI_Entry raw;
    struct frame_entry entry;
    for (Dwarf_Off offset = 0, next; read_raw_entry(section, offset, &raw, &next) && next > offset;
         offset = next) {
        /* In .debug_frame, the entries of code that the linker dropped start at 0. */
        if (decode_entry(section, &raw, &entry) && entry.code.start &&
            entry.code.start < entry.code.end)
            array_push(&section->index, (struct frame_index_row){entry.code.start, offset});
    }
    array_sort(&section->index, compare_rows);
    section->count = section->index.count;
}

/* The address that a signed distance in the search table stands for. */
static uint64_t table_address(struct file_region *table, uint64_t offset)
{
    return table->linked_address + (uint64_t)(int32_t)file_region_number(table, offset, 4);
}

void frame_section_open_eh_frame(struct frame_section *section, const struct module_file *file)
{
    *section = (struct frame_section){.file = file, .is_eh_frame = true};
    struct file_region *table = &section->search_table;
    const GElf_Phdr *segment = module_file_segment(file, PT_GNU_EH_FRAME);
    if (segment)
        *table = module_file_region_at(file, segment->p_vaddr);
    const uint8_t *header = file_region_bytes(table, 0, HEADER_PAIRS);
    if (header && memcmp(header, usual_header, sizeof usual_header) == 0) {
        section->count = file_region_number(table, HEADER_COUNT, 4);
        section->pairs = file_region_bytes(table, HEADER_PAIRS, section->count * PAIR_SIZE);
        section->count = section->pairs ? section->count : 0;
        section->entries =
            module_file_region_at(file, table_address(table, HEADER_POINTER) + HEADER_POINTER);
        return;
    }
    file_region_free(table);
    section->entries = module_file_section(file, ".eh_frame");
    build_index(section);
}

void frame_section_open_debug_frame(struct frame_section *section, const struct module_file *file)
{
    *section =
        (struct frame_section){.file = file, .entries = module_file_section(file, ".debug_frame")};
    build_index(section);
}

void frame_section_close(struct frame_section *section)
{
    file_region_free(&section->entries);
    file_region_free(&section->search_table);
    array_free(&section->index);
}

static uint64_t row_start(struct frame_section *section, size_t row)
{
    if (section->index.count)
        return section->index.items[row].start;
    int32_t distance;
    memcpy(&distance, section->pairs + row * PAIR_SIZE, sizeof distance);
    return section->search_table.linked_address + (uint64_t)distance;
}

static uint64_t row_entry_offset(struct frame_section *section, size_t row)
{
    if (section->index.count)
        return section->index.items[row].entry_offset;
    return table_address(&section->search_table, HEADER_PAIRS + row * PAIR_SIZE + 4) -
           section->entries.linked_address;
}

bool frame_section_find(struct frame_section *section, uint64_t linked_address,
                        struct frame_entry *entry)
{
    size_t low = 0, high = section->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (row_start(section, middle) > linked_address)
            high = middle;
        else
            low = middle + 1;
    }
    Dwarf_CFI_Entry raw;
    Dwarf_Off next_offset;
    bool has_previous =
        low && read_raw_entry(section, row_entry_offset(section, low - 1), &raw, &next_offset) &&
        decode_entry(section, &raw, entry);
    if (has_previous && linked_range_holds(entry->code, linked_address))
        return true;
    entry->code =
        (struct linked_range){has_previous ? entry->code.end : 0,
                              low < section->count ? row_start(section, low) : UINT64_MAX};
    return false;
}
