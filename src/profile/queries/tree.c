/* A node stands for a set of paths, its members. Opening it takes each member one step on, to its
 * parent or to its children, and sorts the steps by function. */
#include "profile/queries/tree.h"

#include "profile/filter/selected.h"

struct tree_member {
    uint64_t weight;
    uint32_t path;
};

static uint64_t mix_tag(uint64_t parent_tag, uint32_t function)
{
    uint64_t tag = (parent_tag ^ function) * HASH_FACTOR;
    return (tag ^ tag >> 29) * UINT64_C(0xbf58476d1ce4e5b9) | 1;
}

/* Lists the children that have weight: those of path p are children[starts[p]..starts[p + 1]]. */
static void index_children(struct tree *tree)
{
    const struct paths *paths = &tree->selection->paths;
    const uint64_t *totals = selection_by_path(tree->selection)->totals.items;
    size_t count = paths->parents.count;
    array_extend(&tree->child_starts, count + 1);
    array_reserve(&tree->child_paths, count);
    uint32_t *starts = tree->child_starts.items;
    for (size_t path = 1; path < count; path++)
        starts[paths->parents.items[path]] += totals[path] != 0;
    for (size_t path = 1; path <= count; path++)
        starts[path] += starts[path - 1];
    for (uint32_t path = 1; path < count; path++)
        if (totals[path])
            tree->child_paths.items[--starts[paths->parents.items[path]]] = path;
}

static void start_tree(struct tree *tree, const struct selection *selection,
                       enum tree_direction direction, uint32_t function)
{
    tree->selection = selection;
    tree->version = selection->version;
    tree->direction = direction;
    tree->nodes.count = tree->members.count = tree->child_starts.count = 0;
    tree->leading_paths.of.count = 0;
    array_extend(&tree->child_by_function, selection->profile->functions.count);
    array_push(&tree->nodes,
               (struct tree_node){.tag = mix_tag(direction, function), .function = function});
    if (direction == TREE_CALLEES)
        index_children(tree);
}

/* The part of a member's weight that goes no further. */
static uint64_t weight_that_ends(const struct tree *tree, struct tree_member member)
{
    if (tree->direction == TREE_CALLEES)
        return selection_path_tally(tree->selection, member.path).weight;
    return tree->selection->paths.parents.items[member.path] ? 0 : member.weight;
}

static void count_member(const struct tree *tree, struct tree_node *node, struct tree_member member)
{
    node->member_count++;
    node->path = member.path;
    node->total += member.weight;
    node->self += weight_that_ends(tree, member);
    node->has_children = node->self != node->total;
}

static void add_to_root(struct tree *tree, uint32_t path)
{
    struct tree_member member = {selection_path_total(tree->selection, path), path};
    array_push(&tree->members, member);
    count_member(tree, &tree->nodes.items[TREE_ROOT], member);
}

void tree_build_from(struct tree *tree, const struct selection *selection,
                     enum tree_direction direction, const struct ids *root_functions)
{
    const struct paths *paths = &selection->paths;
    bool is_whole = !root_functions->list.count;
    /* As when a search is typed: the nodes that are open stay so. */
    if (is_whole && tree->nodes.count && !tree->nodes.items[TREE_ROOT].function &&
        tree->selection == selection && tree->version == selection->version &&
        tree->direction == direction) {
        tree->leading_paths.of.count = 0;
        return;
    }
    start_tree(tree, selection, direction, is_whole ? 0 : root_functions->list.items[0]);
    if (is_whole) {
        add_to_root(tree, 0);
        tree->nodes.items[TREE_ROOT].self = 0;
        tree->nodes.items[TREE_ROOT].has_children = selection_path_total(selection, 0) != 0;
        return;
    }
    struct flags roots = {0}, inside = {0};
    flags_from_ids(&roots, selection->profile->functions.count, root_functions);
    flags_reset(&inside, paths->parents.count, false);
    for (uint32_t path = 1; path < paths->parents.count; path++) {
        bool is_root = roots.of.items[paths->functions.items[path]];
        bool is_below_root = inside.of.items[paths->parents.items[path]];
        inside.of.items[path] = is_root || is_below_root;
        if (is_root && !is_below_root && selection_path_total(selection, path))
            add_to_root(tree, path);
    }
    array_free(&roots.of);
    array_free(&inside.of);
}

void tree_build(struct tree *tree, const struct selection *selection, enum tree_direction direction,
                uint32_t root_function)
{
    tree_build_from(tree, selection, direction,
                    &(struct ids){{&root_function, root_function != 0}});
}

static void add_step(struct tree *tree, uint32_t path, uint64_t weight)
{
    __builtin_prefetch(&tree->selection->paths.functions.items[path]);
    sparse_tallies_prefetch(&tree->selection->by_path->self, path);
    if (tree->direction == TREE_CALLEES)
        __builtin_prefetch(&tree->child_starts.items[path]);
    if (path && weight)
        array_push(&tree->steps, (struct tree_member){weight, path});
}

static void take_steps(struct tree *tree, struct tree_member member)
{
    const struct selection *selection = tree->selection;
    if (tree->direction == TREE_CALLEES) {
        const uint32_t *starts = &tree->child_starts.items[member.path];
        for (uint32_t i = starts[0]; i < starts[1]; i++)
            add_step(tree, tree->child_paths.items[i],
                     selection_path_total(selection, tree->child_paths.items[i]));
    } else if (member.path) {
        add_step(tree, selection->paths.parents.items[member.path], member.weight);
    } else {
        const struct sparse_tallies *self = &selection_by_path(selection)->self;
        for (size_t row = 0; row < self->rows.count; row++)
            add_step(tree, self->ids.items[row], self->rows.items[row].weight);
    }
}

static int compare_nodes(const void *first, const void *second)
{
    const struct tree_node *a = first, *b = second;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->function, b->function);
}

static void make_children(struct tree *tree, uint32_t parent)
{
    const uint32_t *functions = tree->selection->paths.functions.items;
    uint32_t *child_of = tree->child_by_function.items;
    struct tree_node from = tree->nodes.items[parent];
    size_t first = tree->nodes.count;
    array_each (step, &tree->steps) {
        uint32_t function = functions[step->path];
        if (!child_of[function]) {
            child_of[function] = (uint32_t)tree->nodes.count;
            array_push(&tree->nodes, (struct tree_node){.tag = mix_tag(from.tag, function),
                                                        .function = function,
                                                        .parent = parent,
                                                        .depth = from.depth + 1});
        }
        count_member(tree, &tree->nodes.items[child_of[function]], *step);
    }
    /* The parent's members are spent, so where their room will do, as it always does on the way up,
     * the children take it over. Each child's are filled in from the end of its run. */
    size_t end = from.first_member;
    if (tree->steps.count > from.member_count) {
        end = tree->members.count;
        array_extend(&tree->members, end + tree->steps.count);
    }
    for (size_t child = first; child < tree->nodes.count; child++) {
        end += tree->nodes.items[child].member_count;
        tree->nodes.items[child].first_member = end;
    }
    array_each (step, &tree->steps) {
        struct tree_node *child = &tree->nodes.items[child_of[functions[step->path]]];
        tree->members.items[--child->first_member] = *step;
    }
    for (size_t child = first; child < tree->nodes.count; child++)
        child_of[tree->nodes.items[child].function] = 0;
    array_sort_items(tree->nodes.items + first, tree->nodes.count - first, sizeof from,
                     compare_nodes);
}

struct tree_children tree_open(struct tree *tree, uint32_t node)
{
    if (!tree->nodes.items[node].is_open) {
        struct tree_node opened = tree->nodes.items[node];
        tree->steps.count = 0;
        for (size_t i = 0; i < opened.member_count; i++)
            take_steps(tree, tree->members.items[opened.first_member + i]);
        opened.is_open = true;
        opened.first_child = (uint32_t)tree->nodes.count;
        make_children(tree, node);
        opened.child_count = (uint32_t)tree->nodes.count - opened.first_child;
        tree->nodes.items[node] = opened;
    }
    return (struct tree_children){tree->nodes.items[node].first_child,
                                  tree->nodes.items[node].child_count};
}

uint32_t tree_find_child(struct tree *tree, uint32_t node, uint32_t function)
{
    struct tree_children children = tree_open(tree, node);
    for (uint32_t child = children.first; child < children.first + children.count; child++)
        if (tree->nodes.items[child].function == function)
            return child;
    return TREE_ROOT;
}

void tree_search(struct tree *tree, const struct ids *functions)
{
    const struct selection *selection = tree->selection;
    const struct paths *paths = &selection->paths;
    struct flags wanted = {0};
    flags_from_ids(&wanted, selection->profile->functions.count, functions);
    flags_reset(&tree->leading_paths, paths->parents.count, false);
    bool *leads = tree->leading_paths.of.items;
    for (size_t path = paths->parents.count - 1; path > 0; path--) {
        bool is_wanted = wanted.of.items[paths->functions.items[path]];
        /* A match's own callees are left closed. */
        leads[path] &= !is_wanted;
        leads[paths->parents.items[path]] |=
            leads[path] || (is_wanted && selection_path_total(selection, path));
    }
    array_free(&wanted.of);
}

bool tree_leads_on(const struct tree *tree, uint32_t node)
{
    return tree->leading_paths.of.count &&
           tree->leading_paths.of.items[tree->nodes.items[node].path];
}

uint32_t tree_hot_path(struct tree *tree, uint32_t node)
{
    for (;;) {
        struct tree_children children = tree_open(tree, node);
        if (!children.count ||
            tree->nodes.items[children.first].total <= tree->nodes.items[node].self)
            return node;
        node = children.first;
    }
}

uint32_t tree_next(struct tree *tree, uint32_t node, bool enter)
{
    if (enter && tree_open(tree, node).count)
        return tree->nodes.items[node].first_child;
    for (; node != TREE_ROOT; node = tree->nodes.items[node].parent) {
        const struct tree_node *parent = &tree->nodes.items[tree->nodes.items[node].parent];
        if (node + 1 < parent->first_child + parent->child_count)
            return node + 1;
    }
    return TREE_ROOT;
}

void tree_free(struct tree *tree)
{
    array_free(&tree->nodes);
    array_free(&tree->members);
    array_free(&tree->steps);
    array_free(&tree->child_by_function);
    array_free(&tree->child_starts);
    array_free(&tree->child_paths);
    array_free(&tree->leading_paths.of);
}
