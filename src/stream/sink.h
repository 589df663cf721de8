/* The one writer of blocks: all records go to the feed, and the saved ones to the result file too.
 * An engine has one, and so has the ssh feed, for an engine on a server. It starts zeroed, and
 * belongs to the thread that fills it; only `feed` is read by another. */
#pragma once

#include "base/queue.h"
#include "stream/records.h"
#include "stream/result_file.h"

struct sink {
    struct queue *feed;
    bool is_relayed; /* It has no file: the sink at the other end of the link saves the result. */
    struct result_file file;
    bool is_running;
    bool has_ended;  /* What is put from then on, such as code that is asked for, is not saved. */
    bool has_failed; /* The file can no longer be written; the front end has been told. */
    uint64_t saved_size;
    uint32_t thread_count;
    uint32_t event_count;    /* And so the id of the next. */
    struct buffer saved;     /* Encoded records that await a flush, as in `live`. */
    struct buffer live;      /* For the feed alone. They go ahead of the saved ones. */
    struct buffer unwritten; /* Blocks that the feed has had and the file has not. */
    unsigned delayed_writes;
};

/* Makes the feed, and starts it with the stream's header. */
void sink_open(struct sink *sink);

/* Saved records are held back until the run begins, and dropped if it does not. */
void sink_put(struct sink *sink, const struct record *record);
/* To the front end alone, whatever the type. */
void sink_tell(struct sink *sink, const struct record *record);
void sink_tell_failure(struct sink *sink, const struct error *error);
/* A notice. NULL `remedy` for none. */
void sink_inform(struct sink *sink, const char *key, const char *remedy, const char *format, ...)
    PRINTF_LIKE(4);
void sink_warn(struct sink *sink, const char *key, const char *remedy, const char *format, ...)
    PRINTF_LIKE(4);
void sink_withdraw(struct sink *sink, const char *key);

bool sink_create_file(struct sink *sink, const char *path, struct error *error);
/* After result_file_commit(). `run` comes first in the result, before what was held back. */
void sink_begin_run(struct sink *sink, const struct record *run);
/* Tells the front end why at once. From then on saved records go to the feed alone. */
void sink_give_up_saving(struct sink *sink, const struct error *error);
void sink_flush(struct sink *sink);
/* While nothing happens: the feed gets the records now, and the file with one of the next few. */
void sink_flush_unhurried(struct sink *sink);
/* For answers, which should not wait for the next block of samples. */
void sink_flush_live(struct sink *sink);
/* Secures and closes the file, or forgets a run that never began. */
void sink_end_run(struct sink *sink);
void sink_free(struct sink *sink);
