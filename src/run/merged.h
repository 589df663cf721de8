/* Several saved results as one run. Main thread. */
#pragma once

#include "run/run.h"

/* Reads them to their ends. With one path or none, it is run_load_file(). */
struct run *run_load_files(const struct strings *paths, const struct strings *symbol_dirs,
                           struct error *error);
