/* The kernel strips its vDSO, and on many kernels an exported function is a single jump to the
 * nameless one that does the work. Any thread. */
#pragma once

#include "symbols/symbol_table.h"

/* Gives each such function the name of the one that jumps to it. Other files are left alone. */
void vdso_add_bodies(struct symbol_table *table, Elf *elf);
