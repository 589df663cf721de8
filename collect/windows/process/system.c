#include "windows/process/system.h"

#include "base/os.h"
#include "base/units.h"

#include <inttypes.h>
#include <x86intrin.h>

#define LENGTH_MISMATCH ((NTSTATUS)0xc0000004)
#define STATE_WAITING 5
#define REASON_SUSPENDED 5
/* A 32-bit thread's own environment block lies this far after its 64-bit one. */
#define WOW64_BLOCK_DISTANCE 0x2000

enum thread_question {
    ASK_BASICS = 0,
    ASK_SUSPEND_COUNT = 35,
    ASK_SCHEDULING = 40,
};

static uint64_t to_ns(LARGE_INTEGER time)
{
    return (uint64_t)time.QuadPart * 100;
}

static void add_process(struct system_processes *list, const SYSTEM_PROCESS_INFORMATION *info)
{
    uint32_t pid = HandleToULong(info->UniqueProcessId);
    if (pid <= SYSTEM_KERNEL_PID || pid == GetCurrentProcessId() || !info->NumberOfThreads)
        return;
    const SYSTEM_THREAD_INFORMATION *thread = (const void *)(info + 1);
    FILETIME started = {info->CreateTime.LowPart, (DWORD)info->CreateTime.HighPart};
    array_push(&list->all,
               (struct system_process){
                   .pid = pid,
                   .parent_pid = HandleToULong(info->InheritedFromUniqueProcessId),
                   .name = windows_narrow(info->ImageName.Buffer, info->ImageName.Length / 2),
                   .started_unix_ns = windows_unix_ns(started),
                   .user_ns = to_ns(info->UserTime),
                   .kernel_ns = to_ns(info->KernelTime),
                   .own_size = info->VirtualMemoryCounters.PagefileUsage,
                   .read_size = info->IoCounters.ReadTransferCount,
                   .written_size = info->IoCounters.WriteTransferCount,
                   .is_stopped = thread->ThreadState == STATE_WAITING &&
                                 thread->WaitReason == REASON_SUSPENDED,
               });
}

struct system_processes system_list_processes(void)
{
    struct system_processes list = {0};
    struct buffer answer = {0};
    NTSTATUS status = LENGTH_MISMATCH;
    for (ULONG size = 1024 * 1024; status == LENGTH_MISMATCH; size *= 2)
        status = NtQuerySystemInformation(SystemProcessInformation, buffer_reserve(&answer, size),
                                          size, NULL);
    for (size_t at = 0, step = NT_SUCCESS(status); step; at += step) {
        const SYSTEM_PROCESS_INFORMATION *info = (const void *)(answer.data + at);
        add_process(&list, info);
        step = info->NextEntryOffset;
    }
    buffer_free(&answer);
    return list;
}

const struct system_process *system_find_process(const struct system_processes *list, uint32_t pid)
{
    array_each (process, &list->all)
        if (process->pid == pid)
            return process;
    return NULL;
}

struct system_process system_process_since(const struct system_process *process,
                                           const struct system_processes *earlier)
{
    const struct system_process *then = system_find_process(earlier, process->pid);
    struct system_process since = *process;
    if (then && then->started_unix_ns == process->started_unix_ns) {
        since.user_ns -= MIN(since.user_ns, then->user_ns);
        since.kernel_ns -= MIN(since.kernel_ns, then->kernel_ns);
        since.read_size -= MIN(since.read_size, then->read_size);
        since.written_size -= MIN(since.written_size, then->written_size);
    }
    return since;
}

void system_free_processes(struct system_processes *list)
{
    array_each (process, &list->all)
        free(process->name);
    array_free(&list->all);
}

HANDLE system_open_process(uint32_t pid)
{
    HANDLE process = OpenProcess(SYSTEM_PROCESS_ACCESS | PROCESS_SUSPEND_RESUME, FALSE, pid);
    if (process || GetLastError() != ERROR_ACCESS_DENIED)
        return process;
    /* An administrator has the privilege, but it starts out disabled. */
    system_enable_privilege(L"SeDebugPrivilege");
    process = OpenProcess(SYSTEM_PROCESS_ACCESS | PROCESS_SUSPEND_RESUME, FALSE, pid);
    return process ? process : OpenProcess(SYSTEM_PROCESS_ACCESS, FALSE, pid);
}

bool system_explain_closed(uint32_t pid, struct error *error)
{
    if (GetLastError() != ERROR_ACCESS_DENIED)
        return error_set(error, "process %" PRIu32 " has ended", pid);
    if (system_is_elevated())
        return error_set(error, "process %" PRIu32 " is protected, even from administrators", pid);
    error_fill(error, ERROR_GENERAL, "process %" PRIu32 " is elevated, a service or another user's",
               pid);
    return error_remedy(error, RUN_AS_ADMINISTRATOR);
}

bool system_is_critical(HANDLE process)
{
    ULONG is_critical = 0;
    NtQueryInformationProcess(process, ProcessBreakOnTermination, &is_critical, sizeof is_critical,
                              NULL);
    return is_critical;
}

struct cpu_reading system_read_cpu(void)
{
    FILETIME idle = {0}, kernel = {0}, user = {0};
    GetSystemTimes(&idle, &kernel, &user);
    uint64_t kernel_ns = windows_ns(kernel) - MIN(windows_ns(kernel), windows_ns(idle));
    return (struct cpu_reading){windows_ns(user) + kernel_ns, windows_ns(user), kernel_ns};
}

bool system_read_memory(HANDLE process, uint64_t address, void *data, size_t size)
{
    return ReadProcessMemory(process, (const void *)address, data, size, NULL);
}

struct range system_readable_range(HANDLE process, uint64_t address)
{
    MEMORY_BASIC_INFORMATION region;
    if (!VirtualQueryEx(process, (const void *)address, &region, sizeof region) ||
        region.State != MEM_COMMIT || region.Protect & (PAGE_GUARD | PAGE_NOACCESS))
        return (struct range){0};
    uint64_t start = (uintptr_t)region.BaseAddress;
    return (struct range){start, start + region.RegionSize};
}

static PROCESS_BASIC_INFORMATION read_basics(HANDLE process)
{
    PROCESS_BASIC_INFORMATION basics = {0};
    NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, NULL);
    return basics;
}

uint32_t system_parent_pid(HANDLE process)
{
    return (uint32_t)read_basics(process).InheritedFromUniqueProcessId;
}

char *system_process_path(HANDLE process)
{
    wchar_t path[4 * MAX_PATH] = L"";
    QueryFullProcessImageNameW(process, 0, path, &(DWORD){COUNT_OF(path)});
    return windows_narrow(path, -1);
}

char *system_process_command(HANDLE process)
{
    PEB block;
    RTL_USER_PROCESS_PARAMETERS parameters;
    if (!system_read_memory(process, (uintptr_t)read_basics(process).PebBaseAddress, &block,
                            sizeof block) ||
        !system_read_memory(process, (uintptr_t)block.ProcessParameters, &parameters,
                            sizeof parameters))
        return memory_copy_string("");
    UNICODE_STRING line = parameters.CommandLine;
    wchar_t *wide = memory_allocate(line.Length / 2u + 2, sizeof *wide);
    system_read_memory(process, (uintptr_t)line.Buffer, wide, line.Length);
    char *command = windows_narrow(wide, -1);
    free(wide);
    return command;
}

char *system_process_user(HANDLE process)
{
    HANDLE token = NULL;
    struct {
        TOKEN_USER user;
        char id[SECURITY_MAX_SID_SIZE];
    } answer;
    wchar_t name[256] = L"", domain[256];
    if (OpenProcessToken(process, TOKEN_QUERY, &token) &&
        GetTokenInformation(token, TokenUser, &answer, sizeof answer, &(DWORD){0}))
        LookupAccountSidW(NULL, answer.user.User.Sid, name, &(DWORD){COUNT_OF(name)}, domain,
                          &(DWORD){COUNT_OF(domain)}, &(SID_NAME_USE){0});
    windows_close(&token);
    return windows_narrow(name, -1);
}

char *system_thread_name(HANDLE thread)
{
    typedef HRESULT WINAPI describer(HANDLE thread, wchar_t * *name);
    describer *describe = WINDOWS_FUNCTION(describer *, L"kernelbase", "GetThreadDescription");
    wchar_t *wide = NULL;
    char *name = windows_narrow(describe && SUCCEEDED(describe(thread, &wide)) ? wide : L"", -1);
    LocalFree(wide);
    return name;
}

static bool ask_thread(HANDLE thread, enum thread_question question, void *answer, ULONG size)
{
    return NT_SUCCESS(
        NtQueryInformationThread(thread, (THREADINFOCLASS)question, answer, size, NULL));
}

uint64_t system_stack_base(HANDLE process, HANDLE thread, bool is_32_bit)
{
    struct {
        NTSTATUS exit_status;
        uint64_t environment_block;
        uint64_t others[4];
    } basics;
    uint64_t base = 0;
    size_t width = is_32_bit ? 4 : 8;
    if (ask_thread(thread, ASK_BASICS, &basics, sizeof basics))
        system_read_memory(
            process, basics.environment_block + (is_32_bit ? WOW64_BLOCK_DISTANCE : 0) + width,
            &base, width);
    return base;
}

bool system_thread_is_suspended(HANDLE thread)
{
    ULONG count = 0;
    return ask_thread(thread, ASK_SUSPEND_COUNT, &count, sizeof count) && count;
}

bool system_thread_is_waiting(HANDLE thread)
{
    SYSTEM_THREAD_INFORMATION info;
    return ask_thread(thread, ASK_SCHEDULING, &info, sizeof info) &&
           info.ThreadState == STATE_WAITING;
}

bool system_is_elevated(void)
{
    TOKEN_ELEVATION elevation = {0};
    GetTokenInformation(GetCurrentProcessToken(), TokenElevation, &elevation, sizeof elevation,
                        &(DWORD){0});
    return elevation.TokenIsElevated;
}

bool system_enable_privilege(const wchar_t *name)
{
    HANDLE token = NULL;
    TOKEN_PRIVILEGES wanted = {1, {{.Attributes = SE_PRIVILEGE_ENABLED}}};
    bool is_enabled = OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token) &&
                      LookupPrivilegeValueW(NULL, name, &wanted.Privileges[0].Luid) &&
                      AdjustTokenPrivileges(token, FALSE, &wanted, 0, NULL, NULL) &&
                      GetLastError() != ERROR_NOT_ALL_ASSIGNED;
    windows_close(&token);
    return is_enabled;
}

double system_cycles_per_ns(void)
{
    uint64_t start_ns = os_monotonic_ns(), start = __rdtsc();
    os_sleep_ns(5 * NS_PER_MS);
    return (double)(__rdtsc() - start) / (double)(os_monotonic_ns() - start_ns);
}
