/* hotview report: one view of a result, as text, CSV or JSON. */
#include "base/os.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/commands/report_input.h"
#include "profile/filter/lookup.h"
#include "profile/insight/quality.h"
#include "profile/queries/tree.h"
#include "report/report_branches.h"
#include "report/report_json.h"
#include "report/report_latency.h"
#include "report/report_memory.h"
#include "report/report_memory_access.h"
#include "report/report_pipeline.h"
#include "report/report_text.h"
#include "report/report_views.h"

#define TEXT_ROWS 30
#define TEXT_LEAST_PERCENT 1.0
#define NO_WAITS "No waits were recorded. They need: hotview record --analysis threading"
#define NO_LOCKS "No wait for a lock was recorded. Waits need: hotview record --analysis threading"
#define NO_CODE "The result has the code of hot functions only, and none of this one."

enum function_use {
    FUNCTION_REFUSED,
    FUNCTION_OPTIONAL,
    FUNCTION_NEEDED,
    FUNCTION_TIMED, /* Optional too, and one of those whose calls were timed. */
};

// clang-format off
#define VIEWS(VIEW) \
    VIEW("summary", report_fill_hotspots, "") \
    VIEW("hotspots", report_fill_hotspots, "Hotspots") \
    VIEW("callers", report_fill_callers, "Callers", .function = FUNCTION_NEEDED) \
    VIEW("callees", report_fill_callees, "Callees", .function = FUNCTION_NEEDED) \
    VIEW("top-down", report_fill_callees, "Top-down", .function = FUNCTION_OPTIONAL) \
    VIEW("bottom-up", report_fill_callers, "Bottom-up", .function = FUNCTION_OPTIONAL) \
    VIEW("stack", report_fill_stack, "Heaviest stack", .function = FUNCTION_OPTIONAL, .is_whole = true) \
    VIEW("lines", report_fill_lines, "Lines", .function = FUNCTION_OPTIONAL) \
    VIEW("assembly", report_fill_assembly, "Assembly", .function = FUNCTION_NEEDED, .is_whole = true, .if_empty = NO_CODE) \
    VIEW("threads", report_fill_hotspots, "Threads", .grouping = GROUP_THREAD) \
    VIEW("processes", report_fill_hotspots, "Processes", .grouping = GROUP_PROCESS) \
    VIEW("modules", report_fill_hotspots, "Modules", .grouping = GROUP_MODULE) \
    VIEW("files", report_fill_hotspots, "Source files", .grouping = GROUP_FILE) \
    VIEW("containers", report_fill_hotspots, "Containers", .grouping = GROUP_CONTAINER) \
    VIEW("hosts", report_fill_hotspots, "Hosts", .grouping = GROUP_HOST, .print_before = report_print_odd_hosts, .put_json = report_put_odd_hosts) \
    VIEW("waits", report_fill_waits, "Waits", .if_empty = NO_WAITS, .print_after = report_print_wait_notes) \
    VIEW("locks", report_fill_locks, "Locks", .if_empty = NO_LOCKS) \
    VIEW("memory", report_fill_memory, "Memory", .if_empty = NO_MEMORY, .print_before = report_print_memory_totals, .print_after = report_print_memory_notes, .put_json = report_put_memory) \
    VIEW("sizes", report_fill_sizes, "Blocks by size", .is_whole = true, .if_empty = NO_MEMORY, .put_json = report_put_memory) \
    VIEW("latency", report_fill_latency, "Latency", .function = FUNCTION_TIMED, .if_empty = NO_CALLS, .print_after = report_print_histogram) \
    VIEW("slow", report_fill_slow, "Where slow calls differ", .function = FUNCTION_TIMED, .if_empty = NO_CALLS, .print_before = report_print_threshold, .put_json = report_put_threshold) \
    VIEW("calls", report_fill_calls, "The slowest calls", .function = FUNCTION_TIMED, .if_empty = NO_CALLS) \
    VIEW("timeline", report_fill_timeline, "Timeline", .is_whole = true) \
    VIEW("marks", report_fill_marks, "Marks and tasks") \
    VIEW("branches", report_fill_branches, "Branches", .function = FUNCTION_OPTIONAL, .if_empty = REPORT_NO_BRANCHES, .print_before = report_print_branch_totals, .put_json = report_put_branch_totals) \
    VIEW("hot-paths", report_fill_hot_paths, "Hot paths", .function = FUNCTION_OPTIONAL, .if_empty = REPORT_NO_PATHS) \
    VIEW("trust", report_fill_trust, "What is known of each module") \
    VIEW("microarchitecture", report_fill_pipeline, "Microarchitecture", .function = FUNCTION_OPTIONAL, .print_before = report_print_pipeline, .print_after = report_print_pipeline_advice, .put_json = report_put_pipeline) \
    VIEW("memory-access", report_fill_memory_access, "Load latency", .if_empty = NO_LOADS, .print_before = report_print_memory_levels, .print_after = report_print_cache_lines, .put_json = report_put_memory_access) \
    VIEW("cache-lines", report_fill_cache_lines, "Contended cache lines", .if_empty = NO_CACHE_LINES)
#define VIEW_NAME(name, ...) name,
#define VIEW_ENTRY(name, ...) {__VA_ARGS__},
// clang-format on

static const char *const view_names[] = {VIEWS(VIEW_NAME) NULL};

static const struct view {
    void (*fill)(struct report_table *table, const struct report_request *request);
    const char *title; /* Empty for the summary, which has its own. */
    enum grouping grouping;
    enum function_use function;
    bool is_whole; /* Text too has every row. */
    const char *if_empty;
    /* Optional: what the view has beside its table. */
    void (*print_before)(FILE *out, const struct report_request *request);
    void (*print_after)(FILE *out, const struct report_request *request);
    void (*put_json)(struct json *json, const struct report_request *request);
} views[] = {VIEWS(VIEW_ENTRY)};

struct report_options {
    unsigned view;
    enum report_format format;
    char *function;
    uint64_t limit;
    uint64_t depth;
};

#define AT(member) offsetof(struct report_options, member)

static const struct option_spec report_options_table[] = {
    {"view", 0, OPTION_CHOICE, AT(view), "V", "one of the views below", view_names},
    {"format", 0, OPTION_CHOICE, AT(format), "FORMAT", "text, csv or json", report_format_names},
    {"function", 0, OPTION_TEXT, AT(function), "NAME", "the function that the view is about", NULL,
     "Make one report for each. To keep the time in any of several: --within A --within B"},
    {"limit", 0, OPTION_COUNT, AT(limit), "N", "at most N rows; in a tree, N at each level"},
    {"depth", 0, OPTION_COUNT, AT(depth), "N", "at most N levels of a tree"},
    {0},
};

static bool check_function_use(const struct report_options *options, struct error *error)
{
    enum function_use use = views[options->view].function;
    const char *name = view_names[options->view];
    if (use == FUNCTION_NEEDED && !options->function) {
        error_fill(error, ERROR_USAGE, "the %s view needs a function", name);
        return error_remedy(error, "Add --function NAME. The names are in: hotview report");
    }
    if (use == FUNCTION_REFUSED && options->function) {
        error_fill(error, ERROR_USAGE, "the %s view takes no --function", name);
        return error_remedy(error, "Use --within FUNCTION, or --view callers, callees or lines.");
    }
    return true;
}

/* "hotview report hotspots" names a view where a file belongs. */
static bool check_paths(const struct strings *paths, struct error *error)
{
    struct os_file_status status;
    array_each (path, paths) {
        for (const char *const *name = view_names; *name; name++) {
            if (text_equal_ignoring_case(*path, *name) && !os_file_status(*path, &status)) {
                error_fill(error, ERROR_USAGE, "there is no file '%s'", *path);
                return error_remedy(error, "For the view of that name: --view %s", *name);
            }
        }
    }
    return true;
}

static void print_trust_details(const struct report_request *request)
{
    const struct profile *profile = selection_profile(request->selection);
    struct quality quality = {0};
    quality_build(&quality, profile);
    array_each (row, &quality.modules) {
        const struct module *module = &profile->modules.items[row->module];
        char *text = memory_format("%s: %s", module->name, module->status.problem);
        if (*module->status.problem)
            report_print_wrapped(stdout, "\n", text);
        if (*module->status.problem && *module->status.remedy)
            report_print_wrapped(stdout, "  ", module->status.remedy);
        free(text);
    }
    puts(quality.cuts.count ? "\nWhere stacks are truncated" : "\nNo stack is truncated.");
    for (size_t i = 0; i < MIN(quality.cuts.count, request->limit); i++) {
        const struct quality_cut *cut = &quality.cuts.items[i];
        char *text = memory_format(
            "%.1f%% end in %s (%s) because %s. %s", measure_percent(&quality.measure, cut->weight),
            profile->functions.items[cut->function].name,
            profile_module_of(profile, cut->function)->name, cut->cause, cut->remedy);
        report_print_wrapped(stdout, "  ", text);
        free(text);
    }
    quality_free(&quality);
}

static void print_title(const struct report_options *options, const struct report_request *request)
{
    struct buffer title = {0};
    buffer_append_string(&title, views[options->view].title);
    if (request->functions.list.count) {
        const struct measure *measure = selection_measure(request->selection);
        struct tree tree = {0};
        tree_build_from(&tree, request->selection, TREE_CALLEES, &request->functions);
        const struct tree_node *root = &tree.nodes.items[TREE_ROOT];
        const char *name =
            selection_profile(request->selection)->functions.items[root->function].name;
        /* As it is really spelt, unless what was typed says more or is shorter. */
        name = text_equal_ignoring_case(name, options->function) ? name : options->function;
        buffer_format(&title, " of %s: total %s (%.1f%%), self %s (%.1f%%)", name,
                      measure_text(measure, root->total).text,
                      measure_percent(measure, root->total), measure_text(measure, root->self).text,
                      measure_percent(measure, root->self));
        tree_free(&tree);
    }
    report_print_wrapped(stdout, "\n", buffer_string(&title));
    buffer_free(&title);
}

static const char *explain_emptiness(const struct view *view, const struct report_request *request)
{
    const struct profile *profile = selection_profile(request->selection);
    if (view->fill == report_fill_waits && quality_is_windows(profile, 0))
        return "Waits are not recorded on Windows.";
    if (view->function == FUNCTION_TIMED && profile->calls.all.count)
        return view->fill == report_fill_slow ? "No sample fell in a call that passes the filter."
                                              : "No call passes the filter.";
    if (view->put_json == report_put_memory && profile_has_memory(profile))
        return "No memory was sampled in this time.";
    if (view->fill == report_fill_assembly &&
        profile_module_of(profile, request->functions.list.items[0])->kind == MODULE_SOURCE)
        return "It has no machine code of its own. For its source lines: --view lines";
    return view->if_empty;
}

static void print_text(const struct report_options *options, const struct report_request *request,
                       const struct report_table *table)
{
    const struct view *view = &views[options->view];
    report_print_heading(stdout, request->selection);
    print_title(options, request);
    if (view->print_before) {
        view->print_before(stdout, request);
        putchar('\n');
    }
    if (view->if_empty && !report_table_rows(table))
        report_print_wrapped(stdout, "  ", explain_emptiness(view, request));
    else
        report_table_print(stdout, table);
    if (view->print_after)
        view->print_after(stdout, request);
    if (view->fill == report_fill_trust)
        print_trust_details(request);
    report_print_warnings(stdout, table->profile, "Warnings");
}

static void print_json(const struct report_options *options, const struct report_request *request,
                       const struct report_table *table)
{
    const struct view *view = &views[options->view];
    struct json json = {stdout};
    json_begin_object(&json, NULL);
    json_put_string(&json, "view", view_names[options->view]);
    report_json_put_run(&json, request->selection);
    if (!*view->title) {
        struct summary summary = {0};
        summary_build(&summary, request->selection);
        report_json_put_summary(&json, table->profile, &summary);
        summary_free(&summary);
    }
    if (view->fill == report_fill_trust) {
        struct report_table cuts = {table->profile};
        report_fill_cuts(&cuts, request);
        report_table_put_json(&json, "truncations", &cuts);
        report_table_free(&cuts);
    }
    if (view->put_json)
        view->put_json(&json, request);
    report_table_put_json(&json, "rows", table);
    json_end_object(&json);
}

static void print_report(const struct report_options *options, struct report_request *request)
{
    const struct view *view = &views[options->view];
    bool is_abridged = options->format == REPORT_TEXT && !options->limit && !view->is_whole;
    request->grouping = view->grouping;
    request->limit = options->limit ? options->limit : is_abridged ? TEXT_ROWS : SIZE_MAX;
    request->depth = options->depth ? options->depth : SIZE_MAX;
    request->least_percent = is_abridged ? TEXT_LEAST_PERCENT : 0;
    if (options->format == REPORT_TEXT && !*view->title) {
        summary_print_selection(stdout, request->selection, options->limit);
        return;
    }
    struct report_table table = {selection_profile(request->selection)};
    view->fill(&table, request);
    if (options->format == REPORT_TEXT) {
        print_text(options, request, &table);
    } else if (options->format == REPORT_JSON) {
        print_json(options, request, &table);
    } else {
        report_table_print_csv(stdout, &table);
        report_print_warnings(stderr, table.profile, NULL);
    }
    report_table_free(&table);
}

static int run(struct invocation *invocation)
{
    const struct report_options *options = invocation->settings;
    const struct strings *paths = &invocation->operands;
    struct error error;
    struct report_input input = {0};
    struct report_request request = {0};
    bool ok =
        check_paths(paths, &error) && check_function_use(options, &error) &&
        report_input_open(&input, paths, &invocation->filters, &error) &&
        (!options->function ||
         (views[options->view].function == FUNCTION_TIMED
              ? lookup_call_name(&request.call_name, input.run->profile, options->function, &error)
              : lookup_group(&request.functions, input.run->profile, GROUP_FUNCTION,
                             options->function, &error)));
    request.selection = input.selection;
    if (ok) {
        report_input_note_hidden(&input, &request.functions);
        print_report(options, &request);
    }
    array_free(&request.functions.list);
    report_input_close(&input);
    return ok ? cli_finish_output("the output") : cli_fail(&error, STATUS_FAILURE);
}

static const struct explained examples[] = {
    {"hotview report", "the newest result"},
    {"hotview report --view callers --function memcpy", "who calls it?"},
    {"hotview report run.hv --view lines --format json", "for a script"},
    {0},
};

const struct subcommand subcommand_report = {
    .name = "report",
    .synopsis = "[FILE...] [--view V] [--format text|csv|json] [FILTERS]",
    .summary = "print a view of a saved result",
    .details = "Without FILE, the newest result in this folder is read. The views:\n"
               "  summary (the default), hotspots, top-down, bottom-up, stack, lines\n"
               "  callers, callees, assembly: these need --function\n"
               "  threads, processes, modules, files, containers, hosts\n"
               "  branches, hot-paths: these need a run with --branches\n"
               "  latency, slow, calls: of --analysis latency, or of marked ranges\n"
               "  memory, sizes: these need a run with --analysis memory\n"
               "  waits, locks, timeline, marks, trust\n"
               "  microarchitecture, memory-access, cache-lines",
    .examples = examples,
    .tables = {report_options_table, filter_options_table},
    .settings_size = sizeof(struct report_options),
    .run = run,
};
