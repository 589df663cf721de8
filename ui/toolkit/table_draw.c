/* The table's layout and drawing. */
#include "toolkit/table.h"

#include "toolkit/draw.h"

#include <limits.h>

#define INDENT_COLUMNS 2
/* However deep a row lies, its name keeps this share of the column. */
#define NAME_SHARE 0.6

struct layout {
    int kept_below; /* Columns with a lower drop order are shown. */
    int spare;
    int wanted; /* By the columns that may grow. */
};

static int growth(const struct table_column *column)
{
    return MAX(0, column->wide_width - column->width);
}

static struct layout lay_out(const struct table *table, int width)
{
    for (int kept_below = INT_MAX;;) {
        struct layout layout = {kept_below, width + 1, 0};
        kept_below = 0;
        array_each (column, &table->columns) {
            if (column->drop_order < layout.kept_below) {
                layout.spare -= column->width + 1;
                layout.wanted += growth(column);
                kept_below = MAX(kept_below, column->drop_order);
            }
        }
        if (layout.spare >= 0 || !kept_below)
            return layout;
    }
}

struct area table_column_area(const struct table *table, struct area line, size_t index)
{
    /* The first column is the cursor's, and the last the scroll bar's. */
    line = area_inset(line, 1, 0);
    struct layout layout = lay_out(table, line.width);
    struct area cell = {0};
    for (size_t i = 0; i <= index; i++) {
        const struct table_column *column = &table->columns.items[i];
        if (column->drop_order >= layout.kept_below) {
            cell = area_take_left(&line, 0);
            continue;
        }
        /* A lack of room is shared in the same way as a surplus. */
        int extra = layout.wanted ? layout.spare * growth(column) / layout.wanted : 0;
        extra = MIN(extra, growth(column));
        layout.spare -= extra;
        layout.wanted -= growth(column);
        cell = area_take_left(&line, MAX(column->width + extra, 1));
        area_take_left(&line, 1);
    }
    return cell;
}

static void draw_title(const struct table *table, const struct table_column *column,
                       struct area cell)
{
    bool sorted = column->sortable && column->id == table->sort_id;
    int style = (sorted ? INK_ACCENT : INK_DIM) | STYLE_BOLD;
    const char *sign = !sorted ? "" : cell.canvas->ascii ? "*" : "▾";
    area_take_left(&cell, column->is_tree ? INDENT_COLUMNS : 0);
    if (column->right_aligned)
        draw_right_format(&cell, style, "%s%s", sign, column->title);
    else
        draw_format(&cell, style, "%s%s", column->title, sign);
}

static void keep_cursor_in_sight(struct table *table)
{
    size_t height = (size_t)MAX(table->body.height, 1);
    table->top = MIN(table->top, table->rows.count - MIN(height, table->rows.count));
    table->top = MIN(table->top, table->cursor);
    if (table->cursor >= table->top + height)
        table->top = table->cursor + 1 - height;
}

/* In a deep tree everything moves left, by as many levels as the selected row needs. */
static void draw_branch(const struct table *table, const struct table_row *row, struct area *cell)
{
    int most = (int)(cell->width * (1 - NAME_SHARE)) / INDENT_COLUMNS;
    int indent = row->indent - MAX(0, table_selected(table)->indent + 2 - MAX(most, 2));
    area_take_left(cell, MIN(indent, most + 2) * INDENT_COLUMNS);
    draw_text(cell, INK_DIM, row->is_open ? "▾ " : row->can_open ? "▸ " : "  ");
}

static void draw_column(const struct table *table, size_t index, size_t shown)
{
    const struct table_column *column = &table->columns.items[index];
    struct area cells = table_column_area(table, table->body, index);
    draw_title(table, column, table_column_area(table, table->title_line, index));
    for (size_t i = 0; cells.width && i < shown; i++) {
        const struct table_row *row = &table->rows.items[table->top + i];
        struct area cell = area_take_top(&cells, 1);
        if (column->is_tree)
            draw_branch(table, row, &cell);
        table->draw_cell(table->owner, row, column->id, cell);
    }
}

void table_draw(struct table *table, struct area area, bool has_focus)
{
    table->title_line = area_take_top(&area, !table->hides_titles && area.height > 1);
    table->body = area;
    keep_cursor_in_sight(table);
    size_t shown = MIN((size_t)area.height, table->rows.count - table->top);
    for (size_t i = 0; i < table->columns.count; i++)
        draw_column(table, i, shown);
    struct area bar = area_take_right(&area, shown < table->rows.count);
    draw_scrollbar(bar, table->top, shown, table->rows.count);
    struct area line = area_row(area, shown ? (int)(table->cursor - table->top) : -1);
    struct area margin = area_part(line, 0, 0, 1, 1);
    draw_text(&margin, INK_ACCENT | STYLE_BOLD, has_focus ? "▌" : "");
    area_paint(line, has_focus ? PAPER_SELECTED : PAPER_INACTIVE);
}
