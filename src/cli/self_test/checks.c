/* The table of checks, and those that every mode has. */
#include "cli/self_test/checks.h"

#include "base/text.h"
#include "profile/filter/selected.h"
#include "profile/queries/status.h"

#include <math.h>
#include <stdarg.h>

#define PREFIX "self_test_"
#define FEWEST_SAMPLES 100
/* A right answer strays further once in 150,000 runs. Two loops never cost quite the same. */
#define STANDARD_ERRORS 4.5
#define SLACK_PERCENT 2.0
#define LEAST_WHOLE_PERCENT 99.0
#define TIME_SLACK_PERCENT 15.0

void check_conclude(struct check_outcome *outcome, bool holds, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *outcome = (struct check_outcome){holds ? CHECK_HELD : CHECK_FAILED};
    vsnprintf(outcome->said.cause, sizeof outcome->said.cause, format, arguments);
    va_end(arguments);
}

void check_give_up(struct check_outcome *outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *outcome = (struct check_outcome){CHECK_NOT_TRIED};
    vsnprintf(outcome->said.cause, sizeof outcome->said.cause, format, arguments);
    va_end(arguments);
}

bool check_is_function(const struct profile *profile, uint32_t function, const char *name)
{
    const char *own = profile->functions.items[function].name;
    return text_starts_with(own, PREFIX) && strcmp(own + strlen(PREFIX), name) == 0;
}

static struct tally self_of(const struct selection *selection, size_t event, const char *name)
{
    const struct tallies *self = &selection->events[event].by_function;
    struct tally sum = {0};
    for (uint32_t function = 1; function < self->of.count; function++)
        if (check_is_function(selection->profile, function, name))
            tally_add(&sum, self->of.items[function]);
    return sum;
}

static void judge_three_to_one(const struct selection *selection, size_t event,
                               struct check_outcome *outcome)
{
    struct tally heavy = self_of(selection, event, "heavy"), both = heavy;
    tally_add(&both, self_of(selection, event, "light"));
    if (both.count < FEWEST_SAMPLES) {
        check_conclude(outcome, false, "only %s of %s samples are in the two functions",
                       units_count(both.count).text,
                       units_count(selection->events[event].measure.samples).text);
        return;
    }
    double percent = percent_of(heavy.weight, both.weight);
    double slack = SLACK_PERCENT + STANDARD_ERRORS * sqrt(75.0 * 25 / (double)both.count);
    check_conclude(outcome, fabs(percent - 75) <= slack,
                   "%.1f%% in the heavier, from %s samples; %.0f to %.0f is right", percent,
                   units_count(both.count).text, 75 - slack, 75 + slack);
}

static void check_split(const struct selection *selection, struct check_outcome *outcome)
{
    judge_three_to_one(selection, 0, outcome);
}

static void check_instructions(const struct selection *selection, struct check_outcome *outcome)
{
    const struct profile *profile = selection->profile;
    for (size_t event = 0; event < profile->events.count; event++) {
        if (profile->events.items[event].unit == EVENT_INSTRUCTIONS) {
            judge_three_to_one(selection, event, outcome);
            return;
        }
    }
    check_give_up(outcome, "%s mode samples no instructions here", mode_name(profile->run.mode));
}

static void check_stacks(const struct selection *selection, struct check_outcome *outcome)
{
    const struct profile *profile = selection->profile;
    uint64_t whole = 0, cut = 0, wrong = 0;
    struct calls calls = {0};
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
        uint64_t count = selection_stack_tally(selection, selection->layer, stack).count;
        selection_calls(selection, stack, &calls);
        const struct call *call = calls.list.items;
        bool is_heavy = check_is_function(profile, call->source.function, "heavy");
        if (!is_heavy && !check_is_function(profile, call->source.function, "light"))
            continue;
        const char *callers[] = {is_heavy ? "first" : "second", "split"};
        bool is_cut = profile->stacks.items[stack].cut;
        /* The root of a truncated stack is no caller. */
        size_t known = MIN(calls.list.count - 1 - is_cut, COUNT_OF(callers));
        bool is_right = is_cut || known == COUNT_OF(callers);
        for (size_t i = 0; i < known; i++)
            is_right &= check_is_function(profile, call[i + 1].source.function, callers[i]);
        *(!is_right ? &wrong : is_cut ? &cut : &whole) += count;
    }
    array_free(&calls.list);
    check_conclude(outcome, !wrong && percent_of(whole, whole + cut) >= LEAST_WHOLE_PERCENT,
                   "%s whole, %s truncated, %s wrong", units_count(whole).text,
                   units_count(cut).text, units_count(wrong).text);
}

static void check_time(const struct selection *selection, struct check_outcome *outcome)
{
    struct status status = status_read(selection->profile);
    check_conclude(outcome,
                   fabs(percent_of(status.sampled_ns, status.cpu_ns) - 100) <= TIME_SLACK_PERCENT,
                   "%s sampled, of %s by the system's count; %s samples lost",
                   units_duration(status.sampled_ns).text, units_duration(status.cpu_ns).text,
                   units_count(status.lost_samples).text);
}

const struct check checks[] = {
    {"split", "split", "three times the work takes three quarters of the time", check_split},
    {"stacks", "split", "99% of stacks are whole, and none is wrong", check_stacks},
    {"time", "split", "the samples add up to the CPU time", check_time},
    {"instructions", "split", "three times the work is three quarters of the instructions",
     check_instructions},
    {"cache-misses", "pipeline", "a loop that follows pointers misses the cache",
     check_cache_misses},
    {"branch-misses", "pipeline", "a loop with a random branch mispredicts", check_branch_misses},
    {"top-down", "pipeline", "those two lose their slots to the back end and to speculation",
     check_top_down},
    {"branches", "branches", "the CPU's records show the random branch as mispredicted",
     check_branches},
    {"load-latency", "loads", "the loop that follows pointers waits for L3 or memory",
     check_load_latency},
    {"false-sharing", "loads", "two threads with counters in one line share it falsely",
     check_false_sharing},
    {0},
};
