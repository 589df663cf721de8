/* The store's life, and the records that speak of the run as a whole. */
#include "profile/store/store.h"

#include "base/units.h"

#define VERDICT_LIMIT 256

const char *store_text(struct profile *profile, const char *text)
{
    return interner_keep(&profile->texts, text ? text : "");
}

bool store_within(struct profile *profile, uint64_t count, uint64_t limit, const char *unit)
{
    return count <= limit || error_set(&profile->refusal, "it passes the limit of %s %s",
                                       units_count(limit).text, unit);
}

struct profile *profile_create(void)
{
    struct profile *profile = memory_allocate(1, sizeof *profile);
    profile->run = (struct record_run){.version = "", .host = "", .target = "", .command = ""};
    store_start_code(profile);
    store_start_activity(profile);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    array_each (event, &profile->events) {
        samples_free(&event->samples);
        running_sums_destroy(event->running);
    }
    array_each (code, &profile->codes)
        array_free(&code->instructions);
    void *arrays[] = {
        profile->events.items,
        profile->facts.items,
        profile->verdicts.items,
        profile->notices.items,
        profile->usages.items,
        profile->states.items,
        profile->health.items,
        profile->waits.items,
        profile->parts.items,
        profile->source_lines.items,
        profile->wait_index.blocks.items,
        profile->renamed_stacks.items,
        profile->processes.items,
        profile->threads.items,
        profile->modules.items,
        profile->files.items,
        profile->functions.items,
        profile->frames.items,
        profile->stacks.items,
        profile->codes.items,
        profile->marks.items,
        profile->wait_sites.items,
        profile->function_ids.items,
        profile->residents.items,
    };
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    access_store_free(&profile->accesses);
    call_store_free(&profile->calls);
    allocation_store_free(&profile->allocations);
    branch_store_free(&profile->branches);
    interner_free(&profile->mark_names);
    interner_free(&profile->containers);
    interner_free(&profile->hosts);
    interner_free(&profile->texts);
    id_map_free(&profile->sites_by_thread_and_stack);
    id_map_free(&profile->open_marks_by_tid);
    id_map_free(&profile->keyed);
    free(profile);
}

static bool store_run(struct profile *profile, const struct record *record)
{
    struct record_run *run = &profile->run;
    *run = record->run;
    run->version = store_text(profile, run->version);
    run->host = store_text(profile, run->host);
    run->target = store_text(profile, run->target);
    run->command = store_text(profile, run->command);
    run->cpu_count = MIN(MAX(run->cpu_count, 1), PROFILE_CPU_LIMIT);

    profile->started = true;
    return true;
}

/* The index of the fact or notice with this key; `next` if it is new. */
static size_t keyed_index(struct profile *profile, enum record_type type, const char *key,
                          size_t next)
{
    uint32_t text = interner_add(&profile->texts, key ? key : "", NULL);
    uint32_t *slot = id_map_slot(&profile->keyed, id_map_pair(type, text));
    if (!*slot)
        *slot = (uint32_t)next + 1;
    return *slot - 1;
}

static bool store_fact(struct profile *profile, const struct record *record)
{
    const struct record_fact *fact = &record->fact;
    size_t index = keyed_index(profile, RECORD_FACT, fact->key, profile->facts.count);
    array_extend(&profile->facts, index + 1);
    profile->facts.items[index] =
        (struct record_fact){store_text(profile, fact->key), store_text(profile, fact->section),
                             store_text(profile, fact->label), store_text(profile, fact->value)};
    return true;
}

static bool store_notice(struct profile *profile, const struct record *record)
{
    const struct record_notice *notice = &record->notice;
    size_t index = keyed_index(profile, RECORD_NOTICE, notice->key, profile->notices.count);
    array_extend(&profile->notices, index + 1);
    profile->notices.items[index] =
        (struct record_notice){store_text(profile, notice->key), store_text(profile, notice->text),
                               store_text(profile, notice->remedy), notice->is_warning};
    return true;
}

static bool store_verdict(struct profile *profile, const struct record *record)
{
    if (!store_within(profile, profile->verdicts.count + 1, VERDICT_LIMIT, "verdicts"))
        return false;
    struct record_verdict verdict = record->verdict;
    verdict.cause = store_text(profile, verdict.cause);
    verdict.remedy = store_text(profile, verdict.remedy);
    array_push(&profile->verdicts, verdict);
    return true;
}

static bool store_event(struct profile *profile, const struct record *record)
{
    const struct record_event *given = &record->event;
    if (given->id > profile->events.count ||
        !store_within(profile, given->id + 1, PROFILE_EVENT_LIMIT, "events"))
        return false;
    array_extend(&profile->events, (size_t)given->id + 1);
    struct event *event = &profile->events.items[given->id];
    if (!event->running)
        event->running = memory_allocate(1, sizeof *event->running);
    event->name = store_text(profile, given->name);
    event->unit = given->unit;
    event->precision = given->precision;
    return true;
}

static bool store_event_scale(struct profile *profile, const struct record *record)
{
    if (record->event_scale.event >= profile->events.count)
        return false;
    profile->events.items[record->event_scale.event].scale = record->event_scale;
    return true;
}

/* The totals are held from falling, so that every difference between two of them is sound. */
static bool store_usage(struct profile *profile, const struct record *record)
{
    struct record_usage usage = record->usage;
    if (!store_time(profile, usage.time_ns))
        return false;
    if (profile->usages.count) {
        const struct record_usage *last = array_last(&profile->usages);
        usage.time_ns = MAX(usage.time_ns, last->time_ns);
        usage.cpu_ns = MAX(usage.cpu_ns, last->cpu_ns);
    }
    array_push(&profile->usages, usage);
    return true;
}

static bool store_state(struct profile *profile, const struct record *record)
{
    struct record_state state = record->state;
    if (!store_time(profile, state.time_ns))
        return false;
    if (profile->states.count)
        state.time_ns = MAX(state.time_ns, array_last(&profile->states)->time_ns);
    array_push(&profile->states, state);
    return true;
}

static bool store_loss(struct profile *profile, const struct record *record)
{
    if (record->loss.kind == LOSS_SAMPLES)
        profile->lost_samples += record->loss.count;
    else if (record->loss.kind == LOSS_THROTTLED)
        profile->throttlings += record->loss.count;
    return true;
}

static bool store_failure(struct profile *profile, const struct record *record)
{
    profile->failure =
        (struct record_failure){record->failure.kind, store_text(profile, record->failure.cause),
                                store_text(profile, record->failure.remedy)};
    return true;
}

static bool store_end(struct profile *profile, const struct record *record)
{
    if (!store_time(profile, record->end.time_ns))
        return false;
    array_each (mark, &profile->marks)
        if (mark->span.to_ns == SPAN_OPEN && !profile->ended)
            store_range(profile, mark);
    profile->end = record->end;
    profile->ended = true;
    return true;
}

static const struct {
    const char *name;
    bool (*store)(struct profile *profile, const struct record *record);
} stores[] = {
    [RECORD_RUN] = {"run", store_run},
    [RECORD_FACT] = {"fact", store_fact},
    [RECORD_VERDICT] = {"verdict", store_verdict},
    [RECORD_EVENT] = {"event", store_event},
    [RECORD_EVENT_SCALE] = {"event's scale", store_event_scale},
    [RECORD_PROCESS] = {"process", store_process},
    [RECORD_PROCESS_EXIT] = {"process's exit", store_process_exit},
    [RECORD_THREAD] = {"thread", store_thread},
    [RECORD_THREAD_EXIT] = {"thread's exit", store_thread_exit},
    [RECORD_MODULE] = {"module", store_module},
    [RECORD_MODULE_STATUS] = {"module's status", store_module_status},
    [RECORD_FRAME] = {"frame", store_frame},
    [RECORD_STACK] = {"stack", store_stack},
    [RECORD_SAMPLE] = {"sample", store_sample},
    [RECORD_SOURCE_FILE] = {"source file", store_source_file},
    [RECORD_FUNCTION] = {"function", store_function},
    [RECORD_LOCATION] = {"location", store_location},
    [RECORD_USAGE] = {"CPU count", store_usage},
    [RECORD_STATE] = {"state", store_state},
    [RECORD_LOSS] = {"loss", store_loss},
    [RECORD_MARK] = {"mark", store_mark},
    [RECORD_NOTICE] = {"notice", store_notice},
    [RECORD_FAILURE] = {"failure", store_failure},
    [RECORD_END] = {"end", store_end},
    [RECORD_WAIT] = {"wait", store_wait},
    [RECORD_THREAD_STATE] = {"thread state", store_thread_state},
    [RECORD_HEALTH] = {"health", store_health},
    [RECORD_RESIDENT] = {"resident size", store_resident},
    [RECORD_ALLOCATION] = {"allocation", store_allocation},
    [RECORD_FREE] = {"free", store_free},
    [RECORD_CALL] = {"call", store_call},
    [RECORD_INSTRUCTION] = {"instruction", store_instruction},
    [RECORD_STACK_FRAME] = {"stack's frame", store_stack_frame},
    [RECORD_RUNTIME] = {"runtime", store_runtime},
    [RECORD_BRANCHES] = {"list of branches", store_branches},
    [RECORD_MEMORY_ACCESS] = {"memory access", store_memory_access},
};

bool profile_apply(struct profile *profile, const struct record *record, struct error *error)
{
    if ((size_t)record->type >= COUNT_OF(stores) || !stores[record->type].store)
        return true;
    *profile->refusal.cause = '\0';
    if (!stores[record->type].store(profile, record))
        return *profile->refusal.cause
                   ? error_set(error, "%s", profile->refusal.cause)
                   : error_set(error, "one %s in it contradicts what came before",
                               stores[record->type].name);
    profile->generation++;
    return true;
}

void profile_mark_incomplete(struct profile *profile, const char *cause)
{
    profile->incomplete = store_text(profile, cause);
    profile->generation++;
}

uint64_t profile_elapsed_ns(const struct profile *profile)
{
    if (profile->ended)
        return profile->end.time_ns;
    if (profile->states.count && array_last(&profile->states)->phase == PHASE_FINISHING)
        return array_last(&profile->states)->time_ns;
    return profile->now_ns;
}

const char *profile_notice(const struct profile *profile, const char *key)
{
    array_each (notice, &profile->notices)
        if (strcmp(notice->key, key) == 0)
            return notice->text;
    return "";
}

const char *profile_fact(const struct profile *profile, const char *key)
{
    uint32_t text = interner_find(&profile->texts, key);
    uint32_t position = id_map_get(&profile->keyed, id_map_pair(RECORD_FACT, text));
    return position ? profile->facts.items[position - 1].value : "";
}
