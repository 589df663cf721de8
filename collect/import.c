/* Turns another tool's recording into the record stream, a little on each call. Only naming has
 * threads of its own. */
#include "import.h"

#include "base/loop.h"
#include "base/os.h"
#include "base/units.h"
#include "recording/import_format.h"
#include "stream/stream.h"

/* Keeps a caller that does not want to wait from spinning while names are looked up. */
#define SHORTEST_WAIT_MS 10

static const struct import_format *format_of(struct bytes start)
{
    return perf_data_format.recognises(start) ? &perf_data_format
           : etl_format.recognises(start)     ? &etl_format
                                              : NULL;
}

bool import_recognises(struct bytes start)
{
    return format_of(start);
}

static void start_naming(void *context)
{
    struct import *import = context;
    import->recorder = recorder_create(&import->options, &import->sink, import->loop);
}

struct import *import_open(FILE *file, struct bytes start, const char *name,
                           const struct import_settings *settings, struct error *error)
{
    const struct import_format *format = format_of(start);
    if (!format) {
        error_fill(error, ERROR_GENERAL, "it is neither a perf.data file nor an .etl file");
        return NULL;
    }
    struct import *import = memory_allocate(1, format->size);
    *import = (struct import){format, .loop = loop_create()};
    for (size_t i = 0; settings && i < settings->symbol_dirs.count; i++)
        strings_add(&import->options.symbol_dirs, settings->symbol_dirs.items[i]);
    import->is_hurried = settings && settings->is_hurried;
    os_call_without_signals(start_naming, import);
    if (import->recorder && settings && settings->skips_code)
        recorder_skip_code(import->recorder);
    if ((import->recorder || error_no_threads(error)) &&
        format->open(import, file, start, name, error))
        return import;
    import_close(import);
    return NULL;
}

static void send_records(struct buffer *records, struct buffer *out)
{
    stream_put_plain_blocks(out, buffer_bytes(records));
    records->size = 0;
}

bool import_receive(struct import *import, struct buffer *out, uint32_t timeout_ms,
                    struct error *damage)
{
    struct sink *sink = &import->sink;
    if (import->phase == IMPORT_DONE) {
        *damage = import->damage;
        return false;
    }
    if (import->phase == IMPORT_STARTING) {
        stream_put_header(out, STREAM_VERSION);
        import->phase = IMPORT_READING;
    }
    if (import->phase != IMPORT_READING) {
        loop_wait(import->loop, os_monotonic_ns() + MAX(timeout_ms, SHORTEST_WAIT_MS) * NS_PER_MS);
    } else if (!import->format->read_some(import)) {
        sink_put(sink, RECORD(STATE, state, import->end_ns, PHASE_FINISHING));
        import->phase = IMPORT_NAMING;
    }
    recorder_exchange_names(import->recorder);
    if (import->phase == IMPORT_NAMING && recorder_finish(import->recorder)) {
        sink_put(sink, RECORD(END, end, import->end_ns, END_STOPPED));
        import->phase = IMPORT_DONE;
    }
    send_records(&sink->live, out);
    send_records(&sink->saved, out);
    return true;
}

void import_close(struct import *import)
{
    if (import->format->stop)
        import->format->stop(import);
    recorder_destroy(import->recorder);
    loop_destroy(import->loop);
    sink_free(&import->sink);
    options_free(&import->options);
    if (import->format->release)
        import->format->release(import);
    free(import);
}
