/* A thread's user-mode registers and a copy of its stack. It borrows all of its bytes. */
#pragma once

#include "base/buffer.h"
#include "stream/kinds.h"

#include <stdbool.h>

#define SNAPSHOT_REGISTER_COUNT 33

struct snapshot {
    enum architecture architecture;
    uint64_t instruction_pointer;
    uint64_t stack_pointer;
    uint64_t registers[SNAPSHOT_REGISTER_COUNT]; /* By DWARF number. */
    uint64_t known_registers;                    /* A bit for each. */

    struct bytes stack; /* From the stack pointer up. */

    /* Optional: more memory, for when a signal frame leads off an alternate stack. */
    uint64_t second_stack_address;
    struct bytes second_stack;
    bool is_second_the_caller_of_c; /* It starts where a goroutine called C. */

    /* Optional: the kernel's own walk of the frame pointers, the instruction pointer first. It is
     * garbage wherever the code keeps none. */
    const uint64_t *frame_pointer_chain;
    size_t frame_pointer_chain_length;
};

/* The registers to ask of perf_event on this machine. */
uint64_t snapshot_perf_register_mask(void);
/* Those of them that nearly every walk gets by with. Each costs the target a little at each sample.
 */
uint64_t snapshot_few_perf_registers(void);
void snapshot_keep_few_registers(struct snapshot *snapshot);
/* These set the registers and leave the rest alone. `values` are in the order of the mask's bits,
 * and must have at least the few. */
bool snapshot_from_perf(struct snapshot *snapshot, enum architecture machine, uint64_t abi,
                        uint64_t mask, const uint64_t *values);
/* From a 64-bit thread of this machine. The mask has a bit for each value, by DWARF number. */
void snapshot_from_numbered(struct snapshot *snapshot, uint64_t mask, const uint64_t *values);
/* From PTRACE_GETREGSET with NT_PRSTATUS, whose size tells a 32-bit thread from a 64-bit one. */
bool snapshot_from_ptrace(struct snapshot *snapshot, struct bytes register_set);
/* From the two values that /proc/PID/task/TID/syscall gives for a sleeping thread. */
void snapshot_from_sleeper(struct snapshot *snapshot, uint64_t stack_pointer,
                           uint64_t instruction_pointer);
