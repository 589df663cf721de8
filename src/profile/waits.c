#include "profile/waits.h"

#include "profile/selected.h"

/* A thread is idle if it ran for less than this part of the time that it waited, */
#define IDLE_RUN_PERCENT 2.0
/* and this much of its waiting was for work. */
#define IDLE_WAIT_PERCENT 90.0
#define SMALLEST_POOL 3

/* The kernel sees only a futex or a read. The library call around it says what it is for. */
static const struct {
    const char *part;
    enum wait_reason reason;
} reasons_by_name[] = {
    {"pthread_cond_", WAIT_CONDITION}, {"condition_variable", WAIT_CONDITION},
    {"Condvar", WAIT_CONDITION},       {"sem_wait", WAIT_CONDITION},
    {"sem_timedwait", WAIT_CONDITION}, {"sem_clockwait", WAIT_CONDITION},
    {"barrier_wait", WAIT_CONDITION},  {"pthread_join", WAIT_CHILD},
    {"pthread_clockjoin", WAIT_CHILD}, {"thread::join", WAIT_CHILD},
    {"pthread_mutex_", WAIT_LOCK},     {"pthread_rwlock_", WAIT_LOCK},
    {"lll_lock_wait", WAIT_LOCK},
};

/* What a stack says of the waits in it. */
struct reading {
    uint32_t function;
    enum wait_reason futex_reason; /* WAIT_OTHER where the names do not tell. */
    bool is_known;
};

/* One thread's part in a row. */
struct share {
    uint32_t row;
    uint32_t thread;
    uint64_t ns;
    uint32_t stack;
    uint64_t stack_ns;
};

struct builder {
    const struct selection *selection;
    struct waits *waits;
    struct reading *readings; /* By stack. */
    struct calls calls;
    struct id_map rows;
    ARRAY(struct share) shares;
    struct id_map share_ids;
};

static enum wait_reason reason_in_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(reasons_by_name); i++)
        if (strstr(name, reasons_by_name[i].part))
            return reasons_by_name[i].reason;
    return WAIT_OTHER;
}

static struct reading read_stack(struct builder *builder, uint32_t stack)
{
    const struct profile *profile = builder->selection->profile;
    struct reading *reading = &builder->readings[stack];
    if (reading->is_known || !stack)
        return *reading;
    selection_calls(builder->selection, stack, &builder->calls);
    reading->is_known = true;
    array_each (call, &builder->calls.list) {
        uint32_t function = call->place.function;
        if (!profile_place_is_system(profile, call->place)) {
            reading->function = function;
            break;
        }
        if (!reading->futex_reason)
            reading->futex_reason = reason_in_name(profile->functions.items[function].name);
        /* With no code of the user's, the innermost function outside the kernel stands in. */
        if (!reading->function && profile_module_of(profile, function)->kind == MODULE_FILE)
            reading->function = function;
    }
    if (!reading->function)
        reading->function = builder->calls.list.items[0].place.function;
    return *reading;
}

static void add_site(struct builder *builder, const struct wait_site *site, struct tally tally)
{
    struct reading reading = read_stack(builder, site->stack);
    enum wait_reason reason = site->reason;
    if (reading.futex_reason &&
        (reason == WAIT_OTHER || reason == WAIT_LOCK || reason == WAIT_CONDITION))
        reason = reading.futex_reason;
    uint64_t tag = id_map_pair(reading.function, reason + 1);
    uint32_t *row = id_map_slot(&builder->rows, tag);
    if (!*row) {
        array_push(&builder->waits->rows, (struct wait_row){tag, reading.function, reason});
        *row = (uint32_t)builder->waits->rows.count;
    }
    builder->waits->rows.items[*row - 1].count += tally.count;

    uint32_t *id = id_map_slot(&builder->share_ids, id_map_pair(*row, site->thread));
    if (!*id) {
        array_push(&builder->shares, (struct share){*row - 1, site->thread});
        *id = (uint32_t)builder->shares.count;
    }
    struct share *share = &builder->shares.items[*id - 1];
    share->ns += tally.weight;
    if (tally.weight > share->stack_ns) {
        share->stack = site->stack;
        share->stack_ns = tally.weight;
    }
}

static void add_up_shares(struct builder *builder, uint64_t *waited_ns)
{
    uint64_t *longest_ns = memory_allocate(builder->waits->rows.count + 1, sizeof *longest_ns);
    array_each (share, &builder->shares) {
        struct wait_row *row = &builder->waits->rows.items[share->row];
        waited_ns[share->thread] += share->ns;
        row->wait_ns += share->ns;
        row->thread_count++;
        if (share->ns > longest_ns[share->row]) {
            longest_ns[share->row] = share->ns;
            row->thread = share->thread;
            row->stack = share->stack;
        }
    }
    free(longest_ns);
}

/* Waiting for a lock, a disk or a CPU is never idleness. Naps and reads are only in a pool. */
static bool may_be_idle(const struct wait_row *row)
{
    if (row->reason == WAIT_LOCK || row->reason == WAIT_CPU || row->reason == WAIT_STOPPED)
        return false;
    if (row->reason == WAIT_SLEEP || row->reason == WAIT_IO)
        return row->thread_count >= SMALLEST_POOL;
    return true;
}

static void find_idle_rows(struct builder *builder, const uint64_t *waited_ns)
{
    const struct selection *selection = builder->selection;
    const struct layer *running = &selection->events[0];
    uint64_t *idle_ns = memory_allocate(builder->waits->rows.count + 1, sizeof *idle_ns);
    array_each (share, &builder->shares) {
        uint64_t ran_ns = 0;
        if (running->measure.is_time && share->thread < running->sums->by_thread.count)
            ran_ns = measure_amount(&running->measure,
                                    running->sums->by_thread.items[share->thread].weight);
        bool is_pool = builder->waits->rows.items[share->row].thread_count >= SMALLEST_POOL;
        /* A pool's workers may take turns at the work, and so each run a little. */
        if (percent_of(share->ns, waited_ns[share->thread]) >= IDLE_WAIT_PERCENT &&
            percent_of(ran_ns, share->ns) < IDLE_RUN_PERCENT * (is_pool ? 10 : 1))
            idle_ns[share->row] += share->ns;
    }
    for (size_t i = 0; i < builder->waits->rows.count; i++) {
        struct wait_row *row = &builder->waits->rows.items[i];
        row->is_idle = may_be_idle(row) && idle_ns[i] > row->wait_ns / 2;
    }
    free(idle_ns);
}

static void add_up_rows(struct waits *waits)
{
    waits->active_ns = waits->idle_ns = 0;
    array_each (row, &waits->rows)
        *(row->is_idle ? &waits->idle_ns : &waits->active_ns) += row->wait_ns;
}

/* Where next to nothing else happens, what a main thread waits for is the answer. */
static void wake_main_threads(struct waits *waits, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    const struct measure *running = &selection->events[0].measure;
    uint64_t ran_ns = running->is_time ? measure_amount(running, running->total) : 0;
    if (waits->active_ns + ran_ns >= span_length(selection_span(selection)) / 4)
        return;
    array_each (row, &waits->rows) {
        const struct thread *thread = &profile->threads.items[row->thread];
        if (thread->tid == profile->processes.items[thread->process].pid &&
            row->thread_count < SMALLEST_POOL && row->reason != WAIT_CHILD)
            row->is_idle = false;
    }
    add_up_rows(waits);
}

/* A pool outweighs any one thread by its size alone, so it comes last. */
static int idleness(const struct wait_row *row)
{
    return !row->is_idle ? 0 : row->thread_count < SMALLEST_POOL ? 1 : 2;
}

static int compare_rows(const void *first, const void *second)
{
    const struct wait_row *a = first, *b = second;
    if (idleness(a) != idleness(b))
        return COMPARE(idleness(a), idleness(b));
    return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns) : COMPARE(a->tag, b->tag);
}

void waits_build(struct waits *waits, const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    waits_free(waits);
    waits->active_ns = waits->idle_ns = 0;
    if (!profile->waits.count)
        return;
    struct builder builder = {selection, waits,
                              memory_allocate(profile->stacks.count, sizeof *builder.readings)};
    for (size_t id = 1; id < profile->wait_sites.count; id++) {
        const struct wait_site *site = &profile->wait_sites.items[id];
        struct tally tally = selection->wait_sites.of.items[id];
        if (tally.weight && selection->passing_stacks.of.items[site->stack])
            add_site(&builder, site, tally);
    }
    uint64_t *waited_ns = memory_allocate(profile->threads.count, sizeof *waited_ns);
    add_up_shares(&builder, waited_ns);
    find_idle_rows(&builder, waited_ns);
    add_up_rows(waits);
    wake_main_threads(waits, selection);
    array_sort(&waits->rows, compare_rows);
    free(waited_ns);
    free(builder.readings);
    array_free(&builder.calls.list);
    array_free(&builder.shares);
    id_map_free(&builder.rows);
    id_map_free(&builder.share_ids);
}

void waits_free(struct waits *waits)
{
    array_free(&waits->rows);
}

const char *waits_function_name(const struct profile *profile, const struct wait_row *row)
{
    return profile->functions.items[row->function ? row->function : FUNCTION_NO_STACK].name;
}
