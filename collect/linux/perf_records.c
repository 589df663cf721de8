#include "linux/perf_records.h"

#include <sys/mman.h>

#define WORD sizeof(uint64_t)
#define TRAILER_FIELDS                                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

struct words {
    const uint64_t *next;
    size_t left;
    bool ran_out;
};

static const uint64_t *take_many(struct words *words, uint64_t count)
{
    if (count > words->left) {
        *words = (struct words){.ran_out = true};
        return NULL;
    }
    const uint64_t *taken = words->next;
    if (count)
        words->next += count;
    words->left -= count;
    return taken;
}

static uint64_t take(struct words *words)
{
    const uint64_t *word = take_many(words, 1);
    return word ? *word : 0;
}

static void take_pair(struct words *words, uint32_t *first, uint32_t *second)
{
    uint64_t word = take(words);
    *first = (uint32_t)word;
    *second = (uint32_t)(word >> 32);
}

/* The rest of the record's body. */
static const char *take_string(struct words *words)
{
    words->ran_out |= !words->left || !memchr(words->next, '\0', words->left * WORD);
    return words->ran_out ? "" : (const char *)words->next;
}

size_t perf_records_time_offset(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_SAMPLE ? 4 * WORD : header->size - 3 * WORD;
}

uint64_t perf_records_event_id(const struct perf_event_header *header)
{
    const uint64_t *words = (const uint64_t *)header;
    return words[header->type == PERF_RECORD_SAMPLE ? 1 : header->size / WORD - 1];
}

static void take_origin(struct words *words, uint64_t fields, struct perf_record *record)
{
    uint32_t reserved;
    if (fields & PERF_SAMPLE_TID)
        take_pair(words, &record->pid, &record->tid);
    if (fields & PERF_SAMPLE_TIME)
        record->time_ns = take(words);
    if (fields & PERF_SAMPLE_ADDR)
        take(words);
    if (fields & PERF_SAMPLE_ID)
        record->event_id = take(words);
    if (fields & PERF_SAMPLE_STREAM_ID)
        record->stream_id = take(words);
    if (fields & PERF_SAMPLE_CPU)
        take_pair(words, &record->cpu, &reserved);
}

/* A marker opens each part. Those of hypervisors and guests are left out. */
static void take_chain(struct words *words, struct perf_record *record)
{
    uint64_t count = take(words);
    const uint64_t *chain = take_many(words, count);
    for (size_t start = 0, end; chain && start < count; start = end) {
        for (end = start + 1; end < count && chain[end] < (uint64_t)PERF_CONTEXT_MAX;)
            end++;
        if (chain[start] == (uint64_t)PERF_CONTEXT_KERNEL) {
            record->kernel_chain = chain + start + 1;
            record->kernel_chain_length = end - start - 1;
        } else if (chain[start] == (uint64_t)PERF_CONTEXT_USER) {
            record->user_chain = chain + start + 1;
            record->user_chain_length = end - start - 1;
        }
    }
}

static void take_sample(struct words *words, const struct perf_layout *layout,
                        struct perf_record *record)
{
    uint64_t fields = layout->sample_type;
    if (fields & PERF_SAMPLE_IDENTIFIER)
        record->event_id = take(words);
    if (fields & PERF_SAMPLE_IP)
        record->address = take(words);
    take_origin(words, fields, record);
    if (fields & PERF_SAMPLE_PERIOD)
        record->period = take(words);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        take_chain(words, record);
    if (fields & PERF_SAMPLE_REGS_USER && (record->register_abi = take(words)))
        record->registers =
            take_many(words, (uint64_t)__builtin_popcountll(layout->user_register_mask));
    uint64_t size = fields & PERF_SAMPLE_STACK_USER ? take(words) : 0;
    if (size) {
        const uint8_t *stack = (const uint8_t *)take_many(words, size / WORD);
        uint64_t copied = take(words);
        record->stack = (struct bytes){stack, MIN(copied, size / WORD * WORD)};
    }
}

static void take_mapping(struct words *words, struct perf_record *record)
{
    struct procfs_mapping *mapping = &record->mapping;
    uint32_t protection, flags;
    take_pair(words, &record->pid, &record->tid);
    mapping->start = take(words);
    mapping->end = mapping->start + take(words);
    mapping->file_offset = take(words);
    take(words);
    mapping->inode = take(words);
    take(words);
    take_pair(words, &protection, &flags);
    mapping->is_executable = protection & PROT_EXEC;
    mapping->path = take_string(words);
}

static void take_body(struct words *words, uint32_t type, struct perf_record *record)
{
    switch (type) {
    case PERF_RECORD_MMAP2:
        take_mapping(words, record);
        break;
    case PERF_RECORD_COMM:
        take_pair(words, &record->pid, &record->tid);
        record->name = take_string(words);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_pair(words, &record->pid, &record->parent_pid);
        take_pair(words, &record->tid, &record->parent_tid);
        break;
    case PERF_RECORD_LOST:
        take(words);
        record->lost = take(words);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = take(words);
        break;
    default:
        break;
    }
}

bool perf_records_parse(const struct perf_event_header *header, const struct perf_layout *layout,
                        struct perf_record *record)
{
    *record = (struct perf_record){0};
    if (header->size < sizeof *header)
        return false;
    struct words words = {(const uint64_t *)(header + 1), header->size / WORD - 1};
    if (header->type == PERF_RECORD_SAMPLE) {
        take_sample(&words, layout, record);
        return !words.ran_out;
    }
    uint64_t fields = layout->sample_type & TRAILER_FIELDS;
    size_t trailer_length = (size_t)__builtin_popcountll(fields);
    if (trailer_length > words.left)
        return false;
    words.left -= trailer_length;
    struct words trailer = {words.next + words.left, trailer_length};
    take_origin(&trailer, fields, record);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        record->event_id = take(&trailer);
    take_body(&words, header->type, record);
    return !words.ran_out;
}
