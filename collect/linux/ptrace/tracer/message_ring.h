/* The bytes that the tracer has for the collector, in memory that both share. A call to send them
 * would take a sixth of the tracer's time. One process writes, and one thread reads. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* Before the fork. NULL on failure, with the reason in errno. */
struct message_ring *message_ring_create(void);
/* Accepts NULL. */
void message_ring_destroy(struct message_ring *ring);

/* Returns how many of the bytes there was room for. */
size_t message_ring_write(struct message_ring *ring, struct bytes from);
/* Appends all that is there. True if the latest write before that had not found enough room. */
bool message_ring_read(struct message_ring *ring, struct buffer *to);
