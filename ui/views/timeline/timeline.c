/* The timeline: its rows, and choosing a range of time for every view. */
#include "views/timeline/timeline.h"

#define LEAP_COLUMNS 8

static const struct key_hint keys[] = {
    {ACTION_RIGHT, "Move"},
    {ACTION_SELECT, "Range", "begin a range; zoom to it"},
    {ACTION_NEXT_MATCH, "Next mark", "select the next mark"},
    {ACTION_ZOOM_THREAD, "Thread"},
    {ACTION_FILTER, "Filter"},
    {ACTION_LEFT, NULL, "earlier, later"},
    {ACTION_SORT_PREVIOUS, NULL, "much earlier, much later"},
    {ACTION_FIRST, NULL, "the start, the end"},
    {ACTION_EXPAND, NULL, "show, hide the threads"},
    {0},
};

static const struct key_hint range_keys[] = {
    {ACTION_OPEN, "Zoom", "zoom every view to the range"},
    {ACTION_BACK, "Cancel"},
    {ACTION_RIGHT, "Extend"},
    {ACTION_LEFT, NULL, "move the range's end"},
    {ACTION_SORT_PREVIOUS, NULL, "move it further"},
    {ACTION_NEXT_MATCH, NULL, "select the next mark"},
    {0},
};

/* The part of the run that the zooms pass. */
static struct span shown_span(const struct session *session)
{
    struct span span = selection_span(session->selection);
    if (span.to_ns >= profile_elapsed_ns(session->profile) && !session->filter.last_ns)
        span.to_ns = SPAN_OPEN;
    return span;
}

static bool passes_filter(const struct timeline_view *view, const struct timeline_row *row)
{
    struct buffer label = {0};
    grouping_label(&label, view->view.session->profile, row->grouping, row->id);
    bool passes = view_matches(&view->view, buffer_string(&label));
    buffer_free(&label);
    return passes;
}

/* A process with one thread is one row. */
static void add_rows(void *owner)
{
    struct timeline_view *view = owner;
    const struct timeline_row *rows = view->timeline.rows.items;
    size_t count = view->timeline.rows.count;
    bool is_filtered = *field_text(&view->view.filter);
    for (size_t first = 0, end; first < count; first = end) {
        bool passes = passes_filter(view, &rows[first]);
        bool has_match = passes;
        for (end = first + 1; end < count && rows[end].grouping == GROUP_THREAD; end++)
            has_match = has_match || passes_filter(view, &rows[end]);
        if (!first && end < count && !is_filtered)
            table_add(&view->table, (struct table_row){0});
        struct table_row process = {id_map_pair(GROUP_PROCESS, rows[first].id), first + 1,
                                    .can_open = end > first + 2, .starts_open = true};
        if (!has_match || !table_add(&view->table, process))
            continue;
        for (size_t i = first + 1; i < end; i++)
            if (passes || passes_filter(view, &rows[i]))
                table_add(&view->table,
                          (struct table_row){id_map_pair(GROUP_THREAD, rows[i].id), i + 1, 1, 1});
    }
}

void timeline_view_build(struct timeline_view *view, uint32_t columns)
{
    const struct session *session = view->view.session;
    timeline_build(&view->timeline, session->selection, shown_span(session), MAX(columns, 1));
    table_refill(&view->table, view->view.keeps_order);
}

static void refresh(struct view *base)
{
    struct timeline_view *view = (struct timeline_view *)base;
    /* The first draw says how many columns there are. */
    if (view->timeline.columns)
        timeline_view_build(view, view->timeline.columns);
    struct span span = view->timeline.span;
    if (view->cursor_ns < span.from_ns || view->cursor_ns >= span.to_ns)
        view->has_cursor = view->has_anchor = false;
    base->keys = view->has_anchor ? range_keys : keys;
}

int timeline_view_column(const struct timeline_view *view, uint64_t time_ns)
{
    const struct timeline *timeline = &view->timeline;
    uint64_t offset_ns = time_ns - MIN(time_ns, timeline->span.from_ns);
    return (int)MIN(offset_ns / MAX(timeline->column_ns, 1), timeline->columns - 1);
}

static uint64_t column_start_ns(const struct timeline_view *view, int column)
{
    return view->timeline.span.from_ns + (uint64_t)column * view->timeline.column_ns;
}

static uint64_t last_moment_ns(const struct timeline_view *view)
{
    uint64_t end_ns = MIN(view->timeline.span.to_ns, view->view.session->status.elapsed_ns);
    return MAX(end_ns, view->timeline.span.from_ns + 1) - 1;
}

struct span timeline_view_range(const struct timeline_view *view)
{
    if (view->has_anchor && view->exact.to_ns)
        return view->exact;
    int cursor = timeline_view_column(view, view->cursor_ns);
    int anchor = view->has_anchor ? timeline_view_column(view, view->anchor_ns) : cursor;
    return (struct span){
        column_start_ns(view, MIN(cursor, anchor)),
        MIN(column_start_ns(view, MAX(cursor, anchor) + 1), last_moment_ns(view) + 1)};
}

static void move_to(struct timeline_view *view, int column)
{
    int last = timeline_view_column(view, last_moment_ns(view));
    view->cursor_ns = column_start_ns(view, MAX(0, MIN(column, last)));
    view->has_cursor = true;
    view->exact.to_ns = 0;
}

static void move_by(struct timeline_view *view, int columns)
{
    if (view->has_cursor)
        move_to(view, timeline_view_column(view, view->cursor_ns) + columns);
    else
        move_to(view, columns > 0 ? 0 : (int)view->timeline.columns);
}

static void drop_anchor(struct timeline_view *view)
{
    if (!view->has_cursor)
        move_to(view, 0);
    view->anchor_ns = view->cursor_ns;
    view->has_anchor = true;
}

static void zoom_to_range(struct timeline_view *view)
{
    filter_zoom_time(&view->view.session->filter, timeline_view_range(view));
    session_filter_changed(view->view.session);
    view->has_anchor = view->has_cursor = false;
}

static bool comes_before(struct span a, struct span b)
{
    return a.from_ns != b.from_ns ? a.from_ns < b.from_ns : a.to_ns > b.to_ns;
}

static void consider(const struct timeline_view *view, struct span span, struct span *first,
                     struct span *next)
{
    span.from_ns = MAX(span.from_ns, view->timeline.span.from_ns);
    span.to_ns = MIN(span.to_ns, last_moment_ns(view) + 1);
    if (span.from_ns >= span.to_ns)
        return;
    if (!first->to_ns || comes_before(span, *first))
        *first = span;
    if (comes_before(view->exact, span) && (!next->to_ns || comes_before(span, *next)))
        *next = span;
}

/* Marks, and the stretches between pauses, in turn. */
static void pick_next_stretch(struct timeline_view *view)
{
    const struct profile *profile = view->view.session->profile;
    struct span first = {0}, next = {0};
    for (size_t i = 1; i < profile->marks.count; i++)
        consider(view, profile->marks.items[i].span, &first, &next);
    for (size_t i = 0; view->view.session->status.paused_ns && i < profile->states.count; i++) {
        const struct record_state *state = &profile->states.items[i];
        uint64_t end_ns = i + 1 < profile->states.count ? state[1].time_ns : SPAN_OPEN;
        if (state->phase == PHASE_COLLECTING)
            consider(view, (struct span){state->time_ns, end_ns}, &first, &next);
    }
    if (!first.to_ns) {
        session_say(view->view.session, INK_DIM, "There are no marks or pauses");
        return;
    }
    view->exact = view->has_anchor && view->exact.to_ns && next.to_ns ? next : first;
    view->anchor_ns = view->exact.from_ns;
    view->cursor_ns = view->exact.to_ns - 1;
    view->has_anchor = view->has_cursor = true;
}

/* One click begins a range, a second ends it, and a third within it zooms. */
static void click_strip(struct timeline_view *view, int column)
{
    struct span range = timeline_view_range(view);
    int first = timeline_view_column(view, range.from_ns);
    int last = timeline_view_column(view, range.to_ns - 1);
    if (view->has_anchor && first < last && column >= first && column <= last) {
        zoom_to_range(view);
        return;
    }
    bool begins = !view->has_anchor || first < last;
    move_to(view, column);
    if (begins)
        drop_anchor(view);
}

static bool handle_time(struct timeline_view *view, enum action action)
{
    const int steps[ACTION_COUNT] = {
        [ACTION_LEFT] = -1,
        [ACTION_RIGHT] = 1,
        [ACTION_SORT_PREVIOUS] = -LEAP_COLUMNS,
        [ACTION_SORT_NEXT] = LEAP_COLUMNS,
    };
    bool chooses = action == ACTION_SELECT || action == ACTION_OPEN;
    if (steps[action])
        move_by(view, steps[action]);
    else if (action == ACTION_FIRST || action == ACTION_LAST)
        move_to(view, action == ACTION_FIRST ? 0 : (int)view->timeline.columns);
    else if (action == ACTION_NEXT_MATCH)
        pick_next_stretch(view);
    else if (chooses && view->has_anchor)
        zoom_to_range(view);
    else if (chooses)
        drop_anchor(view);
    else if (action == ACTION_BACK && view->has_anchor)
        view->has_anchor = false;
    else
        return false;
    return true;
}

static bool handle(struct view *base, const struct input *input)
{
    struct timeline_view *view = (struct timeline_view *)base;
    bool is_handled = view->table.rows.count && handle_time(view, input->action);
    if (!is_handled) {
        enum table_result result = table_handle(&view->table, input);
        is_handled = result != TABLE_IGNORED;
        if (input->key == INPUT_CLICK && area_contains(view->strips, input->x, input->y))
            click_strip(view, input->x - view->strips.x);
        else if (result == TABLE_ACTIVATED)
            table_toggle(&view->table);
    }
    base->keys = view->has_anchor ? range_keys : keys;
    return is_handled;
}

struct subject timeline_view_selected(const struct view *base)
{
    const struct timeline_view *view = (const struct timeline_view *)base;
    const struct table_row *row = table_selected(&view->table);
    if (!row || !row->item)
        return (struct subject){0};
    const struct timeline_row *shown = &view->timeline.rows.items[row->item - 1];
    /* The row of a process with one thread stands for that thread. */
    shown += !row->depth && !row->can_open && row->item < view->timeline.rows.count &&
             shown[1].grouping == GROUP_THREAD;
    return (struct subject){shown->grouping, shown->id};
}

static void open_view(struct view *base)
{
    struct timeline_view *view = (struct timeline_view *)base;
    view->table = (struct table){view, add_rows, timeline_view_draw_cell, .hides_titles = true};
}

static void close_view(struct view *base)
{
    struct timeline_view *view = (struct timeline_view *)base;
    timeline_free(&view->timeline);
    table_free(&view->table);
    hotspots_free(&view->glimpsed);
    selection_destroy(view->glimpse);
}

const struct view_type view_timeline = {
    .name = "Timeline",
    .size = sizeof(struct timeline_view),
    .opened_by = ACTION_SHOW_VIEW,
    .keys = keys,
    .open = open_view,
    .refresh = refresh,
    .draw = timeline_view_draw,
    .handle = handle,
    .selected = timeline_view_selected,
    .close = close_view,
};
