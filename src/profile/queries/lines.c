#include "profile/queries/lines.h"

#include "profile/filter/selected.h"

/* Lines, instructions and holders are all keys that a frame may have. */
struct key_weight {
    uint64_t self;
    uint64_t total;
    uint32_t stack; /* The heaviest that ends in the key, or else that passes through it. */
    uint64_t stack_weight;
};

struct weigher {
    const struct selection *selection;
    /* Calls add_key() for the frame's keys, from the outermost in. The last gets its self weight.
     */
    void (*find_keys)(struct weigher *weigher, uint32_t frame);
    void *context;
    bool folds; /* Stacks that are folded and those that are not are weighed in turn. */
    ARRAY(uint32_t) keys;
    ARRAY(struct key_weight) weights; /* By key, from 1. */
};

struct subtree {
    uint64_t weight;
    uint64_t heaviest_weight;
    uint32_t heaviest;
    uint32_t node;     /* The innermost of the forest of keys that the stack has. */
    uint32_t self_key; /* 0 if its self weight goes to none. */
};

static void add_key(struct weigher *weigher, uint32_t key)
{
    array_push(&weigher->keys, key);
    array_extend(&weigher->weights, (size_t)key + 1);
}

static struct chain chain_of(const struct weigher *weigher, uint32_t frame)
{
    const struct selection *selection = weigher->selection;
    return weigher->folds ? paths_folded_chain(&selection->paths, selection->profile, frame)
                          : paths_chain(&selection->paths, selection->profile, frame);
}

static uint64_t weight_of(const struct weigher *weigher, uint32_t stack)
{
    const struct selection *selection = weigher->selection;
    if (paths_fold(&selection->paths, selection->profile, stack) != weigher->folds)
        return 0;
    return selection_stack_tally(selection, selection->layer, stack).weight;
}

static struct subtree *weigh_subtrees(const struct weigher *weigher)
{
    const struct profile *profile = weigher->selection->profile;
    struct subtree *subtrees = memory_allocate(profile->stacks.count, sizeof *subtrees);
    for (uint32_t id = (uint32_t)profile->stacks.count - 1; id > 0; id--) {
        struct subtree *own = &subtrees[id], *parent = &subtrees[profile->stacks.items[id].parent];
        uint64_t weight = weight_of(weigher, id);
        own->weight += weight;
        if (weight > own->heaviest_weight) {
            own->heaviest = id;
            own->heaviest_weight = weight;
        }
        parent->weight += own->weight;
        if (own->heaviest_weight > parent->heaviest_weight) {
            parent->heaviest = own->heaviest;
            parent->heaviest_weight = own->heaviest_weight;
        }
    }
    return subtrees;
}

static void offer_stack(struct key_weight *key, uint32_t stack, uint64_t weight)
{
    if (weight > key->stack_weight) {
        key->stack = stack;
        key->stack_weight = weight;
    }
}

struct forest {
    ARRAY(uint32_t) parents;
    ARRAY(uint32_t) keys;
    ARRAY(uint32_t) stacks;
};

static void add_node(struct forest *forest, uint32_t parent, uint32_t key, uint32_t stack)
{
    array_push(&forest->parents, parent);
    array_push(&forest->keys, key);
    array_push(&forest->stacks, stack);
}

/* The keys of a frame, among the weigher's. */
struct frame_keys {
    uint32_t first;
    uint16_t count;
    bool has_weight;
    bool is_shown;
};

/* Frames are read in their own order, since that of the stacks would miss the cache at each. */
static struct frame_keys *find_all_keys(struct weigher *weigher, const struct subtree *subtrees)
{
    const struct profile *profile = weigher->selection->profile;
    struct frame_keys *frames = memory_allocate(profile->frames.count, sizeof *frames);
    for (size_t id = 1; id < profile->stacks.count; id++)
        if (subtrees[id].weight)
            frames[profile->stacks.items[id].frame].has_weight = true;
    for (uint32_t frame = 1; frame < profile->frames.count; frame++) {
        struct frame_keys *keys = &frames[frame];
        keys->is_shown = chain_of(weigher, frame).count > 0;
        keys->first = (uint32_t)weigher->keys.count;
        if (keys->has_weight && keys->is_shown)
            weigher->find_keys(weigher, frame);
        keys->count = (uint16_t)(weigher->keys.count - keys->first);
    }
    return frames;
}

static void grow_forest(struct weigher *weigher, struct subtree *subtrees, struct forest *forest)
{
    const struct selection *selection = weigher->selection;
    const struct profile *profile = selection->profile;
    add_node(forest, 0, 0, 0);
    add_key(weigher, 0);
    struct frame_keys *frames = find_all_keys(weigher, subtrees);
    for (uint32_t id = 1; id < profile->stacks.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        bool is_hidden = weigher->folds && selection->paths.folded.items[id].is_hidden;
        const struct frame_keys *keys = &frames[is_hidden ? 0 : stack->frame];
        struct subtree *own = &subtrees[id];
        if (!own->weight)
            continue;
        own->node = subtrees[stack->parent].node;
        own->self_key = keys->is_shown ? 0 : subtrees[stack->parent].self_key;
        for (uint32_t i = 0; i < keys->count; i++) {
            own->self_key = weigher->keys.items[keys->first + i];
            add_node(forest, own->node, own->self_key, id);
            own->node = (uint32_t)forest->keys.count - 1;
        }
        uint64_t weight = weight_of(weigher, id);
        weigher->weights.items[own->self_key].self += weight;
        offer_stack(&weigher->weights.items[own->self_key], id, weight);
    }
    free(frames);
}

static void weigh_turn(struct weigher *weigher)
{
    struct subtree *subtrees = weigh_subtrees(weigher);
    struct forest forest = {0};
    grow_forest(weigher, subtrees, &forest);
    bool *outermost = forest_outermost(forest.parents.items, forest.keys.items, forest.keys.count,
                                       weigher->weights.count);
    for (size_t node = 1; node < forest.keys.count; node++) {
        const struct subtree *subtree = &subtrees[forest.stacks.items[node]];
        struct key_weight *key = &weigher->weights.items[forest.keys.items[node]];
        key->total += outermost[node] ? subtree->weight : 0;
        if (!key->self)
            offer_stack(key, subtree->heaviest, subtree->heaviest_weight);
    }
    free(outermost);
    free(subtrees);
    array_free(&forest.parents);
    array_free(&forest.keys);
    array_free(&forest.stacks);
    array_free(&weigher->keys);
}

static void weigh(struct weigher *weigher)
{
    weigh_turn(weigher);
    weigher->folds = weigher->selection->paths.frames != FRAMES_ALL;
    if (weigher->folds)
        weigh_turn(weigher);
}

struct line_finder {
    struct lines *lines;
    struct flags functions; /* Empty for all. */
    struct id_map sources;  /* By function and file. */
    struct id_map rows;     /* By source and line. */
};

static void find_lines(struct weigher *weigher, uint32_t frame)
{
    struct line_finder *finder = weigher->context;
    const struct profile *profile = weigher->selection->profile;
    struct chain chain = chain_of(weigher, frame);
    bool is_inside = !finder->functions.of.count;
    for (uint32_t i = chain.count; i-- > 0;) {
        struct source_line source = profile_chain_lines(profile, chain)[i];
        is_inside = is_inside || finder->functions.of.items[source.function];
        if (!is_inside)
            continue;
        uint32_t *source_id =
            id_map_slot(&finder->sources, id_map_pair(source.function, source.file));
        *source_id = *source_id ? *source_id : (uint32_t)finder->sources.count;
        uint32_t *row = id_map_slot(&finder->rows, id_map_pair(*source_id, source.line));
        if (!*row) {
            array_push(&finder->lines->rows, (struct line){source});
            *row = (uint32_t)finder->lines->rows.count;
        }
        add_key(weigher, *row);
    }
}

static int compare_lines(const void *first, const void *second)
{
    const struct line *a = first, *b = second;
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    if (a->total != b->total)
        return COMPARE(b->total, a->total);
    return COMPARE(id_map_pair(a->source.function, a->source.line),
                   id_map_pair(b->source.function, b->source.line));
}

/* Weight that has no frame to show is a row too, so that the lines add up to the whole. */
static void add_frameless_rows(struct lines *lines, const struct selection *selection)
{
    for (uint32_t path = PATH_NO_STACK; path <= PATH_EXCLUDED; path++) {
        uint64_t weight = selection_path_total(selection, path);
        if (weight)
            array_push(&lines->rows,
                       (struct line){{selection->paths.functions.items[path]}, weight, weight});
    }
}

void lines_build_from(struct lines *lines, const struct selection *selection,
                      const struct ids *functions)
{
    struct line_finder finder = {lines};
    if (functions->list.count)
        flags_from_ids(&finder.functions, selection->profile->functions.count, functions);
    lines->rows.count = 0;
    struct weigher weigher = {selection, find_lines, &finder};
    weigh(&weigher);
    size_t count = 0;
    for (size_t row = 0; row < lines->rows.count; row++) {
        const struct key_weight *key = &weigher.weights.items[row + 1];
        /* A frame may be folded away in every stack that has it. */
        if (key->total)
            lines->rows.items[count++] =
                (struct line){lines->rows.items[row].source, key->self, key->total, key->stack};
    }
    lines->rows.count = count;
    if (!functions->list.count)
        add_frameless_rows(lines, selection);
    array_sort(&lines->rows, compare_lines);
    array_free(&weigher.weights);
    array_free(&finder.functions.of);
    id_map_free(&finder.sources);
    id_map_free(&finder.rows);
}

void lines_build(struct lines *lines, const struct selection *selection, uint32_t function)
{
    lines_build_from(lines, selection, &(struct ids){{&function, function != 0}});
}

void lines_free(struct lines *lines)
{
    array_free(&lines->rows);
}

static bool chain_has(const struct profile *profile, struct chain chain, uint32_t function)
{
    for (uint32_t i = 0; i < chain.count; i++)
        if (profile_chain_lines(profile, chain)[i].function == function)
            return true;
    return false;
}

static void find_holder(struct weigher *weigher, uint32_t frame)
{
    const struct profile *profile = weigher->selection->profile;
    if (chain_has(profile, profile->frames.items[frame].chain, *(uint32_t *)weigher->context))
        add_key(weigher, profile_holder_of(profile, frame));
}

static uint32_t hottest_holder(const struct selection *selection, uint32_t function)
{
    struct weigher weigher = {selection, find_holder, &function};
    weigh(&weigher);
    uint32_t best = function;
    struct key_weight most = {0};
    for (uint32_t holder = 1; holder < weigher.weights.count; holder++) {
        struct key_weight key = weigher.weights.items[holder];
        if (key.self > most.self || (key.self == most.self && key.total > most.total)) {
            best = holder;
            most = key;
        }
    }
    array_free(&weigher.weights);
    return best;
}

/* Rows are the keys from 2 on. */
#define KEY_UNPLACED 1
#define KEY_OF_FIRST_ROW 2

static void find_instruction(struct weigher *weigher, uint32_t frame)
{
    struct annotation *annotation = weigher->context;
    const struct profile *profile = weigher->selection->profile;
    if (profile_holder_of(profile, frame) != annotation->holder)
        return;
    annotation->frame = frame;
    const struct code *code = profile_code_of(profile, annotation->holder);
    uint64_t offset = profile->frames.items[frame].offset;
    size_t row = code_find(code, offset);
    bool is_placed =
        row < code->instructions.count && code->instructions.items[row].offset <= offset;
    add_key(weigher, is_placed ? (uint32_t)row + KEY_OF_FIRST_ROW : KEY_UNPLACED);
}

static size_t find_jump_row(const struct code *code, const struct instruction *from)
{
    size_t row = code_find(code, from->offset + (from->jump_address - from->address));
    bool is_there = from->jump_address && row < code->instructions.count &&
                    code->instructions.items[row].address == from->jump_address;
    return is_there ? row : SIZE_MAX;
}

void annotation_build(struct annotation *annotation, const struct selection *selection,
                      uint32_t function)
{
    const struct profile *profile = selection->profile;
    annotation_free(annotation);
    *annotation = (struct annotation){.holder = hottest_holder(selection, function)};
    const struct code *code = profile_code_of(profile, annotation->holder);
    struct weigher weigher = {selection, find_instruction, annotation};
    array_extend(&weigher.weights, code->instructions.count + KEY_OF_FIRST_ROW);
    weigh(&weigher);
    annotation->unplaced = weigher.weights.items[KEY_UNPLACED].self;
    struct annotated_instruction hottest = {0};
    for (size_t i = 0; i < code->instructions.count; i++) {
        const struct instruction *instruction = &code->instructions.items[i];
        const struct key_weight *key = &weigher.weights.items[i + KEY_OF_FIRST_ROW];
        struct annotated_instruction row = {instruction, key->self, key->total,
                                            find_jump_row(code, instruction),
                                            chain_has(profile, instruction->chain, function)};
        array_push(&annotation->rows, row);
        bool is_hotter =
            row.self > hottest.self || (row.self == hottest.self && row.total > hottest.total);
        if (row.is_in_function != hottest.is_in_function ? row.is_in_function : is_hotter) {
            hottest = row;
            annotation->hottest_row = i;
        }
    }
    array_free(&weigher.weights);
}

void annotation_free(struct annotation *annotation)
{
    array_free(&annotation->rows);
}
