/* Functions by name, from a file's symbol tables alone, for triggers and for completing names. It
 * reads no debug info and has handles of its own, so the collector thread can use it. */
#pragma once

#include "base/array.h"
#include "base/strings.h"

struct function_entries {
    ARRAY(uint64_t) file_offsets; /* Of the first instruction of each match. */
    ARRAY(uint64_t) sizes;        /* Of the code that starts there. */
    struct strings names;         /* Each match's full name, parameters included. */
};

/* These are those of function_search.h, for the ELF file `fd`. */
void function_index_find(int fd, const char *name, struct function_entries *entries);
void function_index_suggest(int fd, const char *text, size_t limit, struct strings *names);
