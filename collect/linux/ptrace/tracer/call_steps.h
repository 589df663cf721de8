/* The system calls that return early when a signal is pending, and the further calls, or steps, by
 * which each gets to the result that it would have had. `done` is what it has achieved so far, in
 * the unit of its result. Tracer process. */
#pragma once

#include "linux/ptrace/tracer/tracees.h"

/* NULL for a call that is not one of them. */
const char *call_steps_name(const struct tracee *tracee, const struct traced_call *call);
/* Whether the result may be less than it would have been. A quick test. */
bool call_steps_may_be_partial(const struct tracee *tracee, const struct traced_call *call,
                               int64_t result);

enum step_outcome {
    STEP_NONE, /* The call is complete, or would have returned here anyway. */
    STEP_MADE,
    STEP_IMPOSSIBLE,
};

enum step_outcome call_steps_next(const struct tracee *tracee, const struct traced_call *call,
                                  uint64_t done, struct call_step *step);
/* Takes in a step's result that is not an error. */
void call_steps_add(const struct tracee *tracee, const struct call_step *step, uint64_t result,
                    uint64_t *done);

struct call_timeout {
    enum {
        TIMEOUT_NONE,
        TIMEOUT_KNOWN,
        TIMEOUT_UNKNOWN,  /* It has one, of a length that we may not read. */
        TIMEOUT_POSSIBLE, /* Nor can we tell yet whether it has one. */
    } kind;
    uint64_t length_ns;
    int64_t result; /* When it is up and nothing has been done. */
};

/* `was_eintr`: the call failed with EINTR, as one on a socket does only if it has a timeout. */
struct call_timeout call_steps_timeout(const struct tracee *tracee, const struct traced_call *call,
                                       bool was_eintr);
