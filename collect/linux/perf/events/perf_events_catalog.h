/* The names that events have: the kernel's generic ones, and the refusal of a name that no list
 * has. Any thread. */
#pragma once

#include "abi/generic_events.h"
#include "linux/perf/events/perf_events_pmu.h"

/* Whether two names differ only in case, or in dashes for underscores. */
bool perf_events_same_name(const char *a, const char *b);
/* Hardware, cache and software events, and raw codes such as r1a8. */
bool perf_events_find_generic(const char *name, struct generic_event *event);
/* Fills `error` for a name that no event has, with the names nearest to it. */
void perf_events_refuse_name(const struct pmu_list *pmus, const char *name, struct error *error);
