/* Names the frames of an image in a Windows trace, from its PDB alone. */
#include "base/text.h"
#include "symbols/module.h"
#include "symbols/pe/pdb_names.h"
#include "symbols/pe/pdb_search.h"

#include <inttypes.h>

/* Code that nothing describes is told apart by the page. */
#define PAGE_BYTES 4096

struct traced_module {
    struct named_module module;
    bool is_read;
    struct pdb_names names;
};

/* Returns the PDB's path, for the caller to free; or NULL. */
static char *read_pdb(struct traced_module *traced, struct error *problem)
{
    const struct symbolizer_module *given = &traced->module.given;
    if (!*given->pdb_path) {
        error_fill(problem, ERROR_GENERAL, "the trace does not say which PDB it has");
        error_fill_remedy(problem, "If the trace is not merged, do that where it was recorded: "
                                   "xperf -merge IN.etl OUT.etl");
        return NULL;
    }
    struct pe_pdb wanted = {given->pdb_path, given->build_id};
    struct pdb_found found = pdb_search(&wanted, NULL, &traced->module.naming->search.folders);
    struct error why;
    if (found.path && !pdb_names_read(&traced->names, found.path, &why))
        error_fill(problem, ERROR_GENERAL, "%s cannot be used: %s", found.path, why.cause);
    if (!found.path && found.refused_path)
        error_fill(problem, ERROR_GENERAL, "%s is of another build", found.refused_path);
    else if (!found.path)
        error_fill(problem, ERROR_GENERAL, "its PDB was not found");
    if (!found.path)
        error_fill_remedy(problem, "Name the folder of %s with --symbol-dir. Its id is %s.",
                          text_base_name(wanted.path), wanted.id.text);
    free(found.refused_path);
    return found.path;
}

static void read_once(struct traced_module *traced)
{
    struct named_module *module = &traced->module;
    if (traced->is_read)
        return;
    traced->is_read = true;
    struct error problem = {0};
    char *path = read_pdb(traced, &problem);
    catalog_emit(&module->naming->catalog,
                 RECORD(MODULE_STATUS, module_status, module->given.id,
                        .build_id = module->given.build_id.text,
                        .symbols = *problem.cause ? SYMBOLS_NONE : SYMBOLS_FULL,
                        .has_lines = traced->names.places.count, .has_unwind_data = true,
                        .debug_path = path, .problem = problem.cause, .remedy = problem.remedy));
    free(path);
}

uint32_t named_module_function_at(struct named_module *module, struct symbol_table *table,
                                  uint64_t offset)
{
    const struct range *range = symbol_table_find(table, offset);
    if (range)
        return catalog_symbol(&module->naming->catalog, module->given.id, table,
                              &table->symbols.items[range->value]);
    char *name = memory_format("%s+0x%" PRIx64, module->given.name, offset - offset % PAGE_BYTES);
    uint32_t function = catalog_named(&module->naming->catalog, module->given.id, name, true);
    free(name);
    return function;
}

static void name_frames(struct named_module *module, size_t first)
{
    struct traced_module *traced = (struct traced_module *)module;
    read_once(traced);
    for (size_t i = first; i < module->named_count; i++) {
        const struct record_frame *frame = &module->frames.items[i];
        const struct range *line = range_index_find(&traced->names.lines, frame->offset);
        catalog_locate(&module->naming->catalog, frame->id,
                       named_module_function_at(module, &traced->names.table, frame->offset),
                       line ? (struct source_places){&traced->names.places.items[line->value], 1}
                            : NO_PLACES);
    }
}

static void release(struct named_module *module)
{
    pdb_names_free(&((struct traced_module *)module)->names);
}

const struct module_operations traced_module_operations = {
    .size = sizeof(struct traced_module),
    .name_frames = name_frames,
    .release = release,
};
