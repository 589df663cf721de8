#include "recording/stack_tree.h"

#define FIRST_SLOT_COUNT 1024

void stack_tree_init(struct stack_tree *tree)
{
    array_extend(&tree->all, 1);
    tree->slots = memory_allocate(FIRST_SLOT_COUNT, sizeof *tree->slots);
    tree->slot_mask = FIRST_SLOT_COUNT - 1;
}

void stack_tree_free(struct stack_tree *tree)
{
    array_free(&tree->all);
    free(tree->slots);
}

static void grow(struct stack_tree *tree)
{
    size_t mask = 2 * tree->slot_mask + 1;
    struct stack_slot *slots = memory_allocate(mask + 1, sizeof *slots);
    for (const struct stack_slot *old = tree->slots; old <= tree->slots + tree->slot_mask; old++) {
        size_t at = old->hash & mask;
        while (old->id && slots[at].id)
            at = (at + 1) & mask;
        if (old->id)
            slots[at] = *old;
    }
    free(tree->slots);
    tree->slots = slots;
    tree->slot_mask = mask;
}

static bool is_stack(const struct stack_tree *tree, uint32_t id, struct tree_stack stack)
{
    return tree->all.items[id].parent == stack.parent && tree->all.items[id].frame == stack.frame;
}

uint32_t stack_tree_add(struct stack_tree *tree, struct tree_stack stack, uint32_t hash)
{
    uint32_t id = (uint32_t)tree->all.count;
    if (stack.parent + 1 < id) {
        if (is_stack(tree, stack.parent + 1, stack))
            return stack.parent + 1;
        size_t at = hash & tree->slot_mask;
        for (; tree->slots[at].id; at = (at + 1) & tree->slot_mask)
            if (tree->slots[at].hash == hash && is_stack(tree, tree->slots[at].id, stack))
                return tree->slots[at].id;
        tree->slots[at] = (struct stack_slot){hash, id};
        if (++tree->used_slots > tree->slot_mask / 4 * 3)
            grow(tree);
    }
    array_push(&tree->all, stack);
    return id;
}
