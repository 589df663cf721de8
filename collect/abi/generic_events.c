#include "abi/generic_events.h"

#include "base/array.h"

#include <linux/perf_event.h>
#include <stdio.h>

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct generic_event named_events[] = {
    {"cycles", HARDWARE(CPU_CYCLES), EVENT_CYCLES, .description = "CPU cycles, shown as CPU time"},
    {"instructions", HARDWARE(INSTRUCTIONS), EVENT_INSTRUCTIONS,
     .description = "Instructions that were completed"},
    {"cache-references", HARDWARE(CACHE_REFERENCES), EVENT_OCCURRENCES,
     .description = "Accesses to a cache, usually the last level"},
    {"cache-misses", HARDWARE(CACHE_MISSES), EVENT_OCCURRENCES,
     .description = "Misses in a cache, usually the last level"},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS), EVENT_OCCURRENCES,
     .description = "Branch instructions"},
    {"branch-misses", HARDWARE(BRANCH_MISSES), EVENT_OCCURRENCES,
     .description = "Mispredicted branches"},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), EVENT_OCCURRENCES,
     .description = "Cycles in which the front end delivered no instruction"},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), EVENT_OCCURRENCES,
     .description = "Cycles in which the back end took no instruction"},
    {"bus-cycles", HARDWARE(BUS_CYCLES), EVENT_OCCURRENCES,
     .description = "Cycles of the bus clock"},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES), EVENT_OCCURRENCES,
     .description = "Cycles at a fixed frequency, whatever the CPU's own"},
    {"cpu-clock", SOFTWARE(CPU_CLOCK), EVENT_NANOSECONDS, .description = "CPU time, by a timer"},
    {"task-clock", SOFTWARE(TASK_CLOCK), EVENT_NANOSECONDS,
     .description = "CPU time, by each thread's own clock"},
    {"page-faults", SOFTWARE(PAGE_FAULTS), EVENT_OCCURRENCES,
     .description = "Page faults of every kind"},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), EVENT_OCCURRENCES,
     .description = "Page faults that needed no disk"},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), EVENT_OCCURRENCES,
     .description = "Page faults that waited for a disk"},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), EVENT_OCCURRENCES,
     .description = "Unaligned accesses that the kernel had to complete"},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS), EVENT_OCCURRENCES,
     .description = "Instructions that the kernel had to emulate"},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES), EVENT_OCCURRENCES, true,
     .description = "Times that a thread left its CPU"},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), EVENT_OCCURRENCES, true,
     .description = "Times that a thread moved to another CPU"},
};

/* In the order of perf_hw_cache_id; then for each operation, its accesses and its misses. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const cache_titles[] = {
    "level 1 data cache", "level 1 instruction cache", "last level of cache", "data TLB",
    "instruction TLB",    "branch predictor",          "local NUMA node"};
static const char *const cache_operations[] = {"Loads", "Stores", "Prefetches"};
static const char *const cache_outcomes[] = {"loads",        "load-misses", "stores",
                                             "store-misses", "prefetches",  "prefetch-misses"};

bool perf_events_generic_at(size_t index, struct generic_event *event)
{
    if (index < COUNT_OF(named_events)) {
        *event = named_events[index];
        return true;
    }
    size_t cache = (index - COUNT_OF(named_events)) / COUNT_OF(cache_outcomes);
    size_t outcome = (index - COUNT_OF(named_events)) % COUNT_OF(cache_outcomes);
    if (cache >= COUNT_OF(caches))
        return false;
    *event = (struct generic_event){.type = PERF_TYPE_HW_CACHE,
                                    .config = cache | outcome / 2 << 8 | outcome % 2 << 16,
                                    .unit = EVENT_OCCURRENCES};
    snprintf(event->name, sizeof event->name, "%s-%s", caches[cache], cache_outcomes[outcome]);
    snprintf(event->description, sizeof event->description, "%s that %s the %s",
             cache_operations[outcome / 2], outcome % 2 ? "missed" : "went to",
             cache_titles[cache]);
    return true;
}

bool perf_events_name_generic(uint32_t type, uint64_t config, struct generic_event *event)
{
    for (size_t i = 0; perf_events_generic_at(i, event); i++)
        if (event->type == type && event->config == config)
            return true;
    return false;
}
