/* The functions of a Linux program, by their offsets in its file. Pure functions; a damaged file
 * gives fewer answers. Only 64-bit little-endian files are read. */
#pragma once

#include "files/build_id.h"
#include "stream/kinds.h"
#include "symbols/names/symbol_table.h"

struct build_id elf_names_build_id(struct bytes file);
/* The names point into the file. */
enum symbol_level elf_names_add(struct bytes file, struct symbol_table *table);
