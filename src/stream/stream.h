/* The framing that the live feed and the result file share: a magic and a version, then blocks of
 * records, each compressed and checksummed alone. One thread at a time for each reader. */
#pragma once

#include "stream/codec.h"
#include "stream/sample_table.h"

/* They differ in how a block is compressed. */
enum stream_version {
    STREAM_ZLIB = 1, /* Spoken over ssh, where the other side may be an older hotview. */
    STREAM_ZSTD = 2,
    STREAM_TABLES = 3, /* zstd too, of a block whose samples are in a table. */
};

#define STREAM_VERSION STREAM_TABLES
#define STREAM_HEADER_SIZE 12
/* A block that claims to hold more is refused, which bounds what a file can make us allocate. */
#define STREAM_BLOCK_LIMIT (16 * 1024 * 1024)
/* So is one that claims to grow more than this many times. zstd alone would allow far more. */
#define STREAM_EXPANSION_LIMIT 64

/* Why a result is incomplete, where nothing is wrong with it. */
#define STREAM_STILL_GROWS "it is still being recorded"

bool stream_recognises(struct bytes start);
void stream_put_header(struct buffer *out, enum stream_version version);
/* Appends encoded records as one or more blocks. */
void stream_put_blocks(struct buffer *out, enum stream_version version, struct bytes records);
/* The same without compression, for blocks that never leave this process. */
void stream_put_plain_blocks(struct buffer *out, struct bytes records);

/* Starts zeroed. The owner appends to `input` as bytes arrive. */
struct stream_reader {
    struct buffer input;
    size_t input_used;
    uint64_t offset; /* Of the first byte of the stream that is not known to be sound. */
    enum stream_version version;
    struct ZSTD_DCtx_s *expander;
    struct buffer block;
    struct bytes unread;
    struct sample_table samples;
    size_t run_end; /* The table's samples up to here come before the next record. */
};

enum stream_result {
    STREAM_RECORD, /* Valid until the next call. */
    STREAM_NEEDS_INPUT,
    STREAM_BROKEN, /* Not a stream, a newer version, or damaged at `offset`; the error says which.
                    */
};

enum stream_result stream_read(struct stream_reader *reader, struct record *record,
                               struct error *error);
static inline bool stream_has_more_samples(const struct stream_reader *reader)
{
    return reader->samples.taken < reader->run_end;
}

/* The quick way to the samples that stream_read() would give next. Returns how many it has taken.
 */
size_t stream_read_samples(struct stream_reader *reader, struct record_sample *samples,
                           size_t room);
void stream_reader_free(struct stream_reader *reader);
