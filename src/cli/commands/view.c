/* hotview view: a saved result in the terminal front end. */
#include "app.h"
#include "cli/cli.h"
#include "cli/commands/report_input.h"

static const struct option_spec view_options_table[] = {
    {"source-dir", 0, OPTION_LIST, offsetof(struct options, source_dirs), "DIR|OLD=NEW",
     "where the source has moved to", NULL},
    {0},
};

static bool has_filters(const struct filter_options *options)
{
    struct strings arguments = {0};
    option_table_arguments(filter_options_table, options, &arguments);
    bool has_any = arguments.count > 0;
    strings_free(&arguments);
    return has_any;
}

bool view_input(struct report_input *input, const struct baseline *baseline,
                const struct options *options, struct error *error)
{
    struct run *run = input->run;
    struct filter filter;
    filter_copy(&filter, selection_filter(input->selection));
    selection_destroy(input->selection);
    *input = (struct report_input){0};
    bool shown = app_run_saved(run, &filter, baseline, options, error);
    filter_free(&filter);
    return shown;
}

/* The screen fills while a result is read, unless filters or merging need all of it first. */
static bool show(const struct strings *paths, const struct filter_options *filter_options,
                 const struct options *options, struct error *error)
{
    if (paths->count <= 1 && !has_filters(filter_options)) {
        struct run *run = run_open_file(paths->count ? paths->items[0] : NULL, error);
        return run && app_run_saved(run, &(struct filter){0}, NULL, options, error);
    }
    struct report_input input = {0};
    bool shown = report_input_open(&input, paths, filter_options, error) &&
                 view_input(&input, NULL, options, error);
    report_input_close(&input);
    return shown;
}

static int run_view(struct invocation *invocation)
{
    const struct options *options = invocation->settings;
    struct error error;
    bool ok = cli_check_settings(options, &error) &&
              show(&invocation->operands, &invocation->filters, options, &error);
    return ok ? 0 : cli_fail(&error, STATUS_FAILURE);
}

static const struct explained examples[] = {
    {"hotview view", "the newest result here"},
    {"hotview view perf.data", "a file of perf"},
    {"hotview view run.hv --time 60-120", "its second minute"},
    {0},
};

const struct subcommand subcommand_view = {
    .name = "view",
    .synopsis = "[FILE...] [FILTERS]",
    .summary = "explore a saved result in the terminal",
    .details = "Without FILE, the newest result in this folder; several open as one.\n"
               "Each filter is a zoom that Esc undoes.",
    .examples = examples,
    .tables = {filter_options_table, view_options_table},
    .settings_size = sizeof(struct options),
    .run = run_view,
};
