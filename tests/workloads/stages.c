/* stages [stop]: busy in start_up(), then in handle_requests(), then in tear_down(). Each SIGUSR1
 * moves it on, and it prints the name of each stage that it enters. With `stop` it first stops
 * itself, to wait for a profiler. */
#include "workload.h"

#include <signal.h>
#include <stdio.h>

#define SLICE_S 0.002

static volatile sig_atomic_t stage;

static void move_on(int signal_number)
{
    (void)signal_number;
    stage++;
}

KEPT static void start_up(void)
{
    BURN(SLICE_S);
}

KEPT static void parse_request(void)
{
    BURN(SLICE_S * 0.3);
}

KEPT static void run_query(void)
{
    BURN(SLICE_S * 0.6);
}

KEPT static void write_reply(void)
{
    BURN(SLICE_S * 0.1);
}

KEPT static void handle_requests(void)
{
    parse_request();
    run_query();
    write_reply();
    NO_TAIL_CALL();
}

KEPT static void tear_down(void)
{
    BURN(SLICE_S);
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"start_up", "handle_requests", "tear_down"};
    static void (*const stages[])(void) = {start_up, handle_requests, tear_down};
    (void)argv;
    signal(SIGUSR1, move_on);
    if (argc > 1)
        raise(SIGSTOP);
    for (int current = 0; current < 3; current++) {
        puts(names[current]);
        fflush(stdout);
        while (stage == current)
            stages[current]();
    }
    return 0;
}
