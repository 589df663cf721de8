/* The threading analysis: when each thread is off the CPU, where, and why. Durations come from
 * perf's context switches, or in ptrace mode from looking often. A sleeper's stack and reason are
 * read without waking it. Every function accepts NULL. Collector thread. */
#pragma once

#include "linux/capture.h"

struct waits *waits_create(struct capture *capture);
void waits_destroy(struct waits *waits);

/* While sampling is off, no switches are reported. */
void waits_set_sampling(struct waits *waits, bool sampling, uint64_t time_ns);
/* After a drain that began at `drained_ns`. Returns the time of the next look. */
uint64_t waits_poll(struct waits *waits, uint64_t drained_ns);

/* The stack at a context switch, which comes just before the switch itself. */
void waits_note_switch_stack(struct waits *waits, struct thread *thread,
                             const struct captured *captured, uint64_t time_ns);
void waits_switch_out(struct waits *waits, struct thread *thread, bool is_preempted,
                      uint64_t time_ns);
void waits_switch_in(struct waits *waits, struct thread *thread, uint64_t time_ns);
void waits_end_thread(struct waits *waits, struct thread *thread, uint64_t time_ns);
void waits_note_loss(struct waits *waits, uint64_t count, uint64_t time_ns);
