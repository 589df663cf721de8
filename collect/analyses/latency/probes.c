#include "analyses/latency/probes.h"

#include "analyses/latency/ways_out.h"

#define CALLER_LIMIT 64
#define CHANGE_LIMIT 2

void probes_add(struct probes *probes, size_t index, const struct named_function *function,
                const struct process *process, int fd, const struct function_site *site,
                uint64_t runtime_address)
{
    array_each (probe, &probes->all)
        if (probe->pid == process->pid && probe->born_ns == process->born_ns &&
            probe->entry == runtime_address)
            return;
    struct ways_out ways = {0};
    ways_out_find(&ways, function, site, fd, runtime_address);
    struct probe probe = {index,
                          process->pid,
                          process->born_ns,
                          runtime_address,
                          .uses_callers = ways.jumps_out,
                          .has_only_returns = !ways.may_have_others};
    array_each (address, &ways.returns)
        array_push(&probe.returns, (struct probe_end){*address});
    array_free(&ways.returns);
    array_push(&probes->all, probe);
    probes->has_news = true;
}

struct probe *probes_find(const struct probes *probes, uint32_t pid, uint64_t address)
{
    struct probe *found = NULL;
    array_each (probe, &probes->all)
        if (probe->entry == address && (!found || probe->pid == pid))
            found = probe;
    return found;
}

static struct probe_end *find_caller(const struct probe *probe, uint64_t address)
{
    array_each (caller, &probe->callers)
        if (caller->address == address)
            return caller;
    return NULL;
}

void probe_note_caller(struct probes *probes, struct probe *probe, uint64_t return_address)
{
    struct probe_end *caller = find_caller(probe, return_address);
    if (caller)
        caller->calls++;
    else if (probe->callers.count < CALLER_LIMIT)
        array_push(&probe->callers, (struct probe_end){return_address, 1});
    /* At each doubling, one that is left out may have overtaken another. */
    probes->has_news |= probe->uses_callers &&
                        (!caller || (!caller->armed_ns && !(caller->calls & (caller->calls - 1))));
}

bool probe_covers(const struct probe *probe, uint64_t return_address)
{
    const struct probe_end *caller = find_caller(probe, return_address);
    return !probe->uses_callers || (caller && caller->armed_ns) ||
           (probe->returns.count && probe->returns.items->armed_ns);
}

static bool returns_fit(const struct probes *probes, const struct probe *probe)
{
    return probe->returns.count && probe->returns.count <= probes->room;
}

/* The process and its descendants, since those that exist already inherit nothing. */
static bool is_of_family(const struct probes *probes, const struct probe *probe,
                         const struct process *process)
{
    if (process->pid == probe->pid)
        return process->born_ns == probe->born_ns;
    const struct probe *own = probes_find(probes, process->pid, probe->entry);
    const struct mapping *mapping = address_space_find(&process->space, probe->entry);
    return mapping && own == probe;
}

static bool add(struct probes *probes, const struct probe *probe, enum probe_group group,
                uint64_t address)
{
    bool ok = true;
    hash_each (process, probes->tasks->processes)
        if (is_of_family(probes, probe, process) &&
            !breakpoints_has(probes->breakpoints, group, process, address))
            ok &= breakpoints_add(probes->breakpoints, group, process, address, &probes->failure);
    return ok;
}

static void remove_end(struct probes *probes, const struct probe *probe, struct probe_end *end)
{
    for (size_t i = probes->breakpoints->all.count; end->armed_ns && i--;) {
        const struct breakpoint *breakpoint = &probes->breakpoints->all.items[i];
        const struct process *process = tasks_process(probes->tasks, breakpoint->pid);
        if (breakpoint->runtime_address == end->address &&
            (!process || is_of_family(probes, probe, process)))
            breakpoints_remove(probes->breakpoints, i);
    }
    end->armed_ns = 0;
}

void probes_try_other_ends(struct probes *probes, size_t function)
{
    array_each (probe, &probes->all) {
        /* Its callers would add only the calls that threw, with the time of their catch. */
        if (probe->has_only_returns && !probe->uses_callers)
            continue;
        bool other_fits = probe->uses_callers
                              ? returns_fit(probes, probe) && probe->callers.count > probes->room
                              : probe->callers.count <= probes->room || probe->changes;
        if (probe->function == function && other_fits && probe->changes < CHANGE_LIMIT) {
            probe->uses_callers = !probe->uses_callers;
            probe->changes++;
            probes->has_news = true;
        }
    }
}

/* One that is armed stays so until another has twice its calls. */
static int by_calls(const void *first, const void *second)
{
    const struct probe_end *a = first, *b = second;
    return COMPARE(b->calls * (b->armed_ns ? 2 : 1), a->calls * (a->armed_ns ? 2 : 1));
}

static void arm(struct probes *probes, struct probe *probe, uint64_t time_ns)
{
    probe->uses_callers |= !returns_fit(probes, probe);
    /* Until a caller is known, its returns see at least some calls end. */
    bool at_callers = probe->uses_callers && (probe->callers.count || !returns_fit(probes, probe));
    array_sort(&probe->callers, by_calls);
    size_t caller_count = at_callers ? MIN(probe->callers.count, probes->room) : 0;
    for (size_t i = caller_count; i < probe->callers.count; i++)
        remove_end(probes, probe, &probe->callers.items[i]);
    for (size_t i = 0; at_callers && i < probe->returns.count; i++)
        remove_end(probes, probe, &probe->returns.items[i]);
    /* The entry comes last, so that no call begins whose end would be missed. */
    struct probe_end *ends = at_callers ? probe->callers.items : probe->returns.items;
    for (size_t i = 0; i < (at_callers ? caller_count : probe->returns.count); i++)
        if (!ends[i].armed_ns && ends[i].address != probe->entry &&
            add(probes, probe, PROBE_ENDS, ends[i].address))
            ends[i].armed_ns = MAX(time_ns, 1);
    probe->is_armed = probe->is_armed || add(probes, probe, PROBE_ENTRIES, probe->entry);
}

void probes_arm(struct probes *probes, size_t function, uint64_t time_ns)
{
    for (size_t i = 0; probes->has_news && i < probes->all.count; i++)
        if (function == SIZE_MAX || probes->all.items[i].function == function)
            arm(probes, &probes->all.items[i], time_ns);
    probes->has_news = false;
}

void probes_disarm(struct probes *probes)
{
    while (probes->breakpoints->all.count)
        breakpoints_remove(probes->breakpoints, probes->breakpoints->all.count - 1);
    array_each (probe, &probes->all) {
        probe->is_armed = false;
        array_each (end, &probe->returns)
            end->armed_ns = 0;
        array_each (end, &probe->callers)
            end->armed_ns = 0;
    }
    probes->has_news = true;
}

static void free_probe(struct probe *probe)
{
    array_free(&probe->returns);
    array_free(&probe->callers);
}

void probes_sweep(struct probes *probes)
{
    breakpoints_sweep(probes->breakpoints);
    for (size_t i = probes->all.count; i--;) {
        bool is_used = false;
        hash_each (process, probes->tasks->processes)
            is_used = is_used || is_of_family(probes, &probes->all.items[i], process);
        if (!is_used) {
            free_probe(&probes->all.items[i]);
            array_splice(&probes->all, i, 1, 0);
        }
    }
}

void probes_free(struct probes *probes)
{
    array_each (probe, &probes->all)
        free_probe(probe);
    array_free(&probes->all);
}
