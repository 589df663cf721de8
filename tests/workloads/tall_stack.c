/* tall_stack SECONDS: computes on top of more than a megabyte of stack. */
#include "workload.h"

#include <stdlib.h>

KEPT static char descend(int depth, double seconds)
{
    volatile char room[15000];
    room[0] = (char)depth;
    if (depth)
        descend(depth - 1, seconds);
    else
        BURN(seconds);
    return room[0];
}

int main(int argc, char **argv)
{
    descend(100, argc > 1 ? strtod(argv[1], NULL) : 1);
    return 0;
}
