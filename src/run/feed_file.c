#include "run/feed.h"

#include "base/os.h"
#include "base/os_files.h"
#include "base/text.h"
#include "import.h"
#include "run/packed.h"
#include "stream/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define READ_SIZE (256 * 1024)

struct file_feed {
    struct feed feed;
    FILE *file;
    uint8_t start[PACKED_START_SIZE]; /* Read to tell the format, and not yet handed on. */
    size_t start_size;
};

struct import_feed {
    struct feed feed;
    struct import *import;
};

static bool file_receive(struct feed *feed, struct buffer *out, uint32_t timeout_ms)
{
    (void)timeout_ms;
    struct file_feed *opened = (struct file_feed *)feed;
    size_t before = out->size;
    buffer_append(out, opened->start, opened->start_size);
    opened->start_size = 0;
    /* Asked before reading, since the recording may end meanwhile. */
    if (feed->follows)
        feed->is_being_recorded = feed->is_being_recorded && os_is_in_use(opened->file);
    clearerr(opened->file);
    size_t size = fread(buffer_reserve(out, READ_SIZE), 1, READ_SIZE, opened->file);
    out->size += size;
    feed->has_caught_up |= !size;
    return out->size > before || (feed->follows && feed->is_being_recorded);
}

static void close_input(FILE *file)
{
    if (file != stdin)
        fclose(file);
}

static void file_close(struct feed *feed)
{
    close_input(((struct file_feed *)feed)->file);
    free(feed);
}

static bool imported_receive(struct feed *feed, struct buffer *out, uint32_t timeout_ms)
{
    return import_receive(((struct import_feed *)feed)->import, out, timeout_ms, &feed->damage);
}

static void imported_close(struct feed *feed)
{
    import_close(((struct import_feed *)feed)->import);
    free(feed);
}

/* `start` has been read from the file already. The caller closes the file. */
static struct feed *open_import(FILE *file, struct bytes start, const char *name,
                                const struct import_settings *settings, struct error *error)
{
    struct error refusal;
    struct import *import = import_open(file, start, text_base_name(name), settings, &refusal);
    if (!import) {
        error_fill(error, ERROR_GENERAL, "cannot read %s: %s", name, refusal.cause);
        error_fill_remedy(error, "%s", refusal.remedy);
        return NULL;
    }
    struct import_feed *opened = memory_allocate(1, sizeof *opened);
    *opened = (struct import_feed){{imported_receive, NULL, imported_close}, import};
    return &opened->feed;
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

static struct bytes read_start(struct file_feed *opened, FILE *file)
{
    opened->file = file;
    opened->start_size = fread(opened->start, 1, sizeof opened->start, file);
    return (struct bytes){opened->start, opened->start_size};
}

static bool is_recording(struct bytes start)
{
    return import_recognises(start) || stream_recognises(start);
}

struct feed *feed_open_file(const char *path, const struct import_settings *settings,
                            struct error *error)
{
    FILE *file = open_input(path, error);
    if (!file)
        return NULL;
    bool is_standard = file == stdin;
    const char *name = is_standard ? "standard input" : path;
    struct file_feed *opened = memory_allocate(1, sizeof *opened);
    /* Asked before reading, since the recording may end meanwhile. */
    *opened = (struct file_feed){
        {file_receive, NULL, file_close, .is_being_recorded = os_is_in_use(file)}};
    struct bytes start = read_start(opened, file);
    bool is_readable = true;
    if (packed_is_gzip(start) || packed_find_trace(file, start)) {
        FILE *unpacked = packed_unpack(file, start, name, is_recording, error);
        is_readable = unpacked;
        if (unpacked) {
            close_input(file);
            start = read_start(opened, unpacked);
        }
    }
    is_readable = is_readable &&
                  (is_recording(start) || packed_check(start, is_standard ? NULL : path, error));
    if (is_readable && !import_recognises(start))
        return &opened->feed;
    struct feed *feed =
        is_readable ? open_import(opened->file, start, name, settings, error) : NULL;
    file_close(&opened->feed);
    return feed;
}
