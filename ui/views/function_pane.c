#include "views/function_pane.h"

#include "cells.h"

#define NAME_ROWS 5
#define LINE_ROWS 8
#define LINE_BAR_WIDTH 10

void function_pane_forget(struct function_pane *pane)
{
    lines_free(&pane->lines);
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
    cells_place(session, &line, function->file, function->line);
}

static void draw_lines(const struct function_pane *pane, const struct session *session,
                       struct area *page)
{
    const struct measure *measure = selection_measure(session->selection);
    int drawn = 0;
    array_each (row, &pane->lines.rows) {
        if (!row->self || drawn == MIN(LINE_ROWS, page->canvas->height / 6))
            break;
        if (!row->place.file)
            continue;
        if (!drawn++)
            draw_heading(page, "Hottest lines");
        struct area line = area_take_top(page, 1);
        cells_bar(area_take_right(&line, LINE_BAR_WIDTH), measure, row->self,
                  pane->lines.rows.items[0].self);
        area_take_right(&line, 1);
        cells_weight(area_take_right(&line, CELLS_WEIGHT_WIDTH), measure, row->self);
        area_take_left(&line, 2);
        cells_place(session, &line, row->place.file, row->place.line);
        if (row->place.function != pane->function && area_take_left(&line, 2).width &&
            line.width > 8)
            cells_function(session, &line, row->place.function, "");
    }
}

void function_pane_draw(struct function_pane *pane, const struct session *session,
                        uint32_t function, struct area area)
{
    if (pane->function != function) {
        pane->function = function;
        lines_build(&pane->lines, session->selection, function);
        pane->stack = selection_heaviest_stack(session->selection, function, &pane->stack_weight);
    }
    draw_divider(&area);
    area_take_right(&area, 1);
    draw_identity(session, function, &area);
    draw_lines(pane, session, &area);
    if (!pane->stack)
        return;
    char *title =
        memory_format("Heaviest stack, %.1f%%",
                      measure_percent(selection_measure(session->selection), pane->stack_weight));
    draw_heading(&area, title);
    cells_stack(session, &area, pane->stack, function);
    free(title);
}
