/* The buffers that perf events write to, one for each CPU in each group or one for each
 * thread, read as one sequence in
 * time order. Collector thread. */
#pragma once

#include "base/array.h"
#include "base/loop.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>

#define PERF_ANY_CPU UINT32_MAX
#define PERF_LARGEST_RECORD (64 * 1024)

/* Records of tasks have rings of their own, so that a flood of samples cannot crowd them out. */
enum {
    RING_GROUP_TASKS,
    RING_GROUP_CALLS, /* The hits of timed calls, which must not wake the collector each time. */
    RING_GROUP_SWITCHES,
    RING_GROUP_SAMPLES,
    RING_GROUP_THREAD, /* Tasks, switches and samples of one thread. */
};

struct perf_ring {
    int fd;
    uint32_t cpu; /* PERF_ANY_CPU for a thread's. */
    uint32_t tid; /* 0 for a CPU's. */
    unsigned group;
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    size_t size;
    uint64_t head;
    uint64_t tail;
    uint64_t next_time_ns;
};

/* Starts zeroed but for `cpus`. */
struct perf_rings {
    cpu_set_t cpus; /* Those for which the next group gets rings. */
    ARRAY(struct perf_ring) all;
    ARRAY(struct perf_ring *) heap; /* Those with a record to read, the earliest first. */
    struct perf_ring *current;
    uint64_t horizon_ns;
    uint64_t *scratch;
    bool is_copy; /* It gives no room back. */
};

/* Makes an event fit to write to a ring. */
void perf_rings_prepare(struct perf_event_attr *attr);
/* Adds a ring for each CPU, of `size` bytes or as near as the limit on locked memory allows. The
 * loop wakes when a ring is a quarter full, or with `is_urgent` at every record. Returns the size
 * of each, or 0 with the reason in errno. */
size_t perf_rings_add_group(struct perf_rings *rings, unsigned group, size_t size, bool is_urgent,
                            struct loop *loop);
/* The same for the one ring of a thread. Once the thread has ended it wakes the loop for good. */
size_t perf_rings_add_thread(struct perf_rings *rings, uint32_t tid, size_t size,
                             struct loop *loop);
/* Whether the group's rings wake the loop. */
void perf_rings_watch(struct perf_rings *rings, unsigned group, bool watches, struct loop *loop);
/* The last ring takes its place. Not during a pass. */
void perf_rings_remove(struct perf_rings *rings, size_t index);

/* Starts a pass over the records stamped up to `horizon_ns`, a time read before this call. Whatever
 * led to one of those, such as a mapping, is then sure to be in the pass or in an earlier one. */
void perf_rings_begin(struct perf_rings *rings, uint64_t horizon_ns);
/* NULL ends the pass. The record, and `current`, are valid until the next call. */
const struct perf_event_header *perf_rings_next(struct perf_rings *rings);
/* Makes `copy`, which starts zeroed, pass over the same records as the pass that has just begun. */
void perf_rings_copy_pass(struct perf_rings *copy, const struct perf_rings *rings);
void perf_rings_free(struct perf_rings *rings);
/* Any thread. One that wraps around is put together in `scratch`. */
const struct perf_event_header *perf_ring_record(const struct perf_ring *ring, uint64_t position,
                                                 uint64_t *scratch);

/* Whether the current ring is over half full, of records that were there when the pass began. */
static inline bool perf_rings_is_crowded(const struct perf_rings *rings)
{
    return rings->current->head - rings->current->tail > rings->current->size / 2;
}
