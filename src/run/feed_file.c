#include "run/feed.h"

#include "base/os.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define READ_SIZE (256 * 1024)

struct file_feed {
    struct feed feed;
    FILE *file;
};

static bool file_receive(struct feed *feed, struct buffer *out, uint32_t timeout_ms)
{
    (void)timeout_ms;
    size_t size =
        fread(buffer_reserve(out, READ_SIZE), 1, READ_SIZE, ((struct file_feed *)feed)->file);
    out->size += size;
    return size > 0;
}

static void file_close(struct feed *feed)
{
    fclose(((struct file_feed *)feed)->file);
    free(feed);
}

static void explain(const char *path, int reason, struct error *error)
{
    error_fill(error, ERROR_GENERAL, "cannot open %s: %s", path, strerror(reason));
    if (reason == EACCES)
        error_fill_remedy(error, "A result is private to whoever recorded it: open it as that "
                                 "user, or have them hand it over with chown.");
    else
        error_fill_remedy(error, "Name a result file, or name none for the newest in this folder.");
}

struct feed *feed_open_file(const char *path, struct error *error)
{
    struct os_file_status status;
    bool is_folder = os_file_status(path, &status) && status.is_folder;
    FILE *file = is_folder ? NULL : os_open_file(path, "rb");
    if (!file) {
        explain(path, is_folder ? EISDIR : errno, error);
        return NULL;
    }
    struct file_feed *opened = memory_allocate(1, sizeof *opened);
    *opened = (struct file_feed){{file_receive, NULL, file_close}, file};
    return &opened->feed;
}
