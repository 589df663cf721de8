/* What changed between two results, function by function. Functions are matched by their names, so
 * the program may have been rebuilt, renamed or moved in between. Main thread. */
#pragma once

#include "profile/selection.h"

enum diff_side {
    DIFF_OLD,
    DIFF_NEW,
    DIFF_SIDES,
};

/* Amounts are nanoseconds or occurrences, since the two may be weighed differently. */
struct diff_part {
    uint32_t function; /* In that side's profile; 0 where it has no samples. */
    uint64_t self;
    uint64_t total;
    uint64_t samples;
    double self_percent;
    double total_percent;
};

struct diff_row {
    struct diff_part sides[DIFF_SIDES];
    double change;         /* Of self, new minus old. */
    double percent_change; /* Of the share of self, in points. */
    bool is_noise;         /* Sampling alone could well have made `change`, */
    bool share_is_noise;   /* or `percent_change`. */
};

struct diff {
    ARRAY(struct diff_row) rows; /* The largest change first, and noise after all others. */
    struct diff_row whole;
    bool is_time;
};

/* Fails where the two measure different things. */
bool diff_build(struct diff *diff, const struct selection *old_selection,
                const struct selection *new_selection, struct error *error);
void diff_free(struct diff *diff);

/* The side whose function names the row. */
static inline enum diff_side diff_named_by(const struct diff_row *row)
{
    return row->sides[DIFF_NEW].function ? DIFF_NEW : DIFF_OLD;
}
