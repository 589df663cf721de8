/* The inside of a selection, for the queries and exporters that are built on it. They only read it.
 * Main thread. */
#pragma once

#include "profile/filter/memory_layers.h"
#include "profile/filter/paths.h"
#include "profile/filter/selection.h"

/* What passes of one event, or of the waits. */
struct layer {
    /* What passes the sample filter: the store's own, or else `filtered`. */
    const struct sums *sums;
    struct sums filtered;
    size_t filtered_count;
    struct tallies by_function; /* What passes, by its innermost function. */
    struct tallies uncalled;    /* The part of that which has no other. */
    struct tally total;
    size_t weighed_count; /* Of the event's samples. */
    struct measure measure;
};

/* Of the filter's layer. The hotspots and the timeline do without them, and they are large. */
struct path_weights {
    bool is_current;
    struct sparse_tallies self; /* Nothing where the path does not pass. */
    ARRAY(uint64_t) totals;     /* With the paths below. */
};

struct selection {
    const struct profile *profile;
    struct filter filter;
    uint64_t generation; /* The profile's, at the last update. */
    /* Changes whenever a sample that has been seen may have come to pass or ceased to. It starts
     * from the clock, so that a query's result may move on to another selection. */
    uint64_t epoch;
    uint64_t version; /* Changes with every update that does anything. It starts likewise. */

    struct sample_filter sample_filter;
    struct paths paths;
    struct flags passing_stacks;
    bool filters_stacks;

    struct layer events[PROFILE_EVENT_LIMIT];
    struct layer waits;
    struct tallies wait_sites;               /* What passes the sample filter. */
    struct id_map counted_waits;             /* Of those, each thread and stack that has one. */
    struct memory_layers memory;             /* It has sites only in a profile that has memory. */
    const struct layer *layer;               /* Of the filter's event. */
    struct path_weights *by_path;            /* Read it through selection_by_path(). */
    struct function_totals *function_totals; /* Read it through weights_function_totals(). */
};

/* What passes of a layer, by thread. With conditions on stacks, this reads the samples. */
void selection_by_thread(const struct selection *selection, const struct layer *layer,
                         struct tallies *threads);

/* Of events. A profile that has none yet has one empty layer. */
static inline size_t selection_layer_count(const struct selection *selection)
{
    return MAX(selection->profile->events.count, 1);
}

/* For the samples or waits that pass every condition, from a position on. */
static inline struct scan selection_scan(const struct selection *selection, struct span window,
                                         size_t position)
{
    return (struct scan){&selection->sample_filter, window, position,
                         selection->filters_stacks ? selection->passing_stacks.of.items : NULL};
}

/* What passes of a layer in exactly this stack. */
static inline struct tally selection_stack_tally(const struct selection *selection,
                                                 const struct layer *layer, size_t stack)
{
    return selection->passing_stacks.of.items[stack]
               ? sparse_tallies_get(&layer->sums->by_stack, stack)
               : (struct tally){0};
}

void selection_weigh_paths(const struct selection *selection);

/* They are added up when they are first read. */
static inline const struct path_weights *selection_by_path(const struct selection *selection)
{
    if (!selection->by_path->is_current)
        selection_weigh_paths(selection);
    return selection->by_path;
}

static inline uint64_t selection_path_total(const struct selection *selection, size_t path)
{
    return selection_by_path(selection)->totals.items[path];
}

/* What passes of the filter's event in exactly this path. */
static inline struct tally selection_path_tally(const struct selection *selection, size_t path)
{
    return sparse_tallies_get(&selection_by_path(selection)->self, path);
}
