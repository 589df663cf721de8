/* hotview view: a saved result in the terminal front end. */
#include "app.h"
#include "cli/cli.h"
#include "profile/filter_options.h"
#include "run/symbol_dirs.h"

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

/* The screen fills while the result is read, unless filters need its names first. */
static bool show(const struct strings *paths, const struct filter_options *filter_options,
                 const struct options *options, struct error *error)
{
    const char *path = paths->count ? paths->items[0] : NULL;
    bool is_filtered = has_filters(filter_options);
    struct run *run = is_filtered ? run_load_file(path, &filter_options->symbol_dirs, error)
                                  : run_open_file(path, error);
    struct filter filter = {0};
    bool shown = run && (!is_filtered ||
                         (symbol_dirs_apply(run->profile, &filter_options->symbol_dirs, error) &&
                          filter_from_options(&filter, run->profile, filter_options, error)));
    if (shown)
        shown = app_run_saved(run, &filter, options, error);
    else
        run_close(run);
    filter_free(&filter);
    return shown;
}

static int run_view(int argc, char **argv)
{
    struct filter_options filter_options = {0};
    struct options options = {0};
    struct strings paths = {0};
    struct error error;
    int status;
    if (cli_parse(&subcommand_view, argc, argv, (void *[]){&filter_options, &options}, &paths,
                  &status) &&
        !show(&paths, &filter_options, &options, &error))
        status = cli_fail(&error, STATUS_FAILURE);
    option_table_reset(filter_options_table, &filter_options);
    options_free(&options);
    strings_free(&paths);
    return status;
}

const struct subcommand subcommand_view = {
    .name = "view",
    .synopsis = "[FILE...] [FILTERS]",
    .summary = "Explore a saved result in the terminal",
    .details =
        "Without FILE, the newest result in this folder. Each filter is a zoom that Esc undoes.",
    .tables = {filter_options_table, view_options_table},
    .run = run_view,
};
