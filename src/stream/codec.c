#include "stream/codec.h"

#include "base/byte_reader.h"
#include "stream/layouts.h"

#define HIGH_BITS UINT64_C(0x8080808080808080)
#define USUAL_SAMPLE_SIZE 24
#define SAMPLE_READING_REACH (2 * USUAL_SAMPLE_SIZE)

static size_t write_varint(uint8_t *out, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        out[size++] = (uint8_t)(value | 0x80);
    out[size++] = (uint8_t)value;
    return size;
}

void codec_put_varint(struct buffer *out, uint64_t value)
{
    uint8_t *end = buffer_reserve(out, LONGEST_VARINT);
    out->size += write_varint(end, value);
}

/* With its NUL, so that a reader can use it where it lies. */
static void encode_string(struct buffer *out, const char *text)
{
    size_t length = text ? strnlen(text, CODEC_STRING_LIMIT) : 0;
    codec_put_varint(out, length ? length + 1 : 0);
    buffer_append(out, text, length);
    buffer_append(out, "", length ? 1 : 0);
}

static void encode_field(struct buffer *out, enum field_kind kind, const void *value)
{
    const struct bytes *bytes = value;
    switch (kind) {
    case FIELD_BOOL:
        codec_put_varint(out, *(const bool *)value);
        break;
    case FIELD_U32:
        codec_put_varint(out, *(const uint32_t *)value);
        break;
    case FIELD_U64:
        codec_put_varint(out, *(const uint64_t *)value);
        break;
    case FIELD_STRING:
        encode_string(out, *(const char *const *)value);
        break;
    case FIELD_BYTES:
        codec_put_varint(out, bytes->size);
        buffer_append(out, bytes->data, bytes->size);
        break;
    default:
        break;
    }
}

void codec_encode(struct buffer *out, const struct record *record)
{
    codec_put_varint(out, record->type);
    /* Nearly every length takes one byte; the fields are moved up when it takes more. */
    codec_put_varint(out, 0);
    size_t start = out->size;
    for (const struct field *field = layout_of(record->type); field->kind != FIELD_END; field++)
        encode_field(out, field->kind, (const char *)record + field->offset);

    uint8_t length[LONGEST_VARINT];
    size_t size = out->size - start;
    size_t extra = write_varint(length, size) - 1;
    if (extra) {
        buffer_reserve(out, extra);
        memmove(out->data + start + extra, out->data + start, size);
        out->size += extra;
    }
    memcpy(out->data + start - 1, length, extra + 1);
}

static inline bool decode_field(struct bytes *body, enum field_kind kind, void *value)
{
    uint64_t number = 0;
    if (body->size && !bytes_take_varint(body, &number))
        return false;
    struct bytes text;
    switch (kind) {
    case FIELD_BOOL:
        *(bool *)value = number != 0;
        return true;
    case FIELD_U32:
        *(uint32_t *)value = (uint32_t)number;
        return number <= UINT32_MAX;
    case FIELD_U64:
        *(uint64_t *)value = number;
        return true;
    case FIELD_STRING:
        if (number > CODEC_STRING_LIMIT + 1 || !bytes_take(body, number, &text))
            return false;
        *(const char **)value = number ? (const char *)text.data : "";
        return !number || text.data[number - 1] == '\0';
    case FIELD_BYTES:
        return bytes_take(body, number, value);
    default:
        return true;
    }
}

/* A bit for each of 8 bytes that ends a number. */
static inline uint64_t find_ends(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return (~word & HIGH_BITS) * UINT64_C(0x02040810204081) >> 56;
}

struct numbers {
    const uint8_t *bytes;
    uint64_t ends;
    unsigned position;
    unsigned long_ones; /* Above 7 once one has had more than 8 bytes. */
};

/* Without a branch, and without waiting for the number before it. */
static inline uint64_t take_number(struct numbers *numbers)
{
    unsigned last = (unsigned)__builtin_ctzll(numbers->ends), extra = last - numbers->position;
    uint64_t word;
    memcpy(&word, numbers->bytes + numbers->position, sizeof word);
    numbers->ends &= numbers->ends - 1;
    numbers->position = last + 1;
    numbers->long_ones |= extra;
    word &= ~HIGH_BITS >> (56 - 8 * (extra & 7));
    word = (word & UINT64_C(0x007f007f007f007f)) | (word & UINT64_C(0x7f007f007f007f00)) >> 1;
    word = (word & UINT64_C(0x00003fff00003fff)) | (word & UINT64_C(0x3fff00003fff0000)) >> 2;
    return (word & UINT64_C(0x0fffffff)) | (word >> 32) << 28;
}

/* Samples are nearly all of a long result. False, taking nothing, for an unusual one. */
static inline bool take_usual_sample(struct bytes *input, struct record *record)
{
    if (input->size < SAMPLE_READING_REACH || input->data[0] != RECORD_SAMPLE ||
        input->data[1] > USUAL_SAMPLE_SIZE)
        return false;
    const uint8_t *body = input->data + 2;
    struct numbers numbers = {body, find_ends(body) | find_ends(body + 8) << 8 |
                                        find_ends(body + 16) << 16 |
                                        UINT64_MAX << USUAL_SAMPLE_SIZE};
    uint64_t time_ns = take_number(&numbers), thread = take_number(&numbers);
    uint64_t cpu = take_number(&numbers), stack = take_number(&numbers);
    uint64_t event = take_number(&numbers), weight = take_number(&numbers);
    if (numbers.position != input->data[1] || numbers.long_ones > 7 ||
        (thread | cpu | stack | event) > UINT32_MAX)
        return false;
    record->type = RECORD_SAMPLE;
    record->sample = (struct record_sample){time_ns,         (uint32_t)thread, (uint32_t)cpu,
                                            (uint32_t)stack, (uint32_t)event,  weight};
    *input = (struct bytes){body + numbers.position, input->size - 2 - numbers.position};
    return true;
}

static inline bool take_record(struct bytes *input, uint64_t *type, struct bytes *body)
{
    uint64_t size;
    return bytes_take_varint(input, type) && bytes_take_varint(input, &size) &&
           bytes_take(input, size, body);
}

enum codec_result codec_decode(struct bytes *input, struct record *record)
{
    if (take_usual_sample(input, record))
        return CODEC_RECORD;
    while (input->size) {
        uint64_t type;
        struct bytes body;
        if (!take_record(input, &type, &body))
            return CODEC_MALFORMED;
        const struct field *field = layout_of(type);
        if (!field)
            continue;
        record->type = (enum record_type)type;
        for (; field->kind > FIELD_NOTHING; field++)
            if (!decode_field(&body, field->kind, (char *)record + field->offset))
                return CODEC_MALFORMED;
        return CODEC_RECORD;
    }
    return CODEC_EMPTY;
}

size_t codec_record_size(struct bytes input)
{
    struct bytes rest = input;
    struct bytes body;
    uint64_t type;
    return take_record(&rest, &type, &body) ? input.size - rest.size : input.size;
}
