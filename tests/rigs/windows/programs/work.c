/* A Windows program whose answers are known by construction.
 *
 *   work split ROUNDS     heavy() takes three parts of the CPU time, and light() one
 *   work phases ROUNDS    first_phase() until there is a file `halt`; a split once there is `go`
 *   work threads          a named thread that starts late and works, beside one that sleeps
 *   work plugin DLL       loads the DLL, and works in it
 *   work spawn            starts `work split 3`, and does not wait for it
 *   work helper           starts `work idle`, which sleeps until there is a file `go`, and ends
 *   work generated        works below code that it has generated
 *   work named            the same, and names that code in a perf map
 *   work fenced           first_phase(), then a split in ranges that hotview.h fences, then again
 *   work queue            three threads share a lock, and one awaits a condition, until `go`
 *   work priority         prints the highest priority among its parent's threads
 *   work echo ARG...      prints the arguments in UTF-8, and exits with their number */
#include "../../../../src/include/hotview.h"

#include <windows.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tlhelp32.h>

#define NOINLINE __attribute__((noinline))
#define UNIT_MS 50

static volatile unsigned sink;

static unsigned long long cpu_ms(void)
{
    FILETIME created, ended, kernel, user;
    GetThreadTimes(GetCurrentThread(), &created, &ended, &kernel, &user);
    return (user.dwLowDateTime + kernel.dwLowDateTime) / 10000;
}

static NOINLINE void spin(void)
{
    // clang-format off
    for (int i = 0; i < 5000000; i++) sink = sink * 3 + 1; /* the hot line */
    // clang-format on
}

static inline __attribute__((always_inline)) void spin_for(unsigned units)
{
    for (unsigned long long end = cpu_ms() + units * UNIT_MS; cpu_ms() < end;)
        spin();
}

static NOINLINE void heavy(void)
{
    spin_for(3);
}

static NOINLINE void light(void)
{
    spin_for(1);
}

static NOINLINE void first_phase(void)
{
    spin_for(2);
}

__declspec(dllexport) NOINLINE void exported(void)
{
    spin_for(9);
}

static NOINLINE void split(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        heavy(); /* the heavy call */
        light();
    }
    sink++;
}

static int exists(const char *name)
{
    return GetFileAttributesA(name) != INVALID_FILE_ATTRIBUTES;
}

static void phases(int rounds)
{
    while (!exists("go")) {
        int is_halted = exists("halt");
        if (is_halted)
            Sleep(UNIT_MS);
        else
            first_phase();
        puts(is_halted ? "halted" : "first phase");
        fflush(stdout);
    }
    split(rounds);
}

static DWORD WINAPI sleeper(void *unused)
{
    (void)unused;
    for (;;)
        Sleep(5);
}

static DWORD WINAPI worker(void *unused)
{
    typedef HRESULT WINAPI namer(HANDLE, const wchar_t *);
    void *name = (void *)GetProcAddress(GetModuleHandleA("kernel32"), "SetThreadDescription");
    ((namer *)name)(GetCurrentThread(), L"w\u00f6rker");
    split(3);
    return unused != NULL;
}

static void threads(void)
{
    CreateThread(NULL, 0, sleeper, NULL, 0, NULL);
    Sleep(200);
    WaitForSingleObject(CreateThread(NULL, 0, worker, NULL, 0, NULL), INFINITE);
}

static NOINLINE void generated(int is_named)
{
    /* push rbp; mov rbp, rsp; sub rsp, 32; call rcx; leave; ret */
    static const char code[] = "\x55\x48\x89\xe5\x48\x83\xec\x20\xff\xd1\xc9\xc3";
    void *page = VirtualAlloc(NULL, sizeof code, MEM_COMMIT, PAGE_EXECUTE_READWRITE);
    memcpy(page, code, sizeof code);
    char path[MAX_PATH];
    snprintf(path, sizeof path, "%s\\perf-%lu.map", getenv("TEMP"), GetCurrentProcessId());
    FILE *map = is_named ? fopen(path, "w") : NULL;
    if (map) {
        fprintf(map, "%p %x made up\n", page, (unsigned)sizeof code);
        fclose(map);
    }
    ((void (*)(void (*)(void)))page)(exported);
    sink++;
}

static void fenced(void)
{
    first_phase();
    SetLastError(77);
    hotview_resume();
    printf("error %lu\n", GetLastError());
    for (int i = 0; i < 30; i++) {
        hotview_begin("brief");
        hotview_end();
    }
    hotview_begin("the split");
    split(2);
    hotview_end();
    hotview_pause();
    first_phase();
}

static CRITICAL_SECTION lock;

static DWORD WINAPI queuer(void *unused)
{
    while (!exists("go")) {
        EnterCriticalSection(&lock);
        light();
        LeaveCriticalSection(&lock);
    }
    return unused != NULL;
}

static DWORD WINAPI awaiter(void *unused)
{
    SRWLOCK own = SRWLOCK_INIT;
    AcquireSRWLockExclusive(&own);
    SleepConditionVariableSRW(&(CONDITION_VARIABLE){0}, &own, INFINITE, 0);
    return unused != NULL;
}

static void queue(void)
{
    InitializeCriticalSection(&lock);
    CreateThread(NULL, 0, awaiter, NULL, 0, NULL);
    for (int i = 0; i < 2; i++)
        CreateThread(NULL, 0, queuer, NULL, 0, NULL);
    queuer(NULL);
}

static void priority(DWORD pid)
{
    int highest = THREAD_PRIORITY_IDLE;
    THREADENTRY32 thread = {sizeof thread};
    HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    for (BOOL found = Thread32First(list, &thread); found; found = Thread32Next(list, &thread))
        if (thread.th32OwnerProcessID == pid)
            highest = max(highest, GetThreadPriority(OpenThread(THREAD_QUERY_INFORMATION, FALSE,
                                                                thread.th32ThreadID)));
    printf("priority %d\n", highest);
}

static DWORD parent_pid(void)
{
    PROCESSENTRY32 process = {sizeof process};
    HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    BOOL found = Process32First(list, &process);
    while (found && process.th32ProcessID != GetCurrentProcessId())
        found = Process32Next(list, &process);
    return process.th32ParentProcessID;
}

static void idle(void)
{
    while (!exists("go"))
        Sleep(500);
    DeleteFileA("go");
}

static void spawn(wchar_t *line)
{
    wchar_t path[MAX_PATH];
    GetModuleFileNameW(NULL, path, MAX_PATH);
    CreateProcessW(path, line, NULL, NULL, FALSE, 0, NULL, NULL,
                   &(STARTUPINFOW){sizeof(STARTUPINFOW)}, &(PROCESS_INFORMATION){0});
}

static int echo(int count, wchar_t **words)
{
    for (int i = 0; i < count; i++) {
        char text[256];
        WideCharToMultiByte(CP_UTF8, 0, words[i], -1, text, sizeof text, NULL, NULL);
        printf("[%s]\n", text);
    }
    return count;
}

int wmain(int argc, wchar_t **argv)
{
    const wchar_t *what = argc > 1 ? argv[1] : L"";
    if (wcscmp(what, L"echo") == 0)
        return echo(argc - 2, argv + 2);
    printf("pid %lu\n", GetCurrentProcessId());
    fflush(stdout);
    if (wcscmp(what, L"split") == 0)
        split(_wtoi(argv[2]));
    else if (wcscmp(what, L"phases") == 0)
        phases(_wtoi(argv[2]));
    else if (wcscmp(what, L"threads") == 0)
        threads();
    else if (wcscmp(what, L"plugin") == 0)
        GetProcAddress(LoadLibraryW(argv[2]), "exported")();
    else if (wcscmp(what, L"generated") == 0 || wcscmp(what, L"named") == 0)
        generated(*what == 'n');
    else if (wcscmp(what, L"fenced") == 0)
        fenced();
    else if (wcscmp(what, L"queue") == 0)
        queue();
    else if (wcscmp(what, L"priority") == 0)
        priority(parent_pid());
    else if (wcscmp(what, L"idle") == 0)
        idle();
    else if (wcscmp(what, L"helper") == 0)
        spawn((wchar_t[]){L"work idle"});
    else
        spawn((wchar_t[]){L"work split 3"});
    return 0;
}
