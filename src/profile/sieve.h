/* The conditions of a filter that concern threads and time, in a form that tests a sample at once.
 * A zeroed sieve is ready to be built; it owns its arrays. Main thread. */
#pragma once

#include "profile/filter.h"

/* By id. */
struct flags {
    ARRAY(bool) of;
};

struct spans {
    ARRAY(struct span) list; /* In order, none empty and none touching. */
};

struct sieve {
    struct flags threads;
    struct spans spans;
    bool passes_all;
};

/* True if it treats all that it could have seen before as it did then. */
bool sieve_build(struct sieve *sieve, const struct profile *profile, const struct filter *filter);
void sieve_free(struct sieve *sieve);
/* How much of the span passes. */
uint64_t sieve_overlap_ns(const struct sieve *sieve, struct span span);

/* Makes `count` flags, all of one value. */
void flags_reset(struct flags *flags, size_t count, bool value);
/* Makes `count` flags, set for the ids. */
void flags_from_ids(struct flags *flags, size_t count, const struct ids *ids);
/* Replaces `flags` by `next`. True if the flags that there were have not changed. */
bool flags_replace(struct flags *flags, struct flags next);

/* Walks the samples, or the waits, that may lie in a window, passing over whole blocks that do not.
 * `position` is that of the next one, so a scan can go on from where an earlier one ended. */
struct scan {
    const struct sieve *sieve;
    struct span window;
    size_t position;
    size_t block_end;
    bool block_passes; /* As far as time goes, all of it does. */
};

bool scan_next_block(struct scan *scan, const struct time_index *index, size_t count);
bool scan_has_time(const struct scan *scan, uint64_t time_ns);

/* The next sample that passes the sieve and lies in the window; NULL at the end. */
static inline const struct sample *scan_next_sample(struct scan *scan,
                                                    const struct samples *samples)
{
    while (scan->position < scan->block_end ||
           scan_next_block(scan, &samples->index, samples->all.count)) {
        const struct sample *sample = &samples->all.items[scan->position++];
        if (scan->sieve->threads.of.items[sample_thread(sample)] &&
            (scan->block_passes || scan_has_time(scan, sample_time_ns(sample))))
            return sample;
    }
    return NULL;
}

/* The next wait of a thread that passes. The caller cuts it to the time that passes. */
const struct wait *scan_next_wait(struct scan *scan, const struct profile *profile);
