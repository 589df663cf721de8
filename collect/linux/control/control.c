#include "control/control.h"

#include "base/os.h"
#include "base/units.h"
#include "control/control_message.h"
#include "include/hotview.h"
#include "linux/control/control_fifo.h"
#include "linux/control/control_socket.h"
#include "linux/control/itt.h"
#include "target.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#define CALLER_LIMIT 256
/* A caller sends at once. Silent ones give way, or they could keep `hotview ctl` out. */
#define SILENCE_LIMIT_NS (500 * NS_PER_MS)
/* A target that calls without end must not keep the samples from being read. */
#define REQUESTS_AT_ONCE 200
/* At tens of microseconds each, so many in a second are several percent of a thread's time. */
#define COSTLY_MARK_COUNT 2000
/* Instead of a descriptor: the request came from a front end on another machine. */
#define RELAYED (-2)

struct caller {
    int fd;
    bool is_user; /* It came as `ctl` does. */
    uint64_t accepted_ns;
};

typedef ARRAY(struct caller) caller_list;

struct control {
    const struct run_plan *plan;
    const struct run_output *output;
    struct loop *loop;
    caller_list listeners;
    caller_list callers;
    ARRAY(int) awaiting_end;
    struct control_fifo fifo;
    int itt_fd;
    unsigned long listening_ms; /* Since when, by hotview.h's clock. */
    int answer_fd;              /* Of the current request; -1 when that came through the FIFO. */
    unsigned served;
    unsigned mark_count; /* In the second from `marks_since_ns`. */
    uint64_t marks_since_ns;
    bool has_warned_of_marks;
    ARRAY(struct pollfd) polled; /* Room for the listeners. */
    bool has_relayed;            /* In `message`. */
    char message[CONTROL_MESSAGE_LIMIT + 1];
};

static bool listen_at(struct control *control, const char *name, bool is_user)
{
    int fd = control_socket_listen(name);
    if (fd >= 0) {
        array_push(&control->listeners, (struct caller){fd, is_user});
        loop_watch(control->loop, fd);
    }
    return fd >= 0;
}

static void listen_for_target(struct control *control, struct strings *environment)
{
    char name[96];
    array_each (pid, &control->plan->attach->pids) {
        snprintf(name, sizeof name, "hotview/process/%" PRIu32, *pid);
        listen_at(control, name, false);
    }
    snprintf(name, sizeof name, "HOTVIEW_CONTROL=hotview/run/%d/%" PRIu64, getpid(),
             os_monotonic_ns());
    if (!control->plan->options->command.count || !listen_at(control, strchr(name, '=') + 1, false))
        return;
    strings_add(environment, name);
    if (!control->plan->options->no_itt)
        control->itt_fd = itt_offer(environment);
}

struct control *control_open(const struct run_plan *plan, const struct run_output *output,
                             struct loop *loop, struct strings *environment, struct error *error)
{
    struct control *control = memory_allocate(1, sizeof *control);
    *control = (struct control){plan, output, loop, .fifo = {-1, -1}, .itt_fd = -1};
    const char *fifos = plan->options->control;
    if (fifos && !control_fifo_open(&control->fifo, fifos, loop, error)) {
        control_close(control);
        return NULL;
    }
    struct stat status;
    if (!output->sink->is_relayed && fstat(fileno(output->sink->file.stream), &status) == 0 &&
        S_ISREG(status.st_mode) && !listen_at(control, control_socket_name_for(&status).text, true))
        sink_inform(output->sink, "control", NULL, "hotview ctl cannot reach this run: %s",
                    strerror(errno));
    listen_for_target(control, environment);
    control->listening_ms = hotview_coarse_ms_();
    return control;
}

/* A program that found nobody just before we listened does not look again for a while. The extra
 * millisecond is for a time namespace, whose clock is rounded at other moments. */
void control_await_target(struct control *control)
{
    while (control->plan->attach->pids.count &&
           hotview_coarse_ms_() - control->listening_ms < HOTVIEW_LOOK_INTERVAL_MS_ + 1)
        os_sleep_ns(NS_PER_MS);
}

static bool make_room(struct control *control)
{
    caller_list *callers = &control->callers;
    if (callers->count == CALLER_LIMIT &&
        os_monotonic_ns() - callers->items[0].accepted_ns > SILENCE_LIMIT_NS &&
        recv(callers->items[0].fd, &(char){0}, 1, MSG_PEEK) < 0) {
        close(callers->items[0].fd);
        array_splice(callers, 0, 1, 0);
    }
    return callers->count < CALLER_LIMIT;
}

/* Anybody can connect, so even refusals are rationed. */
static void accept_callers(struct control *control, struct target *target)
{
    if (loop_take_timeout(control->loop))
        return;
    /* This runs every turn, and an accept that finds nobody still makes a socket. */
    control->polled.count = 0;
    array_each (listener, &control->listeners)
        array_push(&control->polled, (struct pollfd){listener->fd, POLLIN});
    if (poll(control->polled.items, control->polled.count, 0) == 0)
        return;
    array_each (listener, &control->listeners) {
        bool is_ready = control->polled.items[listener - control->listeners.items].revents;
        for (int count = 0; is_ready && count < REQUESTS_AT_ONCE && make_room(control); count++) {
            int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
            if (fd < 0)
                break;
            struct ucred peer = control_socket_peer(fd);
            bool is_trusted = control_socket_is_user(peer);
            /* The record of a child's birth may not have been read yet. */
            if (!is_trusted && !listener->is_user) {
                target_drain(target);
                is_trusted = target_has_process(target, (uint32_t)peer.pid);
            }
            if (is_trusted) {
                array_push(&control->callers,
                           (struct caller){fd, listener->is_user, os_monotonic_ns()});
                loop_watch(control->loop, fd);
            } else {
                control_socket_answer(fd, CONTROL_NOT_THE_USER);
            }
        }
    }
}

static void count_mark(struct control *control)
{
    uint64_t now_ns = os_monotonic_ns();
    if (now_ns - control->marks_since_ns > NS_PER_S) {
        control->marks_since_ns = now_ns;
        control->mark_count = 0;
    }
    if (++control->mark_count <= COSTLY_MARK_COUNT || control->has_warned_of_marks)
        return;
    control->has_warned_of_marks = true;
    sink_warn(control->output->sink, "marks", "Mark coarser pieces of work.",
              "the program makes over %s calls a second for ranges and marks, and while it is "
              "profiled each takes it tens of microseconds",
              units_count(COSTLY_MARK_COUNT).text);
}

static bool next_from_callers(struct control *control, struct control_request *request)
{
    for (size_t i = 0; i < control->callers.count;) {
        struct caller caller = control->callers.items[i];
        ssize_t size = recv(caller.fd, control->message, CONTROL_MESSAGE_LIMIT, 0);
        if (size < 0 && errno == EAGAIN) {
            i++;
            continue;
        }
        array_splice(&control->callers, i, 1, 0);
        control->message[MAX(size, 0)] = '\0';
        control->answer_fd = caller.fd;
        if (control_message_parse(control->message, caller.is_user, request))
            return true;
        close(caller.fd);
    }
    return false;
}

void control_take_relayed(struct control *control, const char *message)
{
    snprintf(control->message, sizeof control->message, "%s", message);
    control->has_relayed = true;
}

static void send_answer(struct control *control, const char *answer)
{
    if (control->answer_fd == RELAYED)
        sink_tell(control->output->sink,
                  &(struct record){.type = RECORD_CONTROL_ANSWER, .text = answer});
    else
        control_socket_answer(control->answer_fd, answer);
}

bool control_next(struct control *control, struct target *target, struct control_request *request)
{
    *request = (struct control_request){0};
    if (control->has_relayed) {
        control->has_relayed = false;
        control->answer_fd = RELAYED;
        if (control_message_parse(control->message, true, request))
            return true;
        send_answer(control, "-there is no such command");
    }
    control->answer_fd = -1;
    if (control_fifo_next(&control->fifo, &request->verb))
        return true;
    accept_callers(control, target);
    if (control->served++ < REQUESTS_AT_ONCE && next_from_callers(control, request)) {
        if (request->verb == CONTROL_MARK)
            count_mark(control);
        return true;
    }
    control->served = 0;
    return false;
}

void control_answer(struct control *control, const struct control_request *request,
                    const struct error *error)
{
    struct buffer answer = {0};
    if (control->answer_fd == -1) {
        control_fifo_acknowledge(&control->fifo);
    } else if (request->verb == CONTROL_STOP && control->answer_fd == RELAYED) {
        send_answer(control, "");
    } else if (request->verb == CONTROL_STOP) {
        array_push(&control->awaiting_end, control->answer_fd);
    } else {
        control_message_answer(&answer, control->output, error);
        send_answer(control, buffer_string(&answer));
    }
    buffer_free(&answer);
}

static void close_callers(struct control *control, bool keeps_users)
{
    caller_list *lists[] = {&control->listeners, &control->callers};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        for (size_t i = lists[list]->count; i--;) {
            if (keeps_users && lists[list]->items[i].is_user)
                continue;
            close(lists[list]->items[i].fd);
            array_splice(lists[list], i, 1, 0);
        }
    }
}

void control_release_target(struct control *control)
{
    close_callers(control, true);
}

void control_close(struct control *control)
{
    if (!control)
        return;
    close_callers(control, false);
    array_each (fd, &control->awaiting_end)
        control_socket_answer(*fd, "+finished");
    control_fifo_close(&control->fifo);
    if (control->itt_fd >= 0)
        close(control->itt_fd);
    array_free(&control->listeners);
    array_free(&control->polled);
    array_free(&control->callers);
    array_free(&control->awaiting_end);
    free(control);
}
