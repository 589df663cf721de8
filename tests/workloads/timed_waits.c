/* A thread in each of the calls that the kernel resumes under another number after a stop. */
#include "workload.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define LONG_S 600

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

KEPT static void *naps(void *unused)
{
    sleep(LONG_S);
    return unused;
}

KEPT static void *watches(void *unused)
{
    int ends[2];
    if (pipe(ends) == 0)
        poll(&(struct pollfd){ends[0], POLLIN}, 1, LONG_S * 1000);
    return unused;
}

KEPT static void *queues(void *unused)
{
    pthread_mutex_timedlock(&lock, &(struct timespec){time(NULL) + LONG_S});
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, naps, NULL);
    pthread_create(&thread, NULL, watches, NULL);
    pthread_create(&thread, NULL, queues, NULL);
    puts("ready");
    fflush(stdout);
    pause();
    return 0;
}
