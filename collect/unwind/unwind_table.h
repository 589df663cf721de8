/* A module's rules, each worked out when an address is first asked about and then kept. Collector
 * thread. unwinder.h creates and destroys tables. */
#pragma once

#include "base/id_map.h"
#include "unwind/code_trace.h"
#include "unwind/entry_image.h"
#include "unwind/go_table.h"

struct unwind_table {
    struct id_map rule_of_place;
    ARRAY(struct unwind_rule *) rules; /* Each once; an id is an index plus 1. */
    struct id_map rule_of_hash;

    int fd;
    bool is_open, has_opened_debug_frame;
    struct module_file file;
    struct frame_section eh_frame, debug_frame;
    struct go_table go;
    struct linked_range stubs[4];
    struct linked_range entry_code;
    struct entry_image image;
    struct code_tracer tracer;
};

enum rule_use {
    USE_INNERMOST,  /* Or interrupted by a signal. */
    USE_CALLER,     /* The offset is that of a return address, less 1. */
    USE_SECOND_TRY, /* Innermost, where the unwind data has led nowhere. */
    USE_COUNT,
};

uint32_t unwind_table_add_rule(struct unwind_table *table, uint64_t file_offset, enum rule_use use);

/* Valid until the table is destroyed. */
static inline const struct unwind_rule *unwind_table_rule(struct unwind_table *table,
                                                          uint64_t file_offset, enum rule_use use)
{
    uint64_t place = file_offset * USE_COUNT + use;
    uint32_t id = id_map_get(&table->rule_of_place, place);
    if (!id) {
        id = unwind_table_add_rule(table, file_offset, use);
        *id_map_slot(&table->rule_of_place, place) = id;
    }
    return table->rules.items[id - 1];
}

/* The rest need a rule of the table to have been asked for. */

/* The entry that covers the offset, or NULL; valid until the table is next used. */
const struct entry_image *unwind_table_entry(struct unwind_table *table, uint64_t file_offset,
                                             uint64_t *linked_address);
/* Whether the call at `caller_offset` goes straight to code that, with no unwind entry in between,
 * runs on to `callee_offset`. */
bool unwind_table_calls_into(struct unwind_table *table, uint64_t caller_offset,
                             uint64_t callee_offset);
