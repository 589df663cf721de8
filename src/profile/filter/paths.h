/* Stacks as chains of functions: inlined calls unfolded, hidden modules and frames left out, and
 * stacks that differ only in their addresses made one. Path 0 is the empty chain, and a parent's id
 * is below its children's. A zeroed struct is ready to be updated; it owns its arrays. Main thread.
 */
#pragma once

#include "profile/filter/sample_filter.h"

/* The two paths that every set starts with, after the empty one. */
#define PATH_NO_STACK 1
#define PATH_EXCLUDED 2

/* A stack as the outer part of one that has a language's frames. Read by itself, it may differ. */
struct folded_stack {
    uint32_t path;
    bool in_collector;
    bool is_hidden; /* Its frame is a collector's, and not the outermost. */
};

struct paths {
    ARRAY(uint32_t) parents;
    ARRAY(uint32_t) functions;
    ARRAY(uint32_t) of_stack; /* Never 0. */

    bool no_inlines;
    struct flags hidden_modules;
    /* The paths by a hash of their parent and function, but for a child whose id follows its
     * parent's. A search reads the tags, which are few enough to stay in the processor's cache. */
    ARRAY(uint32_t) slots;
    ARRAY(uint8_t) tags; /* More of the hash; 0 for a free slot. */
    size_t used_slots;
    size_t renames_seen;
    struct flags *outermost; /* Read it through paths_outermost(). */

    enum frames frames; /* FRAMES_ALL without languages; the arrays are then empty. */
    uint64_t function_updates;
    ARRAY(uint8_t) roles; /* An enum code_role for each function. */
    ARRAY(struct folded_stack) folded;
};

/* The first half of an update. Returns how many stacks will keep their paths; with 0, no path keeps
 * its id. Until the second half, all are as they were. */
size_t paths_check(struct paths *paths, const struct profile *profile, const struct filter *filter);
/* Costs the stacks that are new or renamed. Paths that renaming has left unused may stay. */
void paths_update(struct paths *paths, const struct profile *profile, size_t kept_count);
struct paths paths_copy(const struct paths *paths);
void paths_free(struct paths *paths);
/* What shows of the frame with this id, in a stack that is not folded. It may be nothing. */
struct chain paths_chain(const struct paths *paths, const struct profile *profile, uint32_t id);
/* The same in a stack that is, unless `is_hidden` says otherwise there. */
struct chain paths_folded_chain(const struct paths *paths, const struct profile *profile,
                                uint32_t id);
/* What shows in the stack `whole` of the innermost frame of `part`, which is it or lies above. */
struct chain paths_chain_in(const struct paths *paths, const struct profile *profile,
                            uint32_t whole, uint32_t part);

/* Whether --frames hides frames of this stack. One without any of a language keeps all. */
static inline bool paths_fold(const struct paths *paths, const struct profile *profile,
                              uint32_t stack)
{
    return paths->frames != FRAMES_ALL && profile->stacks.items[stack].has_language;
}

/* forest_outermost() by function. It costs the paths that are new since the last call. */
const bool *paths_outermost(const struct paths *paths, size_t function_count);
/* For any tree given by parents that come before their children, with node 0 as its root: whether
 * each node is the first with its key on the way down. This is how recursion counts once. The
 * caller frees the result. */
bool *forest_outermost(const uint32_t *parents, const uint32_t *keys, size_t count,
                       size_t key_limit);
