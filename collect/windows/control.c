/* The relay takes the calls of `hotview ctl`, and other pipes those of hotview.h. */
#include "control/control.h"

#include "base/api_windows.h"
#include "base/os.h"
#include "base/units.h"
#include "control/control_message.h"
#include "control/control_relay.h"
#include "include/hotview.h"
#include "windows/target_calls.h"

#include <inttypes.h>

/* A target that calls without end must not keep the samples from being taken. */
#define REQUESTS_AT_ONCE 50

struct control {
    const struct run_plan *plan;
    const struct run_output *output;
    struct control_relay *relay;
    struct target_calls calls;
    DWORD listening_ms; /* Since when, by hotview.h's clock. */
    unsigned served;
};

struct control *control_open(const struct run_plan *plan, const struct run_output *output,
                             struct loop *loop, struct strings *environment, struct error *error)
{
    (void)error;
    struct control control = {plan, output, control_relay_open(output->sink->file.stream)};
    char name[96];
    array_each (pid, &plan->attach->pids) {
        snprintf(name, sizeof name, "hotview-process-%" PRIu32, *pid);
        target_calls_listen(&control.calls, name, loop);
    }
    if (plan->options->command.count) {
        snprintf(name, sizeof name, "HOTVIEW_CONTROL=hotview-run-%lu-%" PRIu64,
                 GetCurrentProcessId(), os_monotonic_ns());
        target_calls_listen(&control.calls, strchr(name, '=') + 1, loop);
        strings_add(environment, name);
    }
    control.listening_ms = GetTickCount();
    return memory_copy(&control, sizeof control);
}

/* A program that found nobody just before we listened does not look again for a while. */
void control_await_target(struct control *control)
{
    while (control->plan->attach->pids.count &&
           GetTickCount() - control->listening_ms < HOTVIEW_LOOK_INTERVAL_MS_)
        os_sleep_ns(NS_PER_MS);
}

/* Only the engine on a server is relayed to, and a server is Linux. */
void control_take_relayed(struct control *control, const char *message)
{
    (void)control, (void)message;
}

bool control_next(struct control *control, struct target *target, struct control_request *request)
{
    (void)target;
    for (const char *message; (message = control_relay_next(control->relay));) {
        if (control_message_parse(message, true, request))
            return true;
        control_relay_answer(control->relay, "-there is no such command");
    }
    for (const char *message;
         control->served++ < REQUESTS_AT_ONCE && (message = target_calls_next(&control->calls));) {
        if (control_message_parse(message, false, request))
            return true;
        target_calls_answer(&control->calls);
    }
    control->served = 0;
    return false;
}

void control_answer(struct control *control, const struct control_request *request,
                    const struct error *error)
{
    if (control->calls.current) {
        target_calls_answer(&control->calls);
        return;
    }
    struct buffer answer = {0};
    if (request->verb != CONTROL_STOP)
        control_message_answer(&answer, control->output, error);
    control_relay_answer(control->relay, buffer_string(&answer));
    buffer_free(&answer);
}

void control_release_target(struct control *control)
{
    target_calls_close(&control->calls);
}

void control_close(struct control *control)
{
    if (!control)
        return;
    target_calls_close(&control->calls);
    control_relay_close(control->relay, true);
    free(control);
}
