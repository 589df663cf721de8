/* gaps SECONDS DEPTH: reads the clock in a tight loop, DEPTH calls down, and prints for each tenth
 * of a second on that clock its number, and the percentage that was taken from the program. */
#include "workload.h"

#include <stdio.h>
#include <stdlib.h>

#define SLICE_NS 100000000
#define SLICE_LIMIT 1000
#define SHORTEST_GAP_NS 500
/* A longer one is another program's turn on the CPU, and counts as no time at all. */
#define LONGEST_GAP_NS 500000

static inline int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEPT static double watch_clock(int64_t end_ns)
{
    int64_t run_ns = 0, taken_ns = 0;
    for (int64_t last_ns = now_ns(); last_ns < end_ns;) {
        for (int spin = 0; spin < 100; spin++)
            __asm__ volatile("");
        int64_t gap_ns = now_ns() - last_ns;
        last_ns += gap_ns;
        if (gap_ns < SHORTEST_GAP_NS)
            run_ns += gap_ns;
        else if (gap_ns < LONGEST_GAP_NS)
            taken_ns += gap_ns;
    }
    return 100 * (double)taken_ns / (double)(run_ns + taken_ns + 1);
}

KEPT static double descend(int depth, int64_t end_ns)
{
    double percent = depth ? descend(depth - 1, end_ns) : watch_clock(end_ns);
    NO_TAIL_CALL();
    return percent;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    static double taken[SLICE_LIMIT];
    long first = now_ns() / SLICE_NS, count = 0;
    for (; count < SLICE_LIMIT && (double)count + 0.5 < 10 * strtod(argv[1], NULL); count++)
        taken[count] = descend(atoi(argv[2]), (first + count + 1) * SLICE_NS);
    for (long i = 0; i < count; i++)
        printf("taken %ld %f\n", first + i, taken[i]);
    return 0;
}
