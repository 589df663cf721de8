#include "profile/insight/summary.h"

#include "profile/filter/selected.h"
#include "profile/queries/status.h"

/* A thread that never rests may still be a sample short in a slice. */
#define ONE_CPU_THROUGHOUT 0.85

const char *utilisation_name(enum utilisation utilisation)
{
    static const char *const names[] = {"idle", "poor", "ok", "ideal"};
    return names[utilisation];
}

void summary_describe_mode(struct buffer *out, const struct profile *profile)
{
    const struct event *first = profile->events.items;
    if (profile_has_memory(profile)) {
        const char *method = profile_fact(profile, FACT_MEMORY_METHOD);
        buffer_format(out, "memory by %s", strcmp(method, "none") == 0 ? "size alone" : method);
        return;
    }
    if (profile->run.mode == MODE_HARDWARE)
        buffer_append_string(out, "hardware");
    else
        buffer_format(out, "user-mode %s", mode_name(profile->run.mode));
    if (profile->events.count && first->unit != EVENT_NANOSECONDS)
        buffer_format(out, " %s", first->name);
    if (profile->run.rate_hz)
        buffer_format(out, " %u Hz", (unsigned)profile->run.rate_hz);
}

const struct record_verdict *summary_missed_mode(const struct profile *profile)
{
    const struct record_run *run = &profile->run;
    if (profile_has_memory(profile) && profile->allocations.all.count)
        return NULL;
    bool missed_timer = run->mode == MODE_PTRACE && run->requested_mode != MODE_PTRACE;
    bool missed_hardware = run->mode != MODE_HARDWARE && run->requested_mode == MODE_AUTO;
    array_each (verdict, &profile->verdicts)
        if ((missed_timer || missed_hardware) && !verdict->available &&
            verdict->mode == (missed_timer ? MODE_TIMER : MODE_HARDWARE))
            return verdict;
    return NULL;
}

static enum utilisation utilisation_of(uint32_t cpus, uint32_t cpu_count)
{
    double percent = percent_of(cpus, cpu_count);
    return !cpus           ? UTILISATION_IDLE
           : percent <= 50 ? UTILISATION_POOR
           : percent <= 85 ? UTILISATION_OK
                           : UTILISATION_IDEAL;
}

static void add_to_bar(struct summary *summary, uint32_t cpu_count, uint64_t cpus, uint64_t ns)
{
    for (uint32_t next; (next = (uint32_t)summary->histogram.count) <= cpus;)
        array_push(&summary->histogram,
                   (struct histogram_bar){next, 0, utilisation_of(next, cpu_count)});
    summary->histogram.items[cpus].ns += ns;
    summary->utilisation_ns[summary->histogram.items[cpus].utilisation] += ns;
}

/* Work in bursts shorter than a slice keeps one CPU busy for a part of it. Rounded, a steady 0.4
 * CPUs would be idle throughout. */
static void add_slice(struct summary *summary, const struct profile *profile, double busy_ns,
                      uint64_t ns)
{
    uint32_t cpu_count = MAX(profile->run.cpu_count, 1);
    double cpus = busy_ns / (double)ns;
    if (cpus >= ONE_CPU_THROUGHOUT) {
        add_to_bar(summary, cpu_count, MIN(measure_round(cpus), cpu_count), ns);
        return;
    }
    uint64_t part_ns = MIN(measure_round(busy_ns), ns);
    add_to_bar(summary, cpu_count, 0, ns - part_ns);
    if (part_ns)
        add_to_bar(summary, cpu_count, 1, part_ns);
}

static const struct slices *find_slices(struct filtered_slices *filtered,
                                        const struct selection *selection, size_t event,
                                        struct span span)
{
    const struct profile *profile = selection->profile;
    const struct samples *samples = &profile->events.items[event].samples;
    if (selection->sample_filter.passes_all && !selection->filters_stacks && samples->all.count)
        return &profile_sums(profile, event)->slices;
    struct slices *slices = &filtered->slices;
    if (filtered->epoch != selection->epoch || slices->from_ns != span.from_ns)
        slices->slice_ns = slices->weights.count = filtered->samples_seen = 0;
    filtered->epoch = selection->epoch;
    slices_cover(slices, span, profile->run.rate_hz);
    struct span window = {span.from_ns, span.from_ns + slices->weights.count * slices->slice_ns};
    struct scan scan = selection_scan(selection, window, filtered->samples_seen);
    for (struct batch batch; scan_next_batch(&scan, samples, &batch);)
        slices_add_samples(slices, batch.items, batch.count);
    filtered->samples_seen = samples->all.count;
    return slices;
}

/* Samples are the finer measure. Where they miss much of the time, as when the kernel is not
 * sampled, the system's own count is the truer one, but it knows no filter. */
static void build_histogram(struct summary *summary, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    size_t event = 0;
    while (event < profile->events.count &&
           selection->events[event].measure.unit != &unit_nanoseconds)
        event++;
    if (event == profile->events.count)
        return;
    struct span span = selection_span(selection);
    const struct slices *slices = find_slices(&summary->filtered, selection, event, span);
    struct status status = status_read(profile);
    bool uses_count = !selection->filter.conditions.count && status.unsampled_percent > 10;
    bool has_gaps = sample_filter_overlap_ns(&selection->sample_filter, span) < span_length(span) ||
                    status_paused_ns(profile, span);
    for (size_t i = 0; i <= span_length(span) / slices->slice_ns; i++) {
        uint64_t from_ns = span.from_ns + i * slices->slice_ns;
        struct span slice = span_common(span, (struct span){from_ns, from_ns + slices->slice_ns});
        uint64_t ns = has_gaps ? sample_filter_overlap_ns(&selection->sample_filter, slice)
                               : span_length(slice);
        ns -= has_gaps ? MIN(status_paused_ns(profile, slice), ns) : 0;
        uint64_t weight = i < slices->weights.count ? slices->weights.items[i] : 0;
        double busy_ns = (double)weight * selection->events[event].measure.scale;
        if (ns && uses_count) {
            struct cpu_cell cell;
            status_cpu_history(profile, slice, &cell, 1);
            busy_ns = (double)cell.cpus * (double)ns;
        }
        if (ns)
            add_slice(summary, profile, busy_ns, ns);
    }
}

/* An exec makes a new process and thread in the store, but not to the user. */
static void count_threads(struct summary *summary, const struct selection *selection,
                          const struct tallies *threads)
{
    const struct profile *profile = selection->profile;
    enum {
        SEEN = 1,
        BUSY = 2
    };
    struct id_map tids = {0}, pids = {0};
    for (size_t id = 1; id < profile->threads.count; id++) {
        if (!selection->sample_filter.threads.of.items[id])
            continue;
        const struct thread *thread = &profile->threads.items[id];
        const struct process *process = &profile->processes.items[thread->process];
        uint32_t *state = id_map_slot(&tids, id_map_pair(process->host, thread->tid));
        uint32_t now = SEEN | (threads->of.items[id].weight ? BUSY : 0);
        summary->thread_count += !*state;
        summary->busy_thread_count += (now & ~*state & BUSY) != 0;
        *state |= now;
        summary->process_count +=
            !(*id_map_slot(&pids, id_map_pair(process->host, process->pid)))++;
    }
    id_map_free(&tids);
    id_map_free(&pids);
}

void summary_build(struct summary *summary, const struct selection *selection)
{
    struct filtered_slices filtered = summary->filtered;
    summary->filtered = (struct filtered_slices){0};
    summary_free(summary);
    *summary = (struct summary){.filtered = filtered};
    hotspots_build(&summary->hotspots, selection, GROUP_FUNCTION);
    struct tallies threads = {0};
    selection_by_thread(selection, selection->layer, &threads);
    count_threads(summary, selection, &threads);
    build_histogram(summary, selection);
    if (!profile_has_memory(selection->profile))
        findings_add(summary, selection, &threads);
    findings_add_memory(summary, selection);
    array_free(&threads.of);
}

void summary_free(struct summary *summary)
{
    hotspots_free(&summary->hotspots);
    array_free(&summary->histogram);
    array_each (finding, &summary->findings)
        free(finding->text);
    array_free(&summary->findings);
    array_free(&summary->filtered.slices.weights);
}
