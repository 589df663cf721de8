/* Steps by cached rules. Each returns false when it has ended the walk. Collector thread. */
#pragma once

#include "unwind/walk.h"

/* One step by a simple or general rule, restoring every register. */
bool rule_step(struct walk *walk);
/* The fast path: as many steps by simple rules as it can take with nothing unusual, possibly none.
 * It forgets all registers but the stack and frame pointers. */
bool rule_steps_fast(struct walk *walk);
