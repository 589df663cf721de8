/* An analysis is whatever follows a run beside the sampler: it hears of mappings, samples and other
 * events, keeps a state of its own, and writes records. The target and the samplers know only this
 * table. To add one, see docs/architecture.md. Collector thread. */
#pragma once

#include "base/array.h"
#include "control/run_plan.h"

struct capture;
struct captured;
struct launch;
struct mapping;
struct perf_event_attr;
struct perf_plan;
struct process;
struct raw_sample;
struct sampler;
struct thread;
struct unwind_result;

/* What the sampler and the target must provide, beyond samples. */
struct analysis_needs {
    bool switches;       /* Events for context switches, where the mode has them. */
    bool breakpoints;    /* The CPU's few debug registers, and room for many hits. */
    bool call_frames;    /* With each hit, the stack pointer and the return address. */
    bool stacks;         /* Even with --no-stacks. */
    bool paused_samples; /* It may resume collection as of a time that has passed. */
    bool own_samples;    /* It takes the place of the CPU's samples, and announces the events. */
    bool held_start; /* A launched program waits after its exec, until `start` has been called. */
};

/* What an analysis may use, from `open` to `close`. For a perf.data file there is only `capture`.
 */
struct analysis_host {
    struct capture *capture;
    struct sampler *sampler;
    const struct launch *launch;
    struct loop *loop;
    void *prepared; /* What its `prepare_launch` returned. */
};

/* Something other than a sample that a sampler has seen. They come in time order. */
struct target_event {
    enum {
        TARGET_SWITCH_STACK, /* With `captured`, just before the switch itself. */
        TARGET_BLOCKED,
        TARGET_PREEMPTED,
        TARGET_RUNNING,
        TARGET_THREAD_EXIT, /* In ptrace mode with `usage`, its final counts. */
        TARGET_EXEC,        /* `process` is about to become another program. */
        TARGET_BREAKPOINT,  /* At `address`. `thread` is NULL if it is not followed. */
        TARGET_MAPPED,      /* Code at `address` of `process`, even if the same was there before. */
        TARGET_SWITCHES_LOST,    /* `count` of them. */
        TARGET_BREAKPOINTS_LOST, /* `count` records, most of them hits if there are many. */
    } kind;
    uint64_t time_ns;
    struct thread *thread;
    const struct process *process;
    const struct captured *captured;
    uint64_t address;
    uint64_t count;
    const struct thread_usage *usage;
    uint64_t stack_pointer, return_address; /* The second means something only at an entry. */
};

/* Only the first three are required. `state` is what `open` returned. */
struct analysis_type {
    /* Asked before the sampler opens. Adds to `needs`, which holds those of the entries before. */
    bool (*is_wanted)(const struct run_plan *plan, struct analysis_needs *needs);
    void *(*open)(struct analysis_host host);
    void (*close)(void *state);

    /* Before a program is launched. Adds to its environment, and makes the state that `open` is to
     * complete, and that `close` frees either way. NULL refuses the run. */
    void *(*prepare_launch)(const struct run_plan *plan, struct strings *environment,
                            struct error *error);
    /* Before the perf sampler opens, and when the machine is probed. Adds events with
     * perf_events_add(), or sample fields to the events that are there. Failing refuses the run. */
    bool (*plan_events)(const struct run_plan *plan, struct perf_plan *events, struct error *error);
    /* Whether an event of a perf.data file has what it reads. It then hears `on_recorded`,
     * `on_stack`, `on_mapping` and `finish`. */
    bool (*reads_recorded)(const struct perf_event_attr *attr);

    /* Once the first mappings are known. Failing ends the run before it has begun. */
    bool (*start)(void *state, struct error *error);
    /* A mapping of a module that is new to the process. */
    void (*on_mapping)(void *state, const struct process *process, const struct mapping *mapping);
    void (*on_event)(void *state, const struct target_event *event);
    /* Every sample, also in a pause, and before it is unwound. False leaves it out. */
    bool (*on_sample)(void *state, struct raw_sample *sample);
    /* Just after a sample's record is written. That has its thread and stack by now. */
    void (*on_recorded)(void *state, const struct raw_sample *sample);
    /* Every walk of a user stack, whose result it may replace. */
    void (*on_stack)(void *state, const struct thread *thread, const struct captured *captured,
                     struct unwind_result *walked, uint64_t time_ns);
    /* When sampling has been switched, or a command has changed the phase. */
    void (*on_phase)(void *state, bool is_sampling, uint64_t time_ns);
    void (*before_drain)(void *state);
    /* Returns when it next needs a drain, or UINT64_MAX. */
    uint64_t (*after_drain)(void *state, uint64_t drained_ns);
    /* Several times a second. */
    void (*tick)(void *state, uint64_t time_ns);
    /* At the end of a run. False if it could never do what the user asked. */
    bool (*finish)(void *state);

    /* These let a second thread unwind the samples of a busy run. */
    bool only_notes_samples;   /* `on_recorded` neither unwinds nor changes threads or mappings. */
    uint64_t least_stack_size; /* `on_stack` may be spared the walks that need less of the copy. */
};

/* In analyses/list.c. NULL ends it. */
extern const struct analysis_type *const analysis_types[];

struct chosen_analysis {
    const struct analysis_type *type;
    void *state; /* NULL until it is open. */
    void *prepared;
};

/* Those of one run, in the order of the table. A zeroed set is empty. */
struct analyses {
    struct analysis_needs needs;
    ARRAY(struct chosen_analysis) chosen;
};

void analyses_choose(struct analyses *analyses, const struct run_plan *plan);
/* For a perf.data file, once for each of its events. */
void analyses_choose_for_event(struct analyses *analyses, const struct perf_event_attr *attr);
bool analyses_prepare_launch(struct analyses *analyses, const struct run_plan *plan,
                             struct strings *environment, struct error *error);
bool analyses_plan_events(const struct analyses *analyses, const struct run_plan *plan,
                          struct perf_plan *events, struct error *error);
void analyses_open(struct analyses *analyses, struct analysis_host host);
void analyses_close(struct analyses *analyses);

/* The open analyses that have the entry. */
#define each_with(entry, analysis, analyses)                                                       \
    array_each (analysis, &(analyses)->chosen)                                                     \
        if ((analysis)->state && (analysis)->type->entry)

/* Calls an entry that returns nothing, in every open analysis. */
#define analyses_tell(analyses, entry, ...)                                                        \
    each_with (entry, told, analyses)                                                              \
    told->type->entry(told->state, ##__VA_ARGS__)

/* The same for the others. */
bool analyses_start(const struct analyses *analyses, struct error *error);
bool analyses_on_sample(const struct analyses *analyses, struct raw_sample *sample);
uint64_t analyses_after_drain(const struct analyses *analyses, uint64_t drained_ns);
bool analyses_finish(const struct analyses *analyses);
