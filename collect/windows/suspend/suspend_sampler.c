/* Takes a snapshot of each thread that has used the CPU. A sample weighs the CPU time that its
 * thread used since the one before. */
#include "base/units.h"
#include "windows/process/sampler.h"
#include "windows/suspend/looks.h"

/* How long a thread that has run is watched for, in the hope of catching it at work. */
#define PATIENCE_NS (30 * NS_PER_MS)

struct suspend_sampler {
    struct sampler sampler;
    uint64_t period_ns;
    uint64_t due_ns;
    uint64_t random;
    struct snapshots *snapshots;
};

/* A clock that moves in steps longer than the period has each step spread over several samples. */
static uint64_t weigh(const struct suspend_sampler *sampler, uint64_t unsampled_ns)
{
    uint64_t step_ns = sampler->sampler.tasks->clock_step_ns;
    uint64_t kept_ns = step_ns - MIN(step_ns, sampler->period_ns);
    return MAX(MIN(unsampled_ns, sampler->period_ns), unsampled_ns - MIN(unsampled_ns, kept_ns));
}

static void visit(struct suspend_sampler *sampler, struct thread *thread)
{
    struct tasks *tasks = sampler->sampler.tasks;
    uint64_t now_ns = regions_now(tasks->output.regions);
    if (tasks_read_clock(tasks, thread) > SUSPEND_NOISE_NS)
        thread->ran_ns = now_ns;
    if (analysis_has_waits(tasks->plan->options->analysis) &&
        regions_is_collecting(tasks->output.regions))
        looks_follow_waits(tasks, sampler->snapshots, thread);
    struct snapshot snapshot;
    if (thread->unsampled_ns < sampler->period_ns / 2 ||
        now_ns > thread->ran_ns + MAX(PATIENCE_NS, sampler->period_ns) ||
        !snapshot_take(sampler->snapshots, thread, false, &snapshot))
        return;
    struct record_sample sample = {now_ns, .weight = weigh(sampler, thread->unsampled_ns)};
    thread->unsampled_ns -= sample.weight;
    tasks_sample(tasks, thread, sample, snapshot_unwind(tasks, thread->process, &snapshot, now_ns));
}

/* Between three and five quarters of the period, so as not to keep step with the program. */
static uint64_t next_gap_ns(struct suspend_sampler *sampler)
{
    sampler->random = sampler->random * UINT64_C(6364136223846793005) + 1;
    return sampler->period_ns * 3 / 4 + (sampler->random >> 32) % (sampler->period_ns / 2);
}

static void end_waits(struct tasks *tasks)
{
    array_each (process, &tasks->processes)
        array_each (thread, &(*process)->threads)
            looks_end_wait(tasks, *thread);
}

static uint64_t drain(struct sampler *base)
{
    struct suspend_sampler *sampler = (struct suspend_sampler *)base;
    const struct regions *regions = base->tasks->output.regions;
    if (!regions_is_collecting(regions))
        end_waits(base->tasks);
    if (!regions_is_collecting(regions) && !base->tasks->plan->options->resume_at)
        return UINT64_MAX;
    if (regions_now(regions) < sampler->due_ns)
        return sampler->due_ns;
    array_each (process, &base->tasks->processes)
        array_each (thread, &(*process)->threads)
            if ((*thread)->ended_ns)
                looks_end_wait(base->tasks, *thread);
            else
                visit(sampler, *thread);
    /* However slow a round is, the threads get to run before the next. */
    sampler->due_ns =
        MAX(sampler->due_ns + next_gap_ns(sampler), regions_now(regions) + sampler->period_ns / 4);
    return sampler->due_ns;
}

static void close_sampler(struct sampler *sampler)
{
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_NORMAL);
    end_waits(sampler->tasks);
    free(((struct suspend_sampler *)sampler)->snapshots);
    free(sampler);
}

struct sampler *suspend_sampler_open(struct tasks *tasks)
{
    struct suspend_sampler *sampler = memory_allocate(1, sizeof *sampler);
    sampler->sampler = (struct sampler){drain, close_sampler, tasks};
    sampler->period_ns = NS_PER_S / options_rate_hz(tasks->plan->options, MODE_SUSPEND);
    sampler->snapshots = snapshots_create(!tasks->plan->options->no_stacks);
    if (analysis_has_waits(tasks->plan->options->analysis))
        sink_inform(tasks->output.sink, "waits", NULL,
                    "on Windows waits are sampled: waits for a CPU are missing, counts are too "
                    "low, and a wait for a handle has the reason other");
    /* Otherwise a busy target would decide when it is sampled. */
    SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL);
    sink_put(tasks->output.sink, RECORD(EVENT, event, 0, "cpu-clock", EVENT_NANOSECONDS));
    return &sampler->sampler;
}
