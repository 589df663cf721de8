#include "profile/insight/warnings.h"

#include "base/text.h"
#include "profile/insight/quality.h"
#include "profile/queries/memory_owners.h"
#include "profile/queries/status.h"
#include "stream/advice.h"
#include "stream/stream.h"

#define FEW_SAMPLES 50
#define UNSAMPLED_PERCENT 10.0
#define KERNEL_PERCENT 5.0
#define UNFINISHED_PERCENT 2.0
#define LOST_FAULTS_PERCENT 3.0
#define SMALL_PAGE_SIZE 4096
#define TRUNCATED_PERCENT 1.0
#define UNPLACED_PERCENT 10.0
#define LEAST_UNPLACED_NS (20 * NS_PER_MS)
#define UNNAMED_PERCENT 5.0
#define MOST_MODULES_NAMED 3
#define REMEDIES_REMEMBERED 32
#define IDLE_PERCENT 20.0
#define IDLE_AFTER_NS (NS_PER_S / 2)
/* The system counts CPU time in ticks of up to 10 ms, and while live it runs ahead of samples. */
#define COUNT_SLACK_NS (20 * NS_PER_MS)
#define LIVE_SLACK_NS (300 * NS_PER_MS)

struct judge {
    struct warnings *warnings;
    const struct profile *profile;
    struct status status;
    struct quality quality;
    bool is_over;
};

/* Takes over `text`. A remedy is given once. */
static struct warning *warn(struct judge *judge, const char *key, char *text, const char *remedy)
{
    char *advice = advice_for_server(remedy, judge->profile->run.command);
    size_t count = judge->warnings->list.count;
    for (size_t i = count - MIN(count, REMEDIES_REMEMBERED); i < count; i++)
        if (strcmp(judge->warnings->list.items[i].remedy, advice) == 0)
            *advice = '\0';
    array_push(&judge->warnings->list,
               (struct warning){memory_copy_string(key), text, advice, false});
    return array_last(&judge->warnings->list);
}

/* So that a small share does not read as none. */
static struct quantity share_text(double percent)
{
    struct quantity out;
    if (percent < 0.05)
        snprintf(out.text, sizeof out.text, "under 0.1%%");
    else
        snprintf(out.text, sizeof out.text, "%.*f%%", percent < 9.95, percent);
    return out;
}

static void judge_completeness(struct judge *judge)
{
    const struct profile *profile = judge->profile;
    if (profile->failure.cause)
        warn(judge, "failed", memory_format("collection broke off: %s", profile->failure.cause),
             profile->failure.remedy);
    if (profile->incomplete)
        warn(judge, "incomplete",
             memory_format("the result is incomplete: %s", profile->incomplete),
             text_ends_with(profile->incomplete, STREAM_STILL_GROWS)
                 ? "What has been recorded so far is shown. Open it again later for the rest."
                 : "What came before that is sound and is shown. Record again for the rest.");
}

static bool was_ever_collecting(const struct profile *profile)
{
    array_each (state, &profile->states)
        if (state->phase == PHASE_COLLECTING)
            return true;
    return !profile->states.count;
}

/* While collecting. */
static uint64_t time_stopped_ns(const struct profile *profile, uint64_t elapsed_ns)
{
    uint64_t ns = 0;
    array_each (state, &profile->states) {
        uint64_t until_ns = state == array_last(&profile->states) ? elapsed_ns : state[1].time_ns;
        if (state->target_stopped && state->phase == PHASE_COLLECTING)
            ns += span_length((struct span){state->time_ns, MIN(until_ns, elapsed_ns)});
    }
    return ns;
}

/* The collected time in which the target was free to run. */
static uint64_t time_free_ns(const struct judge *judge)
{
    const struct status *status = &judge->status;
    return status->elapsed_ns - status->paused_ns -
           time_stopped_ns(judge->profile, status->elapsed_ns);
}

static bool is_mostly_idle(const struct judge *judge)
{
    const struct status *status = &judge->status;
    uint64_t free_ns = time_free_ns(judge);
    return free_ns >= IDLE_AFTER_NS && judge->profile->usages.count &&
           !profile_has_memory(judge->profile) &&
           percent_of(MAX(status->cpu_ns, status->sampled_ns), free_ns) < IDLE_PERCENT;
}

static void judge_idleness(struct judge *judge)
{
    const struct status *status = &judge->status;
    if (is_mostly_idle(judge) && !analysis_has_waits(judge->profile->run.analysis) &&
        was_ever_collecting(judge->profile))
        warn(judge, "idle",
             memory_format("the target was mostly idle or waiting: it ran for %s of %s",
                           units_duration(status->cpu_ns).text,
                           units_duration(time_free_ns(judge)).text),
             quality_is_windows(judge->profile, 0)
                 ? "Hotspots show only running code, and waits are not recorded on Windows. "
                   "Give it work, or a free CPU."
                 : "Hotspots show only running code. To see what it waits for, such as a lock, "
                   "I/O or a free CPU, record with --analysis threading.");
}

/* Of a target that is mostly idle. Its waits do not rest on samples, so beside them it is a note.
 */
static void judge_sparseness(struct judge *judge, bool is_note)
{
    uint64_t samples = judge->status.samples;
    if (judge->is_over && samples && samples < FEW_SAMPLES && is_mostly_idle(judge) &&
        is_note == analysis_has_waits(judge->profile->run.analysis))
        warn(judge, "too_short",
             memory_format("only %s sample%s: too few for reliable shares of CPU time",
                           units_count(samples).text, samples > 1 ? "s" : ""),
             "Record for longer, or raise the rate with -F.")
            ->is_note = is_note;
}

static void judge_amount(struct judge *judge)
{
    const struct status *status = &judge->status;
    uint64_t collected_ns = status->elapsed_ns - status->paused_ns;
    if (!judge->is_over)
        return;
    if (!status->samples && !was_ever_collecting(judge->profile))
        warn(judge, "never_resumed",
             memory_copy_string("collection was paused and never resumed: nothing was sampled"),
             "Resume with the p key or hotview ctl FILE resume, or check that the program "
             "reaches its --resume-at function.");
    else if (!status->samples && time_free_ns(judge) < collected_ns / 2)
        warn(judge, "stopped", memory_copy_string("no samples: the target was stopped"),
             "Let it go with --continue, the c key or hotview ctl FILE continue.");
    else if (profile_has_memory(judge->profile))
        return;
    else if (status->samples < FEW_SAMPLES && !is_mostly_idle(judge))
        warn(judge, "too_short",
             status->samples
                 ? memory_format("only %s sample%s: the run was too short for reliable shares",
                                 units_count(status->samples).text, status->samples > 1 ? "s" : "")
                 : memory_format("no samples: the run was too short (%s, with %s of CPU time)",
                                 units_duration(collected_ns).text,
                                 units_duration(status->cpu_ns).text),
             "Give the program more work or run it in a loop, or raise the rate with -F.");
}

/* Nearly all of those are records of a single small page, where a sample may stand for many. */
static void judge_lost_faults(struct judge *judge)
{
    const struct profile *profile = judge->profile;
    uint64_t size = MIN(profile->lost_samples, UINT32_MAX) * SMALL_PAGE_SIZE;
    double percent = percent_of(size, size + profile->allocations.total_weight);
    warn(judge, "lost",
         memory_format(
             "%s of page faults were lost (%s, or about %s): they came faster than they were read",
             share_text(percent).text, units_count(profile->lost_samples).text,
             units_size(size).text),
         percent < LOST_FAULTS_PERCENT
             ? ""
             : "Give hotview a free CPU, or allow larger buffers with ulimit -l.")
        ->is_note = percent < LOST_FAULTS_PERCENT;
}

static void judge_losses(struct judge *judge)
{
    const struct profile *profile = judge->profile;
    uint64_t lost = profile->lost_samples;
    if (lost && memory_is_from_faults(profile))
        judge_lost_faults(judge);
    else if (lost)
        warn(judge, "lost",
             memory_format("%s of samples were lost (%s): they came faster than they were read",
                           share_text(percent_of(lost, lost + judge->status.samples)).text,
                           units_count(lost).text),
             quality_is_windows(profile, 0) ? "Lower the rate with -F."
             : profile_has_memory(profile)
                 ? "Their bytes are missing from every figure. Give hotview a free CPU."
                 : "Lower the rate with -F, or allow larger buffers with ulimit -l.");
    if (profile->throttlings)
        warn(judge, "throttled",
             memory_format("the kernel throttled sampling %s time%s, so some time has no samples",
                           units_count(profile->throttlings).text,
                           profile->throttlings > 1 ? "s" : ""),
             "Lower the rate with -F, to below: sysctl kernel.perf_event_max_sample_rate");
}

static const char *kernel_remedy(const struct profile *profile)
{
    array_each (verdict, &profile->verdicts)
        if (verdict->mode == MODE_AUTO && !verdict->available && *verdict->remedy)
            return verdict->remedy;
    return quality_is_windows(profile, 0)
               ? "Sampling the kernel needs an administrator, in timer or hardware mode."
               : "Sampling the kernel needs root or CAP_PERFMON, in timer or hardware mode.";
}

static void judge_unsampled(struct judge *judge)
{
    const struct status *status = &judge->status;
    const struct record_run *run = &judge->profile->run;
    if (!status->has_time)
        return;
    uint64_t missing_ns = status->cpu_ns - MIN(status->sampled_ns, status->cpu_ns);
    /* ptrace mode charges time in the kernel to the system call. */
    bool sees_kernel = run->has_kernel || run->mode == MODE_PTRACE;
    uint64_t kernel_ns = sees_kernel ? 0 : MIN(status->kernel_ns, missing_ns);
    double kernel_percent = percent_of(kernel_ns, status->cpu_ns);
    if (kernel_ns > COUNT_SLACK_NS && kernel_percent >= KERNEL_PERCENT) {
        warn(
            judge, "kernel",
            memory_format("%.0f%% of CPU time is in the kernel and is not sampled", kernel_percent),
            kernel_remedy(judge->profile));
        missing_ns -= kernel_ns;
    }
    uint64_t slack_ns = COUNT_SLACK_NS + 2 * NS_PER_S / MAX(run->rate_hz, 10);
    if (!judge->is_over)
        slack_ns += measure_round((double)LIVE_SLACK_NS * MAX(status->cpus_now, 1));
    double percent = percent_of(missing_ns, status->cpu_ns);
    if (missing_ns > slack_ns && percent >= UNSAMPLED_PERCENT)
        warn(judge, "unsampled",
             memory_format("%.0f%% of CPU time is not explained by samples (%s of %s)", percent,
                           units_duration(missing_ns).text, units_duration(status->cpu_ns).text),
             status->lost_samples || judge->profile->throttlings
                 ? "Samples were lost or throttled: lower the rate with -F."
                 : "Threads and processes that end within one sampling period are missed: raise "
                   "the rate with -F.");
}

static void judge_truncation(struct judge *judge)
{
    const struct quality *quality = &judge->quality;
    double percent = percent_of(judge->status.truncated_samples, judge->status.samples);
    if (percent < TRUNCATED_PERCENT || !quality->cuts.count)
        return;
    const struct quality_cut *cut = &quality->cuts.items[0];
    warn(judge, "truncated",
         memory_format("%s of stacks are truncated, most often in %s, because %s",
                       share_text(percent).text,
                       profile_module_of(judge->profile, cut->function)->name, cut->cause),
         cut->remedy);
}

/* Whether most stacks that lack their language's frames were read too late. */
static bool are_mostly_late(const struct profile *profile)
{
    uint64_t late = 0, all = 0;
    for (size_t event = 0; event < profile->events.count; event++) {
        all += profile_sums(profile, event)->unread_samples;
        late += profile_sums(profile, event)->late_samples;
    }
    return late > all / 2;
}

/* Their frames are in the sample, and are named afterwards in every mode. */
#define COMPILED_LANGUAGES (1U << LANGUAGE_JAVA | 1U << LANGUAGE_JAVASCRIPT)

static void judge_unread_frames(struct judge *judge)
{
    const struct profile *profile = judge->profile;
    const char *language = profile_sole_language_name(profile);
    double percent = percent_of(judge->status.unread_samples, judge->status.samples);
    if (percent >= TRUNCATED_PERCENT && !(profile->languages & ~COMPILED_LANGUAGES)) {
        warn(judge, "language_unread",
             memory_format("%s of stacks lack some of their %s frames, because the code had gone "
                           "when it was read, or was not fully described",
                           share_text(percent).text, language),
             "");
    } else if (percent >= TRUNCATED_PERCENT && profile_has_memory(profile) &&
               !memory_is_from_faults(profile)) {
        warn(judge, "language_unread",
             memory_format(
                 "%s of stacks lack their %s frames, which cannot be read at an allocation",
                 share_text(percent).text, language),
             profile->run.mode == MODE_PTRACE
                 ? ""
                 : "Page faults have them: --memory-method page-faults");
    } else if (percent >= TRUNCATED_PERCENT) {
        bool is_late = are_mostly_late(profile);
        warn(judge, "language_unread",
             memory_format("%s of stacks lack their %s frames, because %s",
                           share_text(percent).text, language,
                           is_late ? "the thread had moved on before they could be read"
                                   : "what was read of them did not fit together"),
             profile->run.mode == MODE_PTRACE || profile_has_memory(profile) ? ""
             : is_late && !profile->run.has_kernel
                 ? "Record with --mode ptrace, which stops the thread for each sample, or as root."
                 : "Record with --mode ptrace, which reads them while the thread is stopped.");
    }
    percent = status_percent_of_waits(profile, profile->wait_stacks.unread);
    if (percent >= TRUNCATED_PERCENT)
        warn(
            judge, "language_unread_waits",
            memory_format("%s of waits' stacks lack their %s frames, which could not be read while "
                          "they lasted",
                          share_text(percent).text, language),
            "");
}

/* The outermost known function of the truncated stack with the most waiting. */
static uint32_t find_worst_wait_cut(const struct profile *profile)
{
    const struct wait_site *worst = NULL;
    array_each (site, &profile->wait_sites)
        if (profile->stacks.items[site->stack].cut && (!worst || site->ns > worst->ns))
            worst = site;
    uint32_t cut = worst ? profile->stacks.items[worst->stack].cut : 0;
    return profile_holder_of(profile, profile->stacks.items[cut].frame);
}

static void judge_wait_truncation(struct judge *judge)
{
    const struct profile *profile = judge->profile;
    double percent = status_percent_of_waits(profile, profile->wait_stacks.truncated);
    if (percent < TRUNCATED_PERCENT)
        return;
    uint32_t function = find_worst_wait_cut(profile);
    warn(judge, "truncated_waits",
         memory_format("%s of waits' stacks are truncated, the longest at %s in %s",
                       share_text(percent).text, profile->functions.items[function].name,
                       profile_module_of(profile, function)->name),
         profile->run.has_kernel && profile->run.mode != MODE_PTRACE
             ? "Only a wait that begins during the run, at under 2,000 switches a second, has its "
               "stack taken with all registers."
             : "A sleeping thread shows few of its registers. As root, timer mode takes them all "
               "as each wait begins.");
}

/* Against the waits of the threads that it concerns, since idle ones would drown it. */
static void judge_unplaced_waits(struct judge *judge)
{
    const struct profile *profile = judge->profile;
    struct {
        uint64_t unplaced_ns, waited_ns;
    } *threads = memory_allocate(profile->threads.count, sizeof *threads), sum = {0};
    array_each (site, &profile->wait_sites) {
        threads[site->thread].waited_ns += site->ns;
        threads[site->thread].unplaced_ns += site->reason == WAIT_UNPLACED ? site->ns : 0;
    }
    for (size_t id = 1; id < profile->threads.count; id++) {
        if (percent_of(threads[id].unplaced_ns, threads[id].waited_ns) < UNPLACED_PERCENT)
            continue;
        sum.unplaced_ns += threads[id].unplaced_ns;
        sum.waited_ns += threads[id].waited_ns;
    }
    free(threads);
    if (sum.unplaced_ns >= MAX(LEAST_UNPLACED_NS, judge->status.elapsed_ns / 100))
        warn(judge, "unplaced",
             memory_format("%s of waiting could not be placed, or %.0f%% of those threads' waits",
                           units_duration(sum.unplaced_ns).text,
                           percent_of(sum.unplaced_ns, sum.waited_ns)),
             "No look fell in such waits: they were very short, or their threads were, or hotview "
             "was held up. Their rows are too low by that much.");
}

/* A build runs thousands of programs, none of which is worth a warning by itself. */
static void judge_unread_files(struct judge *judge)
{
    const struct module *example = NULL;
    size_t count = 0;
    double percent = 0;
    array_each (row, &judge->quality.modules) {
        const struct module *module = &judge->profile->modules.items[row->module];
        double own_percent = measure_percent(&judge->quality.measure, row->unnamed);
        if (module->kind != MODULE_FILE || !*module->status.problem || !row->unnamed ||
            module->status.architecture != ARCHITECTURE_UNKNOWN || own_percent >= UNNAMED_PERCENT)
            continue;
        example = example ? example : module;
        count++;
        percent += own_percent;
    }
    if (example && percent >= UNNAMED_PERCENT)
        warn(judge, "unnamed",
             memory_format(
                 "%.0f%% of samples are in %zu files that could not be read, such as %s: %s",
                 percent, count, example->name, example->status.problem),
             example->status.remedy);
}

static void judge_names(struct judge *judge)
{
    size_t named = 0;
    array_each (row, &judge->quality.modules) {
        const struct module *module = &judge->profile->modules.items[row->module];
        double percent = measure_percent(&judge->quality.measure, row->unnamed - row->folded);
        bool is_pending = !module->has_status && module->kind != MODULE_UNKNOWN && !judge->is_over;
        if (percent < UNNAMED_PERCENT || is_pending || named++ >= MOST_MODULES_NAMED)
            continue;
        const char *problem = module->kind == MODULE_UNKNOWN ? "they lie in no known mapping"
                              : !module->has_status          ? "its names were never read"
                                                             : module->status.problem;
        warn(judge, "unnamed",
             memory_format("%.0f%% of samples are in unnamed code of %s%s%s", percent, module->name,
                           *problem ? ": " : "", problem),
             module->status.remedy);
    }
    judge_unread_files(judge);
}

static void judge_calls(struct judge *judge)
{
    const struct profile *profile = judge->profile;
    if (profile->run.analysis != ANALYSIS_LATENCY)
        return;
    uint64_t unseen = 0;
    array_each (call, &profile->calls.all)
        unseen += call->is_unseen;
    if (unseen)
        warn(judge, "unfinished",
             memory_format("%s of the calls (%s) were not seen to end, and have no time",
                           share_text(percent_of(unseen, profile->calls.all.count)).text,
                           units_count(unseen).text),
             "An exception or a longjmp may have left them, their thread or the run may have "
             "ended, or they "
             "came from a caller that was not yet watched.")
            ->is_note = percent_of(unseen, profile->calls.all.count) < UNFINISHED_PERCENT;
    if (!profile->calls.all.count && judge->is_over && !*profile_notice(profile, NOTICE_TRAP))
        warn(judge, "no_calls",
             memory_copy_string(
                 "no call was timed: no function was named, and the program marked no range"),
             "Add --function NAME.");
}

static void relay_notices(struct judge *judge, bool is_warning)
{
    array_each (notice, &judge->profile->notices)
        if (*notice->text && notice->is_warning == is_warning)
            warn(judge, notice->key, memory_copy_string(notice->text), notice->remedy)->is_note =
                !is_warning;
}

/* The microarchitecture analysis has more events than any CPU has counters, so there it is a note.
 */
static void note_multiplexing(struct judge *judge)
{
    double factor = 1;
    array_each (event, &judge->profile->events)
        factor = MAX(factor, measure_multiplexing(event));
    if (factor > 1.01)
        warn(judge, "multiplexed",
             memory_format("the events took turns on the counters, some for only %.0f%% of the "
                           "time, and are scaled up",
                           100 / factor),
             "")
            ->is_note = true;
}

static void judge_multiplexing(struct judge *judge)
{
    if (judge->profile->run.analysis == ANALYSIS_MICROARCHITECTURE) {
        note_multiplexing(judge);
        return;
    }
    array_each (event, &judge->profile->events) {
        double factor = measure_multiplexing(event);
        if (factor > 1.01)
            warn(judge, "multiplexed",
                 memory_format("%s had a counter for %.0f%% of the time (multiplexed), and is "
                               "scaled up by %.2f",
                               event->name, 100 / factor, factor),
                 "Ask for fewer events at once with -e.");
    }
}

void warnings_build(struct warnings *warnings, const struct profile *profile)
{
    warnings_free(warnings);
    struct judge judge = {warnings, profile, status_read(profile)};
    judge.is_over = judge.status.phase == STATUS_FINISHED;
    quality_build(&judge.quality, profile);
    judge_completeness(&judge);
    judge_amount(&judge);
    judge_losses(&judge);
    judge_unsampled(&judge);
    relay_notices(&judge, true);
    /* Only the first warning is always in sight. Idleness explains an empty profile, but must not
     * stand before a fault in one that has something to show. */
    bool has_few_samples = judge.status.samples < FEW_SAMPLES;
    if (has_few_samples)
        judge_idleness(&judge);
    judge_sparseness(&judge, false);
    judge_unread_frames(&judge);
    judge_truncation(&judge);
    judge_wait_truncation(&judge);
    judge_unplaced_waits(&judge);
    judge_names(&judge);
    judge_multiplexing(&judge);
    judge_calls(&judge);
    if (!has_few_samples)
        judge_idleness(&judge);
    relay_notices(&judge, false);
    judge_sparseness(&judge, true);
    quality_free(&judge.quality);
}

void warnings_free(struct warnings *warnings)
{
    array_each (warning, &warnings->list) {
        free(warning->key);
        free(warning->text);
        free(warning->remedy);
    }
    array_free(&warnings->list);
}
