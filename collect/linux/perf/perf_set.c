#include "linux/perf/perf_set.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* A server that never stops making threads has handed the events down to all of them by then. */
#define SCAN_LIMIT 6
#define FORMAT_LOST (1u << 4) /* Linux 6.0 */

uint32_t perf_set_add_source(struct perf_set *set, struct perf_source source)
{
    struct perf_event_attr *attr = &source.variant.attr;
    perf_rings_prepare(attr);
    attr->read_format =
        PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | FORMAT_LOST;
    source.closed = (struct perf_count){0};
    array_push(&set->sources, source);
    return (uint32_t)set->sources.count - 1;
}

/* Gives up what older kernels do not know, the newest first. */
static int open_event(struct perf_event_attr *attr, uint64_t leader_config, uint32_t tid,
                      uint32_t cpu, int *leader_fd)
{
    for (;;) {
        int fd = perf_events_open_led(attr, leader_config, (int)tid, (int)cpu, leader_fd);
        if (fd >= 0 || errno != EINVAL)
            return fd;
        if (attr->read_format & FORMAT_LOST)
            attr->read_format &= ~(uint64_t)FORMAT_LOST;
        else if (perf_attr_has(attr, PERF_ATTR_REMOVE_ON_EXEC))
            perf_attr_set(attr, PERF_ATTR_REMOVE_ON_EXEC, false);
        else
            return fd;
    }
}

int perf_set_open_event(struct perf_event_attr *attr, uint32_t tid, uint32_t cpu)
{
    attr->inherit = tid != PERF_WHOLE_SYSTEM;
    return open_event(attr, 0, tid, cpu, &(int){0});
}

bool perf_set_explain_failure(const struct perf_set *set, uint32_t tid, struct error *error)
{
    int reason = errno;
    struct rlimit limit;
    if (reason == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        error_fill(error, ERROR_GENERAL,
                   "the limit of %ju open files (ulimit -n) is too low: perf needs %zu for each "
                   "thread",
                   (uintmax_t)limit.rlim_cur,
                   set->sources.count * (set->is_per_thread ? 1 : (size_t)CPU_COUNT(&set->cpus)));
        return error_remedy(error, "Raise the hard limit for this shell: sudo prlimit --pid $$ "
                                   "--nofile=1048576");
    }
    if (tid == PERF_WHOLE_SYSTEM)
        error_fill(error, ERROR_GENERAL, "cannot open a perf event: %s", strerror(reason));
    else
        error_fill(error, ERROR_GENERAL, "cannot open a perf event for thread %" PRIu32 ": %s", tid,
                   strerror(reason));
    return error_remedy(error, "For what this machine allows, run: hotview doctor");
}

/* `ring` is NULL for an event that writes nothing. False with errno. */
static bool open_descriptor(struct perf_set *set, uint32_t index, uint32_t tid,
                            const struct perf_ring *ring)
{
    struct perf_event_attr *attr = &set->sources.items[index].variant.attr;
    uint32_t stack_size = attr->sample_stack_user;
    bool is_own_ring = ring && ring->tid;
    struct perf_descriptor opened = {-1, index, tid, ring ? ring->cpu : PERF_ANY_CPU};
    attr->inherit = tid != PERF_WHOLE_SYSTEM && !is_own_ring;
    attr->enable_on_exec &= !set->has_started;
    if (is_own_ring)
        attr->sample_stack_user =
            (uint32_t)MIN(stack_size, ring->size / PERF_FEWEST_SAMPLES_IN_RING);
    opened.fd = open_event(attr, set->sources.items[index].variant.leader_config, tid, opened.cpu,
                           &opened.leader_fd);
    attr->sample_stack_user = stack_size;
    if (opened.fd < 0)
        return false;
    bool ok = ioctl(opened.fd, PERF_EVENT_IOC_ID, &opened.id) == 0 &&
              (!ring || ioctl(opened.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0);
    array_push(&set->descriptors, opened);
    *id_map_slot(&set->by_event_id, opened.id) = index + 1;
    return ok;
}

static bool writes_to(const struct perf_set *set, const struct perf_source *source, uint32_t tid,
                      const struct perf_ring *ring)
{
    if (set->is_per_thread)
        return ring->tid == tid && source->role != PERF_ROLE_SAMPLING_TIME;
    return ring->group == source->ring_group && CPU_ISSET(ring->cpu, &set->cpus) &&
           CPU_ISSET(ring->cpu, &source->variant.cpus);
}

static bool open_source(struct perf_set *set, uint32_t index, uint32_t tid, struct error *error)
{
    const struct perf_source *source = &set->sources.items[index];
    bool ok = true;
    if (source->role == PERF_ROLE_ALL_TIME) {
        ok = set->has_started || open_descriptor(set, index, tid, NULL);
    } else {
        array_each (ring, &set->rings.all)
            if (ok && writes_to(set, source, tid, ring))
                ok = open_descriptor(set, index, tid, ring);
    }
    return ok || errno == ESRCH || perf_set_explain_failure(set, tid, error);
}

bool perf_set_open_thread(struct perf_set *set, uint32_t first_source, uint32_t tid,
                          struct error *error)
{
    for (uint32_t index = first_source; index < set->sources.count; index++) {
        uint32_t *opened = id_map_slot(&set->opened, id_map_pair(index, tid));
        if (*opened)
            continue;
        size_t before = set->descriptors.count;
        bool ok = open_source(set, index, tid, error);
        /* The thread may get its ring later. */
        *opened = !set->is_per_thread || set->descriptors.count > before;
        if (!ok)
            return false;
    }
    return true;
}

bool perf_set_open_process(struct perf_set *set, uint32_t first_source, uint32_t pid,
                           struct error *error)
{
    struct id_list threads = {0};
    bool ok = true;
    for (int scan = 0; ok && scan < SCAN_LIMIT; scan++) {
        size_t before = set->descriptors.count;
        if (!procfs_list_threads(pid, &threads) && errno == EMFILE)
            ok = perf_set_explain_failure(set, pid, error);
        array_each (tid, &threads.ids)
            ok = ok && perf_set_open_thread(set, first_source, *tid, error);
        if (set->descriptors.count == before)
            break;
        set->counts_twice |= scan > 0 && first_source == 0;
        set->may_overlap |= set->counts_twice;
    }
    array_free(&threads.ids);
    return ok;
}

/* Of the events that watch a thread on a CPU for one purpose, the first to speak is believed. */
static bool is_repeat(struct perf_set *set, const struct perf_event_header *header,
                      const struct perf_record *record, uint32_t source)
{
    uint32_t event = (uint32_t)(perf_records_event_id(header) % UINT32_MAX) + 1;
    uint32_t tid = header->type == PERF_RECORD_FORK ? record->parent_tid : record->tid;
    uint32_t *witness =
        id_map_slot(&set->witnesses, id_map_pair(source << 16 | set->rings.current->cpu, tid));
    if (!*witness)
        *witness = event;
    return *witness != event;
}

/* The id may have been another thread's, whose events came from elsewhere. */
static void forget_witnesses(struct perf_set *set, uint32_t tid)
{
    for (uint32_t source = 0; source < set->sources.count; source++)
        array_each (ring, &set->rings.all)
            *id_map_slot(&set->witnesses, id_map_pair(source << 16 | ring->cpu, tid)) = 0;
}

const struct perf_source *perf_set_source_of(const struct perf_set *set,
                                             const struct perf_event_header *header)
{
    uint32_t number = id_map_get(&set->by_event_id, perf_records_event_id(header));
    return number ? &set->sources.items[number - 1] : NULL;
}

const struct perf_source *perf_set_read_record(struct perf_set *set,
                                               const struct perf_event_header *header,
                                               struct perf_record *record)
{
    const struct perf_source *source = perf_set_source_of(set, header);
    if (!source || !perf_records_parse(header, &source->variant.attr, record))
        return NULL;
    uint32_t index = (uint32_t)(source - set->sources.items);
    set->sources.items[index].sample_count += header->type == PERF_RECORD_SAMPLE;
    if (!set->may_overlap || set->is_per_thread || header->type == PERF_RECORD_LOST)
        return source;
    if (is_repeat(set, header, record, index))
        return NULL;
    if (header->type == PERF_RECORD_FORK)
        forget_witnesses(set, record->tid);
    return source;
}

void perf_set_enable(struct perf_set *set, size_t first_descriptor, enum perf_role role,
                     enum perf_gear gear, bool is_on)
{
    for (size_t i = first_descriptor; i < set->descriptors.count; i++) {
        const struct perf_descriptor *descriptor = &set->descriptors.items[i];
        const struct perf_source *source = &set->sources.items[descriptor->source];
        bool is_muted = role == PERF_ROLE_SAMPLES && set->muted_events >> source->event & 1;
        if (source->role == role && source->gear == gear)
            ioctl(descriptor->fd,
                  is_on && !is_muted ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    }
}

void perf_descriptor_close(const struct perf_descriptor *descriptor)
{
    close(descriptor->fd);
    if (descriptor->leader_fd >= 0)
        close(descriptor->leader_fd);
}

void perf_set_free(struct perf_set *set)
{
    array_each (descriptor, &set->descriptors)
        perf_descriptor_close(descriptor);
    perf_rings_free(&set->rings);
    array_free(&set->sources);
    array_free(&set->descriptors);
    id_map_free(&set->by_event_id);
    id_map_free(&set->opened);
    id_map_free(&set->witnesses);
}
