#include "linux/perf_data/stacks.h"

#define USUAL_CHAIN_LIMIT 127

bool stacks_have_copies(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_STACK_USER && attr->sample_type & PERF_SAMPLE_REGS_USER;
}

bool stacks_have_user_chains(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_CALLCHAIN && !attr->exclude_callchain_user;
}

/* A chain starts with where the interrupt came, which a precise sample's own address improves on.
 */
static void add_kernel_places(struct replay *replay, const struct perf_record *record)
{
    struct capture *capture = &replay->capture;
    array_push(&capture->places, kernel_place(&replay->kernel, record->address));
    for (size_t i = 1; i < record->kernel_chain_length; i++)
        array_push(&capture->places, kernel_place(&replay->kernel, record->kernel_chain[i] - 1));
}

static void add_user_chain(struct capture *capture, const struct address_space *space,
                           const struct perf_event_attr *attr, const struct perf_record *record,
                           uint64_t address)
{
    capture_add_place(capture, address_space_find(space, address), address);
    size_t length = 1;
    for (; length < record->user_chain_length; length++) {
        uint64_t call = record->user_chain[length] - 1;
        const struct mapping *mapping = address_space_find(space, call);
        if (!mapping)
            break;
        capture_add_place(capture, mapping, call);
    }
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : USUAL_CHAIN_LIMIT;
    /* Some runtimes end the chain with a return address of 0. */
    if (length == 1 || (length < record->user_chain_length && record->user_chain[length]))
        capture->end = STACK_BROKEN_CHAIN;
    else if (length + record->kernel_chain_length == limit)
        capture->end = STACK_TOO_DEEP;
}

static void add_user_places(struct replay *replay, struct thread *thread,
                            const struct perf_event_attr *attr, const struct perf_record *record,
                            uint64_t address)
{
    struct capture *capture = &replay->capture;
    struct captured captured = {.kernel_count = capture->places.count, .user_address = address};
    struct snapshot snapshot = {.stack = record->stack,
                                .frame_pointer_chain = record->user_chain,
                                .frame_pointer_chain_length = record->user_chain_length};
    if (stacks_have_copies(attr) && record->registers &&
        snapshot_from_recorded_perf(&snapshot, replay->recording->architecture,
                                    record->register_abi, attr->sample_regs_user,
                                    record->registers))
        captured.snapshot = &snapshot;
    if (captured.snapshot || !record->user_chain_length)
        capture_add_user_places(capture, thread, &captured, replay->now_ns);
    else if (address || address_space_find(&thread->process->space, record->user_chain[0]))
        add_user_chain(capture, &thread->process->space, attr, record,
                       address ? address : record->user_chain[0]);
}

uint32_t stacks_record(struct replay *replay, struct thread *thread,
                       const struct perf_event_attr *attr, uint16_t misc,
                       const struct perf_record *record)
{
    struct capture *capture = &replay->capture;
    capture->places.count = 0;
    capture->end = STACK_WHOLE;
    uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_KERNEL) {
        add_kernel_places(replay, record);
        add_user_places(replay, thread, attr, record, 0);
    } else if (mode == PERF_RECORD_MISC_USER) {
        add_user_places(replay, thread, attr, record, record->address);
    } else {
        /* In a hypervisor or a guest. */
        capture_add_place(capture, NULL, 0);
    }
    return capture_record_stack(capture);
}
