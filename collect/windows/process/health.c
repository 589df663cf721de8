#include "windows/process/health.h"

#include "base/os.h"
#include "base/units.h"

#include <inttypes.h>

#define READING_NS NS_PER_S

static void add_processes(const struct health *health, const struct tasks *tasks,
                          struct record_health *totals, struct buffer *rival)
{
    struct system_processes list = system_list_processes();
    uint64_t now_ns = os_unix_time_ns();
    array_each (process, &list.all) {
        struct system_process since = system_process_since(process, &health->first);
        if (tasks_process(tasks, process->pid)) {
            totals->age_ns = MAX(totals->age_ns, now_ns - MIN(now_ns, process->started_unix_ns));
            totals->own_size += process->own_size;
            totals->read_size += since.read_size;
            totals->written_size += since.written_size;
        } else if (since.user_ns + since.kernel_ns > totals->rival_ns) {
            totals->rival_ns = since.user_ns + since.kernel_ns;
            rival->size = 0;
            buffer_format(rival, "%s (%" PRIu32 ")", process->name, process->pid);
        }
    }
    system_free_processes(&list);
}

void health_read(struct health *health, struct tasks *tasks, bool is_last)
{
    struct record_health totals = {regions_now(tasks->output.regions)};
    if (tasks->plan->options->analysis != ANALYSIS_TRIAGE || tasks_have_ended(tasks) ||
        (totals.time_ns < health->next_ns && !is_last))
        return;
    if (!health->next_ns) {
        health->first = system_list_processes();
        health->first_busy_ns = system_read_cpu().cpu_ns;
        sink_warn(tasks->output.sink, "triage", NULL,
                  "on Windows, triage cannot see waits for a CPU, paging, who holds a lock, or "
                  "which file a wait is for");
    }
    health->next_ns = totals.time_ns + READING_NS;
    struct buffer rival = {0};
    add_processes(health, tasks, &totals, &rival);
    MEMORYSTATUSEX memory = {sizeof memory};
    GlobalMemoryStatusEx(&memory);
    totals.memory_limit = memory.ullTotalPhys;
    totals.group_size = memory.ullTotalPhys - memory.ullAvailPhys;
    uint64_t busy_ns = system_read_cpu().cpu_ns;
    totals.machine_busy_ns = busy_ns - MIN(busy_ns, health->first_busy_ns);
    totals.rival = buffer_string(&rival);
    sink_put(tasks->output.sink, &(struct record){RECORD_HEALTH, .health = totals});
    buffer_free(&rival);
}
