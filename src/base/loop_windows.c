#include "base/loop.h"

#include "base/api_windows.h"
#include "base/os.h"
#include "base/units.h"

#include <stdlib.h>

/* From Windows 10 1803. Other timers keep to the clock's tick of 15.6 ms. */
#define HIGH_RESOLUTION 2

struct loop {
    HANDLE woken;
    HANDLE timer;
    HANDLE io_done;
};

struct loop *loop_create(void)
{
    struct loop *loop = memory_allocate(1, sizeof *loop);
    loop->woken = CreateEventW(NULL, FALSE, FALSE, NULL);
    loop->io_done = CreateEventW(NULL, FALSE, FALSE, NULL);
    loop->timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    if (!loop->timer)
        loop->timer = CreateWaitableTimerExW(NULL, NULL, 0, TIMER_ALL_ACCESS);
    return loop;
}

void loop_destroy(struct loop *loop)
{
    CloseHandle(loop->woken);
    CloseHandle(loop->timer);
    CloseHandle(loop->io_done);
    free(loop);
}

void loop_wake(void *loop)
{
    SetEvent(((struct loop *)loop)->woken);
}

void loop_wait(struct loop *loop, uint64_t deadline_ns)
{
    uint64_t now_ns = os_monotonic_ns();
    uint64_t left_ns = MIN(deadline_ns - MIN(now_ns, deadline_ns), 3600 * NS_PER_S);
    LARGE_INTEGER from_now = {.QuadPart = -(LONGLONG)((left_ns + 99) / 100)};
    if (left_ns && SetWaitableTimer(loop->timer, &from_now, 0, NULL, NULL, FALSE))
        WaitForMultipleObjects(3, (HANDLE[]){loop->woken, loop->timer, loop->io_done}, FALSE,
                               INFINITE);
}

void *loop_io_event(struct loop *loop)
{
    return loop->io_done;
}
