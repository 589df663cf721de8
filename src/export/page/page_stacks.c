/* The call tree of a page, with its amounts in steps of time. A comparison has two steps: old and
 * new. */
#include "export/page/page_parts.h"
#include "profile/filter/selected.h"
#include "profile/queries/diff_stacks.h"
#include "profile/queries/status.h"
#include "profile/store/names.h"

#define NAME_COLUMNS 100
#define MOST_STEPS 120
#define SAMPLES_FOR_A_STEP 4

struct cell {
    uint32_t path, step;
    uint64_t weight;
};

struct cells {
    ARRAY(struct cell) list;
};

/* Only what has weight goes on the page, so each has a new number: from 1, and 0 for the root. */
struct numbers {
    uint32_t *paths, *functions;
};

static const char *kind_of(const struct profile *profile, uint32_t function)
{
    enum module_kind kind = profile_module_of(profile, function)->kind;
    if (kind == MODULE_UNKNOWN || kind == MODULE_TRUNCATED)
        return "unknown";
    bool is_system = profile_line_is_system(profile, (struct source_line){function});
    return kind == MODULE_KERNEL   ? "kernel"
           : is_system             ? "system"
           : kind == MODULE_SOURCE ? "language"
                                   : "own";
}

static void put_functions(struct json *json, const struct selection *selection,
                          struct numbers numbers)
{
    const struct profile *profile = selection->profile;
    struct names *names = names_create(profile, false);
    uint32_t count = 0;
    json_begin_array(json, "functions");
    for (size_t path = 1; path < selection->paths.parents.count; path++) {
        uint32_t function = selection->paths.functions.items[path];
        if (!selection_path_total(selection, path) || numbers.functions[function])
            continue;
        numbers.functions[function] = ++count;
        json_begin_array(json, NULL);
        json_put_string(json, NULL, names_label(names, function, NAME_COLUMNS));
        json_put_string(json, NULL, profile_module_of(profile, function)->name);
        json_put_string(json, NULL, kind_of(profile, function));
        json_end_array(json);
    }
    json_end_array(json);
    names_destroy(names);
}

static void put_paths(struct json *json, const struct export_source *source, struct numbers numbers)
{
    const struct paths *paths = &source->selection->paths;
    uint32_t count = 0;
    json_begin_array(json, "paths");
    for (uint32_t path = 1; path < paths->parents.count; path++) {
        if (!selection_path_total(source->selection, path))
            continue;
        numbers.paths[path] = ++count;
        json_put_integer(json, NULL, count - numbers.paths[paths->parents.items[path]]);
        json_put_integer(json, NULL, numbers.functions[paths->functions.items[path]]);
    }
    json_end_array(json);
    json_begin_array(json, "changed");
    for (uint32_t path = 0; source->changes && path < paths->parents.count; path++)
        if ((!path || numbers.paths[path]) && !diff_stacks_is_noise(source->changes, path))
            json_put_integer(json, NULL, numbers.paths[path]);
    json_end_array(json);
}

static void add_samples(struct cells *cells, const struct selection *selection, struct span span,
                        struct ruler ruler)
{
    struct id_map known = {0};
    array_reserve(&cells->list, 1);
    struct scan scan = selection_scan(selection, span, 0);
    struct batch *batch = memory_allocate(1, sizeof *batch);
    while (scan_next_batch(
        &scan, &selection->profile->events.items[selection->filter.event].samples, batch)) {
        for (const struct sample *sample = batch->items; sample < batch->items + batch->count;
             sample++) {
            struct cell cell = {selection->paths.of_stack.items[sample->stack],
                                (uint32_t)ruler_step_of(&ruler, sample_time_ns(sample))};
            uint32_t *slot = id_map_slot(&known, id_map_pair(cell.path, cell.step));
            if (!*slot) {
                array_push(&cells->list, cell);
                *slot = (uint32_t)cells->list.count;
            }
            cells->list.items[*slot - 1].weight += sample_weight(sample);
        }
    }
    free(batch);
    id_map_free(&known);
}

static void put_timeline(struct json *json, struct cells *cells, const struct selection *selection)
{
    struct span span = selection_span(selection);
    span.to_ns += SAMPLE_TICK_NS;
    uint64_t count =
        MAX(MIN(selection_measure(selection)->samples / SAMPLES_FOR_A_STEP, MOST_STEPS), 2);
    struct ruler ruler = {span.from_ns, span_length(span) / count + 1};
    add_samples(cells, selection, span, ruler);
    json_begin_object(json, "timeline");
    json_put_integer(json, "from", (int64_t)ruler.from_ns);
    json_put_integer(json, "step", (int64_t)ruler.step_ns);
    json_begin_array(json, "paused");
    for (uint64_t time_ns = span.from_ns; count--; time_ns += ruler.step_ns)
        json_put_bool(
            json, NULL,
            status_is_paused(selection->profile, (struct span){time_ns, time_ns + ruler.step_ns}));
    json_end_array(json);
    json_end_object(json);
}

static void put_cells(struct json *json, const struct export_source *source, struct numbers numbers)
{
    const struct selection *selection = source->selection;
    const struct measure *measure =
        source->changes ? &source->changes->measure : selection_measure(selection);
    bool has_times =
        !source->changes && !measure->is_summed && measure->unit != &unit_bytes && measure->samples;
    struct cells cells = {0};
    if (has_times)
        put_timeline(json, &cells, selection);
    for (uint32_t path = 1; !has_times && path < selection->paths.parents.count; path++)
        for (uint32_t step = 0; step < (source->changes ? DIFF_SIDES : 1); step++)
            array_push(&cells.list,
                       (struct cell){path, step,
                                     source->changes
                                         ? source->changes->paths.items[path].self[step]
                                         : selection_path_tally(selection, path).weight});
    json_put_bool(json, "isComparison", source->changes);
    json_put_string(json, "unit", measure->unit->pprof_unit);
    json_put_number(json, "scale", measure->unit->folded_divisor, 0);
    json_begin_array(json, "cells");
    array_each (cell, &cells.list) {
        if (!cell->weight)
            continue;
        json_put_integer(json, NULL, numbers.paths[cell->path]);
        json_put_integer(json, NULL, cell->step);
        json_put_number(
            json, NULL,
            (double)measure_amount(measure, cell->weight) / measure->unit->folded_divisor, 0);
    }
    json_end_array(json);
    array_free(&cells.list);
}

void page_put_stacks(struct json *json, const struct export_source *source)
{
    struct numbers numbers = {
        memory_allocate(source->selection->paths.parents.count, sizeof *numbers.paths),
        memory_allocate(source->selection->profile->functions.count, sizeof *numbers.functions)};
    put_functions(json, source->selection, numbers);
    put_paths(json, source, numbers);
    put_cells(json, source, numbers);
    free(numbers.paths);
    free(numbers.functions);
}
