/* A Go program keeps the names of its functions for its own tracebacks, even when it is stripped.
 * Any thread. */
#pragma once

#include "symbols/symbol_table.h"

/* Reads the table of Go 1.18 and later. False if the file has none. The names belong to `elf`. */
bool go_symbols_add(struct symbol_table *table, Elf *elf);
