#include "linux/perf/events/perf_events_catalog.h"

#include "base/text.h"
#include "linux/perf/events/perf_events_vendor.h"

#include <ctype.h>
#include <linux/perf_event.h>

#define SUGGESTION_LIMIT 6

static const char *const aliases[][2] = {
    {"cpu-cycles", "cycles"},
    {"branch-instructions", "branches"},
    {"idle-cycles-frontend", "stalled-cycles-frontend"},
    {"idle-cycles-backend", "stalled-cycles-backend"},
    {"faults", "page-faults"},
    {"cs", "context-switches"},
    {"migrations", "cpu-migrations"},
};

static int fold(char letter)
{
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

bool perf_events_same_name(const char *a, const char *b)
{
    while (*a && fold(*a) == fold(*b))
        a++, b++;
    return !*a && !*b;
}

static bool find_raw(const char *name, struct generic_event *event)
{
    if (fold(*name) != 'r')
        return false;
    const char *digits = name + (name[1] == '0' && fold(name[2]) == 'x' ? 3 : 1);
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (!length || length > 16 || digits[length])
        return false;
    *event = (struct generic_event){
        .type = PERF_TYPE_RAW, .config = strtoull(digits, NULL, 16), .unit = EVENT_OCCURRENCES};
    snprintf(event->name, sizeof event->name, "%s", name);
    return true;
}

bool perf_events_find_generic(const char *name, struct generic_event *event)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (perf_events_same_name(name, aliases[i][0]))
            name = aliases[i][1];
    for (size_t i = 0; perf_events_generic_at(i, event); i++)
        if (perf_events_same_name(name, event->name))
            return true;
    return find_raw(name, event);
}

/* The caller frees it. */
static char *copy_folded(const char *name)
{
    char *copy = memory_copy(name, strlen(name));
    for (char *letter = copy; *letter; letter++)
        *letter = (char)fold(*letter);
    return copy;
}

/* Misspellings come first, then the names that contain what was typed. */
static void append_near_names(struct buffer *out, const struct strings *known, const char *name)
{
    size_t edit_limit = MIN(strlen(name) / 3, 3);
    size_t found = 0;
    char *typed = copy_folded(name);
    for (size_t rank = 0; rank <= edit_limit + 1; rank++) {
        array_each (candidate, known) {
            char *folded = copy_folded(*candidate);
            size_t distance = text_edit_distance(typed, folded, edit_limit);
            free(folded);
            bool matches = rank <= edit_limit
                               ? distance == rank
                               : distance > edit_limit && text_find(*candidate, name);
            if (matches && found++ < SUGGESTION_LIMIT)
                buffer_format(out, "%s%s", out->size ? ", " : "", *candidate);
        }
    }
    free(typed);
}

static void list_known(const struct pmu_list *pmus, const struct vendor_events *vendor,
                       struct strings *known)
{
    struct strings in_sysfs = {0};
    struct generic_event event;
    for (size_t i = 0; perf_events_generic_at(i, &event); i++)
        strings_add(known, event.name);
    /* The types of core in a hybrid CPU repeat each other's names. */
    if (pmu_list_has_core(pmus))
        pmu_list_names(pmus, &pmus->pmus.items[0], "events", &in_sysfs);
    array_each (candidate, &in_sysfs)
        if (!perf_events_find_generic(*candidate, &event))
            strings_add(known, *candidate);
    array_each (candidate, &vendor->all)
        if (*candidate->description && vendor_event_is_of_core(candidate, pmus) &&
            strcmp(candidate->name, *array_last(known)) != 0)
            strings_add(known, candidate->name);
    strings_free(&in_sysfs);
}

/* False unless perf lists the name. */
static bool refuse_listed(const struct pmu_list *pmus, const struct vendor_events *vendor,
                          const char *name, struct error *error)
{
    array_each (event, &vendor->all) {
        if (!perf_events_same_name(event->name, name))
            continue;
        if (vendor_event_is_of_core(event, pmus)) {
            error_fill(error, ERROR_USAGE, "-e: this perf lists %s without its code", event->name);
            error_fill_remedy(error,
                              "Install a newer perf, or give the code, which this shows: "
                              "perf stat -vv -e %s true",
                              event->name);
        } else {
            error_fill(error, ERROR_USAGE,
                       "-e: %s is counted outside the cores, by %.40s, so it cannot be sampled",
                       event->name, event->pmu);
            error_fill_remedy(error, "Count it instead: perf stat -a -e %s", event->name);
        }
        return true;
    }
    return false;
}

void perf_events_refuse_name(const struct pmu_list *pmus, const char *name, struct error *error)
{
    struct error lack;
    const struct vendor_events *vendor = vendor_events_get(pmus, &lack);
    if (refuse_listed(pmus, vendor, name, error))
        return;
    struct strings known = {0};
    struct buffer near = {0};
    list_known(pmus, vendor, &known);
    append_near_names(&near, &known, name);
    error_fill(error, ERROR_USAGE, "-e: there is no event '%.80s'", name);
    if (near.size) {
        error_fill_remedy(error, "Did you mean %s?", buffer_string(&near));
    } else if (*lack.cause && strpbrk(name, "._")) {
        error_fill(error, ERROR_USAGE, "-e: '%.80s' cannot be looked up: %s", name, lack.cause);
        error_fill_remedy(error, "%s", lack.remedy);
    } else {
        error_fill_remedy(error,
                          "Try cycles, instructions, cache-misses, branch-misses, "
                          "page-faults, or a raw code such as r1a8. To search this CPU's own: "
                          "hotview events WORD");
    }
    buffer_free(&near);
    strings_free(&known);
}
