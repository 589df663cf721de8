#include "profile/filter/paths.h"

#include "profile/store/runtimes.h"

#define LOOKAHEAD 16
#define FEWEST_SLOTS 1024

static inline uint32_t add_path(struct paths *paths, uint32_t parent, uint32_t function)
{
    array_push(&paths->parents, parent);
    array_push(&paths->functions, function);
    return (uint32_t)paths->parents.count - 1;
}

/* Most paths have one child, which came right after them, and so is found without hashing. */
static bool comes_next(const struct paths *paths, uint32_t parent, uint32_t function)
{
    return parent + 1 < paths->parents.count && paths->parents.items[parent + 1] == parent &&
           paths->functions.items[parent + 1] == function;
}

static uint8_t tag_of(uint32_t hash)
{
    return (uint8_t)(hash >> 24 | 1);
}

/* The path's slot, or the free one where it belongs. */
static inline size_t find_slot(const struct paths *paths, uint32_t parent, uint32_t function)
{
    uint32_t hash = id_pair_hash(parent, function);
    size_t mask = paths->tags.count - 1, at = hash & mask;
    for (; paths->tags.items[at]; at = (at + 1) & mask)
        if (paths->tags.items[at] == tag_of(hash) &&
            paths->parents.items[paths->slots.items[at]] == parent &&
            paths->functions.items[paths->slots.items[at]] == function)
            break;
    return at;
}

static inline void fill_slot(struct paths *paths, size_t at, uint32_t path)
{
    paths->slots.items[at] = path;
    paths->tags.items[at] =
        tag_of(id_pair_hash(paths->parents.items[path], paths->functions.items[path]));
}

static void make_slots(struct paths *paths, size_t count)
{
    paths->tags.count = 0;
    array_extend(&paths->tags, count);
    array_extend(&paths->slots, count);
    for (uint32_t path = 1; path < paths->parents.count; path++) {
        uint32_t parent = paths->parents.items[path];
        if (parent + 1 != path)
            fill_slot(paths, find_slot(paths, parent, paths->functions.items[path]), path);
    }
}

static inline uint32_t path_to(struct paths *paths, uint32_t parent, uint32_t function)
{
    if (parent + 1 == paths->parents.count)
        return add_path(paths, parent, function);
    if (comes_next(paths, parent, function))
        return parent + 1;
    size_t at = find_slot(paths, parent, function);
    if (paths->tags.items[at])
        return paths->slots.items[at];
    uint32_t path = add_path(paths, parent, function);
    fill_slot(paths, at, path);
    if (++paths->used_slots > paths->slots.count / 2)
        make_slots(paths, 2 * paths->slots.count);
    return path;
}

static void start_over(struct paths *paths)
{
    paths->parents.count = paths->functions.count = paths->used_slots = 0;
    make_slots(paths, MAX(paths->slots.count, FEWEST_SLOTS));
    if (!paths->outermost)
        paths->outermost = memory_allocate(1, sizeof *paths->outermost);
    paths->outermost->of.count = 0;
    add_path(paths, 0, 0);
    path_to(paths, 0, FUNCTION_NO_STACK);
    path_to(paths, 0, FUNCTION_EXCLUDED);
    array_push(&paths->of_stack, PATH_NO_STACK);
}

static struct flags find_hidden_modules(const struct profile *profile, const struct filter *filter)
{
    struct flags hidden = {0}, named = {0};
    flags_reset(&hidden, profile->modules.count, false);
    array_each (condition, &filter->conditions) {
        bool hides_named =
            condition->kind == CONDITION_WITHOUT && condition->grouping == GROUP_MODULE;
        if (!hides_named && condition->kind != CONDITION_OTHER_MODULES_HIDDEN)
            continue;
        flags_from_ids(&named, profile->modules.count, &condition->ids);
        /* Hiding [truncated] would pass a broken stack off as whole. */
        for (size_t module = 1; module < profile->modules.count; module++)
            if (named.of.items[module] == hides_named &&
                profile->modules.items[module].kind != MODULE_TRUNCATED)
                hidden.of.items[module] = true;
    }
    array_free(&named.of);
    return hidden;
}

struct chain paths_chain(const struct paths *paths, const struct profile *profile, uint32_t id)
{
    const struct frame *frame = &profile->frames.items[id];
    if (paths->hidden_modules.of.items[frame->module])
        return (struct chain){0};
    if (paths->no_inlines)
        return (struct chain){frame->chain.first + frame->chain.count - 1, 1};
    return frame->chain;
}

struct chain paths_folded_chain(const struct paths *paths, const struct profile *profile,
                                uint32_t id)
{
    struct chain chain = paths_chain(paths, profile, id);
    /* The root that says why a stack is not whole stays, as it does when modules are hidden. */
    if (!chain.count ||
        profile->modules.items[profile->frames.items[id].module].kind == MODULE_TRUNCATED)
        return chain;
    enum code_role role = paths->roles.items[profile_holder_of(profile, id)];
    if (paths->frames != FRAMES_MIXED)
        return (role == ROLE_LANGUAGE) == (paths->frames == FRAMES_LANGUAGE) ? chain
                                                                             : (struct chain){0};
    if (role == ROLE_LANGUAGE || role == ROLE_NATIVE)
        return chain;
    for (uint32_t i = chain.count; i-- > 0;)
        if (paths->roles.items[profile_chain_lines(profile, chain)[i].function] == ROLE_COLLECTOR)
            return (struct chain){chain.first + i, 1};
    return (struct chain){0};
}

struct chain paths_chain_in(const struct paths *paths, const struct profile *profile,
                            uint32_t whole, uint32_t part)
{
    uint32_t frame = profile->stacks.items[part].frame;
    if (!paths_fold(paths, profile, whole))
        return paths_chain(paths, profile, frame);
    return paths->folded.items[part].is_hidden ? (struct chain){0}
                                               : paths_folded_chain(paths, profile, frame);
}

/* True if the frames that there were fold as they did. */
static bool update_roles(struct paths *paths, const struct profile *profile, enum frames frames)
{
    frames = profile->languages ? frames : FRAMES_ALL;
    bool same = paths->frames == frames;
    paths->frames = frames;
    if (frames == FRAMES_ALL)
        return same;
    if (paths->function_updates != profile->function_updates) {
        paths->function_updates = profile->function_updates;
        paths->roles.count = 0;
        same = false;
    }
    for (uint32_t id = (uint32_t)paths->roles.count; id < profile->functions.count; id++)
        array_push(&paths->roles, (uint8_t)runtimes_role(profile, id));
    return same;
}

static uint32_t path_along(struct paths *paths, const struct profile *profile, uint32_t path,
                           struct chain chain)
{
    for (uint32_t i = chain.count; i-- > 0;)
        path = path_to(paths, path, profile_chain_lines(profile, chain)[i].function);
    return path;
}

static uint32_t fold_stack(struct paths *paths, const struct profile *profile, size_t id)
{
    const struct stack *stack = &profile->stacks.items[id];
    array_extend(&paths->folded, id + 1);
    struct folded_stack own = paths->folded.items[stack->parent];
    struct chain chain = paths_folded_chain(paths, profile, stack->frame);
    own.is_hidden = false;
    if (chain.count && paths->frames == FRAMES_MIXED) {
        uint32_t function = profile_chain_lines(profile, chain)->function;
        enum code_role role = paths->roles.items[function];
        own.is_hidden = role == ROLE_COLLECTOR && own.in_collector;
        if (role == ROLE_LANGUAGE)
            own.in_collector =
                strcmp(profile->functions.items[function].name, "[garbage collection]") == 0;
        own.in_collector |= role == ROLE_COLLECTOR;
    }
    if (!own.is_hidden)
        own.path = path_along(paths, profile, own.path, chain);
    paths->folded.items[id] = own;
    return own.path;
}

size_t paths_check(struct paths *paths, const struct profile *profile, const struct filter *filter)
{
    bool same = flags_replace(&paths->hidden_modules, find_hidden_modules(profile, filter)) &&
                paths->no_inlines == filter->no_inlines;
    same &= update_roles(paths, profile, filter->frames);
    paths->no_inlines = filter->no_inlines;
    size_t sound = same ? paths->of_stack.count : 0;
    for (; paths->renames_seen < profile->renamed_stacks.count; paths->renames_seen++)
        sound = MIN(sound, profile->renamed_stacks.items[paths->renames_seen]);
    /* When most must be done again anyway, starting over also sheds the unused paths. */
    return sound <= paths->of_stack.count / 2 ? 0 : sound;
}

/* In two steps, for stacks that are to come: what tells their slot, and then the slot. */
static inline __attribute__((always_inline)) void
prefetch_path(const struct paths *paths, const struct profile *profile, size_t id)
{
    if (id + 2 * LOOKAHEAD >= profile->stacks.count)
        return;
    const struct stack *near = &profile->stacks.items[id + LOOKAHEAD], *far = near + LOOKAHEAD;
    __builtin_prefetch(&profile->frames.items[far->frame].holder);
    __builtin_prefetch(&paths->of_stack.items[MIN(far->parent, id)]);
    if (near->parent >= id)
        return;
    uint32_t above = paths->of_stack.items[near->parent];
    size_t at =
        id_pair_hash(above, profile_holder_of(profile, near->frame)) & (paths->tags.count - 1);
    __builtin_prefetch(&paths->parents.items[above + 1]);
    __builtin_prefetch(&paths->tags.items[at]);
    __builtin_prefetch(&paths->slots.items[at]);
}

static uint32_t unfolded_path(struct paths *paths, const struct profile *profile,
                              const struct stack *stack)
{
    uint32_t above = paths->of_stack.items[stack->parent];
    above = above > PATH_EXCLUDED ? above : 0;
    struct chain chain = paths_chain(paths, profile, stack->frame);
    return chain.count == 1 ? path_to(paths, above, profile_holder_of(profile, stack->frame))
                            : path_along(paths, profile, above, chain);
}

void paths_update(struct paths *paths, const struct profile *profile, size_t kept_count)
{
    paths->of_stack.count = kept_count;
    if (!kept_count)
        start_over(paths);
    for (size_t id = paths->of_stack.count; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        prefetch_path(paths, profile, id);
        uint32_t path = paths->frames == FRAMES_ALL ? 0 : fold_stack(paths, profile, id);
        if (!paths_fold(paths, profile, (uint32_t)id))
            path = unfolded_path(paths, profile, stack);
        array_push(&paths->of_stack, path ? path : PATH_EXCLUDED);
    }
}

struct paths paths_copy(const struct paths *paths)
{
    struct paths copy = *paths;
    array_detach(&copy.parents);
    array_detach(&copy.functions);
    array_detach(&copy.of_stack);
    array_detach(&copy.hidden_modules.of);
    copy.outermost = memory_copy(paths->outermost, sizeof *paths->outermost);
    array_detach(&copy.outermost->of);
    array_detach(&copy.roles);
    array_detach(&copy.folded);
    array_detach(&copy.slots);
    array_detach(&copy.tags);
    return copy;
}

void paths_free(struct paths *paths)
{
    array_free(&paths->parents);
    array_free(&paths->functions);
    array_free(&paths->of_stack);
    array_free(&paths->hidden_modules.of);
    if (paths->outermost)
        array_free(&paths->outermost->of);
    free(paths->outermost);
    array_free(&paths->roles);
    array_free(&paths->folded);
    array_free(&paths->slots);
    array_free(&paths->tags);
}

const bool *paths_outermost(const struct paths *paths, size_t function_count)
{
    struct flags *known = paths->outermost;
    const uint32_t *parents = paths->parents.items, *functions = paths->functions.items;
    size_t count = paths->parents.count, path = known->of.count;
    array_extend(&known->of, count);
    /* Looking up each path's callers is the quicker way only while few are new. */
    for (size_t steps = 0; path && path < count && steps < count; path++) {
        uint32_t above = parents[path];
        for (; above && functions[above] != functions[path]; steps++)
            above = parents[above];
        known->of.items[path] = !above;
    }
    if (path < count) {
        bool *all = forest_outermost(parents, functions, count, function_count);
        memcpy(known->of.items, all, count * sizeof *all);
        free(all);
    }
    return known->of.items;
}

/* In preorder a subtree is one run of positions, so a node repeats its key exactly when it lies
 * inside the run of the key's latest outermost node. */
bool *forest_outermost(const uint32_t *parents, const uint32_t *keys, size_t count,
                       size_t key_limit)
{
    uint32_t *descendants = memory_allocate(count, sizeof *descendants);
    uint32_t *next_position = memory_allocate(count, sizeof *next_position);
    uint32_t *preorder = memory_allocate(count, sizeof *preorder);
    uint32_t *covered_until = memory_allocate(key_limit, sizeof *covered_until);
    bool *outermost = memory_allocate(count, sizeof *outermost);
    for (size_t node = count - 1; node > 0; node--)
        descendants[parents[node]] += descendants[node] + 1;
    next_position[0] = 1;
    for (uint32_t node = 1; node < count; node++) {
        uint32_t position = next_position[parents[node]];
        next_position[parents[node]] += descendants[node] + 1;
        next_position[node] = position + 1;
        preorder[position] = node;
    }
    for (uint32_t position = 1; position < count; position++) {
        uint32_t node = preorder[position];
        outermost[node] = position > covered_until[keys[node]];
        if (outermost[node])
            covered_until[keys[node]] = position + descendants[node];
    }
    free(descendants);
    free(next_position);
    free(preorder);
    free(covered_until);
    return outermost;
}
