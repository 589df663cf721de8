/* Which rows there are, and in what order. */
#include "views/hotspots/hotspots.h"

#include "base/text.h"

#define CALLER_DEPTH_LIMIT 1000

struct ranked {
    const struct hotspot *hotspot;
    double value;
    char *text;
};

static char *describe(const struct hotspots_view *view, uint32_t id, enum column column)
{
    const struct profile *profile = view->view.session->profile;
    struct buffer text = {0};
    if (column == COLUMN_NAME)
        grouping_label(&text, profile, view->grouping, id);
    else if (view->grouping == GROUP_FUNCTION)
        buffer_append_string(&text, profile_module_of(profile, id)->name);
    return buffer_string(&text);
}

static bool passes_filter(const struct hotspots_view *view, uint32_t id)
{
    if (!*field_text(&view->view.filter))
        return true;
    char *name = describe(view, id, COLUMN_NAME);
    char *module = describe(view, id, COLUMN_MODULE);
    /* A module by its whole name: a part would drown the functions that have it in theirs. */
    bool passes = view_matches(&view->view, name) ||
                  text_equal_ignoring_case(module, field_text(&view->view.filter));
    free(name);
    free(module);
    return passes;
}

static int by_rank(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    int order = a->text ? strcasecmp(a->text, b->text) : COMPARE(b->value, a->value);
    return order ? order : COMPARE(a->hotspot, b->hotspot);
}

static struct ranked rank(const struct hotspots_view *view, const struct hotspot *hotspot)
{
    int column = view->table.sort_id;
    struct ranked ranked = {hotspot, 0, NULL};
    if (column == COLUMN_NAME || column == COLUMN_MODULE)
        ranked.text = describe(view, hotspot->id, (enum column)column);
    else if (column >= COLUMN_EVENT)
        ranked.value = (double)hotspot->event_self[column - COLUMN_EVENT];
    else if (column != COLUMN_SELF)
        ranked.value = column == COLUMN_CPI ? hotspot->cpi : (double)hotspot->total;
    return ranked;
}

static void add_callers(struct hotspots_view *view, uint32_t parent, int depth, int indent)
{
    struct tree_children children = tree_open(&view->callers, parent);
    indent += children.count > 1 || depth == 1;
    for (uint32_t i = children.first; i < children.first + children.count; i++) {
        const struct tree_node *node = &view->callers.nodes.items[i];
        bool can_open = node->has_children && depth < CALLER_DEPTH_LIMIT;
        if (table_add(&view->table, (struct table_row){node->tag, i, depth, indent, can_open}))
            add_callers(view, i, depth + 1, indent);
    }
}

static void add_members(struct hotspots_view *view, uint32_t group)
{
    for (size_t i = 0; i < view->members.rows.count; i++) {
        uint32_t id = view->members.rows.items[i].id;
        if (grouping_id_of(view->view.session->profile, view->grouping, id) == group)
            table_add(&view->table, (struct table_row){table_child_tag(group, id), i, 1, 1});
    }
}

/* The tree costs all the stacks, so it waits until a row is open. `nodes` is by function. */
static uint32_t find_node(struct hotspots_view *view, struct id_map *nodes, uint32_t function)
{
    if (!view->callers.nodes.count)
        tree_build(&view->callers, view->view.session->selection, TREE_CALLERS, 0);
    if (!nodes->count) {
        struct tree_children leaves = tree_open(&view->callers, TREE_ROOT);
        for (uint32_t i = leaves.first; i < leaves.first + leaves.count; i++)
            *id_map_slot(nodes, view->callers.nodes.items[i].function) = i;
    }
    return id_map_get(nodes, function);
}

static void add_group(struct hotspots_view *view, const struct hotspot *hotspot,
                      struct id_map *nodes)
{
    bool is_function = view->grouping == GROUP_FUNCTION;
    struct table_row row = {
        .tag = hotspot->id,
        .item = (size_t)(hotspot - view->groups.rows.items),
        .can_open = is_function ? hotspots_have_callers(view->view.session->selection, hotspot)
                                : has_members(view->grouping),
    };
    if (!table_add(&view->table, row))
        return;
    if (is_function)
        add_callers(view, find_node(view, nodes, hotspot->id), 1, 0);
    else
        add_members(view, hotspot->id);
}

void hotspots_add_rows(void *owner)
{
    struct hotspots_view *view = owner;
    struct id_map nodes = {0};
    ARRAY(struct ranked) order = {0};
    array_each (hotspot, &view->groups.rows)
        if (passes_filter(view, hotspot->id))
            array_push(&order, rank(view, hotspot));
    if (view->table.sort_id != COLUMN_SELF)
        array_sort(&order, by_rank);
    array_each (ranked, &order) {
        add_group(view, ranked->hotspot, &nodes);
        free(ranked->text);
    }
    array_free(&order);
    id_map_free(&nodes);
}

struct subject hotspots_selected(const struct view *base)
{
    const struct hotspots_view *view = (const struct hotspots_view *)base;
    const struct table_row *row = table_selected(&view->table);
    return row ? subject_of(view, row) : (struct subject){0};
}
