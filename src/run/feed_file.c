#include "run/feed.h"

#include "base/os.h"
#include "collector.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define READ_SIZE (256 * 1024)

struct file_feed {
    struct feed feed;
    FILE *file;
    uint8_t start[IMPORT_START_SIZE]; /* Read to tell the format, and not yet handed on. */
    size_t start_size;
};

static bool file_receive(struct feed *feed, struct buffer *out, uint32_t timeout_ms)
{
    (void)timeout_ms;
    struct file_feed *opened = (struct file_feed *)feed;
    size_t before = out->size;
    buffer_append(out, opened->start, opened->start_size);
    opened->start_size = 0;
    size_t size = fread(buffer_reserve(out, READ_SIZE), 1, READ_SIZE, opened->file);
    out->size += size;
    return out->size > before;
}

static void file_close(struct feed *feed)
{
    FILE *file = ((struct file_feed *)feed)->file;
    if (file != stdin)
        fclose(file);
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

/* perf record --kcore and --threads write a folder, with the usual file in it. */
static FILE *open_perf_folder(const char *path)
{
    char *inner = memory_format("%s/data", path);
    struct os_file_status status;
    FILE *file =
        os_file_status(inner, &status) && status.is_regular ? os_open_file(inner, "rb") : NULL;
    free(inner);
    return file;
}

static FILE *open_input(const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0) {
        if (!os_is_terminal(stdin))
            return stdin;
        error_fill(error, ERROR_USAGE, "- means standard input, and that is a terminal");
        error_fill_remedy(error, "Pipe into it: perf record -o - COMMAND | hotview report -");
        return NULL;
    }
    struct os_file_status status;
    bool is_folder = os_file_status(path, &status) && status.is_folder;
    FILE *file = is_folder ? open_perf_folder(path) : os_open_file(path, "rb");
    if (!file)
        explain(path, is_folder ? EISDIR : errno, error);
    return file;
}

struct feed *feed_open_file(const char *path, const struct strings *symbol_dirs,
                            struct error *error)
{
    FILE *file = open_input(path, error);
    if (!file)
        return NULL;
    struct file_feed *opened = memory_allocate(1, sizeof *opened);
    *opened = (struct file_feed){{file_receive, NULL, file_close}, file};
    opened->start_size = fread(opened->start, 1, sizeof opened->start, file);
    struct bytes start = {opened->start, opened->start_size};
    if (!collector_import_recognises(start))
        return &opened->feed;
    struct feed *feed = feed_open_perf_data(file, start, file == stdin ? "standard input" : path,
                                            symbol_dirs, error);
    file_close(&opened->feed);
    return feed;
}
