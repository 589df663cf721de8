#include "windows/process/modules.h"

#include "base/text.h"
#include "base/units.h"
#include "etw/etw_events.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <psapi.h>

/* Nothing tells us when a DLL is unloaded and another takes its place. */
#define RECHECK_NS (200 * NS_PER_MS)
#define PATH_LIMIT (4 * MAX_PATH)
#define EXECUTABLE                                                                                 \
    (PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY)

static HANDLE open_file(const char *native_path)
{
    wchar_t folder[MAX_PATH] = L"C";
    GetSystemWindowsDirectoryW(folder, COUNT_OF(folder));
    char *path = etw_path_to_open(native_path, (char)folder[0]);
    HANDLE file = windows_open(path, GENERIC_READ, OPEN_EXISTING);
    free(path);
    return file;
}

/* As a user would write it. The caller frees it. */
static char *usual_path(HANDLE file, const char *native_path)
{
    wchar_t path[PATH_LIMIT];
    DWORD length = file ? GetFinalPathNameByHandleW(file, path, COUNT_OF(path), 0) : 0;
    if (!length || length >= COUNT_OF(path))
        return memory_copy_string(native_path);
    size_t prefix = wcslen(L"\\\\?\\");
    if (wcsncmp(path + prefix, L"UNC\\", 4) == 0)
        path[prefix += 2] = L'\\';
    return windows_narrow(path + prefix, -1);
}

static void introduce_generated(struct modules *modules, struct code_module *module)
{
    module->id = recorder_add_module(modules->recorder, MODULE_ANONYMOUS, "[jit]", "");
    symbolizer_add_module(recorder_symbolizer(modules->recorder),
                          &(struct symbolizer_module){module->id, MODULE_ANONYMOUS, "[jit]", "", -1,
                                                      -1, .pid = module->pid,
                                                      .process_name = module->process_name});
}

static void introduce_file(struct modules *modules, struct code_module *module)
{
    HANDLE file = open_file(module->native_path);
    char *problem = memory_format("its file cannot be opened: %s", strerror(errno));
    const char *path = module->path = usual_path(file, module->native_path);
    const char *name = text_base_name(path);
    if (file)
        mapped_image_open(&module->image, file);
    module->id = recorder_add_module(modules->recorder, module->kind, name, path);
    int fd = file ? _open_osfhandle((intptr_t)file, _O_RDONLY) : -1;
    symbolizer_add_module(recorder_symbolizer(modules->recorder),
                          &(struct symbolizer_module){module->id, module->kind, name, path, fd, -1,
                                                      file ? NULL : problem});
    free(problem);
}

static struct code_module *module_at(struct modules *modules, const char *native_path,
                                     enum module_kind kind)
{
    array_each (module, &modules->all)
        if (text_equal_ignoring_case((*module)->native_path, native_path))
            return *module;
    struct code_module module = {.kind = kind, .native_path = memory_copy_string(native_path)};
    array_push(&modules->all, memory_copy(&module, sizeof module));
    return *array_last(&modules->all);
}

static struct mapping *add_mapping(struct address_space *space, struct mapping added)
{
    size_t kept = 0;
    array_each (mapping, &space->mappings)
        if (mapping->end <= added.start || mapping->start >= added.end)
            space->mappings.items[kept++] = *mapping;
    space->mappings.count = kept;
    array_push(&space->mappings, added);
    return array_last(&space->mappings);
}

void modules_map(struct modules *modules, struct address_space *space, uint64_t start,
                 uint64_t size, const char *native_path)
{
    struct code_module *module =
        module_at(modules, native_path, space->process ? MODULE_FILE : MODULE_KERNEL);
    add_mapping(space, (struct mapping){start, start + size, module, start, UINT64_MAX});
}

static struct code_module *image_at(struct modules *modules, HANDLE process, uint64_t address)
{
    wchar_t wide[PATH_LIMIT];
    if (!GetMappedFileNameW(process, (void *)address, wide, COUNT_OF(wide)))
        return NULL;
    char *path = windows_narrow(wide, -1);
    struct code_module *module = module_at(modules, path, MODULE_FILE);
    free(path);
    return module;
}

static const struct mapping *look_up(struct modules *modules, struct address_space *space,
                                     uint64_t address, uint64_t now_ns)
{
    MEMORY_BASIC_INFORMATION region;
    if (!space->process ||
        !VirtualQueryEx(space->process, (void *)address, &region, sizeof region) ||
        !(region.Protect & EXECUTABLE))
        return NULL;
    uint64_t start = (uintptr_t)region.BaseAddress, base = (uintptr_t)region.AllocationBase;
    struct code_module *module =
        region.Type == MEM_IMAGE ? image_at(modules, space->process, address) : NULL;
    /* A region is described only from the page that was asked about. */
    return add_mapping(space, (struct mapping){start, start + region.RegionSize,
                                               module ? module : &space->generated,
                                               module ? base : 0, now_ns});
}

const struct mapping *modules_find(struct modules *modules, struct address_space *space,
                                   uint64_t address, uint64_t now_ns)
{
    array_each (mapping, &space->mappings) {
        if (address < mapping->start || address >= mapping->end)
            continue;
        if (mapping->checked_ns >= now_ns || now_ns - mapping->checked_ns < RECHECK_NS)
            return mapping;
        mapping->checked_ns = now_ns;
        const struct code_module *now = image_at(modules, space->process, address);
        if (mapping->module == (now ? now : &space->generated))
            return mapping;
        /* A process that has just ended has nothing mapped, and its last sample is still good. */
        const struct mapping *newer = look_up(modules, space, address, now_ns);
        return newer ? newer : mapping;
    }
    return look_up(modules, space, address, now_ns);
}

struct frame_key modules_frame_key(struct modules *modules, const struct mapping *mapping,
                                   uint64_t address)
{
    if (!mapping)
        return (struct frame_key){0};
    if (!mapping->module->id)
        (mapping->module->kind == MODULE_ANONYMOUS ? introduce_generated
                                                   : introduce_file)(modules, mapping->module);
    return (struct frame_key){mapping->module->id, address - mapping->base};
}

void modules_free(struct modules *modules)
{
    array_each (module, &modules->all) {
        mapped_image_close(&(*module)->image);
        free((*module)->native_path);
        free((*module)->path);
        free(*module);
    }
    array_free(&modules->all);
}
