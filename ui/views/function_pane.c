#include "views/function_pane.h"

#include "cells.h"

#define NAME_ROWS 5
#define SCREEN_ROWS_PER_LIST_ROW 9
#define LINE_BAR_WIDTH 10
/* The pane passes over every stack at each refresh and each move of the cursor. With more, that
 * would hold up the table beside it. */
#define STACK_LIMIT 1000000

void function_pane_forget(struct function_pane *pane)
{
    lines_free(&pane->lines);
    tree_free(&pane->callers);
    tree_free(&pane->callees);
    *pane = (struct function_pane){0};
}

static void draw_heading(struct area *page, const char *title)
{
    area_take_top(page, 1);
    struct area line = area_take_top(page, 1);
    draw_format(&line, INK_DIM | STYLE_BOLD, "%s ", title);
    draw_repeated(line, INK_DIM, "─");
}

static void draw_identity(const struct session *session, uint32_t id, struct area *page)
{
    const struct function *function = &session->profile->functions.items[id];
    char *name = memory_format("%s%s", function->name, function->parameters);
    struct area title = area_take_top(page, MIN(draw_wrapped_height(name, page->width), NAME_ROWS));
    draw_wrapped(&title, STYLE_BOLD, name);
    free(name);
    struct area line = area_take_top(page, 1);
    cells_module(session, &line, function->module);
    area_take_left(&line, 2);
    cells_file_line(session, &line, function->file, function->line);
}

/* Returns the room for the row's name. */
static struct area take_weighed_row(struct area *page, const struct measure *measure,
                                    uint64_t weight, uint64_t longest)
{
    struct area line = area_take_top(page, 1);
    cells_bar(area_take_right(&line, LINE_BAR_WIDTH), measure, weight, longest);
    area_take_right(&line, 1);
    cells_weight(area_take_right(&line, CELLS_WEIGHT_WIDTH), measure, weight);
    area_take_left(&line, 2);
    return line;
}

static void draw_neighbours(struct tree *tree, const struct session *session, const char *title,
                            struct area *page)
{
    struct tree_children children = tree_open(tree, TREE_ROOT);
    uint32_t count = MIN(children.count, (uint32_t)page->canvas->height / SCREEN_ROWS_PER_LIST_ROW);
    if (count)
        draw_heading(page, title);
    for (uint32_t i = 0; i < count; i++) {
        const struct tree_node *node = &tree->nodes.items[children.first + i];
        struct area line = take_weighed_row(page, selection_measure(session->selection),
                                            node->total, tree->nodes.items[TREE_ROOT].total);
        cells_function(session, &line, node->function, "");
    }
}

static void draw_lines(const struct function_pane *pane, const struct session *session,
                       struct area *page)
{
    const struct measure *measure = selection_measure(session->selection);
    int drawn = 0;
    array_each (row, &pane->lines.rows) {
        if (!row->self || drawn == page->canvas->height / SCREEN_ROWS_PER_LIST_ROW)
            break;
        if (!row->source.file)
            continue;
        if (!drawn++)
            draw_heading(page, "Hottest lines");
        struct area line =
            take_weighed_row(page, measure, row->self, pane->lines.rows.items[0].self);
        cells_file_line(session, &line, row->source.file, row->source.line);
        if (row->source.function != pane->function && area_take_left(&line, 2).width &&
            line.width > 8)
            cells_function(session, &line, row->source.function, "");
    }
}

static void draw_way_to_details(struct area *page)
{
    char *text = memory_format("This run has too many stacks to follow as the cursor moves. For "
                               "callers and callees, press %s. For lines, press %s.",
                               keymap_name(ACTION_OPEN).text, keymap_name(ACTION_SOURCE).text);
    area_take_top(page, 1);
    draw_wrapped(page, INK_DIM, text);
    free(text);
}

void function_pane_draw(struct function_pane *pane, const struct session *session,
                        uint32_t function, struct area area)
{
    draw_divider(&area);
    area_take_right(&area, 1);
    draw_identity(session, function, &area);
    if (session->profile->stacks.count > STACK_LIMIT) {
        draw_way_to_details(&area);
        return;
    }
    if (pane->function != function) {
        pane->function = function;
        lines_build(&pane->lines, session->selection, function);
        tree_build(&pane->callers, session->selection, TREE_CALLERS, function);
        tree_build(&pane->callees, session->selection, TREE_CALLEES, function);
        pane->stack = selection_heaviest_stack(session->selection, function, &pane->stack_weight);
    }
    draw_lines(pane, session, &area);
    draw_neighbours(&pane->callers, session, "Called by", &area);
    draw_neighbours(&pane->callees, session, "Calls", &area);
    if (!pane->stack)
        return;
    char *title =
        memory_format("Heaviest stack, %.1f%%",
                      measure_percent(selection_measure(session->selection), pane->stack_weight));
    draw_heading(&area, title);
    cells_stack(session, &area, pane->stack, function);
    free(title);
}
