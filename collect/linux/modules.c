#include "linux/modules.h"

#include "base/text.h"
#include "linux/mapped_file.h"
#include "symbols/target_file.h"
#include "unwind/unwinder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/* Stands for the module of a file that turned out not to be ELF, such as a JIT's memfd. */
#define NOT_ELF UINT32_MAX

uint32_t modules_add(struct modules *modules, struct symbolizer_module description)
{
    description.id = recorder_add_module(modules->recorder, description.kind, description.name,
                                         description.path);
    description.name = memory_copy_string(description.name);
    description.path = memory_copy_string(description.path);
    description.problem = memory_copy_string(description.problem);
    description.process_name = memory_copy_string(description.process_name);
    array_extend(&modules->by_id, (size_t)description.id + 1);
    modules->by_id.items[description.id] = (struct module){
        description, description.fd >= 0 ? unwind_table_create(description.fd) : NULL};
    return description.id;
}

uint32_t *modules_slot(struct modules *modules, char *key)
{
    uint32_t id = interner_add(&modules->keys, key, NULL);
    free(key);
    array_extend(&modules->by_key, (size_t)id + 1);
    return &modules->by_key.items[id];
}

static uint32_t add_file(struct modules *modules, uint32_t tid, const char *mapped_path, int fd,
                         const char *problem)
{
    if (fd >= 0 && !mapped_file_is_elf(fd)) {
        close(fd);
        return NOT_ELF;
    }
    if (file_is_hollow(fd)) {
        file_close(&fd);
        problem = "its file is huge and nearly all holes";
    }
    char *path = mapped_file_plain_path(mapped_path);
    uint32_t id = modules_add(modules, (struct symbolizer_module){
                                           .kind = MODULE_FILE,
                                           .name = text_base_name(path),
                                           .path = path,
                                           .fd = fd,
                                           .root_fd = mapped_file_open_root(tid),
                                           .problem = fd < 0 ? problem : NULL,
                                       });
    free(path);
    return id;
}

bool modules_is_shared_memory(const char *path)
{
    return text_starts_with(path, "/memfd:") || text_starts_with(path, "/dev/") ||
           text_starts_with(path, "/SYSV") || text_starts_with(path, "/anon_hugepage");
}

static uint32_t file_module(struct modules *modules, uint32_t tid,
                            const struct procfs_mapping *mapped)
{
    struct stat status;
    int located = mapped_file_locate(tid, mapped, &status);
    uint32_t id = 0;
    if (located >= 0) {
        /* A file that is rewritten in place keeps its inode. */
        uint32_t *slot = modules_slot(
            modules, memory_format("%ju:%ju:%jd:%jd.%ld", (uintmax_t)status.st_dev,
                                   (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                                   (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec));
        if (!*slot) {
            int fd = mapped_file_open(located);
            const char *problem = errno == EMFILE ? "the limit on open files was reached"
                                                  : "its file may not be read";
            *slot = add_file(modules, tid, mapped->path, fd, problem);
        }
        id = *slot;
        close(located);
    }
    /* Once the file is gone, another process may have shown it to us before. */
    char *path = mapped_file_plain_path(mapped->path);
    uint32_t *latest = modules_slot(modules, memory_format("%" PRIu64 " %s", mapped->inode, path));
    free(path);
    if (id) {
        *latest = id;
    } else if (!*latest) {
        int fd = mapped_file_rebuild(tid, mapped);
        *latest = fd < 0 && modules_is_shared_memory(mapped->path)
                      ? NOT_ELF
                      : add_file(modules, tid, mapped->path, fd,
                                 "its file was deleted or replaced, or is out of our reach");
    }
    return *latest;
}

static uint32_t vdso_module(struct modules *modules, uint32_t tid,
                            const struct procfs_mapping *mapped)
{
    uint32_t *slot = modules_slot(modules, memory_format("vdso %d", mapped->start > UINT32_MAX));
    if (!*slot)
        *slot = modules_add(modules, (struct symbolizer_module){
                                         .kind = MODULE_FILE,
                                         .name = "[vdso]",
                                         .path = "[vdso]",
                                         .fd = mapped_file_copy_vdso(tid, mapped),
                                         .root_fd = -1,
                                     });
    return *slot;
}

static uint32_t anonymous_module(struct modules *modules, const struct mapper *mapper)
{
    if (!*mapper->anonymous_module) {
        struct procfs_status status;
        bool is_alive = procfs_read_status(mapper->tid, &status);
        *mapper->anonymous_module =
            modules_add(modules, (struct symbolizer_module){
                                     .kind = MODULE_ANONYMOUS,
                                     .name = "[jit]",
                                     .fd = -1,
                                     .root_fd = mapped_file_open_root(mapper->tid),
                                     .pid = mapper->pid,
                                     .inner_pid = is_alive ? status.inner_pid : mapper->pid,
                                     .uid = is_alive ? status.effective_uid : geteuid(),
                                     .process_name = mapper->name,
                                 });
    }
    return *mapper->anonymous_module;
}

bool modules_is_jitdump(const char *path)
{
    return text_starts_with(text_base_name(path), "jit-") && text_ends_with(path, ".dump");
}

static void add_jitdump(struct modules *modules, const struct mapper *mapper,
                        const struct procfs_mapping *mapped)
{
    uint32_t id = anonymous_module(modules, mapper);
    uint32_t *seen =
        modules_slot(modules, memory_format("jitdump %" PRIu32 " %" PRIu64, id, mapped->inode));
    struct stat status;
    int located = *seen ? -1 : mapped_file_locate(mapper->tid, mapped, &status);
    if (located < 0)
        return;
    *seen = id;
    int fd = mapped_file_open(located);
    close(located);
    modules_introduce(modules, id);
    if (fd >= 0)
        symbolizer_add_jitdump(recorder_symbolizer(modules->recorder), id, fd);
}

bool modules_resolve(struct modules *modules, const struct mapper *mapper,
                     const struct procfs_mapping *mapped, struct mapping *mapping)
{
    if (!mapped->is_executable)
        return false;
    if (modules_is_jitdump(mapped->path)) {
        add_jitdump(modules, mapper, mapped);
        return false;
    }
    *mapping = (struct mapping){mapped->start, mapped->end, mapped->file_offset, NOT_ELF};
    if (strcmp(mapped->path, "[vdso]") == 0) {
        mapping->module = vdso_module(modules, mapper->tid, mapped);
        mapping->offset = 0;
    } else if (mapped->inode && *mapped->path == '/') {
        mapping->module = file_module(modules, mapper->tid, mapped);
    } else if (strcmp(mapped->path, "[vsyscall]") == 0) {
        return false;
    }
    if (mapping->module == NOT_ELF) {
        mapping->module = anonymous_module(modules, mapper);
        mapping->offset = mapped->start;
    }
    mapping->table = modules->by_id.items[mapping->module].table;
    return true;
}

uint32_t modules_kernel(struct modules *modules)
{
    if (!modules->kernel)
        modules->kernel = modules_add(
            modules, (struct symbolizer_module){
                         .kind = MODULE_KERNEL, .name = "[kernel]", .fd = -1, .root_fd = -1});
    return modules->kernel;
}

void modules_introduce(struct modules *modules, uint32_t id)
{
    struct module *module = &modules->by_id.items[id];
    if (module->is_introduced)
        return;
    module->is_introduced = true;
    struct symbolizer_module given = module->description;
    given.fd = given.fd < 0 ? -1 : fcntl(given.fd, F_DUPFD_CLOEXEC, 0);
    if (given.fd < 0 && module->description.fd >= 0)
        given.problem = "the limit on open files was reached";
    module->description.root_fd = -1;
    symbolizer_add_module(recorder_symbolizer(modules->recorder), &given);
}

void modules_free(struct modules *modules)
{
    array_each (module, &modules->by_id) {
        struct symbolizer_module *description = &module->description;
        if (!description->id)
            continue;
        if (module->table)
            unwind_table_destroy(module->table);
        if (description->fd >= 0)
            close(description->fd);
        if (description->root_fd >= 0)
            close(description->root_fd);
        free((char *)description->name);
        free((char *)description->path);
        free((char *)description->problem);
        free((char *)description->process_name);
    }
    array_free(&modules->by_id);
    array_free(&modules->by_key);
    interner_free(&modules->keys);
}
