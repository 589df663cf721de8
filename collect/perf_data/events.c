#include "perf_data/events.h"

#include "abi/generic_events.h"
#include "abi/perf_records.h"
#include "base/text.h"

#include <inttypes.h>

void events_add(struct recorded_events *events, struct bytes attr, struct bytes ids)
{
    struct recorded_event event = {.unit = EVENT_OCCURRENCES};
    if (attr.size)
        memcpy(&event.attr, attr.data, MIN(attr.size, sizeof event.attr));
    uint32_t type = event.attr.type;
    uint64_t config = event.attr.config;
    /* On a hybrid processor the upper half says which kind of core is meant. */
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
        config &= UINT32_MAX;
    struct generic_event generic;
    if (perf_events_name_generic(type, config, &generic)) {
        event.name = memory_copy_string(generic.name);
        event.unit = generic.unit;
    } else {
        event.name = memory_format("event %" PRIu32 ":0x%" PRIx64, type, config);
    }
    array_push(&events->all, event);
    for (struct cursor cursor = {ids}; cursor.left.size >= 8;)
        *id_map_slot(&events->by_id, cursor_number(&cursor, 8)) = (uint32_t)events->all.count;
}

void events_rename(struct recorded_event *event, char *name)
{
    if (event && *name)
        memory_replace_string(&event->name, name);
    free(name);
}

struct recorded_event *events_find(const struct recorded_events *events, uint64_t id)
{
    /* Records that perf made up itself have id 0. */
    uint32_t number = id && events->all.count > 1 ? id_map_get(&events->by_id, id) : 1;
    return number && events->all.count ? &events->all.items[number - 1] : NULL;
}

struct recorded_event *events_of_record(const struct recorded_events *events, struct bytes record)
{
    struct recorded_event *first = events->all.items;
    if (events->all.count == 1)
        return first;
    /* perf sees to it that the id is in the same place for every event. */
    struct perf_event_header header = header_of(record);
    size_t offset = perf_records_field_offset(header, &first->attr, PERF_SAMPLE_ID);
    struct cursor id = cursor_at(record, offset);
    struct recorded_event *event = offset ? events_find(events, cursor_number(&id, 8)) : first;
    return event || header.type == PERF_RECORD_SAMPLE ? event : first;
}

/* perf adds one to carry the records of mappings and tasks. */
static bool is_dummy(const struct recorded_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
}

const struct recorded_event *events_main(const struct recorded_events *events)
{
    const struct recorded_event *first = NULL;
    array_each (event, &events->all) {
        /* The rate is what turns cycles into time. */
        if (event->unit == EVENT_CYCLES && event->attr.sample_period)
            return event;
        if (!first && !is_dummy(event))
            first = event;
    }
    return first ? first : events->all.items;
}

bool events_have_field(const struct recorded_events *events, uint64_t sample_field)
{
    array_each (event, &events->all)
        if (!is_dummy(event) && event->attr.sample_type & sample_field)
            return true;
    return false;
}

/* cpu_core/cycles/P and cpu_atom/cycles/P are both cycles:P. NULL for any other kind of name. */
static char *name_on_any_core(const char *name)
{
    const char *start = strchr(name, '/'), *end = strrchr(name, '/');
    bool is_core = text_starts_with(name, "cpu_") || text_starts_with(name, "armv") ||
                   text_starts_with(name, "apple_");
    if (!is_core || start == end)
        return NULL;
    return memory_format("%.*s%s%s", (int)(end - start - 1), start + 1, end[1] ? ":" : "", end + 1);
}

static uint32_t announce(struct recorded_events *events, const struct recorded_event *event,
                         struct sink *sink)
{
    char *name = name_on_any_core(event->name);
    for (uint32_t id = 0; name && id < events->shown_count; id++) {
        if (events->shown_names[id] && strcmp(events->shown_names[id], name) == 0) {
            free(name);
            return id + 1;
        }
    }
    /* An analysis may have added an event of its own. */
    events->shown_count = sink->event_count;
    if (events->shown_count == SHOWN_EVENT_LIMIT) {
        free(name);
        return NOT_SHOWN;
    }
    sink_put(sink, RECORD(EVENT, event, events->shown_count, name ? name : event->name, event->unit,
                          event->attr.precise_ip));
    events->shown_names[events->shown_count++] = name;
    return events->shown_count;
}

uint32_t events_shown_as(struct recorded_events *events, struct recorded_event *event,
                         struct sink *sink)
{
    if (!event->shown)
        event->shown = announce(events, event, sink);
    return event->shown == NOT_SHOWN ? NOT_SHOWN : event->shown - 1;
}

void events_announce(struct recorded_events *events, struct sink *sink)
{
    array_each (event, &events->all)
        if (events->all.count <= SHOWN_EVENT_LIMIT && !is_dummy(event))
            events_shown_as(events, event, sink);
}

void events_free(struct recorded_events *events)
{
    array_each (event, &events->all)
        free(event->name);
    for (uint32_t id = 0; id < events->shown_count; id++)
        free(events->shown_names[id]);
    array_free(&events->all);
    id_map_free(&events->by_id);
}
