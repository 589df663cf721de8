/* The order of triage's checks, and those that go by the system's counts. */
#include "profile/insight/triage_case.h"

#include "base/units.h"

#include <stdarg.h>

#define THROTTLED_PERCENT 10
#define STARVED_PERCENT 25
#define LEAST_WANTED_CPUS 0.2
#define LEAST_RIVAL_CPUS 0.3
#define STOLEN_PERCENT 20
#define FULL_PERCENT 90
#define LEAST_GROWTH_PER_S (1024.0 * 1024)
#define FEWEST_GROWTH_READINGS 3
#define WARMING_UP_NS (60 * NS_PER_S)
#define FAULTS_PER_S 100
#define SHORT_LIFE_NS NS_PER_S
#define CHURN_PER_S 10

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"cpu",      "throttled", "starved", "lock",
                                        "deadlock", "io",        "waiting", "memory",
                                        "churn",    "stopped",   "idle"};
    return names[verdict];
}

struct triage_finding *triage_add(struct triage_case *found, enum verdict verdict, const char *view,
                                  const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    array_push(&found->triage->findings,
               (struct triage_finding){verdict, memory_copy_string(text), .view = view});
    return array_last(&found->triage->findings);
}

static void add_pair(struct strings *pairs, const char *word, struct buffer *text)
{
    strings_add(pairs, word);
    strings_add(pairs, buffer_string(text));
    text->size = 0;
}

void triage_show(struct triage_case *found, const char *word)
{
    add_pair(&array_last(&found->triage->findings)->evidence, word, &found->text);
}

static double per_second(const struct triage_case *found, double amount)
{
    return amount * (double)NS_PER_S / found->span_ns;
}

/* Triage has no other mode there. */
static bool is_windows(const struct triage_case *found)
{
    return found->profile->run.mode == MODE_SUSPEND;
}

static void check_stopped(struct triage_case *found)
{
    bool is_stopped = false;
    array_each (state, &found->profile->states)
        is_stopped = state->phase == PHASE_FINISHING ? is_stopped : state->target_stopped;
    if (is_stopped && is_windows(found))
        triage_add(found, VERDICT_STOPPED, NULL, "It is suspended.");
    if (!is_stopped || is_windows(found))
        return;
    triage_add(found, VERDICT_STOPPED, NULL, "It is stopped, as by SIGSTOP or Ctrl-Z.");
    array_each (process, &found->profile->processes) {
        if (process->is_root && !found->text.size)
            buffer_format(&found->text, "kill -CONT %u", (unsigned)process->pid);
    }
    triage_show(found, "To go on");
}

static bool is_throttled(const struct record_health *health)
{
    return health->periods &&
           percent_of(health->throttled_periods, health->periods) >= THROTTLED_PERCENT;
}

static void check_throttling(struct triage_case *found)
{
    const struct record_health *last = found->last;
    if (!is_throttled(last))
        return;
    triage_add(found, VERDICT_THROTTLED, "hotspots",
               "It is at its control group's limit of %.2g CPUs: throttled in %.0f%% of periods, "
               "which cost it %s.",
               last->cpu_limit_permille / 1000.0,
               percent_of(last->throttled_periods, last->periods),
               units_duration(last->throttled_ns).text);
    triage_show_hot_code(found);
}

static double queued_percent(const struct triage_case *found)
{
    return percent_of(found->last->queued_ns, found->last->queued_ns + found->status.cpu_ns);
}

static void check_starvation(struct triage_case *found)
{
    const struct record_health *last = found->last;
    double other_cpus = (double)last->machine_busy_ns / found->span_ns - found->cpus;
    double stolen =
        percent_of(last->machine_stolen_ns, last->machine_stolen_ns + last->machine_busy_ns);
    if (stolen >= STOLEN_PERCENT && found->cpus >= LEAST_WANTED_CPUS) {
        triage_add(found, VERDICT_STARVED, "timeline",
                   "The hypervisor takes %.0f%% of the time for which this machine wants its CPUs.",
                   stolen);
    } else if (!is_throttled(last) && queued_percent(found) >= STARVED_PERCENT &&
               other_cpus >= LEAST_RIVAL_CPUS &&
               (double)last->queued_ns / found->span_ns >= LEAST_WANTED_CPUS &&
               other_cpus > found->cpus / 2) {
        triage_add(found, VERDICT_STARVED, "waits",
                   "Other programs take its CPUs: it waits for one for %.0f%% of the time that it "
                   "could run.",
                   queued_percent(found));
        buffer_format(&found->text, "%.1f CPUs of %u", other_cpus,
                      (unsigned)found->profile->run.cpu_count);
        if (*last->rival)
            buffer_format(&found->text, ", of which %s has %.1f", last->rival,
                          (double)last->rival_ns / found->span_ns);
        triage_show(found, "Others");
    } else {
        return;
    }
    triage_show_hot_code(found);
}

/* In bytes a second; 0 unless it grew between every two readings. */
static double growth_per_s(const struct triage_case *found)
{
    if (found->last - found->first < FEWEST_GROWTH_READINGS)
        return 0;
    for (const struct record_health *health = found->first + 1; health <= found->last; health++)
        if (health->own_size <= health[-1].own_size &&
            health->time_ns > health[-1].time_ns + NS_PER_S / 2)
            return 0;
    double rate = per_second(found, (double)found->last->own_size - (double)found->first->own_size);
    return rate >= LEAST_GROWTH_PER_S ? rate : 0;
}

static bool is_full(const struct record_health *health)
{
    return percent_of(health->group_size, health->memory_limit) >= FULL_PERCENT;
}

/* A new program fills its buffers and caches, which for a few seconds looks just like a leak. */
static bool may_be_warming_up(const struct triage_case *found)
{
    return found->last->age_ns && found->last->age_ns < WARMING_UP_NS && !is_full(found->last);
}

static void add_memory(struct triage_case *found)
{
    const struct record_health *last = found->last;
    double rate = growth_per_s(found);
    const char *limit =
        last->is_memory_limited ? "its control group's limit" : "the machine's memory";
    if (may_be_warming_up(found))
        triage_add(found, VERDICT_MEMORY, NULL,
                   "Its memory grows by %s a second, but it is only %s old and may still be "
                   "warming up. Look again in a minute.",
                   units_size((uint64_t)rate).text,
                   units_rough_time(units_seconds(last->age_ns)).text);
    else if (rate > 0)
        triage_add(
            found, VERDICT_MEMORY, NULL,
            "Its memory grows by %s a second. At that rate it reaches %s in about %s.",
            units_size((uint64_t)rate).text, limit,
            units_rough_time(
                (double)(last->memory_limit - MIN(last->memory_limit, last->group_size)) / rate)
                .text);
    else
        triage_add(found, VERDICT_MEMORY, NULL, "Memory is nearly full: %.0f%% of %s is in use.",
                   percent_of(last->group_size, last->memory_limit), limit);
    if (rate > 0 && found->profile->processes.count > 1 && !is_windows(found)) {
        buffer_format(&found->text, "To see where: hotview --analysis memory --tree -p %u",
                      (unsigned)found->profile->processes.items[1].pid);
        triage_show(found, "Next");
    }
}

static void check_full_memory(struct triage_case *found)
{
    if (is_full(found->last))
        add_memory(found);
}

static void check_growth(struct triage_case *found)
{
    if (!is_full(found->last) && !may_be_warming_up(found) && growth_per_s(found) > 0)
        add_memory(found);
}

static void check_early_growth(struct triage_case *found)
{
    if (may_be_warming_up(found) && growth_per_s(found) > 0)
        add_memory(found);
}

static void check_paging(struct triage_case *found)
{
    double rate = per_second(found, (double)found->last->major_faults);
    if (rate >= FAULTS_PER_S)
        triage_add(found, VERDICT_IO, "waits",
                   "It waits for pages from the disk %s times a second.",
                   units_count((uint64_t)rate).text);
}

static bool was_brief(const struct triage_case *found, const struct process *process)
{
    return process->parent && process->how_ended && process->start_ns > found->first->time_ns &&
           process->end_ns < process->start_ns + SHORT_LIFE_NS;
}

static void check_churn(struct triage_case *found)
{
    const struct profile *profile = found->profile;
    struct interner kinds = {0};
    ARRAY(uint64_t) counts = {0};
    uint64_t count = 0;
    array_each (process, &profile->processes) {
        if (!was_brief(found, process))
            continue;
        /* The shell that runs one command is not who wants it run. */
        uint32_t starter = process->parent;
        for (size_t steps = 0;
             steps < 16 && (was_brief(found, &profile->processes.items[starter]) ||
                            (profile->processes.items[starter].pid == process->pid &&
                             profile->processes.items[starter].parent));
             steps++)
            starter = profile->processes.items[starter].parent;
        buffer_format(&found->text, "%s, by ", process->name);
        grouping_label(&found->text, profile, GROUP_PROCESS, starter);
        uint32_t kind = interner_add(&kinds, buffer_string(&found->text), NULL);
        found->text.size = 0;
        array_extend(&counts, (size_t)kind + 1);
        counts.items[kind]++;
        count++;
    }
    if (per_second(found, (double)count) >= CHURN_PER_S) {
        triage_add(found, VERDICT_CHURN, "processes", "It starts %.0f short processes a second.",
                   per_second(found, (double)count));
        for (int shown = 0; shown < 3; shown++) {
            uint32_t most = 0;
            for (uint32_t kind = 1; kind < counts.count; kind++)
                most = counts.items[kind] > counts.items[most] ? kind : most;
            if (!most)
                break;
            buffer_format(&found->text, "%s of %s", units_count(counts.items[most]).text,
                          interner_text(&kinds, most));
            triage_show(found, shown ? "" : "Started");
            counts.items[most] = 0;
        }
    }
    array_free(&counts);
    interner_free(&kinds);
}

static void add_measures(struct triage_case *found)
{
    const struct record_health *last = found->last;
    struct strings *measures = &found->triage->measures;
    struct buffer *text = &found->text;
    if (is_windows(found))
        buffer_format(text, "%.1f of %u", found->cpus, (unsigned)found->profile->run.cpu_count);
    else if (!last->cpu_limit_permille)
        buffer_format(text, "%.1f of %u, with no limit", found->cpus,
                      (unsigned)found->profile->run.cpu_count);
    else if (last->throttled_periods)
        buffer_format(text, "%.1f of its limit of %.2g; throttled in %.0f%% of periods",
                      found->cpus, last->cpu_limit_permille / 1000.0,
                      percent_of(last->throttled_periods, last->periods));
    else
        buffer_format(text, "%.1f of its limit of %.2g; never throttled", found->cpus,
                      last->cpu_limit_permille / 1000.0);
    if (!is_windows(found))
        buffer_format(text, "; %.1f more wanted", (double)last->queued_ns / found->span_ns);
    add_pair(measures, "CPU", text);
    buffer_format(text, "%s, %s; %s has used %s of %s", units_size(last->own_size).text,
                  growth_per_s(found) > 0 ? "growing" : "not growing steadily",
                  last->is_memory_limited ? "its group" : "the machine",
                  units_size(last->group_size).text, units_size(last->memory_limit).text);
    add_pair(measures, "Memory", text);
    buffer_format(text, "%s/s read, %s/s written",
                  units_size((uint64_t)per_second(found, (double)last->read_size)).text,
                  units_size((uint64_t)per_second(found, (double)last->written_size)).text);
    add_pair(measures, is_windows(found) ? "I/O" : "Disk", text);
    uint64_t locked_ns = 0;
    array_each (row, &found->waits.rows)
        locked_ns += row->reason == WAIT_LOCK || row->reason == WAIT_GIL ? row->wait_ns : 0;
    buffer_format(text, locked_ns ? "%s waited for, over all threads" : "none waited for",
                  units_duration(locked_ns).text);
    add_pair(measures, "Locks", text);
}

void triage_build(struct triage *triage, const struct selection *selection)
{
    /* What explains another illness comes before it. */
    static void (*const checks[])(struct triage_case *) = {
        check_stopped,      triage_check_deadlock, check_throttling, check_full_memory,
        triage_check_locks, check_paging,          triage_check_io,  check_churn,
        check_starvation,   check_growth,          triage_check_cpu, triage_check_waiting,
        check_early_growth,
    };
    const struct profile *profile = selection_profile(selection);
    triage_free(triage);
    if (profile->health.count < 2)
        return;
    struct triage_case found = {triage,
                                selection,
                                profile,
                                status_read(profile),
                                .first = profile->health.items,
                                array_last(&profile->health)};
    found.span_ns = (double)MAX(found.last->time_ns - found.first->time_ns, 1);
    found.cpus = found.status.cpus_average;
    waits_build(&found.waits, selection);
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        checks[i](&found);
    if (!triage->findings.count)
        triage_add(&found, VERDICT_IDLE, NULL,
                   found.cpus < 0.05 ? "It is idle: it hardly runs, and no fault was found."
                                     : "No fault was found: it has some work, and time to spare.");
    add_measures(&found);
    waits_free(&found.waits);
    buffer_free(&found.text);
}

void triage_free(struct triage *triage)
{
    array_each (finding, &triage->findings) {
        free(finding->text);
        strings_free(&finding->evidence);
    }
    array_free(&triage->findings);
    strings_free(&triage->measures);
}
