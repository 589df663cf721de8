/* From what a sampler has copied to a recorded stack and sample. The samplers and the analyses all
 * stand on it. Collector thread. */
#pragma once

#include "linux/process/tasks.h"
#include "linux/sampling/analysis.h"
#include "linux/sampling/languages.h"
#include "unwind/skid.h"
#include "unwind/unwinder.h"

struct perf_record;

struct capture {
    const struct run_plan *plan;
    struct run_output output;
    struct modules modules;
    struct tasks tasks;
    struct analyses analyses;
    struct languages languages;
    struct unwinder *unwinder;
    /* For a recording, whose kernel is not the running one. */
    struct frame_key (*find_in_kernel)(void *context, uint64_t address);
    void *kernel_context;

    /* Its own. */
    call_frames frames;
    struct buffer goroutine_stack;
    struct skid_history skid;
    uint64_t checked_stacks;
    uint64_t disagreements;
};

struct captured {
    const struct snapshot *snapshot;  /* NULL without stacks, and for a kernel thread. */
    const uint64_t *kernel_addresses; /* Innermost first. */
    size_t kernel_count;
    /* Where the thread was in user mode, if that is known better than from the registers. */
    uint64_t user_address;
    bool is_short_copy; /* The sampler could have copied more. */
    struct skid skid;
    const struct call_stack *callers; /* Of its innermost user frame, if they are known already. */
    struct bytes reading; /* The frames of its language, if they were read with the sample. */
};

/* A sample on its way to being recorded. */
struct raw_sample {
    struct thread *thread;
    struct captured captured;
    struct record_sample record; /* But for its thread and stack. */
    uint64_t period_ns;          /* The CPU time that it stands for, where that is wanted; or 0. */
    struct call_stack stack;     /* Empty until capture_stack_of(). */
    /* As the kernel wrote it, and the event that it is of. NULL in ptrace mode. */
    const struct perf_record *perf;
    const struct perf_event_attr *attr;
};

/* 0 if the thread was not in user mode, as far as we know. */
static inline uint64_t captured_user_address(const struct captured *captured)
{
    return captured->user_address || !captured->snapshot ? captured->user_address
                                                         : captured->snapshot->instruction_pointer;
}

/* NULL `mapping` for an address that is in none. */
static inline struct frame_key frame_key_in(const struct mapping *mapping, uint64_t address)
{
    return mapping ? (struct frame_key){mapping->module, address - mapping->start + mapping->offset}
                   : (struct frame_key){0};
}

/* False if the record lacks the registers. The snapshot borrows from it. */
bool capture_read_snapshot(struct snapshot *snapshot, enum architecture machine,
                           const struct perf_event_attr *attr, const struct perf_record *record);

void capture_init(struct capture *capture, const struct run_plan *plan, struct run_output output);
/* The frames are valid until the next stack is unwound. */
struct call_stack capture_unwind(struct capture *capture, struct thread *thread,
                                 const struct captured *captured, uint64_t time_ns);
/* The same, for a caller that has put the kernel's frames in `frames` itself. */
struct call_stack capture_unwind_user(struct capture *capture, struct thread *thread,
                                      const struct captured *captured, uint64_t time_ns,
                                      call_frames *frames);
/* All but the walk's innermost frame. Any thread. */
void capture_add_callers(call_frames *frames, const struct unwind_result *walked);
/* Unwinds the sample unless that has been done. */
struct call_stack capture_stack_of(struct capture *capture, struct raw_sample *sample);
/* Returns its id. */
uint32_t capture_record_stack(struct capture *capture, struct call_stack stack);
/* For an address of the thread's or the kernel's code that is in no stack, such as a branch. */
struct frame_key capture_frame_key(struct capture *capture, struct thread *thread,
                                   uint64_t address);
/* Returns the frame's id. */
uint32_t capture_record_frame(struct capture *capture, struct frame_key key);
/* Shows it to the analyses, and records it if it falls in a collected region. Returns its stack,
 * which is empty if nobody needed it. */
struct call_stack capture_sample(struct capture *capture, struct raw_sample sample);
/* At the end: says how many precise samples are not shown at their own address. */
void capture_tell_of_skid(const struct capture *capture, const char *remedy);
/* Whether a snapshot with less in it gives the callers that the stack has. */
bool capture_is_same_from_less(struct capture *capture, struct thread *thread,
                               const struct snapshot *snapshot, struct call_stack stack);
/* With --check-unwinding: whether the two ways have given different stacks. */
bool capture_has_failed(const struct capture *capture, struct error *error);
void capture_free(struct capture *capture);
