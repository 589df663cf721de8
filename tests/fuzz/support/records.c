/* Changing bytes at random nearly always breaks a length, and nothing after that is read. */
#include "fuzz.h"

#include "base/array.h"
#include "stream/codec.h"
#include "stream/layouts.h"

#define TEXT_ROOM 256

static size_t pick(unsigned *seed, size_t count)
{
    return (size_t)rand_r(seed) % count;
}

static uint64_t other_number(unsigned *seed, uint64_t number)
{
    uint64_t power = UINT64_C(1) << pick(seed, 64);
    uint64_t choices[] = {0,     pick(seed, 12), number + 1, number - 1,
                          power, power - 1,      UINT64_MAX, number ^ power};
    return choices[pick(seed, COUNT_OF(choices))];
}

static struct bytes other_bytes(struct bytes bytes, uint8_t room[TEXT_ROOM + 1])
{
    size_t size = MIN(bytes.size, TEXT_ROOM);
    memcpy(room, bytes.data, size);
    size = LLVMFuzzerMutate(room, size, TEXT_ROOM);
    room[size] = '\0';
    return (struct bytes){room, size};
}

static void change_field(unsigned *seed, struct record *record, uint8_t room[TEXT_ROOM + 1])
{
    const struct field *fields = layout_of(record->type);
    size_t count = 1;
    while (fields[count].kind != FIELD_END)
        count++;
    struct field field = fields[pick(seed, count)];
    void *value = (char *)record + field.offset;
    const char **text = value;
    if (field.kind == FIELD_BOOL)
        *(bool *)value = !*(bool *)value;
    else if (field.kind == FIELD_U32)
        *(uint32_t *)value = (uint32_t)other_number(seed, *(uint32_t *)value);
    else if (field.kind == FIELD_U64)
        *(uint64_t *)value = other_number(seed, *(uint64_t *)value);
    else if (field.kind == FIELD_BYTES)
        *(struct bytes *)value = other_bytes(*(struct bytes *)value, room);
    else if (field.kind == FIELD_STRING && pick(seed, 8))
        *text =
            (const char *)other_bytes((struct bytes){(const uint8_t *)*text, strlen(*text)}, room)
                .data;
    else if (field.kind == FIELD_STRING)
        *text = "";
}

/* Of any type, with every field zero or empty. */
static struct record blank_record(unsigned *seed)
{
    struct record record;
    static uint8_t encoded[2]; /* The record's bytes point into it. */
    do
        encoded[0] = (uint8_t)pick(seed, RECORD_TYPE_LIMIT);
    while (codec_decode(&(struct bytes){encoded, 2}, &record) != CODEC_RECORD);
    return record;
}

size_t fuzz_mutate_records(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    ARRAY(struct record) records = {0};
    struct bytes unread = {data, size};
    for (struct record record; codec_decode(&unread, &record) == CODEC_RECORD;)
        array_push(&records, record);
    size_t way = pick(&seed, 16);
    if (!records.count || way == 0) {
        array_free(&records);
        return LLVMFuzzerMutate(data, size, capacity);
    }
    size_t at = pick(&seed, records.count);
    if (way == 1) {
        array_splice(&records, at, 1 + pick(&seed, records.count - at), 0);
    } else if (way == 2) {
        array_splice(&records, at, 1, 0);
    } else if (way <= 6) {
        struct record added =
            way == 3 ? blank_record(&seed) : records.items[pick(&seed, records.count)];
        array_splice(&records, at, 0, 1);
        records.items[at] = added;
    }
    uint8_t room[TEXT_ROOM + 1];
    if (way >= 5)
        change_field(&seed, &records.items[at], room);
    struct buffer encoded = {0};
    array_each (record, &records)
        codec_encode(&encoded, record);
    if (encoded.size && encoded.size <= capacity)
        memcpy(data, encoded.data, size = encoded.size);
    buffer_free(&encoded);
    array_free(&records);
    return size;
}
