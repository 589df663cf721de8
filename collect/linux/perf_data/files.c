#include "linux/perf_data/files.h"

#include "base/text.h"
#include "base/units.h"
#include "linux/perf_data/segments.h"
#include "linux/proc/mapped_file.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define LISTED_FILE_LIMIT 8
#define VDSO_SIZE_LIMIT 65536

static const char fetch_remedy[] =
    "Copy the recorded build here and name its folder with --symbol-dir, or run perf archive on "
    "the machine that recorded and unpack that into ~/.debug.";
static const char build_id_remedy[] =
    "Copy the recorded build here and name its folder with --symbol-dir, or read the recording on "
    "the machine that made it.";

int files_open_cached(const struct build_id *id, const char *kind)
{
    const char *named = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    if (!*id->text || !(named || home))
        return -1;
    char *path = memory_format("%s%s/.build-id/%.2s/%s/%s", named ? named : home,
                               named ? "" : "/.debug", id->text, id->text + 2, kind);
    int fd = target_file_open(OWN_VIEW, path);
    free(path);
    return fd;
}

/* Closes any other file, and a debug file too. */
static int keep_if_build(int fd, const struct build_id *wanted)
{
    Elf *elf = fd < 0 ? NULL : elf_file_open(fd);
    struct build_id found = elf ? elf_file_build_id(elf) : (struct build_id){0};
    bool is_same = recording_same_build(wanted, &found) && !elf_file_is_debug_file(elf);
    elf_end(elf);
    if (!is_same)
        file_close(&fd);
    return fd;
}

static int open_in_symbol_dirs(struct recorded_files *files, const struct symbolizer_module *module)
{
    const struct strings *folders = &files->search.folders;
    int fd = -1;
    /* A folder may hold the files themselves, or a copy of the other machine's root. */
    for (size_t i = 0; fd < 0 && i < 2 * folders->count; i++) {
        char *path =
            memory_format("%s/%s", folders->items[i / 2], i % 2 ? module->path : module->name);
        fd = keep_if_build(target_file_open(OWN_VIEW, path), &module->build_id);
        free(path);
    }
    return fd;
}

/* Whatever has the build id and names in it: the program under another name, or its debug file. */
static int open_any_with_names(struct recorded_files *files, struct symbolizer_module *module,
                               const struct procfs_mapping *mapped, uint64_t *bias)
{
    struct debug_file found = debug_search_find(
        &files->search, &(struct debug_query){OWN_VIEW, module->path, module->build_id});
    int fd = found.fd >= 0 ? file_copy_descriptor(found.fd)
                           : files_open_cached(&module->build_id, "debug");
    debug_file_free(&found);
    Elf *elf = fd < 0 ? NULL : elf_file_open(fd);
    struct build_id id = elf_file_build_id(elf);
    bool is_debug_file = elf_file_is_debug_file(elf);
    elf_end(elf);
    if (!recording_same_build(&module->build_id, &id)) {
        file_close(&fd);
    } else if (is_debug_file && !segments_find_bias(fd, mapped, bias)) {
        module->problem = "only its debug file is here, which does not tell where its code lay";
        file_close(&fd);
    }
    return fd;
}

/* Each of these two takes `local`, what this machine has in the module's place. */
static void find_by_build_id(struct recorded_files *files, struct symbolizer_module *module,
                             int local)
{
    const struct build_id *id = &module->build_id;
    if (local >= 0)
        module->problem = "the file here is of another build than the one that was recorded";
    module->remedy = fetch_remedy;
    module->fd = keep_if_build(local, id);
    if (module->fd < 0)
        module->fd =
            keep_if_build(files_open_cached(id, *module->path == '[' ? "vdso" : "elf"), id);
    if (module->fd < 0)
        module->fd = open_in_symbol_dirs(files, module);
}

static bool is_unchanged(const struct recording *recording, const struct perf_record *record,
                         int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 ||
        (uint64_t)status.st_ctim.tv_sec * NS_PER_S + (uint64_t)status.st_ctim.tv_nsec >
            recording->input.modified_unix_ns)
        return false;
    if (!record->mapping.inode)
        return recording->is_from_this_system;
    /* A rebuilt program often gets its predecessor's inode, but with a new generation. */
    long generation = 0;
    if (record->inode_generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
        (uint32_t)generation != (uint32_t)record->inode_generation)
        return false;
    return !recording->is_from_other_host &&
           (uint32_t)status.st_ino == (uint32_t)record->mapping.inode;
}

static void find_without_build_id(const struct recording *recording,
                                  const struct perf_record *record,
                                  struct symbolizer_module *module, int local)
{
    module->remedy = build_id_remedy;
    if (local < 0)
        return;
    module->fd = local;
    module->problem = "no build id was recorded, and the file here is newer or may be another one";
    if (*module->path == '[' ? !recording->is_from_this_system
                             : !is_unchanged(recording, record, local))
        file_close(&module->fd);
}

/* Returns the path of the file that it has opened, for the caller to free; or NULL. */
static char *find_by_name(struct recorded_files *files, struct symbolizer_module *module,
                          const struct procfs_mapping *mapped, uint64_t *bias)
{
    struct strings paths = {0};
    char *found = NULL;
    debug_search_list_named(&files->search, module->path, &paths);
    for (size_t i = 0; !found && i < paths.count; i++) {
        module->fd = target_file_open(OWN_VIEW, paths.items[i]);
        if (module->fd < 0)
            continue;
        module->problem = "no build id was recorded, and the file of its name under --symbol-dir "
                          "is of another build";
        if (segments_fit(module->fd, files->recording->architecture, mapped, bias))
            found = memory_copy_string(paths.items[i]);
        else
            file_close(&module->fd);
    }
    strings_free(&paths);
    return found;
}

static int open_own_vdso(const struct procfs_mapping *recorded)
{
    uint64_t start = getauxval(AT_SYSINFO_EHDR);
    struct procfs_mapping own = {start,
                                 start + MIN(recorded->end - recorded->start, VDSO_SIZE_LIMIT)};
    return recorded->start > UINT32_MAX ? mapped_file_copy_vdso((uint32_t)getpid(), &own) : -1;
}

static uint32_t add_file(struct recorded_files *files, const struct perf_record *record,
                         struct build_id id)
{
    char *path = mapped_file_plain_path(record->mapping.path);
    struct symbolizer_module module = {.kind = MODULE_FILE,
                                       .name = text_base_name(path),
                                       .path = path,
                                       .fd = -1,
                                       .root_fd = -1,
                                       .problem = "its file is not on this machine",
                                       .is_replayed = true,
                                       .build_id = id};
    struct target_view view = {-1, files->recording->input.owner_uid};
    int local = strcmp(path, "[vdso]") == 0 ? open_own_vdso(&record->mapping) : -1;
    if (*path == '/' && (local = target_file_open(view, path)) < 0 && errno != ENOENT)
        module.problem = "its file here may not be read";
    bool met_limit = *path == '/' && local < 0 && file_is_limit(errno);
    if (*id.text)
        find_by_build_id(files, &module, local);
    else
        find_without_build_id(files->recording, record, &module, local);
    uint64_t bias = 0;
    if (*id.text && module.fd < 0)
        module.fd = open_any_with_names(files, &module, &record->mapping, &bias);
    char *named_path =
        !*id.text && module.fd < 0 ? find_by_name(files, &module, &record->mapping, &bias) : NULL;
    if (module.fd >= 0) {
        module.problem = NULL;
    } else if (met_limit) {
        module.problem = FILES_RAN_OUT;
        module.remedy = FILES_REMEDY;
    }
    uint32_t added = modules_add(files->modules, module);
    array_extend(&files->found, (size_t)added + 1);
    files->found.items[added] = (struct found_file){bias, named_path};
    free(path);
    return added;
}

static uint32_t file_module(struct recorded_files *files, const struct perf_record *record)
{
    struct build_id id = recording_mapped_build_id(files->recording, record);
    uint32_t *slot = modules_slot(
        files->modules, memory_format("%s %" PRIu64 " %s", id.text,
                                      *id.text ? 0 : record->mapping.inode, record->mapping.path));
    if (!*slot)
        *slot = add_file(files, record, id);
    return *slot;
}

static uint32_t anonymous_module(struct recorded_files *files, struct process *process)
{
    if (!process->anonymous_module)
        process->anonymous_module = modules_add(
            files->modules, (struct symbolizer_module){
                                .kind = MODULE_ANONYMOUS,
                                .name = "[jit]",
                                .fd = -1,
                                .root_fd = -1,
                                .problem = files->recording->is_from_other_host
                                               ? "its perf map is on the machine that recorded it"
                                               : NULL,
                                .inner_pid = process->pid,
                                .uid = geteuid() ? geteuid() : files->recording->input.owner_uid,
                                .process_name = process->name,
                                .is_replayed = true,
                            });
    return process->anonymous_module;
}

static bool is_anonymous(const char *path)
{
    return !*path || text_starts_with(path, "//anon") || text_starts_with(path, "[anon") ||
           text_starts_with(path, "[heap") || text_starts_with(path, "[stack") ||
           modules_is_shared_memory(path);
}

void files_map(struct recorded_files *files, struct process *process,
               const struct perf_record *record)
{
    const struct procfs_mapping *mapped = &record->mapping;
    if (!mapped->is_executable || mapped->end <= mapped->start || modules_is_jitdump(mapped->path))
        return;
    struct mapping mapping = {mapped->start, mapped->end, mapped->start};
    if (is_anonymous(mapped->path) && !record->build_id.size) {
        mapping.module = anonymous_module(files, process);
    } else {
        mapping.module = file_module(files, record);
        mapping.offset = *mapped->path == '[' ? 0 : mapped->file_offset;
        mapping.offset += files->found.items[mapping.module].bias;
    }
    mapping.table = files->modules->by_id.items[mapping.module].table;
    address_space_map(&process->space, &mapping);
}

void files_free(struct recorded_files *files)
{
    debug_search_free(&files->search);
    array_each (found, &files->found)
        free(found->named_path);
    array_free(&files->found);
}

void files_tell_of_unverified(const struct recorded_files *files, struct sink *sink)
{
    size_t count = 0, named_count = 0;
    struct buffer named = {0};
    for (size_t id = 0; id < files->found.count; id++) {
        const struct mapped_module *module = &files->modules->by_id.items[id];
        const struct symbolizer_module *given = &module->description;
        const char *path = files->found.items[id].named_path;
        if (!module->is_introduced || given->kind != MODULE_FILE || given->fd < 0)
            continue;
        count += !path && !*given->build_id.text;
        if (path && named_count++ < LISTED_FILE_LIMIT)
            buffer_format(&named, "%s%s", named.size ? ", " : "", path);
    }
    if (named_count > LISTED_FILE_LIMIT)
        buffer_format(&named, " and %zu more", named_count - LISTED_FILE_LIMIT);
    if (named_count)
        sink_inform(sink, "perf-names",
                    "Another build would give wrong names. To be certain, use perf record "
                    "--buildid-mmap.",
                    "no build id was recorded, so %s matched by name: %s",
                    named_count == 1 ? "this file was" : "these files were", buffer_string(&named));
    buffer_free(&named);
    if (count)
        sink_inform(sink, "perf-build-ids", "To be certain, use perf record --buildid-mmap.",
                    "%zu module%s no recorded build id, and %s named from files here that seem "
                    "unchanged since",
                    count, count == 1 ? " has" : "s have", count == 1 ? "is" : "are");
}
