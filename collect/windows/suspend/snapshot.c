#include "windows/suspend/snapshot.h"

#include "windows/process/rescue.h"

#define COPY_LIMIT (256 * 1024)
#define DEPTH_LIMIT 1024
#define PAGE_BYTES 4096
#define STUB_BYTES 32

static const struct {
    const char *name;
    enum wait_reason reason;
    bool only_waits; /* A thread that stands in it is asleep, and did not use its CPU time there. */
} calls[] = {
    {"NtDelayExecution", WAIT_SLEEP, true},
    {"NtRemoveIoCompletion", WAIT_POLL, true},
    {"NtRemoveIoCompletionEx", WAIT_POLL, true},
    {"NtWaitForWorkViaWorkerFactory", WAIT_POLL, true},
    /* These serve locks, conditions, children and overlapped I/O alike. */
    {"NtWaitForSingleObject", WAIT_OTHER, true},
    {"NtWaitForMultipleObjects", WAIT_OTHER, true},
    {"NtSignalAndWaitForSingleObject", WAIT_OTHER, true},
    {"NtWaitForAlertByThreadId", WAIT_OTHER, true},
    {"NtWaitForKeyedEvent", WAIT_OTHER, true},
    {"NtReadFile", WAIT_IO},
    {"NtWriteFile", WAIT_IO},
    {"NtFlushBuffersFile", WAIT_IO},
    {"NtDeviceIoControlFile", WAIT_IO},
};

/* The callers that tell what such a wait is for. */
static const struct {
    const char *name;
    enum wait_reason reason;
} callers[] = {
    {"RtlEnterCriticalSection", WAIT_LOCK},
    {"RtlAcquireSRWLockExclusive", WAIT_LOCK},
    {"RtlAcquireSRWLockShared", WAIT_LOCK},
    {"RtlSleepConditionVariableCS", WAIT_CONDITION},
    {"RtlSleepConditionVariableSRW", WAIT_CONDITION},
};

struct snapshots {
    uint64_t ntdll;
    uint64_t entries[COUNT_OF(callers)];
    uint64_t stubs[COUNT_OF(calls)]; /* ntdll is at one address in every process. */
    bool copies_stacks;
    uint8_t copy[COPY_LIMIT];
};

struct snapshots *snapshots_create(bool copies_stacks)
{
    struct snapshots *snapshots = memory_allocate(1, sizeof *snapshots);
    snapshots->copies_stacks = copies_stacks;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        snapshots->stubs[i] = WINDOWS_FUNCTION(uintptr_t, L"ntdll", calls[i].name);
    snapshots->ntdll = (uintptr_t)GetModuleHandleW(L"ntdll");
    for (size_t i = 0; i < COUNT_OF(callers); i++)
        snapshots->entries[i] = WINDOWS_FUNCTION(uintptr_t, L"ntdll", callers[i].name);
    return snapshots;
}

static bool read_registers(const struct thread *thread, struct pe_frame *frame)
{
    if (thread->process->is_32_bit) {
        WOW64_CONTEXT context = {.ContextFlags = WOW64_CONTEXT_CONTROL};
        bool is_read = Wow64GetThreadContext(thread->handle, &context);
        *frame = (struct pe_frame){{[PE_RSP] = context.Esp, [PE_RBP] = context.Ebp}, context.Eip};
        return is_read;
    }
    CONTEXT context = {.ContextFlags = CONTEXT_CONTROL};
    context.ContextFlags |= CONTEXT_INTEGER;
    bool is_read = GetThreadContext(thread->handle, &context);
    *frame = (struct pe_frame){.instruction_pointer = context.Rip};
    memcpy(frame->registers, (const char *)&context + offsetof(CONTEXT, Rax),
           sizeof frame->registers);
    return is_read;
}

static void recognise_call(const struct snapshots *snapshots, struct snapshot *snapshot)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (snapshot->frame.instruction_pointer - snapshots->stubs[i] < STUB_BYTES) {
            snapshot->is_asleep |= calls[i].only_waits;
            snapshot->reason = calls[i].reason;
        }
    }
}

/* The stack pointer may stand in the guard page, before anything is stored there. Reading that page
 * would use up the guard, and the thread would crash when its stack next grows. */
static void find_stack(struct thread *thread, uint64_t pointer)
{
    const struct process *process = thread->process;
    thread->stack_base = system_stack_base(process->handle, thread->handle, process->is_32_bit);
    thread->readable = system_readable_range(process->handle, pointer);
    if (!thread->readable.end)
        thread->readable = system_readable_range(process->handle, pointer + PAGE_BYTES);
}

static bool copy_readable(struct snapshots *snapshots, const struct thread *thread,
                          struct pe_stack *stack)
{
    uint64_t start = MAX(stack->address, thread->readable.start), end = thread->readable.end;
    /* Some coroutines leave the stack without saying so. */
    if (thread->stack_base > start)
        end = MIN(end, thread->stack_base);
    end = MIN(end, stack->address + COPY_LIMIT);
    size_t unread = start - stack->address;
    if (start >= end ||
        !system_read_memory(thread->process->handle, start, snapshots->copy + unread, end - start))
        return false;
    memset(snapshots->copy, 0, unread);
    stack->copy = (struct bytes){snapshots->copy, end - stack->address};
    stack->is_whole = end == thread->stack_base;
    return true;
}

/* Stacks grow, and fibers change them. */
static void copy_stack(struct snapshots *snapshots, struct thread *thread, struct pe_stack *stack)
{
    if (stack->address >= thread->readable.start && copy_readable(snapshots, thread, stack))
        return;
    find_stack(thread, stack->address);
    copy_readable(snapshots, thread, stack);
}

static void resume(void *thread)
{
    ResumeThread(thread);
}

bool snapshot_take(struct snapshots *snapshots, struct thread *thread, bool wants_sleeper,
                   struct snapshot *snapshot)
{
    *snapshot = (struct snapshot){.is_asleep = system_thread_is_waiting(thread->handle)};
    if (snapshot->is_asleep && !wants_sleeper)
        return false;
    rescue_lock();
    DWORD earlier_count = SuspendThread(thread->handle);
    if (earlier_count != (DWORD)-1)
        rescue_add(resume, thread->handle);
    bool is_taken = earlier_count != (DWORD)-1 && read_registers(thread, &snapshot->frame);
    recognise_call(snapshots, snapshot);
    if (earlier_count) {
        snapshot->is_asleep = true;
        snapshot->reason = WAIT_STOPPED;
    }
    is_taken &= wants_sleeper || !snapshot->is_asleep;
    snapshot->stack.address = snapshot->frame.registers[PE_RSP];
    if (is_taken && snapshots->copies_stacks)
        copy_stack(snapshots, thread, &snapshot->stack);
    rescue_undo(resume, thread->handle);
    rescue_unlock();
    return is_taken;
}

static enum stack_end step(const struct process *process, const struct mapping *mapping,
                           struct snapshot *snapshot)
{
    if (process->is_32_bit)
        return pe_unwind_step_by_pointer(&snapshot->stack, &snapshot->frame, 4);
    if (mapping->module->kind != MODULE_ANONYMOUS)
        return pe_unwind_step(&mapping->module->image, mapping->base, &snapshot->stack,
                              &snapshot->frame);
    enum stack_end end = pe_unwind_step_by_pointer(&snapshot->stack, &snapshot->frame, 8);
    return end == STACK_BROKEN_CHAIN || !snapshot->frame.instruction_pointer ? STACK_UNPROVEN_CALLER
                                                                             : end;
}

enum stack_end snapshot_unwind(struct tasks *tasks, struct process *process,
                               struct snapshot *snapshot, uint64_t now_ns)
{
    struct pe_frame *frame = &snapshot->frame;
    bool left_generated = false;
    for (tasks->frames.count = 0; tasks->frames.count < DEPTH_LIMIT;) {
        uint64_t address = frame->instruction_pointer - frame->is_caller;
        const struct mapping *mapping =
            modules_find(&tasks->modules, &process->space, address, now_ns);
        struct frame_key key = modules_frame_key(&tasks->modules, mapping, address);
        bool is_generated = mapping && mapping->module->kind == MODULE_ANONYMOUS;
        /* If the generated code kept no frame pointer, it was that of a frame further out. */
        if (left_generated && !is_generated &&
            !(mapping &&
              pe_unwind_follows_indirect_call(&mapping->module->image, (uint32_t)key.offset + 1)))
            return STACK_UNPROVEN_CALLER;
        if (mapping || !tasks->frames.count)
            array_push(&tasks->frames, (struct call_frame){key, frame->registers[PE_RSP]});
        if (!mapping)
            return STACK_BAD_FRAME;
        enum stack_end end = step(process, mapping, snapshot);
        if (end != STACK_WHOLE || !frame->instruction_pointer)
            return end;
        left_generated = is_generated;
    }
    return STACK_TOO_DEEP;
}

void snapshot_refine_reason(const struct snapshots *snapshots, struct tasks *tasks,
                            struct process *process, struct snapshot *snapshot, uint64_t now_ns)
{
    const struct mapping *mapping =
        modules_find(&tasks->modules, &process->space, snapshots->stubs[0], now_ns);
    array_each (frame, &tasks->frames) {
        if (!mapping || snapshot->reason != WAIT_OTHER || frame->key.module != mapping->module->id)
            return;
        const struct pe_image *ntdll = &mapping->module->image;
        struct pe_function function;
        pe_image_function(ntdll, (uint32_t)frame->key.offset, &function);
        uint32_t entry = pe_unwind_entry_of_piece(ntdll, (uint32_t)frame->key.offset);
        for (size_t i = 0; i < COUNT_OF(callers); i++)
            if (snapshots->ntdll + (entry ? entry : function.start) == snapshots->entries[i])
                snapshot->reason = callers[i].reason;
    }
}
