/* Where a run's stream comes from, and where its commands go. Main thread. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct feed {
    /* Appends bytes, waiting up to `timeout_ms` for some. False at the end of the stream. */
    bool (*receive)(struct feed *feed, struct buffer *out, uint32_t timeout_ms);
    /* Takes encoded commands. NULL for a feed that has no engine behind it. */
    void (*send)(struct feed *feed, struct bytes commands);
    void (*close)(struct feed *feed);
};

/* An engine in this process. */
struct feed *feed_open_local(void);
struct feed *feed_open_file(const char *path, struct error *error);
