/* The small things that collect/symbols asks of each operating system. */
#include "base/api_windows.h"
#include "files/target_file.h"
#include "symbols/module.h"

#include <errno.h>
#include <io.h>

/* Of msvcrt; the Universal CRT has more. */
#define DESCRIPTOR_LIMIT 2048

/* Drivers are files like any other. */
const struct module_operations *module_operations_for(const struct symbolizer_module *given)
{
    return given->is_replayed                ? &elf_module_operations
           : given->kind == MODULE_ANONYMOUS ? &jit_module_operations
                                             : &file_module_operations;
}

/* A mapped file cannot be cut short. */
void mapping_guard_arm(void)
{
}

bool file_is_limit(int reason)
{
    return reason == EMFILE;
}

size_t file_descriptors_left(int open_fd)
{
    int lowest = _dup(open_fd);
    if (lowest < 0)
        return 0;
    _close(lowest);
    return (size_t)(DESCRIPTOR_LIMIT - MIN(lowest, DESCRIPTOR_LIMIT));
}

void file_close(int *fd)
{
    if (*fd >= 0)
        _close(*fd);
    *fd = -1;
}

bool file_read_at(int fd, void *data, size_t size, uint64_t position)
{
    OVERLAPPED at = {.Offset = (DWORD)position, .OffsetHigh = (DWORD)(position >> 32)};
    DWORD read_size;
    return fd >= 0 && ReadFile((HANDLE)_get_osfhandle(fd), data, (DWORD)size, &read_size, &at) &&
           read_size == size;
}

struct file_version file_version_of(int fd)
{
    BY_HANDLE_FILE_INFORMATION info;
    if (fd < 0 || !GetFileInformationByHandle((HANDLE)_get_osfhandle(fd), &info))
        return (struct file_version){0};
    return (struct file_version){(uint64_t)info.nFileSizeHigh << 32 | info.nFileSizeLow,
                                 windows_unix_ns(info.ftLastWriteTime)};
}
