#include "profile/filter/filter_options.h"

#include "base/units.h"
#include "profile/filter/lookup.h"

#include <ctype.h>

#define AT(member) offsetof(struct filter_options, member)

const struct option_spec filter_options_table[] = {
    {"time", 0, OPTION_TEXT, AT(time), "FROM-TO", "only this time (2-5, 1.5s-), mark or task", NULL,
     "Give one span that covers both, or one report for each."},
    {"thread", 0, OPTION_LIST, AT(threads), "T", "only this thread, by name or TID"},
    {"process", 0, OPTION_LIST, AT(processes), "P", "only this process, by name or PID"},
    {"container", 0, OPTION_LIST, AT(containers), "C", "only this container"},
    {"by-time", 0, OPTION_FLAG, AT(by_time), NULL, "lay several results on one time axis"},
    {"on-host", 0, OPTION_LIST, AT(hosts), "H", "only this host, of several results"},
    {"module", 0, OPTION_LIST, AT(modules), "M", "only samples that fell in this module"},
    {"within", 0, OPTION_LIST, AT(within), "FUNCTION", "only this function and what it calls"},
    {"slower-than", 0, OPTION_DURATION, AT(slower_than_ns), "TIME",
     "only within timed calls that took this long"},
    {"faster-than", 0, OPTION_DURATION, AT(faster_than_ns), "TIME",
     "only within timed calls that took less"},
    {"event", 0, OPTION_TEXT, AT(event), "E", "weigh by this event, or by 'waits'", NULL,
     "Give one event at a time. Without any, each has a column."},
    {"no-inlines", 0, OPTION_FLAG, AT(no_inlines), NULL, "count inlined functions as their host"},
    OPTION_FOR_FRAMES(struct filter_options),
    {"exclude-module", 0, OPTION_LIST, AT(excluded_modules), "M",
     "hide a module; its time goes to its callers"},
    {"include-module", 0, OPTION_LIST, AT(included_modules), "M", "hide all other modules"},
    {"exclude-process", 0, OPTION_LIST, AT(excluded_processes), "P", "leave this process out"},
    {"no-children", 0, OPTION_FLAG, AT(no_children), NULL, "leave child processes out"},
    {"symbol-dir", 0, OPTION_LIST, AT(symbol_dirs), "DIR",
     "name what was unnamed, from debug info here"},
    {0},
};

static const struct list_option {
    size_t offset;
    enum condition_kind kind;
    enum grouping grouping;
    const char *label;
} list_options[] = {
    {AT(hosts), CONDITION_ONLY, GROUP_HOST, "host"},
    {AT(containers), CONDITION_ONLY, GROUP_CONTAINER, "container"},
    {AT(processes), CONDITION_ONLY, GROUP_PROCESS, "process"},
    {AT(excluded_processes), CONDITION_WITHOUT, GROUP_PROCESS, "without"},
    {AT(threads), CONDITION_ONLY, GROUP_THREAD, "thread"},
    {AT(included_modules), CONDITION_OTHER_MODULES_HIDDEN, GROUP_MODULE, "only"},
    {AT(excluded_modules), CONDITION_WITHOUT, GROUP_MODULE, "all but"},
    {AT(modules), CONDITION_ONLY, GROUP_MODULE, "module"},
    {AT(within), CONDITION_ONLY, GROUP_FUNCTION, "within"},
};

/* A name may itself hold commas, so it is read as a list only if nothing has the whole of it. */
static bool look_up_list(struct ids *ids, const struct profile *profile, enum grouping grouping,
                         const char *typed, struct error *error)
{
    if (lookup_group(ids, profile, grouping, typed, error))
        return true;
    struct strings parts = {0};
    strings_split(&parts, typed, strpbrk(typed, "<(") ? "" : ",");
    bool found = parts.count > 0;
    for (size_t i = 0; found && i < parts.count; i++)
        found = lookup_group(ids, profile, grouping, parts.items[i], error);
    strings_free(&parts);
    return found;
}

static bool add_list(struct filter *filter, const struct profile *profile,
                     const struct list_option *option, const struct strings *values,
                     struct error *error)
{
    if (!values->count)
        return true;
    struct condition condition = {option->kind, option->grouping};
    struct buffer label = {0};
    bool found = true;
    for (size_t i = 0; found && i < values->count; i++) {
        buffer_format(&label, "%s %s", i ? " or" : option->label, values->items[i]);
        found = look_up_list(&condition.ids, profile, option->grouping, values->items[i], error);
    }
    condition.label = buffer_string(&label);
    filter_push(filter, condition);
    if (!found)
        filter_pop(filter);
    return found;
}

static bool looks_like_time(const char *text)
{
    text += strspn(text, " ");
    return isdigit((unsigned char)*text) || *text == '.';
}

/* One end of FROM-TO: nothing, a time, or the name of a mark, which stands for its start. */
static bool read_moment(const struct profile *profile, const char *text, uint64_t *ns,
                        struct error *error)
{
    struct strings words = {0};
    strings_split(&words, text, "");
    struct ids names = {0};
    bool ok = true;
    if (words.count && lookup_mark_name(&names, profile, words.items[0], error)) {
        *ns = SPAN_OPEN;
        array_each (mark, &profile->marks)
            if (mark->name == names.list.items[0])
                *ns = MIN(*ns, mark->span.from_ns);
    } else if (words.count) {
        ok = looks_like_time(text) && units_parse_duration(words.items[0], ns, error);
    }
    array_free(&names.list);
    strings_free(&words);
    return ok;
}

/* Names may hold dashes too, so each dash is tried as the one between FROM and TO. */
static bool read_span(const struct profile *profile, const char *typed, struct span *span,
                      struct error *error)
{
    for (const char *at = typed; *at; at++) {
        size_t width = *at == '-' ? 1 : strncmp(at, "..", 2) == 0 ? 2 : 0;
        if (!width)
            continue;
        char *from = memory_copy(typed, (size_t)(at - typed));
        *span = (struct span){0, SPAN_OPEN};
        bool ok = read_moment(profile, from, &span->from_ns, error) &&
                  read_moment(profile, at + width, &span->to_ns, error);
        free(from);
        if (ok)
            return true;
    }
    return false;
}

static bool check_span(const struct profile *profile, const char *typed, struct span span,
                       struct error *error)
{
    uint64_t elapsed_ns = profile_elapsed_ns(profile);
    if (!span_length(span)) {
        error_fill(error, ERROR_USAGE, "--time %s does not end after it starts", typed);
        return error_remedy(error, "Give the earlier time first, as in: --time 500ms-2s");
    }
    if (span.from_ns > elapsed_ns) {
        error_fill(error, ERROR_GENERAL, "--time %s starts after the run's end, at %s", typed,
                   units_duration(elapsed_ns).text);
        return error_remedy(error, "Times count from the start of the run, and a number without a "
                                   "unit is seconds.");
    }
    return true;
}

static bool add_time(struct filter *filter, const struct profile *profile, const char *typed,
                     struct error *error)
{
    struct ids names = {0};
    struct error span_error = {0};
    struct span span;
    if (lookup_mark_name(&names, profile, typed, error)) {
        filter_zoom_mark(filter, profile, names.list.items[0]);
        array_free(&names.list);
        return true;
    }
    if (read_span(profile, typed, &span, &span_error)) {
        if (!check_span(profile, typed, span, error))
            return false;
        filter_zoom_time(filter, span);
        return true;
    }
    if (!looks_like_time(typed))
        return false;
    error_fill(error, ERROR_USAGE, "--time: '%s' is neither a range nor the name of a mark", typed);
    return error_remedy(error, "Write FROM-TO, as in 2-5, 500ms-1.5s, 2- or -5.");
}

static void add_no_children(struct filter *filter, const struct profile *profile)
{
    struct condition condition = {CONDITION_WITHOUT, GROUP_PROCESS,
                                  .label = memory_copy_string("no children")};
    for (uint32_t id = 1; id < profile->processes.count; id++)
        if (!profile->processes.items[id].is_root && profile->processes.items[id].parent)
            array_push(&condition.ids.list, id);
    filter_push(filter, condition);
}

static bool add_durations(struct filter *filter, const struct profile *profile,
                          const struct filter_options *options, struct error *error)
{
    struct span durations = {options->slower_than_ns,
                             options->faster_than_ns ? options->faster_than_ns : SPAN_OPEN};
    if (!span_length(durations)) {
        error_fill(error, ERROR_USAGE, "no call is both that slow and that fast");
        return error_remedy(
            error,
            "Make --slower-than less than --faster-than. A number without a unit is seconds.");
    }
    if (!profile->calls.all.count) {
        error_fill(error, ERROR_GENERAL,
                   "the result has no timed calls to choose by their duration");
        return error_remedy(error, "Record with: --analysis latency --function NAME");
    }
    filter_zoom_calls(filter, profile, 0, durations);
    return true;
}

bool filter_from_options(struct filter *filter, const struct profile *profile,
                         const struct filter_options *options, struct error *error)
{
    filter->no_inlines = options->no_inlines;
    filter->frames = options->frames;
    if (options->event && !lookup_event(&filter->event, profile, options->event, error))
        return false;
    if (options->time && !add_time(filter, profile, options->time, error))
        return false;
    if ((options->slower_than_ns || options->faster_than_ns) &&
        !add_durations(filter, profile, options, error))
        return false;
    if (options->no_children)
        add_no_children(filter, profile);
    for (size_t i = 0; i < COUNT_OF(list_options); i++) {
        const void *values = (const char *)options + list_options[i].offset;
        if (!add_list(filter, profile, &list_options[i], values, error))
            return false;
    }
    return true;
}
