#include "windows/process/triggers.h"

#include "base/units.h"
#include "symbols/names/function_search.h"
#include "symbols/pe/pdb_names.h"
#include "windows/pe/pe_symbols.h"

/* By then the program's own module has been in a stack. */
#define SETTLING_NS NS_PER_S

static const enum run_phase phases[TRIGGER_COUNT] = {PHASE_COLLECTING, PHASE_PAUSED};

void triggers_init(struct triggers *triggers, const struct run_plan *plan, struct run_output output,
                   const struct modules *modules)
{
    const struct options *options = plan->options;
    *triggers = (struct triggers){
        output, modules, {{"--resume-at", options->resume_at}, {"--pause-at", options->pause_at}}};
    if (options->resume_at || options->pause_at)
        sink_inform(output.sink, "stack-trigger",
                    "For exact edges, call hotview_resume() and hotview_pause() from hotview.h.",
                    "on Windows a trigger fires when its function appears in a sampled stack, so a "
                    "call shorter than %s may be missed",
                    units_duration(NS_PER_S / options_rate_hz(options, plan->mode)).text);
}

/* Without dbghelp, which the symbolizer may be waiting for. Returns what the addresses count from.
 */
static uint64_t read_names(const struct triggers *triggers, const struct code_module *module,
                           struct pdb_names *names)
{
    struct pe_pdb wanted = pe_image_pdb(&module->image);
    struct pdb_found found = {0};
    if (wanted.path)
        found = pdb_search(&wanted, module->path,
                           symbolizer_folders(recorder_symbolizer(triggers->output.recorder)));
    bool has_pdb = found.path && pdb_names_read(names, found.path, &(struct error){0});
    free(found.path);
    free(found.refused_path);
    if (has_pdb)
        return 0;
    pdb_names_free(names);
    *names = (struct pdb_names){0};
    if (!pe_symbols_add_coff(&module->image, &names->table, &names->texts))
        pe_symbols_add_exports(&module->image, &names->table, &names->texts);
    symbol_table_sort(&names->table);
    return module->image.linked_base;
}

static void search(struct named_function *function, struct code_module *module,
                   const struct symbol_table *table, uint64_t base)
{
    struct found_functions found = {0};
    function_search_find(table, function->name, &found);
    for (size_t i = 0; i < found.addresses.count; i++) {
        uint64_t address = found.addresses.items[i];
        const struct range *sized = base ? NULL : symbol_table_find(table, address);
        uint64_t end = sized ? sized->end : pe_symbols_find(&module->image, table, address).end;
        named_function_add(function,
                           (struct function_site){module->id, address - base, end - address},
                           found.names.items[i]);
    }
    found_functions_free(&found);
}

static void search_new_modules(struct triggers *triggers)
{
    array_each (module, &triggers->modules->all) {
        if (!(*module)->id || (*id_map_slot(&triggers->searched, (*module)->id))++)
            continue;
        struct pdb_names names = {0};
        uint64_t base = read_names(triggers, *module, &names);
        for (size_t i = 0; i < TRIGGER_COUNT; i++)
            if (triggers->functions[i].name)
                search(&triggers->functions[i], *module, &names.table, base);
        pdb_names_free(&names);
    }
}

void triggers_check(struct triggers *triggers, struct call_stack stack, uint32_t *was_inside,
                    uint64_t time_ns)
{
    const struct named_function *functions[] = {&triggers->functions[0], &triggers->functions[1]};
    struct regions *regions = triggers->output.regions;
    if ((!functions[0]->name && !functions[1]->name) || regions->state.phase == PHASE_FINISHING)
        return;
    search_new_modules(triggers);
    size_t entered[TRIGGER_COUNT];
    size_t count = named_function_find_entered(functions, stack, was_inside, entered);
    for (size_t i = 0; i < count; i++) {
        triggers->has_fired[entered[i]] = true;
        regions_set_phase(regions, time_ns, phases[entered[i]]);
    }
}

static void warn_of_absence(struct triggers *triggers, const struct named_function *function,
                            const char *when)
{
    struct strings similar = {0};
    array_each (module, &triggers->modules->all) {
        struct pdb_names names = {0};
        if ((*module)->id && similar.count < NEAR_MATCH_LIMIT) {
            read_names(triggers, *module, &names);
            function_search_suggest(&names.table, function->name, NEAR_MATCH_LIMIT, &similar);
        }
        pdb_names_free(&names);
    }
    struct error error;
    if (named_function_is_unambiguous(function, &error))
        named_function_explain_absence(function, &similar, false, when, &error);
    sink_warn(triggers->output.sink, function->option, error.remedy, "%s", error.cause);
    strings_free(&similar);
}

bool triggers_tell(struct triggers *triggers, bool is_end)
{
    bool are_found = true;
    for (size_t i = 0; i < TRIGGER_COUNT; i++) {
        const struct named_function *function = &triggers->functions[i];
        if (!function->name || (!is_end && regions_now(triggers->output.regions) < SETTLING_NS))
            continue;
        bool is_found = named_function_is_found(function);
        if (!is_found && (is_end || !triggers->has_warned[i]))
            warn_of_absence(triggers, function,
                            is_end ? "is in any module that was sampled"
                                   : "is in a module that has been sampled yet; waiting for it");
        else if (is_found && is_end && !triggers->has_fired[i])
            sink_warn(triggers->output.sink, function->option,
                      "A call is missed if it is short, or was inlined.",
                      "%s: %s was never seen to be entered", function->option, function->name);
        else if (is_found && triggers->has_warned[i])
            sink_withdraw(triggers->output.sink, function->option);
        triggers->has_warned[i] = !is_found;
        are_found &= is_found;
    }
    return are_found;
}

void triggers_free(struct triggers *triggers)
{
    for (size_t i = 0; i < TRIGGER_COUNT; i++)
        named_function_free(&triggers->functions[i]);
    id_map_free(&triggers->searched);
}
