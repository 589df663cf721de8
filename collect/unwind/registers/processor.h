/* What the unwinder knows about an architecture: its registers, by DWARF number, and the machine
 * code that it must recognise. Every description is built on every machine. Constant. */
#pragma once

#include "unwind/registers/rule.h"

/* The machine code on each side of an address. Zeros stand for what the file does not hold. */
#define CODE_REACH 16
struct code_window {
    uint8_t bytes[2 * CODE_REACH];
};

enum landmark_kind {
    LANDMARK_NONE,
    LANDMARK_ROOT,          /* Where the outermost function of a thread or a fiber returns to. */
    LANDMARK_CLONE,         /* Where a new thread and its creator both come back from the kernel. */
    LANDMARK_SIGNAL_RETURN, /* Where a signal handler returns to. */
    LANDMARK_PROGRAM_START, /* In the C library, where main or a thread's function returns to. */
};

/* Code that unwind data does not describe, or describes only in some builds. In the patterns, `?`
 * matches any byte. */
struct landmark {
    enum landmark_kind kind;
    struct bytes before, after;
};

#define PATTERN(text)                                                                              \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }

/* An array of registers as the kernel lays it out: the DWARF number of each slot. */
struct register_layout {
    const uint8_t *numbers;
    size_t count;
};

#define REGISTER_IGNORED 0xff
#define LAYOUT(numbers)                                                                            \
    {                                                                                              \
        (numbers), COUNT_OF(numbers)                                                               \
    }

struct call_site {
    bool exists;
    bool is_direct;
    int64_t distance; /* Of a direct call's target from its return address. */
};

struct processor {
    enum architecture architecture;
    uint16_t elf_machine;
    uint8_t word_size;
    uint8_t stack_pointer, frame_pointer, instruction_pointer;
    uint8_t return_column;
    uint8_t system_call_result;
    bool has_link_register; /* A call leaves its return address in return_column, unpushed. */
    bool signs_return_addresses;
    const struct processor *narrow; /* The 32-bit processor whose programs this one runs too. */

    uint64_t perf_mask;
    struct register_layout perf, ptrace;
    struct register_layout signal_context;
    int32_t signal_context_offset; /* From the stack pointer at LANDMARK_SIGNAL_RETURN. */

    const struct landmark *landmarks; /* Ended by LANDMARK_NONE. */
    /* The call that would return to the middle of the window. */
    struct call_site (*call_before)(const struct code_window *code);
};

extern const struct processor processor_x86_64, processor_x86, processor_aarch64;

#if defined(__x86_64__)
#define NATIVE_PROCESSOR (&processor_x86_64)
#elif defined(__aarch64__)
#define NATIVE_PROCESSOR (&processor_aarch64)
#else
#error "hotview collects on x86-64 and aarch64"
#endif

/* These give NULL for one that is not supported. */
const struct processor *processor_of_architecture(enum architecture architecture);
const struct processor *processor_of_elf_machine(unsigned elf_machine);

enum landmark_kind processor_find_landmark(const struct processor *processor,
                                           const struct code_window *code);
void processor_signal_rule(const struct processor *processor, struct unwind_rule *rule);
/* Anywhere in the code, around which CODE_REACH bytes must be readable. */
bool processor_has_landmark(const struct processor *processor, const uint8_t *code, size_t size);
