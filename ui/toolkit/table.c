#include "toolkit/table.h"

#include "toolkit/keymap.h"

#include <math.h>

/* Opening everything in a large tree stops here; rows can still be opened one by one. */
#define OPEN_ALL_ROW_LIMIT 100000

enum {
    ROW_CLOSED = 1,
    ROW_OPENED
};

uint64_t table_child_tag(uint64_t parent_tag, uint64_t key)
{
    uint64_t mixed = (parent_tag ^ parent_tag >> 29) * HASH_FACTOR + key + 1;
    return (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9;
}

void table_set_columns(struct table *table, const struct table_column *columns, size_t count)
{
    array_splice(&table->columns, 0, table->columns.count, count);
    memcpy(table->columns.items, columns, count * sizeof *columns);
}

int table_by_rank(const void *left, const void *right)
{
    const struct table_rank *a = left;
    const struct table_rank *b = right;
    int order = a->text ? strcmp(a->text, b->text) : COMPARE(b->value, a->value);
    return order ? order : COMPARE(a->item, b->item);
}

bool table_add(struct table *table, struct table_row row)
{
    uint32_t choice = id_map_get(&table->opened, row.tag);
    bool by_default =
        row.starts_open || (table->opens_all && table->rows.count < OPEN_ALL_ROW_LIMIT);
    row.is_open = row.can_open && (choice ? choice == ROW_OPENED : by_default);
    array_push(&table->rows, row);
    return row.is_open;
}

void table_set_open(struct table *table, uint64_t tag, bool open)
{
    *id_map_slot(&table->opened, tag) = open ? ROW_OPENED : ROW_CLOSED;
}

void table_reset(struct table *table)
{
    id_map_free(&table->opened);
    table->opens_all = table->follows_tag = false;
    table->cursor = table->top = 0;
}

struct reordering {
    struct id_map old_places; /* From 1. */
    size_t old_count;
    struct table_row *rows;
    size_t *ends; /* Of each row with everything under it. */
    size_t written;
};

static void write_in_old_order(struct table *table, struct reordering *job, size_t start,
                               size_t end)
{
    ARRAY(struct table_rank) siblings = {0};
    for (size_t i = start; i < end; i = job->ends[i]) {
        size_t place = id_map_get(&job->old_places, job->rows[i].tag);
        array_push(&siblings, (struct table_rank){i, place ? -(double)place : -INFINITY});
    }
    array_sort(&siblings, table_by_rank);
    array_each (sibling, &siblings) {
        table->rows.items[job->written++] = job->rows[sibling->item];
        write_in_old_order(table, job, sibling->item + 1, job->ends[sibling->item]);
    }
    array_free(&siblings);
}

static void restore_order(struct table *table, struct reordering *job)
{
    size_t count = table->rows.count;
    job->rows = memory_copy(table->rows.items, count * sizeof *job->rows);
    job->ends = memory_allocate(count, sizeof *job->ends);
    for (size_t i = count; i--;) {
        size_t end = i + 1;
        while (end < count && job->rows[end].depth > job->rows[i].depth)
            end = job->ends[end];
        job->ends[i] = end;
    }
    write_in_old_order(table, job, 0, count);
    free(job->rows);
    free(job->ends);
}

static bool find_tag(const struct table *table, uint64_t tag, size_t *index)
{
    for (size_t i = 0; i < table->rows.count; i++) {
        if (table->rows.items[i].tag == tag) {
            *index = i;
            return true;
        }
    }
    return false;
}

void table_refill(struct table *table, bool keep_order)
{
    if (!table->add_rows)
        return;
    bool follows = table->follows_tag && table_selected(table);
    uint64_t tag = follows ? table_selected(table)->tag : 0;
    size_t line = table->cursor - MIN(table->top, table->cursor);
    struct reordering job = {.old_count = keep_order && follows ? table->rows.count : 0};
    for (size_t i = 0; i < job.old_count; i++)
        *id_map_slot(&job.old_places, table->rows.items[i].tag) = (uint32_t)i + 1;

    table->rows.count = 0;
    table->add_rows(table->owner);
    if (job.old_count && table->rows.count)
        restore_order(table, &job);
    id_map_free(&job.old_places);

    /* The row keeps its line on the screen, unless that would scroll the first rows away. */
    if (follows && find_tag(table, tag, &table->cursor))
        table->top = table->top ? table->cursor - MIN(line, table->cursor) : 0;
    else if (table->cursor >= table->rows.count)
        table->cursor = table->rows.count ? table->rows.count - 1 : 0;
}

const struct table_row *table_selected(const struct table *table)
{
    return table->cursor < table->rows.count ? &table->rows.items[table->cursor] : NULL;
}

static bool move_by(struct table *table, int64_t rows)
{
    int64_t last = (int64_t)table->rows.count - 1;
    table->cursor = (size_t)MAX(0, MIN((int64_t)table->cursor + rows, last));
    table->follows_tag = true;
    return true;
}

static bool scroll_by(struct table *table, int64_t rows)
{
    table->top = (size_t)MAX(0, (int64_t)table->top + rows);
    return move_by(table, rows);
}

void table_select(struct table *table, size_t index)
{
    move_by(table, (int64_t)index - (int64_t)table->cursor);
    size_t height = (size_t)table->body.height;
    if (table->cursor < table->top || table->cursor >= table->top + height)
        table->top = table->cursor - MIN(height / 2, table->cursor);
}

void table_select_tag(struct table *table, uint64_t tag)
{
    size_t index;
    if (find_tag(table, tag, &index))
        table_select(table, index);
}

void table_toggle(struct table *table)
{
    const struct table_row *row = table_selected(table);
    if (!row || !row->can_open)
        return;
    table_set_open(table, row->tag, !row->is_open);
    table->follows_tag = true;
    table_refill(table, true);
}

static void select_ancestor(struct table *table, int depth)
{
    while (table->cursor && table_selected(table)->depth > depth)
        move_by(table, -1);
}

static void open_all(struct table *table, bool open)
{
    id_map_free(&table->opened);
    table->opens_all = open;
    if (!open) {
        select_ancestor(table, 0);
        array_each (row, &table->rows)
            if (row->starts_open)
                table_set_open(table, row->tag, false);
    }
    table_refill(table, true);
}

static bool handle_tree(struct table *table, enum action action)
{
    const struct table_row *row = table_selected(table);
    if (!row)
        return false;
    bool opens = action == ACTION_RIGHT || action == ACTION_EXPAND;
    bool closes = action == ACTION_LEFT || action == ACTION_COLLAPSE;
    if (action == ACTION_EXPAND_ALL || action == ACTION_COLLAPSE_ALL)
        open_all(table, action == ACTION_EXPAND_ALL);
    else if (row->can_open && (row->is_open ? closes : opens))
        table_toggle(table);
    else if (action == ACTION_RIGHT && row->is_open)
        move_by(table, 1);
    else if (closes && row->depth)
        select_ancestor(table, row->depth - 1);
    else
        return false;
    return true;
}

static bool sort_by(struct table *table, const struct table_column *column)
{
    if (!column->sortable)
        return false;
    table->sort_id = column->id;
    table->follows_tag = false;
    table->cursor = table->top = 0;
    table_refill(table, false);
    return true;
}

static bool sort_by_neighbour(struct table *table, bool next)
{
    size_t count = table->columns.count;
    size_t at = 0;
    while (at < count && table->columns.items[at].id != table->sort_id)
        at++;
    for (size_t tried = 0; tried < count; tried++) {
        at = (at + (next ? 1 : count - 1)) % count;
        if (table_column_area(table, table->body, at).width &&
            sort_by(table, &table->columns.items[at]))
            return true;
    }
    return false;
}

static enum table_result handle_mouse(struct table *table, const struct input *input)
{
    for (size_t i = 0; input->key == INPUT_CLICK && i < table->columns.count; i++)
        if (area_contains(table_column_area(table, table->title_line, i), input->x, input->y))
            return sort_by(table, &table->columns.items[i]) ? TABLE_HANDLED : TABLE_IGNORED;
    if (!area_contains(table->body, input->x, input->y))
        return TABLE_IGNORED;
    size_t index = table->top + (size_t)(input->y - table->body.y);
    if (input->key != INPUT_CLICK)
        scroll_by(table, keymap_scroll(input, 0));
    else if (index == table->cursor && index < table->rows.count)
        return TABLE_ACTIVATED;
    else if (index < table->rows.count)
        table_select(table, index);
    return TABLE_HANDLED;
}

static bool handle_key(struct table *table, const struct input *input)
{
    enum action action = input->action;
    switch (action) {
    case ACTION_UP:
    case ACTION_DOWN:
    case ACTION_LAST:
        return move_by(table, keymap_scroll(input, 0));
    case ACTION_PAGE_UP:
    case ACTION_PAGE_DOWN:
        return scroll_by(table, keymap_scroll(input, table->body.height));
    case ACTION_FIRST:
        table->cursor = 0;
        table->follows_tag = false;
        return true;
    case ACTION_SORT_PREVIOUS:
    case ACTION_SORT_NEXT:
        return sort_by_neighbour(table, action == ACTION_SORT_NEXT);
    default:
        return handle_tree(table, action);
    }
}

enum table_result table_handle(struct table *table, const struct input *input)
{
    if (input_is_mouse(input))
        return handle_mouse(table, input);
    if (input->action == ACTION_OPEN)
        return table_selected(table) ? TABLE_ACTIVATED : TABLE_IGNORED;
    return handle_key(table, input) ? TABLE_HANDLED : TABLE_IGNORED;
}

void table_free(struct table *table)
{
    array_free(&table->columns);
    array_free(&table->rows);
    id_map_free(&table->opened);
}
