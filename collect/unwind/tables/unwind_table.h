/* A module's rules, each worked out when an address is first asked about and then kept. One thread
 * at a time. unwinder.h creates and destroys tables. */
#pragma once

#include "base/id_map.h"
#include "files/target_file.h"
#include "unwind/tables/code_trace.h"
#include "unwind/tables/entry_image.h"
#include "unwind/tables/go_table.h"

struct recent_rule {
    uint64_t place;
    const struct unwind_rule *rule;
};

struct unwind_table {
    /* In front of the map, whose hashing would take longer than the rest of a step. It grows with
     * the places, and its size is a power of 2. */
    struct recent_rule *recent;
    size_t recent_mask;
    struct id_map rule_of_place;
    struct id_map rule_of_row;     /* By its key: what an entry says, before any code. */
    struct id_map landmark_checks; /* By the start of a short function: an enum landmark_check. */
    ARRAY(struct unwind_rule *) rules; /* Each once; an id is an index plus 1. */
    struct id_map rule_of_hash;

    bool uses_cache; /* Set by the owner. */
    struct file_identity identity;
    size_t new_kept_places; /* Those that the cache would keep. */

    int fd;
    bool is_open, has_opened_debug_frame, has_looked_for_python, is_python;
    struct module_file file;
    struct frame_section eh_frame, debug_frame;
    /* Set by the owner, or NULL. It is asked at most once, for a descriptor or -1, when the file
     * has no entry for some code and no .debug_frame: stripping moves that to the debug file. */
    int (*open_debug_file)(void *context);
    void *context; /* The table frees it. */
    struct go_table go;
    struct id_map go_calls;    /* By a hash of the question: 1 plus the offset in Go's code. */
    struct id_map functions;   /* By file offset: 2 plus the distance from the start; 1 for none. */
    struct id_map call_checks; /* By a hash of the question. Kept by call_check.c. */
    struct linked_range stubs[4];
    struct linked_range entry_code;
    struct entry_image image;
    struct code_tracer tracer;
};

enum rule_use {
    USE_INNERMOST,  /* Or interrupted by a signal. */
    USE_CALLER,     /* The offset is that of a return address, less 1. */
    USE_SECOND_TRY, /* Innermost, where the unwind data has led nowhere. */
};

/* Innermost frames fall anywhere, so where a whole stretch of this size has one rule, it is one
 * place. Such a place has 0 in its low bits. */
#define RULE_STRETCH_SIZE 32

/* Never 0. */
static inline uint64_t unwind_table_place(uint64_t file_offset, enum rule_use use)
{
    return file_offset << 2 | (use + 1);
}

/* The table borrows `fd`, an ELF file that it reads with pread when it is first needed. */
struct unwind_table *unwind_table_create(int fd);
void unwind_table_destroy(struct unwind_table *table);

const struct unwind_rule *unwind_table_find_rule(struct unwind_table *table, uint64_t file_offset,
                                                 enum rule_use use);

/* The id of an equal rule. */
uint32_t unwind_table_keep_rule(struct unwind_table *table, const struct unwind_rule *rule);

/* Valid until the table is destroyed. */
static inline const struct unwind_rule *unwind_table_rule(struct unwind_table *table,
                                                          uint64_t file_offset, enum rule_use use)
{
    const struct recent_rule *recent = &table->recent[file_offset & table->recent_mask];
    return recent->place == unwind_table_place(file_offset, use)
               ? recent->rule
               : unwind_table_find_rule(table, file_offset, use);
}

/* The file offset at which the function starts, as far as unwind data tells functions apart; 0 if
 * it has none. */
uint64_t unwind_table_function(struct unwind_table *table, uint64_t file_offset);

/* The rest need a rule of the table to have been asked for. */

/* The entry that covers the offset, or NULL; valid until the table is next used. */
const struct entry_image *unwind_table_entry(struct unwind_table *table, uint64_t file_offset,
                                             uint64_t *linked_address);
/* Whether the call at `caller_offset` goes straight to code that, with no unwind entry in between,
 * runs on to `callee_offset`. */
bool unwind_table_calls_into(struct unwind_table *table, uint64_t caller_offset,
                             uint64_t callee_offset);
/* Empty if it has no unwind data. */
struct linked_range unwind_table_function_range(struct unwind_table *table,
                                                uint64_t linked_address);
/* Whether the address is in a PLT. */
bool unwind_table_is_stub(const struct unwind_table *table, uint64_t linked_address);
/* go_calls_find(), with its answers kept. */
uint64_t unwind_table_go_call(struct unwind_table *table, uint64_t outer, uint64_t callee,
                              uint64_t inner);
/* Whether the module holds the CPython interpreter. */
bool unwind_table_is_python(struct unwind_table *table);
