#include "linux/perf/perf_rings.h"

#include "abi/perf_records.h"
#include "linux/perf/events/perf_events.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define SMALLEST_SIZE ((size_t)8 * 1024)

void perf_rings_prepare(struct perf_event_attr *attr)
{
    attr->size = sizeof *attr;
    attr->sample_type |= PERF_RECORDS_COMMON_FIELDS;
    attr->sample_id_all = 1;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
}

/* A CPU's ring belongs to an idle event on our own thread. One on a target's thread would report a
 * hang-up for good once that thread ended, and could no longer wake us. */
static bool open_ring(struct perf_ring *ring, bool is_urgent)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .watermark = 1,
        .wakeup_watermark = is_urgent ? 1 : (uint32_t)(ring->size / 4),
    };
    perf_rings_prepare(&attr);
    ring->fd = perf_events_open(&attr, (int)ring->tid, (int)ring->cpu);
    if (ring->fd < 0)
        return false;
    ring->page = mmap(NULL, (size_t)getpagesize() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                      ring->fd, 0);
    if (ring->page != MAP_FAILED) {
        ring->data = (const uint8_t *)ring->page + (size_t)getpagesize();
        return true;
    }
    int reason = errno;
    close(ring->fd);
    errno = reason;
    return false;
}

void perf_rings_remove(struct perf_rings *rings, size_t index)
{
    struct perf_ring *ring = &rings->all.items[index];
    munmap(ring->page, (size_t)getpagesize() + ring->size);
    close(ring->fd);
    *ring = rings->all.items[--rings->all.count];
}

static void close_rings_from(struct perf_rings *rings, size_t first)
{
    while (rings->all.count > first)
        perf_rings_remove(rings, rings->all.count - 1);
}

/* After a ring could not be had, by errno. */
static bool try_smaller(size_t *size)
{
    *size /= 2;
    return (errno == EPERM || errno == ENOMEM) &&
           *size >= MAX(SMALLEST_SIZE, (size_t)getpagesize());
}

static bool open_group(struct perf_rings *rings, unsigned group, size_t size, bool is_urgent)
{
    size_t first = rings->all.count;
    for (uint32_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &rings->cpus))
            continue;
        struct perf_ring ring = {.cpu = cpu, .group = group, .size = size};
        if (open_ring(&ring, is_urgent)) {
            array_push(&rings->all, ring);
        } else {
            int reason = errno;
            close_rings_from(rings, first);
            errno = reason;
            return false;
        }
    }
    return rings->all.count > first;
}

size_t perf_rings_add_group(struct perf_rings *rings, unsigned group, size_t size, bool is_urgent,
                            struct loop *loop)
{
    size_t first = rings->all.count;
    size = MAX(size, (size_t)getpagesize());
    while (!open_group(rings, group, size, is_urgent))
        if (!try_smaller(&size))
            return 0;
    for (size_t i = first; i < rings->all.count; i++)
        loop_watch(loop, rings->all.items[i].fd);
    return size;
}

size_t perf_rings_add_thread(struct perf_rings *rings, uint32_t tid, size_t size, struct loop *loop)
{
    struct perf_ring ring = {.cpu = PERF_ANY_CPU,
                             .tid = tid,
                             .group = RING_GROUP_THREAD,
                             .size = MAX(size, (size_t)getpagesize())};
    while (!open_ring(&ring, false))
        if (!try_smaller(&ring.size))
            return 0;
    array_push(&rings->all, ring);
    loop_watch(loop, ring.fd);
    return ring.size;
}

void perf_rings_watch(struct perf_rings *rings, unsigned group, bool watches, struct loop *loop)
{
    array_each (ring, &rings->all)
        if (ring->group == group)
            (watches ? loop_watch : loop_unwatch)(loop, ring->fd);
}

/* Records are multiples of 8 bytes, so no word wraps around. */
static const void *word_at(const struct perf_ring *ring, uint64_t position)
{
    return ring->data + (position & (ring->size - 1));
}

static bool has_due_record(struct perf_ring *ring, uint64_t horizon_ns)
{
    if (ring->tail >= ring->head)
        return false;
    const struct perf_event_header *header = word_at(ring, ring->tail);
    ring->next_time_ns =
        *(const uint64_t *)word_at(ring, ring->tail + perf_records_time_offset(header));
    return ring->next_time_ns <= horizon_ns;
}

static void sift_down(struct perf_rings *rings, size_t index)
{
    struct perf_ring **heap = rings->heap.items;
    for (size_t child; (child = 2 * index + 1) < rings->heap.count; index = child) {
        child += child + 1 < rings->heap.count &&
                 heap[child + 1]->next_time_ns < heap[child]->next_time_ns;
        if (heap[index]->next_time_ns <= heap[child]->next_time_ns)
            return;
        struct perf_ring *later = heap[index];
        heap[index] = heap[child];
        heap[child] = later;
    }
}

void perf_rings_begin(struct perf_rings *rings, uint64_t horizon_ns)
{
    rings->horizon_ns = horizon_ns;
    rings->heap.count = 0;
    array_each (ring, &rings->all) {
        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        if (has_due_record(ring, horizon_ns))
            array_push(&rings->heap, ring);
    }
    for (size_t index = rings->heap.count / 2; index--;)
        sift_down(rings, index);
}

/* Room is given back record by record, so that the kernel can go on while a pass takes long. */
static void release_current(struct perf_rings *rings)
{
    struct perf_ring *ring = rings->current;
    ring->tail += ((const struct perf_event_header *)word_at(ring, ring->tail))->size;
    if (!rings->is_copy)
        __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
    if (!has_due_record(ring, rings->horizon_ns))
        rings->heap.items[0] = rings->heap.items[--rings->heap.count];
    sift_down(rings, 0);
}

const struct perf_event_header *perf_ring_record(const struct perf_ring *ring, uint64_t position,
                                                 uint64_t *scratch)
{
    const struct perf_event_header *header = word_at(ring, position);
    size_t before_end = (size_t)(ring->data + ring->size - (const uint8_t *)header);
    size_t size = MIN(header->size, ring->size);
    if (size <= before_end)
        return header;
    memcpy(scratch, header, before_end);
    memcpy((uint8_t *)scratch + before_end, ring->data, size - before_end);
    return (const struct perf_event_header *)scratch;
}

const struct perf_event_header *perf_rings_next(struct perf_rings *rings)
{
    if (rings->current)
        release_current(rings);
    struct perf_ring *ring = rings->current = rings->heap.count ? rings->heap.items[0] : NULL;
    if (!ring)
        return NULL;
    /* The ring's next record is most likely of the same size. */
    size_t size = ((const struct perf_event_header *)word_at(ring, ring->tail))->size;
    if (ring->tail + 2 * size <= ring->head && !rings->is_copy)
        perf_records_prefetch(word_at(ring, ring->tail + size), size);
    if (!rings->scratch)
        rings->scratch = memory_allocate(PERF_LARGEST_RECORD, 1);
    return perf_ring_record(ring, ring->tail, rings->scratch);
}

void perf_rings_copy_pass(struct perf_rings *copy, const struct perf_rings *rings)
{
    copy->is_copy = true;
    copy->horizon_ns = rings->horizon_ns;
    copy->current = NULL;
    copy->all.count = copy->heap.count = 0;
    array_each (ring, &rings->heap)
        array_push(&copy->all, **ring);
    array_each (ring, &copy->all)
        array_push(&copy->heap, ring);
}

void perf_rings_free(struct perf_rings *rings)
{
    if (!rings->is_copy)
        close_rings_from(rings, 0);
    array_free(&rings->all);
    array_free(&rings->heap);
    free(rings->scratch);
}
