/* The terminal front end: the one loop, and the stack of views. Main thread. */
#pragma once

#include "stream/options.h"

/* Opens the configure pane, filled from `options`, or goes straight to the live view when they name
 * a target. Returns when the user quits. False, with the terminal restored, when the terminal is
 * unusable or a target named by `options` could not be started. */
bool app_run_live(const struct options *options, struct error *error);
