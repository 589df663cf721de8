/* A library whose run() burns in a static function, named by -DWORK=name or by the symbol
 * -DLABEL='"text"'. */
#include "workload.h"

#ifndef WORK
#define WORK work
#endif

void run(double seconds);

#ifdef LABEL
static void WORK(double seconds) __asm__(LABEL);
#endif

KEPT static void WORK(double seconds)
{
    BURN(seconds);
}

void run(double seconds)
{
    WORK(seconds);
    NO_TAIL_CALL();
}
