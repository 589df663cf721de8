#include "base/loop.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/units.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define EVENTS_AT_ONCE 256

struct loop {
    int epoll_fd;
    int wake_fd;
    bool has_timed_out;
};

struct loop *loop_create(void)
{
    struct loop *loop = memory_allocate(1, sizeof *loop);
    loop->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    loop->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    /* Edge-triggered, so that the count never has to be read. */
    epoll_ctl(loop->epoll_fd, EPOLL_CTL_ADD, loop->wake_fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    return loop;
}

void loop_destroy(struct loop *loop)
{
    close(loop->wake_fd);
    close(loop->epoll_fd);
    free(loop);
}

void loop_wake(void *loop)
{
    eventfd_write(((struct loop *)loop)->wake_fd, 1);
}

void loop_wait(struct loop *loop, uint64_t deadline_ns)
{
    uint64_t now_ns = os_monotonic_ns();
    uint64_t left_ns = MIN(deadline_ns - MIN(now_ns, deadline_ns), 3600 * NS_PER_S);
    struct epoll_event events[EVENTS_AT_ONCE];
    loop->has_timed_out = epoll_wait(loop->epoll_fd, events, EVENTS_AT_ONCE,
                                     (int)((left_ns + NS_PER_MS - 1) / NS_PER_MS)) == 0;
}

bool loop_take_timeout(struct loop *loop)
{
    bool has_timed_out = loop->has_timed_out;
    loop->has_timed_out = false;
    return has_timed_out;
}

void loop_watch(struct loop *loop, int fd)
{
    epoll_ctl(loop->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

void loop_unwatch(struct loop *loop, int fd)
{
    epoll_ctl(loop->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
}
