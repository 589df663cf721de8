/* hotview export: a result in the format of another tool. */
#include "export/export.h"
#include "base/os.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/commands/output_name.h"
#include "cli/commands/report_input.h"
#include "report/report_text.h"

struct export_options {
    char *format;
    char *output;
    struct strings source_dirs;
    bool no_source;
};

#define AS_ITEM(name) #name,
#define AS_WORD(name) " " #name

/* For the shell to complete. */
static const char *const format_names[] = {EXPORTERS(AS_ITEM) NULL};

static const struct option_spec export_options_table[] = {
    {"format", 0, OPTION_TEXT, offsetof(struct export_options, format), "FORMAT",
     "one of:" EXPORTERS(AS_WORD), format_names},
    {"output", 'o', OPTION_TEXT, offsetof(struct export_options, output), "OUT",
     "write this file, not the standard output"},
    {"source-dir", 0, OPTION_LIST, offsetof(struct export_options, source_dirs), "DIR|OLD=NEW",
     "for html: where the source has moved to"},
    {"no-source", 0, OPTION_FLAG, offsetof(struct export_options, no_source), NULL,
     "for html: leave the text of source lines out"},
    {0},
};

static const struct exporter *choose_exporter(const struct export_options *options,
                                              struct error *error)
{
    struct buffer known = {0};
    const struct exporter *const *exporter = exporters;
    for (; *exporter; exporter++) {
        if (options->format ? text_equal_ignoring_case(options->format, (*exporter)->name)
                            : *exporter == export_find_by_name(options->output))
            break;
        buffer_format(&known, "%s%s", known.size ? ", " : "", (*exporter)->name);
    }
    if (!*exporter) {
        if (options->format)
            error_fill(error, ERROR_USAGE, "there is no export format '%s'", options->format);
        else if (options->output)
            error_fill(error, ERROR_USAGE,
                       "export needs a format, which the ending of %s does not tell",
                       options->output);
        else
            error_fill(error, ERROR_USAGE, "export needs a format");
        error_fill_remedy(error, "Give --format with one of: %s", buffer_string(&known));
    }
    buffer_free(&known);
    return *exporter;
}

/* "hotview export run.hv flame.svg" lacks its -o. */
static bool check_paths(const struct strings *paths, struct error *error)
{
    array_each (path, paths) {
        if (export_find_by_name(*path) && !export_is_recording(*path)) {
            error_fill(error, ERROR_USAGE, "%s is not a result to read", *path);
            return error_remedy(error, "To write it, put -o before its name.");
        }
    }
    return true;
}

static bool check_destination(const struct exporter *exporter, const char *output,
                              const struct strings *paths, struct error *error)
{
    bool is_result = output && export_is_recording(output);
    for (size_t i = 0; output && i < paths->count; i++)
        is_result |= strcmp(output, paths->items[i]) == 0;
    if (is_result) {
        error_fill(error, ERROR_USAGE, "-o %s could replace a result", output);
        return error_remedy(error, "-o names the export, as in: -o profile%s", exporter->extension);
    }
    if (!output && exporter->is_binary && os_is_terminal(stdout)) {
        error_fill(error, ERROR_USAGE, "%s is a binary format, and the output is a terminal",
                   exporter->name);
        return error_remedy(error, "Name a file, as in: -o profile%s", exporter->extension);
    }
    return true;
}

static int run(struct invocation *invocation)
{
    const struct export_options *options = invocation->settings;
    const struct strings *paths = &invocation->operands;
    struct error error;
    struct report_input input = {0};
    const char *output =
        options->output && strcmp(options->output, "-") != 0 ? options->output : NULL;
    const struct exporter *exporter =
        check_paths(paths, &error) ? choose_exporter(options, &error) : NULL;
    input.skips_code = exporter && !exporter->needs_code;
    bool ok = exporter && check_destination(exporter, output, paths, &error) &&
              report_input_open(&input, paths, &invocation->filters, &error);
    FILE *fifo = ok ? output_name_await_reader(output) : NULL;
    struct export_source source = {input.selection,
                                   options->no_source ? NULL : &options->source_dirs};
    if (ok && output)
        ok = export_to_file(exporter, &source, output, &error);
    else if (ok)
        exporter->write(stdout, &source);
    if (fifo)
        fclose(fifo);
    if (ok)
        report_print_warnings(stderr, input.run->profile, NULL);
    report_input_close(&input);
    return ok ? cli_finish_output("the output") : cli_fail(&error, STATUS_FAILURE);
}

static const struct explained examples[] = {
    {"hotview export -o flame.svg", "a flame graph"},
    {"hotview export run.hv -o page.html", "one page to send"},
    {"hotview export --event waits -o waits.svg", "a flame graph of waiting"},
    {0},
};

const struct subcommand subcommand_export = {
    .name = "export",
    .synopsis = "[FILE...] --format FORMAT [-o OUT] [FILTERS]",
    .summary = "write a result in the format of another tool",
    .details = "Without FILE, the newest result in this folder is read. Without --format, the\n"
               "ending of OUT chooses one.",
    .examples = examples,
    .tables = {export_options_table, filter_options_table},
    .settings_size = sizeof(struct export_options),
    .run = run,
};
