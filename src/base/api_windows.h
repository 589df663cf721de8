/* The edge between UTF-8 and Windows' wide functions, and the one place that includes windows.h.
 * Any thread. */
#pragma once

#include "base/strings.h"

#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0a00
#define WIN32_LEAN_AND_MEAN
#define NOGDI
#include <windows.h>

/* For a function that not every Windows, or not Wine, has. */
#define WINDOWS_FUNCTION(type, library, name)                                                      \
    ((type)(void (*)(void))GetProcAddress(GetModuleHandleW(library), name))
#define WINDOWS_SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

struct windows_message {
    char text[200];
};

/* The caller frees these. A `length` of -1 goes up to the NUL. */
NEVER_NULL wchar_t *windows_widen(const char *text);
NEVER_NULL char *windows_narrow(const wchar_t *text, int length);

/* In the form of an error's cause. */
struct windows_message windows_describe(DWORD code);
/* Leaves the last error in errno too, unless `succeeded`, which it returns. */
bool windows_check(bool succeeded);

/* A FILETIME counts in hundreds of nanoseconds. */
uint64_t windows_ns(FILETIME time);
uint64_t windows_unix_ns(FILETIME time);
/* From QueryPerformanceCounter() to the clock of os_monotonic_ns(). */
uint64_t windows_counter_ns(uint64_t count);

/* Others stay free to write, rename and delete it. NULL with the reason in errno. */
HANDLE windows_open(const char *path, DWORD access, DWORD disposition);
/* Accepts NULL, and leaves that behind. */
void windows_close(HANDLE *handle);

/* For reading; empty if that fails. The file may be closed afterwards. */
struct bytes windows_map(HANDLE file);
void windows_unmap(struct bytes view);

/* NULL on Windows itself. */
const char *windows_wine_version(void);

struct windows_spawn {
    const struct strings *command;
    const char *program; /* NULL to look for the command's first word. */
    const char *folder;  /* NULL for ours. */
    HANDLE streams[3];   /* NULL for ours. It inherits no other handle. */
    DWORD flags;
};

/* False with the reason in GetLastError(). */
bool windows_spawn(const struct windows_spawn *spawn, PROCESS_INFORMATION *started);
