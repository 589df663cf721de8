/* Switches perf's events on and off, and fits them to how the target behaves. Collector thread. */
#pragma once

#include "linux/perf/perf_bursts.h"
#include "linux/perf/perf_depth.h"
#include "linux/perf/perf_readers.h"
#include "linux/sampling/sampler.h"

/* What the target had done at some time. */
struct target_work {
    uint64_t exits, counted_ns, sampled_ns;
};

/* Starts zeroed but for the first group. */
struct perf_pace {
    struct sampler *sampler;
    struct capture *capture;
    struct perf_set *set;
    struct perf_readers *readers;
    struct loop *loop;

    bool is_sampling;
    bool awaits_exec;        /* Which switches the samples on, and so leaves our own code out. */
    uint64_t fast_period_ns; /* 0 until the fast clock is opened. */
    struct perf_bursts bursts;
    bool lacks_fast_clock;    /* It could not be opened for every thread. */
    struct perf_depth depth;  /* The sampler reports to this. */
    bool is_shallow_gear_new; /* It was opened at the previous adjustment. */
    bool lacks_shallow_gear;
    enum {
        PROMPT_UNOPENED,
        PROMPT_LACKING,
        PROMPT_OPEN
    } prompt_gear;
    uint64_t found_runtimes;
    uint64_t runtime_ns; /* When there was last a sample of a runtime, or a new one; or 0. */
    uint64_t other_ns;   /* When there was last a sample of anything else. */
    enum perf_gear gear;
    uint64_t applied_ns;
    bool was_missed; /* Some thread still has another gear on. */
    bool spares_switch_stacks;
    uint64_t switch_records, sampled_ns; /* The sampler adds to these. */

    /* At the previous adjustment. */
    uint64_t time_ns;
    struct target_work work;
    uint64_t exits_and_execs;
    uint64_t churn_ns; /* When short threads were last seen. */
};

/* Brings the events in line with `is_sampling` and the pace. */
void perf_pace_apply(struct perf_pace *pace);
/* The same for the set's descriptors from the `first` on, which have just been opened. */
void perf_pace_apply_from(const struct perf_pace *pace, size_t first);
/* A thread that is born during a change of gear can miss half of it, and have two on. The weight is
 * 0 for a sample of the one that should be off, which would count the thread's time twice. */
uint64_t perf_pace_weigh(struct perf_pace *pace, enum perf_gear gear, uint64_t time_ns,
                         uint64_t weight);
/* Now and then, where the set counts the target's CPU time. It reads descriptors. */
void perf_pace_settle(struct perf_pace *pace);
struct target_work perf_pace_work(const struct perf_pace *pace);
/* The time of processes that are gone may be counted some ticks late. Samples stand in for it. */
static inline uint64_t target_work_cpu_ns(struct target_work before, struct target_work after)
{
    return MAX(after.counted_ns - before.counted_ns, after.sampled_ns - before.sampled_ns);
}

/* NULL for a gear with the whole copy. */
struct short_copy *perf_pace_short_copy(struct perf_pace *pace, enum perf_gear gear);
/* For every sample. */
static inline void perf_pace_note_sample(struct perf_pace *pace, bool is_of_runtime,
                                         uint64_t time_ns)
{
    *(is_of_runtime ? &pace->runtime_ns : &pace->other_ns) = MAX(time_ns, 1);
}

/* Each tick. Uses a faster clock while threads end before their first period is up, and a short
 * copy while stacks stay shallow. Does without stacks at context switches while those are too many
 * to afford. */
void perf_pace_adjust(struct perf_pace *pace);
/* After each drain. Gives up the short copy as soon as it may not be enough, and has a
 * runtime's frames read as soon as there is one. */
void perf_pace_react(struct perf_pace *pace);
