/* Consoles, files and anonymous pipes have no common way to be waited on, so each end has a thread
 * that makes one blocking call at a time for it. */
#include "base/pipes.h"

#include "base/api_windows.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define END_LIMIT 8
#define CHUNK_SIZE (64 * 1024)

struct mover {
    HANDLE stream;
    HANDLE asked;
    HANDLE done;
    bool is_outgoing;
    bool is_busy;     /* From `asked` to `done`, when the rest belongs to the thread. */
    atomic_int users; /* The end and the thread. */
    atomic_bool is_closing;
    DWORD size; /* 0 after a call that failed. */
    uint8_t chunk[CHUNK_SIZE];
};

struct child {
    HANDLE process;
    DWORD console_modes;
};

static void let_go(struct mover *mover)
{
    if (--mover->users)
        return;
    CloseHandle(mover->stream);
    CloseHandle(mover->asked);
    CloseHandle(mover->done);
    free(mover);
}

static DWORD WINAPI move(void *argument)
{
    struct mover *mover = argument;
    while (WaitForSingleObject(mover->asked, INFINITE) == WAIT_OBJECT_0 && !mover->is_closing) {
        if (!(mover->is_outgoing
                  ? WriteFile(mover->stream, mover->chunk, mover->size, &mover->size, NULL)
                  : ReadFile(mover->stream, mover->chunk, CHUNK_SIZE, &mover->size, NULL)))
            mover->size = 0;
        SetEvent(mover->done);
    }
    let_go(mover);
    return 0;
}

/* Takes the stream. */
static struct pipe_end open_end(HANDLE stream, bool is_outgoing)
{
    if (!stream)
        return (struct pipe_end){.is_outgoing = is_outgoing};
    struct mover *mover = memory_allocate(1, sizeof *mover);
    mover->stream = stream;
    mover->is_outgoing = is_outgoing;
    mover->asked = CreateEventW(NULL, FALSE, FALSE, NULL);
    mover->done = CreateEventW(NULL, TRUE, FALSE, NULL);
    mover->users = 2;
    HANDLE thread = CreateThread(NULL, 0, move, mover, 0, NULL);
    return (struct pipe_end){(intptr_t)mover, thread && CloseHandle(thread), is_outgoing};
}

static void hang_up(struct pipe_end *end)
{
    if (!end->is_open)
        return;
    struct mover *mover = (struct mover *)end->handle;
    end->is_open = false;
    if (mover->is_busy)
        CancelIoEx(mover->stream, NULL);
    mover->is_closing = true;
    SetEvent(mover->asked);
    let_go(mover);
}

void pipe_close(struct pipe_end *end)
{
    hang_up(end);
    buffer_free(&end->data);
    end->sent = 0;
}

static void ask(struct pipe_end *end, struct mover *mover)
{
    if (end->is_outgoing) {
        mover->size = (DWORD)MIN(end->data.size - end->sent, CHUNK_SIZE);
        memcpy(mover->chunk, end->data.data + end->sent, mover->size);
    }
    mover->is_busy = true;
    ResetEvent(mover->done);
    SetEvent(mover->asked);
}

static void take(struct pipe_end *end, struct mover *mover)
{
    mover->is_busy = false;
    if (!mover->size) {
        (end->is_outgoing ? pipe_close : hang_up)(end);
    } else if (!end->is_outgoing) {
        buffer_append(&end->data, mover->chunk, mover->size);
    } else if ((end->sent += mover->size) >= end->data.size / 2) {
        buffer_drop_front(&end->data, end->sent);
        end->gone += end->sent;
        end->sent = 0;
    }
}

bool pipes_move(struct pipe_end *const ends[], uint32_t timeout_ms)
{
    struct pipe_end *working[END_LIMIT];
    HANDLE events[END_LIMIT];
    DWORD count = 0;
    for (; *ends; ends++) {
        struct pipe_end *end = *ends;
        struct mover *mover = (struct mover *)end->handle;
        if (end->is_outgoing && !end->is_open)
            end->data.size = 0;
        if (!end->is_open || (end->is_outgoing ? !end->data.size : end->is_held))
            continue;
        if (!mover->is_busy)
            ask(end, mover);
        working[count] = end;
        events[count++] = mover->done;
    }
    if (!count)
        Sleep(timeout_ms);
    if (!count || WaitForMultipleObjects(count, events, FALSE, timeout_ms) >= count)
        return false;
    for (DWORD i = 0; i < count; i++)
        if (WaitForSingleObject(events[i], 0) == WAIT_OBJECT_0)
            take(working[i], (struct mover *)working[i]->handle);
    return true;
}

struct pipe_end pipe_copy_standard(int which)
{
    static const DWORD names[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    HANDLE copy = NULL;
    DuplicateHandle(GetCurrentProcess(), GetStdHandle(names[which]), GetCurrentProcess(), &copy, 0,
                    FALSE, DUPLICATE_SAME_ACCESS);
    return open_end(copy, which != PIPE_STDIN);
}

/* Only an agent needs it, and a server is Linux. */
bool pipes_replace_standard(struct pipe_end ends[PIPE_STANDARD_COUNT])
{
    (void)ends;
    errno = ENOSYS;
    return false;
}

struct child *child_start(const struct strings *command, struct pipe_end ends[PIPE_STANDARD_COUNT])
{
    /* In a group of its own, a process ignores Ctrl-C. */
    struct windows_spawn spawn = {command, .flags = CREATE_NEW_PROCESS_GROUP};
    bool has_pipes = true;
    for (int i = 0; i < PIPE_STANDARD_COUNT; i++) {
        HANDLE pair[2] = {NULL, NULL};
        bool is_outgoing = i == PIPE_STDIN;
        has_pipes = has_pipes && CreatePipe(&pair[0], &pair[1], NULL, CHUNK_SIZE);
        spawn.streams[i] = pair[!is_outgoing];
        ends[i] = open_end(pair[is_outgoing], is_outgoing);
    }
    struct child child = {0};
    GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &child.console_modes);
    PROCESS_INFORMATION started = {0};
    bool has_started = windows_check(has_pipes && windows_spawn(&spawn, &started));
    for (int i = 0; i < PIPE_STANDARD_COUNT; i++)
        windows_close(&spawn.streams[i]);
    if (!has_started)
        return NULL;
    CloseHandle(started.hThread);
    child.process = started.hProcess;
    return memory_copy(&child, sizeof child);
}

void child_end(struct child *child, uint32_t grace_ms, bool was_prompting)
{
    if (WaitForSingleObject(child->process, grace_ms) != WAIT_OBJECT_0)
        TerminateProcess(child->process, EXIT_FAILURE);
    if (was_prompting)
        SetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), child->console_modes);
    CloseHandle(child->process);
    free(child);
}
