/* The file that a run is saved in. Until it is committed, no existing file has been touched.
 * One thread at a time. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct result_file {
    FILE *stream;
    char *path;
    char *created_path; /* Where it is until it is committed; NULL for a device or a pipe. */
};

/* NULL `path` means the next free hotview-NNN.hv. It is given the stream's header. */
bool result_file_create(struct result_file *file, const char *path, struct error *error);
/* Gives it its name. A file that had the name is kept as NAME.old. */
bool result_file_commit(struct result_file *file, struct error *error);
bool result_file_write(struct result_file *file, struct bytes data, struct error *error);
/* Removes it if it was never committed. */
void result_file_close(struct result_file *file);
