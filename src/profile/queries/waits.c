#include "profile/queries/waits.h"

#include "profile/filter/selected.h"
#include "profile/queries/wait_stacks.h"

/* A thread is idle if it ran for less than this part of the time that it waited, */
#define IDLE_RUN_PERCENT 2.0
/* and this much of its waiting was for work. */
#define IDLE_WAIT_PERCENT 90.0
#define SMALLEST_POOL 3
#define LOCKED_PERCENT 10.0

/* One thread's part in a row. */
struct share {
    uint32_t row;
    uint32_t thread;
    uint32_t kin; /* An index in kin_ns. */
    uint64_t ns;
    uint32_t stack;
    uint64_t stack_ns;
};

#define ALL_GIL_ROWS UINT32_MAX

/* One site's time, with its holder. */
struct held {
    uint32_t row;
    struct wait_holding holding;
};

struct builder {
    const struct selection *selection;
    struct waits *waits;
    struct id_map rows;
    ARRAY(struct share) shares;
    struct id_map share_ids;
    ARRAY(uint64_t) kin_ns; /* A thread's time in the rows of one function and reason. */
    struct id_map kin_ids;
    ARRAY(struct held) held;
};

/* No result has so many functions that two rows get one tag. */
static uint64_t tag_of(uint32_t function, uint32_t other, enum wait_reason reason)
{
    return (uint64_t)function << 34 | (uint64_t)other << 4 | (reason + 1);
}

static uint32_t find_kin(struct builder *builder, struct wait_label label, uint32_t thread)
{
    uint32_t *id = id_map_slot(&builder->kin_ids, tag_of(label.function, thread, label.reason));
    if (!*id) {
        array_push(&builder->kin_ns, 0);
        *id = (uint32_t)builder->kin_ns.count;
    }
    return *id - 1;
}

static void add_site(struct builder *builder, const struct wait_site *site, struct wait_label label,
                     struct tally tally)
{
    uint64_t tag = tag_of(label.function, label.caller, label.reason);
    uint32_t *row = id_map_slot(&builder->rows, tag);
    if (!*row) {
        array_push(&builder->waits->rows,
                   (struct wait_row){tag, label.function, label.caller, label.reason});
        *row = (uint32_t)builder->waits->rows.count;
    }
    builder->waits->rows.items[*row - 1].count += tally.count;
    struct wait_holding holding = {label.holder_function, site->holder_thread, tally.weight};
    if (holding.thread)
        array_push(&builder->held, (struct held){*row - 1, holding});
    if (holding.thread && label.reason == WAIT_GIL)
        array_push(&builder->held, (struct held){ALL_GIL_ROWS, holding});

    uint32_t *id = id_map_slot(&builder->share_ids, id_map_pair(*row, site->thread));
    if (!*id) {
        uint32_t kin = find_kin(builder, label, site->thread);
        array_push(&builder->shares, (struct share){*row - 1, site->thread, kin});
        *id = (uint32_t)builder->shares.count;
    }
    struct share *share = &builder->shares.items[*id - 1];
    share->ns += tally.weight;
    builder->kin_ns.items[share->kin] += tally.weight;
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
        /* On a busy machine even a spare worker waits for a CPU. */
        if (row->reason != WAIT_CPU && row->reason != WAIT_UNPLACED)
            waited_ns[share->thread] += share->ns;
        row->wait_ns += share->ns;
        row->thread_count++;
        row->count = MAX(row->count, row->thread_count);
        if (share->ns > longest_ns[share->row]) {
            longest_ns[share->row] = share->ns;
            row->thread = share->thread;
            row->stack = share->stack;
        }
    }
    free(longest_ns);
}

static int compare_held(const void *first, const void *second)
{
    const struct held *a = first, *b = second;
    uint64_t a_key = id_map_pair(a->row, a->holding.function),
             b_key = id_map_pair(b->row, b->holding.function);
    return a_key != b_key ? COMPARE(a_key, b_key) : COMPARE(a->holding.thread, b->holding.thread);
}

static void keep_if_heavy(struct wait_holding *kept, struct wait_holding holding)
{
    for (size_t i = 0; i < WAIT_HOLDINGS_KEPT; i++) {
        struct wait_holding lighter = holding.ns > kept[i].ns ? kept[i] : holding;
        kept[i] = holding.ns > kept[i].ns ? holding : kept[i];
        holding = lighter;
    }
}

static void add_up_holdings(struct builder *builder)
{
    struct waits *waits = builder->waits;
    array_sort(&builder->held, compare_held);
    struct wait_holding sum = {0};
    uint64_t thread_ns = 0, longest_ns = 0;
    array_each (held, &builder->held) {
        thread_ns = (sum.ns && !compare_held(held - 1, held) ? thread_ns : 0) + held->holding.ns;
        sum = (struct wait_holding){held->holding.function,
                                    thread_ns > longest_ns ? held->holding.thread : sum.thread,
                                    sum.ns + held->holding.ns};
        longest_ns = MAX(longest_ns, thread_ns);
        if (held < array_last(&builder->held) && held[1].row == held->row &&
            held[1].holding.function == sum.function)
            continue;
        keep_if_heavy(held->row == ALL_GIL_ROWS ? waits->gil_holdings
                                                : waits->rows.items[held->row].holdings,
                      sum);
        sum.ns = longest_ns = 0;
    }
}

/* Waiting for a lock, a disk or a CPU is never idleness. Naps and reads are only in a pool. */
static bool may_be_idle(const struct wait_row *row)
{
    if (row->reason == WAIT_LOCK || row->reason == WAIT_CPU || row->reason == WAIT_STOPPED ||
        row->reason == WAIT_UNPLACED || row->reason == WAIT_GIL)
        return false;
    if (row->reason == WAIT_SLEEP || row->reason == WAIT_IO)
        return row->thread_count >= SMALLEST_POOL;
    return true;
}

static uint64_t running_ns(const struct selection *selection, uint32_t thread)
{
    const struct layer *running = &selection->events[0];
    return thread < running->sums->by_thread.count
               ? measure_ns(&running->measure, running->sums->by_thread.items[thread].weight)
               : 0;
}

static void find_idle_rows(struct builder *builder, const uint64_t *waited_ns)
{
    uint64_t *idle_ns = memory_allocate(builder->waits->rows.count + 1, sizeof *idle_ns);
    array_each (share, &builder->shares) {
        uint64_t ran_ns = running_ns(builder->selection, share->thread);
        uint64_t kin_ns = builder->kin_ns.items[share->kin];
        bool is_pool = builder->waits->rows.items[share->row].thread_count >= SMALLEST_POOL;
        /* A pool's workers may take turns at the work, and so each run a little. */
        if (percent_of(kin_ns, waited_ns[share->thread]) >= IDLE_WAIT_PERCENT &&
            percent_of(ran_ns, kin_ns) < IDLE_RUN_PERCENT * (is_pool ? 10 : 1))
            idle_ns[share->row] += share->ns;
    }
    for (size_t i = 0; i < builder->waits->rows.count; i++) {
        struct wait_row *row = &builder->waits->rows.items[i];
        row->is_idle = may_be_idle(row) && idle_ns[i] > row->wait_ns / 2;
    }
    free(idle_ns);
}

/* A thread that met a lock only in passing is left out, or a pool would thin out the others. */
static struct held_up_threads find_held_up_threads(struct builder *builder, enum wait_reason reason)
{
    struct held_up_threads found = {0};
    struct waits *waits = builder->waits;
    size_t count = builder->selection->profile->threads.count;
    struct {
        uint64_t locked_ns, waited_ns;
    } *threads = memory_allocate(count, sizeof *threads);
    array_each (share, &builder->shares) {
        threads[share->thread].waited_ns += share->ns;
        if (waits->rows.items[share->row].reason == reason)
            threads[share->thread].locked_ns += share->ns;
    }
    for (uint32_t id = 1; id < count; id++) {
        uint64_t whole_ns = threads[id].waited_ns + running_ns(builder->selection, id);
        if (percent_of(threads[id].locked_ns, whole_ns) < LOCKED_PERCENT)
            continue;
        found.thread_count++;
        found.ns += threads[id].locked_ns;
        found.whole_ns += whole_ns;
    }
    free(threads);
    return found;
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
    uint64_t ran_ns = measure_ns(running, running->total);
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
    *waits = (struct waits){0};
    if (!profile->waits.count)
        return;
    struct builder builder = {selection, waits};
    struct wait_label *labels = wait_stacks_label(selection);
    for (size_t id = 1; id < profile->wait_sites.count; id++) {
        const struct wait_site *site = &profile->wait_sites.items[id];
        struct tally tally = selection->wait_sites.of.items[id];
        if (tally.weight && selection->passing_stacks.of.items[site->stack])
            add_site(&builder, site, labels[id], tally);
    }
    uint64_t *waited_ns = memory_allocate(profile->threads.count, sizeof *waited_ns);
    add_up_shares(&builder, waited_ns);
    find_idle_rows(&builder, waited_ns);
    add_up_holdings(&builder);
    waits->locked = find_held_up_threads(&builder, WAIT_LOCK);
    waits->lacking_gil = find_held_up_threads(&builder, WAIT_GIL);
    add_up_rows(waits);
    wake_main_threads(waits, selection);
    array_sort(&waits->rows, compare_rows);
    free(waited_ns);
    free(labels);
    array_free(&builder.held);
    array_free(&builder.kin_ns);
    id_map_free(&builder.kin_ids);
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
