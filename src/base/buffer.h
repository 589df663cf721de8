/* Growable bytes, and a borrowed view of bytes. A zeroed buffer is empty and ready, and owns its
 * bytes. One thread at a time. */
#pragma once

#include "base/memory.h"

#include <stdint.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

/* Room for `size` more bytes at the end; the caller adds what it wrote to buffer->size. */
NEVER_NULL uint8_t *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_append_string(struct buffer *buffer, const char *text);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_drop_front(struct buffer *buffer, size_t size);
/* The contents with a NUL after them, valid until the buffer changes. */
NEVER_NULL char *buffer_string(struct buffer *buffer);
struct bytes buffer_bytes(const struct buffer *buffer);
void buffer_free(struct buffer *buffer);
