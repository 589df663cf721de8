#include "support/unit.h"

#include "stream/layouts.h"
#include "stream/stream.h"

#include <string.h>

static void fill_field(struct record *record, const struct field *field, uint64_t *seed)
{
    static const char text[] = "\x1b[2J naïve; \"quoted\" \xff and long enough for a second length "
                               "byte when a record has a few of it, which the encoder moves up for";
    void *value = (char *)record + field->offset;
    uint64_t number = unit_random(seed) >> unit_random(seed) % 64;
    size_t start = number % sizeof text;
    if (field->kind == FIELD_BOOL)
        *(bool *)value = number & 1;
    else if (field->kind == FIELD_U32)
        *(uint32_t *)value = (uint32_t)number;
    else if (field->kind == FIELD_U64)
        *(uint64_t *)value = number;
    else if (field->kind == FIELD_STRING)
        *(const char **)value = text + start;
    else if (field->kind == FIELD_BYTES)
        *(struct bytes *)value = (struct bytes){(const uint8_t *)text, start};
}

static void encode_random(struct buffer *out, size_t count, uint64_t seed)
{
    while (count) {
        struct record record = {.type = unit_random(&seed) % RECORD_TYPE_LIMIT};
        const struct field *field = layout_of(record.type);
        if (!field || record.type == RECORD_SAMPLE_TABLE || record.type == RECORD_SAMPLE_RUN)
            continue;
        for (; field->kind != FIELD_END; field++)
            fill_field(&record, field, &seed);
        codec_encode(out, &record);
        count--;
    }
}

/* Encodes again whatever can be read from the stream, which arrives in pieces. */
static enum stream_result read_back(struct bytes stream, size_t piece, struct buffer *records)
{
    struct stream_reader reader = {0};
    struct record record;
    struct error error;
    enum stream_result result;
    while ((result = stream_read(&reader, &record, &error)) != STREAM_BROKEN) {
        size_t size = MIN(piece, stream.size);
        if (result == STREAM_RECORD) {
            codec_encode(records, &record);
        } else if (size) {
            buffer_append(&reader.input, stream.data, size);
            stream = (struct bytes){stream.data + size, stream.size - size};
        } else {
            break;
        }
    }
    stream_reader_free(&reader);
    return result;
}

static void check_round_trip(enum stream_version version)
{
    struct buffer records = {0};
    struct buffer stream = {0};
    encode_random(&records, 20000, 1);
    stream_put_header(&stream, version);
    stream_put_blocks(&stream, version, buffer_bytes(&records));
    assert_true(stream.size < records.size);
    for (size_t piece = 7; piece < 1000000; piece *= 50) {
        struct buffer again = {0};
        assert_int_equal(read_back(buffer_bytes(&stream), piece, &again), STREAM_NEEDS_INPUT);
        assert_int_equal(again.size, records.size);
        assert_memory_equal(again.data, records.data, records.size);
        buffer_free(&again);
    }
    buffer_free(&records);
    buffer_free(&stream);
}

TEST(records_of_every_type_survive_the_stream_in_any_pieces)
{
    check_round_trip(STREAM_ZLIB);
    check_round_trip(STREAM_ZSTD);
    check_round_trip(STREAM_TABLES);
}

static void encode_steady_samples(struct buffer *records, uint32_t count)
{
    uint64_t seed = 1;
    for (uint32_t i = 0; i < count; i++) {
        if (i % 100 == 50)
            codec_encode(records, RECORD(STACK, stack, i, i - 1, 7));
        codec_encode(records,
                     RECORD(SAMPLE, sample, 1000000 * (uint64_t)i + unit_random(&seed) % 9000, 3, 1,
                            (uint32_t)(unit_random(&seed) % 200), 0, 1000000));
    }
}

TEST(a_table_gives_its_samples_back_in_their_places_and_in_less_room)
{
    struct buffer records = {0}, packed = {0}, stream = {0}, again = {0};
    encode_steady_samples(&records, 1000);
    assert_true(sample_table_pack(&packed, buffer_bytes(&records)));
    assert_true(packed.size < records.size / 4);
    stream_put_header(&stream, STREAM_TABLES);
    stream_put_plain_blocks(&stream, buffer_bytes(&packed));
    assert_int_equal(read_back(buffer_bytes(&stream), 100, &again), STREAM_NEEDS_INPUT);
    assert_int_equal(again.size, records.size);
    assert_memory_equal(again.data, records.data, records.size);
    buffer_free(&records);
    buffer_free(&packed);
    buffer_free(&stream);
    buffer_free(&again);
}

static enum stream_result read_as_block(struct bytes records)
{
    struct buffer stream = {0}, again = {0};
    stream_put_header(&stream, STREAM_TABLES);
    stream_put_plain_blocks(&stream, records);
    enum stream_result result = read_back(buffer_bytes(&stream), 100, &again);
    buffer_free(&stream);
    buffer_free(&again);
    return result;
}

TEST(a_table_whose_runs_or_columns_do_not_add_up_is_damage)
{
    /* Two samples: the count, the start, and each column's base, width and cells. */
    uint8_t block[] = {
        RECORD_SAMPLE_TABLE, 19, 18, 2, 0, 9, 2, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0, 0, 0, 5, 0,
        RECORD_SAMPLE_RUN,   1,  2};
    assert_int_equal(read_as_block((struct bytes){block, sizeof block}), STREAM_NEEDS_INPUT);
    static const uint8_t changes[][2] = {{23, 1}, {23, 3}, {3, 100}, {6, 0}, {6, 9}, {20, 1}};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        uint8_t before = block[changes[i][0]];
        block[changes[i][0]] = changes[i][1];
        assert_int_equal(read_as_block((struct bytes){block, sizeof block}), STREAM_BROKEN);
        block[changes[i][0]] = before;
    }
    assert_int_equal(read_as_block((struct bytes){block + 21, 3}), STREAM_BROKEN);
}

TEST(samples_with_numbers_of_any_length_are_read_as_written)
{
    struct buffer records = {0}, again = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        struct record sample = {RECORD_SAMPLE};
        for (const struct field *field = layout_of(RECORD_SAMPLE); field->kind; field++)
            fill_field(&sample, field, &seed);
        sample.sample.cpu >>= i % 32;
        sample.sample.event >>= i % 32;
        codec_encode(&records, &sample);
    }
    struct bytes unread = buffer_bytes(&records);
    for (struct record record; codec_decode(&unread, &record) == CODEC_RECORD;)
        codec_encode(&again, &record);
    assert_int_equal(again.size, records.size);
    assert_memory_equal(again.data, records.data, records.size);
    buffer_free(&records);
    buffer_free(&again);
}

TEST(a_cut_or_a_changed_byte_leaves_only_a_sound_start)
{
    struct buffer records = {0};
    struct buffer stream = {0};
    stream_put_header(&stream, STREAM_VERSION);
    for (uint64_t block = 0; block < 3; block++) {
        size_t before = records.size;
        encode_random(&records, 2 + block * 6, block);
        stream_put_blocks(&stream, STREAM_VERSION,
                          (struct bytes){records.data + before, records.size - before});
    }
    for (size_t round = 0; round < stream.size * 2; round++) {
        struct buffer again = {0};
        size_t at = round / 2;
        stream.data[at] ^= 0x10;
        read_back((struct bytes){stream.data, round % 2 ? at : stream.size}, 512, &again);
        stream.data[at] ^= 0x10;
        assert_true(again.size < records.size);
        assert_memory_equal(buffer_string(&again), records.data, again.size);
        buffer_free(&again);
    }
    buffer_free(&records);
    buffer_free(&stream);
}

TEST(unknown_types_and_fields_are_skipped_and_missing_ones_are_zero)
{
    static const uint8_t encoded[] = {
        63, 2, 1, 2, RECORD_STACK, 5, 7, 8, 9, 10, 11, RECORD_STACK, 1, 4,
    };
    struct bytes input = {encoded, sizeof encoded};
    struct record record;
    assert_int_equal(codec_decode(&input, &record), CODEC_RECORD);
    assert_memory_equal(&record.stack, &((struct record_stack){7, 8, 9}), sizeof record.stack);
    assert_int_equal(codec_decode(&input, &record), CODEC_RECORD);
    assert_memory_equal(&record.stack, &((struct record_stack){4, 0, 0}), sizeof record.stack);
    assert_int_equal(codec_decode(&input, &record), CODEC_EMPTY);
}

TEST(a_newer_version_is_refused_by_its_number)
{
    struct stream_reader reader = {0};
    struct record record;
    struct error error;
    stream_put_header(&reader.input, STREAM_VERSION);
    reader.input.data[8] = 77;
    assert_int_equal(stream_read(&reader, &record, &error), STREAM_BROKEN);
    assert_non_null(strstr(error.cause, "version 77"));
    stream_reader_free(&reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_of_every_type_survive_the_stream_in_any_pieces),
        cmocka_unit_test(a_table_gives_its_samples_back_in_their_places_and_in_less_room),
        cmocka_unit_test(a_table_whose_runs_or_columns_do_not_add_up_is_damage),
        cmocka_unit_test(samples_with_numbers_of_any_length_are_read_as_written),
        cmocka_unit_test(a_cut_or_a_changed_byte_leaves_only_a_sound_start),
        cmocka_unit_test(unknown_types_and_fields_are_skipped_and_missing_ones_are_zero),
        cmocka_unit_test(a_newer_version_is_refused_by_its_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
