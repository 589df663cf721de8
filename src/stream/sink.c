#include "stream/sink.h"

#include "stream/stream.h"

#include <stdarg.h>

/* What may wait in memory for a link that is slower than the samples. */
#define RELAY_BACKLOG_LIMIT (256 * 1024 * 1024)
#define MOST_DELAYED_WRITES 4

static enum stream_version version_of(const struct sink *sink)
{
    return sink->is_relayed ? STREAM_ZLIB : STREAM_VERSION;
}

void sink_open(struct sink *sink)
{
    struct buffer header = {0};
    stream_put_header(&header, version_of(sink));
    sink->feed = queue_create(NULL, NULL);
    queue_put(sink->feed, header.data, header.size);
    buffer_free(&header);
}

void sink_put(struct sink *sink, const struct record *record)
{
    bool is_saved = record->type < RECORD_PROBE_BEGIN && !sink->has_ended;
    codec_encode(is_saved ? &sink->saved : &sink->live, record);
    if (record->type == RECORD_THREAD)
        sink->thread_count = MAX(sink->thread_count, record->thread.id);
    if (record->type == RECORD_EVENT)
        sink->event_count = MAX(sink->event_count, record->event.id + 1);
}

void sink_tell(struct sink *sink, const struct record *record)
{
    codec_encode(&sink->live, record);
}

void sink_tell_failure(struct sink *sink, const struct error *error)
{
    sink_tell(sink, RECORD(FAILURE, failure, error->kind, error->cause, error->remedy));
}

static void put_notice(struct sink *sink, struct record_notice notice, const char *format,
                       va_list arguments)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    notice.text = text;
    sink_put(sink, &(struct record){.type = RECORD_NOTICE, .notice = notice});
}

void sink_inform(struct sink *sink, const char *key, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_notice(sink, (struct record_notice){.key = key, .remedy = remedy}, format, arguments);
    va_end(arguments);
}

void sink_warn(struct sink *sink, const char *key, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_notice(sink, (struct record_notice){.key = key, .remedy = remedy, .is_warning = true},
               format, arguments);
    va_end(arguments);
}

void sink_withdraw(struct sink *sink, const char *key)
{
    sink_put(sink, RECORD(NOTICE, notice, .key = key));
}

bool sink_create_file(struct sink *sink, const char *path, struct error *error)
{
    return sink->is_relayed || result_file_create(&sink->file, path, error);
}

void sink_begin_run(struct sink *sink, const struct record *run)
{
    sink_tell(sink, &(struct record){.type = RECORD_SAVING, .text = sink->file.path});
    sink_flush_live(sink);

    struct buffer held = sink->saved;
    sink->saved = (struct buffer){0};
    sink_put(sink, run);
    buffer_append(&sink->saved, held.data, held.size);
    buffer_free(&held);
    sink->is_running = true;
}

void sink_give_up_saving(struct sink *sink, const struct error *error)
{
    sink->has_failed = true;
    sink_tell_failure(sink, error);
    sink_flush_live(sink);
}

static bool save(struct sink *sink, struct bytes blocks, struct error *error)
{
    if (!sink->is_relayed)
        return result_file_write(&sink->file, blocks, error);
    if (queue_size(sink->feed) < RELAY_BACKLOG_LIMIT)
        return true;
    error_fill(error, ERROR_GENERAL, "the link is too slow for the samples");
    return error_remedy(error, "Take fewer: -F 99, or --no-stacks");
}

static void write_blocks(struct sink *sink)
{
    struct error error;
    if (sink->unwritten.size && !save(sink, buffer_bytes(&sink->unwritten), &error))
        sink_give_up_saving(sink, &error);
    sink->unwritten.size = sink->delayed_writes = 0;
}

void sink_flush_live(struct sink *sink)
{
    struct buffer blocks = {0};
    stream_put_blocks(&blocks, version_of(sink), buffer_bytes(&sink->live));
    sink->live.size = 0;
    queue_put(sink->feed, blocks.data, blocks.size);
    buffer_free(&blocks);
}

static void flush(struct sink *sink, bool writes)
{
    sink_flush_live(sink);
    if (!sink->is_running)
        return;
    struct buffer blocks = {0};
    stream_put_blocks(&blocks, version_of(sink), buffer_bytes(&sink->saved));
    sink->saved.size = 0;
    if (!sink->has_failed) {
        sink->saved_size += blocks.size;
        buffer_append(&sink->unwritten, blocks.data, blocks.size);
        /* A failure is told ahead of the blocks, which may hold the end of the run. */
        if (writes)
            write_blocks(sink);
    }
    queue_put(sink->feed, blocks.data, blocks.size);
    buffer_free(&blocks);
}

void sink_flush(struct sink *sink)
{
    flush(sink, true);
}

void sink_flush_unhurried(struct sink *sink)
{
    flush(sink, ++sink->delayed_writes > MOST_DELAYED_WRITES);
}

void sink_end_run(struct sink *sink)
{
    /* Ahead of the end of the run, at which the front end says where the result is. */
    result_file_secure(&sink->file, &sink->live);
    sink->has_failed |= sink->is_running && !sink->is_relayed && !sink->file.stream;
    sink_flush(sink);
    result_file_close(&sink->file);
    sink->saved.size = 0;
    sink->has_ended |= sink->is_running;
    sink->is_running = false;
}

void sink_free(struct sink *sink)
{
    queue_destroy(sink->feed);
    buffer_free(&sink->saved);
    buffer_free(&sink->live);
    buffer_free(&sink->unwritten);
}
