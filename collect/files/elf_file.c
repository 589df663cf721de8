#include "files/elf_file.h"

#include <string.h>

Elf *elf_file_open(int fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

bool elf_file_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header)
{
    *section = elf_nextscn(elf, *section);
    return gelf_getshdr(*section, header) != NULL;
}

const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
    return name ? name : "";
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    GElf_Shdr unwanted;
    if (!header)
        header = &unwanted;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, header);)
        if (header->sh_type != SHT_NOBITS && header->sh_size &&
            strcmp(elf_file_section_name(elf, header), name) == 0)
            return section;
    return NULL;
}

struct bytes elf_file_contents(Elf_Scn *section)
{
    const Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? (struct bytes){data->d_buf, data->d_size} : (struct bytes){0};
}

bool elf_file_has_dwarf(Elf *elf)
{
    return elf_file_section(elf, ".debug_info", NULL) ||
           elf_file_section(elf, ".zdebug_info", NULL);
}

bool elf_file_is_debug_file(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);)
        if (header.sh_flags & SHF_EXECINSTR &&
            strcmp(elf_file_section_name(elf, &header), ".text") == 0)
            return header.sh_type == SHT_NOBITS;
    return false;
}

enum architecture elf_file_architecture(Elf *elf)
{
    GElf_Ehdr header;
    return elf_machine_architecture(gelf_getehdr(elf, &header) ? header.e_machine : EM_NONE);
}

struct build_id elf_file_build_id(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);) {
        Elf_Data *data = header.sh_type == SHT_NOTE ? elf_getdata(section, NULL) : NULL;
        GElf_Nhdr note;
        size_t name, value;
        for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &value));) {
            const uint8_t *notes = data->d_buf;
            if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
                memcmp(notes + name, "GNU", sizeof "GNU") == 0)
                return build_id_from_bytes((struct bytes){notes + value, note.n_descsz});
        }
    }
    return (struct build_id){0};
}
