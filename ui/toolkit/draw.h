/* Text, bars and frames. Any text is safe to draw. A function that takes a pointer to an area cuts
 * off what it used, so that calls follow each other along a line or down a page. Main thread. */
#pragma once

#include "toolkit/canvas.h"

/* On the first row. What does not fit ends in an ellipsis. */
void draw_text(struct area *line, int style, const char *text);
void draw_format(struct area *line, int style, const char *format, ...) PRINTF_LIKE(3);
/* Against the right edge. */
void draw_right(struct area *line, int style, const char *text);
void draw_right_format(struct area *line, int style, const char *format, ...) PRINTF_LIKE(3);
/* With the first occurrence of `match`, which may be empty, picked out. */
void draw_matching(struct area *line, int style, const char *text, const char *match);
void draw_repeated(struct area area, int style, const char *glyph);

/* Breaks lines between words and at line feeds. The last row that fits ends in an ellipsis. */
void draw_wrapped(struct area *page, int style, const char *text);
/* One row of the same. Moves `text` to the start of the next. */
void draw_wrapped_row(struct area line, int style, const char **text);
int draw_wrapped_height(const char *text, int width);
/* In the middle of a view that has nothing to show. `advice` may be empty. */
void draw_placeholder(struct area area, const char *text, const char *advice);

/* Shares are fractions from 0 to 1. */
int draw_heat(double share);
/* "21.3%" against the right edge, dim when it rounds to nothing. */
void draw_share(struct area *line, int style, double share);
void draw_bar(struct area line, int style, double share);
/* One cell of a strip chart. Anything above 0 is visible. */
void draw_level(struct area *line, int style, double share);
/* Equal numbers give equal colours. */
int draw_fill_paper(uint32_t number);

/* A line across the first row, with a title that may be empty. */
void draw_rule(struct area *page, int title_style, const char *title);
/* A line down the first column, and a blank one after it. */
void draw_divider(struct area *area);
/* Blanks the area and frames it. Returns the inside, with a margin at each side. */
struct area draw_box(struct area area, int style, const char *title);
/* Draws nothing when everything is shown. */
void draw_scrollbar(struct area column, size_t first, size_t shown, size_t total);
