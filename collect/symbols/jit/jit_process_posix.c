#include "symbols/jit/jit_process.h"

#include "base/os.h"
#include "base/units.h"
#include "files/elf_file.h"
#include "files/procfs.h"
#include "files/target_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int open_of_process(uint32_t pid, const char *name)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static uint64_t started_unix_ns(uint32_t pid)
{
    struct procfs_stat stat;
    return procfs_read_stat(pid, 0, &stat) ? os_unix_time_ns() - procfs_age_ns(&stat) : 0;
}

struct jit_process jit_process_open(const struct symbolizer_module *module)
{
    struct buffer maps = {0};
    procfs_read(&maps, "/proc/%u/maps", module->pid);
    int program_fd = open_of_process(module->pid, "exe");
    Elf *program = elf_file_open(program_fd);
    struct jit_process process = {runtimes_identify(module->process_name, buffer_string(&maps)),
                                  elf_file_architecture(program)};
    elf_end(program);
    file_close(&program_fd);
    buffer_free(&maps);
    process.started_unix_ns = started_unix_ns(module->pid);
    process.memory_fd = open_of_process(module->pid, "mem");
    if (file_descriptors_left(process.memory_fd) < FILES_SPARED_BY_LINES)
        file_close(&process.memory_fd);
    return process;
}

bool jit_process_is_running(const struct symbolizer_module *module)
{
    return module->pid && (kill((pid_t)module->pid, 0) == 0 || errno != ESRCH);
}

/* Anybody can leave a file in /tmp. Root's is accepted too, as a server may drop its privileges
 * after making it. */
int jit_process_open_map(const struct symbolizer_module *module, struct buffer *path,
                         struct error *refusal)
{
    buffer_format(path, "/tmp/perf-%u.map", module->inner_pid ? module->inner_pid : module->pid);
    int fd =
        target_file_open((struct target_view){module->root_fd, module->uid}, buffer_string(path));
    struct stat status;
    const char *why = NULL;
    int reason = errno;
    if (fd < 0 && reason != ENOENT)
        why = reason == EINVAL ? "it is not a regular file" : strerror(reason);
    else if (fd >= 0 &&
             (fstat(fd, &status) != 0 || (status.st_uid != module->uid && status.st_uid)))
        why = "it belongs to another user";
    if (why) {
        error_fill(refusal, ERROR_GENERAL, "%s was not read: %s", buffer_string(path), why);
        errno = fd < 0 ? reason : EPERM;
        file_close(&fd);
    }
    return fd;
}
