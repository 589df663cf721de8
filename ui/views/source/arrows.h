/* The arrows beside a listing, each from a jump to its target. They are laid out for the rows on
 * the screen, the shortest nearest to the code. Pure. */
#pragma once

#include "toolkit/canvas.h"

/* Rows count from the top of the gutter, and may lie beyond it. */
struct arrow {
    int64_t from, to;
    bool is_selected;
};

struct arrows {
    ARRAY(struct arrow) list;
};

/* Sorts the arrows. One for which no lane is left shows only its two ends. */
void arrows_draw(struct arrows *arrows, struct area gutter);
