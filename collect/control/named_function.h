/* A function that the user has named, and where it lies in the modules that have been searched.
 * Collector thread. */
#pragma once

#include "control/language_function.h"
#include "recording/call_stack.h"

#define NEAR_MATCH_LIMIT 6
/* --resume-at and --pause-at. */
#define TRIGGER_COUNT 2

struct function_site {
    uint32_t module;
    uint64_t offset;
    uint64_t size;
};

/* Starts zeroed but for the first two, which are borrowed. */
struct named_function {
    const char *option;
    const char *name;
    ARRAY(struct function_site) sites;
    ARRAY(struct function_site) pieces; /* What the compiler has split off it. */
    struct strings matches;          /* The distinct full names. More than one make it ambiguous. */
    struct language_function source; /* It counts only where no native function has the name. */
};

static inline bool named_function_is_of_language(const struct named_function *function)
{
    return !function->matches.count && function->source.matches.count;
}

static inline size_t named_function_match_count(const struct named_function *function)
{
    return function->matches.count ? function->matches.count : function->source.matches.count;
}

static inline bool named_function_is_found(const struct named_function *function)
{
    return named_function_match_count(function) == 1;
}

void named_function_add(struct named_function *function, struct function_site site,
                        const char *full_name);
/* Which of the functions a thread has entered since its previous stack: their indexes, the
 * outermost first, and how many. NULL ones are passed over, and an ambiguous one is nowhere.
 * `was_inside` starts at 0, and is kept for the thread. */
size_t named_function_find_entered(const struct named_function *const functions[TRIGGER_COUNT],
                                   struct call_stack stack, uint32_t *was_inside,
                                   size_t entered[TRIGGER_COUNT]);
bool named_function_begins_at(const struct named_function *function, struct frame_key key);
bool named_function_is_unambiguous(const struct named_function *function, struct error *error);
/* `when` ends the sentence that begins "no function 'NAME'". */
void named_function_explain_absence(const struct named_function *function,
                                    const struct strings *similar, bool has_language,
                                    const char *when, struct error *error);
/* False unless a native function hides one of a language. */
bool named_function_hides_another(const struct named_function *function, struct error *error);
void named_function_free(struct named_function *function);
