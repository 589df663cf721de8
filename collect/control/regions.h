/* The run's clock, which parts of the run are collected, and how much CPU time fell in them.
 * Changes and samples must come in time order, give or take one change. Collector thread. */
#pragma once

#include "stream/sink.h"

/* The operating system's counts, each a total since the run began. */
struct cpu_reading {
    uint64_t cpu_ns;
    /* These two are coarse, and serve only to split cpu_ns. */
    uint64_t user_ns;
    uint64_t kernel_ns;
};

struct regions {
    struct sink *sink; /* Borrowed. */
    uint64_t start_ns; /* By os_monotonic_ns(); 0 until the run begins. */
    struct record_state state;
    bool was_collecting; /* Before the latest change. */
    uint64_t collected_before_ns;

    /* Since the latest reading. */
    uint64_t kept_samples;
    uint64_t first_kept_ns;
    uint64_t dropped_samples;
    uint64_t reading_time_ns;
    uint64_t reading_collected_ns;
    struct cpu_reading reading;
    struct cpu_reading collected;
};

void regions_begin(struct regions *regions, bool paused, bool target_stopped);
/* From os_monotonic_ns() to the run's time. Whatever came before the run is at 0. */
uint64_t regions_time(const struct regions *regions, uint64_t monotonic_ns);
uint64_t regions_now(const struct regions *regions);

void regions_set_phase(struct regions *regions, uint64_t time_ns, enum run_phase phase);
void regions_set_target_stopped(struct regions *regions, uint64_t time_ns, bool stopped);
bool regions_is_collecting(const struct regions *regions);
/* Whether a sample taken at that time is to be kept. */
bool regions_admit_sample(struct regions *regions, uint64_t time_ns);
/* The time spent collecting, up to `time_ns`. */
uint64_t regions_collected_ns(const struct regions *regions, uint64_t time_ns);

/* Divides the CPU time since the previous reading between collected and paused, and records it. */
void regions_account(struct regions *regions, uint64_t time_ns, struct cpu_reading reading);
/* The part of `reading` that was spent in the kernel. */
uint64_t regions_kernel_ns(struct cpu_reading reading);
