/* Completes stacks that are deeper than perf's copy, with certainty.
 *
 * An anchor is a hardware watchpoint on a return address in a thread's stack, and a copy of the
 * stack beyond it, read from the live process. Only a new call writes that slot. So a later sample
 * that passes through it, before any write, is inside the very call that was under way during the
 * copy, and has the same outer callers. x86-64 only. Every function accepts NULL. Collector
 * thread. */
#pragma once

#include "linux/tasks.h"
#include "unwind/unwinder.h"

struct anchors;

struct anchors *anchors_create(struct unwinder *unwinder, const struct regions *regions);
void anchors_destroy(struct anchors *anchors);
/* Takes the unwinder's latest result for the snapshot, and returns it or a whole one. */
struct unwind_result anchors_complete(struct anchors *anchors, const struct thread *thread,
                                      const struct snapshot *snapshot, struct unwind_result result,
                                      uint64_t time_ns);
/* After a drain. Drops the anchors of threads that are no longer deep, and returns the time of the
 * next drain: an anchor serves only samples that come after it. */
uint64_t anchors_tend(struct anchors *anchors, uint64_t time_ns);
