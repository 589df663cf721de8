#include "windows/target_calls.h"

#include "base/api_windows.h"
#include "control/control_message.h"

/* Further callers wait for one of these to be free. */
#define ENDS_PER_NAME 8

struct pipe_end {
    HANDLE pipe;
    OVERLAPPED io;
    bool is_pending;
    enum {
        AWAITS_CALLER,
        AWAITS_MESSAGE,
        HAS_MESSAGE,
    } state;
    char message[CONTROL_MESSAGE_LIMIT + 1];
};

static void await_caller(struct pipe_end *end)
{
    DisconnectNamedPipe(end->pipe);
    end->state = AWAITS_CALLER;
    end->is_pending = !ConnectNamedPipe(end->pipe, &end->io) && GetLastError() == ERROR_IO_PENDING;
}

void target_calls_listen(struct target_calls *calls, const char *name, struct loop *loop)
{
    char *path = memory_format("\\\\.\\pipe\\%s", name);
    for (int i = 0; i < ENDS_PER_NAME; i++) {
        HANDLE pipe = CreateNamedPipeA(
            path,
            PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | (i ? 0 : FILE_FLAG_FIRST_PIPE_INSTANCE),
            PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE | PIPE_REJECT_REMOTE_CLIENTS, ENDS_PER_NAME,
            0, CONTROL_MESSAGE_LIMIT, 0, NULL);
        if (pipe == INVALID_HANDLE_VALUE)
            break;
        struct pipe_end end = {pipe, {.hEvent = loop_io_event(loop)}};
        array_push(&calls->ends, memory_copy(&end, sizeof end));
        await_caller(*array_last(&calls->ends));
    }
    free(path);
}

/* False if it has to wait. */
static bool advance(struct pipe_end *end)
{
    if (end->state == HAS_MESSAGE || (end->is_pending && !HasOverlappedIoCompleted(&end->io)))
        return false;
    if (end->state == AWAITS_CALLER) {
        memset(end->message, 0, sizeof end->message);
        end->is_pending =
            !ReadFile(end->pipe, end->message, CONTROL_MESSAGE_LIMIT, NULL, &end->io) &&
            GetLastError() == ERROR_IO_PENDING;
    }
    end->state++;
    return true;
}

static uint64_t time_of(const struct pipe_end *end)
{
    return strtoull(end->message + strcspn(end->message, " "), NULL, 10);
}

const char *target_calls_next(struct target_calls *calls)
{
    /* Until nothing moves, so that a range's end is not taken before its beginning. */
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        array_each (end, &calls->ends)
            has_moved |= advance(*end);
    }
    array_each (end, &calls->ends)
        if ((*end)->state == HAS_MESSAGE &&
            (!calls->current || time_of(*end) < time_of(calls->current)))
            calls->current = *end;
    return calls->current ? calls->current->message : NULL;
}

void target_calls_answer(struct target_calls *calls)
{
    if (calls->current)
        await_caller(calls->current);
    calls->current = NULL;
}

void target_calls_close(struct target_calls *calls)
{
    array_each (end, &calls->ends) {
        /* The kernel writes to it until its I/O is over. */
        CancelIoEx((*end)->pipe, NULL);
        while ((*end)->is_pending && !HasOverlappedIoCompleted(&(*end)->io))
            Sleep(1);
        CloseHandle((*end)->pipe);
        free(*end);
    }
    array_free(&calls->ends);
    calls->current = NULL;
}
