#include "base/api_windows.h"

#include "base/array.h"
#include "base/units.h"

#include <ctype.h>
#include <errno.h>

#define TICKS_BEFORE_1970 UINT64_C(116444736000000000)

wchar_t *windows_widen(const char *text)
{
    int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = memory_allocate((size_t)count + 1, sizeof *wide);
    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

char *windows_narrow(const wchar_t *text, int length)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, text, length, NULL, 0, NULL, NULL);
    char *narrow = memory_allocate((size_t)size + 1, 1);
    WideCharToMultiByte(CP_UTF8, 0, text, length, narrow, size, NULL, NULL);
    return narrow;
}

struct windows_message windows_describe(DWORD code)
{
    struct windows_message message;
    wchar_t wide[COUNT_OF(message.text)];
    DWORD flags =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    DWORD length = FormatMessageW(flags, NULL, code, 0, wide, COUNT_OF(wide), NULL);
    while (length && wcschr(L". \r\n", wide[length - 1]))
        length--;
    char *text = length ? windows_narrow(wide, (int)length) : memory_format("error %lu", code);
    *text = (char)tolower((unsigned char)*text);
    snprintf(message.text, sizeof message.text, "%s", text);
    free(text);
    return message;
}

bool windows_check(bool succeeded)
{
    static const struct {
        DWORD code;
        int number;
    } numbers[] = {
        {ERROR_FILE_NOT_FOUND, ENOENT},   {ERROR_PATH_NOT_FOUND, ENOENT},
        {ERROR_INVALID_NAME, EINVAL},     {ERROR_ACCESS_DENIED, EACCES},
        {ERROR_SHARING_VIOLATION, EBUSY}, {ERROR_FILE_EXISTS, EEXIST},
        {ERROR_ALREADY_EXISTS, EEXIST},   {ERROR_DISK_FULL, ENOSPC},
        {ERROR_DIRECTORY, ENOTDIR},       {ERROR_WRITE_PROTECT, EROFS},
        {ERROR_BAD_EXE_FORMAT, ENOEXEC},  {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG},
    };
    if (succeeded)
        return true;
    errno = EIO;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].code == GetLastError())
            errno = numbers[i].number;
    return false;
}

uint64_t windows_ns(FILETIME time)
{
    return ((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) * 100;
}

uint64_t windows_unix_ns(FILETIME time)
{
    return windows_ns(time) - MIN(windows_ns(time), TICKS_BEFORE_1970 * 100);
}

uint64_t windows_counter_ns(uint64_t count)
{
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    uint64_t hz = (uint64_t)frequency.QuadPart;
    return count / hz * NS_PER_S + count % hz * NS_PER_S / hz;
}

HANDLE windows_open(const char *path, DWORD access, DWORD disposition)
{
    wchar_t *wide = windows_widen(path);
    /* That flag lets a folder be opened, which is of use only for asking about it. */
    HANDLE file = CreateFileW(wide, access, WINDOWS_SHARE_ALL, NULL, disposition,
                              access ? FILE_ATTRIBUTE_NORMAL : FILE_FLAG_BACKUP_SEMANTICS, NULL);
    bool is_open = windows_check(file != INVALID_HANDLE_VALUE);
    free(wide);
    return is_open ? file : NULL;
}

void windows_close(HANDLE *handle)
{
    if (*handle)
        CloseHandle(*handle);
    *handle = NULL;
}

struct bytes windows_map(HANDLE file)
{
    LARGE_INTEGER size;
    HANDLE mapping = GetFileSizeEx(file, &size)
                         ? CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL)
                         : NULL;
    const uint8_t *view = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0) : NULL;
    windows_close(&mapping);
    return (struct bytes){view, view ? (size_t)size.QuadPart : 0};
}

void windows_unmap(struct bytes view)
{
    if (view.data)
        UnmapViewOfFile(view.data);
}

const char *windows_wine_version(void)
{
    typedef const char *teller(void);
    teller *tell = WINDOWS_FUNCTION(teller *, L"ntdll", "wine_get_version");
    return tell ? tell() : NULL;
}

/* As the C runtime reads it back: backslashes count double only before a quote. */
static void append_argument(struct buffer *line, const char *word)
{
    if (*word && !strpbrk(word, " \t\n\v\"")) {
        buffer_append_string(line, word);
        return;
    }
    buffer_append_string(line, "\"");
    for (;; word++) {
        size_t run = strspn(word, "\\");
        word += run;
        size_t count = *word == '"' ? 2 * run + 1 : *word ? run : 2 * run;
        memset(buffer_reserve(line, count), '\\', count);
        line->size += count;
        buffer_append(line, *word ? word : "\"", 1);
        if (!*word)
            return;
    }
}

static wchar_t *join_arguments(const struct strings *command)
{
    struct buffer line = {0};
    array_each (word, command) {
        buffer_append_string(&line, line.size ? " " : "");
        append_argument(&line, *word);
    }
    wchar_t *wide = windows_widen(buffer_string(&line));
    buffer_free(&line);
    return wide;
}

/* Returns how many of the streams exist, and puts those in `inherited`. */
static size_t copy_streams(const HANDLE given[3], STARTUPINFOW *startup, HANDLE inherited[3])
{
    static const DWORD ours[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    HANDLE *copies[] = {&startup->hStdInput, &startup->hStdOutput, &startup->hStdError};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        HANDLE stream = given[i] ? given[i] : GetStdHandle(ours[i]);
        if (stream != INVALID_HANDLE_VALUE &&
            DuplicateHandle(GetCurrentProcess(), stream, GetCurrentProcess(), copies[i], 0, TRUE,
                            DUPLICATE_SAME_ACCESS))
            inherited[count++] = *copies[i];
    }
    return count;
}

bool windows_spawn(const struct windows_spawn *spawn, PROCESS_INFORMATION *started)
{
    STARTUPINFOEXW startup = {{.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES}};
    HANDLE inherited[3];
    size_t count = copy_streams(spawn->streams, &startup.StartupInfo, inherited);
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    startup.lpAttributeList = memory_allocate(1, size);
    InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
    if (count)
        UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  inherited, count * sizeof *inherited, NULL, NULL);

    wchar_t *line = join_arguments(spawn->command);
    wchar_t *program = spawn->program ? windows_widen(spawn->program) : NULL;
    wchar_t *folder = spawn->folder ? windows_widen(spawn->folder) : NULL;
    bool has_started = CreateProcessW(program, line, NULL, NULL, count > 0,
                                      spawn->flags | EXTENDED_STARTUPINFO_PRESENT, NULL, folder,
                                      &startup.StartupInfo, started);
    DWORD reason = GetLastError();
    while (count)
        CloseHandle(inherited[--count]);
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    free(startup.lpAttributeList);
    free(line);
    free(program);
    free(folder);
    SetLastError(reason);
    return has_started;
}
