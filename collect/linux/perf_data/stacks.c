#include "linux/perf_data/replay_state.h"

#include "linux/perf/call_records.h"
#include "linux/perf/perf_skid.h"

#define USUAL_CHAIN_LIMIT 127

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Equal for two addresses in one function; 0 without the kernel's symbols. */
static uint64_t kernel_function_of(struct replay *replay, uint64_t address)
{
    struct frame_key key = kernel_frame_key(&replay->kernel, address);
    if (!key.module || replay->kernel.problem || !replay->kernel.symbols.size)
        return 0;
    if (!replay->kernel_functions.count) {
        for (const char *line = buffer_string(&replay->kernel.symbols); line;
             line = strchr(line + 1, '\n'))
            array_push(&replay->kernel_functions, strtoull(line, NULL, 16));
        array_sort(&replay->kernel_functions, compare_addresses);
    }
    return count_leading(start, replay->kernel_functions.items, replay->kernel_functions.count,
                         *start <= key.offset);
}

/* A NULL `space` is the kernel's. */
static uint64_t function_of(struct replay *replay, const struct address_space *space,
                            uint64_t address)
{
    return space ? skid_function_of(space, address) : kernel_function_of(replay, address);
}

struct chain {
    uint64_t leaf;
    const uint64_t *addresses; /* The first is the one that `leaf` stands for. */
    size_t length;             /* 0 if the leaf's callers are not known. */
};

/* A chain starts with where the interrupt came, which may be in another function than a precise
 * sample's own address. */
static struct chain fit_chain(struct replay *replay, const struct address_space *space,
                              struct skid skid, struct chain chain)
{
    if (!skid.interrupt_address)
        return chain;
    replay->capture.skid.samples++;
    uint64_t function = function_of(replay, space, chain.leaf);
    if (!function && !function_of(replay, space, skid.interrupt_address))
        return chain;
    for (size_t i = 0; function && i < MIN(chain.length, SKID_DEPTH); i++)
        if (function_of(replay, space, chain.addresses[i] - (i > 0)) == function)
            return (struct chain){chain.leaf, chain.addresses + i, chain.length - i};
    if (skid.keeps_address)
        return (struct chain){chain.leaf};
    replay->capture.skid.moved_samples++;
    return (struct chain){skid.interrupt_address, chain.addresses, chain.length};
}

/* False if the callers are not known. */
static bool add_kernel_frames(struct replay *replay, const struct perf_record *record,
                              struct skid skid)
{
    struct chain chain = {record->address, record->kernel_chain, record->kernel_chain_length};
    chain = fit_chain(replay, NULL, skid, chain);
    for (size_t i = 0; i < MAX(chain.length, 1); i++) {
        uint64_t address = i ? chain.addresses[i] - 1 : chain.leaf;
        array_push(&replay->frames,
                   (struct call_frame){kernel_frame_key(&replay->kernel, address)});
    }
    return chain.length || !record->kernel_chain_length;
}

static enum stack_end add_user_chain(call_frames *frames, const struct address_space *space,
                                     const struct perf_event_attr *attr,
                                     const struct perf_record *record, struct chain chain)
{
    array_push(frames, (struct call_frame){
                           frame_key_in(address_space_find(space, chain.leaf), chain.leaf)});
    if (!chain.length)
        return STACK_SKID;
    size_t length = 1;
    for (; length < chain.length; length++) {
        uint64_t call = chain.addresses[length] - 1;
        const struct mapping *mapping = address_space_find(space, call);
        if (!mapping)
            break;
        array_push(frames, (struct call_frame){frame_key_in(mapping, call)});
    }
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : USUAL_CHAIN_LIMIT;
    /* Some runtimes end the chain with a return address of 0. */
    if (length == 1 || (length < chain.length && chain.addresses[length]))
        return STACK_BROKEN_CHAIN;
    size_t left_out = record->user_chain_length - chain.length;
    return left_out + length + record->kernel_chain_length == limit ? STACK_TOO_DEEP : STACK_WHOLE;
}

static enum stack_end add_user_frames(struct replay *replay, struct thread *thread,
                                      const struct perf_event_attr *attr,
                                      const struct perf_record *record, uint64_t address,
                                      struct skid skid)
{
    struct captured captured = {.user_address = address, .skid = skid, .callers = replay->callers};
    struct snapshot snapshot;
    if (stacks_have_copies(attr) &&
        capture_read_snapshot(&snapshot, replay->recording->architecture, attr, record))
        captured.snapshot = &snapshot;
    if (captured.snapshot || !record->user_chain_length)
        return capture_unwind_user(&replay->capture, thread, &captured, replay->samples->now_ns,
                                   &replay->frames)
            .end;
    if (!address && !address_space_find(&thread->process->space, record->user_chain[0]))
        return STACK_WHOLE;
    const struct address_space *space = &thread->process->space;
    struct chain chain = {address ? address : record->user_chain[0], record->user_chain,
                          record->user_chain_length};
    return add_user_chain(&replay->frames, space, attr, record,
                          fit_chain(replay, space, skid, chain));
}

static enum stack_end add_user_stack(struct replay *replay, struct thread *thread,
                                     const struct perf_event_attr *attr,
                                     const struct perf_record *record, uint64_t address,
                                     struct skid skid)
{
    const struct address_space *space = &thread->process->space;
    size_t innermost = replay->frames.count;
    uint64_t moved_samples = replay->capture.skid.moved_samples;
    enum stack_end end = add_user_frames(replay, thread, attr, record, address, skid);
    if (!call_records_are_in(attr))
        return end;
    if (stacks_have_copies(attr) && record->registers)
        return call_records_complete(&replay->frames, innermost, end, space, attr, record);
    if (call_records_replace_chain(&replay->frames, innermost, &end, space, attr, record))
        replay->capture.skid.moved_samples = moved_samples;
    return end;
}

uint32_t stacks_record(struct replay *replay, struct thread *thread,
                       const struct perf_event_attr *attr, uint16_t misc,
                       const struct perf_record *record)
{
    replay->frames.count = 0;
    enum stack_end end = STACK_WHOLE;
    uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct skid skid = perf_skid_of(attr, misc, record);
    if (mode == PERF_RECORD_MISC_KERNEL) {
        end = add_kernel_frames(replay, record, skid)
                  ? add_user_stack(replay, thread, attr, record, 0, (struct skid){0})
                  : STACK_SKID;
    } else if (mode == PERF_RECORD_MISC_USER) {
        end = add_user_stack(replay, thread, attr, record, record->address, skid);
    } else {
        /* In a hypervisor or a guest. */
        array_push(&replay->frames, (struct call_frame){0});
    }
    return capture_record_stack(&replay->capture, call_stack_of(&replay->frames, end));
}
