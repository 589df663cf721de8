#include "run/feed.h"

#include "collector.h"

#include <stdlib.h>

struct local_feed {
    struct feed feed;
    struct collector *collector;
};

static struct collector *collector_of(struct feed *feed)
{
    return ((struct local_feed *)feed)->collector;
}

static bool local_receive(struct feed *feed, struct buffer *out, uint32_t timeout_ms)
{
    return collector_receive(collector_of(feed), out, timeout_ms);
}

static void local_send(struct feed *feed, struct bytes commands)
{
    collector_send(collector_of(feed), commands);
}

static void local_close(struct feed *feed)
{
    collector_destroy(collector_of(feed));
    free(feed);
}

struct feed *feed_open_local(void)
{
    struct local_feed *local = memory_allocate(1, sizeof *local);
    *local = (struct local_feed){{local_receive, local_send, local_close},
                                 collector_create(COLLECTOR_LOCAL)};
    return &local->feed;
}
