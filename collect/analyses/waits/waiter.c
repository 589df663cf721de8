#include "analyses/waits/waiter.h"

#include "base/units.h"

#define LONG_WAIT_NS (10 * NS_PER_MS)
#define HOLDER_NS (6 * NS_PER_MS)

void waiter_begin(struct waiter *waiter, struct watch *watch, struct thread *thread,
                  struct wait_place place, uint64_t time_ns)
{
    waiter->thread_id = tasks_announce(&watch->sleepers.capture->tasks, thread);
    waiter->is_waiting = true;
    const struct options *options = watch->sleepers.capture->plan->options;
    waiter->keeps_time =
        options->analysis == ANALYSIS_LATENCY && (thread->is_in_call || !options->functions.count);
    waiter->is_seen = false;
    waiter->place = place;
    waiter->pause_ns = HOLDER_NS;
    waiter->again_ns = time_ns + HOLDER_NS;
    waiter->piece = (struct wait_amount){time_ns, .count = 1};
    waiter->piece_collected_ns = regions_collected_ns(watch->regions, time_ns);
}

struct wait_amount waiter_take_piece(struct waiter *waiter, const struct watch *watch,
                                     uint64_t time_ns)
{
    struct wait_amount piece = waiter->piece;
    uint64_t until_ns =
        MAX(regions_collected_ns(watch->regions, time_ns), waiter->piece_collected_ns);
    piece.ns = until_ns - waiter->piece_collected_ns;
    waiter->piece_collected_ns = until_ns;
    waiter->piece = (struct wait_amount){time_ns, .count = piece.ns ? 0 : piece.count};
    return piece;
}

static bool has_holder(struct wait_place place)
{
    return place.holder.thread || place.reason == WAIT_GIL;
}

/* A lock may change hands, and its holder moves on, while one wait for it lasts. A look may also
 * fall between two holders, or come before the threads are known. Many locks never name a holder,
 * so each look in vain doubles the pause. */
void waiter_look_again(struct waiter *waiter, struct watch *watch, struct thread *thread,
                       uint64_t drained_ns)
{
    struct wait_place before = waiter->place;
    if (!has_holder(before) && before.reason != WAIT_LOCK && !waiter->is_in_doubt)
        return;
    struct look look = sleepers_look(&watch->sleepers, thread, waiter->is_in_doubt);
    bool is_same_wait = waiter->is_in_doubt ? look.place.stack == before.stack && !look.is_held
                                            : look.place.reason == before.reason;
    if (look.is_asleep && is_same_wait) {
        waiter->place.reason = look.place.reason;
        waiter->place.holder = look.place.holder;
        waiter->is_in_doubt = look.is_in_doubt;
    }
    waiter->pause_ns = has_holder(waiter->place) ? HOLDER_NS : 2 * waiter->pause_ns;
    waiter->again_ns = drained_ns + waiter->pause_ns;
    if (!look.is_asleep || !is_same_wait || !has_holder(waiter->place))
        return;
    struct wait_amount piece = waiter_take_piece(waiter, watch, drained_ns);
    if (waiter->keeps_time)
        waiter_put_piece(waiter, watch, piece);
    else
        wait_sums_add(&waiter->sums, waiter->place, piece);
}

void waiter_put_piece(struct waiter *waiter, const struct watch *watch, struct wait_amount piece)
{
    if (piece.ns > LONG_WAIT_NS || waiter->keeps_time)
        wait_sum_record((struct wait_sum){waiter->place, piece}, false, watch->sink,
                        waiter->thread_id);
    else
        wait_sums_add(&waiter->sums, waiter->place, piece);
}
