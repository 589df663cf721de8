/* The text of /proc/kallsyms, which takes the kernel a tenth of a second to write. Any thread. */
#pragma once

#include "base/buffer.h"
#include "symbols/names/symbol_table.h"

enum symbols_age {
    SYMBOLS_UNREAD,
    SYMBOLS_FRESH,
    SYMBOLS_CACHED, /* Right for the image and its modules, but not for code that the kernel makes.
                     */
};

/* SYMBOLS_UNREAD leaves the reason in errno. */
enum symbols_age running_symbols_read(struct buffer *text, bool may_be_cached);
/* Whether a fresh list would give the address the same name as the table of a cached one. */
bool running_symbols_are_lasting(const struct symbol_table *table, uint64_t address);
