/* What naming asks of an ELF file, on top of libelf. Whatever is returned lives as long as the
 * handle, which belongs to one thread. A damaged file gives fewer answers, never an error. */
#pragma once

#include "base/buffer.h"
#include "files/build_id.h"
#include "files/elf_machine.h"

#include <gelf.h>
#include <stdbool.h>

/* Reads with pread, so a file that shrinks cannot raise a signal. NULL if it is not ELF. The caller
 * keeps `fd` open until elf_end(). */
Elf *elf_file_open(int fd);
/* Steps through the sections that have a header, starting from NULL. */
bool elf_file_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header);
const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header);
/* NULL when the section is absent or has no contents in this file. `header` may be NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);
/* Empty for NULL. */
struct bytes elf_file_contents(Elf_Scn *section);
bool elf_file_has_dwarf(Elf *elf);
/* Whether it was split off a program, and has everything but the code and the data. */
bool elf_file_is_debug_file(Elf *elf);
enum architecture elf_file_architecture(Elf *elf);
struct build_id elf_file_build_id(Elf *elf);
