#include "windows/process/tasks.h"

#include "base/os.h"
#include "base/text.h"
#include "base/units.h"

#define THREAD_ACCESS                                                                              \
    (THREAD_QUERY_INFORMATION | THREAD_SUSPEND_RESUME | THREAD_GET_CONTEXT | SYNCHRONIZE)
#define LINGER_NS (3 * NS_PER_S)
#define RENAME_NS NS_PER_S
#define COARSE_STEP_NS (10 * NS_PER_MS)
#define FIRST_EXCEPTION_CODE 0xc0000000

static uint64_t now_ns(const struct tasks *tasks)
{
    return regions_now(tasks->output.regions);
}

void tasks_init(struct tasks *tasks, const struct run_plan *plan, struct run_output output)
{
    *tasks = (struct tasks){plan, output, {output.recorder}};
    triggers_init(&tasks->triggers, plan, output, &tasks->modules);
    ULONG64 cycles;
    if (QueryThreadCycleTime(GetCurrentThread(), &cycles))
        tasks->cycles_per_ns = system_cycles_per_ns();
    else
        tasks->clock_step_ns = COARSE_STEP_NS;
}

struct process *tasks_process(const struct tasks *tasks, uint32_t pid)
{
    array_each (process, &tasks->processes)
        if ((*process)->pid == pid)
            return *process;
    return NULL;
}

struct thread *tasks_thread(const struct tasks *tasks, const struct process *process, uint32_t tid)
{
    size_t index = (size_t)id_map_get(&tasks->thread_numbers, tid) - 1;
    struct thread *thread = index < process->threads.count ? process->threads.items[index] : NULL;
    return thread && thread->tid == tid ? thread : NULL;
}

/* CPU time */

uint64_t tasks_read_clock(struct tasks *tasks, struct thread *thread)
{
    ULONG64 cycles;
    FILETIME created, ended, kernel, user;
    uint64_t cpu_ns = 0;
    if (tasks->cycles_per_ns && QueryThreadCycleTime(thread->handle, &cycles))
        cpu_ns = (uint64_t)((double)cycles / tasks->cycles_per_ns);
    else if (!tasks->cycles_per_ns &&
             GetThreadTimes(thread->handle, &created, &ended, &kernel, &user))
        cpu_ns = windows_ns(kernel) + windows_ns(user);
    uint64_t used_ns = cpu_ns - MIN(cpu_ns, thread->cpu_ns);
    thread->cpu_ns += used_ns;
    thread->unsampled_ns += used_ns;
    tasks->thread_cpu_ns += used_ns;
    return used_ns;
}

void tasks_read_clocks(struct tasks *tasks)
{
    array_each (process, &tasks->processes)
        array_each (thread, &(*process)->threads)
            if (!(*thread)->ended_ns && tasks_read_clock(tasks, *thread))
                (*thread)->ran_ns = now_ns(tasks);
}

static void advance(uint64_t *last, uint64_t current, uint64_t *total)
{
    *total += current - MIN(current, *last);
    *last = MAX(current, *last);
}

static bool is_new_child(const struct tasks *tasks, const struct system_process *listed)
{
    uint64_t run_started_unix_ns = os_unix_time_ns() - now_ns(tasks);
    return listed->started_unix_ns >= run_started_unix_ns &&
           tasks_process(tasks, listed->parent_pid);
}

void tasks_compare(struct tasks *tasks, const struct system_processes *list, bool adopts)
{
    array_each (listed, &list->all) {
        struct process *process = tasks_process(tasks, listed->pid);
        if (!process && adopts &&
            (tasks->plan->options->whole_system ? !id_map_get(&tasks->closed, listed->pid)
                                                : is_new_child(tasks, listed)))
            process = tasks_adopt(tasks, listed->pid, false, NULL);
        if (!process)
            continue;
        advance(&process->counted.user_ns, listed->user_ns, &tasks->counted.user_ns);
        advance(&process->counted.kernel_ns, listed->kernel_ns, &tasks->counted.kernel_ns);
    }
}

/* Beginnings */

static void announce_thread(struct tasks *tasks, struct thread *thread)
{
    char *name = system_thread_name(thread->handle);
    if (!thread->name || (*name && strcmp(name, thread->name) != 0)) {
        memory_replace_string(&thread->name, *name ? name : thread->process->name);
        sink_put(tasks->output.sink, RECORD(THREAD, thread, thread->id, now_ns(tasks),
                                            thread->process->id, thread->tid, thread->name));
    }
    free(name);
}

struct thread *tasks_add_thread(struct tasks *tasks, struct process *process, uint32_t tid,
                                HANDLE handle)
{
    struct thread *thread = memory_allocate(1, sizeof *thread);
    *thread = (struct thread){++tasks->thread_count, tid, handle, process};
    array_push(&process->threads, thread);
    *id_map_slot(&tasks->thread_numbers, tid) = (uint32_t)process->threads.count;
    announce_thread(tasks, thread);
    return thread;
}

static bool has_ended(HANDLE handle)
{
    return WaitForSingleObject(handle, 0) != WAIT_TIMEOUT;
}

static void find_threads(struct tasks *tasks, struct process *process)
{
    HANDLE spare = NULL;
    for (HANDLE found = NULL;
         NT_SUCCESS(NtGetNextThread(process->handle, found, THREAD_ACCESS, 0, 0, &found));) {
        windows_close(&spare);
        uint32_t tid = GetThreadId(found);
        if (tasks_thread(tasks, process, tid) || has_ended(found))
            spare = found;
        else
            tasks_add_thread(tasks, process, tid, found);
    }
    windows_close(&spare);
}

/* ETW needs next to no rights. A thread of a critical process, left suspended by a hotview that is
 * killed, could freeze the machine. */
static HANDLE open_any_process(struct tasks *tasks, uint32_t pid)
{
    HANDLE handle = system_open_process(pid);
    if (tasks->plan->mode == MODE_SUSPEND && handle && system_is_critical(handle))
        windows_close(&handle);
    else if (tasks->plan->mode != MODE_SUSPEND && !handle)
        handle = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, pid);
    if (!handle && GetLastError() != ERROR_INVALID_PARAMETER)
        *id_map_slot(&tasks->closed, pid) = (uint32_t)++tasks->closed_count;
    return handle;
}

struct process *tasks_adopt(struct tasks *tasks, uint32_t pid, bool is_root, const char *command)
{
    HANDLE handle = tasks->plan->options->whole_system ? open_any_process(tasks, pid)
                                                       : system_open_process(pid);
    if (!handle)
        return NULL;
    char *path = system_process_path(handle);
    /* Wine lists a child before it knows the program, and until then calls it 32-bit. */
    if (!*path && !is_root) {
        free(path);
        CloseHandle(handle);
        return NULL;
    }
    BOOL is_32_bit = FALSE;
    IsWow64Process(handle, &is_32_bit);
    char *own_command = command ? NULL : system_process_command(handle);
    const struct process *parent = is_root ? NULL : tasks_process(tasks, system_parent_pid(handle));
    struct process *process = memory_allocate(1, sizeof *process);
    *process = (struct process){++tasks->process_count,
                                pid,
                                handle,
                                memory_copy_string(text_base_name(path)),
                                is_root,
                                is_32_bit,
                                .space = {handle}};
    process->space.generated =
        (struct code_module){.kind = MODULE_ANONYMOUS, .pid = pid, .process_name = process->name};
    array_push(&tasks->processes, process);
    sink_put(tasks->output.sink,
             RECORD(PROCESS, process, process->id, now_ns(tasks), pid, parent ? parent->id : 0,
                    process->name, command ? command : own_command, "", is_root));
    free(path);
    free(own_command);
    find_threads(tasks, process);
    return process;
}

/* Ends */

static void free_thread(struct tasks *tasks, struct thread *thread)
{
    *id_map_slot(&tasks->thread_numbers, thread->tid) = 0;
    windows_close(&thread->handle);
    free(thread->name);
    free(thread);
}

static void free_process(struct tasks *tasks, struct process *process)
{
    array_each (thread, &process->threads)
        free_thread(tasks, *thread);
    array_free(&process->threads);
    array_free(&process->space.mappings);
    CloseHandle(process->handle);
    free(process->name);
    free(process);
}

static bool has_lingered(const struct tasks *tasks, uint64_t ended_ns)
{
    return ended_ns && now_ns(tasks) > ended_ns + LINGER_NS;
}

static void sweep_threads(struct tasks *tasks, struct process *process)
{
    size_t kept = 0;
    array_each (slot, &process->threads) {
        struct thread *thread = *slot;
        if (!thread->ended_ns && has_ended(thread->handle)) {
            tasks_read_clock(tasks, thread);
            thread->ended_ns = MAX(now_ns(tasks), 1);
            sink_put(tasks->output.sink,
                     RECORD(THREAD_EXIT, thread_exit, thread->id, thread->ended_ns));
        }
        if (has_lingered(tasks, thread->ended_ns)) {
            free_thread(tasks, thread);
        } else {
            process->threads.items[kept++] = thread;
            *id_map_slot(&tasks->thread_numbers, thread->tid) = (uint32_t)kept;
        }
    }
    process->threads.count = kept;
}

static void end_process(struct tasks *tasks, struct process *process)
{
    DWORD code = 0;
    GetExitCodeProcess(process->handle, &code);
    char *how = memory_format(
        code >= FIRST_EXCEPTION_CODE ? "ended with status 0x%lX" : "exited with status %lu", code);
    process->ended_ns = MAX(now_ns(tasks), 1);
    sink_put(tasks->output.sink, RECORD(PROCESS_EXIT, process_exit, process->id, process->ended_ns,
                                        EXIT_CODE, code, how));
    free(how);
}

void tasks_scan(struct tasks *tasks)
{
    size_t kept = 0;
    array_each (slot, &tasks->processes) {
        struct process *process = *slot;
        bool ends = !process->ended_ns && has_ended(process->handle);
        if (!process->ended_ns && !ends)
            find_threads(tasks, process);
        sweep_threads(tasks, process);
        if (ends)
            end_process(tasks, process);
        /* One that was ended while stopped is still known to the rescue by its handle. */
        if (has_lingered(tasks, process->ended_ns) && !process->is_stopped)
            free_process(tasks, process);
        else
            tasks->processes.items[kept++] = process;
    }
    tasks->processes.count = kept;
}

bool tasks_have_ended(const struct tasks *tasks)
{
    array_each (process, &tasks->processes)
        if (!(*process)->ended_ns)
            return false;
    return true;
}

void tasks_free(struct tasks *tasks)
{
    array_each (process, &tasks->processes)
        free_process(tasks, *process);
    array_free(&tasks->processes);
    array_free(&tasks->frames);
    id_map_free(&tasks->thread_numbers);
    id_map_free(&tasks->closed);
    triggers_free(&tasks->triggers);
    modules_free(&tasks->modules);
}

uint32_t tasks_stack(struct tasks *tasks, enum stack_end end)
{
    struct call_stack stack = call_stack_of(&tasks->frames, end);
    if (tasks->plan->options->no_stacks)
        stack = (struct call_stack){stack.frames, 1, STACK_WHOLE};
    return recorder_stack(tasks->output.recorder, stack);
}

bool tasks_sample(struct tasks *tasks, struct thread *thread, struct record_sample sample,
                  enum stack_end end)
{
    triggers_check(&tasks->triggers, call_stack_of(&tasks->frames, end), &thread->was_inside,
                   sample.time_ns);
    if (!regions_admit_sample(tasks->output.regions, sample.time_ns))
        return false;
    if (!thread->ended_ns && (!thread->named_ns || sample.time_ns > thread->named_ns + RENAME_NS)) {
        thread->named_ns = sample.time_ns;
        announce_thread(tasks, thread);
    }
    sample.thread = thread->id;
    sample.stack = tasks_stack(tasks, end);
    recorder_sample(tasks->output.recorder, &sample);
    return true;
}
