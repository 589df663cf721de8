/* Opens, reads and closes the made-up events. */
#include "rig.h"

#include "base/id_map.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FORMAT_LOST (1u << 4)
/* Leaves room in a record for the branches that are put into it. */
#define LARGEST_COPY_WITH_BRANCHES (60 * 1024)

pthread_mutex_t rig_lock = PTHREAD_MUTEX_INITIALIZER;
static ARRAY(struct rig_event *) events;
static struct id_map by_fd, by_id; /* One more than the index. */
static pid_t owner;

__typeof__(syscall) __real_syscall;

__attribute__((constructor)) static void note_owner(void)
{
    owner = getpid();
}

static struct rig_event *find(const struct id_map *map, uint64_t key)
{
    uint32_t number = id_map_get(map, key);
    return number ? events.items[number - 1] : NULL;
}

struct rig_event *rig_event_by_id(uint64_t id)
{
    return find(&by_id, id);
}

static void log_opening(const struct rig_event *event, int tid, int group_fd, int fd)
{
    static FILE *log;
    const char *path = getenv("RIG_LOG");
    if (!log && !(path && (log = fopen(path, "ae"))))
        return;
    const struct perf_event_attr *attr = &event->attr;
    fprintf(log,
            "type=%u config=%llu config1=%llu cpu=%d tid=%d precise=%u freq=%u period=%llu "
            "inherit=%u exclude_kernel=%u sample_type=%llu read_format=%llu branch_type=%llu "
            "stack_size=%u group_fd=%d fd=%d errno=%d\n",
            attr->type, attr->config, attr->config1, (int)event->facts[FACT_CPU], tid,
            (unsigned)attr->precise_ip, (unsigned)attr->freq, attr->sample_period,
            (unsigned)attr->inherit, (unsigned)attr->exclude_kernel, attr->sample_type,
            attr->read_format, attr->branch_sample_type, attr->sample_stack_user, group_fd,
            MAX(fd, -1), fd < 0 ? -fd : 0);
    fflush(log);
}

static struct rig_event describe(const struct perf_event_attr *attr, int cpu,
                                 const struct rig_event *leader)
{
    return (struct rig_event){
        .attr = *attr,
        .facts = {attr->type, attr->config, attr->config1, (uint64_t)cpu, attr->precise_ip,
                  attr->sample_period != 0, attr->inherit, attr->exclude_kernel, attr->sample_type,
                  attr->branch_sample_type, leader ? leader->attr.config : attr->config,
                  leader ? leader->members : 0},
        .members = 1,
        .is_played = attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_BREAKPOINT,
    };
}

/* What the real kernel is asked for. */
static struct perf_event_attr stand_in(const struct rig_event *event)
{
    struct perf_event_attr attr = event->attr;
    if (event->is_played) {
        attr.type = PERF_TYPE_SOFTWARE;
        attr.config = PERF_COUNT_SW_CPU_CLOCK;
        attr.config1 = attr.config2 = attr.precise_ip = 0;
        attr.branch_sample_type = 0;
        if (attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
            attr.sample_stack_user = MIN(attr.sample_stack_user, LARGEST_COPY_WITH_BRANCHES);
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
        double rate = rig_rate(event->facts);
        if (attr.sample_period && rate == 0) {
            attr.freq = 0;
            attr.sample_period = INT64_MAX / 2;
        } else if (attr.sample_period && !attr.freq) {
            attr.sample_period = (uint64_t)((double)attr.sample_period / rate) + 1;
        } else if (attr.freq) {
            attr.sample_freq = rig_number(event->facts, EFFECT_FREQUENCY, attr.sample_freq);
        }
    }
    if (event->is_idle) {
        attr.disabled = 1;
        attr.enable_on_exec = 0;
    }
    return attr;
}

/* Returns the descriptor, or a negated errno. An event on a made-up CPU is opened on a real one,
 * where a new thread pays for inheriting it all the same. */
static int open_event(struct rig_event event, int tid, int cpu, int group_fd, unsigned long flags)
{
    int refusal = (int)rig_number(event.facts, EFFECT_REFUSE, 0);
    if (refusal)
        return -refusal;
    const char *real_cpus = getenv("RIG_REAL_CPUS");
    event.is_idle = real_cpus && cpu >= atoi(real_cpus);
    struct perf_event_attr attr = stand_in(&event);
    int fd = (int)__real_syscall(SYS_perf_event_open, &attr, tid, event.is_idle ? 0 : cpu, group_fd,
                                 flags);
    if (fd < 0)
        return -errno;
    __real_syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &event.id);
    array_push(&events, memory_allocate(1, sizeof event));
    **array_last(&events) = event;
    *id_map_slot(&by_fd, (uint64_t)fd) = (uint32_t)events.count;
    *id_map_slot(&by_id, event.id) = (uint32_t)events.count;
    return fd;
}

/* It passes on six arguments however many it was given, as the C library does. */
__attribute__((no_sanitize_address)) long __wrap_syscall(long number, ...);

FAKE(long, syscall, long number, ...)
{
    long arguments[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        arguments[i] = va_arg(list, long);
    va_end(list);
    /* The probe makes the call with nonsense, to see whether a filter kills for it. */
    if (number != SYS_perf_event_open || !arguments[0] || arguments[0] == -1)
        return __real_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                              arguments[4], arguments[5]);
    int tid = (int)arguments[1], cpu = (int)arguments[2], group_fd = (int)arguments[3];
    pthread_mutex_lock(&rig_lock);
    struct rig_event *leader = find(&by_fd, (uint64_t)group_fd);
    struct rig_event event = describe((const struct perf_event_attr *)arguments[0], cpu, leader);
    int fd = open_event(event, tid, cpu, group_fd, (unsigned long)arguments[4]);
    if (leader && fd >= 0)
        leader->members++;
    log_opening(&event, tid, group_fd, fd);
    pthread_mutex_unlock(&rig_lock);
    if (fd < 0)
        errno = -fd;
    return MAX(fd, -1);
}

/* NULL in a child too, where another thread may have held the lock at the fork. With an event, the
 * lock is held. */
static struct rig_event *lock_event(int fd)
{
    if (getpid() != owner)
        return NULL;
    pthread_mutex_lock(&rig_lock);
    struct rig_event *event = find(&by_fd, (uint64_t)fd);
    if (!event)
        pthread_mutex_unlock(&rig_lock);
    return event;
}

/* A thread that may use every real CPU may use the made-up ones too. */
FAKE(int, sched_getaffinity, pid_t tid, size_t size, cpu_set_t *cpus)
{
    int result = __real_sched_getaffinity(tid, size, cpus);
    const char *real_cpus = getenv("RIG_REAL_CPUS");
    if (result == 0 && real_cpus && CPU_COUNT_S(size, cpus) >= atoi(real_cpus))
        memset(cpus, 0xff, size);
    return result;
}

FAKE(int, close, int fd)
{
    if (lock_event(fd)) {
        *id_map_slot(&by_fd, (uint64_t)fd) = 0;
        pthread_mutex_unlock(&rig_lock);
    }
    return __real_close(fd);
}

FAKE(int, ioctl, int fd, unsigned long request, ...)
{
    va_list list;
    va_start(list, request);
    void *argument = va_arg(list, void *);
    va_end(list);
    const struct rig_event *event = request == PERF_EVENT_IOC_ENABLE ? lock_event(fd) : NULL;
    if (event)
        pthread_mutex_unlock(&rig_lock);
    return event && event->is_idle ? 0 : __real_ioctl(fd, request, argument);
}

static void convert_count(const struct rig_event *event, uint64_t *value)
{
    if (!event || !event->is_played)
        return;
    double rate =
        event->sampled_ns > 0 ? event->sampled_count / event->sampled_ns : rig_rate(event->facts);
    *value = (uint64_t)((double)*value * rate);
}

/* The members of a group are converted only where they are read with their ids. */
static void convert_counts(const struct rig_event *event, uint64_t *words)
{
    uint64_t format = event->attr.read_format;
    uint64_t *next = words + 1 + !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING) {
        *next = *next * rig_number(event->facts, EFFECT_RUNNING, 100) / 100;
        next++;
    }
    if (!(format & PERF_FORMAT_GROUP))
        convert_count(event, words);
    else if (format & PERF_FORMAT_ID)
        for (uint64_t i = 0; i < words[0]; i++, next += format & FORMAT_LOST ? 3 : 2)
            convert_count(rig_event_by_id(next[1]), next);
}

FAKE(ssize_t, read, int fd, void *buffer, size_t size)
{
    ssize_t length = __real_read(fd, buffer, size);
    const struct rig_event *event = length > 0 ? lock_event(fd) : NULL;
    if (event) {
        convert_counts(event, buffer);
        pthread_mutex_unlock(&rig_lock);
    }
    return length;
}
