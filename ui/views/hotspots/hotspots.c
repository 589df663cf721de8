/* The flat profile. A function opens into its callers, and a group into its members. */
#include "views/hotspots/hotspots.h"

#include <ctype.h>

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
    view->callers.nodes.count = 0;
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
    /* Of a whole system, the first question is which process. */
    if (!view->has_begun && !zoom_depth && base->session->profile->run.target_kind == TARGET_SYSTEM)
        set_grouping(view, GROUP_PROCESS);
    view->has_begun = true;
    if (view->measured_depth != zoom_depth)
        view->name_width = view->module_width = 0;
    view->measured_depth = zoom_depth;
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
    else if (result == TABLE_ACTIVATED && hotspots_selected(base).grouping != GROUP_FUNCTION)
        descend(view, hotspots_selected(base));
    else
        return result == TABLE_HANDLED;
    return true;
}

static void open_view(struct view *base)
{
    struct hotspots_view *view = (struct hotspots_view *)base;
    view->table = (struct table){view, hotspots_add_rows, hotspots_draw_cell};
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
    .open = open_view,
    .refresh = refresh,
    .draw = hotspots_draw,
    .handle = handle,
    .selected = hotspots_selected,
    .select = select_subject,
    .close = close_view,
};
