/* What a program has written to its terminal, as lines of cells. It follows the sequences that
 * progress bars, colours and simple full-screen programs use, and drops the rest, so nothing that
 * the program writes reaches the real terminal. A zeroed one is empty and ready. Main thread. */
#pragma once

#include "base/buffer.h"
#include "toolkit/canvas.h"

/* Older lines are dropped, some at a time. */
#define SCROLLBACK_LINE_LIMIT 5000

struct scrollback_line {
    ARRAY(struct cell) cells;
};

struct scrollback {
    int columns, rows; /* Of the program's terminal. Set by the owner. */
    ARRAY(struct scrollback_line) lines;
    uint64_t dropped_lines;
    size_t row; /* Of the cursor, in `lines`. */
    int column;
    int style;
    struct buffer unfinished; /* The start of a sequence or a character. */
};

void scrollback_write(struct scrollback *scrollback, struct bytes output);
void scrollback_draw(const struct scrollback *scrollback, struct area area, size_t first_line);
void scrollback_free(struct scrollback *scrollback);
