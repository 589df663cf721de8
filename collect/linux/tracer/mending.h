/* Hides from a tracee that its system call was broken off only because it is traced. Tracer
 * process. */
#pragma once

#include "linux/tracer/copying.h"

/* At a stop for a sample or for a signal. A call that would fail with EINTR is made again, unless a
 * signal handler runs after all. A transfer that was cut short cannot be mended, and is reported.
 */
void mending_mend_call(struct tracer *tracer, struct tracee *tracee,
                       const struct register_set *registers, bool is_our_stop);
