#include "linux/perf_data/replay_state.h"

#include "linux/perf/perf_skid.h"

#include <sys/utsname.h>

/* A process is sampled in the kernel for a moment after its exit is reported, so it is forgotten
 * only when so many more have ended. */
#define ENDED_KEPT ((size_t)1024)
#define UNNAMED "[unknown]"

/* A 32-bit kernel's addresses look like any other, so only the others' are missed. */
static struct frame_key find_in_kernel(void *context, uint64_t address)
{
    struct recorded_kernel *kernel = context;
    return address >> 63 || address_space_find(&kernel->space, address)
               ? kernel_frame_key(kernel, address)
               : (struct frame_key){0};
}

static void tell_analyses(void *context, const struct perf_event_attr *attr,
                          const struct perf_record *record, const struct record_sample *sample)
{
    struct replay *replay = context;
    struct raw_sample raw = {replay->sampled, .record = *sample, .perf = record, .attr = attr};
    analyses_tell(&replay->capture.analyses, on_recorded, &raw);
}

struct replay *replay_create(struct recorded_samples *samples, const struct options *options)
{
    struct recording *recording = samples->recording;
    struct replay *replay = memory_allocate(1, sizeof *replay);
    *replay = (struct replay){recording,
                              samples,
                              {options},
                              .files = {recording, &replay->capture.modules},
                              .kernel = {recording, &replay->capture.modules}};
    samples->on_put = tell_analyses;
    samples->context = replay;
    struct utsname here;
    uname(&here);
    recording_compare_origin(recording, here.nodename, here.release, here.machine);
    /* Each module's file stays open, and a whole system has thousands. */
    getrlimit(RLIMIT_NOFILE, &replay->file_limit);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){replay->file_limit.rlim_max, replay->file_limit.rlim_max});
    capture_init(&replay->capture, &replay->plan,
                 (struct run_output){samples->sink, .recorder = samples->recorder});
    replay->capture.find_in_kernel = find_in_kernel;
    replay->capture.kernel_context = &replay->kernel;
    replay->capture.tasks.is_replay = true;
    replay->capture.tasks.announces_idle = false;
    debug_search_add_folders(&replay->files.search, &options->symbol_dirs);
    array_each (event, &recording->events.all)
        analyses_choose_for_event(&replay->capture.analyses, &event->attr);
    analyses_open(&replay->capture.analyses, (struct analysis_host){&replay->capture});
    replay->ahead = unwind_ahead_create(&replay->capture, recording->architecture);
    return replay;
}

/* Tasks */

static struct process *require_process(struct replay *replay, uint32_t pid)
{
    struct tasks *tasks = &replay->capture.tasks;
    struct process *process = tasks_process(tasks, pid);
    if (!process) {
        process = tasks_adopt(tasks, pid, replay->samples->now_ns);
        bool has_pids = events_have_field(&replay->recording->events, PERF_SAMPLE_TID);
        tasks_rename_process(tasks, process, !pid && has_pids ? "swapper" : UNNAMED);
    }
    return process;
}

static struct thread *require_thread(struct replay *replay, uint32_t pid, uint32_t tid)
{
    /* A task that has been reaped has tid -1, whichever process it was in. */
    return tasks_require_thread(&replay->capture.tasks, require_process(replay, pid),
                                tid == UINT32_MAX ? pid : tid, replay->samples->now_ns);
}

static void take_name(struct replay *replay, uint16_t misc, const struct perf_record *record)
{
    struct tasks *tasks = &replay->capture.tasks;
    struct thread *thread = require_thread(replay, record->pid, record->tid);
    struct process *process = thread->process;
    if (misc & PERF_RECORD_MISC_COMM_EXEC) {
        tasks_exec(tasks, process, record->name, replay->samples->now_ns);
        return;
    }
    tasks_rename(tasks, thread, record->name);
    /* Before Linux 3.16, an exec looked like any other change of name. */
    if (record->tid == record->pid || strcmp(process->name, UNNAMED) == 0)
        tasks_rename_process(tasks, process, record->name);
}

static void take_fork(struct replay *replay, uint16_t misc, const struct perf_record *record)
{
    /* perf makes these up for tasks that exist already, and their own mappings follow. */
    if (misc & PERF_RECORD_MISC_FORK_EXEC)
        return;
    bool is_thread = record->pid != record->tid;
    uint32_t parent_pid = is_thread ? record->pid : record->parent_pid;
    require_process(replay, parent_pid);
    tasks_fork(&replay->capture.tasks, parent_pid, record->parent_tid, record->pid, record->tid,
               replay->samples->now_ns);
}

static void forget_ended(struct replay *replay, size_t count)
{
    struct tasks *tasks = &replay->capture.tasks;
    for (size_t i = 0; i < count; i++) {
        const struct ended_process *ended = &replay->ended.items[i];
        struct process *process = tasks_process(tasks, ended->pid);
        if (process && !process->live_thread_count)
            tasks_end_process(tasks, process, NULL, ended->time_ns);
    }
    array_splice(&replay->ended, 0, count, 0);
}

static void take_exit(struct replay *replay, const struct perf_record *record)
{
    struct thread *thread = tasks_thread(&replay->capture.tasks, record->tid);
    if (!thread || thread->has_exited)
        return;
    tasks_end_thread(&replay->capture.tasks, thread, replay->samples->now_ns);
    if (!thread->process->live_thread_count)
        array_push(&replay->ended,
                   (struct ended_process){thread->process->pid, replay->samples->now_ns});
    if (replay->ended.count == 2 * ENDED_KEPT)
        forget_ended(replay, ENDED_KEPT);
}

static void take_mapping(struct replay *replay, const struct perf_event_header *header,
                         const struct perf_record *record)
{
    uint16_t mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (mode == PERF_RECORD_MISC_KERNEL || header->type == PERF_RECORD_KSYMBOL)
        kernel_map(&replay->kernel, header->type, record);
    else if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
        files_map(&replay->files, require_process(replay, record->pid), record);
}

/* Records */

static void take_record(struct replay *replay, const struct perf_event_header *header,
                        struct recorded_event *event, const struct perf_record *record)
{
    if (header->type == PERF_RECORD_SAMPLE) {
        replay->sampled = require_thread(replay, record->pid, record->tid);
        uint32_t thread = tasks_announce(&replay->capture.tasks, replay->sampled);
        recorded_samples_put(
            replay->samples, event, record, thread,
            stacks_record(replay, replay->sampled, &event->attr, header->misc, record));
    } else if (header->type == PERF_RECORD_MMAP || header->type == PERF_RECORD_MMAP2 ||
               header->type == PERF_RECORD_KSYMBOL) {
        take_mapping(replay, header, record);
    } else if (header->type == PERF_RECORD_COMM) {
        take_name(replay, header->misc, record);
    } else if (header->type == PERF_RECORD_FORK) {
        take_fork(replay, header->misc, record);
    } else if (header->type == PERF_RECORD_EXIT) {
        take_exit(replay, record);
    }
}

struct scouted_batch {
    const struct order *order;
    size_t next, end;
};

static bool scout(void *context, struct upcoming_record *record)
{
    struct scouted_batch *batch = context;
    if (batch->next == batch->end)
        return false;
    struct ordered_record next = order_peek(batch->order, batch->next++);
    bool is_usable = next.header && next.event && stacks_have_copies(&next.event->attr) &&
                     perf_skid_is_plain(&next.event->attr);
    *record = (struct upcoming_record){next.header, is_usable ? &next.event->attr : NULL};
    return true;
}

void replay_records(struct replay *replay, struct order *order, size_t first, size_t end,
                    bool is_hurried)
{
    struct scouted_batch batch = {order, first, end};
    unwind_ahead_begin(replay->ahead, is_hurried ? scout : NULL, &batch);
    for (size_t i = first; i < end; i++) {
        replay->callers = unwind_ahead_next(replay->ahead);
        struct ordered_record next = order_get(order, i);
        struct perf_record record;
        if (recorded_samples_read(replay->samples, next.header, next.event, &record))
            take_record(replay, next.header, next.event, &record);
    }
    unwind_ahead_end(replay->ahead);
}

void replay_finish(struct replay *replay)
{
    struct sink *sink = replay->samples->sink;
    analyses_finish(&replay->capture.analyses);
    forget_ended(replay, replay->ended.count);
    capture_tell_of_skid(&replay->capture,
                         "In a recording without stacks, each stays at its own address.");
    if (replay->capture.skid.lacks_interrupts)
        sink_warn(sink, "skid-callers",
                  "Record an event that is not precise: perf record -e cycles --call-graph dwarf",
                  "its samples are precise ones, whose stacks were copied a little later: a "
                  "caller that calls through a pointer or the PLT may be wrong");
    files_tell_of_unverified(&replay->files, sink);
    if (replay->kernel.was_missed && !replay->kernel.landmark)
        sink_inform(sink, "perf-kernel", NULL,
                    "samples in the kernel are under [unknown]: its mappings were not recorded");
}

void replay_destroy(struct replay *replay)
{
    unwind_ahead_destroy(replay->ahead);
    analyses_close(&replay->capture.analyses);
    array_free(&replay->frames);
    array_free(&replay->kernel_functions);
    capture_free(&replay->capture);
    files_free(&replay->files);
    kernel_free(&replay->kernel);
    array_free(&replay->ended);
    setrlimit(RLIMIT_NOFILE, &replay->file_limit);
    free(replay);
}
