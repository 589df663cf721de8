/* Finds the entry of .eh_frame or .debug_frame that covers an address, reading as little as it can:
 * with a search table only the entry itself, and without one only the heads of the others.
 * One thread at a time. */
#pragma once

#include "unwind/tables/module_file.h"

/* Its bytes are borrowed from the section. */
struct frame_entry {
    struct linked_range code;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    bool is_signal_frame;
    struct bytes initial_instructions, instructions;
};

struct frame_section {
    const struct module_file *file;
    bool is_eh_frame;
    struct file_region entries;
    struct file_region search_table; /* The linker's; without one, `index` is built. */
    const uint8_t *pairs;            /* Those of the search table. */
    size_t count;
    ARRAY(struct frame_index_row {
        uint64_t start;
        uint64_t entry_offset;
    }) index;
};

/* The section borrows the file. One that is absent is empty. */
void frame_section_open_eh_frame(struct frame_section *section, const struct module_file *file);
void frame_section_open_debug_frame(struct frame_section *section, const struct module_file *file);
void frame_section_close(struct frame_section *section);

/* When no entry covers the address, entry->code is the whole gap between entries. */
bool frame_section_find(struct frame_section *section, uint64_t linked_address,
                        struct frame_entry *entry);
