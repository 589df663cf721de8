#include "profile/queries/hotspots.h"

#include "profile/filter/weights.h"

static void add_up_self(const struct selection *selection, enum grouping grouping,
                        const struct layer *layer, struct tallies *groups)
{
    struct tallies threads = {0};
    const struct tallies *members = &layer->by_function;
    if (grouping_is_by_thread(grouping)) {
        selection_by_thread(selection, layer, &threads);
        members = &threads;
    }
    tallies_reset(groups, grouping_id_limit(selection->profile, grouping));
    for (uint32_t member = 1; member < members->of.count; member++)
        tally_add(&groups->of.items[grouping_id_of(selection->profile, grouping, member)],
                  members->of.items[member]);
    array_free(&threads.of);
}

/* For modules and files. The caller frees them. */
static uint64_t *add_up_totals(const struct selection *selection, enum grouping grouping)
{
    const struct paths *paths = &selection->paths;
    uint32_t id_limit = grouping_id_limit(selection->profile, grouping);
    uint64_t *totals = memory_allocate(id_limit, sizeof *totals);
    uint32_t *keys = memory_allocate(paths->parents.count, sizeof *keys);
    for (size_t path = 1; path < paths->parents.count; path++)
        keys[path] = grouping_id_of(selection->profile, grouping, paths->functions.items[path]);
    bool *outermost = forest_outermost(paths->parents.items, keys, paths->parents.count, id_limit);
    for (size_t path = 1; path < paths->parents.count; path++)
        totals[keys[path]] += outermost[path] * selection_path_total(selection, path);
    free(outermost);
    free(keys);
    return totals;
}

static int compare_rows(const void *first, const void *second)
{
    const struct hotspot *a = first, *b = second;
    if (a->self != b->self)
        return COMPARE(b->self, a->self);
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->id, b->id);
}

static size_t find_event(const struct profile *profile, enum event_unit unit)
{
    size_t event = 0;
    while (event < profile->events.count && profile->events.items[event].unit != unit)
        event++;
    return event;
}

static void add_events(struct hotspots *hotspots, const struct profile *profile,
                       const struct tallies *events)
{
    size_t count = profile->events.count;
    size_t cycles = find_event(profile, EVENT_CYCLES);
    size_t instructions = find_event(profile, EVENT_INSTRUCTIONS);
    hotspots->has_cpi = cycles < count && instructions < count;
    hotspots->event_weights = memory_allocate(hotspots->rows.count * count + 1, sizeof(uint64_t));
    uint64_t *weights = hotspots->event_weights;
    array_each (row, &hotspots->rows) {
        row->event_self = weights;
        for (size_t event = 0; event < count; event++)
            *weights++ = events[event].of.items[row->id].weight;
        if (!hotspots->has_cpi)
            continue;
        struct tally spent = events[cycles].of.items[row->id];
        struct tally done = events[instructions].of.items[row->id];
        if (done.weight && MIN(spent.count, done.count) >= FEWEST_SAMPLES_FOR_CPI)
            row->cpi =
                (double)spent.weight * measure_multiplexing(&profile->events.items[cycles]) /
                ((double)done.weight * measure_multiplexing(&profile->events.items[instructions]));
    }
}

void hotspots_build(struct hotspots *hotspots, const struct selection *selection,
                    enum grouping grouping)
{
    const struct profile *profile = selection->profile;
    bool by_thread = grouping_is_by_thread(grouping);
    /* The last is for a layer that is no event. */
    struct tallies events[PROFILE_EVENT_LIMIT + 1] = {0};
    struct tallies *self = &events[PROFILE_EVENT_LIMIT];
    for (size_t event = 0; event < profile->events.count; event++) {
        add_up_self(selection, grouping, &selection->events[event], &events[event]);
        if (selection->layer == &selection->events[event])
            self = &events[event];
    }
    if (!self->of.items)
        add_up_self(selection, grouping, selection->layer, self);
    uint64_t *group_totals =
        by_thread || grouping == GROUP_FUNCTION ? NULL : add_up_totals(selection, grouping);
    const uint64_t *totals =
        grouping == GROUP_FUNCTION ? weights_function_totals(selection) : group_totals;

    hotspots_free(hotspots);
    hotspots->grouping = grouping;
    for (uint32_t id = 0; id < self->of.count; id++) {
        struct tally tally = self->of.items[id];
        uint64_t total = totals ? totals[id] : tally.weight;
        if (total)
            array_push(&hotspots->rows, (struct hotspot){id, tally.weight, total, tally.count});
    }
    array_sort(&hotspots->rows, compare_rows);
    add_events(hotspots, profile, events);

    for (size_t i = 0; i < COUNT_OF(events); i++)
        array_free(&events[i].of);
    free(group_totals);
}

bool hotspots_have_callers(const struct selection *selection, const struct hotspot *function)
{
    return function->self != selection->layer->uncalled.of.items[function->id].weight;
}

void hotspots_free(struct hotspots *hotspots)
{
    array_free(&hotspots->rows);
    free(hotspots->event_weights);
    hotspots->event_weights = NULL;
}

uint32_t hotspots_resolve_placeholder(const struct selection *selection, uint32_t function)
{
    const struct profile *profile = selection_profile(selection);
    const struct module *module = profile_module_of(profile, function);
    if (module->stand_in != function)
        return function;
    struct hotspots hotspots = {0};
    hotspots_build(&hotspots, selection, GROUP_FUNCTION);
    uint32_t hottest = 0;
    array_each (row, &hotspots.rows)
        if (!hottest && profile_module_of(profile, row->id) == module)
            hottest = row->id;
    hotspots_free(&hotspots);
    return hottest ? hottest : function;
}
