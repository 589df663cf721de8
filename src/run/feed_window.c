#include "run/feed.h"

#include "run/window/window.h"
#include "stream/result_file.h"

/* What has been followed for so many parts is far more than a window. */
#define PARTS_UNTIL_STALE 4

struct window_feed {
    struct feed feed;
    struct window window;
    struct buffer records;
    bool has_begun, is_over;
};

static void read_more(struct window_feed *opened)
{
    struct window *window = &opened->window;
    struct feed *feed = &opened->feed;
    bool was_growing = window_is_growing(window);
    if (window_read(window, &opened->records))
        return;
    feed->damage = window->part.damage;
    feed->is_being_recorded = was_growing;
    feed->has_caught_up = true;
    bool goes_on = feed->follows && !*feed->damage.cause &&
                   (was_growing || (window->has_end && result_file_has_recorder(window->path)));
    if (goes_on && window->has_end)
        window_follow(window, &opened->records);
    else if (window->has_end)
        window_end(window, &opened->records);
    feed->is_stale = window->ids.part > PARTS_UNTIL_STALE;
    opened->is_over = !goes_on;
}

static bool window_receive(struct feed *feed, struct buffer *out, uint32_t timeout_ms)
{
    (void)timeout_ms;
    struct window_feed *opened = (struct window_feed *)feed;
    if (opened->is_over)
        return false;
    if (!opened->has_begun)
        stream_put_header(out, STREAM_VERSION);
    opened->has_begun = true;
    read_more(opened);
    stream_put_plain_blocks(out, buffer_bytes(&opened->records));
    opened->records.size = 0;
    return true;
}

static void close_feed(struct feed *feed)
{
    struct window_feed *opened = (struct window_feed *)feed;
    window_close(&opened->window);
    buffer_free(&opened->records);
    free(opened);
}

struct feed *feed_open_window(const char *path, struct error *error)
{
    struct window_feed *opened = memory_allocate(1, sizeof *opened);
    opened->feed = (struct feed){window_receive, NULL, close_feed};
    if (window_open(&opened->window, path, &opened->records, error))
        return &opened->feed;
    close_feed(&opened->feed);
    return NULL;
}
