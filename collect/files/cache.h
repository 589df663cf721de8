/* Keeps what is slow to work out and does not change between runs, in a folder that is the user's
 * alone. Nothing depends on it: every failure is a miss. Any thread. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* Larger contents are not kept. */
#define CACHE_ENTRY_LIMIT ((size_t)64 << 20)

/* `kind` is a word. `key` holds all that the contents depend on; this build of hotview is added. */
struct cache_key {
    const char *kind;
    struct bytes key;
};

/* Empty for a miss. The caller releases it. */
struct bytes cache_read(struct cache_key key);
void cache_release(struct bytes contents);
void cache_write(struct cache_key key, struct bytes contents);
