#include "report/report_memory.h"

#include "profile/insight/warnings.h"
#include "profile/queries/memory_owners.h"
#include "report/report_text.h"

#include <math.h>

static const struct measure bytes = {&unit_bytes, 1};

static const struct {
    const char *key, *title;
} columns[BYTES_EVENT_COUNT] = {
    {"retained", "Retained"},       {"peak", "At peak"},  {"allocated", "Allocated"},
    {"short_lived", "Short-lived"}, {"growth", "Growth"},
};

static struct memory_owners find_owners(const struct report_request *request)
{
    struct memory_owners owners = {0};
    if (profile_has_memory(selection_profile(request->selection)))
        memory_owners_build(&owners, request->selection);
    return owners;
}

void report_fill_memory(struct report_table *table, const struct report_request *request)
{
    bool shows_growth = selection_span(request->selection).from_ns > 0;
    report_add_function_columns(table, "Module");
    for (size_t event = 0; event < BYTES_EVENT_COUNT; event++) {
        char key[32];
        snprintf(key, sizeof key, "%s_error", columns[event].key);
        bool is_shown = event != (shows_growth ? BYTES_SHORT_LIVED : BYTES_GROWN);
        report_table_weight_column(table, columns[event].key,
                                   is_shown ? columns[event].title : NULL, &bytes, false);
        report_table_weight_column(table, key, event == BYTES_RETAINED ? "Error" : NULL, &bytes,
                                   false);
    }
    report_table_column(table, "allocated_blocks", NULL, REPORT_COUNT);
    report_table_column(table, "retained_blocks", NULL, REPORT_COUNT);
    report_table_column(table, "trend", "Trend", REPORT_WORDS);
    struct memory_owners owners = find_owners(request);
    array_each (row, &owners.rows) {
        if (!report_has_room(table, request))
            continue;
        report_add_function(table, row->function);
        for (size_t event = 0; event < BYTES_EVENT_COUNT; event++) {
            report_table_number(table, (double)row->sums.of[event].bytes);
            report_table_number(table, (double)estimate_error(row->sums.of[event]));
        }
        report_table_number(table, (double)measure_round(row->sums.of[BYTES_ALLOCATED].blocks));
        report_table_number(table, (double)measure_round(row->sums.of[BYTES_RETAINED].blocks));
        report_table_text(table, trend_name(row->trend));
    }
    memory_owners_free(&owners);
}

void report_fill_sizes(struct report_table *table, const struct report_request *request)
{
    static const enum memory_event events[] = {BYTES_ALLOCATED, BYTES_RETAINED};
    report_table_weight_column(table, "up_to", "Up to", &bytes, false);
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        char key[32];
        snprintf(key, sizeof key, "%s_blocks", columns[events[i]].key);
        report_table_weight_column(table, columns[events[i]].key, columns[events[i]].title, &bytes,
                                   false);
        report_table_column(table, key, "Blocks", REPORT_COUNT);
    }
    struct memory_owners owners = find_owners(request);
    struct site_estimates classes[SIZE_CLASS_COUNT] = {0};
    if (owners.rows.count)
        memory_owners_sizes(&owners, request->selection, 0, classes);
    for (size_t size = 0; size < SIZE_CLASS_COUNT; size++) {
        const struct estimate *own = classes[size].of;
        if ((!own[BYTES_ALLOCATED].bytes && !own[BYTES_RETAINED].bytes) ||
            !report_has_room(table, request))
            continue;
        report_table_number(table, ldexp(1, (int)size));
        for (size_t i = 0; i < COUNT_OF(events); i++) {
            report_table_number(table, (double)own[events[i]].bytes);
            report_table_number(table, (double)measure_round(own[events[i]].blocks));
        }
    }
    memory_owners_free(&owners);
}

void report_print_memory_totals(FILE *out, const struct report_request *request)
{
    const struct profile *profile = selection_profile(request->selection);
    if (!profile_has_memory(profile))
        return;
    struct memory_owners owners = find_owners(request);
    const struct estimate *all = owners.all.sums.of;
    struct buffer line = {0};
    char *retained = memory_retained_title(request->selection);
    buffer_format(&line, "%s %s", units_size((uint64_t)all[BYTES_RETAINED].bytes).text, retained);
    if (estimate_error(all[BYTES_RETAINED]))
        buffer_format(&line, " (give or take %s)",
                      units_size(estimate_error(all[BYTES_RETAINED])).text);
    buffer_format(&line, ", %s at the peak, %s in all",
                  units_size((uint64_t)all[BYTES_AT_PEAK].bytes).text,
                  units_size((uint64_t)all[BYTES_ALLOCATED].bytes).text);
    if (owners.rows.count)
        report_print_wrapped(out, "  ", buffer_string(&line));
    line.size = 0;
    memory_account_describe(&line, profile, memory_account_of(request->selection, &owners));
    if (line.size)
        report_print_wrapped(out, "  ", buffer_string(&line));
    free(retained);
    buffer_free(&line);
    memory_owners_free(&owners);
}

void report_print_memory_notes(FILE *out, const struct report_request *request)
{
    struct warnings warnings = {0};
    warnings_build(&warnings, selection_profile(request->selection));
    array_each (note, &warnings.list) {
        if (!note->is_note ||
            !(strstr(note->key, NOTICE_MEMORY_METHOD) || strstr(note->key, NOTICE_HEAP_WALK)))
            continue;
        report_print_wrapped(out, "\n", note->text);
        if (*note->remedy)
            report_print_wrapped(out, "  ", note->remedy);
    }
    warnings_free(&warnings);
}

void report_put_memory(struct json *json, const struct report_request *request)
{
    const struct profile *profile = selection_profile(request->selection);
    json_put_string(json, "method",
                    profile_has_memory(profile) ? profile_fact(profile, FACT_MEMORY_METHOD)
                                                : "none");
    if (!profile_has_memory(profile))
        return;
    struct memory_owners owners = find_owners(request);
    for (size_t event = 0; event < BYTES_EVENT_COUNT; event++) {
        char key[32];
        snprintf(key, sizeof key, "%s_bytes", columns[event].key);
        json_put_integer(json, key, owners.all.sums.of[event].bytes);
    }
    struct memory_account account = memory_account_of(request->selection, &owners);
    json_put_integer(json, "resident_growth_bytes", (int64_t)account.grown_size);
    json_put_integer(
        json, "unexplained_bytes",
        (int64_t)(account.grown_size - MIN(account.grown_size, account.explained_size)));
    memory_owners_free(&owners);
}
