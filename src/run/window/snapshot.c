/* Saves a window as an ordinary result. It needs only the files, so any process can do it. */
#include "run/window/window.h"

#include "base/os.h"
#include "base/text.h"
#include "base/units.h"
#include "stream/result_file.h"

#include <time.h>

/* An engine writes its samples ten times a second, and their names a little later. */
#define FLUSH_WAIT_NS (150 * NS_PER_MS)
#define NAMES_WAIT_NS (20 * NS_PER_S)
#define RETRY_NS (20 * NS_PER_MS)

static bool write_records(struct result_file *file, struct buffer *records, struct error *error)
{
    struct buffer blocks = {0};
    stream_put_blocks(&blocks, STREAM_VERSION, buffer_bytes(records));
    bool is_written = !blocks.size || result_file_write(file, buffer_bytes(&blocks), error);
    records->size = 0;
    buffer_free(&blocks);
    return is_written;
}

static void warn(struct buffer *records, const char *text)
{
    codec_encode(records, RECORD(NOTICE, notice, "snapshot", text, "", true));
}

static bool copy(struct window *window, struct buffer *records, struct result_file *file,
                 struct error *error)
{
    bool was_growing = window_is_growing(window);
    while (window_read(window, records))
        if (!write_records(file, records, error))
            return false;
    window->takes_only_names = true;
    uint64_t deadline_ns = os_monotonic_ns() + NAMES_WAIT_NS;
    for (bool grows = was_growing;
         grows && window->unnamed_count && os_monotonic_ns() < deadline_ns;) {
        os_sleep_ns(RETRY_NS);
        grows = window_is_growing(window);
        while (window_read(window, records))
            continue;
    }
    if (*window->part.damage.cause)
        warn(records, "the recording was damaged, and this has only what came before that");
    else if (!was_growing && !window->has_end)
        warn(records,
             "the recording was cut short, so its last moment, and some names, may be missing");
    else if (window_is_growing(window) && window->unnamed_count)
        warn(records, "some names were still being looked up when this was saved");
    window_end(window, records);
    return write_records(file, records, error);
}

bool window_save(const char *path, const char *out_path, struct error *error)
{
    struct window window;
    struct buffer records = {0};
    struct result_file file = {.role = out_path ? RESULT_WHOLE : RESULT_LATER_PART};
    os_sleep_ns(out_path ? FLUSH_WAIT_NS : 0);
    bool is_saved = window_open(&window, path, &records, error) &&
                    result_file_create(&file, out_path ? out_path : path, error) &&
                    copy(&window, &records, &file, error) && result_file_commit(&file, error);
    result_file_close(&file);
    window_close(&window);
    buffer_free(&records);
    char *earlier_path = result_file_beside(path, RESULT_EARLIER);
    if (is_saved && !out_path)
        os_remove_file(earlier_path);
    free(earlier_path);
    return is_saved;
}

char *window_name_snapshot(const char *path, const char *reason)
{
    char stamp[32];
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime(&now));
    int stem = (int)(strlen(path) - (text_ends_with(path, ".hv") ? strlen(".hv") : 0));
    char *name = memory_format("%.*s-%s%s%s.hv", stem, path, stamp, *reason ? "-" : "", reason);
    struct os_file_status status;
    if (!os_file_status(name, &status))
        return name;
    char *other = result_file_next_name(name);
    free(name);
    return other;
}
