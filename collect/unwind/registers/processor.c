#include "unwind/registers/processor.h"

static const struct processor *const processors[] = {
    [ARCHITECTURE_X86_64] = &processor_x86_64,
    [ARCHITECTURE_X86] = &processor_x86,
    [ARCHITECTURE_AARCH64] = &processor_aarch64,
};

const struct processor *processor_of_architecture(enum architecture architecture)
{
    return (size_t)architecture < COUNT_OF(processors) ? processors[architecture] : NULL;
}

const struct processor *processor_of_elf_machine(unsigned elf_machine)
{
    for (size_t i = 0; i < COUNT_OF(processors); i++)
        if (processors[i] && processors[i]->elf_machine == elf_machine)
            return processors[i];
    return NULL;
}

static bool matches(struct bytes pattern, const uint8_t *code)
{
    for (size_t i = 0; i < pattern.size; i++)
        if (pattern.data[i] != code[i] && pattern.data[i] != '?')
            return false;
    return true;
}

static bool is_at(const struct landmark *landmark, const uint8_t *code)
{
    return matches(landmark->after, code) &&
           matches(landmark->before, code - landmark->before.size);
}

bool processor_has_landmark(const struct processor *processor, const uint8_t *code, size_t size)
{
    for (const struct landmark *landmark = processor->landmarks; landmark->kind; landmark++)
        for (size_t at = 0; at < size; at++)
            if (is_at(landmark, code + at))
                return true;
    return false;
}

enum landmark_kind processor_find_landmark(const struct processor *processor,
                                           const struct code_window *code)
{
    const uint8_t *middle = code->bytes + CODE_REACH;
    const struct landmark *landmark = processor->landmarks;
    while (landmark->kind && !is_at(landmark, middle))
        landmark++;
    return landmark->kind;
}

void processor_signal_rule(const struct processor *processor, struct unwind_rule *rule)
{
    rule->is_signal_frame = true;
    rule->cfa_register = processor->stack_pointer;
    rule->return_column = processor->instruction_pointer;
    for (size_t i = 0; i < processor->signal_context.count; i++)
        rule_save(rule, processor->signal_context.numbers[i], RULE_BASE_CFA,
                  processor->signal_context_offset + (int32_t)(i * processor->word_size));
    rule_finish(rule, processor);
}
