/* The saved results in the current folder. Main thread. */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct saved_result {
    char *path;
    uint64_t size;
    uint64_t modified_unix_ns;
};

struct saved_results {
    ARRAY(struct saved_result) files; /* Newest first. */
};

void results_list(struct saved_results *results);
void results_free(struct saved_results *results);
