#include "profile/store/samples.h"

static uint32_t pack_weight(uint64_t weight)
{
    if (weight < SAMPLE_COARSE_WEIGHT)
        return (uint32_t)weight;
    return SAMPLE_COARSE_WEIGHT | (uint32_t)MIN(weight >> 16, SAMPLE_COARSE_WEIGHT - 1);
}

void time_index_add(struct time_index *index, size_t position, struct span span)
{
    if (position % TIME_BLOCK_SIZE == 0)
        array_push(&index->blocks, span);
    *array_last(&index->blocks) = span_around(*array_last(&index->blocks), span);
}

void samples_add(struct samples *samples, uint64_t time_ns, uint32_t thread, uint32_t stack,
                 uint64_t weight)
{
    struct sample sample = {time_ns >> SAMPLE_TIME_SHIFT << SAMPLE_THREAD_BITS | thread, stack,
                            pack_weight(weight)};
    uint64_t kept_ns = sample_time_ns(&sample);
    time_index_add(&samples->index, samples->all.count, (struct span){kept_ns, kept_ns + 1});
    array_push(&samples->all, sample);
    tally_add(&samples->total, (struct tally){sample_weight(&sample), 1});
}

void samples_free(struct samples *samples)
{
    array_free(&samples->all);
    array_free(&samples->index.blocks);
}
