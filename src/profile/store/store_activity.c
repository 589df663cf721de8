/* The records of what ran and when: processes, threads, samples, waits and marks. */
#include "profile/store/store.h"

void store_start_activity(struct profile *profile)
{
    array_push(&profile->processes, (struct process){.name = "", .command = ""});
    array_push(&profile->threads, (struct thread){.name = ""});
    array_extend(&profile->marks, 1);
    array_extend(&profile->wait_sites, 1);
}

bool store_process(struct profile *profile, const struct record *record)
{
    const struct record_process *given = &record->process;
    if (!STORE_TAKES(profile->processes, given->id) || given->parent >= profile->processes.count ||
        !store_time(profile, given->time_ns))
        return false;
    if (given->id == profile->processes.count) {
        struct process *parent = &profile->processes.items[given->parent];
        bool is_exec = given->parent && parent->pid == given->pid;
        bool is_root = given->is_root || (is_exec && parent->is_root);
        if (is_exec)
            parent->end_ns = MAX(given->time_ns, 1);
        array_push(&profile->processes,
                   (struct process){
                       .pid = given->pid,
                       .parent = given->parent,
                       .host = interner_add(
                           &profile->hosts,
                           given->host && *given->host ? given->host : profile->run.host, NULL),
                       .is_root = is_root,
                       .start_ns = given->time_ns});
    }
    struct process *process = &profile->processes.items[given->id];
    process->name = store_text(profile, given->name);
    process->command = store_text(profile, given->command);
    if (given->container && *given->container)
        process->container = interner_add(&profile->containers, given->container, NULL);
    return true;
}

bool store_process_exit(struct profile *profile, const struct record *record)
{
    const struct record_process_exit *given = &record->process_exit;
    if (!STORE_HAS(profile->processes, given->process) || !store_time(profile, given->time_ns))
        return false;
    struct process *process = &profile->processes.items[given->process];
    process->end_ns = given->time_ns;
    process->how_ended = store_text(profile, given->how);
    process->exit_kind = given->kind;
    process->exit_code = given->code;
    return true;
}

bool store_thread(struct profile *profile, const struct record *record)
{
    const struct record_thread *given = &record->thread;
    if (!STORE_TAKES(profile->threads, given->id) ||
        !store_within(profile, given->id, SAMPLE_THREAD_LIMIT - 1, "threads") ||
        !STORE_HAS(profile->processes, given->process) || !store_time(profile, given->time_ns))
        return false;
    if (given->id == profile->threads.count) {
        array_push(&profile->threads, (struct thread){.process = given->process,
                                                      .tid = given->tid,
                                                      .start_ns = given->time_ns});
        store_ranges_of_thread(profile, given->id);
    }
    profile->threads.items[given->id].name = store_text(profile, given->name);
    return true;
}

bool store_thread_exit(struct profile *profile, const struct record *record)
{
    const struct record_thread_exit *given = &record->thread_exit;
    if (!STORE_HAS(profile->threads, given->thread) || !store_time(profile, given->time_ns))
        return false;
    profile->threads.items[given->thread].end_ns = MAX(given->time_ns, 1);
    return true;
}

static inline bool add_sample(struct profile *profile, const struct record_sample *given)
{
    if (!STORE_HAS(profile->threads, given->thread) || given->stack >= profile->stacks.count ||
        given->event >= profile->events.count || !store_time(profile, given->time_ns))
        return false;
    samples_add(&profile->events.items[given->event].samples, given->time_ns, given->thread,
                given->stack, given->weight);
    return true;
}

bool store_sample(struct profile *profile, const struct record *record)
{
    return add_sample(profile, &record->sample);
}

bool profile_apply_samples(struct profile *profile, const struct record_sample *samples,
                           size_t count, struct error *error)
{
    profile->generation += count;
    for (const struct record_sample *sample = samples; sample < samples + count; sample++)
        if (!add_sample(profile, sample))
            return profile_apply(profile, &(struct record){RECORD_SAMPLE, .sample = *sample},
                                 error);
    return true;
}

static uint32_t wait_site_of(struct profile *profile, const struct record_wait *wait)
{
    enum wait_reason reason = wait->reason < WAIT_REASON_COUNT ? wait->reason : WAIT_OTHER;
    const char *object = store_text(profile, wait->object);
    uint64_t holder =
        (id_map_pair(wait->holder_thread, wait->holder_stack) + (uintptr_t)object) * HASH_FACTOR;
    uint32_t *first = id_map_slot(&profile->sites_by_thread_and_stack,
                                  id_map_pair(wait->thread, wait->stack) ^ holder);
    for (uint32_t id = *first; id; id = profile->wait_sites.items[id].next) {
        const struct wait_site *site = &profile->wait_sites.items[id];
        if (site->thread == wait->thread && site->stack == wait->stack && site->object == object &&
            site->reason == reason && site->holder_thread == wait->holder_thread &&
            site->holder_stack == wait->holder_stack)
            return id;
    }
    array_push(&profile->wait_sites,
               (struct wait_site){wait->thread, wait->stack, reason, *first, 0, wait->holder_thread,
                                  wait->holder_stack, object});
    return *first = (uint32_t)profile->wait_sites.count - 1;
}

bool store_wait(struct profile *profile, const struct record *record)
{
    const struct record_wait *given = &record->wait;
    struct span span = {given->time_ns, given->time_ns + given->duration_ns};
    if (!STORE_HAS(profile->threads, given->thread) || given->stack >= profile->stacks.count ||
        given->holder_thread >= profile->threads.count ||
        given->holder_stack >= profile->stacks.count || span.to_ns < span.from_ns ||
        !store_time(profile, span.to_ns))
        return false;
    uint32_t site = wait_site_of(profile, given);
    struct tally tally = {given->duration_ns, (uint64_t)given->merged + !given->continues};
    profile->wait_sites.items[site].ns += tally.weight;
    if (given->stack)
        tally_add(&profile->wait_stacks.all, tally);
    if (profile->stacks.items[given->stack].cut)
        tally_add(&profile->wait_stacks.truncated, tally);
    if (profile->stacks.items[given->stack].unread)
        tally_add(&profile->wait_stacks.unread, tally);
    time_index_add(&profile->wait_index, profile->waits.count, span);
    array_push(&profile->waits,
               (struct wait){given->time_ns, given->duration_ns, site, given->continues,
                             given->is_summed || given->merged, given->merged});
    return true;
}

bool store_thread_state(struct profile *profile, const struct record *record)
{
    struct record_thread_state state = record->thread_state;
    if (state.thread >= profile->threads.count || state.holder_thread >= profile->threads.count ||
        state.stack >= profile->stacks.count || !store_time(profile, state.time_ns))
        return false;
    state.reason = state.reason < WAIT_REASON_COUNT ? state.reason : WAIT_OTHER;
    state.object = store_text(profile, state.object);
    if (state.thread) {
        profile->threads.items[state.thread].state = state;
    } else {
        profile->thread_look_count++;
        profile->thread_look_ns = state.time_ns;
    }
    return true;
}

bool store_health(struct profile *profile, const struct record *record)
{
    struct record_health health = record->health;
    if ((profile->health.count && health.time_ns < array_last(&profile->health)->time_ns) ||
        !store_time(profile, health.time_ns))
        return false;
    health.rival = store_text(profile, health.rival);
    array_push(&profile->health, health);
    return true;
}

bool store_mark(struct profile *profile, const struct record *record)
{
    const struct record_mark *given = &record->mark;
    if (!store_time(profile, given->time_ns))
        return false;
    bool is_point = given->kind != MARK_BEGIN && given->kind != MARK_END;
    uint32_t *open =
        is_point ? &profile->last_point : id_map_slot(&profile->open_marks_by_tid, given->tid);
    if (*open && given->kind != MARK_BEGIN) {
        struct mark *closed = &profile->marks.items[*open];
        closed->span.to_ns = MAX(given->time_ns, closed->span.from_ns);
        *open = closed->enclosing;
        store_range(profile, closed);
    }
    if (given->kind == MARK_END)
        return true;
    const char *name = given->name && *given->name ? given->name : "mark";
    array_push(&profile->marks, (struct mark){{given->time_ns, SPAN_OPEN},
                                              interner_add(&profile->mark_names, name, NULL),
                                              given->tid,
                                              is_point,
                                              *open});
    *open = (uint32_t)profile->marks.count - 1;
    return true;
}
