/* Reads an .etl file for collect/import.c: its samples, and the waits between its switches. */
#include "base/units.h"
#include "base/version.h"
#include "diagnose/machine_facts.h"
#include "etw/etl_tasks.h"
#include "recording/import_format.h"

#include <inttypes.h>

#define EVENTS_AT_ONCE 8192
#define SYSTEM_PID 4
#define STACK_LIMIT 192
#define DEFAULT_INTERVAL 10000 /* The timer's counts 100 ns. */
/* So many of a thread's samples may await the user's part of their stacks. */
#define WAITING_LIMIT 128
#define STATE_TERMINATED 4
#define STATE_WAITING 5

struct source {
    uint32_t number; /* Windows'. */
    uint64_t interval;
    struct bytes name;
    uint32_t event; /* From 1; 0 unless it has samples. */
};

struct etl_import {
    struct import import;
    struct etl_file trace;
    struct etl_code code;
    struct etl_tasks tasks;
    ARRAY(struct source) sources;
    size_t next;
    bool has_stacks, has_switches, has_packed_switches;
    uint64_t unshown_samples;
    call_frames frames;
};

struct taking {
    struct etl_import *etl;
    struct etl_thread *thread;
};

/* Windows' KWAIT_REASON. A wait for a handle or an address may be for anything. */
static const enum wait_reason reasons[] = {
    [2] = WAIT_IO,     [4] = WAIT_SLEEP,    [5] = WAIT_STOPPED, [9] = WAIT_IO,
    [11] = WAIT_SLEEP, [12] = WAIT_STOPPED, [15] = WAIT_POLL,   [27] = WAIT_LOCK,
    [28] = WAIT_LOCK,  [29] = WAIT_LOCK,    [34] = WAIT_LOCK,   [35] = WAIT_LOCK,
};

/* NULL when there are too many. */
static struct source *require_source(struct etl_import *etl, uint32_t number)
{
    array_each (source, &etl->sources)
        if (source->number == number)
            return source;
    if (etl->sources.count == RESULT_EVENT_LIMIT)
        return NULL;
    array_push(&etl->sources, (struct source){number});
    return array_last(&etl->sources);
}

/* Samples and waits */

static enum stack_end end_of(const struct taking *taking, const struct etw_sample *taken)
{
    const struct etl_process *process = taking->thread->process;
    if (!taking->etl->has_stacks || (taken->stack.count && process->start.pid == SYSTEM_PID))
        return STACK_WHOLE;
    if (!taken->is_whole)
        return STACK_NO_REGISTERS;
    return etl_code_is_in_ntdll(&taking->etl->code, &process->mappings, *array_last(&taken->stack))
               ? STACK_WHOLE
           : taken->stack.count >= STACK_LIMIT ? STACK_TOO_DEEP
                                               : STACK_NO_UNWIND_DATA;
}

static uint32_t stack_of(const struct taking *taking, const struct etw_sample *taken)
{
    struct etl_import *etl = taking->etl;
    const struct etl_process *process = taking->thread->process;
    bool is_sample = taken->event.kind == ETW_KIND_SAMPLE;
    etl->frames.count = 0;
    for (size_t i = 0; i < MAX(taken->stack.count, is_sample); i++) {
        uint64_t address = !i && is_sample ? taken->event.address : taken->stack.items[i] - 1;
        array_push(&etl->frames, (struct call_frame){etl_code_frame(&etl->code, &process->mappings,
                                                                    process->start.pid, address)});
    }
    return etl->frames.count ? recorder_stack(etl->import.recorder,
                                              call_stack_of(&etl->frames, end_of(taking, taken)))
                             : 0;
}

/* A switch that awaits its stack has the start of its wait as its address, and a sample its weight
 * as its size. */
static void record(void *context, const struct etw_sample *taken)
{
    const struct taking *taking = context;
    struct etl_import *etl = taking->etl;
    const struct etw_event *event = &taken->event;
    uint64_t time_ns = etl_file_time_ns(&etl->trace, event->ticks);
    uint32_t thread = etl_tasks_announce(&etl->tasks, taking->thread);
    uint32_t stack = stack_of(taking, taken);
    if (event->kind == ETW_KIND_SAMPLE) {
        recorder_sample(etl->import.recorder,
                        &(struct record_sample){time_ns, thread, event->cpu, stack, event->source,
                                                event->size});
        return;
    }
    uint64_t start_ns = etl_file_time_ns(&etl->trace, event->address);
    enum wait_reason reason = event->old_state != STATE_WAITING       ? WAIT_CPU
                              : event->old_reason < COUNT_OF(reasons) ? reasons[event->old_reason]
                                                                      : WAIT_OTHER;
    if (time_ns > start_ns)
        sink_put(&etl->import.sink,
                 RECORD(WAIT, wait, start_ns, time_ns - start_ns, thread, stack, reason));
}

static void record_waiting(struct etl_import *etl, struct etl_thread *thread, uint64_t before_ticks)
{
    etw_joiner_take(&thread->joiner, before_ticks, record, &(struct taking){etl, thread});
}

static void join(struct etl_import *etl, struct etl_thread *thread, const struct etw_event *event)
{
    /* The kernel's own threads have no user's part to wait for. */
    bool gives_up = thread->joiner.waiting.count >= WAITING_LIMIT ||
                    (event->kind != ETW_KIND_STACK &&
                     (!etl->has_stacks || thread->process->start.pid == SYSTEM_PID));
    if (gives_up)
        record_waiting(etl, thread, UINT64_MAX);
    etw_joiner_add(&thread->joiner, event);
    if (event->kind == ETW_KIND_STACK)
        record_waiting(etl, thread, 0);
}

static void take_sample(struct etl_import *etl, struct etw_event event)
{
    const struct source *source = require_source(etl, event.source);
    if (!source) {
        etl->unshown_samples++;
        return;
    }
    event.source = source->event - 1;
    event.size = source->number == ETW_TIMER_SOURCE ? source->interval * 100 : source->interval;
    join(etl, etl_tasks_thread(&etl->tasks, event.tid), &event);
}

static void end_wait(struct etl_import *etl, struct etl_thread *thread, uint64_t ticks)
{
    struct etw_event wait = thread->left;
    thread->left = (struct etw_event){0};
    wait.address = wait.ticks;
    wait.ticks = ticks;
    wait.tid = thread->tid;
    if (wait.kind && wait.old_state != STATE_TERMINATED)
        join(etl, thread, &wait);
}

static void apply(struct etl_import *etl, const struct etw_event *event)
{
    struct etl_tasks *tasks = &etl->tasks;
    /* Thread 0 is what an idle CPU runs. */
    struct etl_thread *thread =
        event->tid && event->kind != ETW_KIND_THREAD ? etl_tasks_thread(tasks, event->tid) : NULL;
    struct source *source;
    if (event->kind == ETW_KIND_SAMPLE && thread) {
        take_sample(etl, *event);
    } else if (event->kind == ETW_KIND_STACK && thread) {
        join(etl, thread, event);
    } else if (event->kind == ETW_KIND_SWITCH) {
        if (thread)
            end_wait(etl, thread, event->ticks);
        if (event->old_tid)
            etl_tasks_thread(tasks, event->old_tid)->left = *event;
    } else if (event->kind == ETW_KIND_IMAGE) {
        etl_code_map(&etl->code, &etl_tasks_process(tasks, event->pid)->mappings, event);
    } else if (event->kind == ETW_KIND_INTERVAL && event->size) {
        if ((source = require_source(etl, event->source)))
            source->interval = event->size;
    } else {
        if (event->kind == ETW_KIND_THREAD_END && thread)
            record_waiting(etl, thread, UINT64_MAX);
        etl_tasks_apply(tasks, event);
    }
}

/* The start */

static bool is_listed(const struct etw_event *event)
{
    return (event->kind == ETW_KIND_PROCESS || event->kind == ETW_KIND_THREAD ||
            event->kind == ETW_KIND_IMAGE) &&
           (event->opcode == ETW_ALREADY_THERE || event->opcode == ETW_STILL_THERE);
}

/* What exists is listed at a trace's start and at its end, and one from a ring of buffers has only
 * the second list. Processes come first, and the first list overrules the second. */
static void apply_lists(struct etl_import *etl, const size_t *listed, size_t count)
{
    for (int round = 0; round < 4; round++) {
        for (size_t i = 0; i < count; i++) {
            struct etw_event event = etl_file_event(&etl->trace, listed[i]);
            if ((event.kind == ETW_KIND_PROCESS) == (round < 2) &&
                event.opcode == (round % 2 ? ETW_ALREADY_THERE : ETW_STILL_THERE))
                apply(etl, &event);
        }
    }
}

static void survey(struct etl_import *etl)
{
    ARRAY(size_t) listed = {0};
    for (size_t i = 0; i < etl->trace.places.count; i++) {
        struct etw_event event = etl_file_event(&etl->trace, i);
        etl->has_stacks |= event.kind == ETW_KIND_STACK;
        etl->has_switches |= event.kind == ETW_KIND_SWITCH;
        etl->has_packed_switches |= event.kind == ETW_KIND_PACKED_SWITCHES;
        if (is_listed(&event))
            array_push(&listed, i);
        struct source *source = event.kind == ETW_KIND_SAMPLE || event.kind == ETW_KIND_INTERVAL
                                    ? require_source(etl, event.source)
                                    : NULL;
        if (source && event.kind == ETW_KIND_SAMPLE)
            source->event = 1;
        else if (source && !source->interval)
            *source = (struct source){source->number, event.size, event.rest, source->event};
    }
    apply_lists(etl, listed.items, listed.count);
    array_free(&listed);
}

static void put_events(struct etl_import *etl)
{
    struct sink *sink = &etl->import.sink;
    uint32_t count = 0;
    array_each (source, &etl->sources) {
        if (!source->event)
            continue;
        bool is_timer = source->number == ETW_TIMER_SOURCE;
        struct buffer name = {0};
        etw_take_text(&source->name, &name);
        if (!name.size)
            buffer_format(&name, "source-%" PRIu32, source->number);
        source->event = ++count;
        sink_put(sink,
                 RECORD(EVENT, event, count - 1, is_timer ? "cpu-clock" : buffer_string(&name),
                        is_timer ? EVENT_NANOSECONDS : EVENT_OCCURRENCES));
        if (!source->interval)
            sink_warn(sink, "etl-interval", NULL,
                      "the trace does not say how often it sampled, so %s",
                      is_timer ? "1 ms is assumed" : "each sample counts as one");
        source->interval = source->interval ? source->interval : is_timer ? DEFAULT_INTERVAL : 1;
        buffer_free(&name);
    }
}

static void describe(struct etl_import *etl, const char *name, const struct source *timer)
{
    const struct etl_file *trace = &etl->trace;
    struct sink *sink = &etl->import.sink;
    enum mode mode = timer->event ? MODE_TIMER : MODE_HARDWARE;
    uint64_t period_ns = 100 * (timer->interval ? timer->interval : DEFAULT_INTERVAL);
    sink_put(sink,
             RECORD(RUN, run, .version = HOTVIEW_VERSION, .started_unix_ns = trace->started_unix_ns,
                    .cpu_count = trace->cpu_count, .mode = mode, .requested_mode = mode,
                    .rate_hz = timer->event ? (uint32_t)(NS_PER_S / period_ns) : 0,
                    .has_stacks = etl->has_stacks, .has_kernel = true, .target_kind = TARGET_SYSTEM,
                    .target = name));
    machine_put_fact(&(struct fact_section){&sink->saved, "System"}, "machine", "Machine",
                     "%" PRIu32 " CPUs \u00b7 Windows, build %" PRIu32, trace->cpu_count,
                     trace->build);
    put_events(etl);
    sink_put(sink, RECORD(STATE, state, 0, PHASE_COLLECTING));
    if (trace->lost_events || trace->lost_buffers)
        sink_warn(sink, "etl-lost", "Record with larger buffers, or with fewer kinds of event.",
                  "the trace lost %s events and %s whole buffers, which may have held samples",
                  units_count(trace->lost_events).text, units_count(trace->lost_buffers).text);
    if (etl->has_packed_switches)
        sink_inform(sink, "etl-switches", "Record with CSWITCH in place of COMPACT_CSWITCH.",
                    "its compact context switches are not read, so their waits are missing");
}

static bool open_trace(struct import *import, FILE *file, struct bytes start, const char *name,
                       struct error *error)
{
    struct etl_import *etl = (struct etl_import *)import;
    if (!etl_file_read(&etl->trace, file, start, error))
        return false;
    etl->code.recorder = import->recorder;
    etl->tasks = (struct etl_tasks){&etl->trace, &import->sink};
    array_push(&etl->sources, (struct source){ETW_TIMER_SOURCE});
    etl_code_read(&etl->code, &etl->trace);
    survey(etl);
    bool has_samples = etl->sources.items[0].event |= etl->has_switches;
    array_each (source, &etl->sources)
        has_samples |= source->event != 0;
    if (!has_samples && *etl->trace.damage.cause)
        return error_set(error, "%s, before its first sample", etl->trace.damage.cause);
    if (!has_samples) {
        error_fill(error, ERROR_GENERAL, "the trace has neither samples nor context switches");
        return error_remedy(error, "Record with: wpr -start CPU");
    }
    describe(etl, name, etl->sources.items);
    return true;
}

static bool read_some(struct import *import)
{
    struct etl_import *etl = (struct etl_import *)import;
    for (size_t end = MIN(etl->next + EVENTS_AT_ONCE, etl->trace.places.count); etl->next < end;) {
        struct etw_event event = etl_file_event(&etl->trace, etl->next++);
        if (!is_listed(&event))
            apply(etl, &event);
    }
    if (etl->next < etl->trace.places.count)
        return true;
    array_each (thread, &etl->tasks.threads) {
        end_wait(etl, *thread, etl->trace.last_ticks);
        record_waiting(etl, *thread, UINT64_MAX);
    }
    if (etl->unshown_samples)
        sink_warn(&import->sink, "etl-events", "Record fewer counters at once.",
                  "%s samples are left out: only the first %d counters are read",
                  units_count(etl->unshown_samples).text, RESULT_EVENT_LIMIT - 1);
    import->end_ns = etl_file_time_ns(&etl->trace, etl->trace.last_ticks);
    import->damage = etl->trace.damage;
    return false;
}

static void release(struct import *import)
{
    struct etl_import *etl = (struct etl_import *)import;
    etl_tasks_free(&etl->tasks);
    etl_code_free(&etl->code);
    etl_file_free(&etl->trace);
    array_free(&etl->sources);
    array_free(&etl->frames);
}

const struct import_format etl_format = {
    sizeof(struct etl_import), etl_file_recognises, open_trace, read_some, .release = release,
};
