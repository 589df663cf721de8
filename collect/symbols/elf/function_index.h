/* Functions by name, from a file's symbol tables alone, for triggers and for completing names. It
 * reads no debug info and has handles of its own, so the collector thread can use it. */
#pragma once

#include "base/array.h"
#include "base/strings.h"

struct file_code {
    uint64_t offset;
    uint64_t size;
};

/* Starts zeroed. */
struct function_entries {
    ARRAY(struct file_code) matches; /* Each starts with the function's first instruction. */
    struct strings names;            /* Each match's full name, parameters included. */
    ARRAY(struct file_code) pieces;
};

/* These are those of function_search.h, for the ELF file `fd`. */
void function_index_find(int fd, const char *name, struct function_entries *entries);
void function_index_suggest(int fd, const char *text, size_t limit, struct strings *names);
void function_entries_free(struct function_entries *entries);
