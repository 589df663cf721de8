/* --resume-at and --pause-at: arms the functions wherever they are mapped, and changes the phase
 * when one is entered. It uses breakpoints where the sampler has them, and sampled stacks
 * otherwise and for the functions of a runtime's language. Collector thread. */
#include "analyses/triggers/function_watch.h"
#include "analyses/triggers/near_matches.h"
#include "analyses/triggers/trigger_budget.h"
#include "base/units.h"
#include "linux/sampling/sampler.h"

#include <inttypes.h>

struct trigger {
    struct named_function function;
    enum trigger_kind kind;
    bool uses_stacks;
    bool has_fired;
    bool has_warned;
    bool has_told_of_hidden;
    struct near_matches near;
};

struct triggers {
    struct capture *capture;
    struct sampler *sampler;
    struct function_watch watch;
    ARRAY(struct trigger) all;
    /* By thread_key(): a bit for each trigger whose function was in the thread's latest stack. */
    struct id_map inside;
    struct trigger_budget budget; /* Only with breakpoints. */
    uint64_t swept_exits;
    uint32_t stray_pid; /* A breakpoint of its was hit by other code. */
};

static struct sink *sink_of(const struct triggers *triggers)
{
    return triggers->capture->output.sink;
}

static bool begins_at(const struct trigger *trigger, const struct process *process,
                      uint64_t runtime_address)
{
    return function_watch_begins_at(&trigger->function, process, runtime_address);
}

static void note_found(void *state, size_t index)
{
    struct triggers *triggers = state;
    struct trigger *trigger = &triggers->all.items[index];
    if (trigger->has_warned)
        sink_withdraw(sink_of(triggers), trigger->function.option);
    trigger->has_warned = false;
}

static void note_new_mapping(void *state, const struct process *process,
                             const struct mapping *mapping)
{
    function_watch_note_module(&((struct triggers *)state)->watch, process, mapping);
}

/* Arming */

/* No record tells of an unmapping. */
static bool is_still_mapped(const struct process *process, uint64_t runtime_address)
{
    struct buffer maps = {0};
    procfs_read(&maps, "/proc/%" PRIu32 "/maps", procfs_live_thread(process->pid));
    bool is_mapped = !maps.size;
    char *text = buffer_string(&maps);
    for (struct procfs_mapping mapping; !is_mapped && procfs_next_mapping(&text, &mapping);)
        is_mapped =
            mapping.is_executable && runtime_address - mapping.start < mapping.end - mapping.start;
    buffer_free(&maps);
    return is_mapped;
}

/* Frees the process's breakpoints in libraries that it has unloaded. A child that inherited one,
 * and may still have the library, is to get its own. */
static void disarm_unloaded(struct triggers *triggers, const struct process *process)
{
    struct breakpoints *breakpoints = triggers->sampler->breakpoints;
    for (size_t i = breakpoints->all.count; i--;) {
        uint64_t address = breakpoints->all.items[i].runtime_address;
        if (!breakpoint_is_of(&breakpoints->all.items[i], process))
            continue;
        bool is_trigger = false;
        array_each (trigger, &triggers->all)
            is_trigger |= trigger->kind == breakpoints->all.items[i].group &&
                          begins_at(trigger, process, address);
        if (is_trigger && is_still_mapped(process, address))
            continue;
        breakpoints_remove(breakpoints, i);
        hash_each (other, triggers->capture->tasks.processes)
            if (other->born_ns > process->born_ns)
                function_watch_note_address(&triggers->watch, other, address);
    }
}

/* The tid alone would be shared with a later thread, or with the program that it becomes. */
static uint64_t thread_key(const struct thread *thread)
{
    return id_map_pair(thread->tid, (uint32_t)thread->born_ns);
}

static void sweep_after_exits(struct triggers *triggers)
{
    const struct tasks *tasks = &triggers->capture->tasks;
    if (triggers->swept_exits == tasks_exits_and_execs(tasks))
        return;
    triggers->swept_exits = tasks_exits_and_execs(tasks);
    if (triggers->sampler->breakpoints)
        breakpoints_sweep(triggers->sampler->breakpoints);
    struct id_map kept = {0};
    hash_each (thread, tasks->threads) {
        uint32_t inside = id_map_get(&triggers->inside, thread_key(thread));
        if (inside)
            *id_map_slot(&kept, thread_key(thread)) = inside;
    }
    id_map_free(&triggers->inside);
    triggers->inside = kept;
}

static void arm(void *state, size_t index, const struct process *process,
                const struct function_site *site, uint64_t address)
{
    (void)site;
    struct triggers *triggers = state;
    struct trigger *trigger = &triggers->all.items[index];
    struct breakpoints *breakpoints = triggers->sampler->breakpoints;
    struct error error;
    if (breakpoints_has(breakpoints, trigger->kind, process, address))
        return;
    sweep_after_exits(triggers);
    disarm_unloaded(triggers, process);
    if (!breakpoints_add(breakpoints, trigger->kind, process, address, &error)) {
        trigger->uses_stacks = true;
        sink_warn(sink_of(triggers), "breakpoint", error.remedy,
                  "%s goes by sampled stacks, so short calls are missed: %s",
                  trigger->function.option, error.cause);
    } else if (!triggers->watch.is_held && !trigger->has_fired) {
        /* It may have been entered already. The first hit ends this. */
        trigger->uses_stacks = true;
    }
}

static void take_gate(void *state)
{
    function_watch_take_gate(&((struct triggers *)state)->watch);
}

static uint64_t settle(void *state, uint64_t drained_ns)
{
    struct triggers *triggers = state;
    const struct process *stray = tasks_process(&triggers->capture->tasks, triggers->stray_pid);
    if (triggers->sampler->breakpoints)
        trigger_budget_enforce(&triggers->budget, drained_ns);
    if (stray && triggers->sampler->breakpoints)
        disarm_unloaded(triggers, stray);
    triggers->stray_pid = 0;
    function_watch_settle(&triggers->watch);
    return UINT64_MAX;
}

static void follow_phase(void *state, bool is_sampling, uint64_t time_ns)
{
    struct triggers *triggers = state;
    (void)is_sampling;
    if (triggers->sampler->breakpoints)
        trigger_budget_enforce(&triggers->budget, time_ns);
}

/* Fails for a name that means several functions. */
static bool start(void *state, struct error *error)
{
    struct triggers *triggers = state;
    if (!function_watch_start(&triggers->watch, error))
        return false;
    if (!triggers->sampler->breakpoints)
        sink_inform(sink_of(triggers), "stack-trigger",
                    "For exact edges, call hotview_resume() and hotview_pause() from hotview.h.",
                    "in ptrace mode a trigger fires when its function appears in a sampled stack, "
                    "so a call shorter than %s may be missed",
                    units_duration(NS_PER_S / triggers->sampler->rate_hz).text);
    return true;
}

/* Firing */

static void fire(struct triggers *triggers, struct trigger *trigger, uint64_t time_ns)
{
    struct regions *regions = triggers->capture->output.regions;
    trigger->has_fired = true;
    if (regions->state.phase != PHASE_FINISHING)
        regions_set_phase(regions, time_ns, trigger_phase(trigger->kind));
}

/* `process` is NULL for one that is not followed. */
static void take_hit(struct triggers *triggers, const struct process *process,
                     uint64_t runtime_address, uint64_t time_ns)
{
    bool is_known = false;
    array_each (trigger, &triggers->all) {
        if (!process || !begins_at(trigger, process, runtime_address))
            continue;
        is_known = true;
        trigger->uses_stacks = false;
        if (trigger_budget_admit_hit(&triggers->budget, trigger->kind, time_ns))
            fire(triggers, trigger, time_ns);
    }
    /* By now other code may have the address. */
    if (!is_known) {
        trigger_budget_charge(&triggers->budget, 1);
        triggers->stray_pid = process ? process->pid : triggers->stray_pid;
    }
}

static void take_event(void *state, const struct target_event *event)
{
    struct triggers *triggers = state;
    if (event->kind == TARGET_BREAKPOINT)
        take_hit(triggers, event->thread ? event->thread->process : NULL, event->address,
                 event->time_ns);
    else if (event->kind == TARGET_MAPPED)
        function_watch_note_address(&triggers->watch, event->process, event->address);
    else if (event->kind == TARGET_BREAKPOINTS_LOST && triggers->budget.hits)
        trigger_budget_charge(&triggers->budget, event->count);
}

static bool goes_by_stacks(const struct trigger *trigger)
{
    return trigger->uses_stacks || named_function_is_of_language(&trigger->function);
}

static void search_languages(struct triggers *triggers)
{
    array_each (trigger, &triggers->all) {
        struct named_function *function = &trigger->function;
        if (!language_function_search(
                &function->source, &triggers->capture->languages.source_frames, function->name) ||
            !named_function_is_of_language(function))
            continue;
        if (trigger->has_warned)
            sink_withdraw(sink_of(triggers), function->option);
        trigger->has_warned = false;
        if (triggers->sampler->breakpoints)
            sink_inform(sink_of(triggers), "stack-trigger", NULL,
                        "a language's function is a trigger when it appears in a sampled stack, so "
                        "a call that runs for less than %s may be missed",
                        units_duration(NS_PER_S / triggers->sampler->rate_hz).text);
    }
}

static void check_stack(struct triggers *triggers, const struct thread *thread,
                        struct call_stack stack, uint64_t time_ns)
{
    search_languages(triggers);
    const struct named_function *functions[TRIGGER_COUNT] = {0};
    for (size_t i = 0; i < triggers->all.count; i++)
        if (goes_by_stacks(&triggers->all.items[i]))
            functions[i] = &triggers->all.items[i].function;
    size_t entered[TRIGGER_COUNT];
    size_t count = named_function_find_entered(
        functions, stack, id_map_slot(&triggers->inside, thread_key(thread)), entered);
    for (size_t i = 0; i < count; i++)
        fire(triggers, &triggers->all.items[entered[i]], time_ns);
}

/* A trap comes before the function's first instruction, so that is where its time is seen. Such a
 * sample is left out. */
static bool take_sample(void *state, struct raw_sample *sample)
{
    struct triggers *triggers = state;
    uint64_t time_ns = sample->record.time_ns;
    bool needs_stack = false;
    array_each (trigger, &triggers->all) {
        needs_stack |= trigger->uses_stacks ||
                       (sample->thread->process->runtime && !trigger->function.sites.count);
        if (!trigger->uses_stacks &&
            begins_at(trigger, sample->thread->process, captured_user_address(&sample->captured)) &&
            trigger_budget_take_sample(&triggers->budget, trigger->kind, time_ns,
                                       sample->period_ns))
            return false;
    }
    if (needs_stack)
        check_stack(triggers, sample->thread, capture_stack_of(triggers->capture, sample), time_ns);
    return true;
}

/* Telling */

static void warn(struct triggers *triggers, struct trigger *trigger, const char *when)
{
    struct error error;
    near_matches_explain_absence(&trigger->near, &triggers->capture->languages.source_frames, when,
                                 &error);
    trigger->has_warned = true;
    sink_warn(sink_of(triggers), trigger->function.option, error.remedy, "%s", error.cause);
}

static void tell_of_hidden(struct triggers *triggers)
{
    search_languages(triggers);
    array_each (trigger, &triggers->all) {
        struct error error;
        if (trigger->has_told_of_hidden ||
            !named_function_hides_another(&trigger->function, &error))
            continue;
        trigger->has_told_of_hidden = true;
        sink_warn(sink_of(triggers),
                  trigger->kind == TRIGGER_RESUME ? "hidden-resume" : "hidden-pause", error.remedy,
                  "%s", error.cause);
    }
}

static void tick(void *state, uint64_t time_ns)
{
    struct triggers *triggers = state;
    sweep_after_exits(triggers);
    if (triggers->sampler->breakpoints)
        trigger_budget_tell(&triggers->budget, false);
    tell_of_hidden(triggers);
    if (time_ns < FUNCTION_SETTLING_NS)
        return;
    array_each (trigger, &triggers->all)
        if (!named_function_is_found(&trigger->function) && !trigger->has_warned &&
            near_matches_are_ready(&trigger->near))
            warn(triggers, trigger,
                 triggers->capture->languages.found.count > 1
                     ? "is loaded or has been in a stack yet; waiting for it"
                     : "is loaded yet; waiting for a library that has it");
}

/* Warns of a function that was never found or entered. */
static bool finish(void *state)
{
    struct triggers *triggers = state;
    if (triggers->sampler->breakpoints)
        trigger_budget_tell(&triggers->budget, true);
    tell_of_hidden(triggers);
    bool are_found = true;
    array_each (trigger, &triggers->all) {
        are_found &= named_function_is_found(&trigger->function);
        if (!named_function_is_found(&trigger->function)) {
            near_matches_complete(&trigger->near);
            warn(triggers, trigger,
                 triggers->capture->languages.found.count > 1
                     ? "was ever loaded or in a sampled stack"
                     : "was ever loaded");
        } else if (!trigger->has_fired) {
            sink_warn(sink_of(triggers), trigger->function.option,
                      named_function_is_of_language(&trigger->function)
                          ? "A language's function must be running when a sample is taken."
                      : trigger->uses_stacks
                          ? "A short call is missed in ptrace mode, or just after a library loads."
                          : "If its calls were inlined, keep them: __attribute__((noinline))",
                      "%s: %s was never seen to be entered", trigger->function.option,
                      trigger->function.name);
        }
    }
    return are_found;
}

static bool is_wanted(const struct run_plan *plan, struct analysis_needs *needs)
{
    needs->breakpoints = needs->stacks = needs->held_start = true;
    needs->paused_samples |= plan->options->resume_at != NULL;
    return (plan->options->resume_at || plan->options->pause_at) && !plan->options->until_return;
}

static void *open_triggers(struct analysis_host host)
{
    const struct options *options = host.capture->plan->options;
    struct sampler *sampler = host.sampler;
    struct triggers *triggers = memory_allocate(1, sizeof *triggers);
    *triggers = (struct triggers){
        host.capture, sampler, {host, triggers, note_found, sampler->breakpoints ? arm : NULL}};
    const struct trigger kinds[] = {{{"--resume-at", options->resume_at}, TRIGGER_RESUME},
                                    {{"--pause-at", options->pause_at}, TRIGGER_PAUSE}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].function.name) {
            array_push(&triggers->all, kinds[i]);
            array_last(&triggers->all)->uses_stacks = !sampler->breakpoints;
        }
    }
    array_each (trigger, &triggers->all) {
        array_push(&triggers->watch.functions, &trigger->function);
        trigger->near = (struct near_matches){&trigger->function, &host.capture->modules};
    }
    if (sampler->breakpoints)
        trigger_budget_init(&triggers->budget, sampler->breakpoints, options,
                            host.capture->output.regions);
    return triggers;
}

static void close_triggers(void *state)
{
    struct triggers *triggers = state;
    function_watch_free(&triggers->watch);
    array_each (trigger, &triggers->all) {
        near_matches_free(&trigger->near);
        named_function_free(&trigger->function);
    }
    array_free(&triggers->all);
    id_map_free(&triggers->inside);
    free(triggers);
}

const struct analysis_type triggers_analysis = {
    is_wanted,
    open_triggers,
    close_triggers,
    .start = start,
    .on_mapping = note_new_mapping,
    .on_event = take_event,
    .on_sample = take_sample,
    .on_phase = follow_phase,
    .before_drain = take_gate,
    .after_drain = settle,
    .tick = tick,
    .finish = finish,
};
