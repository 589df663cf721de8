/* Follows a recording's tasks and mappings, and gives each sample its thread and stack. One
 * implementation for each operating system. One thread. */
#pragma once

#include "perf_data/samples.h"

struct replay;

/* It borrows both. */
struct replay *replay_create(struct recorded_samples *samples, const struct options *options);
void replay_record(struct replay *replay, const struct perf_event_header *header,
                   struct recorded_event *event, const struct perf_record *record);
/* After the last record. */
void replay_finish(struct replay *replay);
void replay_destroy(struct replay *replay);
