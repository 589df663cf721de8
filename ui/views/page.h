/* A page of text that scrolls, with links to choose among. It is laid out afresh in each draw, from
 * the top down; rows that are out of sight are empty areas. A zeroed page is ready. Main thread. */
#pragma once

#include "toolkit/draw.h"
#include "toolkit/keymap.h"

struct page_link {
    int y, rows;
    struct area area; /* What is in sight of it. */
    size_t item;      /* The owner's. */
};

struct page {
    struct area area; /* The owner may narrow it, and move `y` back, for a second column. */
    int y;
    int top;
    int height; /* Of everything, as last drawn. */
    struct area bar;
    ARRAY(struct page_link) links; /* From the top down. */
    size_t cursor;
};

void page_begin(struct page *page, struct area area);
struct area page_row(struct page *page);
/* The blank rows before a heading: none on a low screen. */
int page_gap(const struct page *page);
void page_heading(struct page *page, const char *title);
/* Wrapped, with `lead` in a margin of that width. */
void page_text(struct page *page, int margin, int lead_style, const char *lead, int style,
               const char *text);
/* Makes a link of the rows since `y`. */
void page_link(struct page *page, int y, size_t item);
void page_end(struct page *page);

/* NULL if it is out of sight, or there is none. */
const struct page_link *page_selected(const struct page *page);
/* Sets *activates for Enter, or a click on the link that was already selected. */
bool page_handle(struct page *page, const struct input *input, bool *activates);
