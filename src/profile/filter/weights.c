#include "profile/filter/weights.h"

/* Following may take as many steps as there are paths, and so many more. */
#define SPARE_STEPS 20000
#define FEWEST_STEPS_A_SAMPLE 4
#define LOOKAHEAD 32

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
    sparse_tallies_add(&layer->self, path, tally);
    tally_add(&layer->by_function.of.items[paths->functions.items[path]], tally);
    tally_add(&layer->total, tally);
}

/* Adding up */

static void add_up_self(const struct selection *selection, struct layer *layer)
{
    const struct sparse_tallies *stacks = &layer->sums->by_stack;
    sparse_tallies_clear(&layer->self);
    sparse_tallies_expect(&layer->self, stacks->rows.count, selection->paths.parents.count);
    tallies_reset(&layer->by_function, selection->profile->functions.count);
    layer->total = (struct tally){0};
    /* In the order of the stacks, which is nearly that of the paths. */
    for (size_t stack = 0; stacks->rows.count && stack < selection->paths.of_stack.count; stack++) {
        sparse_tallies_prefetch(stacks, stack + LOOKAHEAD);
        struct tally tally = selection_stack_tally(selection, layer, stack);
        if (tally.count || tally.weight)
            add_self(&selection->paths, layer, selection->paths.of_stack.items[stack], tally);
    }
}

static void add_up_totals(struct selection *selection)
{
    const struct paths *paths = &selection->paths;
    const struct sparse_tallies *self = &selection->layer->self;
    selection->totals.count = 0;
    array_extend(&selection->totals, paths->parents.count);
    uint64_t *totals = selection->totals.items;
    for (size_t row = 0; row < self->rows.count; row++)
        totals[self->ids.items[row]] = self->rows.items[row].weight;
    for (size_t path = paths->parents.count - 1; path > 0; path--)
        totals[paths->parents.items[path]] += totals[path];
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
    add_up_totals(selection);
    if (!selection->function_totals)
        selection->function_totals = memory_allocate(1, sizeof *selection->function_totals);
    selection->function_totals->of.count = 0;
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
    for (size_t path = 1; path < paths->parents.count; path++)
        totals->of.items[paths->functions.items[path]] +=
            outermost[path] * selection->totals.items[path];
    return totals->of.items;
}

/* Following */

static void make_room(struct selection *selection)
{
    size_t function_count = selection->profile->functions.count;
    struct function_totals *totals = selection->function_totals;
    for (size_t event = 0; event < selection_layer_count(selection); event++)
        array_extend(&selection->events[event].by_function.of, function_count);
    array_extend(&selection->totals, selection->paths.parents.count);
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
    selection->totals.items[0] += tally.weight;
    for (; path; path = paths->parents.items[path], steps++) {
        uint32_t function = paths->functions.items[path];
        selection->totals.items[path] += tally.weight;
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
    sparse_tallies_free(&layer->self);
    array_free(&layer->by_function.of);
}

void weights_free(struct selection *selection)
{
    for (size_t event = 0; event < PROFILE_EVENT_LIMIT; event++)
        free_layer(&selection->events[event]);
    free_layer(&selection->waits);
    array_free(&selection->totals);
    if (selection->function_totals) {
        array_free(&selection->function_totals->of);
        array_free(&selection->function_totals->walks);
    }
    free(selection->function_totals);
}
