/* Whom to interrupt, and whether the stop that follows is a fair sample. Tracer process. */
#pragma once

#include "linux/ptrace/tracer/tracees.h"

/* Once a period. `due_ns` is when it was meant to happen. */
void looks_tick(struct tracer *tracer, uint64_t due_ns);
/* A thread that goes on from a stop takes any signal that is pending for its process, though that
 * has woken another. The other would return from its call early with no stop, so it gets one. */
void looks_catch_woken(struct tracer *tracer, const struct tracee *taker);
/* After each sleep of ours. */
void looks_note_wake(struct tracer *tracer);
/* At a stop that we asked for. A thread also counts as running while it waits for a CPU, mostly in
 * the call that woke it or another, and a sample there would charge its work to that call. */
bool looks_was_on_cpu(const struct tracer *tracer, const struct tracee *tracee,
                      struct thread_usage usage, bool is_in_call);
