/* A rule for x86-64 code that has no unwind data, such as musl, GMP's assembly and the C runtime's
 * _init. It follows the instructions from the address to a return and keeps account of the stack on
 * the way, so the rule says what the code itself is going to do. Collector thread. */
#pragma once

#include "unwind/module_file.h"

/* A zeroed tracer is ready. */
struct code_tracer {
    size_t decoder; /* Capstone's handle. */
};

/* False when no return is reached with the stack pointer accounted for. */
bool code_trace_rule(struct code_tracer *tracer, const struct module_file *file,
                     uint64_t linked_address, bool is_caller, struct unwind_rule *rule);
void code_tracer_free(struct code_tracer *tracer);
