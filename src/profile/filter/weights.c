#include "profile/filter/weights.h"

/* Following may take as many steps as there are paths, and so many more. */
#define SPARE_STEPS 20000
#define FEWEST_STEPS_A_SAMPLE 4

/* Only the hotspots need these, so they are added up when they are first read. */
struct function_totals {
    ARRAY(uint64_t) of; /* Empty until then. */
    /* By function: the latest walk that met it, so that a recursion counts once. */
    ARRAY(uint64_t) walks;
    uint64_t walk_count;
};

static inline void add_self(const struct paths *paths, struct layer *layer, uint32_t path,
                            struct tally tally)
{
    uint32_t function = paths->functions.items[path];
    tally_add(&layer->by_function.of.items[function], tally);
    if (!paths->parents.items[path])
        tally_add(&layer->uncalled.of.items[function], tally);
    tally_add(&layer->total, tally);
}

/* Adding up */

/* The path of the stack that has the row; 0 if nothing of it passes. */
static inline uint32_t path_of_row(const struct selection *selection,
                                   const struct sparse_tallies *stacks, size_t row)
{
    uint32_t stack = stacks->ids.items[row];
    struct tally tally = stacks->rows.items[row];
    return (tally.count || tally.weight) && selection->passing_stacks.of.items[stack]
               ? selection->paths.of_stack.items[stack]
               : 0;
}

static void add_up_self(const struct selection *selection, struct layer *layer)
{
    const struct sparse_tallies *stacks = &layer->sums->by_stack;
    tallies_reset(&layer->by_function, selection->profile->functions.count);
    tallies_reset(&layer->uncalled, selection->profile->functions.count);
    layer->total = (struct tally){0};
    for (size_t row = 0; row < stacks->rows.count; row++) {
        uint32_t path = path_of_row(selection, stacks, row);
        if (path)
            add_self(&selection->paths, layer, path, stacks->rows.items[row]);
    }
}

/* `totals` has a zero for each path. */
static void add_up_totals(const struct selection *selection, uint64_t *totals)
{
    const struct paths *paths = &selection->paths;
    const struct sparse_tallies *stacks = &selection->layer->sums->by_stack;
    for (size_t row = 0; row < stacks->rows.count; row++)
        totals[path_of_row(selection, stacks, row)] += stacks->rows.items[row].weight;
    totals[0] = 0;
    for (size_t path = paths->parents.count - 1; path > 0; path--)
        totals[paths->parents.items[path]] += totals[path];
}

void selection_weigh_paths(const struct selection *selection)
{
    struct path_weights *weights = selection->by_path;
    const struct sparse_tallies *stacks = &selection->layer->sums->by_stack;
    size_t count = selection->paths.parents.count;
    sparse_tallies_clear(&weights->self);
    sparse_tallies_expect(&weights->self, stacks->rows.count, count);
    for (size_t row = 0; row < stacks->rows.count; row++) {
        uint32_t path = path_of_row(selection, stacks, row);
        if (path)
            sparse_tallies_add(&weights->self, path, stacks->rows.items[row]);
    }
    weights->totals.count = 0;
    array_extend(&weights->totals, count);
    add_up_totals(selection, weights->totals.items);
    weights->is_current = true;
}

void weights_add_up(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    for (size_t event = 0; event < selection_layer_count(selection); event++)
        add_up_self(selection, &selection->events[event]);
    for (size_t event = 0; event < profile->events.count; event++)
        selection->events[event].weighed_count = profile->events.items[event].samples.all.count;
    if (selection->layer == &selection->waits)
        add_up_self(selection, &selection->waits);
    if (!selection->function_totals) {
        selection->function_totals = memory_allocate(1, sizeof *selection->function_totals);
        selection->by_path = memory_allocate(1, sizeof *selection->by_path);
    }
    selection->function_totals->of.count = 0;
    selection->by_path->is_current = false;
}

const uint64_t *weights_function_totals(const struct selection *selection)
{
    const struct paths *paths = &selection->paths;
    struct function_totals *totals = selection->function_totals;
    size_t function_count = selection->profile->functions.count;
    if (totals->of.count)
        return totals->of.items;
    array_extend(&totals->of, function_count);
    const bool *outermost = paths_outermost(paths, function_count);
    uint64_t *by_path = memory_allocate(paths->parents.count, sizeof *by_path);
    add_up_totals(selection, by_path);
    for (size_t path = 1; path < paths->parents.count; path++)
        totals->of.items[paths->functions.items[path]] += outermost[path] * by_path[path];
    free(by_path);
    return totals->of.items;
}

/* Following */

static void make_room(struct selection *selection)
{
    size_t function_count = selection->profile->functions.count;
    struct function_totals *totals = selection->function_totals;
    for (size_t event = 0; event < selection_layer_count(selection); event++) {
        array_extend(&selection->events[event].by_function.of, function_count);
        array_extend(&selection->events[event].uncalled.of, function_count);
    }
    if (selection->by_path->is_current)
        array_extend(&selection->by_path->totals, selection->paths.parents.count);
    if (totals->of.count) {
        array_extend(&totals->of, function_count);
        array_extend(&totals->walks, function_count);
    }
}

/* Returns the steps that it took. */
static size_t add_to_stack(struct selection *selection, struct layer *layer, size_t stack,
                           struct tally tally)
{
    const struct paths *paths = &selection->paths;
    struct function_totals *totals = selection->function_totals;
    uint32_t path = paths->of_stack.items[stack];
    add_self(paths, layer, path, tally);
    if (layer != selection->layer)
        return 1;
    size_t steps = 1;
    uint64_t walk = ++totals->walk_count;
    struct path_weights *by_path = selection->by_path;
    if (by_path->is_current) {
        sparse_tallies_add(&by_path->self, path, tally);
        by_path->totals.items[0] += tally.weight;
    }
    for (; path; path = paths->parents.items[path], steps++) {
        uint32_t function = paths->functions.items[path];
        if (by_path->is_current)
            by_path->totals.items[path] += tally.weight;
        if (totals->of.count && totals->walks.items[function] != walk) {
            totals->walks.items[function] = walk;
            totals->of.items[function] += tally.weight;
        }
    }
    return steps;
}

/* Of the stacks that have paths. */
static void add_new_samples(struct selection *selection, size_t event, int64_t *steps_left)
{
    const struct samples *samples = &selection->profile->events.items[event].samples;
    struct layer *layer = &selection->events[event];
    struct scan scan = selection_scan(selection, (struct span){0, SPAN_OPEN}, layer->weighed_count);
    if ((int64_t)(samples->all.count - layer->weighed_count) > *steps_left / FEWEST_STEPS_A_SAMPLE)
        *steps_left = 0;
    layer->weighed_count = samples->all.count;
    for (struct batch batch; *steps_left > 0 && scan_next_batch(&scan, samples, &batch);)
        array_each (sample, &batch)
            if (sample->stack < selection->paths.of_stack.count)
                *steps_left -= (int64_t)add_to_stack(selection, layer, sample->stack,
                                                     (struct tally){sample_weight(sample), 1});
}

/* Adds all that the stacks from the `first` on have, or takes it away. */
static void add_stacks(struct selection *selection, size_t first, bool takes_away,
                       int64_t *steps_left)
{
    for (size_t event = 0; event < selection_layer_count(selection); event++) {
        struct layer *layer = &selection->events[event];
        for (size_t stack = first; *steps_left > 0 && stack < selection->paths.of_stack.count;
             stack++) {
            struct tally tally = sparse_tallies_get(&layer->sums->by_stack, stack);
            if (tally.count)
                *steps_left -= (int64_t)add_to_stack(selection, layer, stack,
                                                     takes_away ? tally_negated(tally) : tally);
        }
    }
}

bool weights_follow(struct selection *selection, size_t kept_count)
{
    int64_t steps_left = (int64_t)selection->paths.parents.count + SPARE_STEPS;
    make_room(selection);
    for (size_t event = 0; event < selection->profile->events.count; event++)
        add_new_samples(selection, event, &steps_left);
    add_stacks(selection, kept_count, true, &steps_left);
    paths_update(&selection->paths, selection->profile, kept_count);
    make_room(selection);
    add_stacks(selection, kept_count, false, &steps_left);
    return steps_left > 0;
}

static void free_layer(struct layer *layer)
{
    array_free(&layer->uncalled.of);
    array_free(&layer->by_function.of);
}

void weights_free(struct selection *selection)
{
    for (size_t event = 0; event < PROFILE_EVENT_LIMIT; event++)
        free_layer(&selection->events[event]);
    free_layer(&selection->waits);
    if (selection->function_totals) {
        sparse_tallies_free(&selection->by_path->self);
        array_free(&selection->by_path->totals);
        array_free(&selection->function_totals->of);
        array_free(&selection->function_totals->walks);
    }
    free(selection->function_totals);
    free(selection->by_path);
}
