/* What the user is told about a recording: its run, its machine, and how far to trust it. One
 * thread. */
#pragma once

#include "perf_data/samples.h"

bool description_has_stacks(const struct recording *recording);
/* Of the main event; 0 if it was sampled by a period of its own. */
uint32_t description_rate_hz(const struct recording *recording);
/* The RUN record, the facts and the events. `name` is the file's. */
void description_begin(struct recording *recording, const char *name, struct sink *sink);
/* What is known only after the last record. */
void description_finish(const struct recorded_samples *samples);
