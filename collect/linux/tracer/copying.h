/* Takes a sample of a tracee that is stopped, and follows the mappings that this needs: ptrace
 * reports none. Tracer process. */
#pragma once

#include "linux/tracer/tracees.h"

/* Room for any architecture's. */
struct register_set {
    uint64_t words[40];
    size_t size;
    struct position where;
};

struct stack_copy {
    uint64_t monotonic_ns;
    uint32_t size; /* The bytes are in the tracer's `stacks`. */
    uint32_t second_size;
    uint64_t second_address;
};

bool copying_read_registers(const struct tracee *tracee, struct register_set *registers);
/* Only this much is done while it is stopped. */
struct stack_copy copying_read_stack(struct tracer *tracer, struct tracee *tracee,
                                     const struct register_set *registers);
void copying_send_sample(struct tracer *tracer, struct tracee *tracee,
                         const struct register_set *registers, const struct stack_copy *copy);
/* Sends them if the executable ones have changed. */
void copying_read_maps(struct tracer *tracer, struct tracee *tracee);
