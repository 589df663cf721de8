#include "perf_data/order.h"

#include "abi/perf_records.h"

#include <zstd.h>

#define EXPANSION_STEP ((size_t)256 << 10)
/* What one compressed record may hold: more than any ring that perf could have emptied into it. */
#define EXPANSION_LIMIT ((size_t)1 << 30)
/* Past this much of decompressed records, the older half goes out without waiting for its round. */
#define COPIES_LIMIT ((size_t)512 << 20)
/* No type is anywhere near; a larger one means that the bytes are not a record. */
#define TYPE_LIMIT 256
/* Small rounds are joined, up to so many records or bytes, for a second thread to work ahead in. */
#define FEWEST_IN_BATCH 2048
#define BATCH_SIZE ((size_t)16 << 20)

struct pending {
    uint64_t time_ns;
    uint64_t sequence;
    const uint8_t *data;
    uint16_t size;
    bool is_copy;
};

struct order {
    struct recording *recording;
    struct cursor unread;
    bool is_at_end;

    ARRAY(struct pending) pending; /* Sorted up to `ready`. */
    size_t ready;
    size_t copies_size;
    uint64_t sequence;
    uint64_t latest_ns;
    uint64_t previous_round_ns;

    /* One zstd stream runs through all the compressed records, and a record may span two. */
    ZSTD_DStream *stream;
    ZSTD_inBuffer compressed;
    bool may_expand;
    size_t expanded_size;
    struct buffer expanded;
    size_t expanded_used;

    uint64_t aligned[(UINT16_MAX + 1) / sizeof(uint64_t)];
};

struct order *order_create(struct recording *recording)
{
    struct order *order = memory_allocate(1, sizeof *order);
    order->recording = recording;
    order->unread.left = recording->data;
    return order;
}

static void stop_at_damage(struct order *order, const char *what)
{
    struct recording *recording = order->recording;
    size_t offset = (size_t)(recording->data.data - recording->input.bytes.data) +
                    recording->data.size - order->unread.left.size;
    if (!*recording->damage.cause)
        error_fill(&recording->damage, ERROR_GENERAL, "%s near byte %zu", what, offset);
    order->is_at_end = true;
}

static int compare_pending(const void *first, const void *second)
{
    const struct pending *a = first, *b = second;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->sequence, b->sequence);
}

static void release_until(struct order *order, uint64_t time_ns)
{
    if (order->ready < order->pending.count)
        array_sort_items(order->pending.items + order->ready, order->pending.count - order->ready,
                         sizeof(struct pending), compare_pending);
    while (order->ready < order->pending.count &&
           order->pending.items[order->ready].time_ns <= time_ns)
        order->ready++;
}

static uint64_t time_of(const struct order *order, struct bytes record)
{
    const struct recorded_event *event = events_of_record(&order->recording->events, record);
    /* Where only samples have a time, the file's own order is the best that there is. */
    size_t offset =
        event && event->attr.sample_id_all
            ? perf_records_field_offset(header_of(record), &event->attr, PERF_SAMPLE_TIME)
            : 0;
    struct cursor time = cursor_at(record, offset);
    uint64_t time_ns = offset ? cursor_number(&time, 8) : 0;
    return time_ns == UINT64_MAX ? 0 : time_ns;
}

static void hold(struct order *order, struct bytes record, bool needs_copy)
{
    uint64_t time_ns = time_of(order, record);
    order->latest_ns = MAX(order->latest_ns, time_ns);
    array_push(&order->pending,
               (struct pending){time_ns, order->sequence++,
                                needs_copy ? memory_copy(record.data, record.size) : record.data,
                                (uint16_t)record.size, needs_copy});
    order->copies_size += needs_copy ? record.size + sizeof(struct pending) : 0;
    if (order->copies_size > COPIES_LIMIT) {
        release_until(order, 0);
        order->ready = MAX(order->ready, order->pending.count / 2);
    }
}

static void begin_expansion(struct order *order, struct bytes record)
{
    struct cursor body = cursor_at(record, sizeof(struct perf_event_header));
    struct bytes payload = header_of(record).type == TOOL_RECORD_COMPRESSED_PADDED
                               ? cursor_take(&body, cursor_number(&body, 8))
                               : body.left;
    if (!order->stream)
        order->stream = ZSTD_createDStream();
    order->compressed = (ZSTD_inBuffer){payload.data, payload.size, 0};
    order->may_expand = order->stream && payload.size;
    order->expanded_size = 0;
    if (!order->stream || body.ran_out)
        stop_at_damage(order, "its compressed data cannot be read");
}

static void expand(struct order *order)
{
    buffer_drop_front(&order->expanded, order->expanded_used);
    order->expanded_used = 0;
    ZSTD_outBuffer out = {buffer_reserve(&order->expanded, EXPANSION_STEP), EXPANSION_STEP, 0};
    if (ZSTD_isError(ZSTD_decompressStream(order->stream, &out, &order->compressed)))
        stop_at_damage(order, "its compressed data is damaged");
    order->expanded.size += out.pos;
    order->expanded_size += out.pos;
    order->may_expand = out.pos == out.size || order->compressed.pos < order->compressed.size;
    if (order->expanded_size > EXPANSION_LIMIT)
        stop_at_damage(order, "a compressed record expands past the limit of 1 GB");
}

static void take(struct order *order, struct bytes record, bool is_expanded)
{
    uint32_t type = header_of(record).type;
    if (!type || type >= TYPE_LIMIT) {
        stop_at_damage(order, "it is damaged");
    } else if (type < TOOL_RECORD_ATTRIBUTES) {
        hold(order, record, is_expanded);
    } else if (type == TOOL_RECORD_FINISHED_ROUND) {
        release_until(order, order->previous_round_ns);
        order->previous_round_ns = order->latest_ns;
    } else if (!is_expanded &&
               (type == TOOL_RECORD_COMPRESSED || type == TOOL_RECORD_COMPRESSED_PADDED)) {
        begin_expansion(order, record);
    }
}

static void read_on(struct order *order)
{
    struct cursor expanded = cursor_at(buffer_bytes(&order->expanded), order->expanded_used);
    struct bytes record = cursor_record(&expanded);
    if (record.size) {
        order->expanded_used = order->expanded.size - expanded.left.size;
        take(order, record, true);
    } else if (expanded.left.size > UINT16_MAX) {
        stop_at_damage(order, "its compressed data is damaged");
    } else if (order->may_expand) {
        expand(order);
    } else if ((record = cursor_record(&order->unread)).size) {
        input_release_before(&order->recording->input, record.data);
        take(order, record, false);
    } else if (order->unread.left.size || expanded.left.size) {
        stop_at_damage(order, "it is cut short or damaged");
    } else {
        order->is_at_end = true;
    }
}

static void drop_first(struct order *order, size_t count)
{
    for (size_t i = 0; order->copies_size && i < count; i++) {
        const struct pending *pending = &order->pending.items[i];
        if (pending->is_copy) {
            order->copies_size -= pending->size + sizeof *pending;
            free((void *)pending->data);
        }
    }
    array_splice(&order->pending, 0, count, 0);
    order->ready = 0;
}

size_t order_next_batch(struct order *order)
{
    drop_first(order, order->ready);
    size_t unread_size = order->unread.left.size;
    while (!order->is_at_end &&
           (!order->ready || (order->ready < FEWEST_IN_BATCH && !order->copies_size &&
                              unread_size - order->unread.left.size < BATCH_SIZE)))
        read_on(order);
    if (order->is_at_end)
        release_until(order, UINT64_MAX);
    return order->ready;
}

static struct recorded_event *event_of(const struct order *order, const struct pending *pending)
{
    return events_of_record(&order->recording->events,
                            (struct bytes){pending->data, pending->size});
}

static bool is_aligned(const struct pending *pending)
{
    return (uintptr_t)pending->data % sizeof(uint64_t) == 0;
}

struct ordered_record order_peek(const struct order *order, size_t index)
{
    const struct pending *pending = &order->pending.items[index];
    return (struct ordered_record){is_aligned(pending) ? (const void *)pending->data : NULL,
                                   event_of(order, pending)};
}

struct ordered_record order_get(struct order *order, size_t index)
{
    const struct pending *pending = &order->pending.items[index];
    if (index + 1 < order->ready)
        perf_records_prefetch(pending[1].data, pending[1].size);
    return (struct ordered_record){is_aligned(pending)
                                       ? (const void *)pending->data
                                       : memcpy(order->aligned, pending->data, pending->size),
                                   event_of(order, pending)};
}

void order_destroy(struct order *order)
{
    if (!order)
        return;
    drop_first(order, order->pending.count);
    array_free(&order->pending);
    ZSTD_freeDStream(order->stream);
    buffer_free(&order->expanded);
    free(order);
}
