#include "linux/ptrace/tracer/message_ring.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#define RING_SIZE ((size_t)256 * 1024)

struct message_ring {
    /* Counts of bytes since the start. They may wrap round. */
    atomic_size_t written, read;
    atomic_bool has_more;
    uint8_t bytes[RING_SIZE];
};

struct message_ring *message_ring_create(void)
{
    void *ring = mmap(NULL, sizeof(struct message_ring), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return ring == MAP_FAILED ? NULL : ring;
}

void message_ring_destroy(struct message_ring *ring)
{
    if (ring)
        munmap(ring, sizeof *ring);
}

size_t message_ring_write(struct message_ring *ring, struct bytes from)
{
    size_t at = ring->written % RING_SIZE;
    size_t size = MIN(from.size, RING_SIZE - (ring->written - ring->read));
    size_t before_end = MIN(size, RING_SIZE - at);
    memcpy(ring->bytes + at, from.data, before_end);
    memcpy(ring->bytes, from.data + before_end, size - before_end);
    ring->written += size;
    ring->has_more = size < from.size;
    return size;
}

bool message_ring_read(struct message_ring *ring, struct buffer *to)
{
    bool has_more = ring->has_more;
    size_t at = ring->read % RING_SIZE, size = ring->written - ring->read;
    size_t before_end = MIN(size, RING_SIZE - at);
    buffer_append(to, ring->bytes + at, before_end);
    buffer_append(to, ring->bytes, size - before_end);
    ring->read += size;
    return has_more;
}
