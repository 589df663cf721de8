#include "base/memory.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static void *require(void *memory)
{
    if (!memory) {
        fputs("hotview: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *memory_allocate(size_t count, size_t size)
{
    return require(calloc(MAX(count, 1), MAX(size, 1)));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return require(NULL);
    return require(realloc(memory, MAX(total, 1)));
}

void *memory_copy(const void *memory, size_t size)
{
    char *copy = memory_resize(NULL, size + 1, 1);
    if (size)
        memcpy(copy, memory, size);
    copy[size] = '\0';
    return copy;
}

char *memory_copy_string(const char *text)
{
    return memory_copy(text, text ? strlen(text) : 0);
}

char *memory_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return require(length < 0 ? NULL : text);
}

void memory_replace_string(char **slot, const char *text)
{
    char *copy = memory_copy_string(text);
    free(*slot);
    *slot = copy;
}
