/* Reads the records that perf events write. The results point into the record, which must be
 * aligned to 8 bytes and as long as its header says; nothing else in it is trusted. Pure
 * functions. */
#pragma once

#include "abi/perf_event.h"
#include "files/procfs.h"

/* Every event of ours has these, so that any record's time and source are in a fixed place. */
#define PERF_RECORDS_COMMON_FIELDS                                                                 \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/* The counts that a sample carries, of its own event or of each in its group. */
struct perf_readings {
    const uint64_t *values;
    size_t count;
    size_t stride;
    size_t id_distance; /* From a value to its event's id; 0 where there is none. */
};

/* One of the CPU's records of the latest branches. */
struct perf_branch {
    uint64_t from;
    uint64_t to;
    uint64_t flags; /* The bit fields of struct perf_branch_entry. */
};

/* What the CPU measured of the sampled instruction, in cycles. Only PERF_SAMPLE_WEIGHT_STRUCT has
 * the last two. */
struct perf_weight {
    uint64_t value;  /* PERF_SAMPLE_WEIGHT, or var1_dw: the latency of a load. */
    uint16_t second; /* var2_w: the latency of the instruction. */
    uint16_t third;  /* var3_w */
};

struct perf_record {
    uint64_t time_ns;
    uint32_t pid; /* In FORK, EXIT, COMM and MMAP2, the task that the record is about. */
    uint32_t tid;
    uint32_t cpu;

    /* SAMPLE */
    uint64_t address;
    uint64_t period;
    struct perf_readings readings;
    const uint64_t *kernel_chain;
    size_t kernel_chain_length;
    const uint64_t *user_chain;
    size_t user_chain_length;
    uint64_t register_abi;
    const uint64_t *registers;
    struct bytes stack;
    const struct perf_branch *branches; /* The latest comes first. */
    size_t branch_count;
    uint64_t data_address, data_page_size;
    struct perf_weight weight;
    uint64_t data_source; /* The bits of union perf_mem_data_src. */
    /* Those of sample_regs_intr. In a precise sample the kernel fills them from the CPU's record
     * of the event, while `registers` and `stack` may be those of the later interrupt. */
    uint64_t interrupt_register_abi;
    const uint64_t *interrupt_registers;

    uint32_t parent_pid; /* FORK */
    uint32_t parent_tid;
    const char *name;              /* COMM */
    struct procfs_mapping mapping; /* MMAP, MMAP2, and KSYMBOL with its name for a path */
    uint64_t inode_generation;     /* MMAP2 has either this and the inode, or a build id. */
    struct bytes build_id;
    uint64_t lost; /* LOST and LOST_SAMPLES */
};

/* Whether an event's samples tell who called their user code: by a copy of the stack, by frame
 * pointers, or by the CPU's record of calls. */
static inline bool stacks_have_copies(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_STACK_USER && attr->sample_type & PERF_SAMPLE_REGS_USER;
}

static inline bool stacks_have_user_chains(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_CALLCHAIN && !attr->exclude_callchain_user;
}

static inline bool call_records_are_in(const struct perf_event_attr *attr)
{
    return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
           attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

/* These two are for events with the common fields, and no others before the period. */
size_t perf_records_time_offset(const struct perf_event_header *header);
/* Of the event that was opened, not of a copy that a thread inherited. */
uint64_t perf_records_event_id(const struct perf_event_header *header);

/* For any event: where its records of this type and size have PERF_SAMPLE_TIME or PERF_SAMPLE_ID.
 * 0 if they lack it. */
size_t perf_records_field_offset(struct perf_event_header header,
                                 const struct perf_event_attr *attr, uint64_t field);

/* Starts to load what parsing and unwinding read first: the fields and the innermost frames, and
 * the last word, which says how much of the stack was copied. Unless it is inlined at once, gcc
 * takes it for a function without effect, and drops the call. */
static inline __attribute__((always_inline)) void perf_records_prefetch(const uint8_t *record,
                                                                        size_t size)
{
    for (size_t at = 0; at < size && at < 1024; at += 64)
        __builtin_prefetch(record + at);
    __builtin_prefetch(record + size - 1);
}

/* False for a record that is shorter than its fields. */
bool perf_records_parse(const struct perf_event_header *header, const struct perf_event_attr *attr,
                        struct perf_record *record);
