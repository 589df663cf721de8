#include "stream/stream.h"

#include "base/byte_reader.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#define BLOCK_HEADER_SIZE 12
#define USUAL_BLOCK_SIZE (256 * 1024)
/* Setting up the compressor costs more than it can save on less. */
#define SMALLEST_COMPRESSED 256
#define ZSTD_LEVEL 1
#define UNCOMPRESSED 0

static const uint8_t magic[8] = {0x89, 'H', 'O', 'T', 'V', 'I', 'E', 'W'};

static void write_u32(uint8_t *out, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        out[i] = (uint8_t)(value >> (8 * i));
}

static uint32_t read_u32(const uint8_t *in)
{
    return in[0] | (uint32_t)in[1] << 8 | (uint32_t)in[2] << 16 | (uint32_t)in[3] << 24;
}

/* Covers the two sizes as well as the payload. */
static uint32_t block_checksum(const uint8_t *block, uint32_t stored_size)
{
    return (uint32_t)crc32(crc32(0, block, 8), block + BLOCK_HEADER_SIZE, stored_size);
}

void stream_put_header(struct buffer *out, enum stream_version version)
{
    buffer_append(out, magic, sizeof magic);
    write_u32(buffer_reserve(out, 4), version);
    out->size += 4;
}

static bool expands_too_much(uint64_t stored_size, uint32_t size)
{
    return size > stored_size * STREAM_EXPANSION_LIMIT;
}

/* Returns how much of `room` it took; all of it if that was too little. */
static size_t pack(enum stream_version version, struct bytes records, uint8_t *payload, size_t room)
{
    if (version >= STREAM_ZSTD) {
        size_t size = ZSTD_compress(payload, room, records.data, records.size, ZSTD_LEVEL);
        return ZSTD_isError(size) ? room : size;
    }
    uLongf size = (uLongf)room;
    return compress2(payload, &size, records.data, (uLong)records.size, Z_BEST_SPEED) == Z_OK
               ? size
               : room;
}

static void put_block(struct buffer *out, const uint8_t *records, uint32_t size,
                      enum stream_version version)
{
    uint8_t *block = buffer_reserve(out, BLOCK_HEADER_SIZE + size);
    uint8_t *payload = block + BLOCK_HEADER_SIZE;
    size_t stored_size = version != UNCOMPRESSED && size >= SMALLEST_COMPRESSED
                             ? pack(version, (struct bytes){records, size}, payload, size)
                             : size;
    if (stored_size == size || expands_too_much(stored_size, size)) {
        memcpy(payload, records, size);
        stored_size = size;
    }
    write_u32(block, (uint32_t)stored_size);
    write_u32(block + 4, size);
    write_u32(block + 8, block_checksum(block, (uint32_t)stored_size));
    out->size += BLOCK_HEADER_SIZE + stored_size;
}

void stream_put_blocks(struct buffer *out, enum stream_version version, struct bytes records)
{
    struct buffer packed = {0};
    while (records.size) {
        size_t size = records.size <= USUAL_BLOCK_SIZE ? records.size : 0;
        while (size < MIN(records.size, USUAL_BLOCK_SIZE))
            size += codec_record_size((struct bytes){records.data + size, records.size - size});
        struct bytes part = bytes_take_up_to(&records, size);
        packed.size = 0;
        if (version >= STREAM_TABLES && sample_table_pack(&packed, part))
            part = buffer_bytes(&packed);
        put_block(out, part.data, (uint32_t)part.size, version);
    }
    buffer_free(&packed);
}

void stream_put_plain_blocks(struct buffer *out, struct bytes records)
{
    stream_put_blocks(out, UNCOMPRESSED, records);
}

static enum stream_result need_input(struct stream_reader *reader)
{
    buffer_drop_front(&reader->input, reader->input_used);
    reader->input_used = 0;
    return STREAM_NEEDS_INPUT;
}

static enum stream_result consume(struct stream_reader *reader, size_t size)
{
    reader->input_used += size;
    reader->offset += size;
    return STREAM_RECORD;
}

static enum stream_result damaged(const struct stream_reader *reader, struct error *error)
{
    error_fill(error, ERROR_GENERAL, "it is damaged near byte %" PRIu64, reader->offset);
    return STREAM_BROKEN;
}

bool stream_recognises(struct bytes start)
{
    return start.size >= sizeof magic && memcmp(start.data, magic, sizeof magic) == 0;
}

static enum stream_result read_header(struct stream_reader *reader, struct error *error)
{
    const struct buffer *input = &reader->input;
    if (input->size && memcmp(input->data, magic, MIN(input->size, sizeof magic)) != 0) {
        error_fill(error, ERROR_GENERAL, "it is not a hotview result");
        error_fill_remedy(error, "Make one with: hotview record -- COMMAND");
        return STREAM_BROKEN;
    }
    if (input->size < STREAM_HEADER_SIZE)
        return STREAM_NEEDS_INPUT;
    uint32_t version = read_u32(input->data + sizeof magic);
    if (version > STREAM_VERSION) {
        error_fill(error, ERROR_GENERAL,
                   "it is in format version %" PRIu32 ", and this hotview reads up to version %d",
                   version, STREAM_VERSION);
        error_fill_remedy(error, "Open it with a newer hotview.");
        return STREAM_BROKEN;
    }
    reader->version = version;
    return version ? consume(reader, STREAM_HEADER_SIZE) : damaged(reader, error);
}

static bool unpack(struct stream_reader *reader, struct bytes payload, uint8_t *records,
                   uint32_t size)
{
    if (reader->version == STREAM_ZLIB) {
        uLongf expanded = size;
        return uncompress(records, &expanded, payload.data, (uLong)payload.size) == Z_OK &&
               expanded == size;
    }
    if (!reader->expander)
        reader->expander = ZSTD_createDCtx();
    return reader->expander &&
           ZSTD_decompressDCtx(reader->expander, records, size, payload.data, payload.size) == size;
}

static enum stream_result read_block(struct stream_reader *reader, struct error *error)
{
    size_t available = reader->input.size - reader->input_used;
    if (available < BLOCK_HEADER_SIZE)
        return need_input(reader);
    const uint8_t *block = reader->input.data + reader->input_used;
    uint32_t stored_size = read_u32(block);
    uint32_t size = read_u32(block + 4);
    if (size > STREAM_BLOCK_LIMIT || stored_size > size)
        return damaged(reader, error);
    if (available - BLOCK_HEADER_SIZE < stored_size)
        return need_input(reader);
    if (read_u32(block + 8) != block_checksum(block, stored_size))
        return damaged(reader, error);
    if (expands_too_much(stored_size, size)) {
        error_fill(error, ERROR_GENERAL,
                   "the block at byte %" PRIu64 " passes the limit of %d times its compressed size",
                   reader->offset, STREAM_EXPANSION_LIMIT);
        return STREAM_BROKEN;
    }

    uint8_t *records = buffer_reserve(&reader->block, size + SAMPLE_TABLE_REACH);
    if (stored_size == size)
        memcpy(records, block + BLOCK_HEADER_SIZE, size);
    else if (!unpack(reader, (struct bytes){block + BLOCK_HEADER_SIZE, stored_size}, records, size))
        return damaged(reader, error);
    reader->unread = (struct bytes){records, size};
    return consume(reader, BLOCK_HEADER_SIZE + stored_size);
}

/* False if it does not fit what came before. */
static bool follow_table(struct stream_reader *reader, const struct record *record)
{
    size_t left = reader->samples.count - reader->samples.taken;
    if (record->type == RECORD_SAMPLE_RUN) {
        if (record->run_length > left)
            return false;
        reader->run_end += record->run_length;
        return true;
    }
    if (left)
        return false;
    reader->run_end = 0;
    return sample_table_open(&reader->samples, record->data);
}

size_t stream_read_samples(struct stream_reader *reader, struct record_sample *samples, size_t room)
{
    size_t count = MIN(reader->run_end - reader->samples.taken, room);
    sample_table_take(&reader->samples, samples, count);
    return count;
}

enum stream_result stream_read(struct stream_reader *reader, struct record *record,
                               struct error *error)
{
    for (;;) {
        if (stream_has_more_samples(reader)) {
            sample_table_take(&reader->samples, &record->sample, 1);
            record->type = RECORD_SAMPLE;
            return STREAM_RECORD;
        }
        enum codec_result decoded = codec_decode(&reader->unread, record);
        if (decoded == CODEC_RECORD) {
            if (record->type != RECORD_SAMPLE_TABLE && record->type != RECORD_SAMPLE_RUN)
                return STREAM_RECORD;
            if (follow_table(reader, record))
                continue;
        }
        /* A table lies in its block, and so must be used up there. */
        if (decoded != CODEC_EMPTY || reader->samples.taken < reader->samples.count)
            return damaged(reader, error);
        enum stream_result result =
            reader->offset ? read_block(reader, error) : read_header(reader, error);
        if (result != STREAM_RECORD)
            return result;
    }
}

void stream_reader_free(struct stream_reader *reader)
{
    buffer_free(&reader->input);
    buffer_free(&reader->block);
    ZSTD_freeDCtx(reader->expander);
    *reader = (struct stream_reader){0};
}
