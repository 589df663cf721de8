/* Keys from a file instead of the keyboard, for screen tests and bug reports: docs/ui.md has the
 * commands. The loop asks for the next one only when it is idle. Main thread. */
#pragma once

#include "toolkit/canvas.h"
#include "toolkit/input.h"

/* The script that $HOTVIEW_SCRIPT names, for the caller to fclose(); or NULL. */
FILE *script_open(void);
/* Carries out one line. `canvas` is what is on the screen. INPUT_CLOSED ends the script. */
struct input script_read(FILE *script, const struct canvas *canvas);
