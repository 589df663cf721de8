/* diver DEEP_SECONDS [at-once [FRAMES]]: works near the top of its stack until SIGUSR1, and then
 * under 200 frames. Both split their time 3:1 between heavy() and light(). Prints the process's CPU
 * time. */
#include "workload.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define ROUND_S 0.02

static volatile sig_atomic_t dives;

KEPT static void heavy(void)
{
    BURN(ROUND_S * 0.75);
}

KEPT static void light(void)
{
    BURN(ROUND_S * 0.25);
}

KEPT static void shallow(void)
{
    while (!dives) {
        heavy();
        light();
    }
}

KEPT static void deep(double seconds)
{
    for (double until_s = thread_cpu_s() + seconds; thread_cpu_s() < until_s;) {
        heavy();
        light();
    }
}

KEPT static void descend(int depth, double seconds)
{
    char room[48];
    __asm__ volatile("" : : "r"(room));
    if (depth)
        descend(depth - 1, seconds);
    else
        deep(seconds);
    NO_TAIL_CALL();
}

static void start_diving(int number)
{
    (void)number;
    dives = 1;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    dives = argc > 2;
    signal(SIGUSR1, start_diving);
    shallow();
    descend(argc > 3 ? (int)strtol(argv[3], NULL, 10) : 200, strtod(argv[1], NULL));
    printf("%.3f\n", (double)clock() / CLOCKS_PER_SEC);
    return 0;
}
