#include "linux/perf/perf_depth.h"

#include "base/units.h"

/* A deeper stack is noticed within this part of the time so far, so it can cut no more of a run. */
#define PATIENCE_SHARE 100
/* A target is busy if it gives a sample in each of these periods. */
#define BUSY_PERIOD_NS (10 * NS_PER_MS)
#define USUAL_TICK_NS (100 * NS_PER_MS)
#define LARGEST_SIZE (16 * 1024)
#define SIZE_STEP 256
#define ENOUGH_PROOFS 100
/* Each takes a second walk, and a run may never come to choose a copy. */
#define MOST_PROOFS 10000

static const struct {
    uint64_t steady_ns;
    uint32_t smallest_size;
    uint32_t percent; /* Of the deepest stack so far. */
} stages[] = {
    /* With room for the deeper calls that programs make now and then. */
    {150 * NS_PER_MS, 2048, 200},
    {2 * NS_PER_S, 768, 150},
};

void perf_depth_note_stack(struct perf_depth *depth, uint64_t needed_size, struct short_copy *copy)
{
    depth->recent_samples++;
    /* How deep a stack was is not known where the chain gave it. */
    if (!copy || !copy->is_chained)
        depth->deepest = MAX(depth->deepest, copy ? MIN(needed_size, copy->size) : needed_size);
    if (copy && needed_size == UINT64_MAX) {
        copy->has_cut = true;
        depth->cut_stacks++;
        depth->cut_size = copy->size;
    }
}

bool perf_depth_wants_trial(const struct perf_depth *depth, uint64_t needed_size)
{
    return !depth->has_chain_failed && !depth->copy_count && depth->chain_proofs < MOST_PROOFS &&
           needed_size > CHAINED_COPY_SIZE;
}

void perf_depth_note_trial(struct perf_depth *depth, bool is_same)
{
    depth->chain_proofs += is_same;
    depth->has_chain_failed |= !is_same;
}

bool perf_depth_tries_few_registers(struct perf_depth *depth)
{
    return !depth->needs_registers && !depth->copy_count && depth->register_trials++ < MOST_PROOFS;
}

void perf_depth_note_change(struct perf_depth *depth)
{
    depth->has_changed = true;
}

bool perf_depth_is_steady(struct perf_depth *depth, uint64_t time_ns)
{
    uint64_t length_ns = time_ns - depth->tick_ns;
    bool is_busy = depth->recent_samples * BUSY_PERIOD_NS >= MIN(length_ns, USUAL_TICK_NS);
    uint64_t busy_ns = is_busy ? length_ns : 0;
    depth->steady_ns = depth->has_changed || !busy_ns ? 0 : depth->steady_ns + busy_ns;
    depth->busy_ns += busy_ns;
    depth->tick_ns = time_ns;
    depth->has_changed = false;
    depth->recent_samples = 0;
    return depth->steady_ns >= stages[depth->skips_early_guess].steady_ns;
}

bool perf_depth_add_copy(struct perf_depth *depth, uint32_t usual_size)
{
    size_t count = depth->copy_count, stage = count || depth->skips_early_guess;
    bool lacks_registers =
        count && depth->copies[count - 1].has_few_registers && depth->needs_registers;
    if ((count >= COUNT_OF(stages) && !lacks_registers) ||
        depth->steady_ns < stages[stage].steady_ns)
        return false;
    uint32_t wanted = (uint32_t)MIN(depth->deepest, LARGEST_SIZE) * stages[stage].percent / 100;
    struct short_copy copy = {
        MAX((wanted + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP, stages[stage].smallest_size),
        .has_chain = depth->needs_chain};
    if (!count && !depth->has_chain_failed && !depth->needs_chain &&
        depth->chain_proofs >= ENOUGH_PROOFS)
        copy = (struct short_copy){CHAINED_COPY_SIZE, true, true};
    copy.has_few_registers = !depth->needs_registers;
    if (copy.size > LARGEST_SIZE || copy.size >= usual_size ||
        (count && perf_depth_fits(depth, 0) && copy.size >= depth->copies[0].size))
        return false;
    depth->copies[depth->copy_count++] = copy;
    return true;
}

bool perf_depth_fits(const struct perf_depth *depth, size_t index)
{
    const struct short_copy *copy = &depth->copies[index];
    return !depth->has_changed && !copy->has_cut && (copy->has_chain || !depth->needs_chain) &&
           !(copy->has_few_registers && depth->needs_registers) &&
           (copy->is_chained || depth->deepest <= copy->size / 4 * 3);
}

uint64_t perf_depth_patience_ns(const struct perf_depth *depth)
{
    return depth->busy_ns / PATIENCE_SHARE;
}

void perf_depth_tell_of_cuts(struct perf_depth *depth, struct sink *sink)
{
    if (depth->cut_stacks == depth->told_cut_stacks)
        return;
    depth->told_cut_stacks = depth->cut_stacks;
    sink_inform(sink, "short-copy", "To copy as much as possible throughout: --stack-size 64K",
                "%s of the stacks %s truncated: the target suddenly went deeper than the %s "
                "that had been enough to copy",
                units_count(depth->cut_stacks).text, depth->cut_stacks == 1 ? "is" : "are",
                units_size(depth->cut_size).text);
}
