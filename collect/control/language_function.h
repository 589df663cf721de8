/* A function of a runtime's language that the user has named. No file lists such functions, so they
 * are known only once they have been in a stack. Collector thread. */
#pragma once

#include "base/strings.h"
#include "recording/source_frames.h"

/* Starts zeroed. */
struct language_function {
    size_t searched_count;
    struct id_map keys; /* Of the functions that the name means. */
    /* Those that differ in file or name. More than one make it ambiguous. */
    ARRAY(struct source_frame_function) matches;
};

/* Goes through the functions that are new since the last call. Whether `matches` has grown. */
bool language_function_search(struct language_function *function,
                              const struct source_frames *frames, const char *name);
bool language_function_holds(const struct language_function *function, struct frame_key key);
/* Adds a name for each match that means no other. */
void language_function_list(const struct language_function *function, bool needs_file,
                            struct strings *names);
/* Adds names that contain `name` or are a typo away from it, until `names` holds `limit`. */
void language_function_suggest(const struct source_frames *frames, const char *name, size_t limit,
                               struct strings *names);
void language_function_free(struct language_function *function);
