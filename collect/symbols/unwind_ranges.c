#include "symbols/unwind_ranges.h"

#include "base/id_map.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

/* 0 for the encodings of no fixed size, which no linker writes. */
static size_t encoded_size(uint8_t encoding, size_t pointer_size)
{
    static const size_t sizes[8] = {
        [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8};
    return (encoding & 7) == DW_EH_PE_absptr ? pointer_size : sizes[encoding & 7];
}

static uint8_t address_encoding(const Dwarf_CIE *cie, size_t pointer_size)
{
    size_t at = 0;
    for (const char *letter = cie->augmentation; *letter && at < cie->augmentation_data_size;
         letter++) {
        if (*letter == 'R')
            return cie->augmentation_data[at];
        if (*letter == 'P')
            at += 1 + encoded_size(cie->augmentation_data[at], pointer_size);
        else if (*letter == 'L')
            at++;
    }
    return DW_EH_PE_absptr;
}

static uint64_t read_number(const uint8_t *bytes, size_t size, bool is_signed)
{
    uint64_t number = 0, sign = is_signed ? (uint64_t)1 << (8 * size - 1) : 0;
    memcpy(&number, bytes, size);
    return (number ^ sign) - sign;
}

void unwind_ranges_read(struct range_index *index, Elf *elf)
{
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_file_section(elf, ".eh_frame", &header), NULL);
    const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
    if (!data || !data->d_buf || !identity)
        return;
    size_t pointer_size = identity[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    struct id_map encodings = {0}; /* By the offset of their CIE, plus one. */
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next; dwarf_next_cfi(identity, data, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            *id_map_slot(&encodings, at) = address_encoding(&entry.cie, pointer_size) + 1u;
            continue;
        }
        uint32_t known = id_map_get(&encodings, entry.fde.CIE_pointer);
        uint8_t encoding = (uint8_t)(known - 1);
        size_t size = encoded_size(encoding, pointer_size);
        if (!known || !size || entry.fde.end - entry.fde.start < (ptrdiff_t)(2 * size))
            continue;
        uint64_t start = read_number(entry.fde.start, size, encoding & DW_EH_PE_signed);
        if ((encoding & 0x70) == DW_EH_PE_pcrel)
            start += header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        range_index_add(index, start, start + read_number(entry.fde.start + size, size, false), 0);
    }
    id_map_free(&encodings);
    range_index_sort(index);
}
