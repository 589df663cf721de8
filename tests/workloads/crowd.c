/* crowd THREADS [late]: that many threads sleep for ever. Then it prints a line, and its main
 * thread works. With `late`, it does so for a second and a half, after SIGUSR1. */
#include "workload.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *sleep_on(void *unused)
{
    for (;;)
        pause();
    return unused;
}

KEPT static void work(double seconds)
{
    BURN(seconds);
}

int main(int argc, char **argv)
{
    sigset_t start;
    sigemptyset(&start);
    sigaddset(&start, SIGUSR1);
    sigprocmask(SIG_BLOCK, &start, NULL);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 * 1024);
    for (int left = argc > 1 ? atoi(argv[1]) : 0; left; left--)
        if (pthread_create(&(pthread_t){0}, &small, sleep_on, NULL) != 0)
            return 1;
    puts("ready");
    fflush(stdout);
    if (argc > 2)
        sigwait(&start, &(int){0});
    work(argc > 2 ? 1.5 : 600);
    return 0;
}
