#include "run/remote/wire.h"

#include "base/os.h"

#define HEARTBEAT_NS NS_PER_S
#define CONFIRMATION_SIZE (4 * 1024)
#define SUSPENSION_NS (2 * NS_PER_S)

void wire_open(struct wire *wire, struct pipe_end *in, struct pipe_end *out)
{
    *wire = (struct wire){in, out, .heard_ns = os_monotonic_ns()};
    stream_put_header(&out->data, STREAM_ZLIB);
}

void wire_close(struct wire *wire)
{
    stream_reader_free(&wire->reader);
}

void wire_send(struct wire *wire, const struct record *record)
{
    struct buffer encoded = {0};
    codec_encode(&encoded, record);
    stream_put_blocks(&wire->out->data, STREAM_ZLIB, buffer_bytes(&encoded));
    buffer_free(&encoded);
}

uint64_t wire_turn(struct wire *wire)
{
    uint64_t now_ns = os_monotonic_ns();
    struct buffer *arrived = &wire->in->data;
    /* While we were suspended, as by Ctrl-Z, it was not the other side that was silent. */
    if (arrived->size || wire->in->is_held || now_ns - wire->turn_ns > SUSPENSION_NS)
        wire->heard_ns = now_ns;
    wire->turn_ns = now_ns;
    buffer_append(&wire->reader.input, arrived->data, arrived->size);
    arrived->size = 0;
    bool is_due = now_ns - wire->beat_ns >= HEARTBEAT_NS ||
                  wire->reader.offset - wire->told_offset >= CONFIRMATION_SIZE;
    if (is_due && !wire->out->data.size) {
        wire->told_offset = wire->reader.offset;
        wire_send(wire, &(struct record){RECORD_HEARTBEAT, .received = wire->told_offset});
        wire->beat_ns = now_ns;
    }
    return now_ns - wire->heard_ns;
}

enum stream_result wire_read(struct wire *wire, struct record *record, struct error *error)
{
    enum stream_result result;
    while ((result = stream_read(&wire->reader, record, error)) == STREAM_RECORD &&
           record->type == RECORD_HEARTBEAT)
        wire->confirmed_offset = record->received;
    return result;
}
