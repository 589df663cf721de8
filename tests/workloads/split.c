/* split [SECONDS]: three quarters of the CPU time in heavy(), called by first(), and a quarter in
 * light(), called by second(), while another thread sleeps. Prints the process's CPU time. */
#include "workload.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ROUND_S 0.2

KEPT static void heavy(double seconds)
{
    BURN(seconds);
}

KEPT static void light(double seconds)
{
    BURN(seconds);
}

KEPT static void first(double seconds)
{
    heavy(seconds);
    NO_TAIL_CALL();
}

KEPT static void second(double seconds)
{
    light(seconds);
    NO_TAIL_CALL();
}

KEPT static void *sleeper(void *unused)
{
    (void)unused;
    for (;;)
        pause();
    return NULL;
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    pthread_t thread;
    pthread_create(&thread, NULL, sleeper, NULL);
    while (thread_cpu_s() < seconds) {
        first(ROUND_S * 0.75);
        second(ROUND_S * 0.25);
    }
    printf("%.3f\n", (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
