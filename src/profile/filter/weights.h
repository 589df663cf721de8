/* Adds up a selection's layers by function and by path. A live run has far more stacks than new
 * samples, so its weights are changed rather than added up afresh. Main thread. */
#pragma once

#include "profile/filter/selected.h"

/* Both need the layers' sums up to date. The first comes after the paths are updated, and costs
 * all of them. */
void weights_add_up(struct selection *selection);
/* In place of updating the paths and adding up, where every stack passes and the samples that were
 * weighed still do. False if the paths are updated but it would cost more than adding up. */
bool weights_follow(struct selection *selection, size_t kept_count);
/* By function: the weight of the stacks that have it, once or more. */
const uint64_t *weights_function_totals(const struct selection *selection);
void weights_free(struct selection *selection);
