/* odd_frame [later]: works in a function whose frame only r12 finds. With an argument, it does
 * ordinary work until SIGUSR1. x86-64 only. */
#include "workload.h"

#include <signal.h>

static volatile sig_atomic_t is_odd;

void odd_work(void);
__asm__(".text; .globl odd_work; .type odd_work, @function; odd_work: .cfi_startproc;"
        "push %r12; .cfi_def_cfa_offset 16; .cfi_offset %r12, -16;"
        "mov %rsp, %r12; .cfi_def_cfa_register %r12; and $-64, %rsp;"
        "mov $1000000, %ecx; 1: dec %ecx; jnz 1b;"
        "mov %r12, %rsp; .cfi_def_cfa_register %rsp; pop %r12; .cfi_def_cfa_offset 8; ret;"
        ".cfi_endproc; .size odd_work, . - odd_work");

KEPT static void plain_work(void)
{
    for (int spin = 0; spin < 1000000; spin++)
        __asm__ volatile("");
}

static void turn_odd(int number)
{
    is_odd = number;
}

int main(int argc, char **argv)
{
    (void)argv;
    is_odd = argc == 1;
    signal(SIGUSR1, turn_odd);
    for (;;)
        (is_odd ? odd_work : plain_work)();
}
