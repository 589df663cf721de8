/* The stacks of a run, each a frame on top of another stack. Stack 0 is the empty one. One thread
 * at a time.
 *
 * A stack is placed by a hash of all its frames, which is known before the id of its parent is. So
 * the memory for each step of a deep stack can be fetched at once, rather than in turn. */
#pragma once

#include "base/array.h"
#include "base/id_map.h"

#include <stdbool.h>
#include <stdint.h>

struct tree_stack {
    uint32_t frame; /* The innermost. */
    uint32_t parent;
};

struct stack_slot {
    uint32_t hash;
    uint32_t id;
};

struct stack_tree {
    ARRAY(struct tree_stack) all; /* By id. */
    /* Most stacks have one child, which came right after them. That one has no slot. */
    struct stack_slot *slots;
    size_t slot_mask;
    size_t used_slots;
};

void stack_tree_init(struct stack_tree *tree);
void stack_tree_free(struct stack_tree *tree);
/* A new stack gets the next id. */
uint32_t stack_tree_add(struct stack_tree *tree, struct tree_stack stack, uint32_t hash);

/* That of the empty stack is 0. */
static inline uint32_t stack_tree_hash(uint32_t parent_hash, uint32_t frame)
{
    return id_pair_hash(parent_hash, frame);
}

static inline void stack_tree_prefetch(const struct stack_tree *tree, uint32_t hash)
{
    __builtin_prefetch(&tree->slots[hash & tree->slot_mask]);
}

/* A while after that. */
static inline void stack_tree_prefetch_stack(const struct stack_tree *tree, uint32_t hash)
{
    __builtin_prefetch(&tree->all.items[tree->slots[hash & tree->slot_mask].id]);
}
