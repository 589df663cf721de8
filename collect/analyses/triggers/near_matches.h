/* Looks through the mapped modules for names like one that none of them has. That takes seconds in
 * a large program, for which no sample may wait, so it has a thread of its own. Collector thread.
 */
#pragma once

#include "base/os_threads.h"
#include "control/named_function.h"
#include "linux/process/modules.h"

#include <stdatomic.h>

/* Starts zeroed but for the first two, and must not move. */
struct near_matches {
    const struct named_function *function;
    const struct modules *modules;

    struct strings names;
    size_t taken_modules;
    ARRAY(int) fds;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_done, is_cancelled;
};

/* The first call begins the search. True once that has ended, and at once for an ambiguous name,
 * which needs none. */
bool near_matches_are_ready(struct near_matches *near);
/* Waits for that search, and adds the modules that it did not cover. */
void near_matches_complete(struct near_matches *near);
/* Says that the name is ambiguous, or else as named_function_explain_absence(). After either of
 * those. */
void near_matches_explain_absence(const struct near_matches *near,
                                  const struct source_frames *sources, const char *when,
                                  struct error *error);
void near_matches_free(struct near_matches *near);
