#include "analyses/waits/sleeper.h"

#include "analyses/waits/runtime_waits.h"
#include "base/units.h"
#include "linux/proc/mapped_file.h"

#include <errno.h>

#define FIRST_COPY_SIZE (16 * 1024)
#define COPY_LIMIT (1024 * 1024)
#define VAIN_REREAD_LIMIT 64
#define ADDRESS_BITS 48
#define HOLDER_LOOK_NS (300 * NS_PER_US)

static uint64_t now_ns(const struct sleepers *sleepers)
{
    return MAX(regions_now(sleepers->capture->output.regions), 1);
}

/* In ptrace mode a library that has just been loaded may be unknown for a while. That cuts a few
 * samples short, but a wait would keep its one stack for as long as it lasts. */
static bool finds_new_code(struct sleepers *sleepers, struct thread *thread,
                           const struct snapshot *snapshot)
{
    struct capture *capture = sleepers->capture;
    if (capture->plan->mode != MODE_PTRACE || sleepers->vain_rereads == VAIN_REREAD_LIMIT)
        return false;
    const struct address_space *space = &thread->process->space;
    uint64_t address = unwinder_unwind(capture->unwinder, snapshot, space).unmapped_address;
    if (!address)
        return false;
    tasks_read_maps(&capture->tasks, thread->process);
    bool is_found = address_space_find(space, address);
    sleepers->vain_rereads += !is_found;
    return is_found;
}

static struct call_stack unwind(struct sleepers *sleepers, struct thread *thread,
                                struct snapshot *snapshot, uint64_t time_ns)
{
    struct capture *capture = sleepers->capture;
    struct captured captured = {snapshot, .reading = sleepers->reading};
    struct call_stack stack = capture_unwind(capture, thread, &captured, time_ns);
    if (stack.end != STACK_WHOLE && finds_new_code(sleepers, thread, snapshot))
        stack = capture_unwind(capture, thread, &captured, time_ns);
    if (stack.end != STACK_NO_REGISTERS)
        return stack;
    struct unwind_result walked =
        unwinder_unwind(capture->unwinder, snapshot, &thread->process->space);
    return frame_depths_complete(&sleepers->depths, snapshot, &walked)
               ? capture_unwind(capture, thread, &captured, time_ns)
               : stack;
}

static struct call_stack read_stack(struct sleepers *sleepers, struct thread *thread,
                                    const struct system_call *call, struct look *look)
{
    struct snapshot snapshot = {0};
    struct call_stack stack = {0};
    snapshot_from_sleeper(&snapshot, call->stack_pointer, call->instruction_pointer);
    for (size_t size = FIRST_COPY_SIZE; size <= COPY_LIMIT; size *= 8) {
        uint8_t *bytes = buffer_reserve(&sleepers->stack, size);
        snapshot.stack = (struct bytes){
            bytes, mapped_file_read_memory(thread->tid, call->stack_pointer, bytes, size)};
        sleepers->reading =
            thread->process->runtime && !thread->process->compiling
                ? languages_read_now(&sleepers->capture->languages, thread, &snapshot)
                : (struct bytes){0};
        look->to_ns = now_ns(sleepers);
        stack = unwind(sleepers, thread, &snapshot, look->from_ns);
        if (stack.end != STACK_COPY_EXHAUSTED || snapshot.stack.size < size)
            break;
    }
    look->place.stack = capture_record_stack(sleepers->capture, stack);
    if (!thread->process->runtime)
        woken_find_slots(&look->returns, &snapshot, stack);
    return stack;
}

static void ask_runtime(struct sleepers *sleepers, const struct thread *thread,
                        const struct system_call *call, struct call_stack stack, struct look *look)
{
    struct capture *capture = sleepers->capture;
    struct runtime_wait wait =
        runtime_waits_explain(&capture->languages, &sleepers->memory, thread, call, stack);
    look->place.reason = wait.reason;
    look->is_in_doubt = wait.is_in_doubt;
    look->place.holder = holders_find(&sleepers->holders, &capture->tasks, thread, wait.holder_id);
    /* If it holds the GIL that it was waiting for, it has woken since. */
    if (wait.reason != WAIT_GIL && stack.count)
        holders_note(&sleepers->holders, thread, sleepers->reading, stack.end, look->place.stack);
}

/* Where it sleeps now, or else where its latest sample found it. */
static uint32_t find_holder_stack(struct sleepers *sleepers, struct thread *holder)
{
    uint64_t time_ns = now_ns(sleepers);
    if (sleepers->holder_look.tid == holder->tid &&
        time_ns < sleepers->holder_look.time_ns + HOLDER_LOOK_NS)
        return sleepers->holder_look.stack;
    struct system_call call;
    struct look look = {.from_ns = time_ns,
                        .place.stack = id_map_get(&sleepers->holders.stacks, holder->tid)};
    if (system_calls_read(holder->process->pid, holder->tid, &call) && call.instruction_pointer)
        read_stack(sleepers, holder, &call, &look);
    sleepers->holder_look.tid = holder->tid;
    sleepers->holder_look.time_ns = time_ns;
    return sleepers->holder_look.stack = look.place.stack;
}

static void find_object(struct sleepers *sleepers, const struct thread *thread,
                        const struct system_call *call, struct look *look)
{
    struct tasks *tasks = &sleepers->capture->tasks;
    struct wait_place *place = &look->place;
    struct wait_object object =
        wait_objects_find(&sleepers->objects, tasks, thread, call, place->reason);
    place->object = object.name;
    if (place->holder.thread || !object.holder)
        return;
    look->may_end_itself = object.has_time_limit;
    place->holder = (struct wait_holder){tasks_announce(tasks, object.holder),
                                         find_holder_stack(sleepers, object.holder)};
}

static void warn_of_refusal(struct sleepers *sleepers)
{
    if (!sleepers->has_warned)
        sink_warn(sleepers->capture->output.sink, "sleepers",
                  "Launch the program from hotview, or run as root.",
                  "waits have no stacks or reasons: we may not look into the sleeping threads "
                  "(kernel.yama.ptrace_scope)");
    sleepers->has_warned = true;
}

struct look sleepers_look(struct sleepers *sleepers, struct thread *thread, bool wants_stack)
{
    struct look look = {.from_ns = now_ns(sleepers)};
    struct system_call call;
    bool has_call = system_calls_read(thread->process->pid, thread->tid, &call);
    bool is_refused = !has_call && (errno == EPERM || errno == EACCES);
    look.call_ns = look.to_ns = now_ns(sleepers);
    if (!has_call && !is_refused)
        return look;
    /* The stack comes before the state, because the thread may be about to wake. */
    struct call_stack stack = {0};
    if (has_call && call.instruction_pointer && wants_stack)
        stack = read_stack(sleepers, thread, &call, &look);
    look.place.reason = has_call ? wait_reasons_of_call(&call) : WAIT_OTHER;
    if (has_call && thread->process->runtime)
        ask_runtime(sleepers, thread, &call, stack, &look);
    struct procfs_stat stat;
    if (!procfs_read_stat(thread->process->pid, thread->tid, &stat) ||
        !strchr(has_call ? "RSDTt" : "SDTt", stat.state))
        return look;
    if (is_refused)
        warn_of_refusal(sleepers);
    if (has_call)
        find_object(sleepers, thread, &call, &look);
    look.is_asleep = true;
    /* The tracer may have let it go between the two readings. */
    bool was_held =
        stat.state == 'R' && call.number < 0 && sleepers->capture->plan->mode == MODE_PTRACE;
    look.is_held = was_held || (stat.state == 't' && !thread->process->is_stopped);
    if (stat.state == 'T' || stat.state == 't')
        look.place = (struct wait_place){look.place.stack, WAIT_STOPPED};
    else if (stat.state == 'D' && look.place.reason == WAIT_OTHER)
        look.place.reason = WAIT_IO;
    else if (has_call && !wait_reasons_vary(&call))
        look.instruction = call.instruction_pointer;
    return look;
}

static uint64_t instruction_key(const struct thread *thread, uint64_t instruction)
{
    return (uint64_t)thread->process->id << ADDRESS_BITS ^ instruction;
}

bool sleepers_have_seen(const struct sleepers *sleepers, struct wait_place place)
{
    return id_map_get(&sleepers->reasons_by_stack, place.stack) == place.reason + 1;
}

void sleepers_learn(struct sleepers *sleepers, const struct thread *thread, const struct look *look)
{
    if (look->place.reason == WAIT_STOPPED || look->is_in_doubt)
        return;
    if (look->place.stack)
        *id_map_slot(&sleepers->reasons_by_stack, look->place.stack) = look->place.reason + 1;
    if (look->instruction)
        *id_map_slot(&sleepers->reasons_by_instruction,
                     instruction_key(thread, look->instruction)) = look->place.reason + 1;
}

enum wait_reason sleepers_recall(const struct sleepers *sleepers, const struct thread *thread,
                                 uint32_t stack, uint64_t instruction)
{
    uint32_t known = id_map_get(&sleepers->reasons_by_stack, stack);
    if (!known && instruction)
        known = id_map_get(&sleepers->reasons_by_instruction, instruction_key(thread, instruction));
    return known ? known - 1 : WAIT_UNPLACED;
}

void sleepers_free(struct sleepers *sleepers)
{
    buffer_free(&sleepers->stack);
    target_memory_free(&sleepers->memory);
    holders_free(&sleepers->holders);
    wait_objects_free(&sleepers->objects);
    frame_depths_free(&sleepers->depths);
    id_map_free(&sleepers->reasons_by_stack);
    id_map_free(&sleepers->reasons_by_instruction);
}
