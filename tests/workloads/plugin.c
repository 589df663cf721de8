/* A library whose run() burns in a static function, named by -DWORK=name. */
#include "workload.h"

#ifndef WORK
#define WORK work
#endif

void run(double seconds);

KEPT static void WORK(double seconds)
{
    BURN(seconds);
}

void run(double seconds)
{
    WORK(seconds);
    NO_TAIL_CALL();
}
