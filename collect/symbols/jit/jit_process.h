/* What is asked of the process that generates code. One implementation for each operating system.
 * Symbolizer thread. */
#pragma once

#include "symbols/runtimes.h"
#include "symbols/symbolizer.h"

struct jit_process {
    enum runtime runtime;
    enum architecture architecture;
    uint64_t started_unix_ns; /* 0 if that is not known. */
    int memory_fd; /* Or -1. It stays with the process, even if its pid goes to another. */
};

struct jit_process jit_process_open(const struct symbolizer_module *module);
bool jit_process_is_running(const struct symbolizer_module *module);
/* Its perf map, or -1. `refusal` then has a cause if there is one that cannot be used. */
int jit_process_open_map(const struct symbolizer_module *module, struct buffer *path,
                         struct error *refusal);
