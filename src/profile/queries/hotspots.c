#include "profile/queries/hotspots.h"

#include "profile/filter/selected.h"

struct builder {
    const struct selection *selection;
    enum grouping grouping;
    uint32_t id_limit;
    const uint32_t *keys; /* The group of each path, or of each thread. */
    size_t key_count;
};

static void add_up_self(const struct builder *builder, const struct layer *layer,
                        struct tallies *groups)
{
    struct tallies threads = {0};
    const struct tallies *members = &layer->self;
    if (grouping_is_by_thread(builder->grouping)) {
        selection_by_thread(builder->selection, layer, &threads);
        members = &threads;
    }
    tallies_reset(groups, builder->id_limit);
    for (size_t member = 1; member < builder->key_count; member++)
        tally_add(&groups->of.items[builder->keys[member]], members->of.items[member]);
    array_free(&threads.of);
}

static uint64_t *add_up_totals(const struct builder *builder)
{
    const struct selection *selection = builder->selection;
    uint64_t *totals = memory_allocate(builder->id_limit, sizeof *totals);
    if (grouping_is_by_thread(builder->grouping))
        return totals;
    bool *found = builder->grouping == GROUP_FUNCTION
                      ? NULL
                      : forest_outermost(selection->paths.parents.items, builder->keys,
                                         builder->key_count, builder->id_limit);
    const bool *outermost = found ? found : paths_outermost(&selection->paths, builder->id_limit);
    for (size_t path = 1; path < builder->key_count; path++)
        totals[builder->keys[path]] += outermost[path] * selection->totals.items[path];
    free(found);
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
    struct builder builder = {selection, grouping, grouping_id_limit(profile, grouping)};
    builder.key_count = by_thread ? profile->threads.count : selection->paths.parents.count;
    uint32_t *keys =
        grouping == GROUP_FUNCTION ? NULL : memory_allocate(builder.key_count, sizeof *keys);
    for (uint32_t i = 1; keys && i < builder.key_count; i++)
        keys[i] =
            grouping_id_of(profile, grouping, by_thread ? i : selection->paths.functions.items[i]);
    builder.keys = keys ? keys : selection->paths.functions.items;

    /* The last is for a layer that is no event. */
    struct tallies events[PROFILE_EVENT_LIMIT + 1] = {0};
    struct tallies *self = &events[PROFILE_EVENT_LIMIT];
    for (size_t event = 0; event < profile->events.count; event++) {
        add_up_self(&builder, &selection->events[event], &events[event]);
        if (selection->layer == &selection->events[event])
            self = &events[event];
    }
    if (!self->of.items)
        add_up_self(&builder, selection->layer, self);
    uint64_t *totals = add_up_totals(&builder);

    hotspots_free(hotspots);
    hotspots->grouping = grouping;
    for (uint32_t id = 0; id < builder.id_limit; id++) {
        struct tally tally = self->of.items[id];
        uint64_t total = by_thread ? tally.weight : totals[id];
        if (total)
            array_push(&hotspots->rows, (struct hotspot){id, tally.weight, total, tally.count});
    }
    array_sort(&hotspots->rows, compare_rows);
    add_events(hotspots, profile, events);

    for (size_t i = 0; i < COUNT_OF(events); i++)
        array_free(&events[i].of);
    free(totals);
    free(keys);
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
