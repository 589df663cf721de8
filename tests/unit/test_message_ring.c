/* The way of the tracer's bytes to the collector. */
#include "support/unit.h"

#include "linux/ptrace/tracer/message_ring.h"

#include <stdlib.h>

TEST(bytes_come_out_as_they_went_in_and_a_writer_with_more_is_known)
{
    struct message_ring *ring = message_ring_create();
    struct buffer waiting = {0}, sent = {0}, received = {0};
    unsigned seed = 1, full_count = 0;
    for (int round = 0; round < 200 || waiting.size; round++) {
        for (int left = round < 200 ? 1 + rand_r(&seed) % 90000 : 0; left; left--) {
            uint8_t byte = (uint8_t)rand_r(&seed);
            buffer_append(&waiting, &byte, 1);
            buffer_append(&sent, &byte, 1);
        }
        buffer_drop_front(&waiting, message_ring_write(ring, buffer_bytes(&waiting)));
        if (rand_r(&seed) % 4)
            continue;
        assert_int_equal(message_ring_read(ring, &received), waiting.size != 0);
        full_count += waiting.size != 0;
    }
    message_ring_read(ring, &received);
    assert_in_range(full_count, 5, 100);
    assert_int_equal(received.size, sent.size);
    assert_memory_equal(received.data, sent.data, sent.size);
    buffer_free(&waiting);
    buffer_free(&sent);
    buffer_free(&received);
    message_ring_destroy(ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_come_out_as_they_went_in_and_a_writer_with_more_is_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
