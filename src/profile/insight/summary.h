/* A run at a glance: how well it used the CPUs, and a few findings that say where to look next. The
 * summary owns its strings. Totals are in status.h. Main thread. */
#pragma once

#include "profile/queries/hotspots.h"

enum utilisation {
    UTILISATION_IDLE, /* No CPU. */
    UTILISATION_POOR, /* Up to 50% of the CPUs. */
    UTILISATION_OK,   /* Up to 85%. */
    UTILISATION_IDEAL,
    UTILISATION_COUNT,
};

struct histogram_bar {
    uint32_t cpus; /* Busy at once, rounded. */
    uint64_t ns;
    enum utilisation utilisation;
};

/* The view that shows more. */
enum finding_view {
    FINDING_HOTSPOTS,
    FINDING_CALLERS,
    FINDING_THREADS,
    FINDING_MODULES,
    FINDING_WAITS,
    FINDING_QUALITY,
    FINDING_MEMORY,
    FINDING_TIMELINE,
    FINDING_HOSTS,
};

struct finding {
    char *text; /* "one thread does 94% of the work: worker (4122)" */
    enum finding_view view;
    uint32_t id; /* The function, thread or module that it is about, as the view has; or 0. */
    bool is_about_callees; /* For FINDING_CALLERS: the other direction is the telling one. */
};

/* Those of a filter, kept from one build to the next so that only new samples are read. */
struct filtered_slices {
    struct slices slices;
    uint64_t epoch;
    size_t samples_seen;
};

struct summary {
    struct hotspots hotspots;   /* By function. */
    uint32_t thread_count;      /* That pass the filter, */
    uint32_t busy_thread_count; /* and those of them that have samples. */
    uint32_t process_count;
    ARRAY(struct histogram_bar) histogram; /* From 0 CPUs to the most that were busy. */
    uint64_t utilisation_ns[UTILISATION_COUNT];
    ARRAY(struct finding) findings; /* The most telling first. */
    struct filtered_slices filtered;
};

void summary_build(struct summary *summary, const struct selection *selection);
void summary_free(struct summary *summary);
/* "idle", "poor", "ok", "ideal". */
const char *utilisation_name(enum utilisation utilisation);
/* Appends "user-mode timer 997 Hz", or "hardware cycles 997 Hz". */
void summary_describe_mode(struct buffer *out, const struct profile *profile);
/* The verdict on the mode that would have been chosen had it worked; NULL if the best was used, or
 * the user named one. */
const struct record_verdict *summary_missed_mode(const struct profile *profile);

struct tallies;
/* For summary_build(): adds the findings to a summary that is otherwise complete. */
void findings_add(struct summary *summary, const struct selection *selection,
                  const struct tallies *threads);
void findings_add_memory(struct summary *summary, const struct selection *selection);
/* Its bare name, cut if it is very long. */
void findings_append_function(struct buffer *out, const struct profile *profile, uint32_t function);
