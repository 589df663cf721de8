/* Two callers take turns to descend through the same 100 KB of frames, at the same addresses. The
 * function at the bottom tells which of them it really was. deep_callers TURN_SECONDS [thread] */
#include "workload.h"

#include <pthread.h>
#include <stdlib.h>

static double turn_s;
static volatile int is_left;

KEPT static void under_left(void)
{
    BURN(turn_s);
}

KEPT static void under_right(void)
{
    BURN(turn_s);
}

KEPT static void descend(int depth)
{
    volatile char room[200];
    room[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        (is_left ? under_left : under_right)();
    room[1] = room[0];
}

KEPT static void left(void)
{
    is_left = 1;
    descend(500);
    NO_TAIL_CALL();
}

KEPT static void right(void)
{
    is_left = 0;
    descend(500);
    NO_TAIL_CALL();
}

KEPT static void *take_turns(void *unused)
{
    while (thread_cpu_s() < 0.6) {
        left();
        right();
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    turn_s = argc > 1 ? strtod(argv[1], NULL) : 0.1;
    if (argc > 2 && pthread_create(&thread, NULL, take_turns, NULL) == 0)
        return pthread_join(thread, NULL);
    take_turns(NULL);
    return 0;
}
