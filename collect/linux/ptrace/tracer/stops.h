/* Seizes threads, and answers their stops so that they behave as if untraced. Tracer process. */
#pragma once

#include "linux/ptrace/tracer/tracees.h"

/* Returns 0, or an errno. */
int stops_seize_process(struct tracer *tracer, uint32_t pid);
/* Answers every stop and exit that is waiting. */
void stops_answer_all(struct tracer *tracer);
/* After a SIGCHLD from `tid`. Among a crowd it may leave some for the tracer's `sweep_ns`. */
void stops_answer_signalled(struct tracer *tracer, uint32_t tid);

/* Reports the first program that has LeakSanitizer. For a tracee that has been seized, or is at an
 * exec. */
void leak_checker_report(struct tracer *tracer, const struct tracee *tracee);
