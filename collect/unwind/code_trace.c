#include "unwind/code_trace.h"

#include "base/id_map.h"
#include "unwind/code_state.h"

/* About a millisecond of decoding, once for an address. */
#define INSTRUCTION_LIMIT 2000
#define LONGEST_INSTRUCTION 15

struct path {
    uint64_t linked_address;
    struct code_state state;
    /* The highest stack pointer at any call. Base RULE_BASE_LOST if there was none. */
    struct code_value top_at_call;
};

struct trace {
    csh decoder;
    cs_insn *instruction;
    const struct module_file *file;
    uint8_t code[1024];
    struct linked_range loaded;
    struct id_map seen;
    ARRAY(struct path) paths; /* A queue, so that the path past the fewest calls comes first. */
};

static bool decode(struct trace *trace, uint64_t *linked_address)
{
    uint32_t *is_seen = id_map_slot(&trace->seen, *linked_address);
    if (*is_seen || trace->seen.count > INSTRUCTION_LIMIT)
        return false;
    *is_seen = true;
    if (*linked_address < trace->loaded.start ||
        *linked_address + LONGEST_INSTRUCTION > trace->loaded.end) {
        size_t size =
            module_file_read(trace->file, *linked_address, trace->code, sizeof trace->code);
        trace->loaded = (struct linked_range){*linked_address, *linked_address + size};
    }
    const uint8_t *code = trace->code + (*linked_address - trace->loaded.start);
    size_t size = trace->loaded.end - *linked_address;
    return cs_disasm_iter(trace->decoder, &code, &size, linked_address, trace->instruction);
}

static void add_saved(struct unwind_rule *rule, unsigned number, struct code_value value)
{
    struct saved_register saved = {.offset = value.offset,
                                   .number = (uint8_t)number,
                                   .base = value.base,
                                   .in_memory = value.in_memory};
    if (value.base == rule->cfa_register &&
        !__builtin_sub_overflow(value.offset, rule->cfa_offset, &saved.offset))
        saved.base = RULE_BASE_CFA;
    if (!code_value_equal(value, (struct code_value){.base = (uint8_t)number}))
        rule->saved[rule->saved_count++] = saved;
}

/* After a call that never returns lies unrelated code. Another function would seem to return from
 * the depth of that call, but the ABI puts a real return an odd number of words above. */
static bool is_plausible_return(struct code_value top, struct code_value top_at_call)
{
    return top.base != top_at_call.base || ((int64_t)top.offset - top_at_call.offset) % 16 == 8;
}

static void note_call(struct path *path)
{
    struct code_value top = path->state.registers[processor_x86_64.stack_pointer];
    if (path->top_at_call.base == RULE_BASE_LOST ||
        (top.base == path->top_at_call.base && top.offset > path->top_at_call.offset))
        path->top_at_call = top;
}

static bool make_rule(const struct path *path, struct unwind_rule *rule)
{
    const struct processor *processor = &processor_x86_64;
    struct code_value top = path->state.registers[processor->stack_pointer];
    struct code_value return_address = code_state_load(&path->state, top);
    if (!return_address.in_memory || !is_plausible_return(top, path->top_at_call) ||
        __builtin_add_overflow(top.offset, processor->word_size, &rule->cfa_offset))
        return false;
    rule->cfa_register = top.base;
    rule->return_column = processor->return_column;
    add_saved(rule, processor->return_column, return_address);
    for (unsigned number = 0; number < CODE_REGISTER_COUNT; number++)
        if (number != processor->stack_pointer)
            add_saved(rule, number, path->state.registers[number]);
    rule_finish(rule, processor);
    return true;
}

static bool is_dead_end(const struct trace *trace)
{
    unsigned id = trace->instruction->id;
    return id == X86_INS_INT3 || id == X86_INS_UD2 || id == X86_INS_HLT ||
           cs_insn_group(trace->decoder, trace->instruction, CS_GRP_IRET);
}

/* Follows a path up to its next call or its end, and queues what branches off. */
static bool follow(struct trace *trace, struct path path, struct unwind_rule *rule)
{
    const cs_insn *instruction = trace->instruction;
    const cs_x86_op *target = &instruction->detail->x86.operands[0];
    while (decode(trace, &path.linked_address) && !is_dead_end(trace)) {
        if (instruction->id == X86_INS_RET)
            return make_rule(&path, rule);
        if (cs_insn_group(trace->decoder, instruction, CS_GRP_JUMP)) {
            /* A jump through a global pointer is a tail call. One through a register may be a
             * switch, whose cases cannot be found. */
            if (target->type != X86_OP_IMM)
                return target->type == X86_OP_MEM && target->mem.base == X86_REG_RIP &&
                       make_rule(&path, rule);
            if (instruction->id == X86_INS_JMP) {
                path.linked_address = (uint64_t)target->imm;
            } else {
                array_push(&trace->paths, path);
                array_last(&trace->paths)->linked_address = (uint64_t)target->imm;
            }
            continue;
        }
        code_state_apply(&path.state, trace->decoder, instruction);
        if (instruction->id == X86_INS_CALL) {
            note_call(&path);
            array_push(&trace->paths, path);
            break;
        }
    }
    return false;
}

bool code_trace_rule(struct code_tracer *tracer, const struct module_file *file,
                     uint64_t linked_address, bool is_caller, struct unwind_rule *rule)
{
    if (file->processor != &processor_x86_64 ||
        (!tracer->decoder && cs_open(CS_ARCH_X86, CS_MODE_64, &tracer->decoder) != CS_ERR_OK))
        return false;
    cs_option(tracer->decoder, CS_OPT_DETAIL, CS_OPT_ON);
    struct trace trace = {tracer->decoder, cs_malloc(tracer->decoder), file};
    struct path first = {
        .linked_address = linked_address,
        .top_at_call = {.base = is_caller ? processor_x86_64.stack_pointer : RULE_BASE_LOST}};
    code_state_begin(&first.state);
    array_push(&trace.paths, first);
    struct unwind_rule traced = {0};
    bool found = false;
    for (size_t i = 0; i < trace.paths.count && !found; i++)
        found = follow(&trace, trace.paths.items[i], &traced);
    if (found)
        *rule = traced;
    cs_free(trace.instruction, 1);
    id_map_free(&trace.seen);
    array_free(&trace.paths);
    return found;
}

void code_tracer_free(struct code_tracer *tracer)
{
    if (tracer->decoder)
        cs_close(&tracer->decoder);
}
