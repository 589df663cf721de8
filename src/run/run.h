/* One run as the front end sees it, live or saved: the profile so far, and the engine's answers to
 * commands. The run owns everything here. Main thread. */
#pragma once

#include "base/array.h"
#include "run/feed.h"
#include "stream/options.h"
#include "stream/stream.h"

/* Unread output of a launched program is kept up to this size; older bytes are dropped. */
#define RUN_OUTPUT_LIMIT (1024 * 1024)

struct profile;

/* The latest whole answer to a command. Its strings last until `generation` next changes. */
struct run_answer {
    ARRAY(struct record) records;
    uint64_t generation; /* 0 until the first answer. */
    struct buffer encoded;
};

struct run {
    struct profile *profile;
    const struct link *link; /* NULL unless it is on another machine. */
    char *path;              /* The result file; NULL until it is known, and if it is lost. */
    bool started;            /* The profile has its RUN record. */
    bool finished;           /* Nothing more will be added to the result. */
    bool failed; /* Before `started`: the start was refused. After: collection broke off. */
    struct error failure;

    struct run_answer probe;     /* FACT, VERDICT, and FAILURE when the options cannot work. */
    struct run_answer processes; /* LISTED_PROCESS, the busiest first. */
    struct run_answer events;    /* LISTED_EVENT, and last EVENT_LIST_END. */
    struct strings completions;
    struct buffer output; /* The reader empties it. */
    uint64_t output_dropped;
    uint64_t names_pending;
    char *naming_activity;
    char *handed_pids; /* With the next, from RECORD_HANDED_OVER. */
    uint32_t handed_launch;

    struct feed *feed;
    struct stream_reader reader;
    struct buffer incoming_answer;
    bool in_probe;
};

/* A run not yet started: over the link, which must outlast it, or with NULL on this machine. */
struct run *run_open_live(struct link *link);
/* A saved result or a perf.data file, not yet read. NULL `path` means the newest result in the
 * current folder, or else its perf.data. One that is still being recorded is followed. */
struct run *run_open_file(const char *path, struct error *error);
/* The same, read to its end. Fails unless at least the start of a result could be read.
 * `settings` may be NULL. */
struct run *run_load_file(const char *path, const struct import_settings *settings,
                          struct error *error);
/* Several results as one run, read to their ends. With `by_time` they keep their own times, and
 * otherwise follow each other. With one path or none, it is run_load_file(). */
struct run *run_load_files(const struct strings *paths, const struct import_settings *settings,
                           bool by_time, struct error *error);
/* Finishes a live result first, and ends a launched program that still runs. */
void run_close(struct run *run);

/* Applies what has arrived, waiting up to `timeout_ms` for something and working for about
 * `budget_ms` at most. True if anything changed. */
bool run_pump(struct run *run, uint32_t timeout_ms, uint32_t budget_ms);

/* Whether it shows a recording of another process, as that goes on. */
bool run_is_following(const struct run *run);
/* Whether there is an engine to take commands. Without one they are ignored. */
bool run_is_live(const struct run *run);
void run_send(struct run *run, const struct record *command);
/* For the commands that have no fields. */
void run_command(struct run *run, enum record_type command);
/* For PROBE, START and COMPLETE; the request's own `options` are filled in here. A START clears
 * `failed`. */
void run_request(struct run *run, enum record_type command, const struct options *options,
                 struct record_request request);

/* For `hotview ctl`: controls the run, in another process, that is writing `path`. */
bool run_control(const char *path, const char *verb, const char *name, struct buffer *status,
                 struct error *error);
