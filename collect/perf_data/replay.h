/* Follows a recording's tasks and mappings, and gives each sample its thread and stack. One
 * implementation for each operating system. One thread. */
#pragma once

#include "perf_data/order.h"
#include "perf_data/samples.h"

struct replay;

/* It borrows both. */
struct replay *replay_create(struct recorded_samples *samples, const struct options *options);
/* Those from `first` to before `end` in the order's batch. In a hurry, it may use a second thread.
 */
void replay_records(struct replay *replay, struct order *order, size_t first, size_t end,
                    bool is_hurried);
/* After the last record. */
void replay_finish(struct replay *replay);
void replay_destroy(struct replay *replay);
