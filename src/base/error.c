#include "base/error.h"

#include <stdarg.h>

void error_fill(struct error *error, enum error_kind kind, const char *format, ...)
{
    /* Built apart, since the arguments may quote the cause that is being replaced. */
    struct error filled = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(filled.cause, sizeof filled.cause, format, arguments);
    va_end(arguments);
    *error = filled;
}

void error_fill_remedy(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->remedy, sizeof error->remedy, format, arguments);
    va_end(arguments);
}

bool error_no_threads(struct error *error)
{
    error_fill(error, ERROR_GENERAL, "cannot start another thread or process");
    return error_remedy(error, "Raise the limit on processes (ulimit -u), or end some.");
}
