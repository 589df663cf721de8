#include "recording/hot_code.h"

#include "base/byte_reader.h"
#include "base/id_map.h"

#define FUNCTION_LIMIT 40
#define SMALLEST_SHARE 250 /* One sample in so many. */
#define FIRST_FETCH_SAMPLES 4000
#define COLD_FUNCTION_LIMIT 1000

static struct hot_frame *frame_of(struct hot_code *hot, uint32_t id)
{
    array_extend(&hot->frames, (size_t)id + 1);
    return &hot->frames.items[id];
}

void hot_code_count(struct hot_code *hot, uint32_t innermost_frame)
{
    if (!hot->is_off)
        frame_of(hot, innermost_frame)->samples++;
    hot->samples++;
}

void hot_code_locate(struct hot_code *hot, const struct record_location *location)
{
    struct bytes chain = location->chain;
    uint64_t number;
    for (size_t i = 0; bytes_take_varint(&chain, &number); i++)
        if (i % 3 == 0)
            frame_of(hot, location->frame)->function = (uint32_t)number;
}

bool hot_code_is_due(const struct hot_code *hot)
{
    return hot->samples >= MAX(FIRST_FETCH_SAMPLES, 2 * hot->samples_at_fetch);
}

static int highest_first(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* The fewest samples with which a function is among the hot ones. */
static uint64_t threshold(const uint64_t *totals, size_t count, uint64_t samples)
{
    uint64_t least = MAX(1, samples / SMALLEST_SHARE);
    if (count <= FUNCTION_LIMIT)
        return least;
    uint64_t *sorted = memory_copy(totals, count * sizeof *totals);
    qsort(sorted, count, sizeof *sorted, highest_first);
    least = MAX(least, sorted[FUNCTION_LIMIT] + 1);
    free(sorted);
    return least;
}

void hot_code_fetch(struct hot_code *hot, struct symbolizer *symbolizer)
{
    ARRAY(uint64_t) totals = {0}; /* By function. */
    array_extend(&totals, 1);
    array_each (frame, &hot->frames) {
        array_extend(&totals, (size_t)frame->function + 1);
        totals.items[frame->function] += frame->function ? frame->samples : 0;
    }
    uint64_t least = threshold(totals.items, totals.count, hot->samples);
    /* Each sampled frame, since a function's clones are separate ranges of code. */
    for (uint32_t id = 0; id < hot->frames.count; id++)
        if (hot->frames.items[id].samples && totals.items[hot->frames.items[id].function] >= least)
            symbolizer_fetch_code(symbolizer, id);
    hot->samples_at_fetch = hot->samples;
    array_free(&totals);
}

void hot_code_fetch_last(struct hot_code *hot, struct symbolizer *symbolizer,
                         const uint32_t *frames, size_t count, bool is_for_good)
{
    struct id_map rank_of = {0};  /* By function. */
    ARRAY(uint64_t) totals = {0}; /* By rank. */
    array_extend(&totals, 1);
    for (size_t i = 0; i < count; i++) {
        const struct hot_frame *frame = frame_of(hot, frames[i]);
        if (!frame->samples)
            continue;
        uint32_t *rank = id_map_slot(&rank_of, frame->function);
        *rank = *rank ? *rank : (uint32_t)totals.count;
        array_extend(&totals, (size_t)*rank + 1);
        totals.items[*rank] += frame->samples;
    }
    uint64_t hot_least = threshold(totals.items, totals.count, hot->samples);
    bool keeps_cold = is_for_good && hot->cold_functions < COLD_FUNCTION_LIMIT;
    uint64_t least = keeps_cold ? threshold(totals.items, totals.count, 0) : hot_least;
    array_each (total, &totals)
        hot->cold_functions += *total >= least && *total < hot_least;
    for (size_t i = 0; i < count; i++) {
        const struct hot_frame *frame = frame_of(hot, frames[i]);
        if (frame->samples && totals.items[id_map_get(&rank_of, frame->function)] >= least)
            symbolizer_fetch_code(symbolizer, frames[i]);
    }
    array_free(&totals);
    id_map_free(&rank_of);
}

void hot_code_free(struct hot_code *hot)
{
    array_free(&hot->frames);
}
