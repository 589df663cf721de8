/* inlined [SECONDS]: three quarters of the CPU time on the HOT line of innermost(), inlined into
 * middle(), inlined into outer(); the rest on the WARM line of plain(). */
#include "inlined.h"
#include "workload.h"

#include <stdlib.h>

#define ROUNDS 2000

INLINED uint64_t middle(uint64_t value)
{
    for (int round = 0; round < ROUNDS; round++)
        value = innermost(value); /* CALLS_INNERMOST */
    return value;
}

KEPT static uint64_t outer(uint64_t value, double seconds)
{
    for (double until_s = thread_cpu_s() + seconds; thread_cpu_s() < until_s;)
        value = middle(value); /* CALLS_MIDDLE */
    return value;
}

KEPT static uint64_t plain(uint64_t value, double seconds)
{
    for (double until_s = thread_cpu_s() + seconds; thread_cpu_s() < until_s;)
        for (int round = 0; round < ROUNDS; round++) {
            STIR(value) /* WARM */
        }
    return value;
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    return plain(outer(3, seconds * 0.75), seconds * 0.25) == 42;
}
