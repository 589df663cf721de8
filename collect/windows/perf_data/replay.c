/* Without elfutils nothing can be unwound, so stacks are the kernel's chains of frame pointers. */
#include "perf_data/replay.h"

#include "base/text.h"
#include "unwind/address_space.h"

#define KERNEL_PID UINT32_MAX
#define USUAL_CHAIN_LIMIT 127
#define UNNAMED "[unknown]"

/* A thread. The one whose tid is its pid also stands for the process. */
struct task {
    uint32_t pid, tid;
    char name[32];
    uint64_t born_ns;
    uint32_t thread_id, process_id; /* 0 until they are in the stream. */
    struct address_space space;     /* Its mappings' `module` is an index into `files`. */
};

struct replay {
    struct recorded_samples *samples;
    ARRAY(struct task *) tasks;
    struct id_map task_numbers; /* Of the latest with each tid, from 1. */
    uint32_t thread_count, process_count;
    struct interner identities, paths;
    ARRAY(struct symbolizer_module) files; /* By identity. An id is 0 until it is in a stack. */
    call_frames frames;
    bool has_copies;
};

struct replay *replay_create(struct recorded_samples *samples, const struct options *options)
{
    (void)options;
    return memory_copy(&(struct replay){samples}, sizeof(struct replay));
}

static struct task *add_task(struct replay *replay, uint32_t pid, uint32_t tid, const char *name)
{
    struct task task = {pid, tid, .born_ns = replay->samples->now_ns};
    snprintf(task.name, sizeof task.name, "%s", name);
    array_push(&replay->tasks, memory_copy(&task, sizeof task));
    *id_map_slot(&replay->task_numbers, tid) = (uint32_t)replay->tasks.count;
    return *array_last(&replay->tasks);
}

static struct task *require_task(struct replay *replay, uint32_t pid, uint32_t tid)
{
    uint32_t number = id_map_get(&replay->task_numbers, tid);
    return number ? replay->tasks.items[number - 1]
                  : add_task(replay, pid, tid, pid ? UNNAMED : "swapper");
}

static struct task *process_of(struct replay *replay, uint32_t pid)
{
    return require_task(replay, pid, pid);
}

static uint32_t announce(struct replay *replay, struct task *thread, struct task *process)
{
    struct sink *sink = replay->samples->sink;
    if (!process->process_id) {
        process->process_id = ++replay->process_count;
        sink_put(sink, RECORD(PROCESS, process, process->process_id, process->born_ns, process->pid,
                              0, process->name));
    }
    thread->thread_id = thread->thread_id ? thread->thread_id : ++replay->thread_count;
    sink_put(sink, RECORD(THREAD, thread, thread->thread_id, thread->born_ns, process->process_id,
                          thread->tid, thread->name));
    return thread->thread_id;
}

static void take_name(struct replay *replay, uint16_t misc, const struct perf_record *record)
{
    struct task *task = misc & PERF_RECORD_MISC_COMM_EXEC
                            ? add_task(replay, record->pid, record->pid, "")
                            : require_task(replay, record->pid, record->tid);
    snprintf(task->name, sizeof task->name, "%s", record->name);
    if (task->thread_id)
        announce(replay, task, process_of(replay, task->pid));
}

static void take_fork(struct replay *replay, const struct perf_record *record)
{
    const struct task *parent = require_task(replay, record->parent_pid, record->parent_tid);
    const struct task *owner = process_of(replay, record->parent_pid);
    struct task *child = add_task(replay, record->pid, record->tid, parent->name);
    if (record->pid == record->tid)
        address_space_copy(&child->space, &owner->space);
}

static void take_mapping(struct replay *replay, uint16_t mode, const struct perf_record *record)
{
    const struct procfs_mapping *mapped = &record->mapping;
    const struct recording *recording = replay->samples->recording;
    bool is_kernels = mode == PERF_RECORD_MISC_KERNEL;
    bool is_image = is_kernels && text_starts_with(mapped->path, RECORDED_KERNEL_NAME);
    if (!mapped->is_executable || (!is_kernels && mapped->end <= mapped->start))
        return;
    struct symbolizer_module file = {0, is_kernels ? MODULE_KERNEL : MODULE_FILE, .fd = -1,
                                     .root_fd = -1, .is_replayed = true};
    file.path = interner_keep(&replay->paths, is_image ? "[kernel]" : mapped->path);
    file.name = text_base_name(file.path);
    file.build_id = recording_mapped_build_id(recording, record);
    char *identity = memory_format("%s %s", file.build_id.text, file.path);
    bool is_new;
    uint32_t number = interner_add(&replay->identities, identity, &is_new);
    free(identity);
    if (is_new)
        array_push(&replay->files, file);
    address_space_map(&process_of(replay, is_kernels ? KERNEL_PID : record->pid)->space,
                      &(struct mapping){mapped->start,
                                        mapped->end > mapped->start ? mapped->end : UINT64_MAX,
                                        is_kernels ? 0 : mapped->file_offset, number - 1});
}

static struct frame_key key_of(struct replay *replay, const struct task *process, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&process->space, address);
    if (!mapping)
        return (struct frame_key){0};
    struct recorder *recorder = replay->samples->recorder;
    struct symbolizer_module *file = &replay->files.items[mapping->module];
    if (!file->id) {
        file->id = recorder_add_module(recorder, file->kind, file->name, file->path);
        symbolizer_add_module(recorder_symbolizer(recorder), file);
    }
    return (struct frame_key){file->id, address - mapping->start + mapping->offset};
}

/* False if it leads out of the code. Some runtimes end a chain with 0. */
static bool add_callers(struct replay *replay, const struct task *process, const uint64_t *chain,
                        size_t length)
{
    for (size_t i = 1; i < length && chain[i]; i++) {
        struct frame_key key = key_of(replay, process, chain[i] - 1);
        if (!key.module)
            return false;
        array_push(&replay->frames, (struct call_frame){key});
    }
    return true;
}

static uint32_t record_stack(struct replay *replay, const struct task *process, uint16_t mode,
                             const struct perf_event_attr *attr, const struct perf_record *record)
{
    const struct task *kernel = process_of(replay, KERNEL_PID);
    bool is_users = mode == PERF_RECORD_MISC_USER;
    size_t length = record->user_chain_length;
    replay->frames.count = 0;
    array_push(&replay->frames,
               (struct call_frame){key_of(replay, is_users ? process : kernel, record->address)});
    bool is_whole = add_callers(replay, kernel, record->kernel_chain, record->kernel_chain_length);
    if (!is_users && length && process->space.mappings.count)
        array_push(&replay->frames,
                   (struct call_frame){key_of(replay, process, record->user_chain[0])});
    is_whole &= add_callers(replay, process, record->user_chain, length) && length != 1;
    bool lacks_callers = !length && (record->stack.size || call_records_are_in(attr));
    replay->has_copies |= lacks_callers;
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : USUAL_CHAIN_LIMIT;
    enum stack_end end = lacks_callers                                   ? STACK_NO_REGISTERS
                         : !is_whole                                     ? STACK_BROKEN_CHAIN
                         : length + record->kernel_chain_length == limit ? STACK_TOO_DEEP
                                                                         : STACK_WHOLE;
    return recorder_stack(replay->samples->recorder, call_stack_of(&replay->frames, end));
}

static void take_record(struct replay *replay, const struct perf_event_header *header,
                        struct recorded_event *event, const struct perf_record *record)
{
    uint16_t mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (header->type == PERF_RECORD_SAMPLE) {
        struct task *process = process_of(replay, record->pid);
        /* A task that has been reaped has tid -1. */
        struct task *thread =
            record->tid == UINT32_MAX ? process : require_task(replay, record->pid, record->tid);
        uint32_t id = thread->thread_id ? thread->thread_id : announce(replay, thread, process);
        recorded_samples_put(replay->samples, event, record, id,
                             record_stack(replay, process, mode, &event->attr, record));
    } else if (header->type == PERF_RECORD_MMAP || header->type == PERF_RECORD_MMAP2) {
        if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
            take_mapping(replay, mode, record);
    } else if (header->type == PERF_RECORD_COMM) {
        take_name(replay, header->misc, record);
    } else if (header->type == PERF_RECORD_FORK && !(header->misc & PERF_RECORD_MISC_FORK_EXEC)) {
        take_fork(replay, record);
    } else if (header->type == PERF_RECORD_EXIT) {
        uint32_t id = require_task(replay, record->pid, record->tid)->thread_id;
        if (id)
            sink_put(replay->samples->sink,
                     RECORD(THREAD_EXIT, thread_exit, id, replay->samples->now_ns));
    }
}

void replay_records(struct replay *replay, struct order *order, size_t first, size_t end,
                    bool is_hurried)
{
    (void)is_hurried;
    for (size_t i = first; i < end; i++) {
        struct ordered_record next = order_get(order, i);
        struct perf_record record;
        if (recorded_samples_read(replay->samples, next.header, next.event, &record))
            take_record(replay, next.header, next.event, &record);
    }
}

void replay_finish(struct replay *replay)
{
    if (replay->has_copies)
        sink_warn(replay->samples->sink, "perf-stacks",
                  "Open it on Linux, or make a page there: hotview export perf.data -o page.html",
                  "on Windows only chains of frame pointers are read, so these stacks lack their "
                  "callers");
}

void replay_destroy(struct replay *replay)
{
    array_each (task, &replay->tasks) {
        address_space_free(&(*task)->space);
        free(*task);
    }
    array_free(&replay->tasks);
    id_map_free(&replay->task_numbers);
    interner_free(&replay->identities);
    interner_free(&replay->paths);
    array_free(&replay->files);
    array_free(&replay->frames);
    free(replay);
}
