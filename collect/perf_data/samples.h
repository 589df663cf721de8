/* The times, weights and losses of a recording's samples. One thread. */
#pragma once

#include "perf_data/cycle_time.h"
#include "perf_data/recording.h"
#include "recording/recorder.h"

/* Starts zeroed but for the first group and the rate. */
struct recorded_samples {
    struct recording *recording;
    struct sink *sink;
    struct recorder *recorder;
    /* May be NULL. */
    void (*on_put)(void *context, const struct perf_event_attr *attr,
                   const struct perf_record *record, const struct record_sample *sample);
    void *context;

    bool has_started;
    uint64_t start_ns; /* Of the first sample, on the recording's clock. */
    uint64_t now_ns;   /* Since then. */

    /* The latest count of each counter that samples carry. */
    struct id_map counters;
    struct id_map thread_counters;
    ARRAY(uint64_t) counts;

    uint32_t rate_hz; /* With 0, cycles stay a count. */
    struct cycle_time cycle_times[SHOWN_EVENT_LIMIT];

    uint64_t lost_in_rings;
    uint64_t lost_in_totals;
    uint64_t unreadable_records;
    uint64_t unshown_samples;
};

/* For every record, in the order of time. False for one that cannot be read. */
bool recorded_samples_read(struct recorded_samples *samples, const struct perf_event_header *header,
                           const struct recorded_event *event, struct perf_record *record);
/* For a sample that has just been read. The ids are those of the stream. */
void recorded_samples_put(struct recorded_samples *samples, struct recorded_event *event,
                          const struct perf_record *record, uint32_t thread, uint32_t stack);
/* After the last record. */
void recorded_samples_finish(struct recorded_samples *samples);
void recorded_samples_free(struct recorded_samples *samples);
