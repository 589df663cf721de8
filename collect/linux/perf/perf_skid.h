/* Tells precise samples from others, live and in a recording. Pure. */
#pragma once

#include "abi/perf_records.h"
#include "unwind/skid.h"

#define PERF_INSTRUCTION_FIELDS                                                                    \
    (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)

/* IBS is precise without being asked, and has a type of its own. */
static inline bool perf_skid_is_possible(const struct perf_event_attr *attr)
{
    return attr->type >= PERF_TYPE_MAX || (attr->precise_ip && attr->type != PERF_TYPE_SOFTWARE);
}

/* Whether a walk of the copy is all that the event's stacks need. */
static inline bool perf_skid_is_plain(const struct perf_event_attr *attr)
{
    return !perf_skid_is_possible(attr) && !(attr->sample_type & PERF_SAMPLE_BRANCH_STACK);
}

/* Of the part of the sample that its own address is in. */
static inline struct skid perf_skid_of(const struct perf_event_attr *attr, uint16_t misc,
                                       const struct perf_record *record)
{
    bool is_user = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
    size_t length = is_user ? record->user_chain_length : record->kernel_chain_length;
    if (!perf_skid_is_possible(attr) || !(attr->precise_ip || misc & PERF_RECORD_MISC_EXACT_IP))
        return (struct skid){0};
    return (struct skid){true, attr->sample_type & PERF_INSTRUCTION_FIELDS,
                         length ? *(is_user ? record->user_chain : record->kernel_chain) : 0};
}
