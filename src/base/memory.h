/* Allocation that cannot fail: running out of memory ends the program. The caller frees every
 * result with free(). Any thread. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#if defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(at) __attribute__((format(gnu_printf, at, at + 1)))
#else
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))
#endif

#define NEVER_NULL __attribute__((returns_nonnull))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Zero-filled. */
NEVER_NULL void *memory_allocate(size_t count, size_t size);
NEVER_NULL void *memory_resize(void *memory, size_t count, size_t size);
/* The copy is followed by a NUL, so that it serves for part of a string too. */
NEVER_NULL void *memory_copy(const void *memory, size_t size);
/* NULL is copied as the empty string. */
NEVER_NULL char *memory_copy_string(const char *text);
NEVER_NULL char *memory_format(const char *format, ...) PRINTF_LIKE(1);
/* Frees *slot and leaves a copy of `text` there. */
void memory_replace_string(char **slot, const char *text);
