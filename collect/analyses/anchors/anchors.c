/* Completes stacks that are deeper than perf's copy, with certainty.
 *
 * An anchor is a hardware watchpoint on a return address in a thread's stack, and a copy of the
 * stack beyond it, read from the live process. Only a new call writes that slot. So a later sample
 * that passes through it, before any write, is inside the very call that was under way during the
 * copy, and has the same outer callers. x86-64 only. Collector
 * thread. */
#include "analyses/anchors/watchpoint.h"
#include "base/units.h"
#include "linux/proc/mapped_file.h"
#include "linux/sampling/capture.h"

#define KB ((size_t)1024)
/* A whole stack gets an anchor too, in case it goes on growing: when it nearly fills the copy, or
 * much sooner in a thread that has outgrown the copy before. */
#define NEARLY_FULL_SIZE (48 * KB)
#define DEEP_SIZE (24 * KB)
/* An anchor at the very end of the copy would be out of reach of any deeper sample. */
#define MARGIN (20 * KB)
#define OUTER_LIMIT (2048 * KB)
#define THREAD_LIMIT 32
/* The CPU has four, and a debugger may want one. */
#define ANCHORS_PER_THREAD 3
#define DRAIN_NS NS_PER_MS
#define EAGER_NS (20 * NS_PER_MS)
#define IDLE_NS (2 * NS_PER_S)
/* Setting an anchor and its one trap cost the thread tens of microseconds in a virtual machine, and
 * one in a short call is broken at once. So after a burst, a thread gets one in so long. */
#define PLACING_INTERVAL_NS (5 * NS_PER_MS)
#define PLACING_BURST 64
#define SLOT_SIZE sizeof(uint64_t)

struct anchor {
    struct lone_event watchpoint;
    uint64_t boundary; /* The stack pointer of the frame that the watched address returns to. */
    struct buffer outer;
    uint64_t since_ns;
};

struct deep_thread {
    uint32_t tid;
    uint64_t born_ns;
    uint64_t deep_ns; /* When it was last seen deep. */
    uint64_t paid_ns; /* When the anchors set so far will have had their interval each. */
    bool has_overflowed;
    bool is_hopeless;
    struct anchor anchors[ANCHORS_PER_THREAD];
};

struct anchors {
    struct unwinder *unwinder;
    const struct regions *regions;
    ARRAY(struct deep_thread) threads;
    uint64_t eager_until_ns;
};

static struct deep_thread *find_thread(struct anchors *anchors, const struct thread *thread)
{
    array_each (deep, &anchors->threads)
        if (deep->tid == thread->tid && deep->born_ns == thread->born_ns)
            return deep;
    if (anchors->threads.count == THREAD_LIMIT)
        return NULL;
    array_push(&anchors->threads, (struct deep_thread){thread->tid, thread->born_ns});
    return array_last(&anchors->threads);
}

static bool is_unbroken(const struct anchors *anchors, const struct anchor *anchor,
                        uint64_t time_ns)
{
    uint64_t hit_ns;
    return anchor->watchpoint.ring && !(watchpoint_was_hit(&anchor->watchpoint, &hit_ns) &&
                                        regions_time(anchors->regions, hit_ns) <= time_ns);
}

static struct snapshot cut_at(const struct snapshot *snapshot, uint64_t address)
{
    struct snapshot cut = *snapshot;
    cut.stack.size = address - snapshot->stack_pointer;
    cut.frame_pointer_chain_length = 0;
    return cut;
}

/* The stack pointer of the last frame within the cut copy, if a call made by that frame put its
 * return address just below. A signal's frame is written by the kernel, unwatched. Otherwise 0. */
static uint64_t find_boundary(struct anchors *anchors, const struct snapshot *cut,
                              const struct address_space *space)
{
    struct unwind_result result = unwinder_unwind(anchors->unwinder, cut, space);
    uint64_t depth = result.last_stack_pointer - cut->stack_pointer;
    uint64_t word = 0;
    if (result.end == STACK_COPY_EXHAUSTED && depth > SLOT_SIZE && depth <= cut->stack.size)
        memcpy(&word, cut->stack.data + depth - SLOT_SIZE, SLOT_SIZE);
    return word == result.frames[result.count - 1].runtime_address + 1 ? result.last_stack_pointer
                                                                       : 0;
}

static bool try_anchor(struct anchors *anchors, struct deep_thread *deep,
                       const struct anchor *anchor, const struct snapshot *snapshot,
                       const struct address_space *space, struct unwind_result *result)
{
    if (anchor->boundary - snapshot->stack_pointer > snapshot->stack.size)
        return false;
    struct snapshot joined = cut_at(snapshot, anchor->boundary);
    if (find_boundary(anchors, &joined, space) != anchor->boundary)
        return false;
    joined.second_stack_address = anchor->boundary;
    joined.second_stack = buffer_bytes(&anchor->outer);
    *result = unwinder_unwind(anchors->unwinder, &joined, space);
    /* A fiber can move to another thread, whose writes are not watched. */
    deep->is_hopeless = result->end != STACK_WHOLE || !unwinder_is_thread_stack(result);
    return !deep->is_hopeless;
}

static void place(struct anchors *anchors, struct anchor *anchor, uint32_t tid, uint64_t boundary)
{
    lone_event_close(&anchor->watchpoint);
    if (!watchpoint_open(&anchor->watchpoint, tid, boundary - SLOT_SIZE))
        return;
    anchor->boundary = boundary;
    anchor->outer.size = 0;
    anchor->outer.size = mapped_file_read_memory(
        tid, boundary, buffer_reserve(&anchor->outer, OUTER_LIMIT), OUTER_LIMIT);
    anchor->since_ns = regions_now(anchors->regions);
}

/* NULL while one that was set after the sample has yet to have its chance. */
static struct anchor *choose_anchor(const struct anchors *anchors, struct deep_thread *deep,
                                    const struct snapshot *snapshot, bool is_whole,
                                    uint64_t time_ns)
{
    struct anchor *spare = NULL;
    struct anchor *innermost = NULL;
    for (struct anchor *anchor = deep->anchors; anchor < deep->anchors + ANCHORS_PER_THREAD;
         anchor++) {
        if (anchor->watchpoint.ring && anchor->since_ns >= time_ns)
            return NULL;
        if (!is_unbroken(anchors, anchor, time_ns) || anchor->boundary <= snapshot->stack_pointer)
            spare = anchor;
        else if (is_whole && anchor->boundary - snapshot->stack_pointer < DEEP_SIZE)
            return NULL;
        else if (!innermost || anchor->boundary < innermost->boundary)
            innermost = anchor;
    }
    return spare ? spare : innermost;
}

/* Returns the walk, or a whole one in its place. */
static struct unwind_result complete(struct anchors *anchors, const struct thread *thread,
                                     const struct snapshot *snapshot, struct unwind_result result,
                                     uint64_t time_ns)
{
    uint64_t depth = result.last_stack_pointer - snapshot->stack_pointer;
    bool is_whole = result.end == STACK_WHOLE;
    bool is_deep = is_whole ? depth >= DEEP_SIZE && depth <= snapshot->stack.size
                            : result.end == STACK_COPY_EXHAUSTED && depth <= snapshot->stack.size;
    struct deep_thread *deep = is_deep && snapshot->architecture == ARCHITECTURE_X86_64
                                   ? find_thread(anchors, thread)
                                   : NULL;
    if (!deep || deep->is_hopeless ||
        (is_whole && depth < NEARLY_FULL_SIZE && !deep->has_overflowed))
        return result;
    deep->has_overflowed |= !is_whole;
    deep->deep_ns = time_ns;
    const struct address_space *space = &thread->process->space;
    for (size_t i = 0; i < ANCHORS_PER_THREAD && !is_whole && !deep->is_hopeless; i++)
        if (deep->anchors[i].since_ns < time_ns &&
            is_unbroken(anchors, &deep->anchors[i], time_ns) &&
            try_anchor(anchors, deep, &deep->anchors[i], snapshot, space, &result))
            return result;

    struct anchor *anchor = choose_anchor(anchors, deep, snapshot, is_whole, time_ns);
    if (deep->paid_ns > time_ns + PLACING_BURST * PLACING_INTERVAL_NS)
        anchor = NULL;
    if (is_whole && !anchor)
        return result;
    anchors->eager_until_ns = time_ns + EAGER_NS;
    if (anchor && !deep->is_hopeless) {
        uint64_t reach = is_whole ? depth / 2 : depth >= DEEP_SIZE ? depth - MARGIN : depth;
        struct snapshot cut = cut_at(snapshot, snapshot->stack_pointer + reach);
        uint64_t boundary = find_boundary(anchors, &cut, space);
        for (size_t i = 0; i < ANCHORS_PER_THREAD; i++)
            if (deep->anchors[i].boundary == boundary &&
                is_unbroken(anchors, &deep->anchors[i], UINT64_MAX))
                boundary = 0;
        if (boundary) {
            place(anchors, anchor, thread->tid, boundary);
            deep->paid_ns = MAX(deep->paid_ns, time_ns) + PLACING_INTERVAL_NS;
            deep->is_hopeless = !anchor->watchpoint.ring || !anchor->outer.size;
        }
    }
    /* The tries have overwritten its frames. */
    return unwinder_unwind(anchors->unwinder, snapshot, space);
}

static void take_stack(void *anchors, const struct thread *thread, const struct captured *captured,
                       struct unwind_result *walked, uint64_t time_ns)
{
    /* A stack that outgrows a short copy makes the sampler go back to the long one. */
    if (!captured->is_short_copy)
        *walked = complete(anchors, thread, captured->snapshot, *walked, time_ns);
}

/* Drops the anchors of threads that are no longer deep. An anchor serves only samples that come
 * after it, so while they are being set the next drain is soon. */
static uint64_t tend(void *state, uint64_t time_ns)
{
    struct anchors *anchors = state;
    for (size_t i = anchors->threads.count; i--;) {
        struct deep_thread *deep = &anchors->threads.items[i];
        if (time_ns < deep->deep_ns + IDLE_NS)
            continue;
        for (size_t k = 0; k < ANCHORS_PER_THREAD; k++) {
            lone_event_close(&deep->anchors[k].watchpoint);
            buffer_free(&deep->anchors[k].outer);
        }
        array_splice(&anchors->threads, i, 1, 0);
    }
    return time_ns < anchors->eager_until_ns ? time_ns + DRAIN_NS : UINT64_MAX;
}

/* The debug registers are too few to share. */
static bool is_wanted(const struct run_plan *plan, struct analysis_needs *needs)
{
    return plan->mode != MODE_PTRACE && !plan->options->whole_system && !needs->breakpoints;
}

static void *open_anchors(struct analysis_host host)
{
    struct anchors *anchors = memory_allocate(1, sizeof *anchors);
    *anchors = (struct anchors){host.capture->unwinder, host.capture->output.regions};
    return anchors;
}

static void close_anchors(void *state)
{
    struct anchors *anchors = state;
    tend(anchors, UINT64_MAX);
    array_free(&anchors->threads);
    free(anchors);
}

const struct analysis_type anchors_analysis = {
    is_wanted,           open_anchors,
    close_anchors,       .on_stack = take_stack,
    .after_drain = tend, .least_stack_size = DEEP_SIZE,
};
