#include "unwind/tables/unwind_table.h"

#include "unwind/tables/code_trace.h"
#include "unwind/tables/entry_steps.h"
#include "unwind/tables/go_table.h"
#include "unwind/tables/rule_cache.h"

#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The dynamic loader's entry runs on into _dl_start_user, and the two take less than this. */
#define ENTRY_CODE_SIZE 96
/* The landmarks that concern an innermost frame are all in shorter functions. */
#define LANDMARK_FUNCTION_SIZE 256
#define FEWEST_RECENT 256
#define MOST_RECENT 8192

static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

struct unwind_table *unwind_table_create(int fd)
{
    struct unwind_table *table = memory_allocate(1, sizeof *table);
    table->fd = fd;
    table->recent = memory_allocate(FEWEST_RECENT, sizeof *table->recent);
    table->recent_mask = FEWEST_RECENT - 1;
    return table;
}

void unwind_table_destroy(struct unwind_table *table)
{
    if (!table)
        return;
    rule_cache_save(table);
    free(table->context);
    free(table->recent);
    id_map_free(&table->rule_of_place);
    id_map_free(&table->rule_of_row);
    id_map_free(&table->landmark_checks);
    id_map_free(&table->rule_of_hash);
    array_each (rule, &table->rules)
        free(*rule);
    array_free(&table->rules);
    frame_section_close(&table->eh_frame);
    frame_section_close(&table->debug_frame);
    go_table_close(&table->go);
    id_map_free(&table->go_calls);
    id_map_free(&table->functions);
    id_map_free(&table->call_checks);
    module_file_close(&table->file);
    code_tracer_free(&table->tracer);
    buffer_free(&table->image.bytes);
    free(table);
}

/* Old linkers give a library the start of its code as an entry point, though nothing starts there.
 */
static struct linked_range find_entry_code(const struct module_file *file)
{
    uint64_t entry = file->header.e_entry;
    bool is_program = file->header.e_type == ET_EXEC || module_file_segment(file, PT_INTERP);
    if (!entry || (!is_program && entry == module_file_section_range(file, ".text").start))
        return (struct linked_range){0};
    return (struct linked_range){entry, entry + ENTRY_CODE_SIZE};
}

static void open_table(struct unwind_table *table)
{
    table->is_open = true;
    module_file_open(&table->file, table->fd);
    if (!table->file.processor)
        return;
    if (table->uses_cache)
        rule_cache_load(table);
    frame_section_open_eh_frame(&table->eh_frame, &table->file);
    go_table_open(&table->go, &table->file);
    table->entry_code = find_entry_code(&table->file);
    for (size_t i = 0; i < COUNT_OF(stub_sections); i++)
        table->stubs[i] = module_file_section_range(&table->file, stub_sections[i]);
}

static void open_debug_frame(struct unwind_table *table)
{
    struct frame_section *section = &table->debug_frame;
    frame_section_open_debug_frame(section, &table->file);
    int fd =
        section->count || !table->open_debug_file ? -1 : table->open_debug_file(table->context);
    if (fd < 0)
        return;
    struct module_file debug;
    module_file_open(&debug, fd);
    if (debug.processor == table->file.processor) {
        frame_section_close(section);
        /* Indexing reads every entry, so the debug file is not needed afterwards. */
        frame_section_open_debug_frame(section, &debug);
        section->file = &table->file;
        section->entries.fd = -1;
    }
    module_file_close(&debug);
    close(fd);
}

static bool find_entry(struct unwind_table *table, uint64_t linked_address,
                       struct frame_entry *entry)
{
    if (frame_section_find(&table->eh_frame, linked_address, entry))
        return true;
    struct linked_range gap = entry->code;
    if (!table->has_opened_debug_frame)
        open_debug_frame(table);
    table->has_opened_debug_frame = true;
    if (frame_section_find(&table->debug_frame, linked_address, entry))
        return true;
    entry->code =
        (struct linked_range){MAX(gap.start, entry->code.start), MIN(gap.end, entry->code.end)};
    return false;
}

bool unwind_table_is_stub(const struct unwind_table *table, uint64_t linked_address)
{
    for (size_t i = 0; i < COUNT_OF(table->stubs); i++)
        if (linked_range_holds(table->stubs[i], linked_address))
            return true;
    return false;
}

/* The id of the rule that the entry gives, or 0. */
static uint32_t find_row_rule(struct unwind_table *table, const struct frame_entry *entry,
                              struct entry_row row)
{
    const struct processor *processor = table->file.processor;
    uint32_t *id = id_map_slot(&table->rule_of_row, row.key);
    if (*id)
        return *id;
    struct unwind_rule rule = {.is_signal_frame = entry->is_signal_frame};
    entry_image_build(&table->image, processor, entry);
    /* libunwind is built for one architecture. */
    if (!entry_image_rule(&table->image, processor, row.code.start, &rule) ||
        (rule.kind == RULE_EXPRESSION && processor != NATIVE_PROCESSOR))
        return 0;
    return *id = unwind_table_keep_rule(table, &rule);
}

static bool rule_from_entry(struct unwind_table *table, uint64_t linked_address,
                            struct unwind_rule *rule)
{
    struct frame_entry entry;
    uint32_t id = find_entry(table, linked_address, &entry)
                      ? find_row_rule(table, &entry, entry_steps_row(&entry, linked_address))
                      : 0;
    if (id)
        *rule = *table->rules.items[id - 1];
    return id;
}

static bool is_entry_code(struct unwind_table *table, uint64_t linked_address)
{
    struct frame_entry gap;
    return linked_range_holds(table->entry_code, linked_address) &&
           !find_entry(table, linked_address, &gap) && gap.code.start <= table->entry_code.start;
}

static void rule_from_code(struct unwind_table *table, uint64_t linked_address, bool is_caller,
                           struct unwind_rule *rule)
{
    /* lld and mold, and every linker for aarch64, leave the PLT without unwind data. */
    if (unwind_table_is_stub(table, linked_address) ||
        (table->file.processor == &processor_aarch64 && !is_caller &&
         !is_entry_code(table, linked_address) &&
         leaf_trace_is_frameless(&table->file, linked_address)))
        rule_for_frame_size(rule, table->file.processor, 0);
    else if (!code_trace_rule(&table->tracer, &table->file, linked_address + is_caller, is_caller,
                              rule) &&
             is_entry_code(table, linked_address))
        rule->kind = RULE_ROOT;
}

/* glibc starts a signal trampoline's entry a byte early, for unwinders that look before the return
 * address. The 32-bit vDSO does not. */
static void rule_for_planted(struct unwind_table *table, uint64_t return_address,
                             struct unwind_rule *rule)
{
    if (!rule_from_entry(table, return_address, rule) || !rule->is_signal_frame)
        *rule = (struct unwind_rule){.kind = RULE_IMPOSSIBLE};
}

static void work_out_rule(struct unwind_table *table, uint64_t linked_address, bool is_caller,
                          struct unwind_rule *rule)
{
    /* There is no code to look at. */
    if (table->file.is_debug_file) {
        if (!rule_from_entry(table, linked_address, rule) && is_entry_code(table, linked_address))
            rule->kind = RULE_ROOT;
        return;
    }
    /* Go's runtime makes any instruction a return address when it preempts a goroutine. */
    struct code_window code;
    if (go_table_rule(&table->go, linked_address, rule) ||
        !module_file_code(&table->file, linked_address + is_caller, &code))
        return;
    const struct processor *processor = table->file.processor;
    enum landmark_kind landmark = processor_find_landmark(processor, &code);
    bool has_entry = rule_from_entry(table, linked_address, rule);
    bool is_planted = is_caller && !processor->call_before(&code).exists;
    if (landmark == LANDMARK_ROOT || (landmark == LANDMARK_PROGRAM_START && !has_entry)) {
        *rule = (struct unwind_rule){.kind = RULE_ROOT};
    } else if (landmark == LANDMARK_SIGNAL_RETURN) {
        *rule = (struct unwind_rule){0};
        processor_signal_rule(processor, rule);
    } else if (is_planted && rule->kind != RULE_ROOT) {
        rule_for_planted(table, linked_address + 1, rule);
    } else if (!has_entry) {
        rule_from_code(table, linked_address, is_caller, rule);
    }
    rule->starts_program = landmark == LANDMARK_PROGRAM_START;
    rule->starts_thread = landmark == LANDMARK_CLONE;
    rule->is_planted = is_planted;
}

uint32_t unwind_table_keep_rule(struct unwind_table *table, const struct unwind_rule *rule)
{
    uint32_t *id = id_map_slot(&table->rule_of_hash, XXH3_64bits(rule, sizeof *rule));
    if (!*id || memcmp(table->rules.items[*id - 1], rule, sizeof *rule) != 0) {
        array_push(&table->rules, memory_copy(rule, sizeof *rule));
        *id = (uint32_t)table->rules.count;
    }
    return *id;
}

static uint64_t stretch_of(uint64_t file_offset)
{
    return (file_offset - file_offset % RULE_STRETCH_SIZE) << 2;
}

enum landmark_check {
    LANDMARK_UNCHECKED,
    LANDMARK_ABSENT,
    LANDMARK_POSSIBLE,
};

static bool may_have_landmark(struct unwind_table *table, struct linked_range code)
{
    size_t size = code.end - code.start;
    if (size >= LANDMARK_FUNCTION_SIZE)
        return false;
    uint32_t *check = id_map_slot(&table->landmark_checks, code.start);
    if (*check == LANDMARK_UNCHECKED) {
        uint8_t bytes[LANDMARK_FUNCTION_SIZE + 2 * CODE_REACH];
        bool is_absent = module_file_read(&table->file, code.start - CODE_REACH, bytes,
                                          size + 2 * CODE_REACH) == size + 2 * CODE_REACH &&
                         !processor_has_landmark(table->file.processor, bytes + CODE_REACH, size);
        *check = is_absent ? LANDMARK_ABSENT : LANDMARK_POSSIBLE;
    }
    return *check == LANDMARK_POSSIBLE;
}

/* For an innermost frame in a function of which the entry says all. 0 for any other. */
static uint32_t add_plain_rule(struct unwind_table *table, uint64_t file_offset,
                               uint64_t linked_address)
{
    struct frame_entry entry;
    if (table->go.function_count || !find_entry(table, linked_address, &entry) ||
        may_have_landmark(table, entry.code))
        return 0;
    struct entry_row row = entry_steps_row(&entry, linked_address);
    uint32_t id = find_row_rule(table, &entry, row);
    uint64_t start = linked_address - file_offset % RULE_STRETCH_SIZE;
    bool is_stretch = start >= row.code.start && start + RULE_STRETCH_SIZE <= row.code.end;
    table->new_kept_places += id && is_stretch;
    return *id_map_slot(&table->rule_of_place,
                        is_stretch ? stretch_of(file_offset)
                                   : unwind_table_place(file_offset, USE_INNERMOST)) = id;
}

static uint32_t add_rule(struct unwind_table *table, uint64_t file_offset, enum rule_use use)
{
    struct unwind_rule rule = {.kind = RULE_NO_DATA};
    uint64_t linked_address;
    bool is_usable = table->file.processor &&
                     module_file_linked_address(&table->file, file_offset, &linked_address);
    uint32_t id =
        is_usable && use == USE_INNERMOST ? add_plain_rule(table, file_offset, linked_address) : 0;
    if (id)
        return id;
    if (is_usable && use != USE_SECOND_TRY)
        work_out_rule(table, linked_address, use == USE_CALLER, &rule);
    else if (is_usable &&
             !code_trace_rule(&table->tracer, &table->file, linked_address, false, &rule))
        rule.kind = RULE_IMPOSSIBLE;
    table->new_kept_places += use == USE_CALLER && rule.is_from_entry;
    id = unwind_table_keep_rule(table, &rule);
    return *id_map_slot(&table->rule_of_place, unwind_table_place(file_offset, use)) = id;
}

static void grow_recent(struct unwind_table *table)
{
    size_t count = table->recent_mask + 1;
    if (count == MOST_RECENT || table->rule_of_place.count < count / 2)
        return;
    free(table->recent);
    table->recent = memory_allocate(2 * count, sizeof *table->recent);
    table->recent_mask = 2 * count - 1;
}

const struct unwind_rule *unwind_table_find_rule(struct unwind_table *table, uint64_t file_offset,
                                                 enum rule_use use)
{
    if (!table->is_open)
        open_table(table);
    uint64_t place = unwind_table_place(file_offset, use);
    uint32_t id = 0;
    if (use == USE_INNERMOST) {
        id_map_prefetch(&table->rule_of_place, place);
        id = id_map_get(&table->rule_of_place, stretch_of(file_offset));
    }
    id = id ? id : id_map_get(&table->rule_of_place, place);
    id = id ? id : add_rule(table, file_offset, use);
    grow_recent(table);
    table->recent[file_offset & table->recent_mask] =
        (struct recent_rule){place, table->rules.items[id - 1]};
    return table->rules.items[id - 1];
}

struct linked_range unwind_table_function_range(struct unwind_table *table, uint64_t linked_address)
{
    struct linked_range go = go_table_function(&table->go, linked_address);
    struct frame_entry entry;
    return go.end                                      ? go
           : find_entry(table, linked_address, &entry) ? entry.code
                                                       : (struct linked_range){0};
}

uint64_t unwind_table_function(struct unwind_table *table, uint64_t file_offset)
{
    if (!table->is_open)
        open_table(table);
    uint32_t *distance = id_map_slot(&table->functions, file_offset);
    uint64_t address;
    if (!*distance) {
        struct linked_range code = {0};
        if (table->file.processor &&
            module_file_linked_address(&table->file, file_offset, &address))
            code = unwind_table_function_range(table, address);
        *distance = code.end ? 2 + (uint32_t)MIN(address - code.start, INT32_MAX) : 1;
    }
    return *distance > 1 ? file_offset - (*distance - 2) : 0;
}

const struct entry_image *unwind_table_entry(struct unwind_table *table, uint64_t file_offset,
                                             uint64_t *linked_address)
{
    struct frame_entry entry;
    if (!module_file_linked_address(&table->file, file_offset, linked_address) ||
        !find_entry(table, *linked_address, &entry))
        return NULL;
    entry_image_build(&table->image, table->file.processor, &entry);
    return &table->image;
}

bool unwind_table_calls_into(struct unwind_table *table, uint64_t caller_offset,
                             uint64_t callee_offset)
{
    uint64_t caller, callee;
    struct code_window code;
    struct frame_entry gap;
    if (!table->file.processor ||
        !module_file_linked_address(&table->file, caller_offset, &caller) ||
        !module_file_linked_address(&table->file, callee_offset, &callee) ||
        !module_file_code(&table->file, caller + 1, &code) || find_entry(table, callee, &gap))
        return false;
    struct call_site call = table->file.processor->call_before(&code);
    return call.is_direct && linked_range_holds(gap.code, caller + 1 + (uint64_t)call.distance);
}

uint64_t unwind_table_go_call(struct unwind_table *table, uint64_t outer, uint64_t callee,
                              uint64_t inner)
{
    struct go_table *go = &table->go;
    uint64_t question[] = {outer, go_table_function(go, callee).start,
                           go_table_function(go, inner).start};
    uint32_t *answer = id_map_slot(&table->go_calls, XXH3_64bits(question, sizeof question));
    if (!*answer) {
        uint64_t call = go_calls_find(go, &table->file, outer, callee, inner);
        *answer = 1 + (uint32_t)(call ? call - go->code_start : 0);
    }
    return *answer > 1 ? go->code_start + *answer - 1 : 0;
}

bool unwind_table_is_python(struct unwind_table *table)
{
    static const char interpreter[] = "_PyEval_EvalFrameDefault";
    if (!table->has_looked_for_python && table->file.processor) {
        struct file_region names = module_file_section(&table->file, ".dynstr");
        const uint8_t *bytes = file_region_bytes(&names, 0, names.size);
        table->is_python = bytes && memmem(bytes, names.size, interpreter, sizeof interpreter);
        file_region_free(&names);
    }
    table->has_looked_for_python = true;
    return table->is_python;
}
