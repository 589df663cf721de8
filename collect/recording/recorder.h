/* Turns call stacks into ids, and has their frames named. Collector thread. */
#pragma once

#include "recording/call_stack.h"
#include "stream/sink.h"
#include "symbols/symbolizer.h"

struct recorder;
struct loop;

/* NULL when no thread can be started. */
struct recorder *recorder_create(const struct options *options, struct sink *sink,
                                 struct loop *loop);
void recorder_destroy(struct recorder *recorder);
struct symbolizer *recorder_symbolizer(struct recorder *recorder);

/* The symbolizer must be told of the module before it appears in a stack. */
uint32_t recorder_add_module(struct recorder *recorder, enum module_kind kind, const char *name,
                             const char *path);
/* For a file in a runtime's language. It tells the symbolizer itself. */
uint32_t recorder_add_source(struct recorder *recorder, enum language language, const char *name,
                             const char *path);
/* Has the machine code that is worth keeping read, and then the symbolizer's files closed. The
 * symbolizer must be told of the module again before it appears in another stack. False, and
 * nothing is done, while a frame of it awaits its name. */
bool recorder_close_module(struct recorder *recorder, uint32_t id, bool is_for_good);
/* For a module whose file could be had only after some of its frames were named. */
void recorder_name_again(struct recorder *recorder, uint32_t id);
/* `reopen` is called before a module's code is read for the user, in case it is closed. */
void recorder_set_reopener(struct recorder *recorder,
                           void (*reopen)(void *context, uint32_t module), void *context);
/* The machine code of hot functions is then not read. */
void recorder_skip_code(struct recorder *recorder);
/* Asks for the machine code of the function that holds the frame. */
void recorder_fetch_code(struct recorder *recorder, uint32_t frame);
/* For a place in the code that is in no stack, such as a branch. */
uint32_t recorder_frame(struct recorder *recorder, struct frame_key key);
uint32_t recorder_stack(struct recorder *recorder, struct call_stack stack);
void recorder_sample(struct recorder *recorder, const struct record_sample *sample);
void recorder_allocation(struct recorder *recorder, const struct record_allocation *allocation);
uint64_t recorder_sample_count(const struct recorder *recorder);

/* Hands new frames to the symbolizer, and passes its answers on. */
void recorder_exchange_names(struct recorder *recorder);
/* Whether an exchange is worth waking the symbolizer for, or cannot wait. */
bool recorder_is_exchange_due(const struct recorder *recorder);
/* After the last sample. Call it again after each exchange, until it says that all is named. */
bool recorder_finish(struct recorder *recorder);
