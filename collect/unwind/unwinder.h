/* From a snapshot of a thread to its call stack. The result depends only on the snapshot, the
 * address space and any generated code; the unwinder and the tables hold caches. Collector thread.
 */
#pragma once

#include "unwind/address_space.h"
#include "unwind/registers/snapshot.h"

#define UNWIND_FRAME_LIMIT 4096

struct unwind_frame {
    /* For a caller, an address inside its call instruction. */
    uint64_t runtime_address;
    const struct mapping *mapping; /* NULL only for an innermost frame that is in no mapping. */
    uint64_t stack_pointer;        /* While its code ran; 0 where the walk does not tell. */
    uint64_t site;                 /* What a runtime's step has taken it for; or 0. */
};

struct unwind_result {
    const struct unwind_frame *frames; /* Innermost first. Valid until the next unwind. */
    size_t count;                      /* At least 1. */
    enum stack_end end;
    bool disagreed; /* In checking mode: libunwind found other frames than the cached rules. */
    bool ends_where_go_calls_c;
    /* Of the last frame that was reached in copied memory. For STACK_COPY_EXHAUSTED it tells from
     * where a second stack would help. */
    uint64_t last_stack_pointer;
    bool may_need_chain;     /* It is Go's, or went on to another stack. */
    bool may_need_registers; /* A step may have read one beyond snapshot_keep_few_registers(). */
    uint64_t needed_size;    /* How much of the copy was used; UINT64_MAX if it was not enough. */
    /* Unwind data led to this address, which is in no mapping: the space may be out of date. */
    uint64_t unmapped_address;
};

enum generated_step {
    GENERATED_LEFT_TO_RECORD, /* Nothing speaks against the frame pointer. The walk is as it was. */
    GENERATED_HAS_RECORD,     /* The same, and the code shows that the record is its own. */
    GENERATED_STEPPED,
    GENERATED_ENDED,
};

struct walk;
struct runtime_process;

struct live_process {
    uint32_t pid; /* 0 if there is none, as in a recording. */
    uint64_t time_ns;
    size_t (*read)(uint32_t pid, uint64_t address, void *bytes, size_t size);
    /* Optional: the process's runtime has the first say on each frame that has no unwind data. */
    enum generated_step (*step)(struct runtime_process *runtime, struct walk *walk);
    struct runtime_process *runtime;
};

/* With `checking`, every stack is unwound both ways. */
struct unwinder *unwinder_create(bool checking);
void unwinder_destroy(struct unwinder *unwinder);
/* Where generated code is read from, for the stacks that follow. */
void unwinder_select_process(struct unwinder *unwinder, struct live_process process);
struct unwind_result unwinder_unwind(struct unwinder *unwinder, const struct snapshot *snapshot,
                                     const struct address_space *space);
/* Whether a whole stack is the one that its thread was given, rather than a fiber's. */
bool unwinder_is_thread_stack(const struct unwind_result *result);
