/* The keys that work in the view below, written from the key table. */
#include "actions.h"
#include "base/text.h"
#include "base/version.h"
#include "toolkit/draw.h"

#define COLUMN_WIDTH 39
#define KEYS_WIDTH 11

struct help_line {
    enum action action; /* ACTION_NONE for a title, or a gap. */
    const char *text;
};

struct help_view {
    struct view view;
    const char *about;
    ARRAY(struct help_line) lines;
    int top;
    int page_rows;
};

static const struct key_hint page_keys[] = {{ACTION_BACK, "Back"}, {0}};
static const struct key_hint scrolling_keys[] = {{ACTION_BACK, "Back"}, {ACTION_DOWN, "More"}, {0}};

/* NULL if the key does nothing there. */
static const char *explain(struct view *below, enum action action)
{
    const struct binding *binding = keymap_binding(action);
    const struct key_hint *hint = keymap_find_hint(below->keys, action);
    if (hint)
        return hint->help ? hint->help : binding->help;
    /* Pages and output have no rows to open. */
    if (action == ACTION_LEFT && !keymap_find_hint(below->keys, ACTION_FILTER))
        return NULL;
    bool is_universal =
        action <= ACTION_LAST || action == ACTION_REDRAW || action == ACTION_SUSPEND;
    bool applies = binding->group != KEYS_VIEW && actions_apply(below->session, action);
    if (action == ACTION_STOP)
        applies = session_is_collecting(below->session);
    return is_universal || applies ? binding->help : NULL;
}

static void open_view(struct view *base)
{
    static const enum key_group groups[] = {KEYS_VIEW, KEYS_COLLECT, KEYS_ZOOM, KEYS_MOVE,
                                            KEYS_GENERAL};
    struct help_view *view = (struct help_view *)base;
    struct view *below = view_current(base->session);
    view->about = below->type->name;
    base->hides_general_keys = true;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        size_t start = view->lines.count;
        array_push(&view->lines, (struct help_line){0, keymap_group_title(groups[i])});
        for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++)
            if (keymap_binding(action)->group == groups[i] && explain(below, action))
                array_push(&view->lines, (struct help_line){action, explain(below, action)});
        if (view->lines.count == start + 1)
            view->lines.count--;
        else
            array_push(&view->lines, (struct help_line){0, ""});
    }
}

/* The first keys stand before the text, and their twins after it where there is room. */
static void draw_keys(struct area line, enum action action, const char *text)
{
    bool is_pair = keymap_starts_pair(action);
    struct area keys = area_take_left(&line, KEYS_WIDTH);
    draw_text(&line, INK_PLAIN, text);
    area_take_left(&line, 1);
    for (enum action each = action; each <= action + is_pair; each++) {
        if (text_width(keymap_name(each).text) <= keys.width)
            draw_text(&keys, INK_ACCENT | STYLE_BOLD, keymap_name(each).text);
        else
            draw_format(&line, INK_DIM, " %s", keymap_name(each).text);
        area_take_left(&keys, 1);
        int twin = keymap_binding(each)->keys[1];
        struct area *place = is_pair ? &line : &keys;
        if (twin && text_width(keymap_key_name(twin).text) + is_pair < place->width)
            draw_format(place, INK_DIM, "%s%s", is_pair ? " " : "", keymap_key_name(twin).text);
    }
}

/* Places each group whole, in columns of that many rows. Returns how many columns that takes. */
static int flow(const struct help_view *view, int rows, struct area page, int column_width)
{
    int column = 0;
    int y = 0;
    array_each (line, &view->lines) {
        int length = 0;
        while (!line->action && *line[length].text)
            length++;
        if (y && length && y + length > rows) {
            column++;
            y = 0;
        }
        struct area place =
            area_part(page, column * column_width, y++ - view->top, column_width, 1);
        area_take_right(&place, 1);
        if (line->action)
            draw_keys(place, line->action, line->text);
        else
            draw_text(&place, STYLE_BOLD, line->text);
    }
    return column + 1;
}

static void draw(struct view *base, struct area area)
{
    struct help_view *view = (struct help_view *)base;
    struct area title = area_take_top(&area, 1);
    draw_text(&title, PAPER_SELECTED | STYLE_BOLD, " hotview ");
    draw_format(&title, STYLE_BOLD, " Keys of %s", view->about);
    draw_right(&title, INK_DIM, HOTVIEW_VERSION " ");

    struct area bar = area_take_right(&area, 1);
    area_take_left(&area, 1);

    int columns = MAX(1, MIN(area.width / COLUMN_WIDTH, 3));
    struct area nowhere = area_take_top(&area, 0);
    int rows = 1;
    while (flow(view, rows, nowhere, 0) > columns || rows < (int)view->lines.count / columns)
        rows++;
    area_take_top(&area, rows < area.height);
    view->page_rows = area.height;
    view->top = MAX(0, MIN(view->top, rows - area.height));
    flow(view, rows, area, MIN(area.width / columns, COLUMN_WIDTH + 12));
    base->keys = rows > area.height ? scrolling_keys : page_keys;
    draw_scrollbar(bar, (size_t)view->top, (size_t)area.height, (size_t)rows);
}

static bool handle(struct view *base, const struct input *input)
{
    struct help_view *view = (struct help_view *)base;
    int rows = keymap_scroll(input, view->page_rows);
    view->top += rows;
    /* q closes a pager, and whoever presses it here means no more than that. */
    if (input->action == ACTION_QUIT || input->action == ACTION_OPEN)
        return view_pop(base->session);
    return rows != 0;
}

static void close_view(struct view *base)
{
    array_free(&((struct help_view *)base)->lines);
}

const struct view_type view_help = {
    .name = "Help",
    .size = sizeof(struct help_view),
    .opened_by = ACTION_HELP,
    .is_full_screen = true,
    .follows_engine = true,
    .keys = page_keys,
    .open = open_view,
    .draw = draw,
    .handle = handle,
    .close = close_view,
};
