/* A runtime is the interpreter or virtual machine of a language, whose frames are read from outside
 * the process and put between the native ones. To add one, see docs/architecture.md. */
#pragma once

#include "base/error.h"
#include "runtimes/reading/reading.h"
#include "runtimes/reading/runtime_file.h"
#include "runtimes/reading/target_memory.h"
#include "unwind/unwinder.h"

#define RUNTIME_LAYOUT_SIZE 1024

/* What was found in one module. It never changes, and holds no pointer to the heap, because it is
 * shared with other threads and with the tracer process. */
struct runtime {
    const struct runtime_type *type;
    uint32_t module;
    char name[48]; /* "CPython 3.11.2" */
    struct linked_range code;
    struct linked_range loop; /* An interpreter's evaluation loop, as offsets in the module. */
    _Alignas(8) uint8_t layout[RUNTIME_LAYOUT_SIZE]; /* A struct of the type's own. */
};

/* A thread that does not run while it is read. */
struct read_thread {
    const struct runtime *runtime;
    uint64_t bias; /* What makes an address of the linker's into one of the process. */
    bool is_first; /* Of its process. */
    const struct snapshot *snapshot;
    /* For what an earlier reading learnt. It may be another thread's, so it must be checked. */
    _Atomic uint64_t *hint;
};

/* What the collector keeps for each runtime. Starts zeroed. */
struct runtime_notes {
    uint64_t loop_callers[64]; /* As offsets in the module. */
    size_t loop_caller_count;
    /* For the stack at hand: the module's table, which may be NULL, and what its reading said. */
    struct unwind_table *table;
    uint32_t loop_offset;
};

/* Whether it is among the loop's callers. With `is_one`, it is from now on. */
static inline bool runtime_notes_know(struct runtime_notes *notes, uint64_t caller, bool is_one)
{
    for (size_t i = 0; i < notes->loop_caller_count; i++)
        if (notes->loop_callers[i] == caller)
            return true;
    if (is_one && notes->loop_caller_count < COUNT_OF(notes->loop_callers))
        notes->loop_callers[notes->loop_caller_count++] = caller;
    return is_one;
}

struct native_stack {
    const struct call_frame *frames; /* Innermost first. */
    size_t count;
    bool is_whole;
};

/* A thread's sleep on a futex, or in a poll. */
struct runtime_wait {
    uint64_t futex; /* 0 for a poll. */
    /* The language's innermost frame, if only the runtime and the C library lie below it. */
    const struct source_frame *caller;
    enum wait_reason reason; /* At first, what the system call suggests. */
    uint64_t holder_id;      /* As in the readings of the thread that holds it up; or 0. */
    bool is_in_doubt;        /* The runtime cannot tell yet, and is to be asked again. */
    /* For a runtime that compiles, which gives the holder's inner_tid as its id. */
    struct runtime_process *process;
    uint32_t inner_tid;
};

struct named_thread {
    uint32_t inner_tid; /* As its own process numbers it. */
    const char *kernel_name;
    struct bytes stack; /* Up to its outermost frame; may be empty. */
};

struct runtime_type {
    enum language language;
    /* Collector thread. False if the file does not hold this runtime. If it holds one that cannot
     * be read, such as an unknown version, it fills in `problem` too. */
    bool (*detect)(struct runtime_file *file, struct runtime *runtime, struct error *problem);

    /* For an interpreter, whose frames lie on the heap. */

    /* Any thread, or the tracer. Adds the thread's frames, and says whether they are all there. */
    enum stack_end (*read)(const struct read_thread *thread, struct target_memory *memory,
                           struct reading *reading);
    /* Optional; collector thread. Gives frames the stack addresses that `read` could not. */
    void (*place)(const struct runtime *runtime, struct runtime_notes *notes,
                  struct native_stack native, struct read_frame *frames, size_t count);
    /* Optional; collector thread. Steps out of the code of a JIT that keeps the interpreter's
     * frames. Of `process`, only the runtime and the bias are set. */
    enum generated_step (*step_out)(struct runtime_process *process, struct walk *walk);

    /* For a runtime that compiles, whose frames lie on the stack (runtime_process.h). */

    /* Collector thread. Gives the walk's last frame its site, and may step to the caller. */
    enum generated_step (*step)(struct runtime_process *process, struct walk *walk);
    void (*close)(void *state);
    /* Optional; collector thread. Appends the runtime's name for a thread, if that can be read. */
    bool (*name_thread)(struct runtime_process *process, const struct named_thread *thread,
                        struct buffer *name);

    /* For either. */

    /* Optional; collector thread. Corrects the reason of a wait that it knows, and names the
     * holder. The thread's snapshot has no stack. */
    void (*explain_wait)(const struct read_thread *thread, struct target_memory *memory,
                         struct runtime_wait *wait);
};

/* In runtimes/list.c. NULL ends it. */
extern const struct runtime_type *const runtime_types[];

/* For a runtime whose name is a word and its version. The two that are read are 301 for 3.1. */
static inline void runtime_refuse_version(const struct runtime *runtime, uint32_t oldest,
                                          uint32_t newest, struct error *problem)
{
    error_fill(problem, ERROR_GENERAL, "%s is a version that hotview does not know", runtime->name);
    error_fill_remedy(problem, "It reads the final releases of %.*s %u.%u to %u.%u.",
                      (int)strcspn(runtime->name, " "), runtime->name, oldest / 100, oldest % 100,
                      newest / 100, newest % 100);
}

/* Whether any word of the copied stack may be an address in the runtime's code. */
static inline bool read_thread_may_be_in_runtime(const struct read_thread *thread)
{
    struct bytes stack = thread->snapshot->stack;
    uint64_t word = thread->snapshot->instruction_pointer;
    do {
        if (linked_range_holds(thread->runtime->code, word - thread->bias))
            return true;
    } while (bytes_take_copy(&stack, &word, sizeof word));
    return false;
}
