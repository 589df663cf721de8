/* Finds the functions in a symbol table that a user means by a name. Pure functions. */
#pragma once

#include "base/strings.h"
#include "symbols/names/symbol_table.h"

/* Starts zeroed. */
struct found_functions {
    ARRAY(uint64_t) addresses;
    struct strings names;   /* In full, with parameters. */
    ARRAY(uint64_t) pieces; /* The addresses of what was split off functions of that name. */
};

/* `name` is a symbol, a qualified name with or without parameters, or the last components of one.
 * Aliases are added once. No function is entered at a `.cold` or `.part` piece. */
void function_search_find(const struct symbol_table *table, const char *name,
                          struct found_functions *found);
void found_functions_free(struct found_functions *found);
/* Adds names, best first, that start with, contain or are a typo away from `text`, until `names`
 * holds `limit`. */
void function_search_suggest(const struct symbol_table *table, const char *text, size_t limit,
                             struct strings *names);
