/* Computes until it is ended, and has as many C++ names as a large program. */
#include "workload.h"

#define NAME "_ZN6shapes4drawILi\\@EEEvSt3mapISsSt6vectorISsSaISsEESt4lessISsESaISt4pairIKSsS4_EEE"

__asm__(".text\n"
        ".macro function\n"
        ".type " NAME ", %function\n" NAME ": ret\n"
        ".endm\n"
        ".rept 120000\n"
        "function\n"
        ".endr\n");

KEPT static void compute(void)
{
    BURN(1);
}

int main(void)
{
    for (;;)
        compute();
}
