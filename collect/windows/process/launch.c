#include "windows/process/launch.h"

#include "base/os.h"
#include "base/units.h"

#include <pthread.h>

#define CHUNK_SIZE (16 * 1024)
#define BACKLOG_LIMIT (1024 * 1024)
#define NEEDS_ELEVATION 740
#define LISTED_LIMIT 1024
/* Ctrl-C has reached the program too, which may want to tidy up. */
#define GRACE_MS 1000

struct launch_output {
    HANDLE pipe;
    struct queue *queue;
    pthread_t thread;
    bool has_thread;
    _Atomic bool is_closing;
    _Atomic bool has_ended;
};

static void *read_output(void *argument)
{
    struct launch_output *output = argument;
    uint8_t chunk[CHUNK_SIZE];
    for (DWORD size;
         !output->is_closing && ReadFile(output->pipe, chunk, sizeof chunk, &size, NULL);) {
        queue_put(output->queue, chunk, size);
        while (queue_size(output->queue) > BACKLOG_LIMIT && !output->is_closing)
            os_sleep_ns(NS_PER_MS);
    }
    output->has_ended = true;
    return NULL;
}

static bool open_pipes(struct launch *launch, struct windows_spawn *spawn, struct loop *loop)
{
    struct launch_output *output = launch->output = memory_allocate(1, sizeof *output);
    output->queue = queue_create(loop_wake, loop);
    spawn->flags |= CREATE_NO_WINDOW;
    if (!CreatePipe(&spawn->streams[0], &launch->input, NULL, CHUNK_SIZE) ||
        !CreatePipe(&output->pipe, &spawn->streams[1], NULL, CHUNK_SIZE))
        return false;
    spawn->streams[2] = spawn->streams[1];
    /* As on any terminal, keys that find its buffer full are lost. */
    SetNamedPipeHandleState(launch->input, &(DWORD){PIPE_NOWAIT}, NULL, NULL);
    output->has_thread = pthread_create(&output->thread, NULL, read_output, output) == 0;
    return output->has_thread;
}

/* A relative path starts at --cwd, as it would after `cd`. NULL leaves the search to Windows. */
static char *find_in_folder(const struct options *options)
{
    static const char *const endings[] = {".exe", ""};
    for (size_t i = 0; options->cwd && i < COUNT_OF(endings); i++) {
        char *path = memory_format("%s\\%s%s", options->cwd, options->command.items[0], endings[i]);
        struct os_file_status status;
        if (os_file_status(path, &status) && status.is_regular)
            return path;
        free(path);
    }
    return NULL;
}

static bool explain_refusal(const char *program, DWORD reason, struct error *error)
{
    if (reason == ERROR_FILE_NOT_FOUND || reason == ERROR_PATH_NOT_FOUND) {
        error_fill(error, ERROR_COMMAND_NOT_FOUND, "%s: command not found", program);
        return error_remedy(error, "Give its path. For a script or a built-in command: cmd /c %s",
                            program);
    }
    error_fill(error, ERROR_NOT_EXECUTABLE, "cannot run %s: %s", program,
               reason == ERROR_BAD_EXE_FORMAT ? "it is not a Windows program"
                                              : windows_describe(reason).text);
    return reason == NEEDS_ELEVATION && error_remedy(error, "Run hotview as administrator.");
}

bool launch_prepare(struct launch *launch, const struct options *options,
                    struct launch_extras extras, struct loop *loop, struct error *error)
{
    struct os_file_status folder;
    if (options->cwd && !(os_file_status(options->cwd, &folder) && folder.is_folder))
        return error_set(error, "--cwd: there is no folder %s", options->cwd);
    char *program = find_in_folder(options);
    struct windows_spawn spawn = {&options->command, program, options->cwd,
                                  .flags = CREATE_SUSPENDED};
    PROCESS_INFORMATION started;
    /* It inherits ours. */
    array_each (variable, extras.environment)
        _putenv(*variable);
    bool has_started =
        (!extras.columns || open_pipes(launch, &spawn, loop)) && windows_spawn(&spawn, &started);
    DWORD reason = GetLastError();
    windows_close(&spawn.streams[0]);
    windows_close(&spawn.streams[1]);
    free(program);
    if (!has_started)
        return explain_refusal(options->command.items[0], reason, error);
    CloseHandle(started.hThread);
    launch->pid = started.dwProcessId;
    launch->process = started.hProcess;

    /* A program that asks to leave its job would otherwise fail to start its child. */
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {{.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK}};
    if (options->no_children)
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    launch->job = CreateJobObjectW(NULL, NULL);
    SetInformationJobObject(launch->job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
    if (!AssignProcessToJobObject(launch->job, launch->process))
        windows_close(&launch->job);
    return true;
}

void launch_list(const struct launch *launch, struct attach_list *list)
{
    struct {
        DWORD assigned_count;
        DWORD count;
        ULONG_PTR pids[LISTED_LIMIT];
    } answer;
    answer.count = 0;
    if (launch->job)
        QueryInformationJobObject(launch->job, JobObjectBasicProcessIdList, &answer, sizeof answer,
                                  NULL);
    for (DWORD i = 0; i < answer.count; i++)
        array_push(&list->pids, (uint32_t)answer.pids[i]);
}

struct cpu_reading launch_read_cpu(const struct launch *launch)
{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION account = {0};
    if (launch->job)
        QueryInformationJobObject(launch->job, JobObjectBasicAccountingInformation, &account,
                                  sizeof account, NULL);
    return (struct cpu_reading){
        0, (uint64_t)account.TotalUserTime.QuadPart * 100 - launch->earlier.user_ns,
        (uint64_t)account.TotalKernelTime.QuadPart * 100 - launch->earlier.kernel_ns};
}

bool launch_has_exited(const struct launch *launch)
{
    return WaitForSingleObject(launch->process, 0) != WAIT_TIMEOUT;
}

/* Between two parts. Its handle also keeps its id and its status. */
static struct launch handed;

uint32_t launch_let_go(struct launch *launch)
{
    handed = (struct launch){launch->pid, launch->process, launch->job};
    launch->process = launch->job = NULL;
    return launch->pid;
}

void launch_take_over(struct launch *launch)
{
    *launch = handed;
    launch->earlier = launch_read_cpu(launch);
    handed = (struct launch){0};
}

uint32_t launch_end(struct launch *launch)
{
    DWORD status = 0;
    if (!launch->process)
        return 0;
    if (launch_has_exited(launch))
        GetExitCodeProcess(launch->process, &status);
    else if (os_stop_request_count() && !launch->output)
        WaitForSingleObject(launch->process, GRACE_MS);
    if (!launch->spares_children)
        TerminateJobObject(launch->job, EXIT_FAILURE);
    TerminateProcess(launch->process, EXIT_FAILURE);
    windows_close(&launch->job);
    windows_close(&launch->process);
    return status;
}

void launch_close(struct launch *launch)
{
    launch_end(launch);
    windows_close(&launch->input);
    struct launch_output *output = launch->output;
    if (!output)
        return;
    /* A process that has left the job may hold the pipe open for ever. */
    output->is_closing = true;
    while (output->has_thread && !output->has_ended) {
        CancelIoEx(output->pipe, NULL);
        os_sleep_ns(NS_PER_MS);
    }
    if (output->has_thread)
        pthread_join(output->thread, NULL);
    windows_close(&output->pipe);
    queue_destroy(output->queue);
    free(output);
}

static void show(struct sink *sink, struct buffer *text)
{
    if (text->size)
        sink_tell(sink, &(struct record){.type = RECORD_OUTPUT, .data = buffer_bytes(text)});
    buffer_free(text);
}

/* A pipe has no line discipline. `endings` are what counts as the end of a line. */
static struct buffer with_line_ends(struct bytes text, const char *endings)
{
    struct buffer out = {0};
    for (size_t i = 0; i < text.size; i++) {
        bool ends_line = text.data[i] && strchr(endings, text.data[i]);
        buffer_append(&out, ends_line ? (const uint8_t *)"\r\n" : text.data + i, ends_line ? 2 : 1);
    }
    return out;
}

void launch_forward_output(struct launch *launch, struct sink *sink)
{
    if (!launch->output)
        return;
    struct buffer taken = {0};
    queue_take(launch->output->queue, &taken, 0);
    struct buffer shown = with_line_ends(buffer_bytes(&taken), "\n");
    show(sink, &shown);
    buffer_free(&taken);
}

void launch_send_input(struct launch *launch, struct bytes input, struct sink *sink)
{
    if (!launch->input)
        return;
    struct buffer typed = with_line_ends(input, "\r\n");
    WriteFile(launch->input, typed.data, (DWORD)typed.size, &(DWORD){0}, NULL);
    show(sink, &typed);
}
