#include "views/flame/layout.h"

#include <math.h>

#define TOLERATED_CELLS 2

struct sibling {
    const char *name;
    uint32_t function;
    uint32_t node;
};

static int by_name(const void *left, const void *right)
{
    const struct sibling *a = left;
    const struct sibling *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->function, b->function);
}

static void add_block(struct flame_layout *layout, const struct tree *tree, size_t parent,
                      struct flame_block block)
{
    const struct flame_block *before = array_last(&layout->blocks);
    block.tag = tree->nodes.items[block.node].tag + block.is_crumbs;
    block.function = block.is_crumbs ? 0 : tree->nodes.items[block.node].function;
    block.parent = parent;
    block.depth = layout->blocks.items[parent].depth + 1;
    block.is_odd = !(before->depth == block.depth && before->parent == parent
                         ? before->is_odd
                         : layout->blocks.items[parent].is_odd);
    if (block.width > 0)
        array_push(&layout->blocks, block);
}

static void add_children(struct flame_layout *layout, struct tree *tree, size_t index)
{
    const struct profile *profile = selection_profile(tree->selection);
    struct flame_block parent = layout->blocks.items[index];
    struct tree_children children = tree_open(tree, parent.node);
    struct tree_node whole = tree->nodes.items[parent.node];
    double cells_per_weight = parent.width / (double)whole.total;
    ARRAY(struct sibling) siblings = {0};
    for (uint32_t i = children.first; i < children.first + children.count; i++) {
        const struct tree_node *node = &tree->nodes.items[i];
        if ((double)node->total * cells_per_weight < 0.75)
            break;
        array_push(&siblings, (struct sibling){profile->functions.items[node->function].name,
                                               node->function, i});
    }
    array_sort(&siblings, by_name);
    uint64_t weight = 0;
    int x = parent.x;
    for (size_t i = 0; children.count && i <= siblings.count; i++) {
        bool is_crumbs = i == siblings.count;
        uint32_t node = is_crumbs ? parent.node : siblings.items[i].node;
        weight = is_crumbs ? whole.total - whole.self : weight + tree->nodes.items[node].total;
        int end = parent.x + (int)lround((double)weight * cells_per_weight);
        add_block(
            layout, tree, index,
            (struct flame_block){.node = node, .x = x, .width = end - x, .is_crumbs = is_crumbs});
        x = end;
    }
    array_free(&siblings);
}

void flame_layout_build(struct flame_layout *layout, struct tree *tree, const struct ids *zoom,
                        int width)
{
    layout->blocks.count = 0;
    layout->width = width;
    array_push(&layout->blocks, (struct flame_block){.width = width});
    array_each (function, &zoom->list) {
        uint32_t node = tree_find_child(tree, array_last(&layout->blocks)->node, *function);
        if (node == TREE_ROOT)
            break;
        add_block(layout, tree, layout->blocks.count - 1,
                  (struct flame_block){.node = node, .width = width});
    }
    layout->zoom_depth = array_last(&layout->blocks)->depth;
    for (size_t i = layout->blocks.count - 1; i < layout->blocks.count; i++)
        if (!layout->blocks.items[i].is_crumbs)
            add_children(layout, tree, i);
}

/* Whether every block of `a` lies about where `b` has it, or is too small to miss. */
static bool is_covered(const struct flame_layout *a, const struct flame_layout *b)
{
    struct id_map places = {0};
    for (size_t i = 0; i < b->blocks.count; i++)
        *id_map_slot(&places, b->blocks.items[i].tag) = (uint32_t)i + 1;
    int drift = 0;
    array_each (block, &a->blocks) {
        uint32_t place = id_map_get(&places, block->tag);
        const struct flame_block *twin = place ? &b->blocks.items[place - 1] : NULL;
        drift = MAX(drift, twin ? MAX(abs(twin->x - block->x), abs(twin->width - block->width))
                                : block->width);
    }
    id_map_free(&places);
    return drift <= TOLERATED_CELLS;
}

/* False if a block's node is gone, unless it is too small to miss: that one turns to crumbs. */
static bool find_nodes_again(struct flame_layout *layout, struct tree *tree)
{
    for (size_t i = 1; i < layout->blocks.count; i++) {
        struct flame_block *block = &layout->blocks.items[i];
        const struct flame_block *parent = &layout->blocks.items[block->parent];
        block->node = block->is_crumbs || parent->is_crumbs
                          ? TREE_ROOT
                          : tree_find_child(tree, parent->node, block->function);
        if (block->node != TREE_ROOT)
            continue;
        if (!block->is_crumbs && block->width > TOLERATED_CELLS)
            return false;
        block->node = parent->node;
        block->function = 0;
        block->is_crumbs = true;
    }
    return true;
}

void flame_layout_update(struct flame_layout *layout, struct tree *tree, const struct ids *zoom,
                         bool must_hold)
{
    struct flame_layout fresh = {0};
    flame_layout_build(&fresh, tree, zoom, layout->width);
    bool holds = layout->blocks.count > 1 &&
                 (must_hold || (is_covered(layout, &fresh) && is_covered(&fresh, layout)));
    if (holds && find_nodes_again(layout, tree)) {
        array_free(&fresh.blocks);
    } else {
        array_free(&layout->blocks);
        *layout = fresh;
    }
}

size_t flame_layout_find(const struct flame_layout *layout, const struct ids *chain)
{
    size_t found = 0;
    for (size_t i = 1; i < layout->blocks.count; i++) {
        const struct flame_block *block = &layout->blocks.items[i];
        if (block->parent == found && (size_t)block->depth <= chain->list.count &&
            block->function == chain->list.items[block->depth - 1])
            found = i;
    }
    return found;
}

void flame_layout_chain(const struct flame_layout *layout, size_t index, struct ids *chain)
{
    chain->list.count = 0;
    array_extend(&chain->list, (size_t)layout->blocks.items[index].depth);
    for (; index; index = layout->blocks.items[index].parent)
        chain->list.items[layout->blocks.items[index].depth - 1] =
            layout->blocks.items[index].function;
}
