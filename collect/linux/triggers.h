/* --resume-at and --pause-at: finds the functions in whatever is mapped, and changes the phase when
 * one is entered. It uses breakpoints where the sampler has them, and sampled stacks otherwise.
 * Those that are called for every run accept NULL. Collector thread. */
#pragma once

#include "linux/launch.h"
#include "linux/sampler.h"

struct triggers *triggers_create(struct capture *capture, struct sampler *sampler,
                                 const struct launch *launch);
void triggers_destroy(struct triggers *triggers);
/* Once the first mappings are known. Fails for a name that means several functions. */
bool triggers_start(struct triggers *triggers, struct error *error);

/* Before a drain: whether the launched program is waiting for us to look at its libraries. */
bool triggers_take_gate(struct triggers *triggers);
/* After it: arms what has been mapped, and lets a program that was waiting go on. */
void triggers_settle(struct triggers *triggers, bool is_gated);
void triggers_tick(struct triggers *triggers, uint64_t time_ns);
/* At the end: warns of a function that was never found or entered. False if one was never found. */
bool triggers_report(struct triggers *triggers);

void triggers_hit(struct triggers *triggers, struct thread *thread, uint64_t runtime_address,
                  uint64_t time_ns);
bool triggers_need_stacks(const struct triggers *triggers);
/* Looks at the capture's latest stack. */
void triggers_check_stack(struct triggers *triggers, struct thread *thread, uint64_t time_ns);
