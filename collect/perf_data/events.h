/* The events of a recording: which one a record belongs to, and what each is shown as. A zeroed
 * table is empty and ready. One thread. */
#pragma once

#include "base/array.h"
#include "base/id_map.h"
#include "perf_data/format.h"
#include "stream/sink.h"

#define SHOWN_EVENT_LIMIT RESULT_EVENT_LIMIT
#define NOT_SHOWN UINT32_MAX

struct recorded_event {
    struct perf_event_attr attr;
    char *name;
    enum event_unit unit;
    uint32_t shown; /* Counts from 1; 0 until it is announced. */
    uint64_t sample_count;
};

struct recorded_events {
    ARRAY(struct recorded_event) all;
    struct id_map by_id;
    char *shown_names[SHOWN_EVENT_LIMIT];
    uint32_t shown_count;
};

/* `ids` are the 64-bit numbers by which records refer to it. */
void events_add(struct recorded_events *events, struct bytes attr, struct bytes ids);
/* Takes the name. NULL `event` is ignored. */
void events_rename(struct recorded_event *event, char *name);
/* These give NULL for an id that no event has. */
struct recorded_event *events_find(const struct recorded_events *events, uint64_t id);
struct recorded_event *events_of_record(const struct recorded_events *events, struct bytes record);

/* The one that decides the run's mode and rate. */
const struct recorded_event *events_main(const struct recorded_events *events);
bool events_have_field(const struct recorded_events *events, uint64_t sample_field);

/* Announces them in their order, unless there are too many: then those with samples go first. */
void events_announce(struct recorded_events *events, struct sink *sink);
/* The event's id in the stream, or NOT_SHOWN. A hybrid processor's variants share one. */
uint32_t events_shown_as(struct recorded_events *events, struct recorded_event *event,
                         struct sink *sink);
void events_free(struct recorded_events *events);
