/* The perf events that are open. With inheritance, each kind of event needs a descriptor for each
 * thread that already exists, on each CPU. Without, it needs one for each thread; perf_layout.h
 * chooses. Collector thread. */
#pragma once

#include "abi/perf_records.h"
#include "base/id_map.h"
#include "linux/perf/events/perf_events.h"
#include "linux/perf/perf_rings.h"

#define PERF_WHOLE_SYSTEM UINT32_MAX
/* A ring with room for fewer would lose samples at the slightest delay. */
#define PERF_FEWEST_SAMPLES_IN_RING 8

enum perf_role {
    PERF_ROLE_SAMPLES,
    PERF_ROLE_TASKS, /* Mappings, names, births and exits. Counts CPU time too. */
    PERF_ROLE_SWITCHES,
    PERF_ROLE_SWITCH_STACKS,
    /* These only count, and only where the events do not see every CPU and thread alike. */
    PERF_ROLE_SAMPLING_TIME, /* On each CPU, while the samples are switched on. */
    PERF_ROLE_ALL_TIME,      /* On any CPU, of the first threads and all that come of them. */
};

/* An inherited event cannot be changed, so the events that take samples may be opened again with
 * other settings. Those of one gear are on at a time. */
enum perf_gear {
    PERF_GEAR_USUAL,
    PERF_GEAR_FAST,          /* A shorter period. */
    PERF_GEAR_SHALLOW,       /* A shorter copy of the stack, */
    PERF_GEAR_SHALLOW_AGAIN, /* another size of it, */
    PERF_GEAR_SHALLOW_LAST,  /* and that with more registers. */
    PERF_GEAR_PROMPT, /* Each sample wakes a reader of a runtime's frames (perf_readers.h). */
};

struct perf_count {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t lost;
};

/* One kind of event. */
struct perf_source {
    enum perf_role role;
    uint32_t
        event; /* For samples, the id in the result. Hybrid CPUs have several sources for it. */
    unsigned ring_group;
    struct perf_variant variant;
    enum perf_gear gear;
    struct perf_count closed; /* What descriptors that are no longer open had counted. */
    uint64_t sample_count;    /* With the repeats, which are in its count too. */
};

struct perf_descriptor {
    int fd;
    uint32_t source;
    uint32_t tid;
    uint32_t cpu;
    uint64_t id;
    int leader_fd; /* -1 unless its variant has a leader. */
};

void perf_descriptor_close(const struct perf_descriptor *descriptor);

/* Starts zeroed. */
struct perf_set {
    struct perf_rings rings;
    ARRAY(struct perf_source) sources;
    ARRAY(struct perf_descriptor) descriptors; /* Those of one thread and source lie together. */
    struct id_map by_event_id;                 /* One more than the source's index. */
    struct id_map opened;                      /* By source and thread. */
    cpu_set_t online;
    cpu_set_t cpus; /* Those on which inherited events are opened. */
    /* The events are not inherited, and are opened only for threads that have a ring. */
    bool is_per_thread;
    bool has_started; /* The first threads have their events. */
    /* A thread was born while events were being opened, so some may have two of a kind. */
    bool may_overlap;
    bool counts_twice; /* That goes for the event that counts CPU time, too. */
    struct id_map witnesses;
    uint32_t muted_events; /* A bit for each whose samples stay off. */
};

/* A new thread takes about 2 us for each event that it inherits. Up to here, that is always paid.
 */
#define PERF_SMALL_MACHINE_CPUS 32

static inline bool perf_set_is_large(const struct perf_set *set)
{
    return CPU_COUNT(&set->online) > PERF_SMALL_MACHINE_CPUS;
}

/* An event that the thread's later children inherit. Returns its descriptor, or -1 and errno. */
int perf_set_open_event(struct perf_event_attr *attr, uint32_t tid, uint32_t cpu);
/* From errno. Returns false. */
bool perf_set_explain_failure(const struct perf_set *set, uint32_t tid, struct error *error);

/* Returns its index. */
uint32_t perf_set_add_source(struct perf_set *set, struct perf_source source);
/* Opens the sources from `first_source` on for the thread, or for PERF_WHOLE_SYSTEM. A thread that
 * is gone is no failure. */
bool perf_set_open_thread(struct perf_set *set, uint32_t first_source, uint32_t tid,
                          struct error *error);
/* The same for all threads of the process, those born meanwhile included. */
bool perf_set_open_process(struct perf_set *set, uint32_t first_source, uint32_t pid,
                           struct error *error);

/* Parses a record from the current ring. NULL for one that is malformed, or a second event's
 * report of the same thing. */
const struct perf_source *perf_set_read_record(struct perf_set *set,
                                               const struct perf_event_header *header,
                                               struct perf_record *record);
/* Those from `first_descriptor` on. */
void perf_set_enable(struct perf_set *set, size_t first_descriptor, enum perf_role role,
                     enum perf_gear gear, bool is_on);
/* Its enabled time is that for which the target ran where the source can count. */
struct perf_count perf_set_count_source(const struct perf_set *set, uint32_t index);
/* Of all gears together. */
struct perf_count perf_set_count(const struct perf_set *set, enum perf_role role, uint32_t event);
bool perf_set_has_role(const struct perf_set *set, enum perf_role role);

/* These keep the counts. The records that are still in the rings can be read after the first, but
 * not after the second, which is for a set that is per thread. */
void perf_set_close_per_cpu(struct perf_set *set);
void perf_set_close_thread(struct perf_set *set, uint32_t tid);
/* NULL for a record of another event. */
const struct perf_source *perf_set_source_of(const struct perf_set *set,
                                             const struct perf_event_header *header);
void perf_set_free(struct perf_set *set);
