/* Collecting from the command line. Each returns the exit status. Main thread. */
#pragma once

#include "stream/options.h"

/* With progress and a summary on stderr. */
int record_collect(const struct options *options);
/* In the live view, or as record_collect() when there is no terminal. */
int record_watch(const struct options *options);
bool record_has_terminal(void);
