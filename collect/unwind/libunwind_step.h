/* One step by libunwind, for rules that are expressions and for checking the others. It sees only
 * the snapshot and the frame's own unwind entry, so it cannot fall back on its guesses. Collector
 * thread. */
#pragma once

#include "unwind/walk.h"

struct libunwind;

struct libunwind *libunwind_create(void);
void libunwind_destroy(struct libunwind *libunwind);
/* The frame's rule must be from an entry, and the processor the native one. False when it has ended
 * the walk. */
bool libunwind_step(struct libunwind *libunwind, struct walk *walk);
