#include "analyses/triggers/function_watch.h"

#include "base/text.h"
#include "symbols/elf/function_index.h"

/* Of one module in one process. A CPU has no more breakpoints, so earlier ones are passed over. */
#define UNARMED_COPY_LIMIT 4

static const struct mapped_module *module_of(const struct function_watch *watch, uint32_t id)
{
    return &watch->host.capture->modules.by_id.items[id];
}

bool function_watch_begins_at(const struct named_function *function, const struct process *process,
                              uint64_t runtime_address)
{
    const struct mapping *mapping = address_space_find(&process->space, runtime_address);
    return mapping && named_function_begins_at(function, frame_key_in(mapping, runtime_address));
}

/* New mappings */

static struct function_site site_of(const struct mapped_module *module, struct file_code code)
{
    return (struct function_site){module->description.id, code.offset, code.size};
}

/* Whether the module has it. */
static bool search(struct named_function *function, const struct mapped_module *module)
{
    struct function_entries entries = {0};
    function_index_find(module->description.fd, function->name, &entries);
    size_t count = entries.matches.count;
    for (size_t i = 0; i < count; i++)
        named_function_add(function, site_of(module, entries.matches.items[i]),
                           entries.names.items[i]);
    array_each (piece, &entries.pieces)
        array_push(&function->pieces, site_of(module, *piece));
    function_entries_free(&entries);
    return count;
}

static void search_once(struct function_watch *watch, uint32_t module)
{
    if ((*id_map_slot(&watch->searched, module))++)
        return;
    for (size_t i = 0; i < watch->functions.count; i++)
        if (search(watch->functions.items[i], module_of(watch, module)))
            watch->on_found(watch->owner, i);
}

static bool is_launched_loader(const struct function_watch *watch, uint32_t pid, uint32_t module)
{
    return pid == watch->host.launch->pid &&
           text_starts_with(module_of(watch, module)->description.name, "ld-");
}

static bool has_site(const struct function_watch *watch, uint32_t module)
{
    array_each (function, &watch->functions)
        array_each (site, &(*function)->sites)
            if (site->module == module)
                return true;
    return false;
}

/* Armed after the drain: opening events in the middle of one would pull its ground away. */
static void add_unarmed(struct function_watch *watch, uint32_t pid, const struct mapping *mapping)
{
    size_t copies = 0;
    for (size_t i = watch->unarmed.count; i--;) {
        const struct new_mapping *other = &watch->unarmed.items[i];
        if (other->pid == pid && other->mapping.module == mapping->module &&
            other->mapping.offset == mapping->offset &&
            (other->mapping.start == mapping->start || ++copies == UNARMED_COPY_LIMIT))
            array_splice(&watch->unarmed, i, 1, 0);
    }
    array_push(&watch->unarmed, (struct new_mapping){pid, *mapping});
}

void function_watch_note_address(struct function_watch *watch, const struct process *process,
                                 uint64_t runtime_address)
{
    const struct mapping *mapping = address_space_find(&process->space, runtime_address);
    if (mapping && has_site(watch, mapping->module))
        add_unarmed(watch, process->pid, mapping);
}

void function_watch_note_module(struct function_watch *watch, const struct process *process,
                                const struct mapping *mapping)
{
    if (module_of(watch, mapping->module)->description.fd < 0)
        return;
    search_once(watch, mapping->module);
    if (has_site(watch, mapping->module) ||
        is_launched_loader(watch, process->pid, mapping->module))
        add_unarmed(watch, process->pid, mapping);
}

/* Arming */

static bool find_address(const struct mapping *mapping, uint64_t offset, uint64_t *runtime_address)
{
    *runtime_address = mapping->start + (offset - mapping->offset);
    return offset >= mapping->offset && *runtime_address < mapping->end;
}

static void arm(struct function_watch *watch, size_t index, const struct new_mapping *new)
{
    const struct named_function *function = watch->functions.items[index];
    const struct process *process = tasks_process(&watch->host.capture->tasks, new->pid);
    array_each (site, &function->sites) {
        uint64_t address;
        bool is_in_module = site->module == new->mapping.module;
        if (process && is_in_module && find_address(&new->mapping, site->offset, &address) &&
            function_watch_begins_at(function, process, address))
            watch->arm(watch->owner, index, process, site, address);
    }
}

static bool is_waiting_for_a_library(const struct function_watch *watch)
{
    array_each (function, &watch->functions)
        if (!(*function)->sites.count && !named_function_is_of_language(*function))
            return true;
    return false;
}

static void open_gate(struct function_watch *watch, const struct new_mapping *new)
{
    if (!is_launched_loader(watch, new->pid, new->mapping.module))
        return;
    struct named_function hook = {.name = LIBRARY_GATE_FUNCTION};
    uint64_t address;
    library_gate_close(&watch->gate, watch->host.launch);
    if (search(&hook, module_of(watch, new->mapping.module)) &&
        find_address(&new->mapping, hook.sites.items[0].offset, &address))
        library_gate_open(&watch->gate, new->pid, address, watch->host.loop);
    named_function_free(&hook);
}

static void arm_new_mappings(struct function_watch *watch)
{
    /* Arming one can add others. */
    while (watch->arm && watch->unarmed.count) {
        struct new_mapping new = watch->unarmed.items[0];
        array_splice(&watch->unarmed, 0, 1, 0);
        for (size_t i = 0; i < watch->functions.count; i++)
            arm(watch, i, &new);
        if (is_waiting_for_a_library(watch))
            open_gate(watch, &new);
    }
    watch->unarmed.count = 0;
}

bool function_watch_start(struct function_watch *watch, struct error *error)
{
    array_each (function, &watch->functions)
        if (!named_function_is_unambiguous(*function, error))
            return false;
    watch->is_held = true;
    arm_new_mappings(watch);
    return true;
}

void function_watch_take_gate(struct function_watch *watch)
{
    watch->is_gated = library_gate_is_reached(&watch->gate);
}

void function_watch_settle(struct function_watch *watch)
{
    const struct launch *launch = watch->host.launch;
    watch->is_held = watch->is_gated;
    arm_new_mappings(watch);
    /* A stop would break off the system calls of the program's other threads. */
    const struct process *process = tasks_process(&watch->host.capture->tasks, launch->pid);
    if (!process || process->live_thread_count != 1 || !is_waiting_for_a_library(watch))
        library_gate_close(&watch->gate, launch);
    if (watch->is_gated)
        library_gate_let_through(launch);
}

void function_watch_free(struct function_watch *watch)
{
    library_gate_close(&watch->gate, watch->host.launch);
    array_free(&watch->functions);
    array_free(&watch->unarmed);
    id_map_free(&watch->searched);
}
