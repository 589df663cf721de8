#include "unwind/registers/snapshot.h"

#include "unwind/registers/processor.h"

#include <linux/perf_event.h>
#include <string.h>

static void begin(struct snapshot *snapshot, const struct processor *processor)
{
    snapshot->architecture = processor->architecture;
    snapshot->known_registers = 0;
}

static void set_register(struct snapshot *snapshot, const struct processor *processor,
                         unsigned number, uint64_t value)
{
    snapshot->registers[number] = value;
    snapshot->known_registers |= 1ULL << number;
    if (number == processor->instruction_pointer)
        snapshot->instruction_pointer = value;
    else if (number == processor->stack_pointer)
        snapshot->stack_pointer = value;
}

static void set_registers(struct snapshot *snapshot, const struct processor *processor,
                          struct register_layout layout, const void *slots, size_t slot_size)
{
    begin(snapshot, processor);
    for (size_t i = 0; i < layout.count; i++) {
        const uint8_t *slot = (const uint8_t *)slots + i * slot_size;
        uint64_t value = 0;
        if (processor->word_size == sizeof value)
            memcpy(&value, slot, sizeof value);
        else
            memcpy(&value, slot, sizeof(uint32_t));
        if (layout.numbers[i] != REGISTER_IGNORED)
            set_register(snapshot, processor, layout.numbers[i], value);
    }
}

uint64_t snapshot_perf_register_mask(void)
{
    return NATIVE_PROCESSOR->perf_mask;
}

static const struct processor *processor_of_abi(const struct processor *wide, uint64_t abi)
{
    return abi == PERF_SAMPLE_REGS_ABI_64   ? wide
           : abi == PERF_SAMPLE_REGS_ABI_32 ? wide->narrow
                                            : NULL;
}

/* By DWARF number. The result of a system call tells a new thread from its parent. */
static uint64_t few_registers(const struct processor *processor)
{
    return 1ULL << processor->instruction_pointer | 1ULL << processor->stack_pointer |
           1ULL << processor->frame_pointer | 1ULL << processor->return_column |
           1ULL << processor->system_call_result;
}

uint64_t snapshot_few_perf_registers(void)
{
    const struct processor *wide = NATIVE_PROCESSOR;
    uint64_t mask = 0, left = wide->perf_mask;
    for (size_t i = 0; i < wide->perf.count; i++, left &= left - 1)
        if (wide->perf.numbers[i] != REGISTER_IGNORED &&
            few_registers(wide) >> wide->perf.numbers[i] & 1)
            mask |= left & -left;
    return mask;
}

void snapshot_keep_few_registers(struct snapshot *snapshot)
{
    snapshot->known_registers &= few_registers(processor_of_architecture(snapshot->architecture));
}

bool snapshot_from_perf(struct snapshot *snapshot, enum architecture machine, uint64_t abi,
                        uint64_t mask, const uint64_t *values)
{
    /* A 32-bit x86 kernel numbers its registers as a 64-bit one does. */
    const struct processor *wide =
        processor_of_architecture(machine == ARCHITECTURE_X86 ? ARCHITECTURE_X86_64 : machine);
    const struct processor *processor = wide ? processor_of_abi(wide, abi) : NULL;
    if (!processor)
        return false;
    begin(snapshot, processor);
    uint64_t word_mask = UINT64_MAX >> (64 - 8 * processor->word_size), left = wide->perf_mask;
    for (size_t i = 0; i < processor->perf.count; i++, left &= left - 1) {
        uint64_t bit = left & -left;
        for (; mask & (bit - 1); mask &= mask - 1)
            values++;
        if (mask & bit && processor->perf.numbers[i] != REGISTER_IGNORED)
            set_register(snapshot, processor, processor->perf.numbers[i], *values & word_mask);
    }
    return !(few_registers(processor) & ~snapshot->known_registers);
}

void snapshot_from_numbered(struct snapshot *snapshot, uint64_t mask, const uint64_t *values)
{
    begin(snapshot, NATIVE_PROCESSOR);
    for (; mask; mask &= mask - 1)
        set_register(snapshot, NATIVE_PROCESSOR, (unsigned)__builtin_ctzll(mask), *values++);
}

bool snapshot_from_ptrace(struct snapshot *snapshot, struct bytes register_set)
{
    const struct processor *processor = NATIVE_PROCESSOR;
    while (processor && register_set.size != processor->ptrace.count * processor->word_size)
        processor = processor->narrow;
    if (processor)
        set_registers(snapshot, processor, processor->ptrace, register_set.data,
                      processor->word_size);
    return processor;
}

void snapshot_from_sleeper(struct snapshot *snapshot, uint64_t stack_pointer,
                           uint64_t instruction_pointer)
{
    /* A 64-bit program may have its code in the lowest 4 GB, but hardly its stack as well. */
    const struct processor *processor = NATIVE_PROCESSOR;
    if (processor->narrow && (stack_pointer | instruction_pointer) <= UINT32_MAX)
        processor = processor->narrow;
    begin(snapshot, processor);
    set_register(snapshot, processor, processor->stack_pointer, stack_pointer);
    set_register(snapshot, processor, processor->instruction_pointer, instruction_pointer);
}
