#include "toolkit/draw.h"

#include "base/text.h"

#include <math.h>
#include <stdarg.h>

#define ELLIPSIS 0x2026
#define FULL_BLOCK 0x2588 /* The lower eighths come before it. */
#define PLACEHOLDER_WIDTH 64

static void draw_span(struct area *line, int style, const char *text, const char *end)
{
    while (text < end) {
        struct text_character character = text_next(&text);
        area_put(line, style, character.code, character.width);
    }
}

void draw_text(struct area *line, int style, const char *text)
{
    size_t length = text_fit(text, line->width);
    if (!text[length]) {
        draw_span(line, style, text, text + length);
        return;
    }
    draw_span(line, style, text, text + text_fit(text, line->width - 1));
    area_put(line, style, ELLIPSIS, 1);
    area_take_left(line, line->width);
}

void draw_right(struct area *line, int style, const char *text)
{
    struct area place = area_take_right(line, text_width(text));
    draw_text(&place, style, text);
}

/* Longer text than this is wider than any screen. */
#define FORMAT_INTO(text, format)                                                                  \
    char text[2048];                                                                               \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(text, sizeof(text), format, arguments);                                              \
    va_end(arguments)

void draw_format(struct area *line, int style, const char *format, ...)
{
    FORMAT_INTO(text, format);
    draw_text(line, style, text);
}

void draw_right_format(struct area *line, int style, const char *format, ...)
{
    FORMAT_INTO(text, format);
    draw_right(line, style, text);
}

void draw_matching(struct area *line, int style, const char *text, const char *match)
{
    struct area start = *line;
    draw_text(line, style, text);
    const char *found = *match ? text_find(text, match) : NULL;
    if (!found)
        return;
    int before = text_width(text) - text_width(found);
    struct area place = area_part(start, before, 0, text_width(match), 1);
    if (before + text_width(match) < start.width)
        draw_span(&place, INK_ACCENT | STYLE_BOLD | STYLE_UNDERLINE, found, found + strlen(match));
}

void draw_repeated(struct area area, int style, const char *glyph)
{
    uint32_t code = text_next(&glyph).code;
    while (area.height)
        for (struct area line = area_take_top(&area, 1); line.width;)
            area_put(&line, style, code, 1);
}

/* Returns where the line ends, and moves `text` to the start of the next. */
static const char *break_line(const char **text, int width)
{
    const char *start = *text;
    const char *end = start + MIN(text_fit(start, width), strcspn(start, "\n"));
    if (*end && *end != '\n') {
        const char *blank = end;
        while (blank > start && *blank != ' ')
            blank--;
        if (blank > start)
            end = blank;
        else if (end == start)
            text_next(&end);
    }
    *text = end + (*end == ' ' || *end == '\n');
    return end;
}

void draw_wrapped_row(struct area line, int style, const char **text)
{
    const char *start = *text;
    draw_span(&line, style, start, break_line(text, line.width));
}

void draw_wrapped(struct area *page, int style, const char *text)
{
    while (*text && page->height) {
        struct area line = area_take_top(page, 1);
        if (page->height)
            draw_wrapped_row(line, style, &text);
        else
            draw_text(&line, style, text);
    }
}

int draw_wrapped_height(const char *text, int width)
{
    int height = 0;
    for (; *text; height++)
        break_line(&text, width);
    return height;
}

void draw_placeholder(struct area area, const char *text, const char *advice)
{
    area = area_inset(area, 1, 0);
    int width = MIN(MAX(text_width(text), text_width(advice)), MIN(area.width, PLACEHOLDER_WIDTH));
    int height = draw_wrapped_height(text, width) + draw_wrapped_height(advice, width);
    struct area page = area_centre(area, width, height);
    draw_wrapped(&page, STYLE_BOLD, text);
    draw_wrapped(&page, INK_DIM, advice);
}

int draw_heat(double share)
{
    return INK_COOL + (share >= 0.02) + (share >= 0.05) + (share >= 0.15);
}

void draw_share(struct area *line, int style, double share)
{
    if (share < 0.0005)
        draw_right(line, INK_DIM, share > 0 ? "<0.1%" : "0%");
    else
        draw_right_format(line, style, "%.*f%%", share < 0.9995, share * 100);
}

/* Not a number counts as 0. */
static int to_steps(double share, int steps)
{
    return (int)lround(fmin(fmax(share, 0), 1) * steps);
}

void draw_bar(struct area line, int style, double share)
{
    for (int halves = to_steps(share, line.width * 2); halves > 0; halves -= 2)
        draw_text(&line, style, halves > 1 ? "━" : "╸");
}

void draw_level(struct area *line, int style, double share)
{
    uint32_t eighths = (uint32_t)MAX(to_steps(share, 8), 1);
    area_put(line, style, share > 0 ? FULL_BLOCK - 8 + eighths : ' ', 1);
}

int draw_fill_paper(uint32_t number)
{
    return PAPER_FILL + (int)(number % PAPER_FILL_COUNT) * PAPER_SELECTED;
}

static void draw_title(struct area line, int style, const char *title)
{
    line = area_inset(line, 1, 0);
    if (*title)
        draw_format(&line, style, " %s ", title);
}

void draw_rule(struct area *page, int title_style, const char *title)
{
    struct area line = area_take_top(page, 1);
    draw_repeated(line, INK_DIM, "─");
    draw_title(line, title_style, title);
}

void draw_divider(struct area *area)
{
    draw_repeated(area_take_left(area, 1), INK_DIM, "│");
    area_take_left(area, 1);
}

static void draw_edge(struct area line, int style, const char *left, const char *right)
{
    draw_text(&line, style, left);
    draw_right(&line, style, right);
    draw_repeated(line, style, "─");
}

struct area draw_box(struct area area, int style, const char *title)
{
    draw_repeated(area, INK_PLAIN, " ");
    struct area top = area_take_top(&area, 1);
    draw_edge(top, style, "╭", "╮");
    draw_title(area_inset(top, 1, 0), (style == INK_DIM ? INK_PLAIN : style) | STYLE_BOLD, title);
    draw_edge(area_take_bottom(&area, 1), style, "╰", "╯");
    draw_repeated(area_take_left(&area, 1), style, "│");
    draw_repeated(area_take_right(&area, 1), style, "│");
    return area_inset(area, 1, 0);
}

void draw_scrollbar(struct area column, size_t first, size_t shown, size_t total)
{
    if (shown >= total)
        return;
    int length = MAX(1, to_steps((double)shown / (double)total, column.height));
    int top = to_steps((double)first / (double)(total - shown), column.height - length);
    draw_repeated(area_part(column, 0, top, 1, length), INK_DIM, "▐");
}
