/* `hotview events`: the names that -e takes, here or on a server. */
#include "base/os.h"
#include "base/text.h"
#include "cli/cli.h"
#include "report/report_table.h"
#include "report/report_text.h"
#include "run/event_search.h"
#include "run/remote/link.h"

#define WAIT_MS 100
#define NAME_COLUMNS 30

struct events_settings {
    struct options options;
    enum report_format format;
};

static const struct option_spec events_options[] = {
    OPTIONS_FOR_REMOTE,
    {"format", 0, OPTION_CHOICE, offsetof(struct events_settings, format), "FORMAT",
     "text, csv or json", report_format_names},
    {0},
};

/* On a terminal, a long name has its description on the next line. */
static void print_text(const struct record_listed_event *event)
{
    struct buffer lead = {0};
    text_append_safe(&lead, event->name);
    int width = text_width(event->name);
    if (*event->description && width + 2 > NAME_COLUMNS && os_is_terminal(stdout)) {
        puts(buffer_string(&lead));
        lead.size = 0;
        width = 0;
    }
    if (*event->description)
        buffer_format(&lead, "%*s", MAX(NAME_COLUMNS - width, 2), "");
    report_print_wrapped(stdout, buffer_string(&lead), event->description);
    buffer_free(&lead);
}

static void print_table(const struct event_matches *matches, enum report_format format)
{
    static const char *const keys[] = {"name", "kind", "description", "code"};
    struct report_table table = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        report_table_column(&table, keys[i], NULL, REPORT_WORDS);
    array_each (event, &matches->all) {
        report_table_text(&table, (*event)->name);
        report_table_text(&table, (*event)->kind);
        report_table_text(&table, (*event)->description);
        report_table_text(&table, (*event)->code);
    }
    struct json json = {.out = stdout};
    if (format == REPORT_CSV) {
        report_table_print_csv(stdout, &table);
    } else {
        json_begin_object(&json, NULL);
        report_table_put_json(&json, "events", &table);
        json_end_object(&json);
    }
    report_table_free(&table);
}

static int print_matches(const struct run *run, const char *words, enum report_format format)
{
    struct event_matches matches = {0};
    event_search(run, words, &matches);
    if (format != REPORT_TEXT)
        print_table(&matches, format);
    else
        array_each (event, &matches.all)
            print_text(*event);
    int status = cli_finish_output("the events");
    struct error error;
    if (!matches.all.count && *words) {
        error_fill(&error, ERROR_GENERAL, "no event has '%s' in its name or description", words);
        status = cli_fail(&error, STATUS_FAILURE);
    }
    const struct record_failure *lack = event_search_lack(run);
    if (lack) {
        error_fill(&error, ERROR_GENERAL, "the CPU's own events are not listed: %s", lack->cause);
        error_fill_remedy(&error, "%s", lack->remedy);
        cli_fail(&error, status);
    }
    array_free(&matches.all);
    return status;
}

static int run_events(struct invocation *invocation)
{
    const struct events_settings *settings = invocation->settings;
    struct link *link = NULL;
    struct error error;
    if (!cli_check_remote(&settings->options, &error) ||
        !link_reach(&link, &settings->options, &error))
        return cli_fail(&error, STATUS_FAILURE);
    struct run *run = run_open_live(link);
    run_command(run, COMMAND_LIST_EVENTS);
    while (!run->events.generation && run_is_live(run) && !os_stop_request_count())
        run_pump(run, WAIT_MS, WAIT_MS);

    struct buffer words = {0};
    array_each (word, &invocation->operands)
        buffer_format(&words, "%s%s", words.size ? " " : "", *word);
    int status = run->events.generation
                     ? print_matches(run, buffer_string(&words), settings->format)
                 : run->failed ? cli_fail(&run->failure, STATUS_FAILURE)
                               : STATUS_FAILURE;
    buffer_free(&words);
    run_close(run);
    link_close(link);
    return status;
}

static const struct explained examples[] = {
    {"hotview events l3 miss", "search this CPU's events"},
    {0},
};

const struct subcommand subcommand_events = {
    .name = "events",
    .synopsis = "[WORD...] [--host [USER@]HOST] [--format text|csv|json]",
    .summary = "list or search the events that -e takes",
    .details = "It lists the events that have every WORD in their name or description, and\n"
               "exits with 1 if there is none. The vendor's names come from the machine's perf.",
    .examples = examples,
    .tables = {events_options},
    .settings_size = sizeof(struct events_settings),
    .run = run_events,
};
