/* A library with empty marker functions, for phases.c. */
#include "workload.h"

KEPT void library_begins(void)
{
}

KEPT void library_ends(void)
{
}
