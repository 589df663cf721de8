/* Says where every thread is at one moment: when the user asks, and twice a second for triage. No
 * sleeper is woken. Collector thread. */
#include "analyses/waits/sleeper.h"
#include "base/os.h"
#include "base/units.h"
#include "linux/proc/own_process.h"

#include <sched.h>

#define TRIAGE_ROUND_NS (500 * NS_PER_MS)

struct known_thread {
    uint64_t born_ns, run_count;
    struct record_thread_state state;
};

struct thread_states {
    struct sleepers sleepers;
    struct id_map index_by_tid;
    ARRAY(struct known_thread) known;
    struct id_map sampled_stacks; /* By tid. */
    unsigned answered;
    uint64_t round_ns;
};

struct sleeper_on_cpu {
    uint32_t cpu, pid, tid;
    size_t index;
};

static struct known_thread *require_known(struct thread_states *states, const struct thread *thread)
{
    uint32_t *index = id_map_slot(&states->index_by_tid, thread->tid);
    if (!*index) {
        array_push(&states->known, (struct known_thread){0});
        *index = (uint32_t)states->known.count;
    }
    struct known_thread *known = &states->known.items[*index - 1];
    if (known->born_ns != thread->born_ns)
        *known = (struct known_thread){thread->born_ns};
    return known;
}

/* False if nothing has changed. */
static bool look_at(struct thread_states *states, struct thread *thread, struct known_thread *known,
                    uint64_t time_ns)
{
    struct thread_usage usage = {0};
    struct look look = sleepers_look(&states->sleepers, thread, true);
    cpu_usage_read_thread(thread->process->pid, thread->tid, &usage);
    const struct record_thread_state *before = &known->state;
    bool has_slept_on = before->thread && usage.run_count == known->run_count;
    struct record_thread_state state = {time_ns,
                                        tasks_announce(&states->sleepers.capture->tasks, thread),
                                        id_map_get(&states->sampled_stacks, thread->tid), true};
    if (look.is_asleep && !look.is_held) {
        state = (struct record_thread_state){
            time_ns,
            state.thread,
            look.place.stack,
            false,
            look.place.reason,
            has_slept_on ? before->asleep_ns + time_ns - before->time_ns : 0,
            look.place.holder.thread,
            .object = look.place.object};
        /* Java wakes one of a monitor's waiters now and then, to look again. */
        state.is_stuck = state.holder_thread && state.reason == WAIT_LOCK && !look.may_end_itself &&
                         state.holder_thread == before->holder_thread &&
                         state.stack == before->stack &&
                         (has_slept_on ||
                          (thread->process->compiling && usage.run_count < known->run_count + 3));
    }
    bool is_same = has_slept_on && state.stack == before->stack &&
                   state.is_stuck == before->is_stuck && state.is_running == before->is_running &&
                   state.reason == before->reason && state.holder_thread == before->holder_thread;
    known->run_count = usage.run_count;
    known->state = state;
    return !is_same;
}

static int compare_cpus(const void *first, const void *second)
{
    return COMPARE(((const struct sleeper_on_cpu *)first)->cpu,
                   ((const struct sleeper_on_cpu *)second)->cpu);
}

/* The scheduler says when a thread last ran by the clock of that CPU, so we go there to ask. */
static void time_sleeps(struct thread_states *states, struct sleeper_on_cpu *sleepers, size_t count)
{
    cpu_set_t allowed;
    if (!count || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    qsort(sleepers, count, sizeof *sleepers, compare_cpus);
    for (const struct sleeper_on_cpu *at = sleepers; at < sleepers + count; at++) {
        if (at == sleepers || at->cpu != at[-1].cpu)
            scheduling_bind(at->cpu);
        struct record_thread_state *state = &states->known.items[at->index].state;
        uint64_t ran_ns = sched_getcpu() == (int)at->cpu
                              ? cpu_usage_read_last_run_ns(at->pid, at->tid)
                              : UINT64_MAX;
        uint64_t now_ns = os_monotonic_ns();
        uint64_t since_look_ns =
            regions_now(states->sleepers.capture->output.regions) - state->time_ns;
        state->asleep_ns = now_ns - MIN(now_ns, ran_ns);
        state->asleep_ns -= MIN(state->asleep_ns, since_look_ns);
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
}

static void look_at_all(struct thread_states *states)
{
    struct capture *capture = states->sleepers.capture;
    ARRAY(size_t) changed = {0};
    ARRAY(struct sleeper_on_cpu) untimed = {0};
    hash_each (thread, capture->tasks.threads) {
        if (thread->has_exited)
            continue;
        struct known_thread *known = require_known(states, thread);
        size_t index = (size_t)(known - states->known.items);
        struct procfs_stat stat;
        if (!look_at(states, thread, known, regions_now(capture->output.regions)))
            continue;
        array_push(&changed, index);
        if (!known->state.is_running && !known->state.asleep_ns &&
            procfs_read_stat(thread->process->pid, thread->tid, &stat))
            array_push(&untimed,
                       (struct sleeper_on_cpu){stat.cpu, thread->process->pid, thread->tid, index});
    }
    time_sleeps(states, untimed.items, untimed.count);
    array_each (index, &changed)
        sink_put(capture->output.sink,
                 &(struct record){RECORD_THREAD_STATE,
                                  .thread_state = states->known.items[*index].state});
    states->round_ns = regions_now(capture->output.regions);
    sink_put(capture->output.sink, RECORD(THREAD_STATE, thread_state, states->round_ns));
    array_free(&changed);
    array_free(&untimed);
}

static void tick(void *state, uint64_t time_ns)
{
    struct thread_states *states = state;
    const struct run_plan *plan = states->sleepers.capture->plan;
    bool is_due =
        plan->options->analysis == ANALYSIS_TRIAGE && time_ns > states->round_ns + TRIAGE_ROUND_NS;
    if (is_due || states->answered != plan->thread_looks)
        look_at_all(states);
    states->answered = plan->thread_looks;
}

static void take_sample(void *state, const struct raw_sample *sample)
{
    struct thread_states *states = state;
    const struct run_plan *plan = states->sleepers.capture->plan;
    if (!plan->thread_looks && plan->options->analysis != ANALYSIS_TRIAGE)
        return;
    *id_map_slot(&states->sampled_stacks, sample->thread->tid) = sample->record.stack;
    holders_note(&states->sleepers.holders, sample->thread, sample->captured.reading,
                 sample->stack.end, sample->record.stack);
}

static bool is_wanted(const struct run_plan *plan, struct analysis_needs *needs)
{
    (void)needs;
    return !plan->options->whole_system;
}

static void *open_states(struct analysis_host host)
{
    struct thread_states *states = memory_allocate(1, sizeof *states);
    states->sleepers.capture = host.capture;
    return states;
}

static void close_states(void *state)
{
    struct thread_states *states = state;
    sleepers_free(&states->sleepers);
    id_map_free(&states->index_by_tid);
    id_map_free(&states->sampled_stacks);
    array_free(&states->known);
    free(states);
}

const struct analysis_type thread_states_analysis = {
    is_wanted,    open_states, close_states, .on_recorded = take_sample, .only_notes_samples = true,
    .tick = tick,
};
