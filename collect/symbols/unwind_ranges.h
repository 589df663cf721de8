/* The code that each entry of .eh_frame covers: where functions begin and end, even in a stripped
 * file. Any thread. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/range_index.h"

/* Fills and sorts an empty index. */
void unwind_ranges_read(struct range_index *index, Elf *elf);
