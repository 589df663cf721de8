#include "unwind/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* The header is 8 bytes, and then words. */
enum {
    HEADER_INSTRUCTION_SIZE = 6,
    HEADER_WORDS = 8
};
enum {
    WORD_COUNT = 0,
    WORD_CODE = 2,
    WORD_NAMES = 3,
    WORD_VALUE_RUNS = 6,
    WORD_FUNCTIONS = 7
};
enum {
    FIELD_NAME = 4,
    FIELD_FRAME_SIZES = 16,
    FIELD_FLAGS_1_18 = 37,
    FIELD_FLAGS_1_20 = 41
};
enum {
    FLAG_TOP_FRAME = 1,
    FLAG_WRITES_STACK_POINTER = 2
};

/* The frame pointer is set and restored within this many bytes of the frame's own two ends. */
#define PROLOGUE_SIZE 12

/* These run their callee on the thread's own stack, away from the goroutine's. */
static const char *const stack_switches[] = {"runtime.systemstack", "runtime.mcall",
                                             "runtime.morestack", "runtime.asmcgocall"};

static uint64_t header_word(struct go_table *table, unsigned index)
{
    size_t size = table->processor->word_size;
    return file_region_number(&table->bytes, HEADER_WORDS + index * size, size);
}

void go_table_open(struct go_table *table, const struct module_file *file)
{
    *table = (struct go_table){.processor = file->processor,
                               .bytes = module_file_section(file, ".gopclntab")};
    if (!table->bytes.data)
        table->bytes = module_file_section(file, ".data.rel.ro.gopclntab");
    uint64_t magic = file_region_number(&table->bytes, 0, 4);
    if (magic != MAGIC_1_18 && magic != MAGIC_1_20)
        return;
    table->flags_field = magic == MAGIC_1_18 ? FIELD_FLAGS_1_18 : FIELD_FLAGS_1_20;
    table->instruction_size = file_region_number(&table->bytes, HEADER_INSTRUCTION_SIZE, 1);
    table->function_count = header_word(table, WORD_COUNT);
    table->names = header_word(table, WORD_NAMES);
    table->value_runs = header_word(table, WORD_VALUE_RUNS);
    table->functions = header_word(table, WORD_FUNCTIONS);
    table->code_start = header_word(table, WORD_CODE);
    if (!table->code_start) /* Left to a relocation. */
        table->code_start = module_file_section_range(file, ".text").start;
}

void go_table_close(struct go_table *table)
{
    file_region_free(&table->bytes);
}

static uint64_t field(struct go_table *table, uint64_t offset)
{
    return file_region_number(&table->bytes, offset, 4);
}

/* The list holds a start and a description for each function, and then the end of the last. */
static uint64_t function_start(struct go_table *table, uint64_t index)
{
    return table->code_start + field(table, table->functions + 8 * index);
}

static bool is_named(struct go_table *table, uint64_t function, const char *name)
{
    size_t size = strlen(name) + 1;
    const uint8_t *found =
        file_region_bytes(&table->bytes, table->names + field(table, function + FIELD_NAME), size);
    return found && memcmp(found, name, size) == 0;
}

static uint32_t read_varint(struct go_table *table, uint64_t *offset)
{
    uint64_t number = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 32; shift += 7) {
        byte = file_region_number(&table->bytes, (*offset)++, 1);
        number |= (byte & 0x7f) << shift;
    }
    return (uint32_t)number;
}

/* Each run of code is a zigzag change in the size, which starts at -1, and a length. `run` comes in
 * as the function's start. Negative when the address is in no run. */
static int32_t find_frame_size(struct go_table *table, uint64_t function, uint64_t linked_address,
                               struct linked_range *run)
{
    uint64_t offset = table->value_runs + field(table, function + FIELD_FRAME_SIZES);
    uint32_t size = UINT32_MAX;
    for (uint32_t change; (change = read_varint(table, &offset));) {
        size += change & 1 ? ~(change >> 1) : change >> 1;
        run->start = run->end;
        run->end += read_varint(table, &offset) * table->instruction_size;
        if (linked_address < run->end)
            return size < INT32_MAX / 2 ? (int32_t)size : -1;
    }
    return -1;
}

static void make_rule(const struct processor *processor, int32_t frame_size,
                      struct unwind_rule *rule)
{
    int32_t word = processor->word_size;
    bool keeps_record = frame_size && word == 8;
    if (keeps_record)
        rule_save(rule, processor->frame_pointer, RULE_BASE_CFA,
                  processor->has_link_register ? -frame_size - word : -2 * word);
    rule_for_frame_size(rule, processor, frame_size);
    rule->has_frame_record = keeps_record;
}

bool go_table_rule(struct go_table *table, uint64_t linked_address, struct unwind_rule *rule)
{
    uint64_t low = 0, high = table->function_count;
    if (!high || linked_address < function_start(table, 0) ||
        linked_address >= function_start(table, high))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        *(function_start(table, middle) > linked_address ? &high : &low) = middle;
    }
    uint64_t function = table->functions + field(table, table->functions + 8 * low + 4);
    uint64_t flags = file_region_number(&table->bytes, function + table->flags_field, 1);
    struct linked_range run = {.end = function_start(table, low)};
    int32_t frame_size = find_frame_size(table, function, linked_address, &run);
    if (frame_size < 0)
        return false;

    /* The runtime stops at its signal handler, but a signal frame lies above it. */
    bool is_root = flags & FLAG_TOP_FRAME && !is_named(table, function, "runtime.sigtramp");
    bool may_have_moved = flags & FLAG_WRITES_STACK_POINTER;
    for (size_t i = 0; may_have_moved && i < COUNT_OF(stack_switches); i++)
        is_root |= is_named(table, function, stack_switches[i]);
    if (is_root || (may_have_moved && !frame_size)) {
        rule->kind = is_root ? RULE_ROOT : RULE_LOST;
        return true;
    }
    make_rule(table->processor, frame_size, rule);
    /* time.Now calls the vDSO on the thread's stack, while its record stays on the goroutine's. */
    if (may_have_moved && linked_address - run.start >= PROLOGUE_SIZE &&
        run.end - linked_address > PROLOGUE_SIZE) {
        rule->cfa_register = table->processor->frame_pointer;
        rule->cfa_offset = -rule->frame_pointer_offset;
    }
    return true;
}
