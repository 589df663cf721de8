/* The records that describe code: modules, frames, stacks, and their names. */
#include "profile/store/store.h"

#include "base/byte_reader.h"

#define INSTRUCTION_SIZE_LIMIT 64

static uint32_t add_stand_in(struct profile *profile, uint32_t module, const char *name,
                             bool is_unnamed)
{
    array_push(&profile->functions, (struct function){.name = store_text(profile, name),
                                                      .parameters = "",
                                                      .module = module,
                                                      .is_unnamed = is_unnamed});
    return (uint32_t)profile->functions.count - 1;
}

static struct chain add_lone_line(struct profile *profile, uint32_t function)
{
    array_push(&profile->source_lines, (struct source_line){.function = function});
    return (struct chain){(uint32_t)profile->source_lines.count - 1, 1};
}

static struct record_module_status no_status(void)
{
    return (struct record_module_status){
        .build_id = "", .debug_path = "", .problem = "", .remedy = ""};
}

void store_start_code(struct profile *profile)
{
    add_stand_in(profile, 0, "", false);
    add_stand_in(profile, 0, "[no stack]", false);
    add_stand_in(profile, 0, "[excluded]", false);
    array_push(&profile->modules, (struct module){.kind = MODULE_UNKNOWN,
                                                  .name = "[none]",
                                                  .path = "",
                                                  .status = no_status(),
                                                  .stand_in = FUNCTION_NO_STACK});
    array_push(&profile->files, "");
    struct chain chain = add_lone_line(profile, FUNCTION_NO_STACK);
    array_push(&profile->frames, (struct frame){.holder = FUNCTION_NO_STACK, .chain = chain});
    array_extend(&profile->stacks, 1);
    array_extend(&profile->codes, 1);
    array_extend(&profile->function_ids, 1);
}

bool store_module(struct profile *profile, const struct record *record)
{
    const struct record_module *given = &record->module;
    if (given->id != profile->modules.count)
        return false;
    struct module module = {.kind = given->kind,
                            .name = store_text(profile, given->name),
                            .path = store_text(profile, given->path),
                            .status = no_status()};
    char *name = memory_format(*module.name == '[' ? "%s" : "[%s]", module.name);
    module.stand_in = add_stand_in(profile, given->id, name, given->kind != MODULE_TRUNCATED);
    free(name);
    if (given->kind == MODULE_SOURCE) {
        module.language = given->language;
        store_add_language(profile, given->language);
    }
    array_push(&profile->modules, module);
    return true;
}

bool store_module_status(struct profile *profile, const struct record *record)
{
    struct record_module_status status = record->module_status;
    if (!STORE_HAS(profile->modules, status.module))
        return false;
    status.build_id = store_text(profile, status.build_id);
    status.debug_path = store_text(profile, status.debug_path);
    status.problem = store_text(profile, status.problem);
    status.remedy = store_text(profile, status.remedy);
    profile->modules.items[status.module].status = status;
    profile->modules.items[status.module].has_status = true;
    return true;
}

static bool says_unread(const struct profile *profile, const struct frame *frame)
{
    return profile->modules.items[frame->module].kind == MODULE_TRUNCATED &&
           (frame->offset == STACK_LANGUAGE_LATE || frame->offset == STACK_LANGUAGE_UNSOUND);
}

bool store_frame(struct profile *profile, const struct record *record)
{
    const struct record_frame *given = &record->frame;
    if (given->id != profile->frames.count || !STORE_HAS(profile->modules, given->module))
        return false;
    struct frame frame = {given->offset, given->module};
    frame.holder = says_unread(profile, &frame) ? store_unread_function(profile)
                                                : profile->modules.items[given->module].stand_in;
    frame.chain = add_lone_line(profile, frame.holder);
    array_push(&profile->frames, frame);
    return true;
}

static bool is_truncation(const struct profile *profile, uint32_t id)
{
    const struct frame *frame = &profile->frames.items[id];
    return profile->modules.items[frame->module].kind == MODULE_TRUNCATED &&
           !says_unread(profile, frame);
}

static bool unfold(struct profile *profile, uint64_t removed, uint64_t added)
{
    uint64_t count = profile->unfolded_count - removed + added;
    uint64_t stacks = profile->stacks.count;
    if (count > PROFILE_UNFOLDING_ALLOWANCE &&
        !store_within(profile, count / stacks, PROFILE_MEAN_INLINE_LIMIT,
                      "inlined calls a frame, on average"))
        return false;
    profile->unfolded_count = count;
    return true;
}

bool store_stack(struct profile *profile, const struct record *record)
{
    const struct record_stack *given = &record->stack;
    if (given->id != profile->stacks.count || given->parent >= given->id ||
        !STORE_HAS(profile->frames, given->frame))
        return false;
    const struct stack *parent = &profile->stacks.items[given->parent];
    struct frame *frame = &profile->frames.items[given->frame];
    if (!store_within(profile, parent->depth + 1U, PROFILE_DEPTH_LIMIT, "frames in a stack") ||
        !unfold(profile, 0, frame->chain.count))
        return false;
    struct stack stack = *parent;
    stack.parent = given->parent;
    stack.frame = given->frame;
    stack.depth++;
    stack.has_language |= profile_module_has_language(&profile->modules.items[frame->module]);
    if (says_unread(profile, frame))
        stack.unread = (uint8_t)frame->offset;
    if (stack.depth <= 2 && is_truncation(profile, given->parent ? parent->frame : given->frame))
        stack.cut = given->id;
    array_push(&profile->stacks, stack);
    frame->stack_count++;
    if (!frame->first_stack)
        frame->first_stack = given->id;
    return true;
}

bool store_stack_frame(struct profile *profile, const struct record *record)
{
    const struct record_stack *given = &record->stack;
    if (!STORE_HAS(profile->stacks, given->id) || !STORE_HAS(profile->frames, given->frame))
        return false;
    struct stack *stack = &profile->stacks.items[given->id];
    struct frame *from = &profile->frames.items[stack->frame];
    struct frame *to = &profile->frames.items[given->frame];
    if (from->module != to->module || from->offset != to->offset ||
        !unfold(profile, from->chain.count, to->chain.count))
        return false;
    stack->frame = given->frame;
    from->stack_count--;
    to->stack_count++;
    to->first_stack = to->first_stack ? MIN(to->first_stack, given->id) : given->id;
    array_push(&profile->renamed_stacks, given->id);
    return true;
}

bool store_source_file(struct profile *profile, const struct record *record)
{
    if (record->source_file.id != profile->files.count)
        return false;
    array_push(&profile->files, store_text(profile, record->source_file.path));
    return true;
}

bool store_function(struct profile *profile, const struct record *record)
{
    const struct record_function *given = &record->function;
    if (!STORE_TAKES(profile->function_ids, given->id) ||
        !STORE_HAS(profile->modules, given->module) || given->file >= profile->files.count)
        return false;
    bool is_new = given->id == profile->function_ids.count;
    if (is_new)
        array_push(&profile->function_ids, add_stand_in(profile, given->module, "", false));
    struct function *function = &profile->functions.items[profile->function_ids.items[given->id]];
    const char *name = store_text(profile, given->name);
    const char *parameters = store_text(profile, given->parameters);
    profile->function_updates += !is_new && (name != function->name);
    function->name = name;
    function->parameters = parameters;
    function->is_unnamed = given->is_unnamed;
    if (given->file) {
        function->file = given->file;
        function->line = given->line;
    }
    return true;
}

static bool take_line(const struct profile *profile, struct bytes *input,
                      struct source_line *source)
{
    uint64_t function, file, line;
    if (!bytes_take_varint(input, &function) || !bytes_take_varint(input, &file) ||
        !bytes_take_varint(input, &line) || !STORE_HAS(profile->function_ids, function) ||
        file >= profile->files.count)
        return false;
    *source =
        (struct source_line){profile->function_ids.items[function], (uint32_t)file, (uint32_t)line};
    return true;
}

static bool add_chain(struct profile *profile, struct bytes input, struct chain *chain)
{
    *chain = (struct chain){(uint32_t)profile->source_lines.count, 0};
    for (struct source_line source; input.size; chain->count++) {
        if (!store_within(profile, chain->count + 1, PROFILE_INLINE_LIMIT,
                          "inlined calls in a frame") ||
            !take_line(profile, &input, &source)) {
            profile->source_lines.count = chain->first;
            return false;
        }
        array_push(&profile->source_lines, source);
    }
    return true;
}

static bool same_functions(const struct profile *profile, struct chain a, struct chain b)
{
    for (uint32_t i = 0; a.count == b.count && i < a.count; i++)
        if (profile_chain_lines(profile, a)[i].function !=
            profile_chain_lines(profile, b)[i].function)
            return false;
    return a.count == b.count;
}

bool store_location(struct profile *profile, const struct record *record)
{
    struct chain chain;
    if (!STORE_HAS(profile->frames, record->location.frame) ||
        !add_chain(profile, record->location.chain, &chain))
        return false;
    if (!chain.count)
        return true;
    struct frame *frame = &profile->frames.items[record->location.frame];
    uint64_t uses = frame->stack_count;
    if (!unfold(profile, uses * frame->chain.count, uses * chain.count)) {
        profile->source_lines.count = chain.first;
        return false;
    }
    if (frame->first_stack && !same_functions(profile, frame->chain, chain))
        array_push(&profile->renamed_stacks, frame->first_stack);
    frame->chain = chain;
    frame->holder = profile_chain_lines(profile, chain)[chain.count - 1].function;
    /* Assembly has lines but no declarations, and still belongs to a file. */
    for (uint32_t i = 0; i < chain.count; i++) {
        const struct source_line *source = &profile_chain_lines(profile, chain)[i];
        struct function *function = &profile->functions.items[source->function];
        function->file = function->file ? function->file : source->file;
    }
    return true;
}

bool store_copy_instruction(struct profile *profile, uint32_t stream_function,
                            struct instruction instruction, struct bytes chain)
{
    if (!STORE_HAS(profile->function_ids, stream_function) ||
        !add_chain(profile, chain, &instruction.chain))
        return false;
    uint32_t function = profile->function_ids.items[stream_function];
    if (!instruction.chain.count)
        instruction.chain = add_lone_line(profile, function);
    instruction.bytes = store_text(profile, instruction.bytes);
    instruction.mnemonic = store_text(profile, instruction.mnemonic);
    instruction.operands = store_text(profile, instruction.operands);
    instruction.target_name = store_text(profile, instruction.target_name);

    if (!profile->functions.items[function].code) {
        profile->functions.items[function].code = (uint32_t)profile->codes.count;
        array_push(&profile->codes, (struct code){0});
    }
    code_add(&profile->codes.items[profile->functions.items[function].code], instruction);
    return true;
}

bool store_instruction(struct profile *profile, const struct record *record)
{
    const struct record_instruction *given = &record->instruction;
    char bytes[2 * INSTRUCTION_SIZE_LIMIT + 1] = "";
    for (size_t i = 0; i < 2 * MIN(given->code.size, INSTRUCTION_SIZE_LIMIT); i++)
        bytes[i] = "0123456789abcdef"[given->code.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    struct instruction instruction = {
        given->offset, given->address,  given->jump_address, (uint32_t)MAX(given->code.size, 1),
        bytes,         given->mnemonic, given->operands,     given->target_name};
    return store_copy_instruction(profile, given->function, instruction, given->chain);
}
