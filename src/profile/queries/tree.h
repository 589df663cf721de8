/* Call trees, in either direction and from any root. A node's children are worked out when they
 * are first asked for, so a view pays only for what it shows. A tree borrows its selection: build
 * it again after each update. Main thread.
 *
 *     TREE_CALLEES, 0   top-down, and the flame graph
 *     TREE_CALLERS, 0   bottom-up: self time by function, each opening into who called it
 *     TREE_CALLEES, f   where the total of f goes
 *     TREE_CALLERS, f   where the total of f comes from
 *
 * A recursive root counts at its outermost call. */
#pragma once

#include "profile/filter/sample_filter.h"
#include "profile/filter/selection.h"

#define TREE_ROOT 0

enum tree_direction {
    TREE_CALLEES,
    TREE_CALLERS,
};

struct tree_node {
    uint64_t tag; /* The same for the same chain of functions in every build. Never 0. */
    uint64_t total;
    uint64_t self;     /* The part of `total` that no child has. */
    uint32_t function; /* 0 for the root of a whole tree. */
    uint32_t parent;
    uint32_t depth;
    bool has_children;
    uint32_t path; /* One of its members'. In a whole top-down tree there is only one. */

    /* For the builder alone. */
    bool is_open;
    uint32_t first_child;
    uint32_t child_count;
    size_t first_member;
    size_t member_count;
};

struct tree {
    ARRAY(struct tree_node) nodes; /* Opening a node moves them: hold indexes, not pointers. */
    enum tree_direction direction;
    const struct selection *selection;

    /* For the builder alone. */
    uint64_t version; /* The selection's. */
    ARRAY(struct tree_member) members;
    ARRAY(struct tree_member) steps;
    ARRAY(uint32_t) child_by_function;
    ARRAY(uint32_t) child_starts;
    ARRAY(uint32_t) child_paths;
    struct flags leading_paths;
};

/* Nodes first, first + 1, ..., the heaviest first. */
struct tree_children {
    uint32_t first;
    uint32_t count;
};

void tree_build(struct tree *tree, const struct selection *selection, enum tree_direction direction,
                uint32_t root_function);
/* With several functions as one root, such as the overloads of a name; with none, all. */
void tree_build_from(struct tree *tree, const struct selection *selection,
                     enum tree_direction direction, const struct ids *root_functions);
struct tree_children tree_open(struct tree *tree, uint32_t node);
/* TREE_ROOT if the node has no such child. */
uint32_t tree_find_child(struct tree *tree, uint32_t node, uint32_t function);
/* For a whole top-down tree. Finds the other nodes that have one of the functions below them,
 * without opening any; tree_leads_on() then tells, until the next build. */
void tree_search(struct tree *tree, const struct ids *functions);
bool tree_leads_on(const struct tree *tree, uint32_t node);
/* Where the hot path from `node` ends: it follows the heaviest child for as long as that outweighs
 * its parent's self. */
uint32_t tree_hot_path(struct tree *tree, uint32_t node);
/* The node after `node` in preorder, passing over its children unless `enter`; TREE_ROOT at the
 * end. */
uint32_t tree_next(struct tree *tree, uint32_t node, bool enter);
void tree_free(struct tree *tree);
