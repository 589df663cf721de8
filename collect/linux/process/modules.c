#include "linux/process/modules.h"

#include "base/text.h"
#include "files/elf_layout.h"
#include "files/target_file.h"
#include "linux/process/module_files.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Stands for the module of a file that turned out not to be ELF, such as a JIT's memfd. */
#define NOT_ELF UINT32_MAX

/* Stands for the start of an image inside a file, where none was found. */
#define NO_INNER_IMAGE UINT32_MAX

static void reopen_for_code(void *modules, uint32_t id)
{
    if (id >= ((struct modules *)modules)->by_id.count)
        return;
    module_files_reopen(modules, id);
    if (((struct modules *)modules)->by_id.items[id].table)
        modules_introduce(modules, id);
}

uint32_t modules_add(struct modules *modules, struct symbolizer_module description)
{
    recorder_set_reopener(modules->recorder, reopen_for_code, modules);
    description.id = recorder_add_module(modules->recorder, description.kind, description.name,
                                         description.path);
    description.name = memory_copy_string(description.name);
    description.path = memory_copy_string(description.path);
    description.problem = memory_copy_string(description.problem);
    description.process_name = memory_copy_string(description.process_name);
    array_extend(&modules->by_id, (size_t)description.id + 1);
    modules->by_id.items[description.id] = (struct mapped_module){description};
    module_files_open(modules, description.id, description.fd, description.root_fd);
    return description.id;
}

uint32_t *modules_slot(struct modules *modules, char *key)
{
    uint32_t id = interner_add(&modules->keys, key, NULL);
    free(key);
    array_extend(&modules->by_key, (size_t)id + 1);
    return &modules->by_key.items[id];
}

bool modules_is_shared_memory(const char *path)
{
    return text_starts_with(path, "/memfd:") || text_starts_with(path, "/dev/") ||
           text_starts_with(path, "/SYSV") || text_starts_with(path, "/anon_hugepage");
}

/* What came of trying to open a module's file. */
struct opened {
    int fd;
    const char *problem; /* With a descriptor, why that is only a stand-in. */
    const char *remedy;
    bool met_limit;
};

static const struct opened over_limit = {-1, FILES_RAN_OUT, FILES_REMEDY, true};

static struct opened keep_if_room(int fd, const char *problem)
{
    if (fd < 0)
        return file_is_limit(errno) ? over_limit : (struct opened){-1, problem};
    if (file_descriptors_left(fd) < FILES_SPARED_BY_NAMES) {
        close(fd);
        return over_limit;
    }
    if (file_is_hollow(fd)) {
        close(fd);
        return (struct opened){-1, "its file is huge and nearly all holes"};
    }
    return (struct opened){fd};
}

static void note_code_range(struct mapped_module *module)
{
    struct elf_layout layout;
    if (module->code_end || !elf_layout_read(&layout, module->description.fd, 0))
        return;
    module->code_start = UINT64_MAX;
    array_each (segment, &layout.segments) {
        if (segment->is_code) {
            module->code_start = MIN(module->code_start, segment->file_offset);
            module->code_end = MAX(module->code_end, segment->file_offset + segment->size);
        }
    }
    elf_layout_free(&layout);
}

static void give_file(struct modules *modules, uint32_t id, uint32_t tid, struct opened opened)
{
    struct mapped_module *module = &modules->by_id.items[id];
    memory_replace_string((char **)&module->description.problem, opened.problem);
    module->description.remedy = opened.remedy;
    module->met_limit = opened.met_limit;
    modules->has_met_limit |= opened.met_limit;
    if (opened.fd < 0)
        return;
    module_files_open(modules, id, opened.fd, mapped_file_open_root(tid));
    note_code_range(module);
}

/* `base` is where the image starts in the file. */
static uint32_t add_file(struct modules *modules, const struct procfs_mapping *mapped,
                         uint64_t base)
{
    char *plain = mapped_file_plain_path(mapped->path);
    char *path = base ? memory_format("%s@0x%" PRIx64, plain, base) : memory_copy_string(plain);
    uint32_t id = modules_add(modules, (struct symbolizer_module){
                                           .kind = MODULE_FILE,
                                           .name = text_base_name(path),
                                           .path = path,
                                           .fd = -1,
                                           .root_fd = -1,
                                       });
    modules->by_id.items[id].identity.inode = mapped->inode;
    free(path);
    free(plain);
    return id;
}

/* A mapped file that has been found. */
struct located {
    const struct procfs_mapping *mapped;
    uint32_t tid;
    int fd;
    struct stat status;
};

/* A file that is rewritten in place keeps its inode. */
static uint32_t *located_slot(struct modules *modules, const struct located *file, const char *kind,
                              uint64_t offset)
{
    const struct stat *status = &file->status;
    return modules_slot(modules,
                        memory_format("%ju:%ju:%jd:%jd.%ld %s %" PRIu64, (uintmax_t)status->st_dev,
                                      (uintmax_t)status->st_ino, (intmax_t)status->st_size,
                                      (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                                      kind, offset));
}

static struct opened open_image(int fd, uint64_t base)
{
    if (fd < 0 || !base)
        return keep_if_room(fd, "its file may not be read");
    errno = 0;
    struct opened opened =
        keep_if_room(mapped_file_extract(fd, base),
                     "it is too large to be copied out of the file that holds it");
    close(fd);
    return opened;
}

static uint32_t located_module(struct modules *modules, const struct located *file, uint64_t base)
{
    uint32_t *slot = located_slot(modules, file, "image", base);
    if (*slot == NOT_ELF)
        return NOT_ELF;
    struct file_identity identity = file_identity_of(&file->status);
    const struct mapped_module *known = *slot ? &modules->by_id.items[*slot] : NULL;
    bool needs_file = !known || known->is_closed || known->met_limit;
    if (needs_file) {
        int fd = mapped_file_open(file->fd);
        if (fd >= 0 && !base && !mapped_file_is_elf(fd)) {
            close(fd);
            return *slot = NOT_ELF;
        }
        struct opened opened = open_image(fd, base);
        /* While we did not hold it, its inode could go to another file. */
        if (!known || !file_is_same(known->identity, identity))
            *slot = add_file(modules, file->mapped, base);
        give_file(modules, *slot, file->tid, opened);
    }
    modules->by_id.items[*slot].identity = identity;
    return *slot;
}

/* A library can be mapped straight out of an archive, or out of the program that carries it. 0 if
 * this is not one. */
static uint64_t find_inner_image(struct modules *modules, const struct located *file,
                                 uint32_t outer_id)
{
    const struct procfs_mapping *mapped = file->mapped;
    const struct mapped_module *outer =
        outer_id == NOT_ELF ? NULL : &modules->by_id.items[outer_id];
    uint64_t page_size = (uint64_t)getpagesize();
    bool is_outer_code = outer && mapped->file_offset < outer->code_end &&
                         mapped->file_offset + page_size > outer->code_start;
    if (!mapped->file_offset || !mapped->is_executable || is_outer_code ||
        modules_is_shared_memory(mapped->path))
        return 0;
    uint32_t *page = located_slot(modules, file, "start", mapped->file_offset);
    int fd = *page ? -1 : mapped_file_open(file->fd);
    if (fd >= 0) {
        uint64_t found = elf_layout_find_inner(fd, mapped->file_offset) / page_size;
        *page = (uint32_t)(found ? MIN(found, NO_INNER_IMAGE) : NO_INNER_IMAGE);
        close(fd);
    }
    return *page == NO_INNER_IMAGE ? 0 : *page * page_size;
}

static struct opened rebuild(uint32_t tid, const struct procfs_mapping *mapped)
{
    errno = 0;
    struct opened opened = keep_if_room(mapped_file_rebuild(tid, mapped),
                                        "its file was deleted or replaced, or is out of our reach");
    if (opened.fd < 0)
        return opened;
    opened.problem =
        text_starts_with(mapped->path, "/memfd:")
            ? "it was loaded from a memfd that is closed, and we may not open that again"
            : "its file was deleted or replaced, and we may not open the one that is mapped";
    opened.remedy =
        geteuid()
            ? "Run hotview as root, or name the folder that has a copy of it with --symbol-dir."
            : "Give hotview CAP_SYS_ADMIN, or name the folder that has a copy of it with "
              "--symbol-dir.";
    return opened;
}

static uint32_t *latest_slot(struct modules *modules, const struct procfs_mapping *mapped)
{
    char *path = mapped_file_plain_path(mapped->path);
    uint32_t *slot = modules_slot(modules, memory_format("%" PRIu64 " %s", mapped->inode, path));
    free(path);
    return slot;
}

/* Once the file is gone, another process may have shown it to us before. But a later file of that
 * name can have the same inode, unless we have held on to the earlier one. */
static uint32_t unlocated_module(struct modules *modules, uint32_t tid,
                                 const struct procfs_mapping *mapped, bool met_limit)
{
    uint32_t *latest = latest_slot(modules, mapped);
    if (*latest == NOT_ELF)
        return NOT_ELF;
    if (*latest) {
        const struct mapped_module *known = &modules->by_id.items[*latest];
        bool is_other = known->inode_generation && mapped->inode_generation &&
                        known->inode_generation != mapped->inode_generation;
        if (!known->is_closed && !is_other && (met_limit || !known->met_limit))
            return *latest;
    }
    struct opened opened = met_limit ? over_limit : rebuild(tid, mapped);
    if (opened.fd < 0 && !opened.met_limit && modules_is_shared_memory(mapped->path))
        return *latest = NOT_ELF;
    /* If it is gone by now, the limit is still why we never had it. */
    if (*latest && opened.fd < 0 && modules->by_id.items[*latest].met_limit)
        return *latest;
    *latest = add_file(modules, mapped, 0);
    modules->by_id.items[*latest].inode_generation = mapped->inode_generation;
    give_file(modules, *latest, tid, opened);
    return *latest;
}

/* The module of a file that we hold open, told by the mapping alone; or 0. */
static uint32_t held_module(struct modules *modules, const struct procfs_mapping *mapped)
{
    uint32_t id = *latest_slot(modules, mapped);
    if (!id || id == NOT_ELF || !mapped->device)
        return 0;
    const struct mapped_module *known = &modules->by_id.items[id];
    struct stat status;
    bool is_same = known->mapped_device == mapped->device &&
                   known->inode_generation == mapped->inode_generation &&
                   mapped->file_offset < known->code_end &&
                   fstat(known->description.fd, &status) == 0 &&
                   file_is_same(file_identity_of(&status), known->identity);
    return is_same ? id : 0;
}

/* Sets *base to where the module's image starts in the file. */
static uint32_t file_module(struct modules *modules, uint32_t tid,
                            const struct procfs_mapping *mapped, uint64_t *base)
{
    *base = 0;
    struct located file = {mapped, tid};
    file.fd = mapped_file_locate(tid, mapped, &file.status);
    if (file.fd < 0)
        return unlocated_module(modules, tid, mapped, errno == EMFILE);
    uint32_t id = located_module(modules, &file, 0);
    *latest_slot(modules, mapped) = id;
    if (id != NOT_ELF && mapped->inode_generation)
        modules->by_id.items[id].inode_generation = mapped->inode_generation;
    if (id != NOT_ELF && mapped->device)
        modules->by_id.items[id].mapped_device = mapped->device;
    *base = find_inner_image(modules, &file, id);
    if (*base)
        id = located_module(modules, &file, *base);
    close(file.fd);
    return id;
}

uint32_t modules_file(struct modules *modules, uint32_t tid, const struct procfs_mapping *mapped)
{
    uint64_t base;
    uint32_t id = file_module(modules, tid, mapped, &base);
    return id == NOT_ELF || base ? 0 : id;
}

uint32_t modules_unconfirmed(struct modules *modules, const struct procfs_mapping *mapped)
{
    uint32_t *slot = modules_slot(modules, memory_format("moved %s", mapped->path));
    if (*slot)
        return *slot;
    char *name = memory_format("[moved %s]", text_base_name(mapped->path));
    *slot = modules_add(modules,
                        (struct symbolizer_module){
                            .kind = MODULE_FILE,
                            .name = name,
                            .path = name,
                            .fd = -1,
                            .root_fd = -1,
                            .problem = "anonymous memory has taken the place of the file's code, "
                                       "and we may not read it to see that it is the same",
                            .remedy = "Run hotview as root; in a container, with CAP_SYS_PTRACE.",
                        });
    free(name);
    return *slot;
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
    if (*seen)
        return;
    int located = mapped_file_locate(mapper->tid, mapped, &status);
    struct opened opened = keep_if_room(located < 0 ? -1 : mapped_file_open(located), NULL);
    file_close(&located);
    modules->has_met_limit |= opened.met_limit;
    if (opened.fd < 0)
        return;
    *seen = id;
    modules_introduce(modules, id);
    symbolizer_add_jitdump(recorder_symbolizer(modules->recorder), id, opened.fd);
    /* No new frame need follow: the code may have replaced some that was sampled already. */
    symbolizer_submit(recorder_symbolizer(modules->recorder));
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
        uint64_t base = 0;
        uint32_t held = mapper->is_hurried ? held_module(modules, mapped) : 0;
        mapping->module = held ? held : file_module(modules, mapper->tid, mapped, &base);
        mapping->offset -= base;
    } else if (strcmp(mapped->path, "[vsyscall]") == 0) {
        return false;
    }
    if (mapping->module == NOT_ELF) {
        mapping->module = anonymous_module(modules, mapper);
        mapping->offset = mapped->start;
        mapping->origin = ORIGIN_GENERATED;
    }
    mapping->table = modules->by_id.items[mapping->module].table;
    return true;
}

uint32_t modules_kernel(struct modules *modules)
{
    if (modules->kernel)
        return modules->kernel;
    struct symbolizer_module kernel = {
        .kind = MODULE_KERNEL, .name = "[kernel]", .fd = -1, .root_fd = -1};
    struct utsname system = {0};
    uname(&system);
    snprintf(kernel.origin.release, sizeof kernel.origin.release, "%s", system.release);
    return modules->kernel = modules_add(modules, kernel);
}

void modules_introduce(struct modules *modules, uint32_t id)
{
    /* A runtime's source files are modules too, but not ours. */
    if (id >= modules->by_id.count || !modules->by_id.items[id].description.id ||
        modules->by_id.items[id].is_introduced)
        return;
    /* For a stack that was unwound long before it is recorded. */
    module_files_reopen(modules, id);
    struct mapped_module *module = &modules->by_id.items[id];
    if (module->is_introduced)
        return;
    module->is_introduced = true;
    struct symbolizer_module given = module->description;
    if (module->is_closed && given.kind == MODULE_FILE && !*given.problem)
        given.problem = "its file was deleted or replaced once no process had it mapped";
    symbolizer_add_module(recorder_symbolizer(modules->recorder), &given);
}

void modules_free(struct modules *modules)
{
    if (modules->by_id.count)
        recorder_set_reopener(modules->recorder, NULL, NULL);
    array_each (module, &modules->by_id) {
        struct symbolizer_module *description = &module->description;
        if (!description->id)
            continue;
        module_files_free(module);
        free((char *)description->name);
        free((char *)description->path);
        free((char *)description->problem);
        free((char *)description->process_name);
    }
    array_free(&modules->by_id);
    array_free(&modules->by_key);
    array_free(&modules->open);
    interner_free(&modules->keys);
}
