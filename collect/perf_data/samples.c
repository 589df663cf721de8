#include "perf_data/samples.h"

#include "base/units.h"

#define MISC_FILTERED_BY_BPF (1U << 15)

static void time_cycles(struct recorded_samples *samples, const struct recorded_event *event,
                        const struct perf_record *record, const struct record_sample *sample)
{
    if (event->unit != EVENT_CYCLES || !samples->rate_hz)
        return;
    const struct perf_event_attr *attr = &event->attr;
    uint32_t counter = attr->sample_type & PERF_SAMPLE_CPU ? record->cpu : record->tid;
    uint64_t rate_hz = attr->freq && attr->sample_freq ? attr->sample_freq : samples->rate_hz;
    cycle_time_add(&samples->cycle_times[sample->event],
                   id_map_pair((uint32_t)(event - samples->recording->events.all.items), counter),
                   samples->now_ns, sample->weight, NS_PER_S / rate_hz);
}

static void put_sample(struct recorded_samples *samples, struct recorded_event *event,
                       const struct perf_record *record, struct record_sample sample)
{
    sample.event =
        event ? events_shown_as(&samples->recording->events, event, samples->sink) : NOT_SHOWN;
    if (sample.event == NOT_SHOWN) {
        samples->unshown_samples++;
        return;
    }
    event->sample_count++;
    time_cycles(samples, event, record, &sample);
    recorder_sample(samples->recorder, &sample);
    if (samples->on_put)
        samples->on_put(samples->context, &event->attr, record, &sample);
}

static uint32_t counter_in(struct recorded_samples *samples, struct id_map *counters, uint64_t key)
{
    uint32_t *number = id_map_slot(counters, key);
    if (!*number) {
        array_push(&samples->counts, 0);
        *number = (uint32_t)samples->counts.count;
    }
    return *number - 1;
}

/* Each counter that has advanced since its last reading makes a sample, weighing that much. */
static void put_readings(struct recorded_samples *samples, const struct perf_event_attr *attr,
                         const struct perf_record *record, struct record_sample sample)
{
    const struct perf_readings *readings = &record->readings;
    for (size_t i = 0; i < readings->count; i++) {
        const uint64_t *value = readings->values + i * readings->stride;
        uint64_t id = value[readings->id_distance];
        uint32_t counter = counter_in(samples, &samples->counters, id);
        /* An inherited event counts for each thread alone. */
        if (attr->inherit)
            counter =
                counter_in(samples, &samples->thread_counters, id_map_pair(counter, record->tid));
        uint64_t *last = &samples->counts.items[counter];
        sample.weight = *value >= *last ? *value - *last : *value;
        *last = *value;
        if (sample.weight)
            put_sample(samples, events_find(&samples->recording->events, id), record, sample);
    }
}

static uint64_t weight_of(const struct recorded_event *event, const struct perf_record *record)
{
    const struct perf_event_attr *attr = &event->attr;
    if (attr->sample_type & PERF_SAMPLE_PERIOD)
        return record->period;
    if (!attr->freq)
        return attr->sample_period;
    return event->unit == EVENT_NANOSECONDS ? NS_PER_S / MAX(attr->sample_freq, 1) : 1;
}

void recorded_samples_put(struct recorded_samples *samples, struct recorded_event *event,
                          const struct perf_record *record, uint32_t thread, uint32_t stack)
{
    struct record_sample sample = {.time_ns = samples->now_ns,
                                   .thread = thread,
                                   .cpu = record->cpu,
                                   .stack = stack,
                                   .weight = weight_of(event, record)};
    if (record->readings.id_distance)
        put_readings(samples, &event->attr, record, sample);
    else
        put_sample(samples, event, record, sample);
}

static void put_loss(struct recorded_samples *samples, enum loss_kind kind, uint64_t count)
{
    sink_put(samples->sink, RECORD(LOSS, loss, samples->now_ns, kind, count));
}

static void take_loss(struct recorded_samples *samples, const struct perf_event_header *header,
                      const struct perf_record *record)
{
    if (header->misc & MISC_FILTERED_BY_BPF)
        return;
    /* Since 6.1 perf adds each event's total at the end, which counts the rings' losses again. */
    if (header->type == PERF_RECORD_LOST_SAMPLES && !record->time_ns) {
        samples->lost_in_totals += record->lost;
        return;
    }
    samples->lost_in_rings += header->type == PERF_RECORD_LOST ? record->lost : 0;
    put_loss(samples, LOSS_SAMPLES, record->lost);
}

static bool parse(const struct perf_event_header *header, const struct perf_event_attr *attr,
                  struct perf_record *record)
{
    if (perf_records_parse(header, attr, record))
        return true;
    /* Some of the records that perf makes up lack the trailer. */
    return header->type != PERF_RECORD_SAMPLE &&
           perf_records_parse(header, &(struct perf_event_attr){0}, record);
}

static void advance_time(struct recorded_samples *samples, uint32_t type, uint64_t time_ns)
{
    if (!samples->has_started && type == PERF_RECORD_SAMPLE) {
        samples->has_started = true;
        samples->start_ns = time_ns;
    }
    if (samples->has_started && time_ns > samples->start_ns && time_ns != UINT64_MAX)
        samples->now_ns = MAX(samples->now_ns, time_ns - samples->start_ns);
}

bool recorded_samples_read(struct recorded_samples *samples, const struct perf_event_header *header,
                           const struct recorded_event *event, struct perf_record *record)
{
    if (!event || !parse(header, &event->attr, record)) {
        samples->unreadable_records++;
        return false;
    }
    advance_time(samples, header->type, record->time_ns);
    if (header->type == PERF_RECORD_LOST || header->type == PERF_RECORD_LOST_SAMPLES)
        take_loss(samples, header, record);
    else if (header->type == PERF_RECORD_THROTTLE)
        put_loss(samples, LOSS_THROTTLED, 1);
    return true;
}

void recorded_samples_finish(struct recorded_samples *samples)
{
    for (uint32_t event = 0; event < SHOWN_EVENT_LIMIT; event++) {
        struct cycle_gap scale = cycle_time_estimate(&samples->cycle_times[event]);
        if (scale.cycles && scale.ns)
            sink_put(samples->sink,
                     RECORD(EVENT_SCALE, event_scale, event, scale.cycles, scale.ns));
    }
    if (samples->lost_in_totals > samples->lost_in_rings)
        put_loss(samples, LOSS_SAMPLES, samples->lost_in_totals - samples->lost_in_rings);
}

void recorded_samples_free(struct recorded_samples *samples)
{
    for (size_t i = 0; i < SHOWN_EVENT_LIMIT; i++)
        cycle_time_free(&samples->cycle_times[i]);
    id_map_free(&samples->counters);
    id_map_free(&samples->thread_counters);
    array_free(&samples->counts);
}
