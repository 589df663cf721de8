/* The memory-access analysis: records the address, latency and source of sampled loads and stores.
 * Each load is also a sample of the event load-latency, so that every view can be weighed by it. */
#include "abi/perf_records.h"
#include "analyses/memory_access/access_events.h"
#include "analyses/memory_access/data_source.h"
#include "linux/sampling/capture.h"

#define NO_EVENT UINT32_MAX

struct memory_access {
    struct capture *capture;
    bool has_begun;
    uint32_t latency_event;
    uint32_t threshold; /* The one that the user has been told of. */
};

static bool is_wanted(const struct run_plan *plan, struct analysis_needs *needs)
{
    (void)needs;
    return plan->options->analysis == ANALYSIS_MEMORY_ACCESS;
}

static bool has_sources(const struct perf_event_attr *attr)
{
    return attr && attr->sample_type & PERF_SAMPLE_DATA_SRC;
}

/* `perf record -d` asks every event for the source, also those that have none to give. */
static bool reads_recorded(const struct perf_event_attr *attr)
{
    return has_sources(attr) &&
           attr->sample_type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT);
}

static void *open_analysis(struct analysis_host host)
{
    struct memory_access *analysis = memory_allocate(1, sizeof *analysis);
    *analysis = (struct memory_access){host.capture, .latency_event = NO_EVENT};
    if (!host.capture->tasks.is_replay && access_events_use_old_ibs())
        sink_inform(host.capture->output.sink, NOTICE_MEMORY_ACCESS, NULL,
                    "most Zen 3 CPUs do not say that a line was modified elsewhere, so contended "
                    "lines may be missing");
    return analysis;
}

/* IBS samples operations of every kind. The others are not worth unwinding. */
static bool on_sample(void *state, struct raw_sample *sample)
{
    (void)state;
    return !has_sources(sample->attr) || data_source_is_access(sample->perf->data_source);
}

static void add_latency_event(struct memory_access *analysis, const struct perf_event_attr *attr)
{
    struct sink *sink = analysis->capture->output.sink;
    analysis->has_begun = true;
    if (sink->event_count >= RESULT_EVENT_LIMIT)
        return;
    analysis->latency_event = sink->event_count;
    sink_put(sink, RECORD(EVENT, event, analysis->latency_event, "load-latency", EVENT_LOAD_LATENCY,
                          attr->precise_ip));
}

static void record_latency(struct memory_access *analysis, const struct raw_sample *sample,
                           uint32_t latency)
{
    struct sink *sink = analysis->capture->output.sink;
    if (!analysis->has_begun)
        add_latency_event(analysis, sample->attr);
    if (access_events_threshold(sample->attr) > analysis->threshold) {
        analysis->threshold = access_events_threshold(sample->attr);
        sink_inform(sink, NOTICE_MEMORY_ACCESS, NULL,
                    "only loads that took more than %u cycles are sampled", analysis->threshold);
    }
    struct record weighed = {RECORD_SAMPLE, .sample = sample->record};
    weighed.sample.event = analysis->latency_event;
    weighed.sample.weight = MIN(sample->record.weight, UINT32_MAX) * latency;
    if (analysis->latency_event != NO_EVENT)
        sink_put(sink, &weighed);
}

static void on_recorded(void *state, const struct raw_sample *sample)
{
    struct memory_access *analysis = state;
    if (!has_sources(sample->attr) || !data_source_is_access(sample->perf->data_source))
        return;
    const struct record_sample *record = &sample->record;
    uint64_t source = sample->perf->data_source;
    uint32_t flags = data_source_flags(source);
    if (access_events_are_small_core_stores(sample->attr))
        flags |= ACCESS_STORE;
    uint32_t latency = (uint32_t)MIN(sample->perf->weight.value, ACCESS_LATENCY_LIMIT);
    sink_put(analysis->capture->output.sink,
             RECORD(MEMORY_ACCESS, memory_access, record->time_ns, record->thread, record->stack,
                    record->weight, sample->perf->data_address, latency, data_source_level(source),
                    flags));
    if (latency && !(flags & ACCESS_STORE))
        record_latency(analysis, sample, latency);
}

const struct analysis_type memory_access_analysis = {
    .is_wanted = is_wanted,
    .open = open_analysis,
    .close = free,
    .plan_events = access_events_plan,
    .reads_recorded = reads_recorded,
    .on_sample = on_sample,
    .on_recorded = on_recorded,
};
