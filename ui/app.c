#include "app.h"

#include "actions.h"
#include "base/os.h"
#include "base/text.h"
#include "chrome.h"
#include "export/export.h"
#include "run/remote/link.h"
#include "run/results.h"
#include "stream/result_file.h"
#include "toolkit/script.h"
#include "toolkit/term.h"

/* Numbers that change faster cannot be read, and would fill a slow link. */
#define SAMPLES_PERIOD_NS (500 * NS_PER_MS)
#define ENGINE_PERIOD_NS (250 * NS_PER_MS)
#define ANSWER_PERIOD_NS (25 * NS_PER_MS)
#define IDLE_WAIT_NS NS_PER_S
#define LONGEST_HOLD_NS (6 * NS_PER_S)
#define UNATTENDED_NS (60 * NS_PER_S)
#define PUMP_BUDGET_MS 100
/* Updates take one part in the first of these of the time. Where that would make them rarer than
 * the period, they take up to one part in the second. */
#define USUAL_UPDATE_DUTY 50
#define UPDATE_DUTY 10
#define PATIENT_PERIOD_NS (5 * NS_PER_S)

struct app {
    struct session *session;
    struct options options;
    struct link *link; /* NULL while the engine is on this machine. */
    struct canvas canvas;
    FILE *script;
    bool can_configure; /* A refused start leads to the pane, rather than out. */
    bool needs_drawing;
    bool is_behind; /* The last pump left records unread. */
    bool is_out_of_order;
    bool was_told_to_stop;
    uint64_t updated_ns;
    uint64_t update_start_cpu_ns; /* 0 once the update has been drawn. */
    uint64_t update_cost_ns;
    uint64_t key_ns;
    uint64_t ordered_ns;
    struct strings saved_paths;
    char *named_output;    /* What the user last gave as -o, */
    char *numbered_output; /* and what it has become. */
    char *exported_path;
    struct error late_failure; /* Told again once the screen is gone. */
};

/* Running again must not push the results before it out of existence. */
static void number_output(struct app *app)
{
    const char *output = app->options.output;
    struct os_file_status status;
    if (!output || export_find_by_name(output) || !os_file_status(output, &status) ||
        !status.is_regular)
        return;
    if (!app->numbered_output || strcmp(output, app->numbered_output) != 0)
        memory_replace_string(&app->named_output, output);
    free(app->numbered_output);
    app->numbered_output = result_file_next_name(app->named_output);
    memory_replace_string(&app->options.output, app->numbered_output);
}

static void end_session(struct app *app)
{
    const struct session *session = app->session;
    if (!session->is_saved && session->run->started) {
        if (session->run->failed)
            app->late_failure = session->run->failure;
        if (session->run->path)
            strings_add(&app->saved_paths, session->run->path);
        number_output(app);
    }
    session_destroy(app->session);
}

static void begin_session(struct app *app, struct run *run)
{
    if (app->session)
        end_session(app);
    struct area screen = term_begin_frame(&app->canvas);
    app->session = session_create(run, &app->options);
    app->session->columns = screen.width;
    app->session->rows = screen.height - CHROME_ROWS;
    app->needs_drawing = true;
    app->updated_ns = 0;
}

/* ssh has the terminal meanwhile, to ask for a password or about a host's key. */
static bool reach_engine(struct app *app, struct error *error)
{
    bool connects = link_is_needed(app->link, &app->options);
    if (connects)
        term_lend();
    bool is_reached = link_reach_any(&app->link, &app->options, error);
    if (connects)
        term_take_back();
    return is_reached;
}

static void refuse(struct app *app, const struct error *error)
{
    app->session->run->failed = true;
    app->session->run->failure = *error;
}

static void begin_live(struct app *app, bool start)
{
    /* The engine before must be gone, so that its target is free. */
    if (app->session)
        end_session(app);
    app->session = NULL;
    struct error error;
    bool is_reached = reach_engine(app, &error);
    begin_session(app, run_open_live(app->link));
    app->can_configure |= !start && is_reached;
    if (!is_reached)
        refuse(app, &error);
    if (start && is_reached)
        session_request(app->session, COMMAND_START, NULL);
    else if (app->can_configure)
        view_show(app->session, &view_configure, (struct subject){0});
}

static void open_result(struct app *app)
{
    struct error error;
    struct run *run = run_open_file(app->session->sequel_path, &error);
    app->session->sequel = SEQUEL_NONE;
    if (!run) {
        session_say(app->session, INK_BAD, "%s", error.cause);
        return;
    }
    begin_session(app, run);
    link_close(app->link);
    app->link = NULL;
}

/* A flight recording is opened afresh now and then, or following it would fill the memory. */
static void renew_window(struct app *app)
{
    const struct session *session = app->session;
    if (!run_is_following(session->run) || !session->run->feed->is_stale ||
        os_monotonic_ns() < app->key_ns + UNATTENDED_NS)
        return;
    struct error unused;
    const struct view_type *tab = session->views.tab;
    struct run *run = run_open_file(session->run->path, &unused);
    if (run) {
        begin_session(app, run);
        app->session->views.tab = tab;
    }
}

/* False when it is time to leave. */
static bool follow_sequel(struct app *app)
{
    const struct session *session = app->session;
    bool is_writing = !session->is_saved && session->run->started && !session->run->finished;
    if (is_writing || !session->sequel)
        return true;
    if (session->sequel == SEQUEL_QUIT)
        return false;
    app->can_configure = true;
    if (session->sequel == SEQUEL_OPEN_RESULT) {
        open_result(app);
        return true;
    }
    bool runs_again = session->sequel == SEQUEL_RUN_AGAIN;
    const struct view_type *tab = session->views.tab;
    begin_live(app, runs_again);
    if (runs_again && !app->session->run->failed)
        app->session->views.tab = tab;
    return true;
}

/* The configure pane shows a refusal itself. False when there is no pane to go back to. */
static bool survive_refusal(struct app *app, struct error *error)
{
    struct session *session = app->session;
    if (!session->run->failed || session->run->started || session->views.pushed.count)
        return true;
    *error = session->run->failure;
    if (!app->can_configure)
        return false;
    begin_live(app, false);
    if (!app->session->run->failed)
        refuse(app, error);
    return true;
}

static uint64_t next_update_ns(struct app *app)
{
    struct session *session = app->session;
    if (!session->run->feed || session->is_frozen)
        return UINT64_MAX;
    if (app->is_behind || (session->is_saved && !run_is_following(session->run)))
        return 0;
    bool is_early = session->status.elapsed_ns < NS_PER_S && !session->run->finished;
    uint64_t period_ns = SAMPLES_PERIOD_NS;
    bool awaits_first_rows = is_early && session->run->started && !session->status.samples;
    if (app->updated_ns < session->expects_answer_until_ns || awaits_first_rows || session->sequel)
        period_ns = ANSWER_PERIOD_NS;
    else if (is_early || view_current(session)->type->follows_engine)
        period_ns = ENGINE_PERIOD_NS;
    if (period_ns == SAMPLES_PERIOD_NS)
        period_ns = MIN(MAX(period_ns, app->update_cost_ns * USUAL_UPDATE_DUTY), PATIENT_PERIOD_NS);
    return app->updated_ns + MAX(period_ns, app->update_cost_ns * UPDATE_DUTY);
}

static void export_when_finished(struct app *app)
{
    struct session *session = app->session;
    if (!session->export_path || !session->run->started || !session->run->finished)
        return;
    if (export_whole(session->profile, session->options->frames, session->export_path,
                     &app->late_failure))
        memory_replace_string(&app->exported_path, session->export_path);
    else
        session_say(session, INK_BAD, "%s", app->late_failure.cause);
    free(session->export_path);
    session->export_path = NULL;
}

static void update(struct app *app)
{
    struct session *session = app->session;
    uint64_t generation = session->profile->generation;
    size_t state_count = session->profile->states.count;
    uint64_t start_ns = os_monotonic_ns();
    uint32_t budget_ms = (uint32_t)MAX(PUMP_BUDGET_MS, 2 * app->update_cost_ns / NS_PER_MS);
    bool changed = run_pump(session->run, 0, budget_ms);
    app->updated_ns = os_monotonic_ns();
    app->is_behind = app->updated_ns - start_ns >= budget_ms * NS_PER_MS;
    struct view *view = view_current(session);
    view->is_stale |= view->type->follows_engine;
    app->needs_drawing |= changed;
    if (!changed)
        return;

    export_when_finished(app);
    if (state_count != session->profile->states.count)
        session->expects_answer_until_ns = 0;
    app->update_start_cpu_ns = os_thread_cpu_ns();
    if (generation != session->profile->generation || !session->run->feed) {
        session_update(session);
        /* The order of the first samples is chance, and no order is kept for long. */
        app->is_out_of_order =
            (!session->is_saved || run_is_following(session->run)) &&
            session->status.elapsed_ns > TABLE_HOLD_NS &&
            start_ns < MIN(app->key_ns + TABLE_HOLD_NS, app->ordered_ns + LONGEST_HOLD_NS);
        app->ordered_ns = app->is_out_of_order ? app->ordered_ns : start_ns;
        view_mark_all_stale(session, app->is_out_of_order);
    }
    if (session->run->started)
        view_refresh(view);
}

static void expire(struct app *app, uint64_t now_ns)
{
    struct session *session = app->session;
    if (session->message && now_ns > session->message_until_ns) {
        free(session->message);
        session->message = NULL;
        app->needs_drawing = true;
    }
    if (app->is_out_of_order && !session->is_frozen && now_ns > app->key_ns + TABLE_HOLD_NS) {
        view_mark_all_stale(session, false);
        app->is_out_of_order = false;
        app->needs_drawing = true;
    }
}

/* Samples cannot be asked about before the run has started. */
static struct view *ready_view(struct session *session)
{
    for (;;) {
        struct view *view = view_current(session);
        if (!session->run->started && !view->type->is_full_screen)
            return NULL;
        view_refresh(view);
        if (view == view_current(session))
            return view;
    }
}

static void draw(struct app *app, struct view *view)
{
    struct session *session = app->session;
    struct area screen = term_begin_frame(&app->canvas);
    if (screen.width != session->columns || screen.height - CHROME_ROWS != session->rows) {
        session->columns = screen.width;
        session->rows = screen.height - CHROME_ROWS;
        if (session_launched_program_runs(session))
            session_request(session, COMMAND_RESIZE, NULL);
    }
    if (!view || !view->type->is_full_screen)
        header_draw(session, &screen);
    footer_draw(session, &screen);
    if (view)
        view->type->draw(view, screen);
    if (session->dialog.answer)
        dialog_draw(&session->dialog, screen);
    term_show(&app->canvas);
    app->needs_drawing = false;
}

static struct input read_input(struct app *app, uint64_t now_ns)
{
    uint64_t until_ns = MIN(next_update_ns(app), now_ns + IDLE_WAIT_NS);
    bool is_reading =
        app->session->is_saved && app->session->run->feed && !run_is_following(app->session->run);
    if (app->was_told_to_stop) {
        os_sleep_ns(ANSWER_PERIOD_NS);
        return (struct input){0};
    }
    if (app->script && !is_reading)
        return script_read(app->script, &app->canvas);
    return term_read(until_ns > now_ns ? (int)((until_ns - now_ns) / NS_PER_MS) + 1 : 0);
}

static void handle(struct app *app, struct input input)
{
    struct session *session = app->session;
    app->needs_drawing = true;
    if (input.key == INPUT_RESIZE)
        return;
    int clicked = input.key == INPUT_CLICK ? canvas_key_at(&app->canvas, input.x, input.y) : 0;
    if (clicked)
        input = (struct input){.key = clicked, .is_clicked = true};
    app->key_ns = os_monotonic_ns();
    free(session->message);
    session->message = NULL;
    actions_handle(session, input);
}

static bool loop(struct app *app, struct error *error)
{
    unsigned stop_requests = 0;
    while (follow_sequel(app)) {
        renew_window(app);
        uint64_t now_ns = os_monotonic_ns();
        if (now_ns >= next_update_ns(app))
            update(app);
        if (!survive_refusal(app, error))
            return false;
        expire(app, now_ns);
        struct view *view = ready_view(app->session);
        view_free_closed(app->session);
        if (app->needs_drawing)
            draw(app, view);
        /* With the drawing, since a pane builds what it shows when it is drawn. */
        if (app->update_start_cpu_ns)
            app->update_cost_ns = os_thread_cpu_ns() - app->update_start_cpu_ns;
        app->update_start_cpu_ns = 0;
        if (app->session->sequel && app->session->run->finished)
            continue;

        struct input input = read_input(app, os_monotonic_ns());
        if (input.key == INPUT_CLOSED || os_stop_request_count() != stop_requests) {
            stop_requests = os_stop_request_count();
            app->was_told_to_stop = true;
            session_end(app->session, SEQUEL_QUIT);
        } else if (input.key) {
            handle(app, input);
        }
    }
    return true;
}

static bool run_to_end(struct app *app, struct error *error)
{
    app->script = script_open();
    bool succeeded = loop(app, error);
    term_close();
    end_session(app);
    link_close(app->link);
    if (*app->late_failure.cause) {
        fputs("hotview: ", stderr);
        text_print_safe(stderr, app->late_failure.cause);
        fputc('\n', stderr);
    }
    array_each (path, &app->saved_paths)
        results_tell_where(*path, "To see it again");
    if (app->exported_path)
        results_tell_of_export(app->exported_path);
    free(app->exported_path);
    free(app->named_output);
    free(app->numbered_output);
    if (app->script)
        fclose(app->script);
    strings_free(&app->saved_paths);
    canvas_free(&app->canvas);
    options_free(&app->options);
    return succeeded;
}

static bool open_app(struct app *app, const struct options *options, struct error *error)
{
    os_catch_stop_requests();
    if (!term_open(error))
        return false;
    options_copy(&app->options, options);
    return true;
}

bool app_run_live(const struct options *options, struct error *error)
{
    struct app app = {0};
    if (!open_app(&app, options, error))
        return false;
    begin_live(&app, options_has_target(options));
    return run_to_end(&app, error);
}

bool app_run_saved(struct run *run, const struct filter *filter, const struct baseline *baseline,
                   const struct options *options, struct error *error)
{
    struct app app = {0};
    if (!open_app(&app, options, error)) {
        run_close(run);
        return false;
    }
    begin_session(&app, run);
    filter_copy(&app.session->filter, filter);
    app.session->baseline = baseline;
    if (baseline)
        view_show(app.session, &view_diff, (struct subject){0});
    return run_to_end(&app, error);
}
