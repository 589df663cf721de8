/* What Windows tells of processes and threads, some of it through ntdll alone. Any thread. */
#pragma once

#include "base/api_windows.h"
#include "base/array.h"
#include "base/error.h"
#include "control/regions.h"
#include "symbols/names/range_index.h"

#include <winternl.h>

#define SYSTEM_PROCESS_ACCESS (PROCESS_QUERY_INFORMATION | PROCESS_VM_READ | SYNCHRONIZE)
#define SYSTEM_KERNEL_PID 4
#define RUN_AS_ADMINISTRATOR "Run hotview as administrator."

/* ntdll has exported these since Vista, but no header declares them. */
NTSTATUS NTAPI NtGetNextThread(HANDLE process, HANDLE thread, ACCESS_MASK access, ULONG attributes,
                               ULONG flags, HANDLE *next);
NTSTATUS NTAPI NtSuspendProcess(HANDLE process);
NTSTATUS NTAPI NtResumeProcess(HANDLE process);

struct system_process {
    uint32_t pid;
    uint32_t parent_pid; /* Which may since have gone to another process. */
    char *name;
    uint64_t started_unix_ns;
    uint64_t user_ns;
    uint64_t kernel_ns;
    uint64_t own_size; /* Its committed memory. */
    uint64_t read_size, written_size;
    bool is_stopped;
};

struct system_processes {
    ARRAY(struct system_process) all; /* That have threads, but for hotview and the kernel's. */
};

struct system_processes system_list_processes(void);
const struct system_process *system_find_process(const struct system_processes *list, uint32_t pid);
/* With the counts that it has added since the earlier list. */
struct system_process system_process_since(const struct system_process *process,
                                           const struct system_processes *earlier);
void system_free_processes(struct system_processes *list);

/* With the right to suspend it, if that can be had. NULL with the reason in GetLastError(). */
HANDLE system_open_process(uint32_t pid);
/* Says why system_open_process() has just failed, and returns false. */
bool system_explain_closed(uint32_t pid, struct error *error);
/* Whether Windows cannot go on without it. */
bool system_is_critical(HANDLE process);
/* Of the whole machine, without its idle time. */
struct cpu_reading system_read_cpu(void);
bool system_read_memory(HANDLE process, uint64_t address, void *data, size_t size);
/* The pages from that of `address` on that are like it; empty unless reading them is harmless. */
struct range system_readable_range(HANDLE process, uint64_t address);
uint32_t system_parent_pid(HANDLE process);
/* These return a string that the caller frees; it is empty where nothing can be had. */
char *system_process_path(HANDLE process);
char *system_process_command(HANDLE process);
char *system_process_user(HANDLE process);
char *system_thread_name(HANDLE thread);

/* Where the thread's stack starts, above all its frames; 0 if unknown. */
uint64_t system_stack_base(HANDLE process, HANDLE thread, bool is_32_bit);
bool system_thread_is_suspended(HANDLE thread);
/* False also where Windows does not tell. */
bool system_thread_is_waiting(HANDLE thread);

bool system_is_elevated(void);
bool system_enable_privilege(const wchar_t *name);
/* Of the time-stamp counter. It takes a few milliseconds to measure. */
double system_cycles_per_ns(void);
