/* hotview diff: what changed between two results. */
#include "profile/diff.h"
#include "base/os.h"
#include "cli/cli.h"
#include "cli/report_input.h"
#include "cli/report_json.h"
#include "cli/report_table.h"
#include "cli/report_text.h"
#include "cli/view.h"
#include "profile/names.h"

#define TEXT_ROWS 30
#define NAME_COLUMNS 60

struct diff_options {
    enum report_format format;
    uint64_t limit;
    bool interactive;
};

static const struct option_spec diff_options_table[] = {
    {"format", 0, OPTION_CHOICE, offsetof(struct diff_options, format), "FORMAT",
     "text, csv or json", report_format_names},
    {"limit", 0, OPTION_COUNT, offsetof(struct diff_options, limit), "N", "at most N rows"},
    {"interactive", 'i', OPTION_FLAG, offsetof(struct diff_options, interactive), NULL,
     "explore the differences in the terminal"},
    {0},
};

static const char *const side_names[DIFF_SIDES] = {"old", "new"};

struct comparison {
    struct report_input inputs[DIFF_SIDES];
    struct diff diff;
    struct measure unit; /* Of the diff's amounts. */
};

static void add_columns(struct report_table *table, const struct measure *unit)
{
    report_table_column(table, "function", "Function", REPORT_WORDS);
    report_table_column(table, "module", "Module", REPORT_WORDS);
    report_table_weight_column(table, "old_self", "Old", unit, true);
    report_table_weight_column(table, "new_self", "New", unit, true);
    report_table_weight_column(table, "delta", "Change", unit, true);
    array_last(&table->columns)[0].is_signed = array_last(&table->columns)[-1].is_signed = true;
    report_table_weight_column(table, "old_total", NULL, unit, true);
    report_table_weight_column(table, "new_total", NULL, unit, true);
    report_table_column(table, "noise", "noise", REPORT_FLAG);
    report_table_column(table, "share_noise", NULL, REPORT_FLAG);
}

/* `names` is NULL for a format that has room for whole names. */
static void add_row(struct report_table *table, const struct profile *profile, struct names *names,
                    const struct diff_row *row)
{
    uint32_t function = row->sides[diff_named_by(row)].function;
    report_table_text(table, names ? names_label(names, function, NAME_COLUMNS)
                                   : profile->functions.items[function].name);
    report_table_text(table, profile_module_of(profile, function)->name);
    for (size_t side = 0; side < DIFF_SIDES; side++) {
        report_table_number(table, (double)row->sides[side].self);
        report_table_number(table, row->sides[side].self_percent);
    }
    report_table_number(table, row->change);
    report_table_number(table, row->percent_change);
    for (size_t side = 0; side < DIFF_SIDES; side++) {
        report_table_number(table, (double)row->sides[side].total);
        report_table_number(table, row->sides[side].total_percent);
    }
    report_table_number(table, row->is_noise);
    report_table_number(table, row->share_is_noise);
}

static void fill_table(struct report_table *table, const struct comparison *comparison,
                       const struct diff_options *options)
{
    bool is_text = options->format == REPORT_TEXT;
    size_t limit = options->limit ? options->limit : is_text ? TEXT_ROWS : SIZE_MAX;
    struct names *names[DIFF_SIDES] = {0};
    for (size_t side = 0; is_text && side < DIFF_SIDES; side++)
        names[side] = names_create(comparison->inputs[side].run->profile, !os_locale_is_utf8());
    add_columns(table, &comparison->unit);
    array_each (row, &comparison->diff.rows) {
        enum diff_side side = diff_named_by(row);
        if (is_text && !row->sides[DIFF_OLD].self && !row->sides[DIFF_NEW].self)
            continue;
        if (report_table_rows(table) < limit)
            add_row(table, comparison->inputs[side].run->profile, names[side], row);
        else
            table->rows_left_out++;
    }
    for (size_t side = 0; side < DIFF_SIDES; side++)
        names_destroy(names[side]);
}

static void print_text(const struct comparison *comparison, const struct report_table *table)
{
    const struct diff_row *whole = &comparison->diff.whole;
    for (size_t side = 0; side < DIFF_SIDES; side++) {
        fputs(side == DIFF_OLD ? "Old: " : "New: ", stdout);
        report_print_heading(stdout, comparison->inputs[side].selection);
    }
    uint64_t before = whole->sides[DIFF_OLD].self, after = whole->sides[DIFF_NEW].self;
    printf("In all: %s, then %s", measure_text(&comparison->unit, before).text,
           measure_text(&comparison->unit, after).text);
    if (before)
        printf(" (%+.1f%%%s)", percent_of(after, before) - 100,
               whole->is_noise ? ", within sampling noise" : "");
    puts(comparison->unit.is_time ? "\n\nSelf time by function" : "\n\nSelf count by function");
    report_table_print(stdout, table, 2);
}

static void print_json(const struct comparison *comparison, const struct report_table *table)
{
    struct json json = {stdout};
    json_begin_object(&json, NULL);
    for (size_t side = 0; side < DIFF_SIDES; side++) {
        json_begin_object(&json, side_names[side]);
        report_json_put_run(&json, comparison->inputs[side].selection);
        json_end_object(&json);
    }
    json_put_bool(&json, "noise", comparison->diff.whole.is_noise);
    report_table_put_json(&json, "rows", table);
    json_end_object(&json);
}

static void print_comparison(const struct comparison *comparison,
                             const struct diff_options *options)
{
    struct report_table table = {comparison->inputs[DIFF_NEW].run->profile};
    fill_table(&table, comparison, options);
    if (options->format == REPORT_TEXT)
        print_text(comparison, &table);
    else if (options->format == REPORT_CSV)
        report_table_print_csv(stdout, &table);
    else
        print_json(comparison, &table);
    report_table_free(&table);
    for (size_t side = 0; options->format != REPORT_JSON && side < DIFF_SIDES; side++) {
        const struct profile *profile = comparison->inputs[side].run->profile;
        char *title = memory_format("Warnings for the %s result", side_names[side]);
        if (options->format == REPORT_TEXT)
            report_print_warnings(stdout, profile, title);
        else
            report_print_warnings(stderr, profile, NULL);
        free(title);
    }
}

static bool compare(const void *options, const struct filter_options *filters,
                    const struct strings *paths, struct error *error)
{
    if (paths->count != DIFF_SIDES) {
        error_fill(error, ERROR_USAGE, "diff compares two results");
        return error_remedy(error, "Name the earlier one first: hotview diff OLD NEW");
    }
    struct comparison comparison = {0};
    struct report_input *inputs = comparison.inputs;
    bool ok = true;
    for (size_t side = 0; ok && side < DIFF_SIDES; side++)
        ok = report_input_open(&inputs[side], &(struct strings){&paths->items[side], 1}, filters,
                               error);
    ok = ok && diff_build(&comparison.diff, inputs[DIFF_OLD].selection, inputs[DIFF_NEW].selection,
                          error);
    comparison.unit = (struct measure){.is_time = comparison.diff.is_time, .scale = 1};
    if (ok && ((const struct diff_options *)options)->interactive)
        ok = view_input(&inputs[DIFF_NEW],
                        &(struct baseline){paths->items[DIFF_OLD], inputs[DIFF_OLD].selection},
                        &(struct options){0}, error);
    else if (ok)
        print_comparison(&comparison, options);
    diff_free(&comparison.diff);
    for (size_t side = 0; side < DIFF_SIDES; side++)
        report_input_close(&inputs[side]);
    return ok;
}

static int run_diff(int argc, char **argv)
{
    struct diff_options options = {0};
    return report_input_command(&subcommand_diff, argc, argv, &options, compare);
}

const struct subcommand subcommand_diff = {
    .name = "diff",
    .synopsis = "OLD NEW [--format text|csv|json] [-i] [FILTERS]",
    .summary = "compare two saved results, function by function",
    .details = "Filters apply to both. A change that sampling alone could well have made is\n"
               "marked as noise.",
    .tables = {diff_options_table, filter_options_table},
    .run = run_diff,
};
