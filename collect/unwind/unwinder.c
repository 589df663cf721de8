#include "unwind/unwinder.h"

#include "unwind/generated_code.h"
#include "unwind/steps.h"

/* The smallest address space that an aarch64 kernel gives its processes. */
#define SMALLEST_ADDRESS_MASK ((1ULL << 39) - 1)
#define STARTUP_FRAME_LIMIT 3
#define PREFETCH_SIZE 512
#define CACHE_LINE_SIZE 64

enum method {
    METHOD_FAST,
    METHOD_ALL_REGISTERS,
    METHOD_LIBUNWIND,
};

struct unwinder {
    bool checking;
    struct libunwind *libunwind;
    struct generated_code *generated;
    struct live_process process;
    uint64_t return_slots[WALK_SLOT_COUNT];
    size_t slot_count;
    struct unwind_frame frames[UNWIND_FRAME_LIMIT];
    struct unwind_frame checked_frames[UNWIND_FRAME_LIMIT];
};

struct unwinder *unwinder_create(bool checking)
{
    struct unwinder *unwinder = memory_allocate(1, sizeof *unwinder);
    unwinder->checking = checking;
    unwinder->libunwind = libunwind_create();
    unwinder->generated = generated_code_create();
    return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    libunwind_destroy(unwinder->libunwind);
    generated_code_destroy(unwinder->generated);
    free(unwinder);
}

void unwinder_select_process(struct unwinder *unwinder, struct live_process process)
{
    unwinder->process = process;
    generated_code_select(unwinder->generated, process);
}

/* A signature takes the bits that addresses do not use. How many those are depends on the kernel's
 * configuration, which the highest address in the process gives away. */
static uint64_t find_address_mask(const struct walk *walk)
{
    if (!walk->processor->signs_return_addresses || !walk->space->mappings.count)
        return UINT64_MAX;
    uint64_t highest = array_last(&walk->space->mappings)->end - 1;
    return UINT64_MAX >> __builtin_clzll(highest | SMALLEST_ADDRESS_MASK);
}

static bool is_new_thread(const struct walk *walk)
{
    unsigned result = walk->processor->system_call_result;
    return walk->rule->starts_thread && registers_know(&walk->registers, result) &&
           walk->registers.values[result] == 0;
}

static bool step_without_data(const struct unwinder *unwinder, struct walk *walk)
{
    const struct live_process *process = &unwinder->process;
    enum generated_step step =
        process->step ? process->step(process->runtime, walk) : GENERATED_LEFT_TO_RECORD;
    return step == GENERATED_STEPPED || (step != GENERATED_ENDED && frame_pointers_step(walk));
}

static bool step(struct unwinder *unwinder, struct walk *walk, enum method method)
{
    if (is_new_thread(walk))
        return walk_end(walk, STACK_WHOLE);
    if (method == METHOD_FAST && walk->rule->kind == RULE_SIMPLE && !rule_steps_fast(walk))
        return false;
    const struct unwind_rule *rule = walk->rule;
    if (rule->kind == RULE_ROOT || rule->kind == RULE_LOST)
        return walk_end(walk, rule->kind == RULE_ROOT ? STACK_WHOLE : STACK_NO_UNWIND_DATA);
    walk->has_unusual_step |= rule->kind != RULE_SIMPLE;
    if (rule->kind == RULE_GO_SWITCH || rule->kind == RULE_GO_DETACHED)
        return go_steps_switch(walk);
    if (rule->kind == RULE_NO_DATA)
        return step_without_data(unwinder, walk);
    bool suits_libunwind = rule->is_from_entry && walk->processor == NATIVE_PROCESSOR &&
                           registers_know(&walk->registers, walk->processor->stack_pointer);
    if (rule->kind == RULE_EXPRESSION && !suits_libunwind)
        return walk_end(walk, STACK_NO_REGISTERS);
    if (rule->kind == RULE_EXPRESSION || (method == METHOD_LIBUNWIND && suits_libunwind))
        return libunwind_step(unwinder->libunwind, walk);
    return rule_step(walk);
}

/* For a walk that needed memory which it did not have. */
static enum stack_end explain_missing_memory(const struct walk *walk)
{
    const struct snapshot *snapshot = walk->snapshot;
    const struct unwind_rule *rule = walk->rule;
    uint64_t stack_pointer = walk->registers.values[walk->processor->stack_pointer];
    bool is_on_second_stack =
        stack_pointer - snapshot->second_stack_address < snapshot->second_stack.size;
    if (!walk->first_stack_size || (is_on_second_stack && rule->kind != RULE_GO_SWITCH))
        return STACK_COPY_EXHAUSTED;
    if (walk->has_met_cgo && rule->go_role != GO_CODE)
        return STACK_GO_AND_C;
    return rule->go_role ? STACK_GO_OTHER_STACK : STACK_SIGNAL_STACK;
}

static void run(struct unwinder *unwinder, struct walk *walk, enum method method)
{
    const struct snapshot *snapshot = walk->snapshot;
    memcpy(walk->registers.values, snapshot->registers, sizeof snapshot->registers);
    walk->registers.known = snapshot->known_registers;
    registers_set(&walk->registers, walk->processor->stack_pointer, snapshot->stack_pointer);
    walk->count = walk->generated_record_count = 0;
    walk->first_stack_size = 0;
    walk->goroutine_stack_pointer =
        snapshot->is_second_the_caller_of_c ? snapshot->second_stack_address : 0;
    walk->has_left_copy = walk->has_met_cgo = false;
    if (!walk_enter(walk, snapshot->instruction_pointer, walk->first_use)) {
        walk->count = 1;
        walk->end = walk->first_use == USE_SECOND_TRY ? STACK_BAD_FRAME : STACK_NO_UNWIND_DATA;
        return;
    }
    for (bool goes_on = true; goes_on;) {
        while (step(unwinder, walk, method)) {
        }
        walk->is_on_chain = walk->end == STACK_COPY_EXHAUSTED;
        walk->has_left_copy |= walk->is_on_chain;
        /* The kernel's chain has addresses alone, which do not tell a runtime's frames. */
        goes_on = walk->is_on_chain && !unwinder->process.step && frame_pointers_continue(walk);
        walk->is_on_chain = false;
    }
    if (walk->end == STACK_COPY_EXHAUSTED)
        walk->end = explain_missing_memory(walk);
}

static bool libunwind_agrees(struct unwinder *unwinder, const struct walk *walk)
{
    struct walk checked = *walk;
    checked.frames = unwinder->checked_frames;
    run(unwinder, &checked, METHOD_LIBUNWIND);
    return checked.count == walk->count &&
           (checked.end == STACK_WHOLE) == (walk->end == STACK_WHOLE) &&
           memcmp(checked.frames, walk->frames, walk->count * sizeof *walk->frames) == 0;
}

/* The copy is seldom in this CPU's cache, and each step needs the word that the last one read. The
 * outer frames are mostly where the previous stack had them. */
static inline __attribute__((always_inline)) void prefetch(const struct unwinder *unwinder,
                                                           const struct snapshot *snapshot)
{
    for (size_t at = 0; at < MIN(snapshot->stack.size, PREFETCH_SIZE); at += CACHE_LINE_SIZE)
        __builtin_prefetch(snapshot->stack.data + at);
    for (size_t i = 0; i < unwinder->slot_count; i++) {
        uint64_t at = unwinder->return_slots[i] - snapshot->stack_pointer;
        if (at >= PREFETCH_SIZE && at < snapshot->stack.size)
            __builtin_prefetch(snapshot->stack.data + at);
    }
}

struct unwind_result unwinder_unwind(struct unwinder *unwinder, const struct snapshot *snapshot,
                                     const struct address_space *space)
{
    struct walk walk = {.snapshot = snapshot,
                        .space = space,
                        .processor = processor_of_architecture(snapshot->architecture),
                        .generated = unwinder->generated,
                        .frames = unwinder->frames,
                        .return_slots = unwinder->return_slots};
    if (!walk.processor) {
        walk.frames[0] = (struct unwind_frame){
            snapshot->instruction_pointer, address_space_find(space, snapshot->instruction_pointer),
            snapshot->stack_pointer};
        return (struct unwind_result){.frames = walk.frames, .count = 1, .end = STACK_NO_REGISTERS};
    }
    prefetch(unwinder, snapshot);
    walk.address_mask = find_address_mask(&walk);
    run(unwinder, &walk, METHOD_FAST);
    /* Hand-written unwind data forgets pushes: that of glibc's __mpn_addmul_1 does. */
    if (walk.end == STACK_BAD_FRAME && walk.count == 1) {
        walk.first_use = USE_SECOND_TRY;
        run(unwinder, &walk, METHOD_FAST);
    }
    /* The few rules that need another register, as in _dl_runtime_resolve, pay for a second walk.
     */
    if (walk.end == STACK_NO_REGISTERS)
        run(unwinder, &walk, METHOD_ALL_REGISTERS);
    unwinder->slot_count = MIN(walk.count, WALK_SLOT_COUNT);
    uint64_t last_stack_pointer = walk.registers.values[walk.processor->stack_pointer];
    return (struct unwind_result){
        .frames = walk.frames,
        .count = walk.count,
        .end = walk.end,
        .disagreed = unwinder->checking && !libunwind_agrees(unwinder, &walk),
        .ends_where_go_calls_c =
            walk.end != STACK_WHOLE && walk.rule && walk.rule->go_role == GO_CALLS_C,
        .unmapped_address = walk.unmapped_address,
        .last_stack_pointer = last_stack_pointer,
        .may_need_chain =
            walk.first_stack_size || walk.has_met_cgo || (walk.rule && walk.rule->go_role),
        .may_need_registers = walk.has_unusual_step,
        .needed_size = walk.first_stack_size ? walk.first_stack_size
                       : walk.has_left_copy  ? UINT64_MAX
                                             : last_stack_pointer - snapshot->stack_pointer,
    };
}

bool unwinder_is_thread_stack(const struct unwind_result *result)
{
    for (size_t i = result->count; i-- > 1 && result->count - i <= STARTUP_FRAME_LIMIT;) {
        const struct unwind_frame *frame = &result->frames[i];
        struct unwind_table *table = frame->mapping->table;
        if (table && unwind_table_rule(table, walk_offset(frame), USE_CALLER)->starts_program)
            return true;
    }
    return false;
}
