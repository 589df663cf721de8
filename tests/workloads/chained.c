/* chained: works under 60 large frames until it is killed, with a frame pointer in each. It starts
 * without the C library, which may have none. For x86-64. */
#include "workload.h"

KEPT static void work(void)
{
    for (;;)
        __asm__ volatile("");
}

KEPT static void descend(int depth)
{
    char room[400];
    __asm__ volatile("" : : "r"(room));
    if (depth)
        descend(depth - 1);
    else
        work();
    NO_TAIL_CALL();
}

KEPT static void begin(void)
{
    descend(60);
    NO_TAIL_CALL();
}

__asm__(
    ".text\n.globl _start\n.type _start, @function\n_start: .cfi_startproc\n.cfi_undefined rip\n"
    "xor %ebp, %ebp\ncall begin\n.cfi_endproc\n.size _start, . - _start");
