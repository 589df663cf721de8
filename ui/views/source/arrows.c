#include "views/source/arrows.h"

#include "toolkit/draw.h"

enum {
    GOES_UP = 1,
    GOES_DOWN = 2,
    GOES_LEFT = 4,
    GOES_RIGHT = 8,
    IS_SELECTED = 16,
};

static const char *const strokes[IS_SELECTED] = {" ", "│", "│", "│", "─", "╯", "╮", "┤",
                                                 "─", "╰", "╭", "├", "─", "┴", "┬", "┼"};

struct grid {
    uint8_t *cells;
    int lanes, rows;
};

static int by_precedence(const void *left, const void *right)
{
    const struct arrow *a = left;
    const struct arrow *b = right;
    int order = COMPARE(llabs(a->to - a->from), llabs(b->to - b->from));
    return order ? order : COMPARE(a->from, b->from);
}

/* Lane 0 is the leftmost, and is kept for the selected arrow if that finds no other. */
static int find_lane(const struct grid *grid, int first, int last, bool is_selected)
{
    for (int lane = grid->lanes - 1; lane > 0; lane--) {
        int row = first;
        while (row <= last && !(grid->cells[row * grid->lanes + lane] & (GOES_UP | GOES_DOWN)))
            row++;
        if (row > last)
            return lane;
    }
    return is_selected ? 0 : -1;
}

static void trace(struct grid *grid, const struct arrow *arrow)
{
    int64_t top = MIN(arrow->from, arrow->to);
    int64_t bottom = MAX(arrow->from, arrow->to);
    int first = (int)MAX(top, 0);
    int last = (int)MIN(bottom, grid->rows - 1);
    int lane = find_lane(grid, first, last, arrow->is_selected);
    int mark = arrow->is_selected ? IS_SELECTED : 0;
    for (int row = first; lane >= 0 && row <= last; row++) {
        uint8_t *cells = &grid->cells[row * grid->lanes];
        bool is_end = row == top || row == bottom;
        cells[lane] |= (uint8_t)(mark | (row > top ? GOES_UP : 0) | (row < bottom ? GOES_DOWN : 0) |
                                 (is_end ? GOES_RIGHT : 0));
        for (int inner = lane + 1; is_end && inner < grid->lanes; inner++)
            cells[inner] |= (uint8_t)(mark | GOES_LEFT | GOES_RIGHT);
    }
}

static int style_of(bool is_selected)
{
    return is_selected ? INK_WARM | STYLE_BOLD : INK_DIM;
}

static void draw_end(struct area tips, int64_t row, const struct arrow *arrow, const char *glyph)
{
    if (row < 0 || row >= tips.height)
        return;
    struct area place = area_row(tips, (int)row);
    draw_text(&place, style_of(arrow->is_selected), glyph);
}

void arrows_draw(struct arrows *arrows, struct area gutter)
{
    struct area tips = area_take_right(&gutter, 1);
    struct grid grid = {NULL, gutter.width, gutter.height};
    if (!grid.lanes || !grid.rows)
        return;
    grid.cells = memory_allocate((size_t)grid.lanes, (size_t)grid.rows);
    array_sort(&arrows->list, by_precedence);
    array_each (arrow, &arrows->list) {
        trace(&grid, arrow);
        draw_end(tips, arrow->from, arrow, arrow->to < arrow->from ? "↑" : "↓");
    }
    for (int is_selected = 0; is_selected < 2; is_selected++)
        array_each (arrow, &arrows->list)
            if (arrow->is_selected == is_selected)
                draw_end(tips, arrow->to, arrow, "▶");
    for (int row = 0; row < grid.rows; row++) {
        struct area line = area_row(gutter, row);
        for (int lane = 0; lane < grid.lanes; lane++) {
            int cell = grid.cells[row * grid.lanes + lane];
            draw_text(&line, style_of(cell & IS_SELECTED), strokes[cell & ~IS_SELECTED]);
        }
    }
    free(grid.cells);
}
