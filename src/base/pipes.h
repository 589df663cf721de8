/* Several pipes served by one thread that never blocks on any of them, and a child program at the
 * other end of three. One implementation for each operating system. One thread at a time. */
#pragma once

#include "base/strings.h"

struct pipe_end {
    intptr_t handle;
    bool is_open; /* It closes by itself when the other end does. */
    bool is_outgoing;
    bool is_held;       /* Leave it unread for now. */
    struct buffer data; /* What has come in, for the owner to empty; or what is to go out. */
    size_t sent;
    uint64_t gone; /* What has gone out and been dropped from `data`, in all. */
};

enum {
    PIPE_STDIN,
    PIPE_STDOUT,
    PIPE_STDERR,
    PIPE_STANDARD_COUNT
};

/* Waits up to `timeout_ms` until one of the open ends is ready, and moves what can be moved. False
 * if none was. The list ends with NULL. */
bool pipes_move(struct pipe_end *const ends[], uint32_t timeout_ms);
void pipe_close(struct pipe_end *end);

/* A private copy of one of this program's own standard streams. */
struct pipe_end pipe_copy_standard(int which);
/* Makes this program's standard streams, and so its children's, pipes that lead to `ends`. */
bool pipes_replace_standard(struct pipe_end ends[PIPE_STANDARD_COUNT]);

struct child;

/* The child shares our terminal, for its prompts, but not the requests to stop that come from it.
 * NULL with the reason in errno. */
struct child *child_start(const struct strings *command, struct pipe_end ends[PIPE_STANDARD_COUNT]);
/* Gives it `grace_ms` to end by itself. With `was_prompting`, the terminal gets back the modes that
 * it had at the start. */
void child_end(struct child *child, uint32_t grace_ms, bool was_prompting);
