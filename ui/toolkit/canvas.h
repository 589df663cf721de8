/* A grid of cells that a frame is drawn on, and the areas that it is cut into. Whatever is drawn is
 * clipped to its area, and an area may be empty, so drawing code needs no size checks. Glyphs are
 * written in UTF-8 and become ASCII where the terminal needs that. Main thread. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

/* A style is an ink, a paper and attributes, joined with `|`. Each part has a meaning rather than a
 * colour; term.c chooses colours that can be read on dark and on light backgrounds. */
enum {
    INK_PLAIN,
    INK_DIM,
    INK_ACCENT, /* Keys, titles, what has the focus. */
    INK_GOOD,
    INK_WARNING,
    INK_BAD,
    INK_MODULE,
    INK_SPECIAL, /* Marks, zooms, the kernel. */
    INK_COOL,    /* Heat, in rising order: see draw_heat(). */
    INK_MILD,
    INK_WARM,
    INK_HOT,
    INK_COUNT,
    INK_MASK = 0xff,

    /* Every paper but the first is opaque, and brings an ink that can be read on it. */
    PAPER_NONE = 0,
    PAPER_SELECTED = 1 << 8,
    PAPER_INACTIVE = 2 << 8, /* The selection of a pane without the focus; a text field. */
    PAPER_GOOD = 3 << 8,
    PAPER_WARNING = 4 << 8,
    PAPER_BAD = 5 << 8,
    PAPER_MATCH = 6 << 8, /* What a search found. */
    PAPER_MUTED = 7 << 8, /* A block that is of no interest. */
    PAPER_FILL = 8 << 8,  /* The first of PAPER_FILL_COUNT block colours: see draw_fill_paper(). */
    PAPER_FILL_COUNT = 12,
    PAPER_COUNT = 8 + PAPER_FILL_COUNT,
    PAPER_MASK = 0xff << 8,

    STYLE_BOLD = 1 << 16,
    STYLE_UNDERLINE = 1 << 17,
};

struct cell {
    uint32_t code; /* 0 in the second cell of a wide character. */
    uint32_t combining;
    int style;
};

struct area {
    struct canvas *canvas;
    int x, y, width, height;
};

/* A click in the area stands for the key. */
struct click_zone {
    struct area area;
    int key;
};

/* Starts zeroed. */
struct canvas {
    int width, height;
    bool ascii;
    bool has_colours;
    ARRAY(struct cell) cells;
    ARRAY(struct click_zone) zones;
    int caret_x, caret_y; /* Where text is being typed; x is negative for nowhere. */
};

/* Blanks the canvas, and returns all of it. */
struct area canvas_begin(struct canvas *canvas, int width, int height);
struct cell *canvas_cell(const struct canvas *canvas, int x, int y);
/* The key of the last zone that was laid over the place, or 0. */
int canvas_key_at(const struct canvas *canvas, int x, int y);
void canvas_free(struct canvas *canvas);

/* Each cuts a strip off the area, as much as there is, and returns the strip. */
struct area area_take_top(struct area *area, int rows);
struct area area_take_bottom(struct area *area, int rows);
struct area area_take_left(struct area *area, int columns);
struct area area_take_right(struct area *area, int columns);
/* A part of the area, by coordinates relative to it. */
struct area area_part(struct area area, int x, int y, int width, int height);
struct area area_row(struct area area, int y);
struct area area_inset(struct area area, int columns, int rows);
struct area area_centre(struct area area, int width, int height);
/* By coordinates on the screen, as a click has them. */
bool area_contains(struct area area, int x, int y);

/* Puts one character, of 0 to 2 columns, at the left of the first row, and cuts it off the area. */
void area_put(struct area *area, int style, uint32_t code, int width);
/* Changes the paper under what is already drawn. */
void area_paint(struct area area, int paper);
void area_on_click(struct area area, int key);
void area_place_caret(struct area area);
