/* hotview.h: fence and label a region of interest from inside the program.
 *
 *     hotview_resume();              collect from here on
 *     hotview_pause();               and no longer
 *     hotview_mark("cache warm");    a named moment on the timeline
 *     hotview_begin("parse");        a named range, for `hotview report --time parse`;
 *     hotview_end();                 ranges nest within a thread
 *
 * It needs no library, and serves C and C++. Start the program with
 * `hotview --paused -- PROGRAM`, or attach with `hotview --paused -p PID`.
 *
 * Any thread may call these, and they leave errno alone. With no profiler there, or outside Linux
 * and Windows, they do nothing, and can be left in: a call reads a coarse clock, which takes a few
 * nanoseconds, and at most one call in 10 ms looks for a profiler. With one there, each call takes
 * tens of microseconds. Pause and resume return once they have taken effect. A profiler that does
 * not answer in a second is not waited for again until it does. */
#ifndef HOTVIEW_H
#define HOTVIEW_H

/* A profiler that attaches listens for this long before its run begins, and so misses no call. */
#define HOTVIEW_LOOK_INTERVAL_MS_ 10

#ifdef __linux__

#include <asm/socket.h>
#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#if !defined(__cplusplus) && !defined(_DEFAULT_SOURCE) && !defined(_GNU_SOURCE) &&                 \
    !defined(_BSD_SOURCE)
extern long syscall(long number, ...);
#endif

/* When a look last found no profiler, or 0. The files of one program or library share it. */
extern unsigned long hotview_missed_ms_;
__attribute__((weak, visibility("hidden"))) unsigned long hotview_missed_ms_;

#ifndef CLOCK_MONOTONIC_COARSE
/* Strict ISO C hides the function and its types. */
extern int hotview_clock_gettime_(int clock_id, long *now) __asm__("clock_gettime");
#endif

/* The kernel keeps this clock in memory, so reading it is no system call on any machine. */
static __inline__ unsigned long hotview_coarse_ms_(void)
{
#ifdef CLOCK_MONOTONIC_COARSE
    struct timespec now = {0, 0};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (unsigned long)now.tv_sec * 1000 + (unsigned long)now.tv_nsec / 1000000;
#else
    long now[2] = {0, 0};
    hotview_clock_gettime_(6 /* CLOCK_MONOTONIC_COARSE */, now);
    return (unsigned long)now[0] * 1000 + (unsigned long)now[1] / 1000000;
#endif
}

/* Only a profiler of the same user, or of root, is spoken to. -2 when it does not take the call. */
static __inline__ int hotview_connect_(const char *name, int may_wait)
{
    struct sockaddr_un address;
    struct timeval patience = {1, 0};
    unsigned peer[3] = {0, 0, 0};
    socklen_t peer_size = sizeof peer;
    size_t length = strlen(name);
    int failure;
    int fd =
        length < sizeof address.sun_path
            ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (may_wait ? 0 : SOCK_NONBLOCK), 0)
            : -1;
    if (fd < 0)
        return -1;
    memset(&address, 0, sizeof address);
    address.sun_family = AF_UNIX;
    memcpy(address.sun_path + 1, name, length);
    errno = 0;
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(fd, (struct sockaddr *)&address,
                (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) == 0 &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &peer_size) == 0 &&
        (peer[1] == 0 || peer[1] == geteuid()))
        return fd;
    failure = errno == EAGAIN ? -2 : -1;
    close(fd);
    return failure;
}

/* A launched program is told where the profiler is; an attached one is found by its own id. */
static __inline__ int hotview_find_(int may_wait)
{
    char name[40];
    const char *given = getenv("HOTVIEW_CONTROL");
    int fd = given ? hotview_connect_(given, may_wait) : -1;
    int generation;
    for (generation = 0; generation < 2 && fd == -1; generation++) {
        sprintf(name, "hotview/process/%ld", (long)(generation ? getppid() : getpid()));
        fd = hotview_connect_(name, may_wait);
    }
    return fd;
}

/* False when there is no profiler. */
__attribute__((noinline, unused)) static int hotview_call_(const char *verb, const char *name,
                                                           int awaits_answer)
{
    static int is_stalled;
    char message[320];
    long now[2] = {0, 0};
    int may_wait = !__atomic_load_n(&is_stalled, __ATOMIC_RELAXED);
    struct pollfd answer = {-1, POLLIN, 0};
    answer.fd = hotview_find_(may_wait);
    if (answer.fd == -2)
        __atomic_store_n(&is_stalled, 1, __ATOMIC_RELAXED);
    if (answer.fd >= 0) {
        int ready = 1;
        int length;
        syscall(SYS_clock_gettime, 1 /* CLOCK_MONOTONIC */, now);
        length = sprintf(message, "%s %ld%09ld %ld %.200s", verb, now[0], now[1],
                         syscall(SYS_gettid), name ? name : "");
        if (send(answer.fd, message, (size_t)length, MSG_NOSIGNAL) > 0 && awaits_answer)
            while ((ready = poll(&answer, 1, may_wait ? 1000 : 1)) < 0 && errno == EINTR)
                continue;
        __atomic_store_n(&is_stalled, ready == 0, __ATOMIC_RELAXED);
        close(answer.fd);
    }
    /* A program that is out of descriptors could not look. */
    return answer.fd != -1 || errno == EMFILE;
}

static __inline__ void hotview_send_(const char *verb, const char *name, int awaits_answer)
{
    int saved_errno = errno;
    unsigned long missed_ms = __atomic_load_n(&hotview_missed_ms_, __ATOMIC_RELAXED);
    unsigned long now_ms = hotview_coarse_ms_();
    if ((!missed_ms || now_ms - missed_ms >= HOTVIEW_LOOK_INTERVAL_MS_) &&
        !hotview_call_(verb, name, awaits_answer))
        __atomic_store_n(&hotview_missed_ms_, now_ms, __ATOMIC_RELAXED);
    errno = saved_errno;
}

#elif defined(_WIN32)

#include <errno.h>
#include <stdio.h>

/* As windows.h declares them. That header is left to the program, which may want it in its own way.
 */
#ifdef __cplusplus
extern "C" {
#endif
struct _OVERLAPPED;
struct _SECURITY_ATTRIBUTES;
union _LARGE_INTEGER;
/* NOLINTBEGIN(readability-redundant-declaration): <windows.h> may have come first. */
__declspec(dllimport) int __stdcall CloseHandle(void *);
__declspec(dllimport) void *__stdcall CreateFileA(const char *, unsigned long, unsigned long,
                                                  struct _SECURITY_ATTRIBUTES *, unsigned long,
                                                  unsigned long, void *);
__declspec(dllimport) unsigned long __stdcall GetCurrentProcessId(void);
__declspec(dllimport) unsigned long __stdcall GetCurrentThreadId(void);
__declspec(dllimport) unsigned long __stdcall GetEnvironmentVariableA(const char *, char *,
                                                                      unsigned long);
__declspec(dllimport) unsigned long __stdcall GetLastError(void);
__declspec(dllimport) unsigned long __stdcall GetTickCount(void);
__declspec(dllimport) int __stdcall PeekNamedPipe(void *, void *, unsigned long, unsigned long *,
                                                  unsigned long *, unsigned long *);
__declspec(dllimport) int __stdcall QueryPerformanceCounter(union _LARGE_INTEGER *);
__declspec(dllimport) int __stdcall QueryPerformanceFrequency(union _LARGE_INTEGER *);
__declspec(dllimport) void __stdcall SetLastError(unsigned long);
__declspec(dllimport) void __stdcall Sleep(unsigned long);
__declspec(dllimport) int __stdcall WaitNamedPipeA(const char *, unsigned long);
__declspec(dllimport) int __stdcall WriteFile(void *, const void *, unsigned long, unsigned long *,
                                              struct _OVERLAPPED *);
/* NOLINTEND(readability-redundant-declaration) */
#ifdef __cplusplus
}
#endif

/* Whoever has the pipe is not let act as this program. NULL if there is none, or it stays busy. */
static __inline void *hotview_connect_(const char *name, volatile int *is_stalled)
{
    char path[128];
    snprintf(path, sizeof path, "\\\\.\\pipe\\%s", name);
    for (;;) {
        void *pipe = CreateFileA(path, 0xc0000000 /* to read and write */, 0, NULL,
                                 3 /* OPEN_EXISTING */, 0x100000 /* anonymously */, NULL);
        if ((size_t)pipe != (size_t)-1)
            return pipe;
        if (GetLastError() != 231 /* ERROR_PIPE_BUSY */ || *is_stalled)
            return NULL;
        *is_stalled = !WaitNamedPipeA(path, 1000);
    }
}

/* False when there is no profiler. One that has acted on the call closes the pipe. */
static __inline int hotview_call_(const char *verb, const char *name, int awaits_answer)
{
    static volatile int is_stalled;
    char text[320] = "";
    long long now, hz;
    unsigned long size, start_ms, tries = 0;
    void *pipe = NULL;
    QueryPerformanceCounter((union _LARGE_INTEGER *)(void *)&now);
    QueryPerformanceFrequency((union _LARGE_INTEGER *)(void *)&hz);
    if (GetEnvironmentVariableA("HOTVIEW_CONTROL", text, 100) && *text)
        pipe = hotview_connect_(text, &is_stalled);
    snprintf(text, sizeof text, "hotview-process-%lu", GetCurrentProcessId());
    if (!pipe && !(pipe = hotview_connect_(text, &is_stalled)))
        return 0;
    size = (unsigned long)snprintf(
        text, sizeof text, "%s %lu%09lu %lu %.200s", verb, (unsigned long)(now / hz),
        (unsigned long)(now % hz * 1000000000 / hz), GetCurrentThreadId(), name ? name : "");
    awaits_answer &= WriteFile(pipe, text, size, &size, NULL) != 0;
    for (start_ms = GetTickCount(); awaits_answer && PeekNamedPipe(pipe, NULL, 0, NULL, NULL, NULL);
         Sleep(++tries > 200))
        if (GetTickCount() - start_ms >= (is_stalled ? 1u : 1000u))
            break;
    is_stalled = awaits_answer && PeekNamedPipe(pipe, NULL, 0, NULL, NULL, NULL);
    CloseHandle(pipe);
    return 1;
}

static __inline void hotview_send_(const char *verb, const char *name, int awaits_answer)
{
    static volatile unsigned long missed_ms;
    int saved_errno = errno;
    unsigned long saved_error = GetLastError(), now_ms = GetTickCount();
    if ((!missed_ms || now_ms - missed_ms >= HOTVIEW_LOOK_INTERVAL_MS_) &&
        !hotview_call_(verb, name, awaits_answer))
        missed_ms = now_ms;
    errno = saved_errno;
    SetLastError(saved_error);
}

#else

#define hotview_send_(verb, name, awaits_answer) ((void)(name))

#endif

static __inline void hotview_resume(void)
{
    hotview_send_("resume", "", 1);
}

static __inline void hotview_pause(void)
{
    hotview_send_("pause", "", 1);
}

static __inline void hotview_mark(const char *name)
{
    hotview_send_("mark", name, 0);
}

static __inline void hotview_begin(const char *name)
{
    hotview_send_("begin", name, 0);
}

static __inline void hotview_end(void)
{
    hotview_send_("end", "", 0);
}

#endif
