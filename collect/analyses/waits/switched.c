/* With context switches, the length of every wait is known. Its place comes from the stack at the
 * switch, from a look that fell in it, or else from the waits like it. */
#include "analyses/waits/waiter.h"

#include "base/units.h"

/* A system call that took longer to read was read at no known moment. */
#define PROMPT_READ_NS (50 * NS_PER_US)

/* Uses the pending look if it fell in the current wait, which is known to last until then. */
static void match_look(struct waiter *waiter, struct watch *watch, const struct thread *thread,
                       uint64_t until_ns)
{
    struct switched *switched = &waiter->switched;
    struct look look = switched->look;
    if (!look.from_ns || look.call_ns > until_ns)
        return;
    switched->look = (struct look){0};
    bool is_prompt = look.is_asleep && look.call_ns - look.from_ns < PROMPT_READ_NS;
    if (!waiter->is_waiting || waiter->is_seen || waiter->place.reason == WAIT_CPU ||
        (is_prompt ? look.call_ns : look.from_ns) < switched->began_ns ||
        (look.to_ns > until_ns && !sleepers_have_seen(&watch->sleepers, look.place)))
        return;
    if (!look.is_asleep && !switched->awake_ns)
        switched->awake_ns = look.to_ns;
    if (!look.is_asleep && !look.place.stack && look.place.reason != WAIT_CPU)
        return;
    /* It was meant for an earlier wait, which had its stack already. */
    if (look.is_asleep && !look.place.stack && !waiter->place.stack && !watch->sleepers.has_warned)
        return;
    if (waiter->place.stack)
        look.place.stack = waiter->place.stack;
    waiter->place = look.place;
    waiter->is_seen = true;
    waiter->is_in_doubt = look.is_in_doubt;
    woken_learn(&switched->places, look.place, &look.returns);
    if (thread)
        sleepers_learn(&watch->sleepers, thread, &look);
}

static struct look look_at_waiting(struct waiter *waiter, struct watch *watch,
                                   struct thread *thread)
{
    struct look look = sleepers_look(&watch->sleepers, thread, !waiter->place.stack);
    if (look.is_asleep || waiter->place.stack)
        return look;
    look = (struct look){.from_ns = look.from_ns};
    look.place = woken_recognise(&waiter->switched.places, thread->tid, &watch->sleepers.stack);
    look.call_ns = look.to_ns = regions_now(watch->regions);
    return look;
}

void switched_look(struct waiter *waiter, struct watch *watch, struct thread *thread,
                   uint64_t drained_ns)
{
    struct switched *switched = &waiter->switched;
    match_look(waiter, watch, thread, drained_ns);
    if (!switched->is_known) {
        /* A thread that sleeps throughout has no switches. */
        switched->is_known = true;
        struct look look = sleepers_look(&watch->sleepers, thread, true);
        if (!look.is_asleep)
            return;
        switched->look = look;
        switched->began_ns = MAX(watch->started_ns, thread->born_ns);
        waiter_begin(waiter, watch, thread, (struct wait_place){0}, switched->began_ns);
    } else if (waiter->is_waiting && !waiter->is_seen && waiter->place.reason != WAIT_CPU) {
        switched->look = look_at_waiting(waiter, watch, thread);
    }
}

void switched_out(struct waiter *waiter, struct watch *watch, struct thread *thread,
                  bool is_preempted, uint64_t time_ns)
{
    struct switched *switched = &waiter->switched;
    waiter_begin(waiter, watch, thread,
                 (struct wait_place){switched->stack, is_preempted ? WAIT_CPU : WAIT_OTHER},
                 time_ns);
    switched->is_known = true;
    switched->has_own_stack = switched->stack;
    switched->began_ns = time_ns;
    switched->awake_ns = switched->stack = 0;
}

static void put_unexplained(struct waiter *waiter, const struct watch *watch,
                            const struct thread *thread, struct wait_amount piece)
{
    struct switched *switched = &waiter->switched;
    waiter->place.reason = sleepers_recall(&watch->sleepers, thread, waiter->place.stack,
                                           thread ? switched->instruction : 0);
    if (waiter->place.reason != WAIT_UNPLACED)
        waiter_put_piece(waiter, watch, piece);
    else if (waiter->keeps_time)
        wait_sum_record((struct wait_sum){{waiter->place.stack, WAIT_OTHER}, piece}, false,
                        watch->sink, waiter->thread_id);
    else
        wait_sums_add(&switched->unexplained, waiter->place, piece);
}

void switched_end_wait(struct waiter *waiter, struct watch *watch, const struct thread *thread,
                       uint64_t time_ns)
{
    struct switched *switched = &waiter->switched;
    match_look(waiter, watch, thread, time_ns);
    if (!waiter->is_waiting)
        return;
    waiter->is_waiting = false;
    uint64_t length_ns = time_ns - MIN(time_ns, switched->began_ns);
    struct wait_amount piece = waiter_take_piece(waiter, watch, time_ns);
    if (!piece.ns)
        return;
    if (switched->awake_ns && !switched->has_own_stack)
        watch->queued_ns += MIN(time_ns - MIN(time_ns, switched->awake_ns), piece.ns);
    if (waiter->is_seen || waiter->place.reason == WAIT_CPU) {
        waiter_put_piece(waiter, watch, piece);
        if (waiter->is_seen && !switched->has_own_stack)
            missed_note_seen(&switched->missed, length_ns, waiter->place);
        return;
    }
    if (switched->has_own_stack) {
        put_unexplained(waiter, watch, thread, piece);
        if (waiter->place.reason != WAIT_UNPLACED)
            return;
    } else if (waiter->keeps_time) {
        wait_sum_record((struct wait_sum){WAIT_NOWHERE, piece}, false, watch->sink,
                        waiter->thread_id);
    } else if (switched->awake_ns) {
        missed_add_queued(&switched->missed, length_ns, switched->awake_ns - switched->began_ns,
                          piece);
    } else {
        missed_add(&switched->missed, length_ns, piece);
    }
    waiter->restless_ns = time_ns;
}

void switched_settle(struct waiter *waiter, const struct watch *watch, uint64_t overdue_ns)
{
    struct switched *switched = &waiter->switched;
    missed_settle(&switched->missed, &waiter->sums, watch->look_interval_ns, overdue_ns);
    size_t kept = 0;
    array_each (sum, &switched->unexplained.list) {
        struct wait_place place = {sum->place.stack,
                                   sleepers_recall(&watch->sleepers, NULL, sum->place.stack, 0)};
        if (place.reason == WAIT_UNPLACED && sum->amount.from_ns >= overdue_ns) {
            switched->unexplained.list.items[kept++] = *sum;
            continue;
        }
        place.reason = place.reason == WAIT_UNPLACED ? WAIT_OTHER : place.reason;
        wait_sums_add(&waiter->sums, place, sum->amount);
    }
    switched->unexplained.list.count = kept;
}
