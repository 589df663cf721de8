/* Without context switches there are only looks, and the system's counts of a thread's time on a
 * CPU and in the queue for one. Between two looks that find the same wait, the time is certain. The
 * rest of its sleep is known from the counts, and is shared out by what the looks saw. */
#include "analyses/waits/waiter.h"

#include "analyses/waits/reasons.h"
#include "base/units.h"

/* Short waits may get one part in so many more than the looks suggest, and long ones so many looks
 * more. Further sleep was in waits that the looks miss, and is left unplaced. */
#define SCALING_SHARE 2
#define MOST_LOOKS_MISSED 2
/* A short wait is seen or missed whole, while a long one is in doubt only within a gap at each end.
 * For the same weight, that makes the variance of the short ones so many times larger. */
#define SHORT_DOUBT 6
#define SHORT_WAIT_NS (40 * NS_PER_MS)
#define LONG_WAIT_NS (200 * NS_PER_MS)

/* A thread that the tracer holds is ready to run, as one in the queue is. */
#define READY ((struct wait_place){0, WAIT_CPU})

static uint64_t collected_part(const struct watch *watch, uint64_t ns, uint64_t from_ns,
                               uint64_t to_ns)
{
    uint64_t collected_ns =
        regions_collected_ns(watch->regions, to_ns) - regions_collected_ns(watch->regions, from_ns);
    return wait_amount_take(&(struct wait_amount){.ns = ns}, collected_ns, to_ns - from_ns).ns;
}

static void add_edge(struct waiter *waiter, const struct watch *watch, uint64_t from_ns,
                     uint64_t to_ns)
{
    struct wait_amount edge = {from_ns, collected_part(watch, to_ns - from_ns, from_ns, to_ns),
                               waiter->piece.count};
    waiter->piece.count = edge.ns ? 0 : edge.count;
    wait_amount_add(&waiter->polled.uncounted, (struct wait_amount){from_ns, edge.ns});
    if (wait_place_equal(waiter->place, READY))
        waiter->polled.held_ns += edge.ns;
    else
        wait_sums_add(&waiter->polled.edges, waiter->place, edge);
}

static bool is_long(const struct polled *polled, struct wait_place place)
{
    array_each (known, &polled->long_places)
        if (wait_place_equal(*known, place))
            return true;
    return false;
}

void polled_end_wait(struct waiter *waiter, const struct watch *watch, uint64_t time_ns)
{
    uint64_t looked_ns = waiter->polled.looked_ns;
    if (!waiter->is_waiting)
        return;
    waiter->is_waiting = false;
    waiter_put_piece(waiter, watch, waiter_take_piece(waiter, watch, looked_ns));
    add_edge(waiter, watch, looked_ns, MAX(time_ns, looked_ns));
}

/* A thread's counts lag while it runs or is queued, so they are compared only from its birth or a
 * sleep, to a sleep or its end. */
static void count_sleep(struct waiter *waiter, const struct watch *watch, uint64_t time_ns)
{
    struct polled *polled = &waiter->polled;
    const struct thread_usage *before = &polled->asleep_usage, *now = &polled->usage;
    uint64_t from_ns = polled->asleep_ns;
    if (!from_ns && waiter->born_ns > watch->started_ns)
        from_ns = waiter->born_ns;
    if (from_ns && now->run_count) {
        uint64_t ns = time_ns - MIN(from_ns, time_ns);
        ns -= MIN(ns, now->cpu_ns - before->cpu_ns + now->queued_ns - before->queued_ns);
        polled->uncounted =
            (struct wait_amount){from_ns, collected_part(watch, ns, from_ns, time_ns)};
    }
    wait_amount_add(&polled->slept, wait_amount_take(&polled->uncounted, 1, 1));
    polled->asleep_ns = time_ns;
    polled->asleep_usage = *now;
}

static void take_usage(struct waiter *waiter, struct watch *watch, struct thread *thread,
                       struct thread_usage usage, uint64_t time_ns)
{
    struct polled *polled = &waiter->polled;
    uint64_t last_ns = polled->looked_ns ? polled->looked_ns : waiter->born_ns;
    if (last_ns > watch->started_ns && usage.queued_ns > polled->usage.queued_ns) {
        uint64_t ns =
            collected_part(watch, usage.queued_ns - polled->usage.queued_ns, last_ns, time_ns);
        waiter->thread_id = tasks_announce(&watch->sleepers.capture->tasks, thread);
        wait_sums_add(&waiter->sums, READY,
                      (struct wait_amount){time_ns - MIN(ns, time_ns), ns, 1});
    }
    if (usage.cpu_ns != polled->usage.cpu_ns)
        polled->ran_ns = time_ns;
    polled->usage = usage;
}

void polled_exit(struct waiter *waiter, struct watch *watch, struct thread *thread,
                 struct thread_usage usage, uint64_t time_ns)
{
    if (!usage.run_count)
        return;
    waiter->thread_id = tasks_announce(&watch->sleepers.capture->tasks, thread);
    take_usage(waiter, watch, thread, usage, MAX(time_ns, waiter->polled.looked_ns));
    /* The end of a main thread is reported only with that of its process. */
    polled_end_wait(waiter, watch, waiter->polled.ran_ns);
    count_sleep(waiter, watch, waiter->polled.ran_ns);
}

static struct look look_soundly(struct watch *watch, struct thread *thread,
                                struct thread_usage *usage)
{
    struct look look = sleepers_look(&watch->sleepers, thread, true);
    struct thread_usage after;
    if (!look.is_asleep || !cpu_usage_read_thread(thread->process->pid, thread->tid, &after))
        return look;
    if (look.is_held)
        look.place = READY;
    else if (after.run_count == usage->run_count)
        sleepers_learn(&watch->sleepers, thread, &look);
    else if (!sleepers_have_seen(&watch->sleepers, look.place))
        look.place = WAIT_NOWHERE;
    if (after.run_count == usage->run_count)
        *usage = after;
    return look;
}

/* A thread that has been woken shows in no count until it gets a CPU. After a long wait, that time
 * is too small a part to pay another read for. */
static bool sleeps_on(const struct waiter *waiter, const struct thread *thread,
                      const struct thread_usage *usage, uint64_t time_ns)
{
    struct system_call call;
    return waiter->is_waiting && waiter->is_seen && usage->run_count &&
           usage->run_count == waiter->polled.usage.run_count &&
           (time_ns > waiter->polled.began_ns + LONG_WAIT_NS ||
            system_calls_read(thread->process->pid, thread->tid, &call));
}

void polled_look(struct waiter *waiter, struct watch *watch, struct thread *thread)
{
    struct polled *polled = &waiter->polled;
    struct thread_usage usage;
    uint64_t time_ns = regions_now(watch->regions);
    if (!cpu_usage_read_thread(thread->process->pid, thread->tid, &usage))
        return;
    if (sleeps_on(waiter, thread, &usage, time_ns)) {
        polled->looked_ns = polled->asleep_ns = time_ns;
        if (!is_long(polled, waiter->place))
            array_push(&polled->long_places, waiter->place);
        return;
    }
    struct look look = look_soundly(watch, thread, &usage);
    uint64_t last_ns = polled->looked_ns;
    uint64_t change_ns =
        last_ns ? (last_ns + time_ns) / 2 : MIN(MAX(watch->started_ns, thread->born_ns), time_ns);
    take_usage(waiter, watch, thread, usage, time_ns);
    polled_end_wait(waiter, watch, change_ns);
    polled->looked_ns = time_ns;
    if (!look.is_asleep)
        return;
    if (last_ns && !look.is_held && time_ns < polled->began_ns + SHORT_WAIT_NS)
        waiter->restless_ns = time_ns;
    polled->began_ns = look.is_held ? polled->began_ns : time_ns;
    waiter_begin(waiter, watch, thread, look.place, time_ns);
    waiter->is_seen = !look.is_held && look.place.reason != WAIT_UNPLACED;
    waiter->is_in_doubt = look.is_in_doubt;
    add_edge(waiter, watch, change_ns, time_ns);
    count_sleep(waiter, watch, time_ns);
}

static uint64_t weight_ns(const struct polled *polled, bool of_long)
{
    uint64_t ns = 0;
    array_each (edge, &polled->edges.list)
        ns += is_long(polled, edge->place) == of_long ? edge->amount.ns : 0;
    return ns;
}

/* Gives the edges of the long places, or of the others, up to so much of the sleep. */
static void share_out(struct waiter *waiter, bool to_long, uint64_t most_ns)
{
    struct polled *polled = &waiter->polled;
    uint64_t whole_ns = weight_ns(polled, to_long);
    struct wait_amount shared =
        wait_amount_take(&polled->slept, whole_ns ? most_ns : 0, polled->slept.ns);
    array_each (edge, &polled->edges.list) {
        if (is_long(polled, edge->place) != to_long)
            continue;
        struct wait_amount part = wait_amount_take(&shared, edge->amount.ns, whole_ns);
        whole_ns -= edge->amount.ns;
        /* Even with no time left for it, a wait that was seen is counted. */
        part = (struct wait_amount){edge->amount.from_ns, MAX(part.ns, 1), edge->amount.count};
        wait_sums_add(&waiter->sums, edge->place, part);
    }
}

void polled_settle(struct waiter *waiter, const struct watch *watch, uint64_t overdue_ns)
{
    struct polled *polled = &waiter->polled;
    if (polled->uncounted.ns && polled->uncounted.from_ns >= overdue_ns)
        return;
    /* What is taken on trust here is left out of the next count. */
    polled->asleep_ns += polled->uncounted.ns;
    wait_amount_add(&polled->slept, wait_amount_take(&polled->uncounted, 1, 1));
    uint64_t long_ns = weight_ns(polled, true), short_ns = weight_ns(polled, false);
    uint64_t slack_ns = MOST_LOOKS_MISSED * watch->look_interval_ns;
    /* Looks find far too many holds, since a thread that stops gives us its CPU. So holds get only
     * what the waits leave. */
    uint64_t spare_ns = polled->slept.ns - MIN(polled->slept.ns, long_ns + short_ns);
    wait_sums_add(
        &waiter->sums, READY,
        wait_amount_take(&polled->slept, MIN(polled->held_ns, spare_ns), polled->slept.ns));
    polled->held_ns = 0;
    /* The weights never quite add up to the count. Each kind makes up the difference as far as it
     * is in doubt. */
    double excess_ns = (double)polled->slept.ns - (double)(long_ns + short_ns);
    double long_doubt = (double)long_ns / SHORT_DOUBT;
    double fair_ns =
        (double)long_ns + excess_ns * long_doubt / MAX(long_doubt + (double)short_ns, 1);
    share_out(waiter, true, MIN((uint64_t)MAX(fair_ns, 0), long_ns + slack_ns));
    share_out(waiter, false, short_ns + short_ns / SCALING_SHARE);
    polled->edges.list.count = polled->long_places.count = 0;
    /* By chance, the next looks may see more than their share. */
    if (polled->slept.from_ns < overdue_ns)
        wait_sums_add(&waiter->sums, WAIT_NOWHERE, wait_amount_take(&polled->slept, 1, 1));
}
