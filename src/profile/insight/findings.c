/* The plain statements that close a summary, each computed from the data. */
#include "profile/insight/summary.h"

#include "base/text.h"
#include "profile/filter/selected.h"
#include "profile/insight/quality.h"
#include "profile/queries/odd_hosts.h"
#include "profile/queries/waits.h"
#include "profile/store/names.h"
#include "profile/store/runtimes.h"

#define MOST_FINDINGS 5
#define HARDLY_RUNNING_RATIO 19
#define FEWEST_SAMPLES 30
#define NAME_COLUMNS 60
#define WAITING_PERCENT 50.0
/* Of the time shown, so that a lock that only a brief thread met is no finding. */
#define LOCKED_PERCENT 5.0
#define ONE_THREAD_PERCENT 80.0
#define CATEGORY_PERCENT 15.0
#define KERNEL_PERCENT 25.0
#define UNNAMED_PERCENT 10.0
#define HOT_FUNCTION_PERCENT 20.0

/* Work that a program can usually do less of. A name matches whole, or up to a star. */
static const struct category {
    const char *what;
    const char *names[24];
} categories[] = {
    {"malloc and free", {"malloc",           "free",        "cfree",
                         "calloc",           "realloc",     "posix_memalign",
                         "aligned_alloc",    "memalign",    "operator new*",
                         "operator delete*", "_int_malloc", "_int_free*",
                         "libc_malloc*",     "libc_free",   "libc_calloc",
                         "libc_realloc",     "je_*",        "tc_malloc",
                         "tc_free",          "mi_malloc*",  "mi_free*",
                         "runtime.mallocgc"}},
    {"copying and filling memory",
     {"memcpy*", "memmove*", "mempcpy*", "memset*", "runtime.memmove"}},
    {"taking and releasing locks",
     {"pthread_mutex_*", "pthread_spin_*", "pthread_rwlock_*", "lll_lock_*"}},
    {"throwing exceptions",
     {"cxa_throw", "cxa_rethrow", "_Unwind_RaiseException", "_Unwind_Resume"}},
    {"reading the clock", {"clock_gettime*", "gettimeofday", "vdso_*"}},
    {"page faults", {"asm_exc_page_fault", "do_page_fault", "do_translation_fault"}},
    {"garbage collection",
     {"runtime.gcBgMarkWorker*", "runtime.gcAssistAlloc*", "gc_collect_main",
      "[garbage collection]"}},
};

struct finder {
    struct summary *summary;
    const struct selection *selection;
    const struct profile *profile;
    const struct measure *measure;
};

/* Takes over `text`. */
static struct finding *add(struct finder *finder, enum finding_view view, uint32_t id, char *text)
{
    array_push(&finder->summary->findings, (struct finding){text, view, id});
    return array_last(&finder->summary->findings);
}

void findings_append_function(struct buffer *out, const struct profile *profile, uint32_t function)
{
    size_t start = out->size;
    names_append_bare(out, profile->functions.items[function].name);
    out->size = start + text_fit(buffer_string(out) + start, NAME_COLUMNS);
}

/* `top` is the heaviest row of its reason, whose rows come to `reason_ns`. */
static void append_where(struct buffer *out, const struct profile *profile,
                         const struct waits *waits, const struct wait_row *top, uint64_t reason_ns)
{
    if (!top->function)
        return;
    uint64_t function_ns = 0;
    array_each (row, &waits->rows)
        if (row->function == top->function && row->reason == top->reason &&
            row->is_idle == top->is_idle)
            function_ns += row->wait_ns;
    bool is_most = function_ns > reason_ns / 2;
    buffer_append_string(out, is_most ? " in " : ", longest in ");
    findings_append_function(out, profile, top->function);
    if (top->caller) {
        buffer_append_string(out, is_most && top->wait_ns <= function_ns / 2 ? ", longest under "
                                                                             : " under ");
        findings_append_function(out, profile, top->caller);
    }
}

/* By the time of the threads that they hold up, however many others sleep or work. */
static void find_locks(struct finder *finder, const struct waits *waits)
{
    const struct wait_row *top = NULL;
    uint64_t lock_ns = 0;
    array_each (row, &waits->rows) {
        top = !top && row->reason == WAIT_LOCK ? row : top;
        lock_ns += row->reason == WAIT_LOCK ? row->wait_ns : 0;
    }
    uint64_t shown_ns = span_length(selection_span(finder->selection));
    if (!top || percent_of(waits->locked.ns, shown_ns) < LOCKED_PERCENT)
        return;
    struct buffer text = {0};
    bool is_one = waits->locked.thread_count == 1;
    buffer_format(&text, "%s thread%s %.0f%% of %s time waiting for a lock",
                  units_count(waits->locked.thread_count).text, is_one ? " spends" : "s spend",
                  percent_of(waits->locked.ns, waits->locked.whole_ns), is_one ? "its" : "their");
    append_where(&text, finder->profile, waits, top, lock_ns);
    add(finder, FINDING_WAITS, top->function, buffer_string(&text));
}

/* What cures it is in the holder, so that is the function to name. */
static bool find_gil(struct finder *finder, const struct waits *waits)
{
    const struct held_up_threads *threads = &waits->lacking_gil;
    const struct wait_holding *top = waits->gil_holdings;
    if (!threads->ns ||
        percent_of(threads->ns, span_length(selection_span(finder->selection))) < LOCKED_PERCENT)
        return false;
    uint64_t gil_ns = 0;
    uint32_t function = 0;
    array_each (row, &waits->rows) {
        function = !gil_ns && row->reason == WAIT_GIL ? row->function : function;
        gil_ns += row->reason == WAIT_GIL ? row->wait_ns : 0;
    }
    struct buffer text = {0};
    bool is_one = threads->thread_count == 1;
    buffer_format(&text, "%s thread%s %.0f%% of %s time waiting for the %s",
                  units_count(threads->thread_count).text, is_one ? " spends" : "s spend",
                  percent_of(threads->ns, threads->whole_ns), is_one ? "its" : "their",
                  runtimes_lock_name(finder->profile));
    if (top->function) {
        buffer_append_string(&text,
                             top->ns > gil_ns / 2 ? ", mostly held in " : ", held longest in ");
        findings_append_function(&text, finder->profile, top->function);
    }
    add(finder, FINDING_WAITS, function, buffer_string(&text));
    return true;
}

static void find_waiting(struct finder *finder)
{
    static const char *const purposes[] = {
        [WAIT_OTHER] = " for an unknown cause",
        [WAIT_LOCK] = " for a lock",
        [WAIT_SLEEP] = " asleep",
        [WAIT_CONDITION] = " for a condition",
        [WAIT_IO] = " for I/O",
        [WAIT_POLL] = " for events",
        [WAIT_CPU] = " for a CPU",
        [WAIT_CHILD] = " for a child",
        [WAIT_GIL] = " for the interpreter's lock",
        [WAIT_STOPPED] = " stopped",
        [WAIT_UNPLACED] = " in waits that could not be placed",
    };
    struct waits waits = {0};
    waits_build(&waits, finder->selection);
    const struct measure *running = &finder->selection->events[0].measure;
    uint64_t ran_ns = measure_ns(running, running->total);
    /* Idle threads count only where nothing else happens. */
    bool all_idle = waits.active_ns + ran_ns < span_length(selection_span(finder->selection)) / 4;
    uint64_t waited_ns = waits.active_ns + (all_idle ? waits.idle_ns : 0);
    uint64_t by_reason[WAIT_REASON_COUNT] = {0};
    array_each (row, &waits.rows)
        by_reason[row->reason] += row->is_idle && !all_idle ? 0 : row->wait_ns;
    const struct wait_row *top = waits.rows.items;
    array_each (row, &waits.rows)
        if (by_reason[row->reason] > by_reason[top->reason])
            top = row;
    double percent = percent_of(waited_ns, waited_ns + ran_ns);
    bool is_waiting = top && percent >= WAITING_PERCENT;
    if (find_gil(finder, &waits) && is_waiting && top->reason == WAIT_GIL)
        is_waiting = false;
    if (!is_waiting || top->reason != WAIT_LOCK)
        find_locks(finder, &waits);
    if (is_waiting) {
        struct buffer text = {0};
        buffer_format(&text, "%.0f%% of the time is spent waiting, %s%s", percent,
                      by_reason[top->reason] > waited_ns / 2 ? "mostly" : "above all",
                      purposes[top->reason]);
        if (top->reason == WAIT_CPU)
            buffer_append_string(&text, ": more threads want to run than there are CPUs for them");
        else
            append_where(&text, finder->profile, &waits, top, by_reason[top->reason]);
        add(finder, FINDING_WAITS, top->function, buffer_string(&text));
    }
    waits_free(&waits);
}

/* Than it is busy, by this factor. */
static bool is_idle_for_longer(const struct summary *summary, uint64_t factor)
{
    const uint64_t *ns = summary->utilisation_ns;
    return ns[UTILISATION_IDLE] >
           factor * (ns[UTILISATION_POOR] + ns[UTILISATION_OK] + ns[UTILISATION_IDEAL]);
}

static void find_one_thread(struct finder *finder, const struct tallies *threads)
{
    uint32_t top = 0;
    for (uint32_t id = 1; id < threads->of.count; id++)
        if (threads->of.items[id].weight > threads->of.items[top].weight)
            top = id;
    double percent = measure_percent(finder->measure, threads->of.items[top].weight);
    /* A thread that mostly rests is no bottleneck, whatever its share. */
    if (finder->summary->thread_count < 2 || percent < ONE_THREAD_PERCENT ||
        is_idle_for_longer(finder->summary, 1))
        return;
    struct buffer text = {0};
    buffer_format(&text, "one thread does %.0f%% of the work: ", percent);
    grouping_label(&text, finder->profile, GROUP_THREAD, top);
    add(finder, FINDING_THREADS, top, buffer_string(&text));
}

/* From 1; 0 for none. glibc's inner names have leading underscores. */
static uint32_t category_of(const struct profile *profile, uint32_t function)
{
    const char *name = profile->functions.items[function].name;
    enum code_role role = profile->languages ? runtimes_role(profile, function) : ROLE_NATIVE;
    if (role == ROLE_LANGUAGE && *name != '[')
        return 0;
    name = role == ROLE_COLLECTOR ? "[garbage collection]" : name;
    name += text_starts_with(name, "__") ? strspn(name, "_") : 0;
    for (uint32_t i = 0; i < COUNT_OF(categories); i++) {
        for (const char *const *known = categories[i].names; *known; known++) {
            if (**known != *name)
                continue;
            size_t length = strcspn(*known, "*");
            if (strncmp(name, *known, length) == 0 && ((*known)[length] || !name[length]))
                return i + 1;
        }
    }
    return 0;
}

static void find_categories(struct finder *finder)
{
    const struct paths *paths = &finder->selection->paths;
    uint8_t *of_function = memory_allocate(finder->profile->functions.count, 1);
    uint8_t *inside = memory_allocate(paths->parents.count, 1); /* A bit for each category. */
    uint64_t weights[COUNT_OF(categories) + 1] = {0};
    struct hotspot heaviest[COUNT_OF(categories) + 1] = {0};
    _Static_assert(COUNT_OF(categories) < 8, "a path's categories must fit in a byte");
    array_each (row, &finder->summary->hotspots.rows) {
        uint32_t category = category_of(finder->profile, row->id);
        of_function[row->id] = (uint8_t)category;
        if (row->total > heaviest[category].total)
            heaviest[category] = *row;
    }
    for (size_t path = 1; path < paths->parents.count; path++) {
        uint32_t category = of_function[paths->functions.items[path]];
        uint8_t above = inside[paths->parents.items[path]];
        inside[path] = (uint8_t)(above | 1U << category);
        if (inside[path] != above)
            weights[category] += selection_path_total(finder->selection, path);
    }
    for (size_t i = 1; i <= COUNT_OF(categories); i++) {
        double percent = measure_percent(finder->measure, weights[i]);
        if (percent >= CATEGORY_PERCENT)
            add(finder, FINDING_CALLERS, heaviest[i].id,
                memory_format("%.0f%% is in %s", percent, categories[i - 1].what));
    }
    free(of_function);
    free(inside);
}

/* Gives the self weight of every function that is not an owner to the nearest owner that called it,
 * and returns the owner with the most. */
static uint32_t find_heaviest_owner(const struct finder *finder,
                                    bool (*is_owner)(const struct profile *, uint32_t function),
                                    uint64_t *weight, uint64_t *whole)
{
    const struct profile *profile = finder->profile;
    const struct paths *paths = &finder->selection->paths;
    bool *owns = memory_allocate(profile->functions.count, sizeof *owns);
    uint64_t *delegated = memory_allocate(profile->functions.count, sizeof *delegated);
    uint32_t *owners = memory_allocate(paths->parents.count, sizeof *owners);
    array_each (row, &finder->summary->hotspots.rows)
        owns[row->id] = is_owner(profile, row->id);
    uint32_t top = 0;
    *whole = 0;
    for (size_t path = 1; path < paths->parents.count; path++) {
        uint32_t function = paths->functions.items[path];
        uint32_t owner = owners[path] =
            owns[function] ? function : owners[paths->parents.items[path]];
        uint64_t self = owns[function] ? 0 : selection_path_tally(finder->selection, path).weight;
        *whole += self;
        delegated[owner] += owner ? self : 0;
        top = delegated[owner] > delegated[top] ? owner : top;
    }
    *weight = delegated[top];
    free(owns);
    free(delegated);
    free(owners);
    return top;
}

static bool is_outside_kernel(const struct profile *profile, uint32_t function)
{
    return profile_module_of(profile, function)->kind != MODULE_KERNEL;
}

static void find_kernel(struct finder *finder)
{
    uint64_t weight, kernel;
    uint32_t caller = find_heaviest_owner(finder, is_outside_kernel, &weight, &kernel);
    if (measure_percent(finder->measure, kernel) < KERNEL_PERCENT)
        return;
    struct buffer text = {0};
    buffer_format(&text, "%.0f%% is in the kernel", measure_percent(finder->measure, kernel));
    enum module_kind kind = profile_module_of(finder->profile, caller)->kind;
    if (weight < kernel / 3 || (kind != MODULE_FILE && kind != MODULE_SOURCE)) {
        const struct hotspot *row = finder->summary->hotspots.rows.items;
        while (is_outside_kernel(finder->profile, row->id))
            row++;
        add(finder, FINDING_MODULES, finder->profile->functions.items[row->id].module,
            buffer_string(&text));
        return;
    }
    buffer_format(&text, ", %.0f%% by way of ", measure_percent(finder->measure, weight));
    findings_append_function(&text, finder->profile, caller);
    add(finder, FINDING_CALLERS, caller, buffer_string(&text));
}

static void find_unnamed_modules(struct finder *finder)
{
    const struct profile *profile = finder->profile;
    uint64_t *unnamed = memory_allocate(profile->modules.count, sizeof *unnamed);
    array_each (row, &finder->summary->hotspots.rows) {
        const struct function *function = &profile->functions.items[row->id];
        unnamed[function->module] += function->is_unnamed ? row->self : 0;
    }
    for (uint32_t id = 1; id < profile->modules.count; id++) {
        const struct module *module = &profile->modules.items[id];
        double percent = measure_percent(finder->measure, unnamed[id]);
        if (percent >= UNNAMED_PERCENT && module->has_status && module->kind == MODULE_FILE)
            add(finder, FINDING_QUALITY, id,
                memory_format("%s has no symbols for %.0f%% of samples%s", module->name, percent,
                              !module->status.architecture      ? ""
                              : quality_is_windows(profile, id) ? ": it needs its PDB"
                                                                : ": install its debug package"));
    }
    free(unnamed);
}

static void find_hot_function(struct finder *finder)
{
    const struct hotspot *top = finder->summary->hotspots.rows.items;
    if (!top)
        return;
    double percent = measure_percent(finder->measure, top->self);
    if (percent < HOT_FUNCTION_PERCENT || *finder->profile->functions.items[top->id].name == '[' ||
        category_of(finder->profile, top->id))
        return;
    struct buffer text = {0};
    buffer_format(&text, "%.0f%% is in one function, ", percent);
    findings_append_function(&text, finder->profile, top->id);
    add(finder, FINDING_CALLERS, top->id, buffer_string(&text));
}

static bool is_the_users(const struct profile *profile, uint32_t function)
{
    return !profile_line_is_system(profile, (struct source_line){function});
}

/* Where the hotspots are a library's, the user can only change the code that calls it. */
static void find_library_caller(struct finder *finder)
{
    uint64_t weight, all;
    uint32_t caller = find_heaviest_owner(finder, is_the_users, &weight, &all);
    double percent = measure_percent(finder->measure, weight);
    if (percent < HOT_FUNCTION_PERCENT || finder->profile->functions.items[caller].is_unnamed)
        return;
    struct buffer text = {0};
    buffer_format(&text, "%.0f%% is in library and system code that is called by ", percent);
    findings_append_function(&text, finder->profile, caller);
    add(finder, FINDING_CALLERS, caller, buffer_string(&text))->is_about_callees = true;
}

static void find_saturation(struct finder *finder)
{
    const uint64_t *ns = finder->summary->utilisation_ns;
    double percent =
        percent_of(ns[UTILISATION_IDEAL], ns[UTILISATION_IDLE] + ns[UTILISATION_POOR] +
                                              ns[UTILISATION_OK] + ns[UTILISATION_IDEAL]);
    if (percent >= ONE_THREAD_PERCENT && finder->profile->run.cpu_count > 1)
        add(finder, FINDING_HOTSPOTS, 0,
            memory_format("the CPUs are nearly all busy for %.0f%% of the time: more threads would "
                          "not help",
                          percent));
}

static void find_odd_host(struct summary *summary, const struct selection *selection)
{
    struct odd_hosts hosts = {0};
    struct buffer text = {0};
    odd_hosts_build(&hosts, selection);
    if (hosts.rows.count)
        odd_hosts_describe(&text, selection, hosts.rows.items);
    if (text.size)
        array_push(&summary->findings,
                   (struct finding){buffer_string(&text), FINDING_HOSTS, hosts.rows.items->host});
    array_free(&hosts.rows);
}

void findings_add(struct summary *summary, const struct selection *selection,
                  const struct tallies *threads)
{
    struct finder finder = {summary, selection, selection->profile, selection_measure(selection)};
    find_odd_host(summary, selection);
    find_waiting(&finder);
    if (finder.measure->samples < FEWEST_SAMPLES || selection->layer == &selection->waits)
        return;
    /* Shares of next to nothing would only draw the eye from the waits. */
    if (summary->findings.count && selection->profile->waits.count &&
        is_idle_for_longer(summary, HARDLY_RUNNING_RATIO))
        return;
    find_one_thread(&finder, threads);
    find_categories(&finder);
    find_kernel(&finder);
    find_unnamed_modules(&finder);
    find_hot_function(&finder);
    find_library_caller(&finder);
    find_saturation(&finder);
    while (summary->findings.count > MOST_FINDINGS)
        free(summary->findings.items[--summary->findings.count].text);
}
