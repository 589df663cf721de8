/* The engine, as the rest of the program sees it: a thread that takes commands and emits the record
 * stream. It probes and lists processes any number of times, and collects once. Called from one
 * thread; it never prints or exits. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strings.h"

#include <stdbool.h>

struct collector;

enum collector_kind {
    COLLECTOR_LOCAL,
    COLLECTOR_RELAYED, /* Its stream crosses a link, and is saved at the other end. */
};

struct collector *collector_create(enum collector_kind kind);
/* Takes encoded commands. */
void collector_send(struct collector *collector, struct bytes commands);
/* Appends the next bytes of the stream, waiting up to `timeout_ms` for some. */
bool collector_receive(struct collector *collector, struct buffer *out, uint32_t timeout_ms);
/* Stops collecting, finishes the result, lets go of attached processes and ends a launched one.
 * The rest of the stream can still be received. */
void collector_finish(struct collector *collector);
/* Finishes it first. */
void collector_destroy(struct collector *collector);

/* Names a saved result's code anew from the debug info in `symbol_dirs`, on the calling thread.
 * `saved` holds every SOURCE_FILE record and then, for each module in turn, its MODULE and
 * MODULE_STATUS, FRAME and INSTRUCTION records. Appends records to be applied after the result's
 * own, which has `function_count` functions. */
void collector_name_saved(struct bytes saved, uint32_t function_count,
                          const struct strings *symbol_dirs, struct buffer *out);

/* A perf.data file, read on the calling thread as the record stream of a finished run. */
struct import;

#define IMPORT_START_SIZE 8
bool collector_import_recognises(struct bytes start);
/* `start` has been read from the file already, and the file may be closed afterwards. The recorded
 * programs are also looked for in `symbol_dirs`, which may be NULL. */
struct import *collector_import_open(FILE *file, struct bytes start, const char *name,
                                     const struct strings *symbol_dirs, struct error *error);
/* Appends the next bytes of the stream. False at its end, when `damage` gets a cause if the file
 * was not whole. */
bool collector_import_receive(struct import *import, struct buffer *out, uint32_t timeout_ms,
                              struct error *damage);
void collector_import_close(struct import *import);

/* Sends one of `hotview ctl`'s verbs to the engine, in any process, that is writing the result at
 * `path`, and waits until it has taken effect. `name` is a mark's. Appends the run's status. */
bool collector_control(const char *path, const char *verb, const char *name, struct buffer *status,
                       struct error *error);

/* Takes `hotview ctl`'s calls about a result that a relayed engine is filling. NULL if it cannot
 * be reached by them, which the other functions accept. One thread at a time. */
struct collector_desk *collector_desk_open(FILE *result);
/* The text of a CONTROL command to relay, or NULL. No other follows until it is answered. */
const char *collector_desk_next(struct collector_desk *desk);
/* Takes the text of the CONTROL_ANSWER. */
void collector_desk_answer(struct collector_desk *desk, const char *answer);
void collector_desk_close(struct collector_desk *desk, bool is_complete);
