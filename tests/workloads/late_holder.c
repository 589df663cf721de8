/* One wait for a mutex. At first the mutex names no holder, as it does for a moment whenever it
 * changes hands. Then its holder goes through three functions. */
#include "workload.h"

#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

KEPT static void *queues(void *unused)
{
    pthread_mutex_lock(&lock);
    NO_TAIL_CALL();
    return unused;
}

KEPT static void first(void)
{
    BURN(0.3);
}

KEPT static void second(void)
{
    BURN(0.1);
}

KEPT static void third(void)
{
    BURN(0.1);
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&lock);
    lock.__data.__owner = 0;
    pthread_create(&thread, NULL, queues, NULL);
    usleep(100000);
    lock.__data.__owner = getpid();
    first();
    second();
    third();
    return 0;
}
