/* What the replay of a recording keeps on Linux, where it acts on the records as the live sampler
 * acts on its own. One thread. */
#pragma once

#include "linux/perf_data/files.h"
#include "linux/perf_data/kernel.h"
#include "linux/sampling/unwind_ahead.h"
#include "perf_data/replay.h"

#include <sys/resource.h>

struct ended_process {
    uint32_t pid;
    uint64_t time_ns;
};

struct replay {
    struct recording *recording;
    struct recorded_samples *samples;
    struct run_plan plan;
    struct rlimit file_limit;
    struct thread *sampled; /* By the latest sample. */
    struct capture capture;
    struct unwind_ahead *ahead;
    const struct call_stack *callers; /* What that has found for the record in hand, or NULL. */
    call_frames frames;
    struct recorded_files files;
    struct recorded_kernel kernel;
    ARRAY(uint64_t) kernel_functions; /* Where they start, in order. Kept by stacks.c. */
    ARRAY(struct ended_process) ended;
};

/* A recorded sample's stack: from the kernel's call chains, or by unwinding its copy of the user
 * stack. Returns the stack's id. */
uint32_t stacks_record(struct replay *replay, struct thread *thread,
                       const struct perf_event_attr *attr, uint16_t misc,
                       const struct perf_record *record);
