#include "linux/perf/perf_readers.h"

#include "base/os.h"
#include "base/os_threads.h"
#include "base/queue.h"
#include "base/units.h"
#include "files/target_file.h"
#include "linux/proc/cpu_usage.h"
#include "linux/proc/go_stacks.h"
#include "linux/proc/mapped_file.h"
#include "linux/proc/own_process.h"
#include "unwind/registers/processor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

/* Of the stack, from its top. Whatever a thread does next soon changes something there. */
#define COMPARED_SIZE 2048
/* From a sample to the switch that it causes, on a slow virtual machine. */
#define HANDOVER_NS (120 * NS_PER_US)
/* The part of that for which the reader waits for its CPU. */
#define PROMPT_WAKING_NS (50 * NS_PER_US)
#define READER_LIMIT 1024
/* How long the collector waits for a reading that is about to be made. */
#define PATIENCE_NS (2 * NS_PER_MS)
#define TOLERATED_PERCENT 3
#define JUDGED_NS (500 * NS_PER_MS)
#define FEWEST_CGO_WALKS 10
#define CGO_WALKS_PERCENT 2
#define BACKLOG_LIMIT (8 * 1024 * 1024)

struct perf_reader {
    struct perf_readers *readers;
    const void *ring_page; /* With the next, which of the collector's rings it is for. */
    uint32_t ring_tid;
    pthread_t thread;
    int stop_fd;
    struct queue *readings;
    _Atomic uint64_t done_ns; /* The time of the latest sample that it has dealt with. */

    /* The collector's. */
    struct buffer taken;
    size_t used;

    /* The reader's. It has a descriptor and a mapping of its own, which outlast the ring's. */
    struct perf_ring ring;
    struct runtime_reader runtime;
    struct buffer packed, goroutine;
    uint64_t *scratch;
    int schedstat_fd;
    uint64_t queued_ns;
};

/* The reader's thread */

/* Any before it are late already. The collector may give records back to the kernel meanwhile, so
 * nothing in them is trusted. */
static bool find_latest_sample(struct perf_reader *reader, struct perf_record *record)
{
    struct perf_ring *ring = &reader->ring;
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = __atomic_load_n(&ring->page->data_tail, __ATOMIC_RELAXED);
    if (head - tail > ring->size / 8)
        loop_wake(reader->readers->loop);
    bool is_found = false;
    for (uint64_t at = MAX(ring->head, tail); at < head;) {
        const struct perf_event_header *header = perf_ring_record(ring, at, reader->scratch);
        at += MAX(header->size & ~7u, 8);
        struct perf_record parsed;
        array_each (attr, &reader->readers->attrs) {
            if (header->type == PERF_RECORD_SAMPLE && perf_records_parse(header, attr, &parsed) &&
                parsed.registers) {
                *record = parsed;
                is_found = true;
                break;
            }
        }
    }
    ring->head = head;
    return is_found;
}

static bool has_stood_still(uint32_t tid, const struct snapshot *snapshot)
{
    uint8_t live[COMPARED_SIZE];
    size_t size = MIN(snapshot->stack.size, sizeof live);
    return size && mapped_file_read_memory(tid, snapshot->stack_pointer, live, size) == size &&
           memcmp(live, snapshot->stack.data, size) == 0;
}

/* A loop can call other functions and be back at the same stack. Asking when the thread last ran
 * costs as much as a reading, so it is done only if the reader has had to wait for its CPU. */
static bool has_run_since(struct perf_reader *reader, const struct perf_record *record)
{
    char text[96] = "";
    struct thread_usage own;
    if (pread(reader->schedstat_fd, text, sizeof text - 1, 0) <= 0 ||
        !cpu_usage_parse_thread(text, &own))
        return false;
    uint64_t waited_ns = own.queued_ns - reader->queued_ns;
    reader->queued_ns = own.queued_ns;
    uint64_t sampled_ns = record->time_ns + (uint64_t)reader->readers->clock_offset_ns;
    return waited_ns > PROMPT_WAKING_NS &&
           cpu_usage_read_last_run_ns(record->pid, record->tid) - sampled_ns > HANDOVER_NS;
}

static void read_sample(struct perf_reader *reader, const struct perf_record *record)
{
    struct snapshot snapshot = {.stack = record->stack};
    if (!snapshot_from_perf(&snapshot, NATIVE_PROCESSOR->architecture, record->register_abi,
                            snapshot_perf_register_mask(), record->registers) ||
        queue_size(reader->readings) > BACKLOG_LIMIT)
        return;
    struct reading_header header = runtime_reader_read(&reader->runtime, reader->readers->table,
                                                       record->pid, record->tid, &snapshot);
    reader->goroutine.size = 0;
    if (!header.runtime && reader->readers->copies_goroutines)
        header.stack_address =
            go_stacks_copy_caller_of_c(record->tid, &snapshot, &reader->goroutine);
    header.stack_size = reader->goroutine.size;
    if (!header.runtime && !header.stack_size)
        return;
    header.time_ns = record->time_ns;
    if (!has_stood_still(record->tid, &snapshot) || has_run_since(reader, record))
        header.end = STACK_LANGUAGE_LATE;
    reader->packed.size = 0;
    reading_pack(&reader->runtime.reading, header, &reader->packed);
    buffer_append(&reader->packed, reader->goroutine.data, reader->goroutine.size);
    queue_put(reader->readings, reader->packed.data, reader->packed.size);
}

static void *run(void *argument)
{
    struct perf_reader *reader = argument;
    uint32_t cpu = reader->ring.cpu;
    scheduling_take_over(cpu);
    reader->schedstat_fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    struct pollfd fds[] = {{reader->ring.fd, POLLIN}, {reader->stop_fd, POLLIN}};
    uint64_t counted_ns = os_thread_cpu_ns();
    while (!(fds[0].revents & ~POLLIN) && !fds[1].revents) {
        struct perf_record record = {0};
        if (poll(fds, COUNT_OF(fds), -1) <= 0 || !find_latest_sample(reader, &record))
            continue;
        /* The short turn that has won it the CPU could end before the reading does. */
        scheduling_set_prompt(false);
        read_sample(reader, &record);
        scheduling_set_prompt(true);
        reader->done_ns = record.time_ns;
        uint64_t cpu_ns = os_thread_cpu_ns();
        reader->readers->reading_ns += cpu_ns - counted_ns;
        counted_ns = cpu_ns;
        /* A thread's own ring goes wherever the thread does. */
        if (record.cpu != cpu && reader->ring.tid)
            scheduling_take_over(cpu = record.cpu);
    }
    reader->done_ns = UINT64_MAX;
    file_close(&reader->schedstat_fd);
    return NULL;
}

/* The collector's thread */

static void release(struct perf_reader *reader)
{
    if (reader->ring.page != MAP_FAILED)
        munmap(reader->ring.page, (size_t)getpagesize() + reader->ring.size);
    close(reader->ring.fd);
    close(reader->stop_fd);
    queue_destroy(reader->readings);
    buffer_free(&reader->taken);
    buffer_free(&reader->packed);
    buffer_free(&reader->goroutine);
    runtime_reader_free(&reader->runtime);
    free(reader->scratch);
    free(reader);
}

static void add_reader(struct perf_readers *readers, const struct perf_ring *ring)
{
    struct perf_reader *reader = memory_allocate(1, sizeof *reader);
    *reader = (struct perf_reader){
        readers,
        ring->page,
        ring->tid,
        .stop_fd = eventfd(0, EFD_CLOEXEC),
        .readings = queue_create(NULL, NULL),
        .ring = *ring,
        .runtime = {.memory = {mapped_file_read_parts}},
        .scratch = memory_allocate(PERF_LARGEST_RECORD, 1),
    };
    reader->ring.fd = fcntl(ring->fd, F_DUPFD_CLOEXEC, 0);
    reader->ring.page = mmap(NULL, (size_t)getpagesize() + ring->size, PROT_READ | PROT_WRITE,
                             MAP_SHARED, reader->ring.fd, 0);
    reader->ring.data = (const uint8_t *)reader->ring.page + getpagesize();
    if (reader->ring.page == MAP_FAILED || reader->stop_fd < 0 ||
        !os_start_thread(&reader->thread, "frame reader", run, reader)) {
        release(reader);
        return;
    }
    /* A ring wakes only one of those who wait for it. */
    loop_unwatch(readers->loop, ring->fd);
    array_push(&readers->all, reader);
}

static void end_reader(struct perf_reader *reader)
{
    eventfd_write(reader->stop_fd, 1);
    pthread_join(reader->thread, NULL);
    release(reader);
}

static bool is_for(const struct perf_reader *reader, const struct perf_ring *ring)
{
    return reader->ring_page == ring->page && reader->ring_tid == ring->tid;
}

void perf_readers_start(struct perf_readers *readers)
{
    array_each (source, &readers->set->sources) {
        bool is_new = source->gear == PERF_GEAR_PROMPT;
        array_each (attr, &readers->attrs)
            is_new &= attr->sample_type != source->variant.attr.sample_type;
        if (is_new)
            array_push(&readers->attrs, source->variant.attr);
    }
    array_each (ring, &readers->set->rings.all)
        if (ring->group == RING_GROUP_SAMPLES)
            add_reader(readers, ring);
}

bool perf_readers_want_goroutines(struct perf_readers *readers, const struct process *process)
{
    bool is_wanted = readers->table && process->cgo_walk_count >= FEWEST_CGO_WALKS &&
                     process->cgo_walk_count * 100 >= process->walk_count * CGO_WALKS_PERCENT;
    if (is_wanted)
        readers->copies_goroutines = true;
    return is_wanted;
}

static struct bytes find_reading(struct perf_reader *reader, uint32_t tid, uint64_t time_ns)
{
    struct bytes left = bytes_from(buffer_bytes(&reader->taken), reader->used);
    for (struct bytes before = left; left.size; before = left) {
        struct reading_parts parts;
        if (!reading_take(&left, &parts) || parts.header.time_ns > time_ns)
            break;
        reader->used = reader->taken.size - left.size;
        if (parts.header.time_ns == time_ns && parts.header.tid == tid)
            return (struct bytes){before.data, before.size - left.size};
    }
    return (struct bytes){0};
}

struct bytes perf_readers_take(struct perf_readers *readers, uint32_t tid, uint64_t time_ns)
{
    const struct perf_ring *ring = readers->set->rings.current;
    struct perf_reader *reader = NULL;
    array_each (candidate, &readers->all)
        reader = is_for(*candidate, ring) ? *candidate : reader;
    if (!reader) {
        if (ring->tid && readers->all.count < READER_LIMIT)
            add_reader(readers, ring);
        return (struct bytes){0};
    }
    struct bytes reading = find_reading(reader, tid, time_ns);
    if (reading.size)
        return reading;
    uint64_t deadline_ns = time_ns + (uint64_t)readers->clock_offset_ns + PATIENCE_NS;
    while (reader->done_ns < time_ns && os_monotonic_ns() < deadline_ns)
        usleep(50);
    buffer_drop_front(&reader->taken, reader->used);
    reader->used = 0;
    queue_take(reader->readings, &reader->taken, 0);
    return find_reading(reader, tid, time_ns);
}

void perf_readers_sweep(struct perf_readers *readers)
{
    for (size_t i = readers->set->is_per_thread ? readers->all.count : 0; i--;) {
        bool has_ring = false;
        array_each (ring, &readers->set->rings.all)
            has_ring |= is_for(readers->all.items[i], ring);
        if (!has_ring) {
            end_reader(readers->all.items[i]);
            array_splice(&readers->all, i, 1, 0);
        }
    }
}

void perf_readers_tell_of_cost(struct perf_readers *readers, struct sink *sink,
                               uint64_t target_cpu_ns)
{
    unsigned percent = (unsigned)(100 * readers->reading_ns / MAX(target_cpu_ns, JUDGED_NS));
    percent = percent > TOLERATED_PERCENT ? percent : 0;
    if (percent && percent != readers->told_percent)
        sink_inform(sink, "reading-cost", "To slow it less, lower the rate: -F 29",
                    "reading the language's frames held the target up for %u%% of its CPU time",
                    percent);
    else if (!percent && readers->told_percent)
        sink_withdraw(sink, "reading-cost");
    readers->told_percent = percent;
}

void perf_readers_free(struct perf_readers *readers)
{
    array_each (reader, &readers->all)
        end_reader(*reader);
    array_free(&readers->all);
    array_free(&readers->attrs);
}
