#include "linux/sampling/capture.h"

#include "abi/perf_records.h"
#include "base/units.h"
#include "linux/proc/go_stacks.h"
#include "linux/proc/mapped_file.h"
#include "linux/sampling/thread_names.h"

#include <inttypes.h>

#define MAPS_REREAD_NS (500 * NS_PER_MS)

bool capture_read_snapshot(struct snapshot *snapshot, enum architecture machine,
                           const struct perf_event_attr *attr, const struct perf_record *record)
{
    *snapshot = (struct snapshot){.stack = record->stack,
                                  .frame_pointer_chain = record->user_chain,
                                  .frame_pointer_chain_length = record->user_chain_length};
    return record->registers && snapshot_from_perf(snapshot, machine, record->register_abi,
                                                   attr->sample_regs_user, record->registers);
}

static void tell_of_mapping(void *context, struct process *process, const struct mapping *mapping)
{
    struct capture *capture = context;
    languages_note_mapping(&capture->languages, process, mapping);
    analyses_tell(&capture->analyses, on_mapping, process, mapping);
}

static void tell_of_runtime(void *capture, struct process *process)
{
    languages_note_process(&((struct capture *)capture)->languages, process);
}

void capture_init(struct capture *capture, const struct run_plan *plan, struct run_output output)
{
    const struct options *options = plan->options;
    *capture = (struct capture){
        .plan = plan,
        .output = output,
        .modules = {.recorder = output.recorder},
        .tasks = {.sink = output.sink,
                  .modules = &capture->modules,
                  .follows_children = !options->no_children || options->whole_system,
                  .announces_idle = !options->whole_system,
                  .samples_dying = options->whole_system,
                  .on_map = tell_of_mapping,
                  .on_runtime = tell_of_runtime,
                  .context = capture},
        .unwinder = unwinder_create(options->check_unwinding),
    };
    languages_init(&capture->languages, &capture->tasks, !options->no_stacks);
}

/* An address in no mapping means a mapping that we missed, as after mremap or a lost record. */
static const struct mapping *find_mapping(struct capture *capture, struct thread *thread,
                                          uint64_t address, uint64_t time_ns)
{
    struct process *process = thread->process;
    const struct mapping *mapping = address_space_find(&process->space, address);
    bool is_due = !process->maps_read_ns || time_ns > process->maps_read_ns + MAPS_REREAD_NS;
    if (mapping || thread->is_in_exec || !is_due)
        return mapping;
    process->maps_read_ns = MAX(time_ns, 1);
    tasks_read_maps(&capture->tasks, process);
    return address_space_find(&process->space, address);
}

/* A sleeper shows only these two. */
static bool is_sleeper(const struct snapshot *snapshot)
{
    return __builtin_popcountll(snapshot->known_registers) == 2;
}

/* The goroutine of a thread that sleeps in C can be read now. That of one that runs must have been
 * read at the moment of the sample. */
static struct unwind_result add_goroutine(struct capture *capture, struct thread *thread,
                                          const struct captured *captured, struct unwind_result cut)
{
    struct snapshot snapshot = *captured->snapshot;
    struct bytes reading = captured->reading;
    struct reading_parts parts;
    if (is_sleeper(&snapshot)) {
        capture->goroutine_stack.size = 0;
        snapshot.second_stack_address =
            go_stacks_copy_caller_of_c(thread->tid, &snapshot, &capture->goroutine_stack);
        snapshot.second_stack = buffer_bytes(&capture->goroutine_stack);
    } else if (reading_take(&reading, &parts) && reading_is_sound(parts.header.end) &&
               parts.stack.size) {
        snapshot.second_stack_address = parts.header.stack_address;
        snapshot.second_stack = parts.stack;
    } else {
        return cut;
    }
    snapshot.is_second_the_caller_of_c = true;
    return unwinder_unwind(capture->unwinder, &snapshot, &thread->process->space);
}

/* A precise sample may get another address. */
static struct unwind_result unwind(struct capture *capture, const struct address_space *space,
                                   const struct captured *captured, uint64_t *address)
{
    const struct snapshot *snapshot = captured->snapshot;
    return captured->skid.is_precise && snapshot->stack.size
               ? skid_unwind(&capture->skid, capture->unwinder, snapshot, space, captured->skid,
                             address)
               : unwinder_unwind(capture->unwinder, snapshot, space);
}

static void select_process(struct capture *capture, struct process *process, uint64_t time_ns)
{
    struct live_process live = {capture->tasks.is_replay ? 0 : process->pid, time_ns,
                                mapped_file_read_memory};
    if (process->runtime)
        languages_prepare_walk(&capture->languages, process, &live,
                               regions_now(capture->output.regions));
    unwinder_select_process(capture->unwinder, live);
}

static struct unwind_result walk(struct capture *capture, struct thread *thread,
                                 const struct captured *captured, uint64_t time_ns,
                                 uint64_t *address)
{
    const struct address_space *space = &thread->process->space;
    select_process(capture, thread->process, time_ns);
    struct unwind_result result = unwind(capture, space, captured, address);
    /* Rereading the maps moves the mappings that the frames point at, and may find a runtime. */
    if (result.unmapped_address) {
        find_mapping(capture, thread, result.unmapped_address, time_ns);
        select_process(capture, thread->process, time_ns);
        result = unwind(capture, space, captured, address);
    }
    if (!is_sleeper(captured->snapshot)) {
        thread->process->walk_count++;
        thread->process->cgo_walk_count += result.ends_where_go_calls_c;
    }
    return result.ends_where_go_calls_c ? add_goroutine(capture, thread, captured, result) : result;
}

void capture_add_callers(call_frames *frames, const struct unwind_result *walked)
{
    array_reserve(frames, frames->count + walked->count);
    for (const struct unwind_frame *frame = walked->frames + 1;
         frame < walked->frames + walked->count; frame++)
        frames->items[frames->count++] = (struct call_frame){
            frame_key_in(frame->mapping, frame->runtime_address), frame->stack_pointer};
}

static struct call_stack add_known_callers(call_frames *frames, const struct call_stack *callers)
{
    array_reserve(frames, frames->count + callers->count);
    memcpy(frames->items + frames->count, callers->frames, callers->count * sizeof *frames->items);
    frames->count += callers->count;
    struct call_stack stack = *callers;
    stack.frames = frames->items;
    stack.count = frames->count;
    return stack;
}

struct call_stack capture_unwind_user(struct capture *capture, struct thread *thread,
                                      const struct captured *captured, uint64_t time_ns,
                                      call_frames *frames)
{
    const struct snapshot *snapshot = captured->snapshot;
    uint64_t address = captured_user_address(captured);
    /* Neither a kernel thread nor one that is being torn down has a user stack. */
    if ((!address || thread->has_exited) && frames->count)
        return call_stack_of(frames, STACK_WHOLE);
    const struct mapping *mapping = find_mapping(capture, thread, address, time_ns);
    /* Inside execve the old program is gone and the new one has not begun: it has no stack. */
    if (!mapping && thread->is_in_exec && frames->count)
        return call_stack_of(frames, STACK_WHOLE);
    thread->is_in_exec = false;
    size_t first = frames->count;
    array_push(frames, (struct call_frame){frame_key_in(mapping, address),
                                           snapshot ? snapshot->stack_pointer : 0});
    if (!snapshot)
        return call_stack_of(frames,
                             capture->plan->options->no_stacks ? STACK_WHOLE : STACK_NO_REGISTERS);
    if (captured->callers) {
        thread->process->walk_count++;
        capture->checked_stacks++;
        return add_known_callers(frames, captured->callers);
    }

    uint64_t leaf_address = address;
    struct unwind_result result = walk(capture, thread, captured, time_ns, &leaf_address);
    if (captured->skid.is_precise) {
        const struct mapping *leaf = address_space_find(&thread->process->space, leaf_address);
        *array_last(frames) =
            (struct call_frame){frame_key_in(leaf, leaf_address), result.frames[0].stack_pointer};
        capture->skid.samples++;
        capture->skid.moved_samples += leaf_address != address;
    }
    uint64_t needed_size = snapshot->stack.size ? result.needed_size : 0;
    analyses_tell(&capture->analyses, on_stack, thread, captured, &result, time_ns);
    capture_add_callers(frames, &result);
    capture->checked_stacks++;
    capture->disagreements += result.disagreed;
    /* No larger copy would help when the stack's page is just being faulted in. */
    bool is_unreadable = result.end != STACK_WHOLE && !snapshot->stack.size;
    enum stack_end end = is_unreadable ? STACK_NO_REGISTERS : result.end;
    if (thread->process->compiling)
        end =
            languages_name_sites(&capture->languages, thread->process, &result, frames, first, end);
    else if (thread->process->runtime)
        end = languages_splice(&capture->languages, thread, captured->reading, frames, first, end);
    if (end == STACK_WHOLE && result.end != STACK_WHOLE)
        needed_size = result.last_stack_pointer - snapshot->stack_pointer;
    if (thread->process->compiling)
        thread_names_note_stack(
            &capture->tasks, thread,
            (struct bytes){snapshot->stack.data, MIN(snapshot->stack.size, needed_size)});
    return (struct call_stack){frames->items, frames->count,         end,
                               needed_size,   result.may_need_chain, result.may_need_registers};
}

struct call_stack capture_unwind(struct capture *capture, struct thread *thread,
                                 const struct captured *captured, uint64_t time_ns)
{
    capture->frames.count = 0;
    /* All but the first are return addresses. */
    for (size_t i = 0; i < captured->kernel_count; i++)
        array_push(&capture->frames,
                   (struct call_frame){{modules_kernel(&capture->modules),
                                        captured->kernel_addresses[i] - (i > 0)}});
    return capture_unwind_user(capture, thread, captured, time_ns, &capture->frames);
}

bool capture_is_same_from_less(struct capture *capture, struct thread *thread,
                               const struct snapshot *snapshot, struct call_stack stack)
{
    struct unwind_result result =
        unwinder_unwind(capture->unwinder, snapshot, &thread->process->space);
    /* The stack may have the kernel's frames first, which have no stack pointers. */
    size_t kernel_count = 0;
    while (kernel_count < stack.count && !stack.frames[kernel_count].stack_pointer)
        kernel_count++;
    bool is_same = result.end == STACK_WHOLE && stack.end == STACK_WHOLE &&
                   result.count == stack.count - kernel_count;
    for (size_t i = 1; is_same && i < result.count; i++) {
        const struct unwind_frame *frame = &result.frames[result.count - i];
        struct frame_key key = frame_key_in(frame->mapping, frame->runtime_address);
        is_same = key.module == stack.frames[stack.count - i].key.module &&
                  key.offset == stack.frames[stack.count - i].key.offset;
    }
    return is_same;
}

struct call_stack capture_stack_of(struct capture *capture, struct raw_sample *sample)
{
    if (!sample->stack.count)
        sample->stack =
            capture_unwind(capture, sample->thread, &sample->captured, sample->record.time_ns);
    return sample->stack;
}

uint32_t capture_record_stack(struct capture *capture, struct call_stack stack)
{
    uint32_t module = 0;
    for (size_t i = 0; i < stack.count; i++) {
        if (stack.frames[i].key.module != module)
            modules_introduce(&capture->modules, stack.frames[i].key.module);
        module = stack.frames[i].key.module;
    }
    return recorder_stack(capture->output.recorder, stack);
}

struct frame_key capture_frame_key(struct capture *capture, struct thread *thread, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&thread->process->space, address);
    if (mapping || !address)
        return frame_key_in(mapping, address);
    if (capture->find_in_kernel)
        return capture->find_in_kernel(capture->kernel_context, address);
    return (struct frame_key){address >> 63 ? modules_kernel(&capture->modules) : 0, address};
}

uint32_t capture_record_frame(struct capture *capture, struct frame_key key)
{
    if (key.module)
        modules_introduce(&capture->modules, key.module);
    return recorder_frame(capture->output.recorder, key);
}

struct call_stack capture_sample(struct capture *capture, struct raw_sample sample)
{
    if (!analyses_on_sample(&capture->analyses, &sample) ||
        !regions_admit_sample(capture->output.regions, sample.record.time_ns))
        return sample.stack;
    struct call_stack stack = capture_stack_of(capture, &sample);
    if (capture->plan->options->no_stacks)
        stack = (struct call_stack){stack.frames, 1, STACK_WHOLE};
    if (!sample.thread->id && sample.thread->process->needs_command)
        tasks_read_command(&capture->tasks, sample.thread->process);
    sample.record.thread = tasks_announce(&capture->tasks, sample.thread);
    sample.record.stack = capture_record_stack(capture, stack);
    recorder_sample(capture->output.recorder, &sample.record);
    analyses_tell(&capture->analyses, on_recorded, &sample);
    return sample.stack;
}

void capture_tell_of_skid(const struct capture *capture, const char *remedy)
{
    const struct skid_history *skid = &capture->skid;
    if (skid->moved_samples > skid->samples / 200)
        sink_warn(capture->output.sink, "skid", remedy,
                  "%.0f%% of the precise samples are shown where their interrupt came: the "
                  "event's function had returned by then, and its callers are not known",
                  100.0 * (double)skid->moved_samples / (double)skid->samples);
}

bool capture_has_failed(const struct capture *capture, struct error *error)
{
    if (capture->disagreements)
        error_fill(error, ERROR_GENERAL,
                   "the cached rules and libunwind disagreed on %" PRIu64 " of %" PRIu64 " stacks",
                   capture->disagreements, capture->checked_stacks);
    return capture->disagreements;
}

void capture_free(struct capture *capture)
{
    tasks_free(&capture->tasks);
    languages_free(&capture->languages);
    unwinder_destroy(capture->unwinder);
    skid_history_free(&capture->skid);
    modules_free(&capture->modules);
    array_free(&capture->frames);
    buffer_free(&capture->goroutine_stack);
}
