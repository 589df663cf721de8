/* Trials that need a child of our own, which is gone again on return. No other process is waited
 * for, signalled or attached to. Collector thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether a seccomp filter answers the system call by killing the caller, as systemd's do. */
bool probe_call_is_fatal(long number);
/* Attaches to a child. Returns the outcome of the trial (verdict.h). */
int probe_try_ptrace(void);
/* Whether the kernel would let us attach to the thread, which notices nothing. */
bool probe_may_attach(uint32_t tid, bool has_seccomp);
