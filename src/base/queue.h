/* Bytes handed from one thread to another: the only thing that threads share. What one call puts
 * is never split between takes. Any thread. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

struct queue;

/* `wake`, if not NULL, is called after each put, for a reader that waits on something else. */
struct queue *queue_create(void (*wake)(void *context), void *context);
void queue_destroy(struct queue *queue);

void queue_put(struct queue *queue, const void *data, size_t size);
/* No more will be put. */
void queue_close(struct queue *queue);
/* Appends everything queued to `out`, waiting up to `timeout_ms` for something. False once the
 * queue is closed and nothing was left. */
bool queue_take(struct queue *queue, struct buffer *out, uint32_t timeout_ms);
size_t queue_size(struct queue *queue);
