#include "abi/perf_records.h"

#include "base/byte_reader.h"

#define WORD sizeof(uint64_t)
#define TRAILER_FIELDS                                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |                 \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
/* Newer than some systems' headers. */
#define FORMAT_LOST (1U << 4)
#define BRANCH_HARDWARE_INDEX (1U << 17)
#define BRANCH_COUNTERS (1U << 19)
#define SAMPLE_WEIGHT_STRUCT (1U << 24)
#define MISC_MMAP_BUILD_ID (1U << 14)
#define MMAP_BUILD_ID_LIMIT 20

/* Records are made of aligned words. */
static inline const uint64_t *take_many(struct cursor *words, uint64_t count)
{
    return (const uint64_t *)cursor_take(words, MIN(count, UINT32_MAX) * WORD).data;
}

static inline uint64_t take(struct cursor *words)
{
    const uint64_t *word = take_many(words, 1);
    return word ? *word : 0;
}

static void take_pair(struct cursor *words, uint32_t *first, uint32_t *second)
{
    uint64_t word = take(words);
    *first = (uint32_t)word;
    *second = (uint32_t)(word >> 32);
}

/* The rest of the record's body. */
static const char *take_string(struct cursor *words)
{
    const char *text = bytes_string_at(words->left, 0);
    words->ran_out |= !text;
    return text ? text : "";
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

static size_t count_bits(uint64_t bits)
{
    return (size_t)__builtin_popcountll(bits);
}

size_t perf_records_field_offset(struct perf_event_header header,
                                 const struct perf_event_attr *attr, uint64_t field)
{
    uint64_t fields = attr->sample_type;
    bool is_sample = header.type == PERF_RECORD_SAMPLE;
    if (field == PERF_SAMPLE_ID && fields & PERF_SAMPLE_IDENTIFIER)
        field = PERF_SAMPLE_IDENTIFIER;
    if (!(fields & field) || !(is_sample || attr->sample_id_all))
        return 0;
    /* A sample starts with the identifier and a trailer ends with it. Up to the id, the other
     * fields come in the order of their bits. */
    uint64_t earlier = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    earlier &= field - 1;
    size_t length = header.size / WORD, index;
    if (field == PERF_SAMPLE_IDENTIFIER)
        index = is_sample ? 1 : length - 1;
    else if (is_sample)
        index = 1 + count_bits(fields & (earlier | PERF_SAMPLE_IDENTIFIER));
    else
        index = length - count_bits(fields & TRAILER_FIELDS & ~earlier);
    return index < length ? index * WORD : 0;
}

static void take_origin(struct cursor *words, uint64_t fields, struct perf_record *record)
{
    uint32_t reserved;
    if (fields & PERF_SAMPLE_TID)
        take_pair(words, &record->pid, &record->tid);
    if (fields & PERF_SAMPLE_TIME)
        record->time_ns = take(words);
    if (fields & PERF_SAMPLE_ADDR)
        record->data_address = take(words);
    if (fields & PERF_SAMPLE_ID)
        take(words);
    if (fields & PERF_SAMPLE_STREAM_ID)
        take(words);
    if (fields & PERF_SAMPLE_CPU)
        take_pair(words, &record->cpu, &reserved);
}

/* A marker opens each part. Those of hypervisors and guests are left out. */
static void take_chain(struct cursor *words, struct perf_record *record)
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

static void take_readings(struct cursor *words, uint64_t format, struct perf_readings *readings)
{
    size_t times =
        count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    size_t stride = 1 + count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST));
    uint64_t count = 1;
    if (format & PERF_FORMAT_GROUP) {
        count = take(words);
        take_many(words, times);
        times = 0;
    }
    const uint64_t *values = take_many(words, MIN(count, UINT16_MAX) * stride + times);
    *readings =
        (struct perf_readings){values, count, stride, format & PERF_FORMAT_ID ? 1 + times : 0};
}

static void skip_raw_data(struct cursor *words)
{
    /* Half of the first word is the size, and the other half is data already. */
    uint32_t size, first;
    take_pair(words, &size, &first);
    take_many(words, ((uint64_t)size + sizeof size - 1) / WORD);
}

static void take_branches(struct cursor *words, uint64_t kinds, struct perf_record *record)
{
    uint64_t claimed = take(words), count = MIN(claimed, UINT16_MAX);
    if (kinds & BRANCH_HARDWARE_INDEX)
        take(words);
    record->branches =
        (const struct perf_branch *)take_many(words, count * sizeof *record->branches / WORD);
    record->branch_count = count;
    if (kinds & BRANCH_COUNTERS)
        take_many(words, count);
}

/* The fields that follow the copied stack. */
static void take_measurements(struct cursor *words, const struct perf_event_attr *attr,
                              struct perf_record *record)
{
    uint64_t fields = attr->sample_type;
    if (fields & SAMPLE_WEIGHT_STRUCT) {
        uint64_t word = take(words);
        record->weight =
            (struct perf_weight){(uint32_t)word, (uint16_t)(word >> 32), (uint16_t)(word >> 48)};
    } else if (fields & PERF_SAMPLE_WEIGHT) {
        record->weight.value = take(words);
    }
    if (fields & PERF_SAMPLE_DATA_SRC)
        record->data_source = take(words);
    if (fields & PERF_SAMPLE_TRANSACTION)
        take(words);
    if (fields & PERF_SAMPLE_REGS_INTR && (record->interrupt_register_abi = take(words)))
        record->interrupt_registers = take_many(words, count_bits(attr->sample_regs_intr));
    if (!(fields & PERF_SAMPLE_DATA_PAGE_SIZE))
        return;
    take_many(words, count_bits(fields & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP)));
    record->data_page_size = take(words);
}

static void take_sample(struct cursor *words, const struct perf_event_attr *attr,
                        struct perf_record *record)
{
    uint64_t fields = attr->sample_type;
    if (fields & PERF_SAMPLE_IDENTIFIER)
        take(words);
    if (fields & PERF_SAMPLE_IP)
        record->address = take(words);
    take_origin(words, fields, record);
    if (fields & PERF_SAMPLE_PERIOD)
        record->period = take(words);
    if (fields & PERF_SAMPLE_READ)
        take_readings(words, attr->read_format, &record->readings);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        take_chain(words, record);
    if (fields & PERF_SAMPLE_RAW)
        skip_raw_data(words);
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        take_branches(words, attr->branch_sample_type, record);
    if (fields & PERF_SAMPLE_REGS_USER && (record->register_abi = take(words)))
        record->registers = take_many(words, count_bits(attr->sample_regs_user));
    uint64_t size = fields & PERF_SAMPLE_STACK_USER ? take(words) : 0;
    if (size) {
        const uint8_t *stack = (const uint8_t *)take_many(words, size / WORD);
        uint64_t copied = take(words);
        record->stack = (struct bytes){stack, MIN(copied, size / WORD * WORD)};
    }
    take_measurements(words, attr, record);
}

static void take_file_identity(struct cursor *words, uint16_t misc, struct perf_record *record)
{
    const uint64_t *identity = take_many(words, 4);
    if (identity && misc & MISC_MMAP_BUILD_ID) {
        const uint8_t *bytes = (const uint8_t *)identity;
        record->build_id = (struct bytes){bytes + 4, MIN(bytes[0], MMAP_BUILD_ID_LIMIT)};
    } else if (identity) {
        record->mapping.device = identity[0];
        record->mapping.inode = identity[1];
        record->inode_generation = identity[2];
        record->mapping.inode_generation = (uint32_t)identity[2];
    }
}

static void take_mapping(struct cursor *words, const struct perf_event_header *header,
                         struct perf_record *record)
{
    struct procfs_mapping *mapping = &record->mapping;
    take_pair(words, &record->pid, &record->tid);
    mapping->start = take(words);
    mapping->end = mapping->start + take(words);
    mapping->file_offset = take(words);
    if (header->type == PERF_RECORD_MMAP2)
        take_file_identity(words, header->misc, record);
    mapping->is_executable = !(header->misc & PERF_RECORD_MISC_MMAP_DATA);
    mapping->path = take_string(words);
}

static void take_kernel_symbol(struct cursor *words, struct procfs_mapping *mapping)
{
    uint32_t size, type_and_flags;
    mapping->start = take(words);
    take_pair(words, &size, &type_and_flags);
    mapping->end = mapping->start + size;
    mapping->is_executable = !(type_and_flags >> 16 & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
    mapping->path = take_string(words);
}

static void take_body(struct cursor *words, const struct perf_event_header *header,
                      struct perf_record *record)
{
    switch (header->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(words, header, record);
        break;
    case PERF_RECORD_KSYMBOL:
        take_kernel_symbol(words, &record->mapping);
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

bool perf_records_parse(const struct perf_event_header *header, const struct perf_event_attr *attr,
                        struct perf_record *record)
{
    *record = (struct perf_record){0};
    if (header->size < sizeof *header)
        return false;
    struct cursor words = {{(const uint8_t *)(header + 1), (header->size / WORD - 1) * WORD}};
    if (header->type == PERF_RECORD_SAMPLE) {
        take_sample(&words, attr, record);
        return !words.ran_out;
    }
    uint64_t fields = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
    size_t trailer_size = count_bits(fields) * WORD;
    if (trailer_size > words.left.size)
        return false;
    struct cursor trailer = cursor_at(words.left, words.left.size - trailer_size);
    words.left.size -= trailer_size;
    take_origin(&trailer, fields, record);
    take_body(&words, header, record);
    return !words.ran_out;
}
