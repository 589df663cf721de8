/* Judges from the stacks so far whether a short copy would do. Copying is most of what a sample
 * costs the target beyond the interrupt. Collector thread. */
#pragma once

#include "stream/sink.h"

/* Each takes a set of events, which every new thread inherits. */
#define SHORT_COPY_LIMIT 3
/* Enough for the innermost frames, which may not have set up their frame pointers. */
#define CHAINED_COPY_SIZE 512

struct short_copy {
    uint32_t size;
    bool is_chained; /* The kernel's walk of the frame pointers gives the rest. */
    bool has_chain;  /* That walk is recorded, whether or not it has to. */
    bool has_few_registers;
    bool has_cut;
};

/* Starts zeroed but for the first. */
struct perf_depth {
    /* A new counter takes some milliseconds to find its rate, which would show in a short run. */
    bool skips_early_guess;
    /* An early guess, a closer one, and that again if it turns out to need all registers. */
    struct short_copy copies[SHORT_COPY_LIMIT];
    size_t copy_count;
    uint64_t deepest; /* The most that any stack of the run has needed. */
    uint64_t chain_proofs;
    bool has_chain_failed;
    bool needs_chain, needs_registers; /* The sampler sets these. */
    uint64_t register_trials;
    uint64_t tick_ns, steady_ns, busy_ns;
    bool has_changed;
    uint64_t recent_samples;
    uint64_t cut_stacks;
    uint64_t told_cut_stacks;
    uint32_t cut_size;
};

/* `needed_size` is as in struct unwind_result. `copy` is NULL for the whole one. */
void perf_depth_note_stack(struct perf_depth *depth, uint64_t needed_size, struct short_copy *copy);
/* Whether this stack should be unwound once more, from a chained copy, and the outcome noted. */
bool perf_depth_wants_trial(const struct perf_depth *depth, uint64_t needed_size);
void perf_depth_note_trial(struct perf_depth *depth, bool is_same);
/* Whether a stack that may need more should be unwound once more, from the few registers. */
bool perf_depth_tries_few_registers(struct perf_depth *depth);
/* The target may be about to do something new: it has a new thread, program or library, say. */
void perf_depth_note_change(struct perf_depth *depth);
/* Each tick. Whether the target has been busy, with no change, for long enough to judge by. */
bool perf_depth_is_steady(struct perf_depth *depth, uint64_t time_ns);
/* Adds to `copies`, if it is time to and that would save something. */
bool perf_depth_add_copy(struct perf_depth *depth, uint32_t usual_size);
/* Whether the copy leaves room to spare, and nothing has changed since the last tick. */
bool perf_depth_fits(const struct perf_depth *depth, size_t index);
/* How soon a deeper stack must be noticed. */
uint64_t perf_depth_patience_ns(const struct perf_depth *depth);
void perf_depth_tell_of_cuts(struct perf_depth *depth, struct sink *sink);
