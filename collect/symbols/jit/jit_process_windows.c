#include "symbols/jit/jit_process.h"

#include "base/api_windows.h"
#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>

struct jit_process jit_process_open(const struct symbolizer_module *module)
{
    FILETIME created = {0}, others[3];
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, module->pid);
    if (process)
        GetProcessTimes(process, &created, &others[0], &others[1], &others[2]);
    windows_close(&process);
    return (struct jit_process){RUNTIME_ON_WINDOWS, ARCHITECTURE_UNKNOWN, windows_unix_ns(created),
                                -1};
}

bool jit_process_is_running(const struct symbolizer_module *module)
{
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, module->pid);
    bool is_running = process && WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
    windows_close(&process);
    return is_running;
}

/* The temporary folder is the user's own. */
int jit_process_open_map(const struct symbolizer_module *module, struct buffer *path,
                         struct error *refusal)
{
    char *folder = os_temporary_folder();
    buffer_format(path, "%s\\perf-%lu.map", folder, (DWORD)module->pid);
    free(folder);
    HANDLE file = windows_open(buffer_string(path), GENERIC_READ, OPEN_EXISTING);
    if (!file && errno != ENOENT)
        error_fill(refusal, ERROR_GENERAL, "%s was not read: %s", buffer_string(path),
                   strerror(errno));
    return file ? _open_osfhandle((intptr_t)file, _O_RDONLY) : -1;
}
