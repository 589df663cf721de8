/* The hot line of inlined.c, two inlined calls and one file away from the function that runs it. */
#pragma once

#include <stdint.h>

#define INLINED static inline __attribute__((always_inline))
#define FOUR(step) step step step step
/* So many steps on one line that the loop around it does not count. */
#define STIR(value) FOUR(FOUR(FOUR(value = value * value + 1; __asm__ volatile("" : "+r"(value));)))

INLINED uint64_t innermost(uint64_t value)
{
    STIR(value) /* HOT */
    return value;
}
