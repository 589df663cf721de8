#include "views/page.h"

#define HEIGHT_FOR_NO_GAPS 24

static void scroll_to(struct page *page, int y)
{
    page->top = MAX(0, MIN(y, page->height - page->area.height));
}

void page_begin(struct page *page, struct area area)
{
    page->area = area_inset(area, 1, 0);
    page->bar = area_take_right(&area, 1);
    scroll_to(page, page->top);
    page->y = page->height = 0;
    page->links.count = 0;
}

struct area page_row(struct page *page)
{
    page->height = MAX(page->height, page->y + 1);
    return area_row(page->area, page->y++ - page->top);
}

int page_gap(const struct page *page)
{
    return page->area.canvas->height > HEIGHT_FOR_NO_GAPS;
}

void page_heading(struct page *page, const char *title)
{
    page->y += page->y ? page_gap(page) : 0;
    struct area line = page_row(page);
    draw_format(&line, INK_ACCENT | STYLE_BOLD, "%s ", title);
    draw_repeated(line, INK_DIM, "─");
}

void page_text(struct page *page, int margin, int lead_style, const char *lead, int style,
               const char *text)
{
    for (; *text; lead = "") {
        struct area line = page_row(page);
        struct area place = area_take_left(&line, MIN(margin, line.width / 2));
        area_take_right(&place, 1);
        draw_text(&place, lead_style, lead);
        draw_wrapped_row(line, style, &text);
    }
}

void page_link(struct page *page, int y, size_t item)
{
    struct area area = area_part(page->area, 0, y - page->top, page->area.width, page->y - y);
    array_push(&page->links, (struct page_link){y, page->y - y, area, item});
}

const struct page_link *page_selected(const struct page *page)
{
    const struct page_link *link =
        page->cursor < page->links.count ? &page->links.items[page->cursor] : NULL;
    return link && link->area.height ? link : NULL;
}

void page_end(struct page *page)
{
    page->cursor = MIN(page->cursor, MAX(page->links.count, 1) - 1);
    if (page_selected(page))
        area_paint(page_selected(page)->area, PAPER_SELECTED);
    draw_scrollbar(page->bar, (size_t)page->top, (size_t)page->bar.height, (size_t)page->height);
}

static bool is_in_sight(const struct page *page, size_t index)
{
    return index < page->links.count && page->links.items[index].y >= page->top &&
           page->links.items[index].y < page->top + page->area.height;
}

/* A step goes to the next link if that is in sight, and otherwise scrolls. */
static void move(struct page *page, int rows)
{
    size_t next = rows > 0 ? page->cursor + 1 : page->cursor - 1;
    bool is_step = abs(rows) == 1 && is_in_sight(page, page->cursor);
    if (!is_step || !is_in_sight(page, next))
        scroll_to(page, page->top + rows);
    if (is_step && is_in_sight(page, next))
        page->cursor = next;
    for (size_t i = 0; i < page->links.count && !is_in_sight(page, page->cursor); i++)
        if (is_in_sight(page, i))
            page->cursor = i;
}

bool page_handle(struct page *page, const struct input *input, bool *activates)
{
    int rows = keymap_scroll(input, page->area.height);
    *activates = input->action == ACTION_OPEN && page_selected(page);
    if (rows)
        move(page, rows);
    if (input->action == ACTION_FIRST)
        page->cursor = 0;
    for (size_t i = 0; input->key == INPUT_CLICK && i < page->links.count; i++) {
        if (area_contains(page->links.items[i].area, input->x, input->y)) {
            *activates = page->cursor == i;
            page->cursor = i;
            return true;
        }
    }
    return rows || *activates;
}
