#include "base/pipes.h"

#include "base/os.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define END_LIMIT 8
#define READ_SIZE (64 * 1024)

struct child {
    pid_t pid;
    int terminal_fd;
    struct termios modes;
};

static void hang_up(struct pipe_end *end)
{
    if (end->is_open)
        close((int)end->handle);
    end->is_open = false;
}

void pipe_close(struct pipe_end *end)
{
    hang_up(end);
    buffer_free(&end->data);
    end->sent = 0;
}

static void take_in(struct pipe_end *end)
{
    ssize_t size = read((int)end->handle, buffer_reserve(&end->data, READ_SIZE), READ_SIZE);
    if (size > 0)
        end->data.size += (size_t)size;
    else if (!size || (errno != EINTR && errno != EAGAIN))
        hang_up(end);
}

/* Standard streams are shared with other programs, so they cannot be made non-blocking; but a pipe
 * that is ready takes PIPE_BUF bytes without waiting. */
static void send_out(struct pipe_end *end)
{
    sigset_t broken, before;
    sigemptyset(&broken);
    sigaddset(&broken, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken, &before);
    struct pollfd ready = {(int)end->handle, POLLOUT};
    do {
        ssize_t size =
            write(ready.fd, end->data.data + end->sent, MIN(end->data.size - end->sent, PIPE_BUF));
        if (size >= 0) {
            end->sent += (size_t)size;
        } else if (errno != EINTR && errno != EAGAIN) {
            sigtimedwait(&broken, NULL, &(struct timespec){0});
            pipe_close(end);
        }
    } while (end->sent < end->data.size && poll(&ready, 1, 0) == 1);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (end->sent >= end->data.size / 2) {
        buffer_drop_front(&end->data, end->sent);
        end->gone += end->sent;
        end->sent = 0;
    }
}

bool pipes_move(struct pipe_end *const ends[], uint32_t timeout_ms)
{
    struct pollfd watched[END_LIMIT];
    nfds_t count = 0;
    for (; ends[count]; count++) {
        struct pipe_end *end = ends[count];
        if (end->is_outgoing && !end->is_open)
            end->data.size = 0;
        bool has_work = end->is_open && (end->is_outgoing ? end->data.size > 0 : !end->is_held);
        watched[count] =
            (struct pollfd){has_work ? (int)end->handle : -1, end->is_outgoing ? POLLOUT : POLLIN};
    }
    if (poll(watched, count, (int)timeout_ms) <= 0)
        return false;
    for (nfds_t i = 0; i < count; i++)
        if (watched[i].revents)
            (ends[i]->is_outgoing ? send_out : take_in)(ends[i]);
    return true;
}

/* Above the standard streams, which we may have been started without. */
static int copy_descriptor(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, PIPE_STANDARD_COUNT);
}

struct pipe_end pipe_copy_standard(int which)
{
    int fd = copy_descriptor(which);
    return (struct pipe_end){fd, fd >= 0, which != PIPE_STDIN};
}

/* Each of `far` is -1 or must be closed, whatever is returned. */
static bool make_pipes(struct pipe_end ends[PIPE_STANDARD_COUNT], int far[PIPE_STANDARD_COUNT])
{
    bool made = true;
    for (int i = 0; i < PIPE_STANDARD_COUNT; i++) {
        int pair[2] = {-1, -1};
        bool is_outgoing = i == PIPE_STDIN;
        made = made && pipe2(pair, O_CLOEXEC) == 0;
        far[i] = made ? copy_descriptor(pair[!is_outgoing]) : -1;
        int near = made ? copy_descriptor(pair[is_outgoing]) : -1;
        ends[i] = (struct pipe_end){near, near >= 0, is_outgoing};
        for (int side = 0; made && side < 2; side++)
            close(pair[side]);
        made = far[i] >= 0 && near >= 0;
    }
    return made;
}

static void close_far(const int far[PIPE_STANDARD_COUNT], bool makes_standard)
{
    for (int i = 0; i < PIPE_STANDARD_COUNT && far[i] >= 0; i++) {
        if (makes_standard)
            dup2(far[i], i);
        close(far[i]);
    }
}

bool pipes_replace_standard(struct pipe_end ends[PIPE_STANDARD_COUNT])
{
    int far[PIPE_STANDARD_COUNT];
    bool made = make_pipes(ends, far);
    close_far(far, made);
    return made;
}

/* Ctrl-C, a hang-up and timeout(1) reach the whole process group, and the result can be finished
 * only if the child outlives them. posix_spawn() cannot have signals ignored. */
static _Noreturn void become_child(const struct strings *command, const int far[], int report_fd)
{
    static const int ignored[] = {SIGINT, SIGHUP, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    close_far(far, true);
    execvp(command->items[0], command->items);
    int reason = errno;
    _exit(write(report_fd, &reason, sizeof reason) < 0 ? EXIT_FAILURE : 127);
}

struct child *child_start(const struct strings *command, struct pipe_end ends[PIPE_STANDARD_COUNT])
{
    struct child *child = memory_allocate(1, sizeof *child);
    int far[PIPE_STANDARD_COUNT];
    int report[2];
    bool has_pipes = make_pipes(ends, far) && pipe2(report, O_CLOEXEC) == 0;
    int reason = errno;
    child->terminal_fd = open("/dev/tty", O_RDONLY | O_NOCTTY | O_CLOEXEC);
    tcgetattr(child->terminal_fd, &child->modes);
    if (has_pipes) {
        child->pid = fork();
        if (child->pid == 0)
            become_child(command, far, report[1]);
        reason = child->pid < 0 ? errno : 0;
        close(report[1]);
        if (read(report[0], &reason, sizeof reason) < 0)
            reason = errno;
        close(report[0]);
    }
    close_far(far, false);
    if (!reason)
        return child;
    child_end(child, 0, false);
    errno = reason;
    return NULL;
}

void child_end(struct child *child, uint32_t grace_ms, bool was_prompting)
{
    uint64_t deadline_ns = os_monotonic_ns() + grace_ms * NS_PER_MS;
    while (child->pid > 0 && waitpid(child->pid, NULL, WNOHANG) == 0) {
        if (os_monotonic_ns() >= deadline_ns)
            kill(child->pid, SIGKILL);
        os_sleep_ns(2 * NS_PER_MS);
    }
    if (child->terminal_fd >= 0) {
        if (was_prompting && tcgetpgrp(child->terminal_fd) == getpgrp())
            tcsetattr(child->terminal_fd, TCSANOW, &child->modes);
        close(child->terminal_fd);
    }
    free(child);
}
