#include "profile/store/profile.h"

#include "base/units.h"

/* So many samples ahead, the memory of a stack is asked for. */
#define LOOKAHEAD 24

/* A slice holds about this many samples of a busy thread. */
#define SAMPLES_PER_SLICE 10
#define MOST_SLICES 100000

void sums_add_samples(struct sums *sums, const struct sample *samples, size_t count, uint64_t sign)
{
    for (size_t i = 0; i < count; i++) {
        sample_prefetch_ahead(&samples[i]);
        sparse_tallies_prefetch(&sums->by_stack, samples[MIN(i + LOOKAHEAD, count - 1)].stack);
        sums_add(sums, sample_thread(&samples[i]), samples[i].stack,
                 (struct tally){sign * sample_weight(&samples[i]), sign});
    }
}

void slices_cover(struct slices *slices, struct span span, uint32_t rate_hz)
{
    if (!slices->slice_ns)
        slices->slice_ns = SAMPLES_PER_SLICE * NS_PER_S / MIN(MAX(rate_hz, 100), 1000);
    slices->from_ns = span.from_ns;
    for (; span_length(span) / slices->slice_ns >= MOST_SLICES; slices->slice_ns *= 2) {
        uint64_t *weights = slices->weights.items;
        size_t count = slices->weights.count;
        for (size_t i = 0; i < count; i += 2)
            weights[i / 2] = weights[i] + (i + 1 < count ? weights[i + 1] : 0);
        slices->weights.count = (count + 1) / 2;
    }
    array_extend(&slices->weights, span_length(span) / slices->slice_ns + 1);
}

void slices_add_samples(struct slices *slices, const struct sample *samples, size_t count)
{
    struct ruler ruler = {slices->from_ns, slices->slice_ns};
    /* Added up here, or each sample would wait for the store of the one before it. */
    uint64_t weight = 0;
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        sample_prefetch_ahead(sample);
        size_t before = ruler.step;
        if (ruler_step_of(&ruler, sample_time_ns(sample)) != before) {
            slices->weights.items[before] += weight;
            weight = 0;
        }
        weight += sample_weight(sample);
    }
    slices->weights.items[ruler.step] += weight;
}

static void add_up_samples(struct running_sums *running, const struct samples *samples, size_t end)
{
    const struct sample *first = &samples->all.items[running->samples_seen];
    sums_add_samples(&running->sums, first, end - running->samples_seen, 1);
    slices_add_samples(&running->slices, first, end - running->samples_seen);
    running->samples_seen = end;
}

static void end_group(struct running_sums *running, const struct samples *samples)
{
    const struct sums *sums = &running->sums;
    struct sample_groups *groups = &running->groups;
    size_t first = groups->list.count * SAMPLE_GROUP_SIZE;
    if (first + SAMPLE_GROUP_SIZE != running->samples_seen ||
        sums->by_thread.count > SAMPLE_GROUP_SIZE)
        return;
    struct sample_group group = {{SPAN_OPEN, 0}, groups->weights.count};
    array_extend(&groups->covered, sums->by_thread.count);
    for (size_t thread = 0; thread < sums->by_thread.count; thread++) {
        uint64_t weight = sums->by_thread.items[thread].weight - groups->covered.items[thread];
        if (weight >> (64 - SAMPLE_THREAD_BITS))
            return;
        if (weight)
            array_push(&groups->weights, weight << SAMPLE_THREAD_BITS | thread);
        groups->covered.items[thread] += weight;
    }
    for (size_t at = first; at < first + SAMPLE_GROUP_SIZE; at += TIME_BLOCK_SIZE)
        group.span = span_around(group.span, samples->index.blocks.items[at / TIME_BLOCK_SIZE]);
    group.end = groups->weights.count;
    array_push(&groups->list, group);
}

static void add_by_place(struct running_sums *running, const struct profile *profile, uint32_t id,
                         struct tally tally)
{
    const struct stack *stack = &profile->stacks.items[id];
    running->by_frame.items[stack->frame].all += tally.weight;
    running->by_frame.items[stack->frame].under_language += stack->has_language ? tally.weight : 0;
    running->unread_samples += stack->unread ? tally.count : 0;
    running->late_samples += stack->unread == STACK_LANGUAGE_LATE ? tally.count : 0;
    if (!stack->cut || !tally.count)
        return;
    running->truncated_samples += tally.count;
    uint32_t *number = id_map_slot(&running->cut_numbers, stack->cut);
    if (!*number) {
        array_push(&running->cuts, (struct cut_weight){id});
        *number = (uint32_t)running->cuts.count;
    }
    running->cuts.items[*number - 1].weight += tally.weight;
}

/* From the samples since the `first`, or afresh from the stacks if those are fewer. */
static void add_up_places(struct running_sums *running, const struct profile *profile,
                          const struct samples *samples, size_t first)
{
    const struct sparse_tallies *stacks = &running->sums.by_stack;
    bool is_afresh = samples->all.count - first > stacks->rows.count;
    if (is_afresh) {
        running->by_frame.count = running->cuts.count = 0;
        running->truncated_samples = running->unread_samples = running->late_samples = 0;
        id_map_clear(&running->cut_numbers);
    }
    array_extend(&running->by_frame, profile->frames.count);
    for (size_t row = 0; is_afresh && row < stacks->rows.count; row++)
        add_by_place(running, profile, stacks->ids.items[row], stacks->rows.items[row]);
    for (size_t i = first; !is_afresh && i < samples->all.count; i++)
        add_by_place(running, profile, samples->all.items[i].stack,
                     (struct tally){sample_weight(&samples->all.items[i]), 1});
}

const struct running_sums *profile_sums(const struct profile *profile, size_t event)
{
    const struct samples *samples = &profile->events.items[event].samples;
    struct running_sums *running = profile->events.items[event].running;
    size_t first = running->samples_seen;
    array_extend(&running->sums.by_thread, profile->threads.count);
    if (samples->all.count) {
        sparse_tallies_expect(&running->sums.by_stack, samples->all.count - first,
                              profile->stacks.count);
        slices_cover(&running->slices, (struct span){0, profile->now_ns + SAMPLE_TICK_NS},
                     profile->run.rate_hz);
    }
    while (running->samples_seen < samples->all.count) {
        size_t group_end = (running->samples_seen / SAMPLE_GROUP_SIZE + 1) * SAMPLE_GROUP_SIZE;
        add_up_samples(running, samples, MIN(group_end, samples->all.count));
        if (running->samples_seen == group_end)
            end_group(running, samples);
    }
    add_up_places(running, profile, samples, first);
    return running;
}

void sums_free(struct sums *sums)
{
    sparse_tallies_free(&sums->by_stack);
    array_free(&sums->by_thread);
}

void running_sums_destroy(struct running_sums *running)
{
    sums_free(&running->sums);
    array_free(&running->slices.weights);
    array_free(&running->groups.list);
    array_free(&running->groups.weights);
    array_free(&running->groups.covered);
    array_free(&running->by_frame);
    array_free(&running->cuts);
    id_map_free(&running->cut_numbers);
    free(running);
}
