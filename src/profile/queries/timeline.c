#include "profile/queries/timeline.h"

#include "profile/filter/selected.h"
#include "profile/queries/status.h"

#define NARROWEST_LIVE_COLUMN_NS (10 * NS_PER_MS)

struct wait_bin {
    uint64_t wait_ns;
    /* A running vote, which finds the reason that has most of the time if any has. */
    uint64_t reason_lead_ns;
    enum wait_reason reason;
};

/* Only the columns from a thread's first activity to its last, since most threads are brief. */
struct strip {
    ARRAY(uint64_t) weights;
    ARRAY(struct wait_bin) waits; /* From the same column on, up to the last that has any. */
    size_t first_column;
    uint64_t weight;
    uint64_t wait_ns;
};

struct timeline_sums {
    const struct profile *profile;
    struct measure measure;
    uint64_t epoch;
    size_t event;
    size_t samples_seen;
    size_t waits_seen;
    ARRAY(struct strip) strips; /* By thread. */
};

/* Returns the column's index in it. */
static inline size_t extend_strip(struct strip *strip, size_t column)
{
    if (!strip->weights.count)
        strip->first_column = column;
    if (column < strip->first_column) {
        array_splice(&strip->weights, 0, 0, strip->first_column - column);
        if (strip->waits.count)
            array_splice(&strip->waits, 0, 0, strip->first_column - column);
        strip->first_column = column;
    }
    size_t index = column - strip->first_column;
    while (strip->weights.count <= index)
        array_push(&strip->weights, 0);
    return index;
}

static void add_wait(struct wait_bin *bin, enum wait_reason reason, uint64_t ns)
{
    bin->wait_ns += ns;
    if (reason == bin->reason) {
        bin->reason_lead_ns += ns;
    } else if (ns > bin->reason_lead_ns) {
        bin->reason = reason;
        bin->reason_lead_ns = ns - bin->reason_lead_ns;
    } else {
        bin->reason_lead_ns -= ns;
    }
}

static struct span column_span(const struct timeline *timeline, size_t column)
{
    uint64_t from_ns = timeline->span.from_ns + column * timeline->column_ns;
    return (struct span){from_ns, from_ns + timeline->column_ns};
}

/* The samples of one column are added up here first, because all the threads' bins are too far
 * apart to stay in the processor's cache. */
struct column_sums {
    size_t column;
    uint64_t *weights;       /* By thread. */
    ARRAY(uint32_t) threads; /* Those with samples. */
};

static void move_to_strips(struct column_sums *from, struct timeline_sums *sums)
{
    array_each (thread, &from->threads) {
        struct strip *strip = &sums->strips.items[*thread];
        strip->weight += from->weights[*thread];
        size_t index = extend_strip(strip, from->column);
        strip->weights.items[index] += from->weights[*thread];
        from->weights[*thread] = 0;
    }
    from->threads.count = 0;
}

static inline void add_weight(struct column_sums *to, struct timeline_sums *sums, size_t column,
                              uint32_t thread, uint64_t weight)
{
    if (column != to->column) {
        move_to_strips(to, sums);
        to->column = column;
    }
    if (!to->weights[thread])
        array_push(&to->threads, thread);
    to->weights[thread] += weight;
}

/* Moves the scan past the groups that lie in one column and of which whole threads pass. */
static void read_groups(struct timeline *timeline, const struct sample_groups *groups,
                        struct scan *scan, struct column_sums *current)
{
    if (scan->stacks || scan->sample_filter->in_calls.count)
        return;
    for (; scan->position % SAMPLE_GROUP_SIZE == 0 &&
           scan->position / SAMPLE_GROUP_SIZE < groups->list.count;
         scan->position += SAMPLE_GROUP_SIZE) {
        struct sample_group group = groups->list.items[scan->position / SAMPLE_GROUP_SIZE];
        size_t column = (group.span.from_ns - timeline->span.from_ns) / timeline->column_ns;
        if (column >= timeline->columns ||
            sample_filter_overlap_ns(scan->sample_filter,
                                     span_common(group.span, column_span(timeline, column))) !=
                span_length(group.span))
            return;
        for (size_t i = group.first; i < group.end; i++) {
            uint32_t thread = (uint32_t)(groups->weights.items[i] % SAMPLE_THREAD_LIMIT);
            if (scan->sample_filter->threads.of.items[thread])
                add_weight(current, timeline->sums, column, thread,
                           groups->weights.items[i] >> SAMPLE_THREAD_BITS);
        }
    }
}

static void read_samples(struct timeline *timeline, const struct selection *selection)
{
    struct timeline_sums *sums = timeline->sums;
    if (sums->event >= sums->profile->events.count)
        return;
    const struct samples *samples = &sums->profile->events.items[sums->event].samples;
    struct scan scan = selection_scan(selection, timeline->span, sums->samples_seen);
    struct ruler ruler = {timeline->span.from_ns, timeline->column_ns};
    struct column_sums current = {.weights = memory_allocate(sums->strips.count, sizeof(uint64_t))};
    const struct sample_groups *groups = &profile_sums(sums->profile, sums->event)->groups;
    for (struct batch batch; scan_next_batch(&scan, samples, &batch);) {
        array_each (sample, &batch) {
            sample_prefetch_ahead(sample);
            add_weight(&current, sums, ruler_step_of(&ruler, sample_time_ns(sample)),
                       sample_thread(sample), sample_weight(sample));
        }
        read_groups(timeline, groups, &scan, &current);
    }
    move_to_strips(&current, sums);
    array_free(&current.threads);
    free(current.weights);
    sums->samples_seen = samples->all.count;
}

static void read_waits(struct timeline *timeline, const struct selection *selection)
{
    struct timeline_sums *sums = timeline->sums;
    struct scan scan = selection_scan(selection, timeline->span, sums->waits_seen);
    for (const struct wait *wait; (wait = scan_next_wait(&scan, sums->profile));) {
        const struct wait_site *site = &sums->profile->wait_sites.items[wait->site];
        struct span span = span_common(
            timeline->span, (struct span){wait->time_ns, wait->time_ns + wait->duration_ns});
        struct strip *strip = &sums->strips.items[site->thread];
        while (span_length(span)) {
            size_t column = (span.from_ns - timeline->span.from_ns) / timeline->column_ns;
            struct span part = span_common(span, column_span(timeline, column));
            uint64_t ns =
                sample_filter_thread_overlap_ns(&selection->sample_filter, site->thread, part);
            size_t index = extend_strip(strip, column);
            array_extend(&strip->waits, index + 1);
            add_wait(&strip->waits.items[index], site->reason, ns);
            strip->wait_ns += ns;
            span.from_ns = part.to_ns;
        }
    }
    sums->waits_seen = sums->profile->waits.count;
}

struct ranked_thread {
    uint64_t process_weight;
    uint64_t weight;
    uint32_t process;
    uint32_t thread;
};

static int compare_threads(const void *first, const void *second)
{
    const struct ranked_thread *a = first, *b = second;
    if (a->process_weight != b->process_weight)
        return COMPARE(b->process_weight, a->process_weight);
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->thread, b->thread);
}

static void list_rows(struct timeline *timeline)
{
    const struct profile *profile = timeline->sums->profile;
    uint64_t *process_weights = memory_allocate(profile->processes.count, sizeof *process_weights);
    ARRAY(struct ranked_thread) ranked = {0};
    for (uint32_t thread = 1; thread < profile->threads.count; thread++) {
        const struct strip *strip = &timeline->sums->strips.items[thread];
        uint32_t process = profile->threads.items[thread].process;
        process_weights[process] += strip->weight;
        if (strip->weight || strip->wait_ns)
            array_push(&ranked, (struct ranked_thread){0, strip->weight, process, thread});
    }
    array_each (entry, &ranked)
        entry->process_weight = process_weights[entry->process];
    array_sort(&ranked, compare_threads);
    timeline->rows.count = 0;
    array_each (entry, &ranked) {
        if (entry == ranked.items || entry[-1].process != entry->process)
            array_push(&timeline->rows,
                       (struct timeline_row){GROUP_PROCESS, entry->process, entry->process_weight});
        array_push(&timeline->rows,
                   (struct timeline_row){GROUP_THREAD, entry->thread, entry->weight});
    }
    array_free(&ranked);
    free(process_weights);
}

static struct span life_of(const struct profile *profile, uint32_t id)
{
    const struct thread *thread = &profile->threads.items[id];
    const struct process *process = &profile->processes.items[thread->process];
    uint64_t end_ns = thread->end_ns ? thread->end_ns : process->end_ns;
    return (struct span){thread->start_ns, end_ns ? end_ns : profile_elapsed_ns(profile)};
}

static void add_thread(const struct timeline *timeline, uint32_t thread, uint64_t *weights,
                       struct wait_bin *waits, struct timeline_cell *cells)
{
    const struct strip *strip = &timeline->sums->strips.items[thread];
    for (size_t i = 0; i < strip->weights.count; i++) {
        weights[strip->first_column + i] += strip->weights.items[i];
        cells[strip->first_column + i].is_alive = true;
    }
    for (size_t i = 0; i < strip->waits.count; i++)
        add_wait(&waits[strip->first_column + i], strip->waits.items[i].reason,
                 strip->waits.items[i].wait_ns);
    struct span life = span_common(timeline->span, life_of(timeline->sums->profile, thread));
    if (!span_length(life))
        return;
    size_t last = (life.to_ns - 1 - timeline->span.from_ns) / timeline->column_ns;
    for (size_t i = (life.from_ns - timeline->span.from_ns) / timeline->column_ns; i <= last; i++)
        cells[i].is_alive = true;
}

/* Of the thread rows in [first, end). */
static void fill_cells(const struct timeline *timeline, const struct timeline_row *first,
                       const struct timeline_row *end, struct timeline_cell *cells)
{
    const struct timeline_sums *sums = timeline->sums;
    uint64_t *weights = memory_allocate(timeline->columns, sizeof *weights);
    struct wait_bin *waits = memory_allocate(timeline->columns, sizeof *waits);
    memset(cells, 0, timeline->columns * sizeof *cells);
    for (const struct timeline_row *row = first; row != end; row++)
        if (row->grouping == GROUP_THREAD)
            add_thread(timeline, row->id, weights, waits, cells);
    struct span run = {0, profile_elapsed_ns(sums->profile)};
    for (size_t i = 0; i < timeline->columns; i++) {
        /* In a sliver of a column, one sample would look like a burst. */
        double ns = (double)MAX(span_length(span_common(run, column_span(timeline, i))),
                                timeline->column_ns / 4 + 1);
        double amount = (double)weights[i] * sums->measure.scale;
        cells[i].cpus =
            (float)(amount / ns * ((double)NS_PER_S / sums->measure.unit->field_divisor));
        cells[i].waiting = (float)((double)waits[i].wait_ns / ns);
        cells[i].reason = waits[i].reason;
    }
    free(weights);
    free(waits);
}

void timeline_cells(const struct timeline *timeline, const struct timeline_row *row,
                    struct timeline_cell *cells)
{
    const struct timeline_row *end = row + 1;
    while (row->grouping == GROUP_PROCESS && end <= array_last(&timeline->rows) &&
           end->grouping == GROUP_THREAD)
        end++;
    fill_cells(timeline, row, end, cells);
}

static uint64_t choose_column_ns(const struct profile *profile, struct span span, uint32_t columns)
{
    uint64_t to_ns = span.to_ns == SPAN_OPEN ? profile->now_ns + SAMPLE_TICK_NS : span.to_ns;
    uint64_t length_ns = span_length((struct span){span.from_ns, MIN(to_ns, SAMPLE_TIME_LIMIT_NS)});
    uint64_t needed_ns = MAX((length_ns + columns - 1) / columns, 1);
    if (span.to_ns != SPAN_OPEN || profile->ended || profile->incomplete)
        return needed_ns;
    uint64_t column_ns = NARROWEST_LIVE_COLUMN_NS;
    while (column_ns < needed_ns)
        column_ns += column_ns / 4;
    return column_ns;
}

static void forget_strips(struct timeline_sums *sums)
{
    array_each (strip, &sums->strips) {
        strip->weights.count = strip->waits.count = 0;
        strip->first_column = strip->weight = strip->wait_ns = 0;
    }
    sums->samples_seen = sums->waits_seen = 0;
}

void timeline_build(struct timeline *timeline, const struct selection *selection, struct span span,
                    uint32_t columns)
{
    const struct profile *profile = selection->profile;
    columns = MIN(MAX(columns, 1), TIMELINE_COLUMN_LIMIT);
    span.from_ns = MIN(span.from_ns, SAMPLE_TIME_LIMIT_NS);
    uint64_t column_ns = choose_column_ns(profile, span, columns);
    size_t event = profile_sampled_event(
        profile, selection->filter.event < profile->events.count ? selection->filter.event : 0);
    if (!timeline->sums)
        timeline->sums = memory_allocate(1, sizeof *timeline->sums);
    struct timeline_sums *sums = timeline->sums;
    if (sums->profile != profile || sums->epoch != selection->epoch || sums->event != event ||
        timeline->span.from_ns != span.from_ns || timeline->column_ns != column_ns ||
        timeline->columns != columns)
        forget_strips(sums);
    sums->profile = profile;
    sums->epoch = selection->epoch;
    sums->event = event;
    sums->measure = selection->events[event].measure;
    timeline->span = (struct span){span.from_ns, span.from_ns + columns * column_ns};
    timeline->column_ns = column_ns;
    timeline->columns = columns;

    array_extend(&sums->strips, profile->threads.count);
    read_samples(timeline, selection);
    read_waits(timeline, selection);
    list_rows(timeline);
    array_reserve(&timeline->rows, 1);
    timeline->all = memory_resize(timeline->all, columns, sizeof *timeline->all);
    fill_cells(timeline, timeline->rows.items, timeline->rows.items + timeline->rows.count,
               timeline->all);
    timeline->paused = memory_resize(timeline->paused, columns, sizeof *timeline->paused);
    for (size_t i = 0; i < columns; i++)
        timeline->paused[i] = status_is_paused(profile, column_span(timeline, i));
}

void timeline_free(struct timeline *timeline)
{
    if (timeline->sums) {
        array_each (strip, &timeline->sums->strips) {
            array_free(&strip->weights);
            array_free(&strip->waits);
        }
        array_free(&timeline->sums->strips);
    }
    free(timeline->sums);
    free(timeline->all);
    free(timeline->paused);
    array_free(&timeline->rows);
    *timeline = (struct timeline){0};
}
