/* Where a run's stream comes from, and where its commands go. Main thread. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "stream/options.h"

struct link;

struct feed {
    /* Appends bytes, waiting up to `timeout_ms` for some. False at the end of the stream. */
    bool (*receive)(struct feed *feed, struct buffer *out, uint32_t timeout_ms);
    /* Takes encoded commands. NULL for a feed that has no engine behind it. */
    void (*send)(struct feed *feed, struct bytes commands);
    void (*close)(struct feed *feed);
    struct error damage;    /* At the end of the stream: why it is incomplete, if the feed knows. */
    bool is_being_recorded; /* A file that another hotview was writing when it was opened. */
    bool follows;           /* Set by the owner: at the end of such a file, wait for more. */
    bool has_caught_up;     /* It has been at that end. */
    bool is_stale;          /* It has followed a flight recording far beyond its window. */
};

/* An engine in this process. */
struct feed *feed_open_local(void);
/* An engine at the far end of the link, which must outlast the feed. */
struct feed *feed_open_ssh(struct link *link, bool is_one_of_several);
/* The same for a link that may stand for several hosts. It then saves one result for all. */
struct feed *feed_open_remote(struct link *link);
/* A result, a perf.data or an .etl file; "-" is standard input. `settings` may be NULL. */
struct feed *feed_open_file(const char *path, const struct import_settings *settings,
                            struct error *error);
/* The window of a flight recording. */
struct feed *feed_open_window(const char *path, struct error *error);
