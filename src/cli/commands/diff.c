/* hotview diff: what changed between two results. */
#include "app.h"
#include "base/os.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/commands/report_input.h"
#include "export/export.h"
#include "profile/queries/diff_stacks.h"
#include "profile/store/names.h"
#include "report/comparison.h"
#include "report/report_text.h"

#define STATUS_REGRESSION 3

enum diff_format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_MARKDOWN,
    FORMAT_SVG,
    FORMAT_HTML,
};

static const char *const format_names[] = {"text", "csv", "json", "markdown", "svg", "html", NULL};

struct diff_options {
    enum diff_format format;
    uint64_t limit;
    bool interactive;
    char *fail_over;
};

static const struct option_spec diff_options_table[] = {
    {"format", 0, OPTION_CHOICE, offsetof(struct diff_options, format), "FORMAT",
     "text, csv, json, markdown, svg or html", format_names},
    {"limit", 0, OPTION_COUNT, offsetof(struct diff_options, limit), "N", "at most N rows"},
    {"interactive", 'i', OPTION_FLAG, offsetof(struct diff_options, interactive), NULL,
     "explore the differences in the terminal"},
    {"fail-over", 0, OPTION_TEXT, offsetof(struct diff_options, fail_over), "PERCENT",
     "exit with 3 if it has grown by more than this"},
    {0},
};

static bool check_usage(const struct diff_options *options, size_t operand_count, double *percent,
                        struct error *error)
{
    if (operand_count != DIFF_SIDES) {
        error_fill(error, ERROR_USAGE, "diff compares two results");
        return error_remedy(error, "Name the earlier one first: hotview diff OLD NEW%s",
                            operand_count > DIFF_SIDES
                                ? "\nSeveral runs go between commas: OLD1,OLD2 NEW1,NEW2"
                                : "");
    }
    if (options->fail_over && !units_parse_percent(options->fail_over, percent, error)) {
        error_fill(error, ERROR_USAGE, "--fail-over: '%s' is no percentage", options->fail_over);
        return error_remedy(error, "Give one such as 5 or 2.5%%.");
    }
    return true;
}

/* A name may have a comma of its own. */
static bool open_side(struct report_input *input, const char *operand,
                      const struct filter_options *filters, struct error *error)
{
    struct strings paths = {0};
    struct os_file_status status;
    if (!os_file_status(operand, &status))
        strings_split(&paths, operand, ",\n");
    if (!paths.count)
        strings_add(&paths, operand);
    bool is_open = report_input_open(input, &paths, filters, error);
    if (is_open && filters->by_time) {
        input->run->profile->parts.count = 0;
    } else if (is_open && paths.count > 1) {
        struct filter filter;
        filter_copy(&filter, selection_filter(input->selection));
        input->run->profile->averaged_runs = paths.count;
        input->run->profile->generation++;
        selection_update(input->selection, &filter);
        filter_free(&filter);
    }
    strings_free(&paths);
    return is_open;
}

static void print_picture(const struct comparison *comparison, const char *ending)
{
    struct diff_stacks stacks = {0};
    diff_stacks_build(&stacks, &comparison->diff);
    export_find_by_name(ending)->write(
        stdout,
        &(struct export_source){stacks.selection, .comparison = comparison, .changes = &stacks});
    diff_stacks_free(&stacks);
    for (size_t side = 0; side < DIFF_SIDES; side++)
        report_print_warnings(stderr, selection_profile(comparison->diff.selections[side]), NULL);
}

static void print_comparison(struct comparison *comparison, const struct diff_options *options)
{
    for (size_t side = 0;
         options->format != FORMAT_CSV && options->format != FORMAT_JSON && side < DIFF_SIDES;
         side++)
        comparison->names[side] =
            names_create(selection_profile(comparison->diff.selections[side]),
                         options->format == FORMAT_TEXT && !os_locale_is_utf8());
    if (options->format == FORMAT_TEXT)
        comparison_print_text(comparison, options->limit);
    else if (options->format == FORMAT_CSV)
        comparison_print_csv(comparison, options->limit);
    else if (options->format == FORMAT_JSON)
        comparison_print_json(comparison, options->limit);
    else if (options->format == FORMAT_MARKDOWN)
        comparison_print_markdown(comparison, options->limit);
    else
        print_picture(comparison, options->format == FORMAT_SVG ? ".svg" : ".html");
    for (size_t side = 0; side < DIFF_SIDES; side++)
        if (comparison->names[side])
            names_destroy(comparison->names[side]);
}

static bool explore(struct report_input *inputs, const char *old_path, struct error *error)
{
    struct baseline baseline = {old_path, inputs[DIFF_OLD].selection};
    filter_copy(&baseline.new_filter, selection_filter(inputs[DIFF_NEW].selection));
    bool is_shown = view_input(&inputs[DIFF_NEW], &baseline, &(struct options){0}, error);
    filter_free(&baseline.new_filter);
    return is_shown;
}

static int run(struct invocation *invocation)
{
    const struct diff_options *options = invocation->settings;
    const struct strings *paths = &invocation->operands;
    struct error error;
    double percent = 0;
    if (!check_usage(options, paths->count, &percent, &error))
        return cli_fail(&error, STATUS_USAGE);
    struct comparison comparison = {0};
    struct report_input inputs[DIFF_SIDES] = {0};
    bool ok = true;
    for (size_t side = 0; ok && side < DIFF_SIDES; side++)
        ok = open_side(&inputs[side], paths->items[side], &invocation->filters, &error);
    ok = ok &&
         diff_build(&comparison.diff, inputs[DIFF_OLD].selection, inputs[DIFF_NEW].selection,
                    &error) &&
         (!options->fail_over ||
          diff_gate_judge(&comparison.gate, &comparison.diff, percent, &error));
    if (ok && options->interactive)
        ok = explore(inputs, paths->items[DIFF_OLD], &error);
    else if (ok)
        print_comparison(&comparison, options);
    /* A build's log must say why it failed, wherever the output went. */
    if (ok && comparison.gate.has_regressed &&
        (options->format != FORMAT_TEXT || options->interactive))
        report_print_wrapped(stderr, "hotview: ", comparison.gate.verdict);
    diff_free(&comparison.diff);
    for (size_t side = 0; side < DIFF_SIDES; side++)
        report_input_close(&inputs[side]);
    int status = ok ? cli_finish_output("the output") : cli_fail(&error, STATUS_FAILURE);
    return !status && comparison.gate.has_regressed ? STATUS_REGRESSION : status;
}

static const struct explained examples[] = {
    {"hotview diff old.hv new.hv", "what changed?"},
    {"hotview diff old.hv new.hv -i", "the same, to explore"},
    {"hotview diff a.hv,b.hv c.hv,d.hv --fail-over 5", "a gate for a build"},
    {0},
};

const struct subcommand subcommand_diff = {
    .name = "diff",
    .synopsis = "OLD[,OLD...] NEW[,NEW...] [OPTIONS] [FILTERS]",
    .summary = "compare two saved results, function by function",
    .details = "Filters apply to both. A change that sampling alone could well have made is\n"
               "marked as noise. Several runs on a side are averaged, and --fail-over then\n"
               "goes by how much they differ among themselves.",
    .examples = examples,
    .tables = {diff_options_table, filter_options_table},
    .settings_size = sizeof(struct diff_options),
    .run = run,
};
