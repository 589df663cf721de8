/* Where the collector thread sleeps. It only wakes: each part of the engine then looks for its own
 * work, without blocking. One implementation for each operating system. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct loop;

struct loop *loop_create(void);
void loop_destroy(struct loop *loop);
/* Any thread. Takes the loop, untyped so as to serve as a queue's callback. */
void loop_wake(void *loop);
/* Until woken, or until os_monotonic_ns() reaches the deadline. UINT64_MAX for none. */
void loop_wait(struct loop *loop, uint64_t deadline_ns);
/* On Linux: true once after each wait that ended with no descriptor ready. */
bool loop_take_timeout(struct loop *loop);
/* On Linux: also wakes whenever the descriptor can be read, until it is closed. */
void loop_watch(struct loop *loop, int fd);
void loop_unwatch(struct loop *loop, int fd);
/* On Windows: an event for overlapped I/O, which wakes too. Starting any such I/O resets it. */
void *loop_io_event(struct loop *loop);
