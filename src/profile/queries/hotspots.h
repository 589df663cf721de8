/* The flat table: weight by function, module, file, thread, process, container or host. Main
 * thread. */
#pragma once

#include "profile/filter/selection.h"

/* With fewer samples of either event, their ratio is noise. */
#define FEWEST_SAMPLES_FOR_CPI 5

struct hotspot {
    uint32_t id; /* In the grouping's table; stable, so it serves as the row's tag. */
    uint64_t self;
    uint64_t total;             /* With callees. A stack counts once, however often it recurses. */
    uint64_t samples;           /* In `self`. */
    const uint64_t *event_self; /* For each of the profile's events. */
    double cpi;                 /* Cycles per instruction in `self`; 0 where it cannot be told. */
};

struct hotspots {
    enum grouping grouping;
    ARRAY(struct hotspot) rows; /* By self, then by total, heaviest first. */
    bool has_cpi;
    uint64_t *event_weights;
};

void hotspots_build(struct hotspots *hotspots, const struct selection *selection,
                    enum grouping grouping);
/* Whether any of a function's `self` has a caller. */
bool hotspots_have_callers(const struct selection *selection, const struct hotspot *function);
void hotspots_free(struct hotspots *hotspots);

/* A view may be opened on the row that stands in for a module's frames until they have names. For
 * that row, the hottest function of its module; for any other, the function itself. */
uint32_t hotspots_resolve_placeholder(const struct selection *selection, uint32_t function);
