/* The kernel's list of its symbols. Pure. */
#pragma once

#include "symbols/names/symbol_table.h"

/* Fills an empty table from the text of /proc/kallsyms, which it cuts into names and then borrows.
 * The table stays empty when the addresses are hidden. */
void kernel_symbols_parse(struct symbol_table *table, char *text);
/* For naming; NULL if there is none. Each further function of one name is put in a unit of its own,
 * which `namesakes` remembers. */
const struct symbol *kernel_symbols_find(struct symbol_table *table, struct id_map *namesakes,
                                         uint64_t address);
/* Of one of those symbols: its module, such as "[ext4]", or "" for the image. */
const char *kernel_symbols_owner(const struct symbol *symbol);
