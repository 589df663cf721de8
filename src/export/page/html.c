/* One page that needs no network. All that comes from a target travels as JSON, and the script puts
 * it on the page as text. */
#include "base/version.h"
#include "export/page/assets.h"
#include "export/page/page_parts.h"
#include "profile/insight/summary.h"
#include "profile/insight/triage.h"
#include "profile/insight/warnings.h"
#include "report/comparison.h"
#include "report/report_text.h"

#include <time.h>

static void put_strings(struct json *json, const char *key, const struct strings *strings)
{
    json_begin_array(json, key);
    array_each (text, strings)
        json_put_string(json, NULL, *text);
    json_end_array(json);
}

static void put_remark(struct json *json, const char *kind, const char *lead, const char *text,
                       const char *detail)
{
    json_begin_object(json, NULL);
    json_put_string(json, "kind", kind);
    json_put_string(json, "lead", lead);
    json_put_string(json, "text", text);
    json_put_string(json, "detail", detail);
    json_end_object(json);
}

static void put_warnings(struct json *json, const struct profile *profile, const char *lead)
{
    struct warnings warnings = {0};
    warnings_build(&warnings, profile);
    array_each (warning, &warnings.list)
        put_remark(json, warning->is_note ? "note" : "warning", lead, warning->text,
                   warning->remedy);
    warnings_free(&warnings);
}

static void put_run_remarks(struct json *json, const struct selection *selection,
                            const struct summary *summary)
{
    struct triage triage = {0};
    triage_build(&triage, selection);
    array_each (finding, &triage.findings) {
        struct buffer evidence = {0};
        for (size_t i = 0; i + 1 < finding->evidence.count; i += 2)
            buffer_format(&evidence, "%s%s: %s", i ? "\n" : "", finding->evidence.items[i],
                          finding->evidence.items[i + 1]);
        put_remark(json, "finding", "", finding->text, buffer_string(&evidence));
        buffer_free(&evidence);
    }
    array_each (finding, &summary->findings)
        put_remark(json, "finding", "", finding->text, "");
    put_warnings(json, selection_profile(selection), "");
    triage_free(&triage);
}

static void put_comparison_remarks(struct json *json, const struct comparison *comparison)
{
    struct buffer whole = {0};
    struct strings pairs = {0};
    if (comparison->gate.is_judged)
        put_remark(json, "finding", "", comparison->gate.verdict, comparison->gate.caveat);
    comparison_describe_whole(&whole, comparison);
    put_remark(json, "finding", "In all:", buffer_string(&whole), "");
    comparison_explain(&pairs, comparison);
    for (size_t i = 0; i < pairs.count; i += 2)
        put_remark(json, "finding", pairs.items[i], pairs.items[i + 1], "");
    for (size_t side = 0; side < DIFF_SIDES; side++)
        put_warnings(json, selection_profile(comparison->diff.selections[side]),
                     side == DIFF_OLD ? "Old:" : "New:");
    strings_free(&pairs);
    buffer_free(&whole);
}

static void describe_run(struct buffer *out, const struct selection *selection)
{
    const struct profile *profile = selection_profile(selection);
    const struct filter *filter = selection_filter(selection);
    char date[40] = "";
    time_t started = (time_t)(profile->run.started_unix_ns / NS_PER_S);
    if (started && gmtime(&started))
        strftime(date, sizeof date, " · %Y-%m-%d %H:%M UTC", gmtime(&started));
    summary_describe_mode(out, profile);
    buffer_format(out, "%s%s%s%s", *profile->run.host ? " · " : "", profile->run.host, date,
                  filter->conditions.count ? " · only " : "");
    filter_describe(out, filter);
}

static void put_heading(struct json *json, const struct export_source *source)
{
    const struct selection *selection =
        source->comparison ? source->comparison->diff.selections[DIFF_NEW] : source->selection;
    struct summary summary = {0};
    struct strings fields = {0};
    struct buffer line = {0};
    json_put_string(json, "version", HOTVIEW_VERSION);
    json_put_string(json, "title", selection_profile(selection)->run.target);
    json_put_string(json, "measure", selection_measure(selection)->title);
    describe_run(&line, selection);
    json_put_string(json, "subtitle", buffer_string(&line));
    json_begin_array(json, "remarks");
    if (source->comparison) {
        put_comparison_remarks(json, source->comparison);
        const struct selection *old = source->comparison->diff.selections[DIFF_OLD];
        line.size = 0;
        buffer_format(&line, "%s · ", selection_profile(old)->run.target);
        describe_run(&line, old);
        strings_add(&fields, "Compared with");
        strings_add(&fields, buffer_string(&line));
    } else {
        summary_build(&summary, selection);
        put_run_remarks(json, selection, &summary);
        summary_list_fields(&fields, selection_profile(selection), &summary);
    }
    json_end_array(json);
    put_strings(json, "fields", &fields);
    buffer_free(&line);
    strings_free(&fields);
    summary_free(&summary);
}

static void write_html(FILE *out, const struct export_source *source)
{
    struct json json = {out, true};
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">",
            asset_page_html, asset_page_css);
    json_begin_object(&json, NULL);
    put_heading(&json, source);
    page_put_stacks(&json, source);
    page_put_tables(&json, source);
    page_put_sources(&json, source);
    json_end_object(&json);
    fprintf(out, "</script>\n<script>\n%s</script>\n", asset_page_js);
}

const struct exporter exporter_html = {"html", ".html",    "one page to send",
                                       false,  write_html, .needs_code = true};
