/* Chooses the functions whose machine code is kept in the result, so that their assembly shows on
 * another machine. A zeroed struct is ready. Collector thread. */
#pragma once

#include "symbols/symbolizer.h"

struct hot_frame {
    uint32_t function; /* The one that holds the machine code; 0 until it is named. */
    uint64_t samples;
};

struct hot_code {
    ARRAY(struct hot_frame) frames; /* By id. */
    uint64_t samples;
    uint64_t samples_at_fetch;
    bool is_off;           /* No frame then counts as sampled. */
    size_t cold_functions; /* That were kept because their files are gone. */
};

void hot_code_count(struct hot_code *hot, uint32_t innermost_frame);
void hot_code_locate(struct hot_code *hot, const struct record_location *location);
/* True each time that the samples have doubled. */
bool hot_code_is_due(const struct hot_code *hot);
void hot_code_fetch(struct hot_code *hot, struct symbolizer *symbolizer);
/* For the frames of a module that is about to be closed: what is hot or could still turn out to be.
 * If the module cannot be opened again, then also what is not, as far as a limit. */
void hot_code_fetch_last(struct hot_code *hot, struct symbolizer *symbolizer,
                         const uint32_t *frames, size_t count, bool is_for_good);
void hot_code_free(struct hot_code *hot);
