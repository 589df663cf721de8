/* Times the calls of named functions with breakpoints, for the latency analysis and for
 * --until-return. Nothing is written to the target. Collector thread. */
#include "analyses/latency/open_calls.h"
#include "analyses/latency/probes.h"
#include "analyses/latency/timing_budget.h"
#include "analyses/triggers/function_watch.h"
#include "analyses/triggers/near_matches.h"
#include "linux/sampling/sampler.h"
#include "symbols/dwarf/inlined_hosts.h"

#define UNMEASURED_HIT_NS (5 * NS_PER_US)
/* Hits wake nobody. A caller's calls are timed only once it is known, so those are fetched sooner.
 */
#define DRAIN_NS (10 * NS_PER_MS)
#define LEARNING_DRAIN_NS NS_PER_MS
#define LEARNING_NS (100 * NS_PER_MS)
/* Of so many calls, a tenth without an end has other ends tried. */
#define JUDGED_CALLS 20
#define NAMED_HOST_LIMIT 6
#define ALL_FUNCTIONS SIZE_MAX

struct timed_function {
    struct named_function function;
    uint64_t calls, uncovered_calls;
    bool has_warned;
    struct near_matches near;
};

struct latency {
    struct capture *capture;
    struct function_watch watch;
    ARRAY(struct timed_function) functions;
    struct probes probes;
    struct open_calls calls;
    struct timing_budget budget;
    size_t turn; /* The function that has the breakpoints, or ALL_FUNCTIONS. */
    bool wants_turns;
    bool has_resumed; /* For --until-return. */
    uint64_t judged_ended, judged_unseen, swept_exits, told_ns, armed_ns, traps_ns;
};

static struct sink *sink_of(const struct latency *latency)
{
    return latency->capture->output.sink;
}

static bool is_trigger(const struct latency *latency)
{
    return latency->capture->plan->options->until_return;
}

/* Hits */

static void follow_calls(struct latency *latency, uint64_t time_ns)
{
    struct regions *regions = latency->capture->output.regions;
    bool is_inside = latency->calls.count;
    if (!is_trigger(latency) || is_inside == latency->has_resumed ||
        regions->state.phase == PHASE_FINISHING)
        return;
    latency->has_resumed = is_inside;
    regions_set_phase(regions, time_ns, is_inside ? PHASE_COLLECTING : PHASE_PAUSED);
}

static void take_hit(struct latency *latency, const struct target_event *hit)
{
    timing_budget_charge(&latency->budget, latency->calls.hit_ns);
    latency->traps_ns += latency->calls.hit_ns;
    if (!hit->thread)
        return;
    struct probe *probe = probes_find(&latency->probes, hit->thread->process->pid, hit->address);
    struct timed_function *timed = probe ? &latency->functions.items[probe->function] : NULL;
    if (!timed) {
        open_calls_leave(&latency->calls, hit->thread, hit->stack_pointer, hit->time_ns);
    } else if (function_watch_begins_at(&timed->function, hit->thread->process, hit->address) &&
               latency->budget.phase != WINDOW_SHUT &&
               (is_trigger(latency) || regions_is_collecting(latency->capture->output.regions))) {
        probe_note_caller(&latency->probes, probe, hit->return_address);
        timed->calls++;
        timed->uncovered_calls += !probe_covers(probe, hit->return_address);
        uint32_t weight =
            (uint32_t)MIN((1 + latency->budget.weight) * CALL_WEIGHT_OF_ONE, UINT32_MAX);
        open_calls_enter(
            &latency->calls, hit->thread,
            (struct open_call){timed->function.name, hit->stack_pointer, hit->time_ns, weight});
        /* A function of one instruction has one breakpoint for both. */
        if (probe->returns.count && probe->returns.items->address == probe->entry)
            open_calls_leave(&latency->calls, hit->thread, hit->stack_pointer, hit->time_ns);
    }
}

static void on_event(void *state, const struct target_event *event)
{
    struct latency *latency = state;
    if (event->kind == TARGET_BREAKPOINT) {
        take_hit(latency, event);
    } else if (event->kind == TARGET_MAPPED) {
        function_watch_note_address(&latency->watch, event->process, event->address);
    } else if (event->kind == TARGET_THREAD_EXIT) {
        open_calls_abandon(&latency->calls, event->thread->tid, event->time_ns);
    } else if (event->kind == TARGET_EXEC) {
        for (const struct thread *thread = event->process->threads; thread; thread = thread->next)
            open_calls_abandon(&latency->calls, thread->tid, event->time_ns);
    } else if (event->kind == TARGET_BREAKPOINTS_LOST) {
        /* An entry would be paired with the end of a later call. */
        timing_budget_charge(&latency->budget, event->count * latency->calls.hit_ns);
        open_calls_abandon(&latency->calls, 0, event->time_ns);
    }
    follow_calls(latency, event->time_ns);
}

static bool is_trap(const struct latency *latency, uint64_t address)
{
    if (!latency->probes.breakpoints)
        return false;
    array_each (breakpoint, &latency->probes.breakpoints->all)
        if (breakpoint->runtime_address == address)
            return !(latency->probes.breakpoints->off_groups >> breakpoint->group & 1);
    return false;
}

/* The samples of our own traps are left out, as their time is from the calls. */
static bool on_sample(void *state, struct raw_sample *sample)
{
    struct latency *latency = state;
    const struct snapshot *snapshot = sample->captured.snapshot;
    bool is_kept = !is_trap(latency, captured_user_address(&sample->captured));
    if (is_kept) {
        bool is_inside =
            open_calls_check(&latency->calls, sample->thread,
                             snapshot ? snapshot->stack_pointer : 0, sample->record.time_ns);
        follow_calls(latency, sample->record.time_ns);
        is_kept = is_inside || !latency->has_resumed;
    }
    latency->capture->output.regions->dropped_samples += !is_kept;
    return is_kept;
}

/* Arming */

static void note_found(void *state, size_t index)
{
    struct latency *latency = state;
    struct timed_function *timed = &latency->functions.items[index];
    if (timed->has_warned)
        sink_withdraw(sink_of(latency), timed->function.name);
    timed->has_warned = false;
}

static size_t count_copies(const struct latency *latency)
{
    size_t all = 0, most = 1;
    array_each (timed, &latency->functions) {
        all += MAX(timed->function.sites.count, 1);
        most = MAX(most, timed->function.sites.count);
    }
    return latency->turn == ALL_FUNCTIONS ? MAX(all, 1) : most;
}

static void arm_probes(struct latency *latency)
{
    latency->probes.room = MAX(BREAKPOINTS_OF_A_THREAD / count_copies(latency), 2) - 1;
    uint64_t now_ns = regions_now(latency->capture->output.regions);
    latency->armed_ns = latency->probes.has_news ? now_ns : latency->armed_ns;
    probes_arm(&latency->probes, latency->turn, now_ns);
}

static void add_probe(void *state, size_t index, const struct process *process,
                      const struct function_site *site, uint64_t address)
{
    struct latency *latency = state;
    probes_add(&latency->probes, index, &latency->functions.items[index].function, process,
               latency->capture->modules.by_id.items[site->module].description.fd, site, address);
    arm_probes(latency);
}

static void judge_ends(struct latency *latency)
{
    uint64_t unseen = latency->calls.unseen_count - latency->judged_unseen;
    uint64_t count = latency->calls.ended_count - latency->judged_ended + unseen;
    if (count < JUDGED_CALLS)
        return;
    latency->judged_unseen = latency->calls.unseen_count;
    latency->judged_ended = latency->calls.ended_count;
    if (unseen <= count / 10)
        return;
    bool is_short = false;
    array_each (probe, &latency->probes.all)
        is_short |= probe->callers.count > latency->probes.room;
    if (latency->turn == ALL_FUNCTIONS && latency->functions.count > 1 && is_short)
        latency->wants_turns = true;
    for (size_t i = 0;
         !(latency->wants_turns && latency->turn == ALL_FUNCTIONS) && i < latency->functions.count;
         i++)
        if (latency->turn == ALL_FUNCTIONS || latency->turn == i)
            probes_try_other_ends(&latency->probes, i);
}

static void switch_probes(struct latency *latency, uint64_t time_ns)
{
    struct breakpoints *breakpoints = latency->probes.breakpoints;
    enum window_phase phase = latency->budget.phase;
    if (phase == WINDOW_SHUT) {
        open_calls_abandon(&latency->calls, 0, time_ns);
        follow_calls(latency, time_ns);
    }
    if (phase != WINDOW_CLOSING)
        breakpoints_switch(breakpoints, PROBE_ENDS, phase == WINDOW_OPEN);
    breakpoints_switch(breakpoints, PROBE_ENTRIES, phase == WINDOW_OPEN);
    if (phase == WINDOW_SHUT && latency->wants_turns) {
        probes_disarm(&latency->probes);
        latency->turn = (latency->turn + 1) % latency->functions.count;
    }
}

static void before_drain(void *state)
{
    function_watch_take_gate(&((struct latency *)state)->watch);
}

static uint64_t after_drain(void *state, uint64_t drained_ns)
{
    struct latency *latency = state;
    const struct regions *regions = latency->capture->output.regions;
    enum window_phase before = latency->budget.phase;
    if (!latency->probes.breakpoints)
        return UINT64_MAX;
    judge_ends(latency);
    timing_budget_step(
        &latency->budget,
        (struct window_facts){drained_ns, regions->reading.cpu_ns, latency->calls.count,
                              is_trigger(latency) || regions->state.phase == PHASE_COLLECTING,
                              latency->wants_turns ? (unsigned)latency->functions.count : 1});
    if (latency->budget.phase != before)
        switch_probes(latency, drained_ns);
    arm_probes(latency);
    function_watch_settle(&latency->watch);
    uint64_t pause_ns = drained_ns < latency->armed_ns + LEARNING_NS ? LEARNING_DRAIN_NS : DRAIN_NS;
    return MIN(timing_budget_deadline(&latency->budget, drained_ns), drained_ns + pause_ns);
}

/* A resume takes effect before the command is answered. */
static void on_phase(void *state, bool is_sampling, uint64_t time_ns)
{
    struct latency *latency = state;
    for (int step = 0; is_sampling && step < 2 && latency->budget.phase != WINDOW_OPEN; step++)
        after_drain(latency, time_ns);
}

/* Telling */

static bool refuse_inlined(const struct latency *latency, const struct named_function *function,
                           struct error *error)
{
    struct strings hosts = {0};
    array_each (module, &latency->capture->modules.by_id)
        if (module->table && module->description.fd >= 0 && !function->sites.count)
            inlined_hosts_find(module->description.fd, function->name, NAMED_HOST_LIMIT, &hosts);
    struct buffer list = {0};
    array_each (host, &hosts)
        buffer_format(&list, "%s%s", list.size ? ", " : "", *host);
    bool is_inlined = hosts.count;
    if (is_inlined) {
        error_fill(error, ERROR_USAGE,
                   "%s: %s has no calls to time, because it was inlined into %s", function->option,
                   function->name, buffer_string(&list));
        error_fill_remedy(error, "Name one of those, or keep it apart: __attribute__((noinline))");
    }
    buffer_free(&list);
    strings_free(&hosts);
    return is_inlined;
}

static bool start(void *state, struct error *error)
{
    struct latency *latency = state;
    if (!latency->probes.breakpoints) {
        error_fill(error, ERROR_GENERAL,
                   "timing a function takes perf_event's breakpoints, which ptrace mode lacks");
        return error_remedy(
            error, is_trigger(latency)
                       ? "Leave out --until-return, and use: hotview report --within FUNCTION"
                       : "Mark the calls with hotview_begin() and hotview_end(), and leave out "
                         "--function. Or see: hotview doctor");
    }
    array_each (timed, &latency->functions)
        if (refuse_inlined(latency, &timed->function, error))
            return false;
    if (!function_watch_start(&latency->watch, error))
        return false;
    if (!*latency->probes.failure.cause)
        return true;
    *error = latency->probes.failure;
    return false;
}

static void warn_of_absence(struct latency *latency, struct timed_function *timed, const char *when)
{
    struct error error;
    near_matches_explain_absence(&timed->near, &(struct source_frames){0}, when, &error);
    if (latency->capture->languages.found.count > 1)
        error_fill_remedy(&error,
                          "Only native functions can be timed, not those of a language's runtime.");
    timed->has_warned = true;
    sink_warn(sink_of(latency), timed->function.name, error.remedy, "%s", error.cause);
}

static void tell_of_timing(struct latency *latency, uint64_t time_ns)
{
    uint64_t collected_ns = is_trigger(latency)
                                ? time_ns
                                : regions_collected_ns(latency->capture->output.regions, time_ns);
    double watched =
        100 - 100 * (double)latency->budget.unwatched_ns / (double)MAX(collected_ns, 1);
    latency->told_ns = time_ns;
    if (*latency->probes.failure.cause)
        sink_warn(sink_of(latency), "breakpoint", latency->probes.failure.remedy,
                  "some calls cannot be timed: %s", latency->probes.failure.cause);
    if (latency->wants_turns)
        sink_inform(
            sink_of(latency), NOTICE_TIMING, "To time all the calls of one, name it alone.",
            "a thread has only %d breakpoints, so the functions take turns: counts are estimates, "
            "and a rare slow call may be missed",
            BREAKPOINTS_OF_A_THREAD);
    else if (watched < 99)
        sink_inform(
            sink_of(latency), NOTICE_TIMING,
            "To have all, name a function that is called less often.",
            "calls are too frequent to follow them all, so only those are that begin in %.0f%% of "
            "the time: counts are estimates, and a rare slow call may be missed",
            MAX(watched, 1));
    /* A program that makes its calls as fast as it can makes fewer while they are timed. */
    uint64_t open_ns = collected_ns - MIN(collected_ns, latency->budget.unwatched_ns);
    if (watched < 99 && latency->traps_ns > open_ns / 4 && !is_trigger(latency))
        sink_warn(sink_of(latency), "held-back", "Name a function that calls it.",
                  "the traps slow the program greatly while calls are timed, so it makes more "
                  "calls than are counted, perhaps many times more");
    array_each (timed, &latency->functions)
        if (timed->uncovered_calls > JUDGED_CALLS && timed->uncovered_calls > timed->calls / 10)
            sink_warn(sink_of(latency), "callers",
                      "Name a function that it calls, or one that calls it.",
                      "%s has more ways out, and more callers, than there are breakpoints: only "
                      "the calls of its busiest callers are timed",
                      timed->function.name);
}

static void tick(void *state, uint64_t time_ns)
{
    struct latency *latency = state;
    if (latency->probes.breakpoints &&
        latency->swept_exits != tasks_exits_and_execs(&latency->capture->tasks))
        probes_sweep(&latency->probes);
    latency->swept_exits = tasks_exits_and_execs(&latency->capture->tasks);
    if (time_ns > latency->told_ns + NS_PER_S)
        tell_of_timing(latency, time_ns);
    array_each (timed, &latency->functions)
        if (time_ns >= FUNCTION_SETTLING_NS && !named_function_is_found(&timed->function) &&
            !timed->has_warned && near_matches_are_ready(&timed->near))
            warn_of_absence(latency, timed, "is loaded yet; waiting for a library that has it");
}

static bool finish(void *state)
{
    struct latency *latency = state;
    uint64_t end_ns = latency->capture->output.regions->state.time_ns;
    open_calls_abandon(&latency->calls, 0, end_ns);
    tell_of_timing(latency, end_ns);
    bool are_found = true;
    array_each (timed, &latency->functions) {
        are_found &= named_function_is_found(&timed->function);
        if (!named_function_is_found(&timed->function)) {
            near_matches_complete(&timed->near);
            warn_of_absence(latency, timed, "was ever loaded");
        } else if (!timed->calls) {
            sink_warn(sink_of(latency), timed->function.name,
                      "If its calls were inlined, keep them: __attribute__((noinline))",
                      "%s: %s was never seen to be entered", timed->function.option,
                      timed->function.name);
        }
    }
    return are_found;
}

/* Opening */

static bool is_wanted(const struct run_plan *plan, struct analysis_needs *needs)
{
    needs->breakpoints = needs->call_frames = needs->held_start = true;
    needs->paused_samples |= plan->options->until_return;
    return plan->options->functions.count || plan->options->until_return;
}

static void add_function(struct latency *latency, const char *option, const char *name)
{
    array_each (timed, &latency->functions)
        if (strcmp(timed->function.name, name) == 0)
            return;
    array_push(&latency->functions, (struct timed_function){{option, name}});
}

static void *open_latency(struct analysis_host host)
{
    const struct options *options = host.capture->plan->options;
    struct breakpoints *breakpoints = host.sampler->breakpoints;
    uint64_t hit_ns = breakpoints ? breakpoints_measure_hit_ns(true) : 0;
    struct latency *latency = memory_allocate(1, sizeof *latency);
    *latency = (struct latency){host.capture,
                                {host, latency, note_found, breakpoints ? add_probe : NULL},
                                .probes = {breakpoints, &host.capture->tasks},
                                .calls = {host.capture, hit_ns ? hit_ns : UNMEASURED_HIT_NS}};
    array_each (name, &options->functions)
        add_function(latency, "--function", *name);
    if (options->until_return)
        add_function(latency, "--resume-at", options->resume_at);
    array_each (timed, &latency->functions) {
        array_push(&latency->watch.functions, &timed->function);
        timed->near = (struct near_matches){&timed->function, &host.capture->modules};
    }
    latency->wants_turns = latency->functions.count > BREAKPOINTS_OF_A_THREAD / 2;
    latency->turn = latency->wants_turns ? 0 : ALL_FUNCTIONS;
    latency->budget.weight = latency->wants_turns ? (double)latency->functions.count - 1 : 0;
    sink_inform(sink_of(latency), NOTICE_TRAP, NULL,
                "a breakpoint's trap takes %.1fus here. A call is held up by two, and its time is "
                "given without them",
                (double)latency->calls.hit_ns / NS_PER_US);
    return latency;
}

static void close_latency(void *state)
{
    struct latency *latency = state;
    function_watch_free(&latency->watch);
    array_each (timed, &latency->functions) {
        near_matches_free(&timed->near);
        named_function_free(&timed->function);
    }
    array_free(&latency->functions);
    probes_free(&latency->probes);
    open_calls_free(&latency->calls);
    free(latency);
}

static void on_mapping(void *state, const struct process *process, const struct mapping *mapping)
{
    function_watch_note_module(&((struct latency *)state)->watch, process, mapping);
}

const struct analysis_type latency_analysis = {
    is_wanted,
    open_latency,
    close_latency,
    .start = start,
    .on_mapping = on_mapping,
    .on_event = on_event,
    .on_sample = on_sample,
    .on_phase = on_phase,
    .before_drain = before_drain,
    .after_drain = after_drain,
    .tick = tick,
    .finish = finish,
};
