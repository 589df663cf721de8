/* The target's resident memory, in every analysis. The kernel keeps these counts up to date, so a
 * reading costs the same for any size of process. Collector thread. */
#include "base/os.h"
#include "base/units.h"
#include "linux/proc/cgroups.h"
#include "linux/proc/resident_size.h"
#include "linux/sampling/capture.h"

#define READING_NS (500 * NS_PER_MS)
/* While the target is idle, or collection is paused. */
#define QUIET_READING_NS (10 * NS_PER_S)
#define EARLY_NS NS_PER_S
#define LIMIT_READING_NS (30 * NS_PER_S)
/* Reading many processes may take one part in so many of the time. */
#define READING_SHARE 1000

struct resident {
    struct capture *capture;
    struct record_resident last;
    uint64_t read_ns, next_ns, next_limit_ns;
    uint64_t cpu_ns; /* What had been collected at the latest reading. */
};

static void read_all(struct resident *resident, uint64_t time_ns)
{
    struct capture *capture = resident->capture;
    struct record_resident now = {resident->last.time_ns, .limit = resident->last.limit};
    hash_each (process, capture->tasks.processes) {
        /* A child that was just forked shows all its parent's memory, and may be gone in a moment.
         */
        if (!process->is_root && process->born_ns >= resident->read_ns)
            continue;
        struct record_resident own = resident_size_read(process->pid);
        now.heap_size += own.heap_size;
        now.file_size += own.file_size;
        now.shared_size += own.shared_size;
        now.swapped_size += own.swapped_size;
    }
    resident->read_ns = time_ns;
    if (!now.heap_size && !now.file_size)
        return;
    if (time_ns >= resident->next_limit_ns) {
        now.limit = cgroups_read_memory(capture->tasks.processes->pid).limit;
        resident->next_limit_ns = time_ns + LIMIT_READING_NS;
    }
    if (memcmp(&now, &resident->last, sizeof now) == 0)
        return;
    now.time_ns = time_ns;
    resident->last = now;
    sink_put(capture->output.sink, &(struct record){RECORD_RESIDENT, .resident = now});
}

static void tick(void *state, uint64_t time_ns)
{
    struct resident *resident = state;
    bool is_close =
        time_ns < EARLY_NS || resident->capture->plan->options->analysis == ANALYSIS_MEMORY;
    uint64_t cpu_ns = resident->capture->output.regions->collected.cpu_ns;
    if (time_ns < resident->next_ns ||
        (!is_close && cpu_ns == resident->cpu_ns && time_ns < resident->read_ns + QUIET_READING_NS))
        return;
    resident->cpu_ns = cpu_ns;
    uint64_t start_ns = os_thread_cpu_ns();
    read_all(resident, time_ns);
    uint64_t cost_ns = os_thread_cpu_ns() - start_ns;
    resident->next_ns = time_ns + (is_close ? cost_ns * READING_SHARE / 20
                                            : MAX(READING_NS, cost_ns * READING_SHARE));
}

static bool finish(void *state)
{
    struct resident *resident = state;
    read_all(resident, resident->capture->output.regions->state.time_ns);
    return true;
}

static bool is_wanted(const struct run_plan *plan, struct analysis_needs *needs)
{
    (void)needs;
    return !plan->options->whole_system;
}

static void *open_resident(struct analysis_host host)
{
    struct resident *resident = memory_allocate(1, sizeof *resident);
    resident->capture = host.capture;
    return resident;
}

const struct analysis_type resident_analysis = {
    is_wanted, open_resident, free, .tick = tick, .finish = finish,
};
