#include "profile/queries/thread_groups.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/store/runtimes.h"

struct member {
    const struct record_thread_state *state;
    unsigned rank;
    uint64_t lines; /* A hash. The compiler may have made several calls of one line. */
};

static bool is_present(const struct profile *profile, const struct thread *thread)
{
    uint64_t process_end_ns = profile->processes.items[thread->process].end_ns;
    return thread->state.thread && (!thread->end_ns || thread->end_ns >= profile->thread_look_ns) &&
           (!process_end_ns || process_end_ns >= profile->thread_look_ns);
}

/* Each thread waits for at most one other, so a walk that meets itself has found a cycle. */
static void find_deadlocks(struct thread_groups *groups, const struct profile *profile)
{
    const struct thread *threads = profile->threads.items;
    uint32_t *walk_of = memory_allocate(profile->threads.count, sizeof *walk_of);
    for (uint32_t start = 1; start < profile->threads.count; start++) {
        uint32_t id = start;
        for (; !walk_of[id] && threads[id].state.is_stuck && is_present(profile, &threads[id]);
             id = threads[id].state.holder_thread)
            walk_of[id] = start;
        if (walk_of[id] != start)
            continue;
        struct ids cycle = {0};
        for (uint32_t next = id; !cycle.list.count || next != id;
             next = threads[next].state.holder_thread)
            array_push(&cycle.list, next);
        array_push(&groups->deadlocks, cycle);
    }
    free(walk_of);
}

static uint64_t hash_lines(const struct profile *profile, uint32_t stack)
{
    uint64_t hash = 0;
    for (; stack; stack = profile->stacks.items[stack].parent) {
        struct chain chain = profile->frames.items[profile->stacks.items[stack].frame].chain;
        for (uint32_t i = 0; i < chain.count; i++) {
            struct source_line source = profile_chain_lines(profile, chain)[i];
            hash = (hash ^ hash >> 32 ^ id_map_pair(source.function, source.line)) * HASH_FACTOR;
        }
    }
    return hash;
}

static int compare_places(const struct member *a, const struct member *b)
{
    uint64_t a_key = a->lines + a->state->holder_thread;
    uint64_t b_key = b->lines + b->state->holder_thread;
    if (a->rank != b->rank || a_key != b_key)
        return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a_key, b_key);
    return a->state->reason != b->state->reason ? COMPARE(a->state->reason, b->state->reason)
                                                : strcmp(a->state->object, b->state->object);
}

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    int order = compare_places(a, b);
    return order ? order : COMPARE(a->state->thread, b->state->thread);
}

static int compare_sizes(const void *first, const void *second)
{
    const struct ids *a = first, *b = second;
    return a->list.count != b->list.count ? COMPARE(a->list.count, b->list.count)
                                          : COMPARE(a->list.items[0], b->list.items[0]);
}

void thread_groups_build(struct thread_groups *groups, const struct profile *profile)
{
    enum {
        DEADLOCKED,
        RUNNING,
        LOCKED_OUT,
        ASLEEP
    };
    thread_groups_free(groups);
    find_deadlocks(groups, profile);
    bool *is_deadlocked = memory_allocate(profile->threads.count, sizeof *is_deadlocked);
    array_each (cycle, &groups->deadlocks)
        array_each (id, &cycle->list)
            is_deadlocked[*id] = true;
    ARRAY(struct member) members = {0};
    array_each (thread, &profile->threads) {
        const struct record_thread_state *state = &thread->state;
        if (is_present(profile, thread))
            array_push(&members, (struct member){state,
                                                 is_deadlocked[state->thread] ? DEADLOCKED
                                                 : state->is_running          ? RUNNING
                                                 : state->reason == WAIT_LOCK ? LOCKED_OUT
                                                                              : ASLEEP,
                                                 hash_lines(profile, state->stack)});
    }
    array_sort(&members, compare_members);
    size_t first_asleep = 0;
    array_each (member, &members) {
        if (member == members.items || compare_places(member - 1, member))
            array_push(&groups->groups, (struct ids){0});
        array_push(&array_last(&groups->groups)->list, member->state->thread);
        first_asleep = member->rank < ASLEEP ? groups->groups.count : first_asleep;
    }
    if (first_asleep < groups->groups.count)
        qsort(groups->groups.items + first_asleep, groups->groups.count - first_asleep,
              sizeof *groups->groups.items, compare_sizes);
    array_free(&members);
    free(is_deadlocked);
}

void thread_groups_free(struct thread_groups *groups)
{
    array_each (group, &groups->groups)
        array_free(&group->list);
    array_each (cycle, &groups->deadlocks)
        array_free(&cycle->list);
    array_free(&groups->groups);
    array_free(&groups->deadlocks);
}

const char *thread_state_name(const struct thread *thread)
{
    return thread->state.is_running ? "running" : wait_reason_name(thread->state.reason);
}

uint64_t thread_asleep_ns(const struct profile *profile, const struct thread *thread)
{
    const struct record_thread_state *state = &thread->state;
    return state->is_running ? 0
                             : state->asleep_ns + profile->thread_look_ns -
                                   MIN(profile->thread_look_ns, state->time_ns);
}

void thread_group_describe(struct buffer *out, const struct profile *profile,
                           const struct ids *group)
{
    static const char *const purposes[WAIT_REASON_COUNT] = {
        [WAIT_LOCK] = "for a lock",           [WAIT_SLEEP] = "in a sleep",
        [WAIT_CONDITION] = "for a condition", [WAIT_IO] = "for I/O",
        [WAIT_POLL] = "for events",           [WAIT_CHILD] = "for a child",
        [WAIT_STOPPED] = "to be continued",   [WAIT_GIL] = "for the ",
    };
    const struct record_thread_state *state = &profile->threads.items[group->list.items[0]].state;
    buffer_format(out, "%s thread%s, ", units_count(group->list.count).text,
                  group->list.count > 1 ? "s" : "");
    if (state->is_running) {
        buffer_append_string(out, state->stack ? "running" : "ready to run, and not sampled yet");
        return;
    }
    uint64_t least_ns = UINT64_MAX, most_ns = 0;
    array_each (id, &group->list) {
        least_ns = MIN(least_ns, thread_asleep_ns(profile, &profile->threads.items[*id]));
        most_ns = MAX(most_ns, thread_asleep_ns(profile, &profile->threads.items[*id]));
    }
    buffer_format(out, "waiting %s", units_duration(least_ns).text);
    if (most_ns > least_ns + least_ns / 10)
        buffer_format(out, " to %s", units_duration(most_ns).text);
    if (purposes[state->reason])
        buffer_format(out, " %s%s", purposes[state->reason],
                      state->reason == WAIT_GIL ? runtimes_lock_name(profile) : "");
    if (*state->object)
        buffer_format(out, ": %s", state->object);
    if (state->holder_thread) {
        buffer_append_string(out, ", held by ");
        grouping_label(out, profile, GROUP_THREAD, state->holder_thread);
    } else if (state->reason == WAIT_LOCK && !strstr(state->object, "(held by ")) {
        buffer_append_string(out, ", whose holder is not known");
    }
}

void thread_group_list(struct buffer *out, const struct profile *profile, const struct ids *group,
                       size_t limit)
{
    for (size_t i = 0; i < MIN(group->list.count, limit); i++) {
        buffer_append_string(out, i ? ", " : "");
        grouping_label(out, profile, GROUP_THREAD, group->list.items[i]);
    }
    if (group->list.count > limit)
        buffer_format(out, " and %s more", units_count(group->list.count - limit).text);
}

void thread_cycle_describe(struct buffer *out, const struct profile *profile,
                           const struct ids *cycle)
{
    for (size_t i = 0; i <= cycle->list.count; i++) {
        buffer_append_string(out, !i ? "" : i == 1 ? " waits for " : ", which waits for ");
        grouping_label(out, profile, GROUP_THREAD,
                       cycle->list.items[i < cycle->list.count ? i : 0]);
    }
}

void thread_call_describe(struct buffer *out, const struct profile *profile,
                          struct source_line call)
{
    const char *module = profile_module_of(profile, call.function)->name;
    const struct function *function = &profile->functions.items[call.function];
    buffer_append_string(out, function->name);
    if (call.file && call.line)
        buffer_format(out, " (%s:%u)", text_base_name(profile->files.items[call.file]),
                      (unsigned)call.line);
    else if (function->module && !text_starts_with(function->name, module))
        buffer_format(out, " (%s)", module);
}
