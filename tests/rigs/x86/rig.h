/* Made-up x86 counters. Linked into hotview, this answers perf_event_open from a table of rules
 * that played.py writes: it refuses an event, or opens the software clock in its place and turns
 * the nanoseconds into counts. Any thread; each wrapped function holds `rig_lock`. */
#pragma once

#include "base/array.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Defines what the product calls in place of the function `name`, which stays as __real_name. */
#define FAKE(type, name, ...)                                                                      \
    __typeof__(name) __wrap_##name, __real_##name;                                                 \
    type __wrap_##name(__VA_ARGS__)

/* What a rule can ask about. played.py has the same list. */
enum fact {
    FACT_TYPE,
    FACT_CONFIG,
    FACT_CONFIG1,
    FACT_CPU,
    FACT_PRECISE,
    FACT_SAMPLING,
    FACT_INHERIT,
    FACT_EXCLUDE_KERNEL,
    FACT_SAMPLE_TYPE,
    FACT_BRANCH_TYPE,
    FACT_LEADER,  /* The config of the group's first event, which may be this one. */
    FACT_MEMBERS, /* How many the group had before this one. */
    /* These are known only in a sample. */
    FACT_AT,
    FACT_THREAD, /* Threads are numbered from 0, in the order of their first samples. */
    FACT_DRAW,   /* From 0 to 99, at random for each sample. */
    FACT_COUNT,
};

/* What a rule can decide. played.py has the same list. */
enum effect {
    EFFECT_REFUSE,  /* An errno; 0 lets it open after all. */
    EFFECT_RATE,    /* Counts in a millisecond. At 0, the event opens and never fires. */
    EFFECT_RUNNING, /* The percentage of the time for which it has a counter. */
    EFFECT_IP,      /* In the sample and its registers, but not its call chain, as with PEBS. */
    EFFECT_ADDRESS,
    EFFECT_WEIGHT,
    EFFECT_DATA_SOURCE,
    EFFECT_BRANCHES,  /* From, to and flags for each, the newest first. */
    EFFECT_FREQUENCY, /* Of the clock that stands in, whatever frequency was asked for. */
    EFFECT_COUNT,
};

struct words {
    uint64_t *items;
    size_t count;
    size_t capacity;
};

struct rig_event {
    struct perf_event_attr attr; /* As the product asked. */
    uint64_t facts[FACT_COUNT];
    uint64_t id;
    uint32_t members;
    bool is_played; /* It is not one that the real kernel has. */
    bool is_idle;   /* It never runs, for its CPU is made up. */
    /* What the samples have carried of it, so that read() agrees with them. */
    double sampled_ns;
    double sampled_count;
};

extern pthread_mutex_t rig_lock;

/* From the last rule that holds for these facts and has this effect. NULL if there is none. */
const struct words *rig_effect(const uint64_t *facts, enum effect effect);
uint64_t rig_number(const uint64_t *facts, enum effect effect, uint64_t otherwise);
/* Counts for each nanosecond that the clock has run. */
double rig_rate(const uint64_t *facts);
/* NULL for an id that no event has had. */
struct rig_event *rig_event_by_id(uint64_t id);
