/* The terminal: shows a canvas and reads keys. Only its files know curses. However the program
 * ends, the terminal is left as it was found. Main thread. */
#pragma once

#include "base/error.h"
#include "base/strings.h"
#include "toolkit/canvas.h"
#include "toolkit/input.h"

bool term_open(struct error *error);
void term_close(void);

/* Blanks the canvas, at the terminal's size, and returns all of it. */
struct area term_begin_frame(struct canvas *canvas);
void term_show(const struct canvas *canvas);
/* The next frame is sent whole. */
void term_redraw(void);
void term_resize(int columns, int rows);

/* The key is INPUT_NONE when the time ran out, and the action is left to the caller. */
struct input term_read(int timeout_ms);

/* In between, the terminal is as it was found. */
void term_lend(void);
void term_take_back(void);

/* Each gives the terminal away, and returns when it has it back. */
void term_suspend(void);
/* False if the command could not be run, or failed. */
bool term_run(const struct strings *command);
