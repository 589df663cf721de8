/* The kernel's records in a recording, decompressed and in the order of time. perf writes one CPU's
 * after another, in rounds; a record is handed out once no later round can precede it. Records stay
 * where they are mapped, unless compressed or misaligned. One thread. */
#pragma once

#include "perf_data/recording.h"

struct order;

struct order *order_create(struct recording *recording);
/* The header is aligned, and valid until the next call. NULL at the end, or at damage, which is
 * noted in the recording. `event` is NULL for a sample of no known event. */
const struct perf_event_header *order_next(struct order *order, struct recorded_event **event);
void order_destroy(struct order *order);
