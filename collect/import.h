/* A perf.data or .etl file, read on the calling thread as the record stream of a finished run. */
#pragma once

#include "base/error.h"
#include "stream/options.h"

struct import;

#define IMPORT_START_SIZE 8
bool import_recognises(struct bytes start);
/* `start` has been read from the file already, and the file may be closed afterwards.
 * `settings` may be NULL. */
struct import *import_open(FILE *file, struct bytes start, const char *name,
                           const struct import_settings *settings, struct error *error);
/* Appends the next bytes of the stream. False at its end, when `damage` gets a cause if the file
 * was not whole. */
bool import_receive(struct import *import, struct buffer *out, uint32_t timeout_ms,
                    struct error *damage);
void import_close(struct import *import);
