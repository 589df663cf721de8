/* The functions of one ELF file, from its symbol tables and unwind entries; no DWARF is read. It
 * borrows the descriptors that it is given. One thread at a time. */
#pragma once

#include "symbols/plt.h"

struct segment {
    uint64_t file_offset;
    uint64_t size;
    uint64_t address;
};

/* A zeroed binary knows no function. */
struct binary {
    Elf *elf;
    ARRAY(struct segment) segments; /* The executable ones. */
    struct symbol_table table;
    struct slots slots;
    enum symbol_level level;

    Elf *debug_elf;
    Elf *embedded_elf; /* From .gnu_debugdata. */
    struct buffer embedded_image;
    struct range_index unwind_ranges;
    bool has_read_unwind_ranges;
};

/* A function, or a piece of one. */
struct code_range {
    uint64_t start;
    uint64_t end;
    const struct symbol *symbol; /* NULL when it has no name. */
};

/* False if the file is not ELF. */
bool binary_open(struct binary *binary, int fd);
/* Reads the symbols anew, with those of a separate debug file unless `debug_fd` is -1. */
void binary_read_symbols(struct binary *binary, int debug_fd);
void binary_close(struct binary *binary);

/* Addresses are as the linker numbers them. False outside the executable segments. */
bool binary_address_of(const struct binary *binary, uint64_t file_offset, uint64_t *address);
bool binary_offset_of(const struct binary *binary, uint64_t address, uint64_t *file_offset);
/* Code that has neither a symbol nor an unwind entry counts as one function, up to its
 * neighbours; so does all that lies outside the segments. */
struct code_range binary_find(struct binary *binary, uint64_t address);
