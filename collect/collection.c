#include "collection.h"

#include "base/os.h"
#include "base/units.h"
#include "base/version.h"
#include "control/control.h"
#include "diagnose/probe.h"
#include "target.h"

#define TICK_NS (100 * NS_PER_MS)
/* The first hotspots should not wait for a whole tick. */
#define EARLY_TICK_NS (25 * NS_PER_MS)
#define EARLY_NS (300 * NS_PER_MS)
/* After so many ticks in which nothing was collected, they come once a second. */
#define QUIET_TICKS 20
#define QUIET_CPU_NS (200 * NS_PER_US)
/* After so many in which no thread was new, they come less often too. A tick costs as much as a
 * hundred samples. */
#define STEADY_TICKS 60
#define STEADY_TICK_NS (250 * NS_PER_MS)
/* Enough to empty a full queue of callers. */
#define LAST_REQUEST_ROUNDS 10
/* A part of a flight recording lasts as long as the window, and longer so that its start costs
 * little. */
#define EXTRA_WINDOWS 4
#define MOST_EXTRA_NS (60 * NS_PER_S)
#define SHORTEST_PART_NS (500 * NS_PER_MS)

struct collection {
    struct options options;
    struct attach_list attach;
    struct strings environment;
    struct run_plan plan;
    struct run_output output;
    struct launch_extras extras;
    struct loop *loop;
    struct regions regions;
    struct target *target;
    struct control *control;

    uint64_t follows_unix_ns;
    uint64_t next_tick_ns;
    unsigned quiet_ticks, steady_ticks;
    uint32_t steady_thread_count; /* At the latest tick. */
    uint64_t quiet_cpu_ns;        /* What had been collected at the latest tick. */
    uint64_t resume_ns;           /* 0 when no resume is scheduled. */
    struct record_end end;
    bool is_finished;
};

static bool is_sampling(const struct collection *collection)
{
    return collection->regions.state.phase != PHASE_FINISHING;
}

/* Starting */

static bool open_target(struct collection *collection, struct error *error)
{
    size_t held_size = collection->output.sink->saved.size;
    collection->output.recorder =
        recorder_create(&collection->options, collection->output.sink, collection->loop);
    if (!collection->output.recorder)
        return error_no_threads(error);
    collection->target = target_open(&collection->plan, collection->output, collection->extras,
                                     collection->loop, error);
    if (!collection->target) {
        recorder_destroy(collection->output.recorder);
        collection->output.recorder = NULL;
        collection->output.sink->saved.size = held_size;
    }
    return collection->target;
}

/* The probe tries one event on one thread. Thousands of threads can still run into a limit. */
static bool fall_back(struct collection *collection, const struct error *why)
{
    const struct options *options = &collection->options;
    bool may_choose = options->mode == MODE_AUTO || options->mode == MODE_USER;
    bool used_perf = collection->plan.mode == MODE_TIMER || collection->plan.mode == MODE_HARDWARE;
    if (!may_choose || !used_perf || options->events || options->whole_system ||
        options_counter_user(options) || why->kind != ERROR_GENERAL)
        return false;
    enum mode refused = collection->plan.mode;
    struct error unused;
    /* The timer is one event where the counters are two. */
    collection->plan.mode = MODE_TIMER;
    if (refused == MODE_TIMER || !open_target(collection, &unused)) {
        collection->plan.mode = target_last_resort;
        collection->plan.with_kernel = false;
        if (!open_target(collection, &unused))
            return false;
    }
    sink_put(collection->output.sink,
             RECORD(VERDICT, verdict, refused, false, false, why->cause, why->remedy));
    sink_put(collection->output.sink, RECORD(VERDICT, verdict, collection->plan.mode, true, true));
    sink_inform(collection->output.sink, "fallback", why->remedy, "sampling with %s, because %s",
                mode_name(collection->plan.mode), why->cause);
    return true;
}

static bool choose_mode(struct collection *collection, struct error *error)
{
    struct mode_choice choice = {0};
    probe_run(&collection->options, collection->attach.pids.items, collection->attach.pids.count,
              PROBE_TO_START, &choice, &collection->output.sink->saved);
    collection->plan.mode = choice.selected;
    collection->plan.has_interpreter = choice.has_interpreter;
    collection->plan.with_kernel = choice.kernel.available && choice.selected != MODE_PTRACE;
    if (choice.selected == MODE_AUTO)
        *error = choice.refusal;
    return choice.selected != MODE_AUTO;
}

static bool begin_run(struct collection *collection, struct error *error)
{
    struct sink *sink = collection->output.sink;
    if (!result_file_commit(&sink->file, error))
        return false;
    const struct options *options = &collection->options;
    struct buffer command = {0};
    options_command_line(&command, options);
    char *host = os_host_name();
    struct record_run run = {
        .version = HOTVIEW_VERSION,
        .started_unix_ns = os_unix_time_ns() - regions_now(&collection->regions),
        .started_monotonic_ns = collection->regions.start_ns,
        .host = host,
        .cpu_count = os_cpu_count(),
        .mode = collection->plan.mode,
        .requested_mode = options->mode,
        .analysis = options->analysis,
        .has_stacks = !options->no_stacks,
        .has_kernel = collection->plan.with_kernel,
        .target_kind = options_target_kind(options),
        .command = buffer_string(&command),
        .duration_ns = options->duration_ns,
        .keep_ns = options->keep_last_ns,
        .follows_unix_ns = collection->follows_unix_ns,
    };
    target_describe(collection->target, &run);
    sink_begin_run(sink, &(struct record){.type = RECORD_RUN, .run = run});
    buffer_free(&command);
    free(host);
    return true;
}

static bool find_processes(struct collection *collection, struct error *error)
{
    bool are_found = processes_find(&collection->options, &collection->attach, error);
    if (!are_found && collection->options.keep_last_ns && error->kind == ERROR_GENERAL)
        error->kind = ERROR_NO_TARGET;
    /* Of those that the part before knew, some have ended since. */
    if (collection->follows_unix_ns)
        collection->attach.left_out_count = 0;
    return are_found;
}

static bool start(struct collection *collection, struct bytes packed, struct error *error)
{
    struct options *options = &collection->options;
    if (!options_unpack(options, packed, error) || !options_validate(options, error))
        return false;
    if (!options_has_target(options)) {
        error_fill(error, ERROR_USAGE, "there is nothing to profile");
        return error_remedy(error, "Give a target: -- COMMAND, -p PID or -a");
    }
    collection->plan.starts_paused =
        options->paused || options->resume_after_ns || options->resume_at;
    collection->resume_ns = options->resume_after_ns;
    collection->output.sink->file.role = collection->follows_unix_ns ? RESULT_LATER_PART
                                         : options->keep_last_ns     ? RESULT_FIRST_PART
                                                                     : RESULT_WHOLE;
    if (!find_processes(collection, error) || !choose_mode(collection, error) ||
        !sink_create_file(collection->output.sink, options->output, error))
        return false;
    collection->control = control_open(&collection->plan, &collection->output, collection->loop,
                                       &collection->environment, error);
    if (!collection->control || (!open_target(collection, error) && !fall_back(collection, error)))
        return false;
    control_await_target(collection->control);
    return target_start(collection->target, error) && begin_run(collection, error);
}

struct collection *collection_start(const struct record_request *request, struct loop *loop,
                                    struct sink *sink, struct error *error)
{
    struct collection *collection = memory_allocate(1, sizeof *collection);
    collection->regions.sink = sink;
    collection->plan = (struct run_plan){&collection->options, &collection->attach};
    collection->output = (struct run_output){sink, &collection->regions};
    collection->extras =
        (struct launch_extras){&collection->environment, request->columns, request->rows};
    collection->loop = loop;
    collection->follows_unix_ns = request->follows_unix_ns;
    collection->plan.launched_pid = request->launched_pid;
    if (start(collection, request->options, error))
        return collection;
    collection_destroy(collection);
    return NULL;
}

void collection_destroy(struct collection *collection)
{
    if (!collection)
        return;
    control_close(collection->control);
    target_close(collection->target);
    recorder_destroy(collection->output.recorder);
    sink_end_run(collection->output.sink);
    options_free(&collection->options);
    array_free(&collection->attach.pids);
    strings_free(&collection->environment);
    free(collection);
}

/* Changing state */

/* Brings samples and CPU time up to date, so that nothing straddles the change. */
static void change_phase(struct collection *collection, enum run_phase phase)
{
    target_drain(collection->target);
    if (!is_sampling(collection) || collection->regions.state.phase == phase)
        return;
    struct cpu_reading reading = target_read_cpu(collection->target, false);
    uint64_t now_ns = regions_now(&collection->regions);
    regions_account(&collection->regions, now_ns, reading);
    regions_set_phase(&collection->regions, now_ns, phase);
    target_set_sampling(collection->target, phase == PHASE_COLLECTING);
    collection->resume_ns = 0;
    collection->quiet_ticks = collection->steady_ticks = 0;
    collection->next_tick_ns = MIN(collection->next_tick_ns, now_ns + TICK_NS);
}

static void stop(struct collection *collection, enum end_reason reason)
{
    change_phase(collection, PHASE_FINISHING);
    collection->end = (struct record_end){collection->regions.state.time_ns, reason};
    /* Ending a program can take a moment, during which names are looked up and samples safe. */
    recorder_exchange_names(collection->output.recorder);
    sink_flush(collection->output.sink);
    control_release_target(collection->control);
    collection->end.status = target_finish(collection->target);
    collection->next_tick_ns = 0;
}

static void mark(struct collection *collection, struct record_mark mark)
{
    mark.time_ns = mark.time_ns ? regions_time(&collection->regions, mark.time_ns)
                                : regions_now(&collection->regions);
    sink_put(collection->output.sink, &(struct record){.type = RECORD_MARK, .mark = mark});
}

static bool act(struct collection *collection, const struct control_request *request,
                struct error *error)
{
    if (!is_sampling(collection))
        return request->verb == CONTROL_STOP || request->verb == CONTROL_STATUS ||
               error_set(error, "the collection has ended");
    switch (request->verb) {
    case CONTROL_PAUSE:
        change_phase(collection, PHASE_PAUSED);
        return true;
    case CONTROL_RESUME:
        change_phase(collection, PHASE_COLLECTING);
        return true;
    case CONTROL_CONTINUE_TARGET:
    case CONTROL_STOP_TARGET:
        return target_set_stopped(collection->target, request->verb == CONTROL_STOP_TARGET, error);
    case CONTROL_MARK:
        mark(collection, request->mark);
        return true;
    case CONTROL_OVERFLOW:
        sink_warn(collection->output.sink, "itt", "Instrument coarser pieces of work.",
                  "only the first 100,000 ITT tasks of a process are recorded");
        return true;
    case CONTROL_STOP:
        stop(collection, END_STOPPED);
        return true;
    default:
        return true;
    }
}

static void act_for_user(struct collection *collection, struct control_request request)
{
    struct error error;
    if (!act(collection, &request, &error) && is_sampling(collection))
        sink_inform(collection->output.sink, "command", error.remedy, "%s", error.cause);
    collection->next_tick_ns = 0;
}

void collection_obey(struct collection *collection, const struct record *command)
{
    static const struct {
        enum record_type command;
        enum control_verb verb;
    } plain[] = {
        {COMMAND_PAUSE, CONTROL_PAUSE},
        {COMMAND_RESUME, CONTROL_RESUME},
        {COMMAND_CONTINUE_TARGET, CONTROL_CONTINUE_TARGET},
        {COMMAND_STOP_TARGET, CONTROL_STOP_TARGET},
        {COMMAND_STOP, CONTROL_STOP},
    };
    struct symbolizer *symbolizer = recorder_symbolizer(collection->output.recorder);
    if (command->type == COMMAND_CANCEL_SYMBOLS ||
        (command->type == COMMAND_STOP && !is_sampling(collection))) {
        symbolizer_cancel(symbolizer);
    } else if (command->type == COMMAND_ASK_FOR_NAMES) {
        collection->plan.may_ask_for_names = true;
    } else if (command->type == COMMAND_LOOK_AT_THREADS) {
        collection->plan.thread_looks++;
        collection->next_tick_ns = 0;
    } else if (command->type == COMMAND_FETCH_CODE) {
        recorder_fetch_code(collection->output.recorder, command->fetch_code.frame);
    } else if (command->type == COMMAND_MARK) {
        act_for_user(collection, (struct control_request){CONTROL_MARK, {.name = command->text}});
    } else if (command->type == COMMAND_CONTROL && collection->control) {
        control_take_relayed(collection->control, command->text);
    } else if (command->type == COMMAND_INPUT) {
        target_send_input(collection->target, command->data);
    } else if (command->type == COMMAND_RESIZE) {
        target_resize(collection->target, command->request.columns, command->request.rows);
    }
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (plain[i].command == command->type)
            act_for_user(collection, (struct control_request){plain[i].verb});
}

/* Running */

static void wake_from_quiet(struct collection *collection)
{
    if (collection->quiet_ticks >= QUIET_TICKS)
        collection->next_tick_ns = 0;
    collection->quiet_ticks = 0;
}

/* Other analyses, triggers and a flight recorder have work to do even without samples. */
static bool may_rest(const struct collection *collection)
{
    const struct options *options = &collection->options;
    return options->analysis == ANALYSIS_HOTSPOTS && !options->resume_at && !options->pause_at &&
           !options->keep_last_ns && is_sampling(collection);
}

static uint64_t choose_next_tick(struct collection *collection, uint64_t now_ns)
{
    uint64_t cpu_ns = collection->regions.collected.cpu_ns;
    bool is_quiet = cpu_ns < collection->quiet_cpu_ns + QUIET_CPU_NS && may_rest(collection);
    collection->quiet_ticks = is_quiet ? collection->quiet_ticks + 1 : 0;
    collection->quiet_cpu_ns = cpu_ns;
    uint32_t thread_count = collection->output.sink->thread_count;
    bool is_steady = thread_count == collection->steady_thread_count && may_rest(collection);
    collection->steady_ticks = is_steady ? collection->steady_ticks + 1 : 0;
    collection->steady_thread_count = thread_count;
    if (collection->quiet_ticks >= QUIET_TICKS)
        return now_ns - now_ns % NS_PER_S + NS_PER_S;
    if (collection->steady_ticks >= STEADY_TICKS)
        return now_ns + STEADY_TICK_NS;
    return now_ns + (now_ns < EARLY_NS ? EARLY_TICK_NS : TICK_NS);
}

/* False when there was no request. */
static bool serve_control(struct collection *collection)
{
    bool has_served = false;
    struct control_request request;
    while (control_next(collection->control, collection->target, &request)) {
        struct error error;
        bool done = act(collection, &request, &error);
        control_answer(collection->control, &request, done ? NULL : &error);
        wake_from_quiet(collection);
        has_served = true;
    }
    return has_served;
}

/* A program does not wait for its marks to be read, so its last ones may still be queued. */
static void stop_after_exit(struct collection *collection)
{
    for (int round = 0; round < LAST_REQUEST_ROUNDS && serve_control(collection); round++)
        continue;
    if (is_sampling(collection))
        stop(collection, END_TARGET_EXITED);
}

/* The run's time at which -d is used up, if collection goes on. */
static uint64_t duration_deadline(const struct collection *collection, uint64_t now_ns)
{
    uint64_t limit_ns = collection->options.duration_ns;
    uint64_t left_ns = limit_ns - MIN(limit_ns, regions_collected_ns(&collection->regions, now_ns));
    return limit_ns && (!left_ns || regions_is_collecting(&collection->regions)) ? now_ns + left_ns
                                                                                 : UINT64_MAX;
}

static uint64_t data_limit(const struct collection *collection)
{
    return collection->options.data_limit ? collection->options.data_limit : DEFAULT_DATA_LIMIT;
}

/* For a flight recording. The disk holds two parts. */
static bool is_part_over(const struct collection *collection, uint64_t now_ns)
{
    uint64_t keep_ns = collection->options.keep_last_ns;
    return keep_ns && (now_ns >= keep_ns + MIN(EXTRA_WINDOWS * keep_ns, MOST_EXTRA_NS) ||
                       (now_ns >= SHORTEST_PART_NS &&
                        collection->output.sink->saved_size >= data_limit(collection) / 2));
}

static uint64_t sample(struct collection *collection, bool ticks)
{
    uint64_t deadline_ns = target_drain(collection->target);
    uint64_t now_ns = regions_now(&collection->regions);
    if (!ticks && collection->regions.kept_samples)
        wake_from_quiet(collection);
    if (ticks) {
        bool rests =
            collection->quiet_ticks >= QUIET_TICKS || collection->steady_ticks >= STEADY_TICKS;
        regions_account(&collection->regions, now_ns, target_read_cpu(collection->target, rests));
        target_tick(collection->target);
    }
    if (collection->resume_ns && now_ns >= collection->resume_ns) {
        change_phase(collection, PHASE_COLLECTING);
        collection->resume_ns = 0;
    }
    struct error error;
    if (target_has_failed(collection->target, &error)) {
        sink_put(collection->output.sink,
                 RECORD(FAILURE, failure, error.kind, error.cause, error.remedy));
        stop(collection, END_FAILED);
    } else if (collection->output.sink->has_failed) {
        stop(collection, END_FAILED);
    } else if (collection_is_full(collection->output.sink,
                                  collection->options.keep_last_ns ? UINT64_MAX
                                                                   : data_limit(collection),
                                  now_ns)) {
        stop(collection, END_STOPPED);
    } else if (target_has_ended(collection->target)) {
        stop_after_exit(collection);
    } else if (duration_deadline(collection, now_ns) <= now_ns) {
        stop(collection, END_DURATION);
    } else if (is_part_over(collection, now_ns)) {
        collection->plan.hands_over = true;
        stop(collection, END_HANDED_OVER);
    }
    deadline_ns = MIN(deadline_ns, duration_deadline(collection, now_ns));
    return MIN(deadline_ns, collection->resume_ns ? collection->resume_ns : UINT64_MAX);
}

static void finish(struct collection *collection)
{
    sink_put(collection->output.sink, &(struct record){.type = RECORD_END, .end = collection->end});
    sink_end_run(collection->output.sink);
    control_close(collection->control);
    collection->control = NULL;
    collection->is_finished = true;
}

uint64_t collection_turn(struct collection *collection)
{
    target_forward_output(collection->target);
    if (collection->is_finished) {
        recorder_exchange_names(collection->output.recorder);
        return UINT64_MAX;
    }
    serve_control(collection);
    uint64_t now_ns = regions_now(&collection->regions);
    bool ticks = now_ns >= collection->next_tick_ns;
    uint64_t deadline_ns = is_sampling(collection) ? sample(collection, ticks) : UINT64_MAX;
    if (ticks || !is_sampling(collection) || recorder_is_exchange_due(collection->output.recorder))
        recorder_exchange_names(collection->output.recorder);
    if (!is_sampling(collection)) {
        deadline_ns = UINT64_MAX;
        if (recorder_finish(collection->output.recorder)) {
            finish(collection);
            return UINT64_MAX;
        }
    }
    if (ticks) {
        collection->next_tick_ns = choose_next_tick(collection, now_ns);
        if (collection->quiet_ticks > QUIET_TICKS)
            sink_flush_unhurried(collection->output.sink);
        else
            sink_flush(collection->output.sink);
    }
    return collection->regions.start_ns + MIN(deadline_ns, collection->next_tick_ns);
}

bool collection_is_finished(const struct collection *collection)
{
    return collection->is_finished;
}
