/* A second thread that unwinds perf's samples a little before the collector comes to them. It is
 * used while the collector is short of time, and with --check-unwinding. It changes no result: the
 * collector unwinds whatever is unusual, or is not ready.
 *
 * The worker reads the threads and their mappings, and fills the modules' tables. So it is held
 * except while the collector records a sample that the worker has unwound. Collector thread. */
#pragma once

#include "linux/sampling/capture.h"

#include <linux/perf_event.h>

struct upcoming_record {
    const struct perf_event_header *header; /* NULL if it cannot be read yet. */
    /* Its event, if a plain walk gives its stack and it stays until the collector is done with it;
     * or NULL. */
    const struct perf_event_attr *attr;
};

/* Gives the records of a pass in turn, ahead of the collector. False after the last. */
typedef bool record_scout(void *context, struct upcoming_record *record);

struct unwind_ahead *unwind_ahead_create(struct capture *capture, enum architecture machine);
void unwind_ahead_destroy(struct unwind_ahead *ahead);

/* Around each pass over some records. `scout` may be NULL, to do without the worker. True if the
 * scout will be asked. */
bool unwind_ahead_begin(struct unwind_ahead *ahead, record_scout *scout, void *context);
void unwind_ahead_end(struct unwind_ahead *ahead);
/* Before each record of the pass. A sample's callers, valid until the next call; or NULL, and then
 * the worker keeps away. */
const struct call_stack *unwind_ahead_next(struct unwind_ahead *ahead);
/* Until the next record. */
void unwind_ahead_hold(struct unwind_ahead *ahead);
