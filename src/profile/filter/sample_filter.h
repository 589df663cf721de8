/* The conditions of a filter that concern threads and time, in a form that tests a sample at once.
 * A zeroed filter is ready to be built; it owns its arrays. Main thread. */
#pragma once

#include "profile/filter/filter.h"

/* By id. */
struct flags {
    ARRAY(bool) of;
};

struct spans {
    ARRAY(struct span) list; /* In order, none empty and none touching. */
};

struct sample_filter {
    struct flags threads;
    struct spans spans;
    /* With conditions on calls: what they ask, and for each thread when it was in such a call. */
    struct span durations;
    uint32_t call_name;
    ARRAY(struct spans) in_calls;
    bool passes_all_threads; /* At all times. */
    bool passes_all;
};

/* True if it treats all that it could have seen before as it did then. */
bool sample_filter_build(struct sample_filter *sample_filter, const struct profile *profile,
                         const struct filter *filter);
void sample_filter_free(struct sample_filter *sample_filter);
/* How much of the span passes. */
uint64_t sample_filter_overlap_ns(const struct sample_filter *sample_filter, struct span span);
/* The same for one thread, which conditions on calls narrow further. */
uint64_t sample_filter_thread_overlap_ns(const struct sample_filter *sample_filter, uint32_t thread,
                                         struct span span);
/* By its name and duration alone. */
bool sample_filter_passes_call(const struct sample_filter *sample_filter,
                               const struct timed_call *call);
/* Roughly: the part of the samples that passes, from 0 to 1. */
double sample_filter_share(const struct sample_filter *sample_filter, const struct samples *samples,
                           const struct sums *sums);

/* Makes `count` flags, all of one value. */
void flags_reset(struct flags *flags, size_t count, bool value);
/* Makes `count` flags, set for the ids. */
void flags_from_ids(struct flags *flags, size_t count, const struct ids *ids);
/* Replaces `flags` by `next`. True if the flags that there were have not changed. */
bool flags_replace(struct flags *flags, struct flags next);

/* Walks the samples, or the waits, that may lie in a window, passing over whole blocks that do not.
 * `position` is that of the next one, so a scan can go on from where an earlier one ended. */
struct scan {
    const struct sample_filter *sample_filter;
    struct span window;
    size_t position;
    const bool *stacks; /* Those that pass; NULL for all. */
    bool is_inverted;   /* It gives the samples that the sample filter stops instead. */
    size_t block_end;
};

/* Samples come a block at a time, so that the loops over them are tight. */
struct batch {
    const struct sample *items;
    size_t count;
    struct sample room[TIME_BLOCK_SIZE];
};

/* False at the end. */
bool scan_next_batch(struct scan *scan, const struct samples *samples, struct batch *batch);
/* The next wait whose thread and stack pass. The caller cuts it to the time that passes. */
const struct wait *scan_next_wait(struct scan *scan, const struct profile *profile);
