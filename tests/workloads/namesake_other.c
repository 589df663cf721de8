/* The other half of namesake.c. */
#include "workload.h"

void run_other(void);

KEPT static void work(void)
{
    BURN(0.2);
}

void run_other(void)
{
    work();
    NO_TAIL_CALL();
}
