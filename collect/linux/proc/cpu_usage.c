#include "linux/proc/cpu_usage.h"

#include "base/os.h"
#include "base/units.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

bool cpu_usage_read_clock(uint32_t pid, uint64_t *cpu_ns)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid((pid_t)pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return false;
    *cpu_ns = (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
    return true;
}

static void advance(uint64_t *last, uint64_t current, uint64_t *total)
{
    *total += current - MIN(current, *last);
    *last = MAX(current, *last);
}

void cpu_usage_advance(struct cpu_usage *usage, uint64_t cpu_ns, const struct procfs_stat *stat,
                       struct cpu_reading *total)
{
    advance(&usage->last.cpu_ns, cpu_ns, &total->cpu_ns);
    if (!stat)
        return;
    /* With its children, many of which are gone before they are ever read. Those that were read
     * count twice, which only weighs them more in the split. */
    advance(&usage->last.user_ns, stat->user_ns + stat->children_user_ns, &total->user_ns);
    advance(&usage->last.kernel_ns, stat->kernel_ns + stat->children_kernel_ns, &total->kernel_ns);
}

struct cpu_reading cpu_usage_read_machine(void)
{
    struct buffer text = {0};
    uint64_t user = 0, nice = 0, system = 0, interrupts = 0, soft_interrupts = 0;
    procfs_read(&text, "/proc/stat");
    sscanf(buffer_string(&text),
           "cpu %" SCNu64 " %" SCNu64 " %" SCNu64 " %*u %*u %" SCNu64 " %" SCNu64, &user, &nice,
           &system, &interrupts, &soft_interrupts);
    buffer_free(&text);
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t user_ns = (user + nice) * tick_ns;
    uint64_t kernel_ns = (system + interrupts + soft_interrupts) * tick_ns;
    return (struct cpu_reading){user_ns + kernel_ns, user_ns, kernel_ns};
}

bool cpu_usage_parse_thread(const char *schedstat, struct thread_usage *usage)
{
    char *rest;
    *usage = (struct thread_usage){.cpu_ns = strtoull(schedstat, &rest, 10)};
    usage->queued_ns = strtoull(rest, &rest, 10);
    usage->run_count = strtoull(rest, &rest, 10);
    return usage->run_count;
}

bool cpu_usage_read_thread(uint32_t pid, uint32_t tid, struct thread_usage *usage)
{
    struct buffer text = {0};
    procfs_read(&text, "/proc/%" PRIu32 "/task/%" PRIu32 "/schedstat", pid, tid);
    bool has_statistics = cpu_usage_parse_thread(buffer_string(&text), usage);
    buffer_free(&text);
    if (has_statistics)
        return true;
    /* A kernel built without scheduler statistics, and gVisor, count only in ticks. */
    struct procfs_stat stat;
    if (!procfs_read_stat(pid, tid, &stat))
        return false;
    usage->cpu_ns = stat.user_ns + stat.kernel_ns;
    return true;
}

/* By the clock of the thread's CPU, which leaves out interrupts and stolen time. 0 if it has just
 * moved there. */
static uint64_t parse_last_run_ns(struct buffer *sched)
{
    const char *line = strstr(buffer_string(sched), "\nse.exec_start ");
    const char *value = line ? strchr(line, ':') : NULL;
    char *end = NULL;
    uint64_t ms = value ? strtoull(value + 1, &end, 10) : 0;
    return ms && *end == '.' ? ms * NS_PER_MS + strtoull(end + 1, NULL, 10) : 0;
}

uint64_t cpu_usage_read_last_run_ns(uint32_t pid, uint32_t tid)
{
    struct buffer text = {0};
    procfs_read(&text, "/proc/%" PRIu32 "/task/%" PRIu32 "/sched", pid, tid);
    uint64_t other_ns = parse_last_run_ns(&text);
    /* Asking for our CPU time brings our own figure up to the present. */
    os_thread_cpu_ns();
    uint64_t now_ns = os_monotonic_ns();
    procfs_read(&text, "/proc/thread-self/sched");
    uint64_t own_ns = parse_last_run_ns(&text);
    buffer_free(&text);
    return other_ns && other_ns <= own_ns ? now_ns - (own_ns - other_ns) : UINT64_MAX;
}

uint64_t cpu_usage_read_stolen_ns(void)
{
    struct buffer text = {0};
    procfs_read(&text, "/proc/stat");
    char *at = buffer_string(&text) + strcspn(buffer_string(&text), " ");
    uint64_t ticks = 0;
    for (int field = 0; field < 8; field++)
        ticks = strtoull(at, &at, 10);
    buffer_free(&text);
    return ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}
