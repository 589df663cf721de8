/* `hotview record`, and `hotview` with no command. */
#include "app.h"
#include "base/os.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/commands/output_name.h"
#include "cli/flight/flight_recorder.h"
#include "cli/progress.h"
#include "export/export.h"
#include "report/report_text.h"
#include "run/remote/link.h"
#include "run/results.h"
#include "run/run.h"

#define WAIT_MS 50
#define PUSHED_KEEP_NS (60 * NS_PER_S)

/* The first request ends collection, and the next gives up on lines that are still outstanding. */
int record_run_for(const struct options *options, struct run_user user)
{
    struct link *link = NULL;
    struct error error;
    if (!(user.takes_several_hosts ? link_reach_any : link_reach)(&link, options, &error))
        return cli_fail(&error, STATUS_CANNOT_COLLECT);
    struct run *run = run_open_live(link);
    run_request(run, COMMAND_START, options, (struct record_request){0});
    unsigned stop_requests = 0;
    while (!run->finished && (run->started || !run->failed)) {
        for (; stop_requests < os_stop_request_count(); stop_requests++)
            run_command(run, COMMAND_STOP);
        run_pump(run, user.follows_records ? os_signal_wait_ms : WAIT_MS, WAIT_MS);
        if (run->started && user.step)
            user.step(run, user.context);
    }
    int status = run->started ? user.finish(run, user.context) : 0;
    if (run->failed)
        status = cli_fail(&run->failure, STATUS_CANNOT_COLLECT);
    run_close(run);
    link_close(link);
    return status;
}

struct recording {
    struct progress progress;
    const char *export_path; /* May be NULL. */
};

static void show_progress(struct run *run, void *recording)
{
    progress_show(&((struct recording *)recording)->progress, run);
}

static int summarise(struct run *run, void *context)
{
    struct recording *recording = context;
    enum frames frames = recording->progress.options->frames;
    struct error error;
    progress_end(&recording->progress);
    fputc('\n', stderr);
    summary_print(stderr, run->profile, frames);
    if (!run->failed && run->path) {
        fputc('\n', stderr);
        results_tell_where(run->path, "To explore it");
        output_name_explain(run->path);
    }
    if (recording->export_path &&
        !export_whole(run->profile, frames, recording->export_path, &error))
        return cli_fail(&error, STATUS_CANNOT_COLLECT);
    if (recording->export_path)
        results_tell_of_export(recording->export_path);
    return (int)run->profile->end.status;
}

/* With -o flame.svg, the result gets its usual name, and is exported at the end. */
static int record_collect(const struct options *options)
{
    if (options->keep_last_ns)
        return flight_recorder_run(options);
    const char *export_path = export_find_by_name(options->output) ? options->output : NULL;
    struct error error;
    if (export_path && !export_check_destination(export_path, &error))
        return cli_fail(&error, STATUS_CANNOT_COLLECT);
    FILE *fifo = output_name_await_reader(options->output);
    os_catch_stop_requests();
    struct options own = *options;
    own.output = export_path ? NULL : options->output;
    int status = record_run_for(&own, (struct run_user){show_progress, summarise,
                                                        &(struct recording){{&own}, export_path},
                                                        true, true});
    if (fifo)
        fclose(fifo);
    return status;
}

bool record_has_terminal(void)
{
    return os_is_terminal(stdin) && os_is_terminal(stdout);
}

int record_watch(const struct options *options)
{
    struct error error;
    if (!record_has_terminal() || options->keep_last_ns)
        return record_collect(options);
    return app_run_live(options, &error) ? 0 : cli_fail(&error, STATUS_CANNOT_COLLECT);
}

/* "hotview --host web-3 doctor" would look for a program of that name. */
static bool check_order(const struct invocation *invocation, struct error *error)
{
    const struct subcommand *const misplaced[] = {&subcommand_record, &subcommand_demo,
                                                  &subcommand_doctor, &subcommand_report};
    char **argv = invocation->argv;
    int argc = invocation->argc, first = argc - (int)invocation->operands.count;
    if (first == argc || strcmp(argv[first - 1], "--") == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(misplaced); i++) {
        if (strcmp(argv[first], misplaced[i]->name) != 0)
            continue;
        struct buffer command = {0};
        for (int word = 1; word < argc; word++) {
            buffer_append_string(&command, word == first ? "" : " ");
            if (word != first)
                strings_quote(&command, argv[word]);
        }
        error_fill(error, ERROR_USAGE, "%s must come before the options", argv[first]);
        error_fill_remedy(error, "hotview %s%s", argv[first], buffer_string(&command));
        buffer_free(&command);
        return false;
    }
    return true;
}

/* The operands are the command to launch. */
static int check_and(int (*act)(const struct options *), struct invocation *invocation)
{
    struct options *options = invocation->settings;
    struct error error;
    const struct strings *words = &invocation->operands;
    /* As perf's users give the time: -p PID -- sleep 5 */
    bool is_timer = options_has_target(options) && !options->duration_ns && words->count == 2 &&
                    strcmp(words->items[0], "sleep") == 0 &&
                    units_parse_duration(words->items[1], &options->duration_ns, &error);
    if (!is_timer)
        options->command = *words;
    /* It is the flight recorder that keeps the memory bounded. */
    if (options->push && !options->keep_last_ns)
        options->keep_last_ns = PUSHED_KEEP_NS;
    return options_validate(options, &error) && cli_check_settings(options, &error)
               ? act(options)
               : cli_fail(&error, STATUS_USAGE);
}

static int run_record(struct invocation *invocation)
{
    return check_and(record_collect, invocation);
}

static int run_live(struct invocation *invocation)
{
    struct error error;
    return check_order(invocation, &error) ? check_and(record_watch, invocation)
                                           : cli_fail(&error, STATUS_USAGE);
}

#define TARGET_SYNOPSIS "[OPTIONS] -- COMMAND [ARG...] | -p PID,...|NAME | -a"

static const struct explained examples[] = {
    {"hotview record -- ./bench", "a program, to its end"},
    {"hotview record -d 10 -p nginx", "a running one, for 10 s"},
    {"hotview record -o flame.svg -- ./bench", "straight to a flame graph"},
    {"hotview record --keep-last 60s -p shop", "for days, to catch a spike"},
    {0},
};

const struct subcommand subcommand_record = {
    .name = "record",
    .synopsis = TARGET_SYNOPSIS,
    .summary = "collect without the UI, and print a summary",
    .details = "A launched program keeps its standard streams, and record exits with its status.\n"
               "Ctrl-C stops collecting and keeps the result.",
    .examples = examples,
    .tables = {options_table},
    .takes_command = true,
    .settings_size = sizeof(struct options),
    .run = run_record,
};

static const struct explained live_examples[] = {
    {"hotview", "choose a target from a list"},
    {"hotview triage", "what is wrong with this machine?"},
    {"hotview -- ./server --port 8080", "launch a program, and watch it"},
    {"hotview -p nginx", "attach to one, by name or PID"},
    {"hotview --analysis threading -p 4121", "what does it wait for?"},
    {"hotview --analysis memory -p 4121", "why does it grow?"},
    {"hotview --host deploy@web-3", "the same on a server, over ssh"},
    {"hotview run.hv", "open a saved result"},
    {0},
};

const struct subcommand subcommand_live = {
    .name = "",
    .synopsis = TARGET_SYNOPSIS,
    .summary = "watch hotspots live",
    .examples = live_examples,
    .tables = {options_table},
    .takes_command = true,
    .settings_size = sizeof(struct options),
    .run = run_live,
};
