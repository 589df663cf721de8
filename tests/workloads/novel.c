/* novel SECONDS PERCENT: works at the ends of stacks that it has never had before, flat out for so
 * many seconds of CPU time. Then it prints a line, and goes on at that share of a CPU. */
#include "workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEPTH 16
#define WAYS 8

static void (*const ways[WAYS])(int depth);

#define WAY(name)                                                                                  \
    KEPT static void name(int depth)                                                               \
    {                                                                                              \
        if (depth)                                                                                 \
            ways[random() % WAYS](depth - 1);                                                      \
        for (int spin = 0; !depth && spin < 20000; spin++)                                         \
            __asm__ volatile("");                                                                  \
        NO_TAIL_CALL();                                                                            \
    }

WAY(parse)
WAY(check)
WAY(plan)
WAY(fetch)
WAY(join)
WAY(sort)
WAY(format)
WAY(reply)

static void (*const ways[WAYS])(int depth) = {parse, check, plan, fetch, join, sort, format, reply};

static void work(double seconds)
{
    for (double until_s = thread_cpu_s() + seconds; thread_cpu_s() < until_s;)
        for (int i = 0; i < 10; i++)
            parse(DEPTH);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    work(strtod(argv[1], NULL));
    puts("slowed");
    fflush(stdout);
    for (double share = strtod(argv[2], NULL) / 100;; usleep((useconds_t)(100000 * (1 - share))))
        work(0.1 * share);
}
