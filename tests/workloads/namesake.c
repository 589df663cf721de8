/* Linked with namesake_other.c: a static work() in each, the other's taking twice the time. */
#include "workload.h"

void run_other(void);

KEPT static void work(void)
{
    BURN(0.1);
}

int main(void)
{
    work();
    run_other();
    return 0;
}
