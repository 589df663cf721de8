#include "perf_data/description.h"

#include "base/text.h"
#include "base/units.h"
#include "base/version.h"
#include "diagnose/machine_facts.h"

#include <inttypes.h>

#define SEPARATOR " \u00b7 "
#define WORD_LIMIT 256
#define LISTED_EVENT_LIMIT 64

static const char dwarf_remedy[] = "Record with hotview, or with perf record --call-graph dwarf.";

static bool any_event(const struct recording *recording,
                      bool (*holds)(const struct perf_event_attr *attr))
{
    array_each (event, &recording->events.all)
        if (holds(&event->attr))
            return true;
    return false;
}

bool description_has_stacks(const struct recording *recording)
{
    return any_event(recording, stacks_have_copies) ||
           any_event(recording, stacks_have_user_chains) ||
           any_event(recording, call_records_are_in);
}

static uint32_t cpu_count(const struct recording *recording)
{
    /* Those that are online come after those that there could be. */
    struct cursor counts = cursor_at(recording->sections[SECTION_CPU_COUNT], 4);
    return (uint32_t)cursor_number(&counts, 4);
}

static uint32_t rate_hz(const struct recorded_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (attr->freq)
        return (uint32_t)MIN(attr->sample_freq, UINT32_MAX);
    bool is_clock = event->unit == EVENT_NANOSECONDS && attr->sample_period;
    return is_clock ? (uint32_t)(NS_PER_S / attr->sample_period) : 0;
}

uint32_t description_rate_hz(const struct recording *recording)
{
    return rate_hz(events_main(&recording->events));
}

static uint64_t started_unix_ns(const struct recording *recording)
{
    /* Only perf record -k notes the time of day, after a version and a clock's id. */
    struct cursor clock = cursor_at(recording->sections[SECTION_CLOCK], 8);
    uint64_t unix_ns = cursor_number(&clock, 8);
    return unix_ns ? unix_ns : recording->input.modified_unix_ns;
}

static void read_command(const struct recording *recording, struct strings *words)
{
    struct cursor section = {recording->sections[SECTION_COMMAND]};
    uint64_t count = cursor_number(&section, 4);
    for (uint64_t i = 0; i < MIN(count, WORD_LIMIT); i++) {
        char *word = cursor_string(&section);
        if (!section.ran_out)
            strings_add(words, word);
        free(word);
    }
}

static enum target_kind target_kind(const struct strings *words)
{
    for (size_t i = 0; i < words->count && strcmp(words->items[i], "--") != 0; i++) {
        const char *word = words->items[i];
        if (text_starts_with(word, "-a") || text_starts_with(word, "-C") ||
            text_starts_with(word, "--all-cpus") || text_starts_with(word, "--cpu"))
            return TARGET_SYSTEM;
        if (text_starts_with(word, "-p") || text_starts_with(word, "--pid"))
            return TARGET_ATTACH;
    }
    return TARGET_LAUNCH;
}

static void put_run(const struct recording *recording, const char *name, struct sink *sink)
{
    const struct recorded_event *event = events_main(&recording->events);
    uint32_t type = event->attr.type;
    enum mode mode =
        type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT ? MODE_TIMER : MODE_HARDWARE;
    struct strings words = {0};
    struct buffer command = {0};
    read_command(recording, &words);
    strings_join_command(&command, &words);
    sink_put(sink,
             RECORD(RUN, run, .version = HOTVIEW_VERSION,
                    .started_unix_ns = started_unix_ns(recording), .host = recording->host,
                    .cpu_count = cpu_count(recording), .mode = mode, .requested_mode = mode,
                    .rate_hz = rate_hz(event), .has_stacks = description_has_stacks(recording),
                    .has_kernel = !event->attr.exclude_kernel, .target_kind = target_kind(&words),
                    .target = name, .command = buffer_string(&command)));
    buffer_free(&command);
    strings_free(&words);
}

static void put_summary(const struct recording *recording, const struct fact_section *section)
{
    struct buffer line = {0};
    char *cpu = recording_text(recording, SECTION_CPU_NAME);
    machine_append_short_cpu_name(&line, *cpu ? cpu : recording->architecture_name);
    uint32_t count = cpu_count(recording);
    if (count)
        buffer_format(&line, SEPARATOR "%" PRIu32 " CPU%s", count, count == 1 ? "" : "s");
    if (*recording->release)
        buffer_format(&line, SEPARATOR "Linux %s", recording->release);
    machine_put_fact(section, "machine", "Machine", "%s",
                     line.size ? buffer_string(&line) : "not recorded");
    buffer_free(&line);
    free(cpu);
}

static void put_facts(const struct recording *recording, struct buffer *records)
{
    static const struct {
        enum section section;
        const char *heading;
        const char *key;
        const char *label;
    } texts[] = {
        {SECTION_CPU_NAME, "Processor", "cpu", "Name"},
        {SECTION_CPU_MODEL, "Processor", "cpu_model", "Model"},
        {SECTION_VERSION, "Recording", "perf_version", "perf version"},
    };
    const struct fact_section system = {records, "System"};
    put_summary(recording, &system);
    if (*recording->release)
        machine_put_fact(&system, "kernel", "Kernel", "Linux %s, %s", recording->release,
                         recording->architecture_name);
    uint64_t memory_kb = cursor_number(&(struct cursor){recording->sections[SECTION_MEMORY]}, 8);
    if (memory_kb)
        machine_put_fact(&system, "memory", "Memory", "%s", units_size(memory_kb * 1024).text);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char *text = recording_text(recording, texts[i].section);
        if (*text)
            machine_put_fact(&(struct fact_section){records, texts[i].heading}, texts[i].key,
                             texts[i].label, "%s", text);
        free(text);
    }
}

static void put_notices(const struct recording *recording, struct sink *sink)
{
    if (any_event(recording, stacks_have_copies) && !recording->architecture)
        sink_warn(sink, "perf-stacks", "Record with perf record --call-graph fp.",
                  "copies of %s stacks cannot be unwound", recording->architecture_name);
    else if (any_event(recording, call_records_are_in))
        sink_inform(sink, "perf-stacks", NULL,
                    "stacks come from the CPU's record of the innermost 16 or 32 calls");
    else if (!any_event(recording, stacks_have_copies) && description_has_stacks(recording))
        sink_inform(sink, "perf-stacks", dwarf_remedy,
                    "stacks follow frame pointers: code built without them hides its callers");
    if (recording->has_section[SECTION_AUX_DATA])
        sink_inform(sink, "perf-aux",
                    "Turn it into samples with: perf inject --itrace -i FILE -o samples.data",
                    "its AUX data, such as Intel PT or Arm SPE, is not decoded");
    const struct recorded_event *event = events_main(&recording->events);
    if (event->unit == EVENT_CYCLES && rate_hz(event))
        sink_inform(sink, "perf-time", NULL,
                    "times are estimated from cycles and the clock's speed between samples");
}

void description_begin(struct recording *recording, const char *name, struct sink *sink)
{
    put_run(recording, name, sink);
    put_facts(recording, &sink->saved);
    events_announce(&recording->events, sink);
    sink_put(sink, RECORD(STATE, state, 0, PHASE_COLLECTING));
    put_notices(recording, sink);
}

static void put_sample_counts(const struct recorded_events *events, struct sink *sink)
{
    struct buffer line = {0};
    const struct recorded_event *sampled = NULL;
    size_t listed = 0;
    array_each (event, &events->all) {
        if (event->sample_count && (!sampled || event->shown < sampled->shown))
            sampled = event;
        if (event->shown && listed++ < LISTED_EVENT_LIMIT)
            buffer_format(&line, "%s%s of %s", line.size ? "; " : "",
                          units_count(event->sample_count).text, event->name);
    }
    machine_put_fact(&(struct fact_section){&sink->saved, "Recording"}, "perf_samples", "Samples",
                     "%s", buffer_string(&line));
    buffer_free(&line);
    if (sampled && sampled->shown > 1)
        sink_warn(sink, "perf-first-event", "Choose it with --event.",
                  "the first event has no samples, but %s has", sampled->name);
}

void description_finish(const struct recorded_samples *samples)
{
    struct sink *sink = samples->sink;
    put_sample_counts(&samples->recording->events, sink);
    if (samples->unshown_samples)
        sink_warn(sink, "perf-events", "Record fewer events at once.",
                  "%s samples are left out: only the first %d events are read",
                  units_count(samples->unshown_samples).text, SHOWN_EVENT_LIMIT);
    if (samples->unreadable_records)
        sink_warn(sink, "perf-records", NULL,
                  "records that are damaged or belong to no event are left out: %s",
                  units_count(samples->unreadable_records).text);
}
