/* One thread waits once on a lock for 1.2 s, naps twenty times for 20 ms and then 300 times for
 * 1 ms, beside a pool of idle threads. Prints how long each of the three really took. */
#include "workload.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

KEPT static void take_lock(void)
{
    pthread_mutex_lock(&lock);
    NO_TAIL_CALL();
}

KEPT static void nap(void)
{
    for (int i = 0; i < 20; i++)
        usleep(20000);
}

KEPT static void blink(void)
{
    for (int i = 0; i < 300; i++)
        usleep(1000);
}

KEPT static void *idle_in_pool(void *unused)
{
    pthread_mutex_lock(&pool_lock);
    for (;;)
        pthread_cond_wait(&never, &pool_lock);
    return unused;
}

static double wall_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *wait_in_three_ways(void *unused)
{
    void (*const ways[])(void) = {take_lock, nap, blink};
    for (int i = 0; i < 3; i++) {
        double before_s = wall_s();
        ways[i]();
        printf("%.3f ", wall_s() - before_s);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < 8; i++)
        pthread_create(&thread, NULL, idle_in_pool, NULL);
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, wait_in_three_ways, NULL);
    usleep(1200000);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    return 0;
}
