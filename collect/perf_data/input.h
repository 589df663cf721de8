/* The bytes of a recording, mapped. What comes through a pipe is first copied to a temporary file,
 * because the file form describes itself at its end; Windows refuses it. One thread. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct input {
    struct bytes bytes;
    uint64_t modified_unix_ns;
    uint32_t owner_uid;
    size_t released_size;
};

/* `start` is what has been read of the file already. The file may be closed afterwards. */
bool input_open(struct input *input, FILE *file, struct bytes start, struct error *error);
/* Gives back the memory of what lies well before `position`. It can still be read. */
void input_release_before(struct input *input, const uint8_t *position);
void input_close(struct input *input);
