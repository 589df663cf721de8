/* Names the frames of a Linux program in a perf.data file, from a copy under --symbol-dir. */
#include "base/api_windows.h"
#include "perf_data/recording.h"
#include "symbols/module.h"
#include "windows/perf_data/elf_names.h"

struct elf_module {
    struct named_module module;
    bool is_read;
    struct bytes file;
    struct symbol_table table;
};

/* A folder may hold the files themselves, or a copy of the other machine's root. */
static void find_file(struct elf_module *elf, struct error *problem)
{
    const struct symbolizer_module *given = &elf->module.given;
    const struct strings *folders = &elf->module.naming->search.folders;
    error_fill(problem, ERROR_GENERAL, "its file is not here");
    for (size_t i = 0; !elf->file.size && i < 2 * folders->count; i++) {
        char *path =
            memory_format("%s\\%s", folders->items[i / 2], i % 2 ? given->path : given->name);
        HANDLE file =
            strstr(given->path, "..") ? NULL : windows_open(path, GENERIC_READ, OPEN_EXISTING);
        struct bytes view = file ? windows_map(file) : (struct bytes){0};
        struct build_id found = elf_names_build_id(view);
        if (view.size && *given->build_id.text && !recording_same_build(&given->build_id, &found)) {
            error_fill(problem, ERROR_GENERAL, "%s is of another build, or not 64-bit", path);
            windows_unmap(view);
        } else {
            elf->file = view;
        }
        windows_close(&file);
        free(path);
    }
    error_fill_remedy(problem,
                      "Copy the recorded build here, and name its folder with --symbol-dir.");
}

static void read_file(struct elf_module *elf)
{
    struct named_module *module = &elf->module;
    struct error problem;
    if (module->given.kind == MODULE_KERNEL)
        error_fill(&problem, ERROR_GENERAL, "the Linux kernel's names are not read on Windows");
    else
        find_file(elf, &problem);
    if (elf->file.size)
        error_fill(&problem, ERROR_GENERAL, "%slines are not read on Windows",
                   *module->given.build_id.text ? "" : "it was matched by name alone, and ");
    if (!*problem.remedy)
        error_fill_remedy(&problem, "Open the recording with hotview on Linux.");
    catalog_emit(&module->naming->catalog,
                 RECORD(MODULE_STATUS, module_status, module->given.id,
                        .build_id = module->given.build_id.text,
                        .symbols = elf_names_add(elf->file, &elf->table), .has_unwind_data = true,
                        .problem = problem.cause, .remedy = problem.remedy));
}

static void name_frames(struct named_module *module, size_t first)
{
    struct elf_module *elf = (struct elf_module *)module;
    if (!elf->is_read)
        read_file(elf);
    elf->is_read = true;
    for (size_t i = first; i < module->named_count; i++) {
        const struct record_frame *frame = &module->frames.items[i];
        catalog_locate(&module->naming->catalog, frame->id,
                       named_module_function_at(module, &elf->table, frame->offset), NO_PLACES);
    }
}

static void release(struct named_module *module)
{
    struct elf_module *elf = (struct elf_module *)module;
    symbol_table_free(&elf->table);
    windows_unmap(elf->file);
}

const struct module_operations elf_module_operations = {
    .size = sizeof(struct elf_module),
    .name_frames = name_frames,
    .release = release,
};
