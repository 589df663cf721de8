#include "symbols/dwarf_file.h"

#include "base/text.h"
#include "symbols/elf_file.h"

#include <dwarf.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* libdw inflates every section that it knows of, whether or not it is ever read. */
static const char *const unused_sections[] = {
    ".debug_loc",      ".debug_loclists", ".debug_macro",   ".debug_macinfo",
    ".debug_pubnames", ".debug_frame",    ".debug_aranges",
};

static bool is_unused(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(unused_sections); i++)
        if (strcmp(name, unused_sections[i]) == 0)
            return true;
    return false;
}

/* 0 for a section that is not compressed. GNU's older form has "ZLIB" and a big-endian size. */
static uint64_t inflated_size(Elf_Scn *section, const char *name)
{
    GElf_Chdr packing;
    if (gelf_getchdr(section, &packing))
        return packing.ch_size;
    struct bytes contents =
        text_starts_with(name, ".zdebug") ? elf_file_contents(section) : (struct bytes){0};
    uint64_t size = 0;
    for (size_t i = strlen("ZLIB"); i < MIN(contents.size, strlen("ZLIB") + sizeof size); i++)
        size = size << 8 | contents.data[i];
    return size;
}

static bool prepare_sections(Elf *elf, struct error *error)
{
    uint64_t room = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);) {
        const char *name = elf_file_section_name(elf, &header);
        uint64_t size = inflated_size(section, name);
        if (is_unused(name)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        } else if (size) {
            if (size > room)
                error_fill(error, ERROR_GENERAL,
                           "its debug info would inflate to more than half of the memory");
            else if (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0)
                error_fill(error, ERROR_GENERAL, "its debug info cannot be inflated: %s",
                           elf_errmsg(-1));
            else
                room -= size;
            if (*error->cause)
                return error_remedy(error, "Run objcopy --decompress-debug-sections on a copy, and "
                                           "name its folder with --symbol-dir.");
        }
    }
    return true;
}

Dwarf *dwarf_file_open(int fd, struct error *error)
{
    *error = (struct error){0};
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    Dwarf *dwarf = prepare_sections(elf, error) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (dwarf)
        return dwarf;
    if (!*error->cause)
        error_fill(error, ERROR_GENERAL, "its debug info cannot be read: %s", dwarf_errmsg(-1));
    elf_end(elf);
    return NULL;
}

void dwarf_file_close(Dwarf *dwarf)
{
    Elf *elf = dwarf_getelf(dwarf);
    dwarf_end(dwarf);
    elf_end(elf);
}

struct bytes dwarf_file_lines(Dwarf *dwarf)
{
    Elf *elf = dwarf_getelf(dwarf);
    Elf_Scn *section = elf_file_section(elf, ".debug_line", NULL);
    return elf_file_contents(section ? section : elf_file_section(elf, ".zdebug_line", NULL));
}

/* Takes the path. Harmless means absent, or the very file that we would open for the target. */
static bool is_harmless(char *path, struct target_view view)
{
    struct stat ours, theirs;
    bool is_absent = stat(path, &ours) != 0;
    int fd = is_absent ? -1 : target_file_open(view, path);
    bool is_same = fd >= 0 && fstat(fd, &theirs) == 0 && theirs.st_dev == ours.st_dev &&
                   theirs.st_ino == ours.st_ino;
    file_close(&fd);
    free(path);
    return is_absent || is_same;
}

/* libdw opens split files itself, with no care for FIFOs or roots, so each path that it will try is
 * vetted first: a package (from elfutils 0.191), beside the skeleton's file, then in the folder of
 * the compilation. */
static bool may_open_split(int fd, struct target_view view, const char *folder, const char *name)
{
    char link[32], beside[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, beside, sizeof beside - 1) < 0)
        return false;
    if (!is_harmless(memory_format("%s.dwp", beside), view))
        return false;
    if (*name == '/')
        return is_harmless(memory_copy_string(name), view);
    beside[text_base_name(beside) - beside] = 0;
    return is_harmless(memory_format("%s%s", beside, name), view) &&
           is_harmless(memory_format("%s%s/%s", *folder == '/' ? "" : beside, folder, name), view);
}

bool dwarf_file_open_split(Dwarf_Die *skeleton, int fd, struct target_view view, Dwarf_Die *split,
                           struct error *error)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    const char *name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute));
    if (!name)
        name = dwarf_formstring(dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
    if (name && may_open_split(fd, view, folder ? folder : "", name) &&
        dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, split, NULL, NULL, NULL) == 0 && split->addr)
        return true;
    error_fill(error, ERROR_GENERAL,
               "its inlined functions are not shown, as %s is missing or of another build",
               name ? name : "a .dwo file");
    return error_remedy(error, "Keep the .dwo files where the compiler wrote them, or build "
                               "without -gsplit-dwarf.");
}
