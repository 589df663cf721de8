#include "linux/triggers.h"

#include "base/text.h"
#include "base/units.h"
#include "linux/perf/library_gate.h"
#include "symbols/function_index.h"

#define NEAR_MATCH_LIMIT 6
#define LISTED_MATCH_LIMIT 8
/* By then a program has loaded the libraries that it is linked with. */
#define SETTLING_NS (250 * NS_PER_MS)

struct site {
    uint32_t module;
    uint64_t offset;
    uint64_t size;
};

struct trigger {
    const char *option;
    const char *name;
    enum run_phase phase; /* What entering the function leads to. */
    ARRAY(struct site) sites;
    struct strings matches; /* The distinct full names. More than one make it ambiguous. */
    bool uses_stacks;
    bool has_fired;
    bool has_warned;
};

struct new_mapping {
    uint32_t pid;
    struct mapping mapping;
};

struct triggers {
    struct capture *capture;
    struct sampler *sampler;
    const struct launch *launch;
    ARRAY(struct trigger) all;
    ARRAY(struct new_mapping) unarmed;
    struct id_map searched; /* Modules. */
    struct library_gate gate;
    bool is_held; /* The program cannot have run the code that is being armed. */
};

static struct outlet *outlet_of(const struct triggers *triggers)
{
    return triggers->capture->setup->outlet;
}

static const struct module *module_of(const struct triggers *triggers, uint32_t id)
{
    return &triggers->capture->modules.by_id.items[id];
}

static void free_entries(struct function_entries *entries)
{
    array_free(&entries->file_offsets);
    array_free(&entries->sizes);
    strings_free(&entries->names);
}

/* Finding */

static void search_module(const struct triggers *triggers, struct trigger *trigger, uint32_t module)
{
    struct function_entries entries = {0};
    function_index_find(module_of(triggers, module)->description.fd, trigger->name, &entries);
    for (size_t i = 0; i < entries.file_offsets.count; i++) {
        array_push(&trigger->sites,
                   (struct site){module, entries.file_offsets.items[i], entries.sizes.items[i]});
        bool is_known = false;
        array_each (match, &trigger->matches)
            is_known |= strcmp(*match, entries.names.items[i]) == 0;
        if (!is_known)
            strings_add(&trigger->matches, entries.names.items[i]);
    }
    free_entries(&entries);
}

static void note_mapping(void *context, struct process *process, const struct mapping *mapping)
{
    struct triggers *triggers = context;
    if (module_of(triggers, mapping->module)->description.fd < 0)
        return;
    /* Armed after the drain: opening events in the middle of one would pull its ground away. */
    array_push(&triggers->unarmed, (struct new_mapping){process->pid, *mapping});
    uint32_t *searched = id_map_slot(&triggers->searched, mapping->module);
    if (*searched)
        return;
    *searched = 1;
    array_each (trigger, &triggers->all) {
        size_t before = trigger->sites.count;
        search_module(triggers, trigger, mapping->module);
        if (trigger->sites.count > before && trigger->has_warned) {
            trigger->has_warned = false;
            outlet_withdraw(outlet_of(triggers), trigger->option);
        }
    }
}

static void list_names(struct error *error, const char *lead, const struct strings *names)
{
    struct buffer list = {0};
    for (size_t i = 0; i < MIN(names->count, LISTED_MATCH_LIMIT); i++) {
        buffer_append_string(&list, i ? ", " : "");
        strings_quote(&list, names->items[i]);
    }
    error_fill_remedy(error, "%s: %s%s", lead, buffer_string(&list),
                      names->count > LISTED_MATCH_LIMIT ? ", ..." : "");
    buffer_free(&list);
}

static bool explain_ambiguity(const struct trigger *trigger, struct error *error)
{
    error_fill(error, ERROR_USAGE, "%s: '%s' could be any of %zu functions", trigger->option,
               trigger->name, trigger->matches.count);
    list_names(error, "Name one of them", &trigger->matches);
    return false;
}

static void explain_absence(const struct triggers *triggers, const struct trigger *trigger,
                            const char *when, struct error *error)
{
    struct strings near = {0};
    array_each (module, &triggers->capture->modules.by_id)
        if (module->table && near.count < NEAR_MATCH_LIMIT)
            function_index_suggest(module->description.fd, trigger->name, NEAR_MATCH_LIMIT, &near);
    error_fill(error, ERROR_GENERAL, "%s: no function '%s' %s", trigger->option, trigger->name,
               when);
    if (near.count)
        list_names(error, "Near matches", &near);
    else
        error_fill_remedy(error,
                          "If it was inlined or stripped, keep it: __attribute__((noinline))");
    strings_free(&near);
}

/* Arming */

static bool find_address(const struct mapping *mapping, uint64_t offset, uint64_t *runtime_address)
{
    *runtime_address = mapping->start + (offset - mapping->offset);
    return offset >= mapping->offset && *runtime_address < mapping->end;
}

static void arm(struct triggers *triggers, struct trigger *trigger, const struct new_mapping *new)
{
    struct sampler *sampler = triggers->sampler;
    array_each (site, &trigger->sites) {
        uint64_t address;
        struct error error;
        if (site->module != new->mapping.module ||
            !find_address(&new->mapping, site->offset, &address))
            continue;
        if (!sampler->add_breakpoint(sampler, new->pid, address, &error)) {
            trigger->uses_stacks = true;
            outlet_warn(outlet_of(triggers), "breakpoint", error.remedy,
                        "%s goes by sampled stacks, so short calls are missed: %s", trigger->option,
                        error.cause);
        } else if (!triggers->is_held && !trigger->has_fired) {
            /* It may have been entered already. The first hit ends this. */
            trigger->uses_stacks = true;
        }
    }
}

static bool is_waiting_for_a_library(const struct triggers *triggers)
{
    array_each (trigger, &triggers->all)
        if (!trigger->sites.count)
            return true;
    return false;
}

static void open_gate(struct triggers *triggers, const struct new_mapping *new)
{
    const struct symbolizer_module *module = &module_of(triggers, new->mapping.module)->description;
    if (new->pid != triggers->launch->pid || !text_starts_with(module->name, "ld-"))
        return;
    struct function_entries entries = {0};
    uint64_t address;
    function_index_find(module->fd, LIBRARY_GATE_FUNCTION, &entries);
    library_gate_close(&triggers->gate, triggers->launch);
    if (entries.file_offsets.count &&
        find_address(&new->mapping, entries.file_offsets.items[0], &address))
        library_gate_open(&triggers->gate, new->pid, address, triggers->capture->setup->loop);
    free_entries(&entries);
}

static void arm_new_mappings(struct triggers *triggers)
{
    array_each (new, &triggers->unarmed) {
        if (!triggers->sampler->add_breakpoint)
            break;
        array_each (trigger, &triggers->all)
            if (trigger->matches.count == 1)
                arm(triggers, trigger, new);
        if (is_waiting_for_a_library(triggers))
            open_gate(triggers, new);
    }
    triggers->unarmed.count = 0;
}

bool triggers_take_gate(struct triggers *triggers)
{
    return triggers && library_gate_is_reached(&triggers->gate);
}

void triggers_settle(struct triggers *triggers, bool is_gated)
{
    if (!triggers)
        return;
    triggers->is_held = is_gated;
    arm_new_mappings(triggers);
    /* A stop would break off the system calls of the program's other threads. */
    const struct process *process = tasks_process(&triggers->capture->tasks, triggers->launch->pid);
    if (!process || process->live_thread_count != 1 || !is_waiting_for_a_library(triggers))
        library_gate_close(&triggers->gate, triggers->launch);
    if (is_gated)
        library_gate_let_through(triggers->launch);
}

bool triggers_start(struct triggers *triggers, struct error *error)
{
    array_each (trigger, &triggers->all)
        if (trigger->matches.count > 1)
            return explain_ambiguity(trigger, error);
    triggers->is_held = true;
    arm_new_mappings(triggers);
    if (!triggers->sampler->add_breakpoint)
        outlet_inform(
            outlet_of(triggers), "stack-trigger",
            "For exact edges, call hotview_resume() and hotview_pause() from hotview.h.",
            "in ptrace mode a trigger fires when its function appears in a sampled stack, "
            "so a call shorter than %s may be missed",
            units_duration(NS_PER_S / triggers->sampler->rate_hz).text);
    return true;
}

/* Firing */

static void fire(struct triggers *triggers, struct trigger *trigger, uint64_t time_ns)
{
    struct regions *regions = triggers->capture->setup->regions;
    trigger->has_fired = true;
    if (regions->state.phase != PHASE_FINISHING)
        regions_set_phase(regions, time_ns, trigger->phase);
}

static bool is_in(const struct trigger *trigger, struct place place, bool at_entry)
{
    array_each (site, &trigger->sites)
        if (site->module == place.module &&
            place.offset - site->offset < (at_entry ? 1 : site->size))
            return trigger->matches.count == 1;
    return false;
}

void triggers_hit(struct triggers *triggers, struct thread *thread, uint64_t runtime_address,
                  uint64_t time_ns)
{
    /* By now other code may have the address. */
    const struct mapping *mapping = address_space_find(&thread->process->space, runtime_address);
    if (!triggers || !mapping)
        return;
    struct place place = {mapping->module, runtime_address - mapping->start + mapping->offset};
    array_each (trigger, &triggers->all) {
        if (is_in(trigger, place, true)) {
            trigger->uses_stacks = false;
            fire(triggers, trigger, time_ns);
        }
    }
}

bool triggers_need_stacks(const struct triggers *triggers)
{
    array_each (trigger, &triggers->all)
        if (trigger->uses_stacks)
            return true;
    return false;
}

void triggers_check_stack(struct triggers *triggers, struct thread *thread, uint64_t time_ns)
{
    /* From the root, so that the function that was entered last has the last word. */
    const struct capture *capture = triggers->capture;
    uint8_t inside = 0;
    for (size_t depth = capture->places.count; depth--;) {
        for (size_t i = 0; i < triggers->all.count; i++) {
            struct trigger *trigger = &triggers->all.items[i];
            if (!trigger->uses_stacks || !is_in(trigger, capture->places.items[depth], false))
                continue;
            if (!((thread->inside_trigger | inside) >> i & 1))
                fire(triggers, trigger, time_ns);
            inside |= (uint8_t)(1 << i);
        }
    }
    thread->inside_trigger = inside | (capture->end == STACK_WHOLE ? 0 : thread->inside_trigger);
}

/* Telling */

static void warn(struct triggers *triggers, struct trigger *trigger, const char *when)
{
    struct error error;
    if (trigger->matches.count > 1)
        explain_ambiguity(trigger, &error);
    else
        explain_absence(triggers, trigger, when, &error);
    trigger->has_warned = true;
    outlet_warn(outlet_of(triggers), trigger->option, error.remedy, "%s", error.cause);
}

void triggers_tick(struct triggers *triggers, uint64_t time_ns)
{
    if (!triggers || time_ns < SETTLING_NS)
        return;
    array_each (trigger, &triggers->all)
        if (trigger->matches.count != 1 && !trigger->has_warned)
            warn(triggers, trigger, "is loaded yet; waiting for a library that has it");
}

bool triggers_report(struct triggers *triggers)
{
    if (!triggers)
        return true;
    bool are_found = true;
    array_each (trigger, &triggers->all) {
        are_found &= trigger->matches.count == 1;
        if (trigger->matches.count != 1)
            warn(triggers, trigger, "was ever loaded");
        else if (!trigger->has_fired)
            outlet_warn(
                outlet_of(triggers), trigger->option,
                trigger->uses_stacks
                    ? "A short call is missed in ptrace mode, or just after a library loads."
                    : "If its calls were inlined, keep them: __attribute__((noinline))",
                "%s: %s was never seen to be entered", trigger->option, trigger->name);
    }
    return are_found;
}

struct triggers *triggers_create(struct capture *capture, struct sampler *sampler,
                                 const struct launch *launch)
{
    const struct options *options = capture->setup->options;
    struct triggers *triggers = memory_allocate(1, sizeof *triggers);
    *triggers = (struct triggers){capture, sampler, launch};
    const struct trigger kinds[] = {{"--resume-at", options->resume_at, PHASE_COLLECTING},
                                    {"--pause-at", options->pause_at, PHASE_PAUSED}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (kinds[i].name) {
            array_push(&triggers->all, kinds[i]);
            array_last(&triggers->all)->uses_stacks = !sampler->add_breakpoint;
        }
    }
    capture->tasks.on_map = note_mapping;
    capture->tasks.context = triggers;
    return triggers;
}

void triggers_destroy(struct triggers *triggers)
{
    if (!triggers)
        return;
    triggers->capture->tasks.on_map = NULL;
    library_gate_close(&triggers->gate, triggers->launch);
    array_each (trigger, &triggers->all) {
        array_free(&trigger->sites);
        strings_free(&trigger->matches);
    }
    array_free(&triggers->all);
    array_free(&triggers->unarmed);
    id_map_free(&triggers->searched);
    free(triggers);
}
