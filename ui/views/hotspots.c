/* The flat profile. A function opens into its callers, and a group into its members. */
#include "cells.h"

#include "base/text.h"
#include "profile/hotspots.h"
#include "profile/tree.h"
#include "views/function_pane.h"

#include <ctype.h>

#define WIDTH_FOR_PANE 140
#define WIDTH_FOR_TOTAL_TIME 110
#define SLIGHT_PART 25
#define LEAST_NAME 18
#define LEAST_BAR 5
#define LONGEST_BAR 40
#define LEAST_MODULE 10
#define LONGEST_MODULE 24
#define CALLER_DEPTH_LIMIT 1000

enum column {
    COLUMN_SELF,
    COLUMN_NAME,
    COLUMN_BAR,
    COLUMN_TOTAL,
    COLUMN_CPI,
    COLUMN_MODULE,
    COLUMN_EVENT, /* Plus the event's id. */
};

/* Where Enter left a group for its functions, to come back when that zoom is undone. */
struct descent {
    size_t zoom_depth;
    struct subject group;
};

struct ranked {
    const struct hotspot *hotspot;
    double value;
    char *text;
};

struct hotspots_view {
    struct view view;
    enum grouping grouping;
    struct hotspots groups;
    struct hotspots members; /* Of groups that are neither functions nor threads. */
    struct tree callers;
    struct table table;
    struct function_pane pane;
    ARRAY(struct descent) descents;
    uint64_t heaviest;
    /* These only grow, so that the columns hold still. */
    int name_width;
    int module_width;
    bool has_modules;
    char title[24];
};

static bool has_members(enum grouping grouping)
{
    return grouping != GROUP_FUNCTION && grouping != GROUP_THREAD;
}

static bool is_caller(const struct hotspots_view *view, const struct table_row *row)
{
    return row->depth && view->grouping == GROUP_FUNCTION;
}

static const struct hotspot *hotspot_of(const struct hotspots_view *view,
                                        const struct table_row *row)
{
    return &(row->depth ? &view->members : &view->groups)->rows.items[row->item];
}

static struct subject subject_of(const struct hotspots_view *view, const struct table_row *row)
{
    if (is_caller(view, row))
        return (struct subject){GROUP_FUNCTION, view->callers.nodes.items[row->item].function};
    return (struct subject){row->depth ? view->members.grouping : view->grouping,
                            hotspot_of(view, row)->id};
}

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

static void add_group(struct hotspots_view *view, const struct hotspot *hotspot, uint32_t node)
{
    struct table_row row = {
        .tag = hotspot->id,
        .item = (size_t)(hotspot - view->groups.rows.items),
        .can_open =
            node ? view->callers.nodes.items[node].has_children : has_members(view->grouping),
    };
    if (!table_add(&view->table, row))
        return;
    if (node)
        add_callers(view, node, 1, 0);
    else
        add_members(view, hotspot->id);
}

static void add_rows(void *owner)
{
    struct hotspots_view *view = owner;
    struct id_map nodes = {0};
    if (view->grouping == GROUP_FUNCTION) {
        struct tree_children leaves = tree_open(&view->callers, TREE_ROOT);
        for (uint32_t i = leaves.first; i < leaves.first + leaves.count; i++)
            *id_map_slot(&nodes, view->callers.nodes.items[i].function) = i;
    }
    ARRAY(struct ranked) order = {0};
    array_each (hotspot, &view->groups.rows)
        if (passes_filter(view, hotspot->id))
            array_push(&order, rank(view, hotspot));
    if (view->table.sort_id != COLUMN_SELF)
        array_sort(&order, by_rank);
    array_each (ranked, &order) {
        add_group(view, ranked->hotspot, id_map_get(&nodes, ranked->hotspot->id));
        free(ranked->text);
    }
    array_free(&order);
    id_map_free(&nodes);
}

static void draw_figure(const struct hotspots_view *view, const struct hotspot *hotspot, int column,
                        struct area cell)
{
    const struct selection *selection = view->view.session->selection;
    if (column == COLUMN_TOTAL) {
        cells_weight(cell, selection_measure(selection), hotspot->total);
    } else if (column == COLUMN_CPI && hotspot->cpi > 0) {
        draw_right_format(&cell, hotspot->cpi > 1 ? INK_WARM : INK_PLAIN, "%.2f", hotspot->cpi);
    } else if (column >= COLUMN_EVENT && hotspot->event_self[column - COLUMN_EVENT]) {
        uint32_t event = (uint32_t)(column - COLUMN_EVENT);
        const struct measure *measure = selection_event_measure(selection, event);
        draw_right(&cell, INK_PLAIN, measure_text(measure, hotspot->event_self[event]).text);
    }
}

static void draw_cell(void *owner, const struct table_row *row, int column, struct area cell)
{
    const struct hotspots_view *view = owner;
    const struct session *session = view->view.session;
    const struct measure *measure = selection_measure(session->selection);
    struct subject subject = subject_of(view, row);
    uint64_t self = is_caller(view, row) ? view->callers.nodes.items[row->item].total
                                         : hotspot_of(view, row)->self;
    if (column == COLUMN_NAME) {
        draw_text(&cell, INK_DIM, is_caller(view, row) ? "← " : "");
        cells_subject(session, &cell, subject, row->depth ? "" : field_text(&view->view.filter));
    } else if (column == COLUMN_SELF) {
        cells_weight(cell, measure, self);
    } else if (column == COLUMN_BAR && row->depth) {
        draw_bar(cell, INK_DIM, percent_of(self, view->heaviest) / 100);
    } else if (column == COLUMN_BAR) {
        cells_bar(cell, measure, self, view->heaviest);
    } else if (column == COLUMN_MODULE) {
        area_take_left(&cell, 1);
        cells_module(session, &cell, session->profile->functions.items[subject.id].module);
    } else if (!is_caller(view, row)) {
        draw_figure(view, hotspot_of(view, row), column, cell);
    }
}

/* A function's name counts as it would be shortened for half of the table. */
static int label_width(const struct session *session, struct subject subject, int table_width)
{
    if (subject.grouping == GROUP_FUNCTION)
        return text_width(
            names_label(session->names, subject.id, MAX(table_width / 2, LEAST_NAME)));
    struct buffer label = {0};
    grouping_label(&label, session->profile, subject.grouping, subject.id);
    int width = text_width(buffer_string(&label));
    buffer_free(&label);
    return width;
}

static void measure_rows(struct hotspots_view *view, struct area area)
{
    const struct profile *profile = view->view.session->profile;
    const struct table *table = &view->table;
    for (size_t i = table->top; i < MIN(table->rows.count, table->top + (size_t)area.height); i++) {
        const struct table_row *row = &table->rows.items[i];
        struct subject subject = subject_of(view, row);
        int margin = 2 * row->indent + (row->depth ? 4 : 2);
        int width = margin + label_width(view->view.session, subject, area.width);
        /* The long name of a row that hardly counts must not squeeze every bar. */
        bool is_slight = !row->depth && view->table.sort_id == COLUMN_SELF &&
                         !*field_text(&view->view.filter) &&
                         hotspot_of(view, row)->self < view->heaviest / SLIGHT_PART;
        view->name_width =
            MAX(view->name_width, is_slight ? MIN(width, area.width * 3 / 8) : width);
        if (view->grouping != GROUP_FUNCTION)
            continue;
        const struct module *module = profile_module_of(profile, subject.id);
        view->module_width = MAX(view->module_width, text_width(module->name));
        view->has_modules |= module != profile_module_of(profile, view->groups.rows.items[0].id);
    }
}

static int add_column(struct hotspots_view *view, struct table_column column)
{
    column.sortable = column.id != COLUMN_BAR;
    array_push(&view->table.columns, column);
    return column.width + 1;
}

static int add_event_columns(struct hotspots_view *view)
{
    const struct session *session = view->view.session;
    int used = 0;
    if (view->groups.has_cpi)
        used += add_column(view, (struct table_column){COLUMN_CPI, "CPI", 5, 0, 2, true});
    for (uint32_t i = 0; i < session->profile->events.count; i++) {
        const struct event *event = &session->profile->events.items[i];
        /* Instructions come unasked, for the sake of the CPI. */
        int order = event->unit == EVENT_INSTRUCTIONS && view->groups.has_cpi ? 30 : 5 + (int)i;
        int width = MAX(8, MIN(text_width(event->name), 16) + 1);
        if (i != session->filter.event)
            used += add_column(view, (struct table_column){COLUMN_EVENT + (int)i, event->name,
                                                           width, 0, order, true});
    }
    return used;
}

/* The name gets what it needs, as far as the figures allow, and the bar gets the rest. */
static void choose_columns(struct hotspots_view *view, int width)
{
    bool is_wide = width >= WIDTH_FOR_TOTAL_TIME;
    bool by_thread = grouping_is_by_thread(view->grouping);
    view->table.columns.count = 0;
    add_column(view, (struct table_column){COLUMN_NAME, view->title, .is_tree = true});
    int used =
        add_column(view, (struct table_column){COLUMN_SELF, by_thread ? "Time" : "Self",
                                               width >= 44 ? CELLS_WEIGHT_WIDTH : CELLS_SHARE_WIDTH,
                                               0, 0, true});
    used += add_column(view, (struct table_column){COLUMN_BAR, "", LEAST_BAR, LONGEST_BAR, 25});
    if (!by_thread && view->view.session->profile->run.has_stacks)
        used += add_column(view, (struct table_column){
                                     COLUMN_TOTAL, "Total",
                                     is_wide ? CELLS_WEIGHT_WIDTH : CELLS_SHARE_WIDTH, 0, 1, true});
    used += add_event_columns(view);
    int spare = MAX(width - 2 - used - view->name_width - 3, LEAST_MODULE);
    int module_width = MIN(MAX(view->module_width, 7), MIN(spare, LONGEST_MODULE)) + 1;
    if (view->has_modules)
        used +=
            add_column(view, (struct table_column){COLUMN_MODULE, " Module", module_width, 0, 3});

    struct table_column *name = &view->table.columns.items[0];
    int room = width - 2 - used;
    name->width = MIN(view->name_width + 1, MAX(room, width * 2 / 5));
    name->width = MAX(MAX(name->width, room - (LONGEST_BAR - LEAST_BAR)), LEAST_NAME);
    name->wide_width = name->width + 1;
}

static struct subject selected(const struct view *base)
{
    const struct hotspots_view *view = (const struct hotspots_view *)base;
    const struct table_row *row = table_selected(&view->table);
    return row ? subject_of(view, row) : (struct subject){0};
}

static void draw(struct view *base, struct area area)
{
    struct hotspots_view *view = (struct hotspots_view *)base;
    if (!view->table.rows.count) {
        cells_explain_emptiness(base, area);
        return;
    }
    if (area.width >= WIDTH_FOR_PANE && selected(base).grouping == GROUP_FUNCTION)
        function_pane_draw(&view->pane, base->session, selected(base).id,
                           area_take_right(&area, area.width * 7 / 20));
    measure_rows(view, area);
    choose_columns(view, area.width);
    table_draw(&view->table, area, true);
}

static const struct key_hint function_keys[] = {
    {ACTION_OPEN, "Callers", "callers and callees"},
    {ACTION_SOURCE, "Source"},
    {ACTION_FILTER, "Filter"},
    {ACTION_GROUP, "Group"},
    {ACTION_EXPAND, NULL, "show, hide callers in place"},
    {ACTION_COLLAPSE},
    {ACTION_EXPAND_ALL},
    {ACTION_COLLAPSE_ALL},
    {ACTION_SORT_PREVIOUS},
    {ACTION_SORT_NEXT, "Sort"},
    {ACTION_HOTTEST},
    {0},
};

static const struct key_hint group_keys[] = {
    {ACTION_OPEN, "Functions", "zoom to its functions"},
    {ACTION_GROUP, "Group"},
    {ACTION_FILTER, "Filter"},
    {ACTION_EXPAND},
    {ACTION_COLLAPSE},
    {ACTION_SORT_PREVIOUS},
    {ACTION_SORT_NEXT, "Sort"},
    {0},
};

static void set_grouping(struct hotspots_view *view, enum grouping grouping)
{
    view->grouping = grouping;
    view->name_width = view->module_width = 0;
    view->has_modules = false;
    view->table.sort_id = COLUMN_SELF;
    view->table.rows.count = 0;
    view->view.keys = grouping == GROUP_FUNCTION ? function_keys : group_keys;
    view->view.is_stale = true;
    snprintf(view->title, sizeof view->title, "%c%s", toupper(grouping_names[grouping][0]),
             grouping_names[grouping] + 1);
    field_set(&view->view.filter, "");
    table_reset(&view->table);
}

static void rebuild(struct hotspots_view *view)
{
    const struct selection *selection = view->view.session->selection;
    hotspots_build(&view->groups, selection, view->grouping);
    if (view->grouping == GROUP_FUNCTION)
        tree_build(&view->callers, selection, TREE_CALLERS, 0);
    if (has_members(view->grouping))
        hotspots_build(&view->members, selection,
                       grouping_is_by_thread(view->grouping) ? GROUP_THREAD : GROUP_FUNCTION);
    view->heaviest = view->groups.rows.count ? view->groups.rows.items[0].self : 0;
    function_pane_forget(&view->pane);
    table_refill(&view->table, view->view.keeps_order);
}

static void select_subject(struct view *base, struct subject subject)
{
    struct hotspots_view *view = (struct hotspots_view *)base;
    set_grouping(view, subject.grouping);
    rebuild(view);
    table_select_tag(&view->table, subject.id);
}

static void refresh(struct view *base)
{
    struct hotspots_view *view = (struct hotspots_view *)base;
    size_t zoom_depth = base->session->filter.conditions.count;
    if (!view->descents.count || array_last(&view->descents)->zoom_depth < zoom_depth)
        rebuild(view);
    while (view->descents.count && array_last(&view->descents)->zoom_depth >= zoom_depth)
        select_subject(base, view->descents.items[--view->descents.count].group);
}

static void choose_grouping(void *context, uint64_t grouping, const char *text)
{
    (void)text;
    struct hotspots_view *view = context;
    view->descents.count = 0;
    set_grouping(view, (enum grouping)grouping);
}

static void offer_groupings(struct hotspots_view *view)
{
    static const char keys[GROUP_COUNT] = {'f', 'm', 's', 't', 'p', 'c', 'h'};
    struct session *session = view->view.session;
    dialog_open(&session->dialog, "Group by", "", choose_grouping, view);
    for (enum grouping grouping = GROUP_FUNCTION; grouping < GROUP_COUNT; grouping++)
        if (grouping <= GROUP_PROCESS ||
            grouping_id_limit(session->profile, grouping) > (grouping == GROUP_HOST ? 2u : 1u))
            dialog_add(&session->dialog, keys[grouping],
                       grouping == GROUP_FILE ? "source file" : grouping_names[grouping], "",
                       grouping);
    dialog_preset(&session->dialog, view->grouping);
}

static void descend(struct hotspots_view *view, struct subject subject)
{
    struct session *session = view->view.session;
    array_push(&view->descents, (struct descent){session->filter.conditions.count, subject});
    session_zoom(session, subject);
    set_grouping(view, GROUP_FUNCTION);
}

static bool handle(struct view *base, const struct input *input)
{
    struct hotspots_view *view = (struct hotspots_view *)base;
    enum table_result result = table_handle(&view->table, input);
    if (input->action == ACTION_GROUP)
        offer_groupings(view);
    else if (input->action == ACTION_HOTTEST && view->groups.rows.count)
        table_select_tag(&view->table, view->groups.rows.items[0].id);
    else if (result == TABLE_ACTIVATED && input->key == INPUT_CLICK &&
             table_selected(&view->table)->can_open)
        table_toggle(&view->table);
    else if (result == TABLE_ACTIVATED && selected(base).grouping != GROUP_FUNCTION)
        descend(view, selected(base));
    else
        return result == TABLE_HANDLED;
    return true;
}

static void open_view(struct view *base)
{
    struct hotspots_view *view = (struct hotspots_view *)base;
    view->table = (struct table){view, add_rows, draw_cell};
    set_grouping(view, GROUP_FUNCTION);
}

static void close_view(struct view *base)
{
    struct hotspots_view *view = (struct hotspots_view *)base;
    hotspots_free(&view->groups);
    hotspots_free(&view->members);
    tree_free(&view->callers);
    table_free(&view->table);
    function_pane_forget(&view->pane);
    array_free(&view->descents);
}

const struct view_type view_hotspots = {
    .name = "Hotspots",
    .size = sizeof(struct hotspots_view),
    .opened_by = ACTION_SHOW_VIEW,
    .keys = function_keys,
    .open = open_view,
    .refresh = refresh,
    .draw = draw,
    .handle = handle,
    .selected = selected,
    .select = select_subject,
    .close = close_view,
};
