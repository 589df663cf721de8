#include "profile/filter/weights.h"

#include "base/os.h"

static const struct span all_time = {0, SPAN_OPEN};

static struct selection *allocate(const struct profile *profile)
{
    struct selection *selection = memory_allocate(1, sizeof *selection);
    selection->profile = profile;
    selection->epoch = selection->version = os_monotonic_ns();
    return selection;
}

struct selection *selection_create(const struct profile *profile)
{
    struct selection *selection = allocate(profile);
    selection_update(selection, &(struct filter){0});
    return selection;
}

struct selection *selection_create_like(const struct selection *model)
{
    struct selection *selection = allocate(model->profile);
    selection->paths = paths_copy(&model->paths);
    return selection;
}

void selection_destroy(struct selection *selection)
{
    if (!selection)
        return;
    for (size_t i = 0; i < PROFILE_EVENT_LIMIT; i++)
        sums_free(&selection->events[i].filtered);
    sums_free(&selection->waits.filtered);
    weights_free(selection);
    filter_free(&selection->filter);
    sample_filter_free(&selection->sample_filter);
    paths_free(&selection->paths);
    array_free(&selection->passing_stacks.of);
    array_free(&selection->wait_sites.of);
    id_map_free(&selection->counted_waits);
    array_free(&selection->memory.sites);
    free(selection);
}

static void forget_filtered(struct layer *layer)
{
    sparse_tallies_clear(&layer->filtered.by_stack);
    layer->filtered.by_thread.count = layer->filtered_count = 0;
}

static void add_sums(struct sums *sums, const struct sums *more)
{
    for (size_t row = 0; row < more->by_stack.rows.count; row++)
        sparse_tallies_add(&sums->by_stack, more->by_stack.ids.items[row],
                           more->by_stack.rows.items[row]);
    for (size_t thread = 0; thread < more->by_thread.count; thread++)
        tally_add(&sums->by_thread.items[thread], more->by_thread.items[thread]);
}

/* Where most samples pass, it is quicker to take the others away from the store's sums. */
static void filter_samples(struct selection *selection, size_t event)
{
    const struct profile *profile = selection->profile;
    const struct sample_filter *sample_filter = &selection->sample_filter;
    const struct samples *samples = &profile->events.items[event].samples;
    struct layer *layer = &selection->events[event];
    const struct sums *all = &profile_sums(profile, event)->sums;
    layer->sums = sample_filter->passes_all ? all : &layer->filtered;
    if (sample_filter->passes_all)
        return;
    array_extend(&layer->filtered.by_thread, profile->threads.count);
    struct scan scan = {sample_filter, all_time, layer->filtered_count};
    double share = layer->filtered_count ? 0 : sample_filter_share(sample_filter, samples, all);
    scan.is_inverted = share > 0.5;
    sparse_tallies_expect(&layer->filtered.by_stack, (size_t)(share * (double)samples->all.count),
                          profile->stacks.count);
    uint64_t sign = scan.is_inverted ? UINT64_MAX : 1;
    if (scan.is_inverted)
        add_sums(&layer->filtered, all);
    for (struct batch batch; scan_next_batch(&scan, samples, &batch);)
        sums_add_samples(&layer->filtered, batch.items, batch.count, sign);
    layer->filtered_count = samples->all.count;
}

static void filter_memory(struct selection *selection, size_t event)
{
    const struct profile *profile = selection->profile;
    struct layer *layer = &selection->events[event];
    forget_filtered(layer);
    array_extend(&layer->filtered.by_thread, profile->threads.count);
    for (size_t i = 0; i < selection->memory.sites.count; i++) {
        struct allocation_site site = profile->allocations.sites.items[i];
        sums_add(&layer->filtered, site.thread, site.stack,
                 estimate_tally(selection->memory.sites.items[i].of[event]));
    }
}

static void filter_waits(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct layer *layer = &selection->waits;
    array_extend(&selection->wait_sites.of, profile->wait_sites.count);
    if (profile->waits.count)
        array_extend(&layer->filtered.by_thread, profile->threads.count);
    struct scan scan = {&selection->sample_filter, all_time, layer->filtered_count};
    for (const struct wait *wait; (wait = scan_next_wait(&scan, profile));) {
        struct span span = {wait->time_ns, wait->time_ns + wait->duration_ns};
        const struct wait_site *site = &profile->wait_sites.items[wait->site];
        uint64_t ns =
            sample_filter_thread_overlap_ns(&selection->sample_filter, site->thread, span);
        struct tally *site_tally = &selection->wait_sites.of.items[wait->site];
        struct tally tally = {ns, ns ? (uint64_t)wait->merged + !wait->continues : 0};
        /* A wait whose start was filtered out still counts once, however many holders it has. */
        if (ns && !site_tally->weight) {
            uint32_t *is_counted =
                id_map_slot(&selection->counted_waits, id_map_pair(site->thread, site->stack));
            tally.count += wait->continues && !*is_counted;
            *is_counted = true;
        }
        tally_add(site_tally, tally);
        sums_add(&layer->filtered, site->thread, site->stack, tally);
    }
    layer->sums = &layer->filtered;
    layer->filtered_count = profile->waits.count;
}

static bool concerns_stacks(const struct condition *condition)
{
    if (condition->kind == CONDITION_WITHOUT)
        return condition->grouping == GROUP_FUNCTION || condition->grouping == GROUP_FILE;
    return condition->kind == CONDITION_ONLY && !grouping_is_by_thread(condition->grouping);
}

static void narrow_paths(const struct selection *selection, const struct condition *condition,
                         struct flags *passing)
{
    const struct paths *paths = &selection->paths;
    enum grouping grouping = condition->grouping;
    struct flags named = {0}, matching = {0};
    flags_from_ids(&named, grouping_id_limit(selection->profile, grouping), &condition->ids);
    flags_reset(&matching, paths->parents.count, false);
    for (size_t path = 1; path < paths->parents.count; path++) {
        uint32_t id = grouping_id_of(selection->profile, grouping, paths->functions.items[path]);
        matching.of.items[path] =
            named.of.items[id] ||
            (grouping == GROUP_FUNCTION && matching.of.items[paths->parents.items[path]]);
        if (matching.of.items[path] != (condition->kind == CONDITION_ONLY))
            passing->of.items[path] = false;
    }
    array_free(&named.of);
    array_free(&matching.of);
}

static void extend_passing(struct flags *flags, size_t count)
{
    array_reserve(&flags->of, count);
    memset(flags->of.items + flags->of.count, true, count - flags->of.count);
    flags->of.count = count;
}

/* True if the stacks that there were pass as they did. */
static bool find_passing_stacks(struct selection *selection, bool did_all_pass)
{
    const struct paths *paths = &selection->paths;
    if (did_all_pass && !selection->filters_stacks) {
        extend_passing(&selection->passing_stacks, paths->of_stack.count);
        return true;
    }
    struct flags passing_paths = {0}, stacks = {0};
    flags_reset(&passing_paths, paths->parents.count, true);
    array_each (condition, &selection->filter.conditions)
        if (concerns_stacks(condition))
            narrow_paths(selection, condition, &passing_paths);
    flags_reset(&stacks, paths->of_stack.count, true);
    for (size_t stack = 0; selection->filters_stacks && stack < stacks.of.count; stack++)
        stacks.of.items[stack] = passing_paths.of.items[paths->of_stack.items[stack]];
    array_free(&passing_paths.of);
    return flags_replace(&selection->passing_stacks, stacks);
}

static void update_sums(struct selection *selection)
{
    const struct profile *profile = selection->profile;
    bool has_memory = profile_has_memory(profile);
    selection->memory.sites.count = 0;
    if (has_memory)
        memory_layers_update(&selection->memory, profile, &selection->sample_filter);
    for (uint32_t event = 0; event < selection_layer_count(selection); event++) {
        selection->events[event].sums = &selection->events[event].filtered;
        if (has_memory)
            filter_memory(selection, event);
        else if (profile->events.count)
            filter_samples(selection, event);
    }
    filter_waits(selection);
}

static void set_measure(const struct profile *profile, struct layer *layer, struct measure measure)
{
    layer->measure = measure;
    layer->measure.scale /= (double)MAX(profile->averaged_runs, 1);
    layer->measure.total = layer->total.weight;
    layer->measure.samples = layer->total.count;
}

/* True if nothing changes that has been weighed: only samples and stacks may have come. */
static bool take_filter(struct selection *selection, const struct filter *filter)
{
    const struct profile *profile = selection->profile;
    const struct layer *layer =
        filter->event == FILTER_WAITS
            ? &selection->waits
            : &selection->events[filter->event < profile->events.count ? filter->event : 0];
    bool is_same = layer == selection->layer && filter_equal(&selection->filter, filter);
    struct filter copy;
    filter_copy(&copy, filter);
    filter_free(&selection->filter);
    selection->filter = copy;
    selection->layer = layer;
    selection->filters_stacks = false;
    array_each (condition, &copy.conditions)
        selection->filters_stacks |= concerns_stacks(condition);
    if (sample_filter_build(&selection->sample_filter, profile, &copy))
        return is_same && !selection->filters_stacks && layer != &selection->waits &&
               !profile_has_memory(profile);
    for (size_t i = 0; i < PROFILE_EVENT_LIMIT; i++)
        forget_filtered(&selection->events[i]);
    forget_filtered(&selection->waits);
    selection->wait_sites.of.count = 0;
    id_map_free(&selection->counted_waits);
    selection->epoch++;
    return false;
}

bool selection_update(struct selection *selection, const struct filter *filter)
{
    const struct profile *profile = selection->profile;
    if (selection->layer && selection->generation == profile->generation &&
        filter_equal(&selection->filter, filter))
        return false;
    selection->generation = profile->generation;
    selection->version++;
    bool did_all_pass = !selection->filters_stacks;
    bool follows = take_filter(selection, filter);
    update_sums(selection);
    size_t kept_count = paths_check(&selection->paths, profile, &selection->filter);
    follows &= kept_count != 0;
    if (follows)
        follows = weights_follow(selection, kept_count);
    else
        paths_update(&selection->paths, profile, kept_count);
    selection->epoch += !find_passing_stacks(selection, did_all_pass);
    if (!follows)
        weights_add_up(selection);
    for (uint32_t event = 0; event < selection_layer_count(selection); event++)
        set_measure(profile, &selection->events[event], measure_of_event(profile, event));
    if (selection->layer == &selection->waits)
        set_measure(profile, &selection->waits, measure_of_waits);
    return true;
}

void selection_by_thread(const struct selection *selection, const struct layer *layer,
                         struct tallies *threads)
{
    const struct profile *profile = selection->profile;
    const bool *passes = selection->passing_stacks.of.items;
    tallies_reset(threads, profile->threads.count);
    if (!selection->filters_stacks) {
        for (size_t thread = 0; thread < layer->sums->by_thread.count; thread++)
            threads->of.items[thread] = layer->sums->by_thread.items[thread];
    } else if (layer == &selection->waits) {
        for (size_t id = 1; id < profile->wait_sites.count; id++)
            if (passes[profile->wait_sites.items[id].stack])
                tally_add(&threads->of.items[profile->wait_sites.items[id].thread],
                          selection->wait_sites.of.items[id]);
    } else if (profile_has_memory(profile)) {
        for (size_t i = 0; i < selection->memory.sites.count; i++)
            if (passes[profile->allocations.sites.items[i].stack])
                tally_add(
                    &threads->of.items[profile->allocations.sites.items[i].thread],
                    estimate_tally(selection->memory.sites.items[i].of[layer - selection->events]));
    } else if (profile->events.count) {
        const struct samples *samples = &profile->events.items[layer - selection->events].samples;
        struct scan scan = selection_scan(selection, all_time, 0);
        for (struct batch batch; scan_next_batch(&scan, samples, &batch);)
            array_each (sample, &batch)
                tally_add(&threads->of.items[sample_thread(sample)],
                          (struct tally){sample_weight(sample), 1});
    }
}

const struct profile *selection_profile(const struct selection *selection)
{
    return selection->profile;
}

const struct filter *selection_filter(const struct selection *selection)
{
    return &selection->filter;
}

const struct measure *selection_measure(const struct selection *selection)
{
    return &selection->layer->measure;
}

const struct measure *selection_event_measure(const struct selection *selection, uint32_t event)
{
    return &selection->events[event].measure;
}

struct span selection_span(const struct selection *selection)
{
    const struct spans *spans = &selection->sample_filter.spans;
    if (!spans->list.count)
        return (struct span){0};
    uint64_t to_ns = MIN(array_last(&spans->list)->to_ns, profile_elapsed_ns(selection->profile));
    return (struct span){MIN(spans->list.items[0].from_ns, to_ns), to_ns};
}

void selection_calls(const struct selection *selection, uint32_t stack, struct calls *calls)
{
    const struct profile *profile = selection->profile;
    calls->list.count = 0;
    uint32_t id = stack;
    do {
        uint32_t frame = profile->stacks.items[id].frame;
        struct chain chain = paths_chain_in(&selection->paths, profile, stack, id);
        for (uint32_t i = 0; i < chain.count; i++)
            array_push(&calls->list, (struct call){profile_chain_lines(profile, chain)[i], frame,
                                                   i + 1 < chain.count});
        id = profile->stacks.items[id].parent;
    } while (id);
    if (!calls->list.count)
        array_push(&calls->list, (struct call){.source.function = FUNCTION_EXCLUDED});
}

uint32_t selection_heaviest_stack(const struct selection *selection, uint32_t function,
                                  uint64_t *weight)
{
    const struct paths *paths = &selection->paths;
    bool *has_function = memory_allocate(paths->parents.count, sizeof *has_function);
    has_function[0] = !function;
    size_t best_path = 0;
    *weight = 0;
    for (size_t path = 1; path < paths->parents.count; path++) {
        has_function[path] =
            paths->functions.items[path] == function || has_function[paths->parents.items[path]];
        if (has_function[path] && selection_path_tally(selection, path).weight > *weight) {
            best_path = path;
            *weight = selection_path_tally(selection, path).weight;
        }
    }
    free(has_function);

    uint32_t best = 0;
    uint64_t best_weight = 0;
    for (uint32_t stack = 1; stack < paths->of_stack.count; stack++) {
        if (paths->of_stack.items[stack] != best_path)
            continue;
        uint64_t stack_weight = selection_stack_tally(selection, selection->layer, stack).weight;
        if (stack_weight > best_weight) {
            best = stack;
            best_weight = stack_weight;
        }
    }
    return best;
}
