/* cpi [MILLIONS]: stalling() waits for each multiplication, while flowing() has only additions that
 * do not depend on each other. Neither makes a system call. */
#include "workload.h"

#include <stdlib.h>

#define ROUNDS 10

KEPT static void stalling(long count)
{
    for (uint64_t value = 3; count > 0; count--) {
        value *= value;
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

KEPT static void flowing(long count)
{
    for (uint64_t one = 0, other = 0; count > 0; count--) {
        one += 3;
        other += 5;
        __asm__ volatile("" : "+r"(one), "+r"(other));
    }
}

int main(int argc, char **argv)
{
    long count = (argc > 1 ? strtol(argv[1], NULL, 10) : 100) * 1000000 / ROUNDS;
    for (int round = 0; round < ROUNDS; round++) {
        stalling(count);
        flowing(count);
    }
    return 0;
}
