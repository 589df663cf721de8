/* The limits that are too large to reach with a real program. */
#include "support/unit.h"

#include "base/units.h"
#include "outlet.h"
#include "stream/stream.h"

#include <string.h>

static void assert_stops_with(struct outlet *outlet, uint64_t now_ns, const char *limit)
{
    outlet->lasting.size = 0;
    assert_true(outlet_is_full(outlet, UINT64_MAX, now_ns));
    struct bytes said = buffer_bytes(&outlet->lasting);
    struct record record;
    assert_int_equal(codec_decode(&said, &record), CODEC_RECORD);
    assert_true(record.notice.is_warning);
    assert_non_null(strstr(record.notice.text, limit));
}

TEST(collection_stops_before_a_reader_would)
{
    struct outlet outlet = {0};
    outlet_put(&outlet, RECORD(THREAD, thread, 3999999));
    assert_false(outlet_is_full(&outlet, UINT64_MAX, 49 * NS_PER_DAY));
    assert_stops_with(&outlet, 50 * NS_PER_DAY, "50 days");
    outlet_put(&outlet, RECORD(THREAD, thread, 4000000));
    assert_stops_with(&outlet, 0, "4,000,000 threads");
    outlet_free(&outlet);
}

TEST(what_we_write_never_passes_the_limit_on_expansion)
{
    static const uint8_t zeros[1 << 20];
    struct buffer records = {0};
    struct stream_reader reader = {0};
    codec_encode(&records, RECORD(STDOUT, data, zeros, sizeof zeros));
    stream_put_header(&reader.input);
    stream_put_blocks(&reader.input, buffer_bytes(&records));
    struct record record;
    assert_int_equal(stream_read(&reader, &record, &(struct error){0}), STREAM_RECORD);
    assert_int_equal(record.data.size, sizeof zeros);
    stream_reader_free(&reader);
    buffer_free(&records);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collection_stops_before_a_reader_would),
        cmocka_unit_test(what_we_write_never_passes_the_limit_on_expansion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
