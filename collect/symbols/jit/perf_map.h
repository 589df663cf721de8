/* Follows the file perf-PID.map of one process as it appears, grows or is written anew.
 * Symbolizer thread. */
#pragma once

#include "symbols/jit/jit_code.h"
#include "symbols/symbolizer.h"

/* Starts zeroed, but for `fd`, which is -1, and `oldest_unix_ns`. */
struct perf_map {
    int fd;
    uint64_t offset;
    struct buffer tail;      /* What lies just before `offset`; if it changes, so has the file. */
    uint64_t oldest_unix_ns; /* A file from before then is an earlier process's. */
    struct error refusal;    /* Why a file that is there is not used. */
};

/* Adds what is new. With `reopen`, also looks for another file under the name. A line without
 * its end is taken only with `is_last`, as it may be half written. */
void perf_map_read(struct perf_map *map, const struct symbolizer_module *module, bool reopen,
                   bool is_last, struct jit_code *code);
void perf_map_free(struct perf_map *map);
