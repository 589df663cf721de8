/* Burns a known amount of CPU time, so that a workload's answer holds on a noisy machine. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Keeps a function whole, under its own name, and apart from functions with the same code. */
#ifdef __clang__
#define KEPT __attribute__((noinline, used))
#else
#define KEPT __attribute__((noipa, used))
#endif

/* After a call, keeps it from becoming a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static inline __attribute__((always_inline)) double thread_cpu_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A macro, so that the time is the calling function's own and not that of an inlined one. */
#define BURN(seconds)                                                                              \
    do {                                                                                           \
        double until_s = thread_cpu_s() + (seconds);                                               \
        uint64_t mixed = 1;                                                                        \
        do {                                                                                       \
            for (int spin = 0; spin < 100000; spin++) {                                            \
                mixed = mixed * 6364136223846793005u + 1;                                          \
                __asm__ volatile("" : "+r"(mixed));                                                \
            }                                                                                      \
        } while (thread_cpu_s() < until_s);                                                        \
    } while (0)
