#include "base/os.h"

#include "base/api_windows.h"
#include "base/os_threads.h"
#include "base/units.h"

#include <fcntl.h>
#include <io.h>
#include <sddl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_PATH 32768

const char os_path_separator = '\\';
const char os_default_editor[] = "notepad";

static atomic_uint stop_requests;

/* The console outlives us. */
static struct {
    UINT code_page;
    HANDLE output;
    DWORD modes;
} console;

static HANDLE handle_of(FILE *stream)
{
    return (HANDLE)_get_osfhandle(_fileno(stream));
}

static void restore_console(void)
{
    fflush(NULL);
    SetConsoleOutputCP(console.code_page);
    SetConsoleMode(console.output, console.modes);
}

void os_init(void)
{
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    /* The C library would hand a console one byte at a time, which tears UTF-8. */
    setvbuf(stdout, NULL, _IOFBF, BUFSIZ * 64);
    if (os_is_terminal(stderr))
        setvbuf(stderr, NULL, _IOFBF, BUFSIZ * 64);
    SetErrorMode(GetErrorMode() | SEM_FAILCRITICALERRORS);
    console.output = handle_of(os_is_terminal(stderr) ? stderr : stdout);
    if (!GetConsoleMode(console.output, &console.modes))
        return;
    console.code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    SetConsoleMode(console.output, console.modes | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    atexit(restore_console);
}

bool os_locale_is_utf8(void)
{
    return true;
}

int os_character_width(uint32_t character)
{
    static const struct {
        uint32_t first;
        uint32_t last;
        int width;
    } ranges[] = {
        {0, 0x1f, -1},         {0x7f, 0x9f, -1},     {0x300, 0x36f, 0},    {0x1100, 0x115f, 2},
        {0x200b, 0x200f, 0},   {0x2028, 0x2029, -1}, {0x20d0, 0x20ff, 0},  {0x2e80, 0xa4cf, 2},
        {0xac00, 0xd7a3, 2},   {0xf900, 0xfaff, 2},  {0xfe00, 0xfe0f, 0},  {0xfe30, 0xfe6f, 2},
        {0xff00, 0xff60, 2},   {0xffe0, 0xffe6, 2},  {0xfffe, 0xffff, -1}, {0x1f300, 0x1faff, 2},
        {0x20000, 0x3fffd, 2},
    };
    for (size_t i = 0; i < COUNT_OF(ranges) && character >= ranges[i].first; i++)
        if (character <= ranges[i].last)
            return ranges[i].width;
    return 1;
}

uint64_t os_monotonic_ns(void)
{
    LARGE_INTEGER count;
    QueryPerformanceCounter(&count);
    return windows_counter_ns((uint64_t)count.QuadPart);
}

uint64_t os_unix_time_ns(void)
{
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return windows_unix_ns(now);
}

uint64_t os_thread_cpu_ns(void)
{
    FILETIME created, ended, kernel, user;
    GetThreadTimes(GetCurrentThread(), &created, &ended, &kernel, &user);
    return windows_ns(kernel) + windows_ns(user);
}

void os_sleep_ns(uint64_t ns)
{
    Sleep((DWORD)((ns + NS_PER_MS - 1) / NS_PER_MS));
}

uint32_t os_cpu_count(void)
{
    return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

void os_join_thread(pthread_t thread, uint32_t patience_s)
{
    if (WaitForSingleObject(pthread_gethandle(thread), patience_s * 1000) == WAIT_OBJECT_0)
        pthread_join(thread, NULL);
    else
        pthread_detach(thread);
}

/* isatty() also says yes to NUL. */
bool os_is_terminal(FILE *stream)
{
    DWORD modes;
    return GetConsoleMode(handle_of(stream), &modes);
}

bool os_is_closed_pipe(FILE *stream)
{
    /* The C library has no name for the error that such a pipe gives. */
    return (errno == EPIPE || errno == EINVAL) && GetFileType(handle_of(stream)) == FILE_TYPE_PIPE;
}

int os_terminal_columns(FILE *stream)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    return GetConsoleScreenBufferInfo(handle_of(stream), &screen)
               ? screen.srWindow.Right - screen.srWindow.Left + 1
               : 0;
}

static BOOL WINAPI note_stop_request(DWORD event)
{
    stop_requests++;
    /* When the console is closed, returning would end the program. Windows gives it 5 seconds. */
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return TRUE;
}

void os_catch_stop_requests(void)
{
    SetConsoleCtrlHandler(note_stop_request, TRUE);
}

const uint32_t os_signal_wait_ms = 50;

unsigned os_stop_request_count(void)
{
    return stop_requests;
}

/* Windows has no such signal, and keeps no ended child for us. */
void os_catch_snapshot_requests(void)
{
}

unsigned os_snapshot_request_count(void)
{
    return 0;
}

int os_reap(uint32_t pid)
{
    DWORD status = 0;
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, pid);
    if (process && WaitForSingleObject(process, 1000) == WAIT_OBJECT_0)
        GetExitCodeProcess(process, &status);
    windows_close(&process);
    return (int)status;
}

/* Windows runs the handler on a thread of its own. */
void os_call_without_signals(void (*call)(void *context), void *context)
{
    call(context);
}

void os_block_signals(void)
{
}

bool os_file_status(const char *path, struct os_file_status *status)
{
    HANDLE file = windows_open(path, 0, OPEN_EXISTING);
    if (!file)
        return false;
    BY_HANDLE_FILE_INFORMATION info = {0};
    bool is_on_disk =
        GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, &info);
    CloseHandle(file);
    bool is_folder = info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY;
    *status = (struct os_file_status){
        .size = (uint64_t)info.nFileSizeHigh << 32 | info.nFileSizeLow,
        .modified_unix_ns = windows_unix_ns(info.ftLastWriteTime),
        .is_regular = is_on_disk && !is_folder,
        .is_folder = is_folder,
    };
    return true;
}

static FILE *stream_of(HANDLE file, int access, const char *mode)
{
    int fd = file ? _open_osfhandle((intptr_t)file, access) : -1;
    return fd < 0 ? NULL : _fdopen(fd, mode);
}

/* fopen() would keep others from renaming the file, and fail on a result that is being written. */
FILE *os_open_file(const char *path, const char *mode)
{
    if (*mode == 'r')
        return stream_of(windows_open(path, GENERIC_READ, OPEN_EXISTING), _O_RDONLY, "rb");
    return stream_of(*mode == 'a' ? windows_open(path, FILE_APPEND_DATA, OPEN_ALWAYS)
                                  : windows_open(path, GENERIC_WRITE, CREATE_ALWAYS),
                     _O_WRONLY, "wb");
}

/* By the user's own id, since what an elevated process makes is owned by all administrators. */
static PSECURITY_DESCRIPTOR describe_private(void)
{
    union {
        TOKEN_USER user;
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } token;
    DWORD size;
    char *id;
    if (!GetTokenInformation(GetCurrentProcessToken(), TokenUser, &token, sizeof token, &size) ||
        !ConvertSidToStringSidA(token.user.User.Sid, &id))
        return NULL;
    PSECURITY_DESCRIPTOR descriptor = NULL;
    char *text = memory_format("D:P(A;;FA;;;%s)", id);
    ConvertStringSecurityDescriptorToSecurityDescriptorA(text, SDDL_REVISION_1, &descriptor, NULL);
    free(text);
    LocalFree(id);
    return descriptor;
}

FILE *os_create_private_file(const char *path)
{
    SECURITY_ATTRIBUTES security = {sizeof security, describe_private()};
    wchar_t *wide = windows_widen(path);
    HANDLE file = CreateFileW(wide, GENERIC_READ | GENERIC_WRITE, WINDOWS_SHARE_ALL, &security,
                              CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
    bool is_created = windows_check(file != INVALID_HANDLE_VALUE);
    free(wide);
    LocalFree(security.lpSecurityDescriptor);
    return is_created ? stream_of(file, _O_RDWR, "w+b") : NULL;
}

bool os_rename_file(const char *from, const char *to)
{
    wchar_t *wide_from = windows_widen(from);
    wchar_t *wide_to = windows_widen(to);
    bool is_renamed = windows_check(MoveFileExW(wide_from, wide_to, MOVEFILE_REPLACE_EXISTING));
    free(wide_from);
    free(wide_to);
    return is_renamed;
}

bool os_remove_file(const char *path)
{
    wchar_t *wide = windows_widen(path);
    bool is_removed = windows_check(DeleteFileW(wide));
    free(wide);
    return is_removed;
}

void os_make_folders(const char *path)
{
    wchar_t *wide = windows_widen(path);
    for (wchar_t *slash = wide; *slash && (slash = wcspbrk(slash + 1, L"\\/"));) {
        *slash = L'\0';
        CreateDirectoryW(wide, NULL);
        *slash = L'\\';
    }
    free(wide);
}

bool os_list_folder(const char *path, struct strings *names)
{
    char *pattern = memory_format("%s\\*", path);
    wchar_t *wide = windows_widen(pattern);
    WIN32_FIND_DATAW entry;
    HANDLE search = FindFirstFileW(wide, &entry);
    bool is_open = windows_check(search != INVALID_HANDLE_VALUE);
    for (bool has_entry = is_open; has_entry; has_entry = FindNextFileW(search, &entry)) {
        char *name = windows_narrow(entry.cFileName, -1);
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            strings_add(names, name);
        free(name);
    }
    if (is_open)
        FindClose(search);
    free(wide);
    free(pattern);
    return is_open;
}

char *os_host_name(void)
{
    wchar_t name[256] = L"";
    GetComputerNameExW(ComputerNameDnsHostname, name, &(DWORD){COUNT_OF(name)});
    return windows_narrow(name, -1);
}

char *os_program_path(void)
{
    wchar_t path[LONGEST_PATH];
    return GetModuleFileNameW(NULL, path, COUNT_OF(path)) ? windows_narrow(path, -1) : NULL;
}

char *os_current_folder(void)
{
    wchar_t path[LONGEST_PATH];
    return GetCurrentDirectoryW(COUNT_OF(path), path) ? windows_narrow(path, -1) : NULL;
}

char *os_temporary_folder(void)
{
    wchar_t path[LONGEST_PATH];
    /* Less the backslash that it ends with. */
    int length = (int)GetTempPathW(COUNT_OF(path), path) - 1;
    return length > 0 ? windows_narrow(path, length) : NULL;
}

char *os_settings_path(const char *name)
{
    const wchar_t *wide = _wgetenv(L"LOCALAPPDATA");
    if (!wide || !*wide)
        return NULL;
    char *data = windows_narrow(wide, -1);
    char *path = memory_format("%s\\hotview\\%s", data, name);
    os_make_folders(path);
    free(data);
    return path;
}
