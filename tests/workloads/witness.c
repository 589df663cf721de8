/* witness [writes]: works, sleeps in epoll_wait and takes queued signals, counting whatever a
 * profiler does to it. Answers each line of input with: rounds of work, signals, EINTRs, short
 * writes, whole writes, SIGCONTs and epoll timeouts. */
#include "workload.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

static atomic_long rounds, signals, interruptions, short_writes, whole_writes, continues, timeouts;
static int pipe_fds[2];

static void count_signal(int number)
{
    atomic_fetch_add(number == SIGCONT ? &continues : &signals, 1);
}

static void wait_in_epoll(int fd, int timeout_ms)
{
    struct epoll_event event;
    int ready = epoll_wait(fd, &event, 1, timeout_ms);
    interruptions += ready < 0 && errno == EINTR;
    timeouts += ready == 0 && timeout_ms > 1;
}

KEPT static void *work(void *unused)
{
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    for (;; rounds++) {
        BURN(0.001);
        usleep(1000);
    }
    return unused;
}

static void *sleep_long(void *unused)
{
    for (int fd = epoll_create1(0);;)
        wait_in_epoll(fd, 100);
    return unused;
}

/* Often about to sleep just when it has been seen running. */
static void *flicker(void *unused)
{
    for (int fd = epoll_create1(0);;) {
        for (int i = 0; i < 200; i++)
            wait_in_epoll(fd, 0);
        wait_in_epoll(fd, 1);
    }
    return unused;
}

static void *write_much(void *unused)
{
    static char bytes[1 << 20];
    for (;;)
        atomic_fetch_add(write(pipe_fds[1], bytes, sizeof bytes) == sizeof bytes ? &whole_writes
                                                                                 : &short_writes,
                         1);
    return unused;
}

static void *read_slowly(void *unused)
{
    static char bytes[1 << 16];
    while (read(pipe_fds[0], bytes, sizeof bytes) > 0)
        usleep(1000);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    /* Only the working thread takes signals, so that none is a reason for an EINTR. */
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGRTMIN);
    sigaddset(&handled, SIGCONT);
    pthread_sigmask(SIG_SETMASK, &handled, NULL);
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = count_signal}, NULL);
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = count_signal}, NULL);
    void *(*const threads[])(void *) = {work, sleep_long, flicker, write_much, read_slowly};
    pthread_t thread;
    int count = argc > 1 && pipe(pipe_fds) == 0 ? 5 : 3;
    for (int i = 0; i < count; i++)
        pthread_create(&thread, NULL, threads[i], NULL);
    sigaddset(&handled, SIGWINCH);
    pthread_sigmask(SIG_SETMASK, &handled, NULL);
    while (getchar() != EOF) {
        printf("%ld %ld %ld %ld %ld %ld %ld\n", (long)rounds, (long)signals, (long)interruptions,
               (long)short_writes, (long)whole_writes, (long)continues, (long)timeouts);
        fflush(stdout);
    }
    return 0;
}
