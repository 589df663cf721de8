/* Sampling with perf_event, on hardware counters or on the software clock alike. */
#include "linux/sampling/sampler.h"

#include "base/os.h"
#include "base/units.h"
#include "linux/perf/breakpoints.h"
#include "linux/perf/perf_layout.h"
#include "linux/perf/perf_scales.h"
#include "linux/perf/perf_skid.h"
#include "linux/perf/perf_thinning.h"
#include "linux/perf/stack_holes.h"
#include "linux/sampling/unwind_ahead.h"
#include "unwind/registers/processor.h"

#include <inttypes.h>

/* Reading thousands of descriptors may take one part in so many of the time. */
#define READING_SHARE 200
#define SILENCE_NS (50 * NS_PER_MS)
#define LOADER_SAMPLES 4

struct perf_sampler {
    struct sampler sampler;
    struct capture *capture;
    struct perf_plan plan;
    struct perf_set set;
    struct breakpoints breakpoints;
    struct perf_readers readers;
    struct perf_pace pace;
    struct perf_layout layout;
    struct perf_scales scales;
    struct perf_thinning thinning;
    struct unwind_ahead *ahead;
    struct perf_rings scouted_rings;
    int64_t clock_offset_ns;
    bool lost_task_records;
    unsigned ticks;
    uint64_t lost_samples;
    uint64_t throttles;
    bool has_fired[PERF_PLAN_LIMIT];
    uint64_t next_count_ns;
    uint64_t counted_cpu_ns;
};

static void report(const struct perf_sampler *perf, struct target_event event)
{
    analyses_tell(&perf->capture->analyses, on_event, &event);
}

/* Records */

static struct thread *find_thread(struct perf_sampler *perf, const struct perf_record *record)
{
    struct tasks *tasks = &perf->capture->tasks;
    struct thread *thread = tasks_thread(tasks, record->tid);
    if (thread && thread->process->pid == record->pid)
        return thread;
    struct process *process = tasks_process(tasks, record->pid);
    /* 0 is the idle task or one outside our namespace, and -1 is one that has been reaped. */
    if (!process && tasks->follows_children && (int32_t)record->pid > 0) {
        process = tasks_adopt(tasks, record->pid, record->time_ns);
        tasks_read_maps(tasks, process);
    }
    return process && (int32_t)record->tid > 0
               ? tasks_require_thread(tasks, process, record->tid, record->time_ns)
               : NULL;
}

static struct captured read_stack(const struct perf_source *source, uint16_t misc,
                                  const struct perf_record *record, struct snapshot *snapshot)
{
    struct captured captured = {NULL, record->kernel_chain, record->kernel_chain_length};
    if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER) {
        captured = (struct captured){.user_address = record->address,
                                     .skid = perf_skid_of(&source->variant.attr, misc, record)};
    } else if (!captured.kernel_count && !source->variant.attr.exclude_callchain_kernel) {
        captured.kernel_addresses = &record->address;
        captured.kernel_count = 1;
    }
    if (capture_read_snapshot(snapshot, NATIVE_PROCESSOR->architecture, &source->variant.attr,
                              record))
        captured.snapshot = snapshot;
    return captured;
}

/* The CPU time that a sample stands for, counted by the first event alone; or 0. */
static uint64_t period_ns_of(const struct perf_sampler *perf, const struct perf_source *source,
                             uint64_t weight)
{
    if (source->event)
        return 0;
    if (perf->plan.events[0].unit == EVENT_NANOSECONDS)
        return weight;
    return source->variant.attr.freq ? NS_PER_S / source->variant.attr.sample_freq : 0;
}

static bool is_same_from(struct perf_sampler *perf, struct thread *thread,
                         const struct snapshot *less, struct call_stack stack)
{
    unwind_ahead_hold(perf->ahead);
    return capture_is_same_from_less(perf->capture, thread, less, stack);
}

/* Tells whether less would have done for this stack. `copy` is NULL for the whole one. */
static void judge_copy(struct perf_sampler *perf, struct thread *thread,
                       const struct snapshot *snapshot, struct call_stack stack,
                       struct short_copy *copy)
{
    struct perf_depth *depth = &perf->pace.depth;
    depth->needs_chain |= stack.may_need_chain;
    depth->needs_registers |= stack.may_need_chain || thread->process->runtime;
    if (copy && copy->has_few_registers)
        depth->needs_registers |= stack.may_need_registers && stack.end != STACK_WHOLE;
    /* The dynamic loader needs several KB and another register, which says nothing of the program.
     */
    bool is_telling = copy || thread->process->walk_count > LOADER_SAMPLES;
    if (is_telling)
        perf_depth_note_stack(depth, stack.needed_size, copy);
    if (!snapshot)
        return;
    if (is_telling && stack.may_need_registers && perf_depth_tries_few_registers(depth)) {
        struct snapshot less = *snapshot;
        snapshot_keep_few_registers(&less);
        depth->needs_registers = !is_same_from(perf, thread, &less, stack);
    }
    if (perf_depth_wants_trial(depth, stack.needed_size)) {
        struct snapshot less = *snapshot;
        less.stack.size = MIN(less.stack.size, CHAINED_COPY_SIZE);
        /* Frames from the chain have no stack pointers, by which calls are followed. */
        perf_depth_note_trial(depth, !perf->capture->analyses.needs.breakpoints &&
                                         is_same_from(perf, thread, &less, stack));
    }
}

static void take_sample(struct perf_sampler *perf, const struct perf_source *source, uint16_t misc,
                        const struct perf_record *record, uint64_t perf_time_ns,
                        const struct call_stack *callers)
{
    struct capture *capture = perf->capture;
    struct thread *thread = find_thread(perf, record);
    if (!thread && !record->pid && !record->registers && source->role == PERF_ROLE_SAMPLES &&
        (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        perf->scales.idle_weights[source->event] += record->period;
    if (!thread)
        return;
    thread->has_just_run = true;
    struct snapshot snapshot;
    struct captured captured = read_stack(source, misc, record, &snapshot);
    if (source->role == PERF_ROLE_SWITCH_STACKS) {
        report(perf, (struct target_event){TARGET_SWITCH_STACK, record->time_ns, thread,
                                           .captured = &captured});
        return;
    }
    bool is_of_runtime = languages_is_interpreted(&capture->languages, thread->process) ||
                         perf_readers_want_goroutines(&perf->readers, thread->process);
    perf_pace_note_sample(&perf->pace, is_of_runtime, record->time_ns);
    bool is_bare = perf->plan.events[source->event].is_bare;
    if (is_of_runtime && source->gear == PERF_GEAR_PROMPT && !is_bare)
        captured.reading = perf_readers_take(&perf->readers, record->tid, perf_time_ns);
    struct short_copy *copy = perf_pace_short_copy(&perf->pace, source->gear);
    captured.is_short_copy = copy;
    captured.callers = callers;
    uint64_t weight = record->period ? record->period : source->variant.attr.sample_period;
    perf->has_fired[source->event] = true;
    if (!is_bare)
        weight *= perf_thinning_weigh(&perf->thinning, record->time_ns,
                                      perf_rings_is_crowded(&perf->set.rings));
    weight = perf_pace_weigh(&perf->pace, source->gear, record->time_ns, weight);
    if (!weight)
        return;
    struct record_sample sample = {
        .time_ns = record->time_ns, .cpu = record->cpu, .event = source->event, .weight = weight};
    struct raw_sample raw = {thread,         captured,
                             sample,         period_ns_of(perf, source, weight),
                             .perf = record, .attr = &source->variant.attr};
    perf->pace.sampled_ns += raw.period_ns;
    bool is_timed = !source->event && perf_scales_times_each_sample(&perf->scales);
    if (is_timed)
        raw.record.weight = perf_scales_time_cycles(&perf->scales, record->cpu, weight);
    struct call_stack stack = capture_sample(capture, raw);
    if (is_timed) {
        sample.event = (uint32_t)perf->plan.count;
        capture_sample(capture, (struct raw_sample){thread, captured, sample, .stack = stack});
    }
    if (copy && copy->is_chained && stack.end == STACK_WHOLE)
        stack.needed_size = 0;
    judge_copy(perf, thread, captured.snapshot, stack, copy);
    if (stack.needed_size == UINT64_MAX && !capture->plan->options->whole_system)
        stack_holes_fill(thread, &snapshot, source->variant.attr.sample_stack_user,
                         record->time_ns);
}

static void take_hit(struct perf_sampler *perf, const struct perf_record *record)
{
    struct target_event hit = {TARGET_BREAKPOINT, record->time_ns, find_thread(perf, record),
                               .address = record->address};
    breakpoints_read_frame(record, &hit.stack_pointer, &hit.return_address);
    report(perf, hit);
}

static void record_loss(struct perf_sampler *perf, uint64_t time_ns, uint64_t count)
{
    perf->lost_samples += count;
    /* Only those that would have been kept, or their share of the whole would be overstated. */
    count -= count * ((UINT64_C(1) << perf->thinning.halvings) - 1) >> perf->thinning.halvings;
    sink_put(perf->capture->output.sink, RECORD(LOSS, loss, time_ns, LOSS_SAMPLES, count));
}

static void take_loss(struct perf_sampler *perf, const struct perf_record *record)
{
    unsigned group = perf->set.rings.current->group;
    bool is_mixed = group == RING_GROUP_THREAD;
    perf->lost_task_records |= group == RING_GROUP_TASKS;
    if (group == RING_GROUP_SAMPLES || is_mixed)
        record_loss(perf, record->time_ns, record->lost);
    if (group == breakpoints_ring_group(&perf->breakpoints))
        report(perf, (struct target_event){TARGET_BREAKPOINTS_LOST, record->time_ns,
                                           .count = record->lost});
    if (group == RING_GROUP_SWITCHES || (is_mixed && perf->capture->analyses.needs.switches))
        report(perf,
               (struct target_event){TARGET_SWITCHES_LOST, record->time_ns, .count = record->lost});
    /* A birth may be among them. A mapping is looked for when a sample falls in it. */
    perf->layout.threads.has_seen_birth |= is_mixed;
}

static void take_task_record(struct perf_sampler *perf, const struct perf_event_header *header,
                             const struct perf_record *record)
{
    struct tasks *tasks = &perf->capture->tasks;
    struct process *process = tasks_process(tasks, record->pid);
    struct thread *thread = tasks_thread(tasks, record->tid);
    perf_depth_note_change(&perf->pace.depth);
    if (header->type == PERF_RECORD_FORK) {
        tasks_fork(tasks, record->parent_pid, record->parent_tid, record->pid, record->tid,
                   record->time_ns);
    } else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
        if (!process && tasks->follows_children && record->pid)
            process = tasks_adopt(tasks, record->pid, record->time_ns);
        if (process) {
            report(perf, (struct target_event){TARGET_EXEC, record->time_ns, .process = process});
            tasks_exec(tasks, process, record->name, record->time_ns);
        }
    } else if (header->type == PERF_RECORD_COMM && thread) {
        tasks_rename(tasks, thread, record->name);
    } else if (header->type == PERF_RECORD_MMAP2 && process) {
        tasks_map(tasks, process, &record->mapping);
        report(perf, (struct target_event){TARGET_MAPPED, record->time_ns, .process = process,
                                           .address = record->mapping.start});
    } else if (header->type == PERF_RECORD_EXIT && thread) {
        report(perf, (struct target_event){TARGET_THREAD_EXIT, record->time_ns, thread});
        tasks_end_thread(tasks, thread, record->time_ns);
    }
    perf_threads_note(&perf->layout.threads, header, record);
}

static void take_switch(struct perf_sampler *perf, uint16_t misc, const struct perf_record *record)
{
    struct thread *thread = find_thread(perf, record);
    perf->pace.switch_records++;
    struct target_event event = {TARGET_RUNNING, record->time_ns, thread};
    if (misc & PERF_RECORD_MISC_SWITCH_OUT)
        event.kind = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? TARGET_PREEMPTED : TARGET_BLOCKED;
    if (thread)
        report(perf, event);
}

static bool scout(void *context, struct upcoming_record *record)
{
    struct perf_sampler *perf = context;
    struct perf_rings *rings = &perf->scouted_rings;
    record->header = perf_rings_next(rings);
    if (!record->header)
        return false;
    const struct perf_source *source = perf_set_source_of(&perf->set, record->header);
    bool is_in_ring = (const void *)record->header != rings->scratch;
    record->attr = source && source->role == PERF_ROLE_SAMPLES && is_in_ring &&
                           perf_skid_is_plain(&source->variant.attr)
                       ? &source->variant.attr
                       : NULL;
    return true;
}

static void drain(struct sampler *sampler)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    uint64_t start_ns = os_monotonic_ns();
    perf_rings_begin(&perf->set.rings, start_ns - (uint64_t)perf->clock_offset_ns);
    /* The worker would unwind the samples that are to be left out. */
    if (unwind_ahead_begin(perf->ahead, perf->thinning.halvings ? NULL : scout, perf))
        perf_rings_copy_pass(&perf->scouted_rings, &perf->set.rings);
    for (const struct perf_event_header *header; (header = perf_rings_next(&perf->set.rings));) {
        const struct call_stack *callers = unwind_ahead_next(perf->ahead);
        struct perf_record record;
        const struct perf_source *source = perf_set_read_record(&perf->set, header, &record);
        bool is_of_breakpoint =
            !source &&
            perf->set.rings.current->group == breakpoints_ring_group(&perf->breakpoints) &&
            (header->type == PERF_RECORD_SAMPLE || header->type == PERF_RECORD_LOST);
        if (!source &&
            !(is_of_breakpoint && breakpoints_read_record(&perf->breakpoints, header, &record)))
            continue;
        uint64_t perf_time_ns = record.time_ns;
        record.time_ns = regions_time(perf->capture->output.regions,
                                      record.time_ns + (uint64_t)perf->clock_offset_ns);
        if (header->type == PERF_RECORD_SAMPLE && is_of_breakpoint)
            take_hit(perf, &record);
        else if (header->type == PERF_RECORD_SAMPLE)
            take_sample(perf, source, header->misc, &record, perf_time_ns, callers);
        else if (header->type == PERF_RECORD_SWITCH || header->type == PERF_RECORD_SWITCH_CPU_WIDE)
            take_switch(perf, header->misc, &record);
        else if (header->type == PERF_RECORD_LOST || header->type == PERF_RECORD_LOST_SAMPLES)
            take_loss(perf, &record);
        else if (header->type == PERF_RECORD_THROTTLE)
            perf->throttles++;
        else
            take_task_record(perf, header, &record);
    }
    unwind_ahead_end(perf->ahead);
    perf_pace_react(&perf->pace);
    perf->thinning.draining_ns += os_monotonic_ns() - start_ns;
    perf_threads_follow(&perf->layout.threads);
    perf_readers_sweep(&perf->readers);
}

/* Upkeep */

static void record_throttles(struct perf_sampler *perf)
{
    if (perf->throttles)
        sink_put(perf->capture->output.sink,
                 RECORD(LOSS, loss, regions_now(perf->capture->output.regions), LOSS_THROTTLED,
                        perf->throttles));
    perf->throttles = 0;
}

static void adjust_thinning(struct perf_sampler *perf)
{
    perf_thinning_adjust(&perf->thinning, perf->capture->output.sink,
                         regions_now(perf->capture->output.regions));
}

/* A thread that was half made while we looked has neither inherited the events nor been seen. */
static void cover_missed_threads(struct perf_sampler *perf)
{
    struct tasks *tasks = &perf->capture->tasks;
    struct id_list threads = {0};
    struct error unused;
    array_each (pid, &perf->capture->plan->attach->pids) {
        procfs_list_threads(*pid, &threads);
        drain(&perf->sampler);
        size_t before = perf->set.descriptors.count;
        array_each (tid, &threads.ids)
            if (!tasks_thread(tasks, *tid))
                perf_set_open_thread(&perf->set, 0, *tid, &unused);
        if (perf->set.descriptors.count > before) {
            perf->set.may_overlap = perf->set.counts_twice = true;
            perf_pace_apply(&perf->pace);
        }
    }
    array_free(&threads.ids);
}

static void warn_of_lost_task_records(const struct perf_sampler *perf)
{
    sink_warn(perf->capture->output.sink, "task-records", NULL,
              "some records of mappings, threads or triggers were lost, so a few samples may be "
              "unnamed or in the wrong region");
}

static void recover_from_lost_task_records(struct perf_sampler *perf)
{
    struct tasks *tasks = &perf->capture->tasks;
    perf->lost_task_records = false;
    warn_of_lost_task_records(perf);
    hash_each (process, tasks->processes)
        tasks_read_maps(tasks, process);
}

static bool counts_cpu(const struct perf_sampler *perf)
{
    return !perf->set.counts_twice && perf->capture->tasks.follows_children;
}

static void tick(struct sampler *sampler)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    if (++perf->ticks == 2 && !perf->set.is_per_thread)
        cover_missed_threads(perf);
    if (perf->lost_task_records)
        recover_from_lost_task_records(perf);
    record_throttles(perf);
    perf_layout_adjust(&perf->layout);
    perf_threads_tick(&perf->layout.threads);
    perf_pace_adjust(&perf->pace);
    perf_readers_tell_of_cost(&perf->readers, perf->capture->output.sink,
                              perf->capture->output.regions->collected.cpu_ns);
    adjust_thinning(perf);
    uint64_t start_ns = os_monotonic_ns();
    if (start_ns < perf->next_count_ns)
        return;
    perf_layout_check_cpus(&perf->layout);
    perf_scales_record(&perf->scales);
    if (counts_cpu(perf))
        perf_pace_settle(&perf->pace);
    perf->next_count_ns = start_ns + (os_monotonic_ns() - start_ns) * READING_SHARE;
}

static bool read_cpu(struct sampler *sampler, uint64_t *cpu_ns)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    if (!counts_cpu(perf))
        return false;
    enum perf_role role =
        perf_set_has_role(&perf->set, PERF_ROLE_ALL_TIME) ? PERF_ROLE_ALL_TIME : PERF_ROLE_TASKS;
    if (os_monotonic_ns() >= perf->next_count_ns || !perf->capture->tasks.processes)
        perf->counted_cpu_ns = perf_set_count(&perf->set, role, 0).value;
    *cpu_ns = perf->counted_cpu_ns;
    return true;
}

static void set_sampling(struct sampler *sampler, bool sampling)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    perf->pace.is_sampling = sampling;
    perf_depth_note_change(&perf->pace.depth);
    perf_pace_react(&perf->pace);
    perf_pace_apply(&perf->pace);
    perf->pace.awaits_exec = false;
}

static void mute_events(struct sampler *sampler, uint32_t events)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    perf->set.muted_events = events;
    perf_pace_apply(&perf->pace);
}

static void destroy(struct perf_sampler *perf)
{
    unwind_ahead_destroy(perf->ahead);
    perf_rings_free(&perf->scouted_rings);
    perf_readers_free(&perf->readers);
    breakpoints_free(&perf->breakpoints);
    perf_threads_free(&perf->layout.threads);
    perf_set_free(&perf->set);
    free(perf);
}

/* Some PMUs open events that they never count. */
static void warn_of_silent_events(const struct perf_sampler *perf)
{
    for (size_t event = 0; perf->capture->plan->options->events && event < perf->plan.count;
         event++) {
        const char *name = perf->plan.events[event].name;
        if (!perf->has_fired[event] && perf->capture->output.regions->collected.cpu_ns > SILENCE_NS)
            sink_warn(
                perf->capture->output.sink, name, NULL,
                "%s gave no sample: it is rare in this program, or this CPU does not count it",
                name);
    }
}

/* On x86 that takes no more than interrupts of 2.5 us, so any profiler brings it about. */
static void tell_of_lowered_limit(const struct perf_sampler *perf)
{
    long limit_hz = perf_events_rate_limit_hz();
    if (limit_hz >= perf->plan.rate_limit_hz)
        return;
    char *remedy =
        memory_format("To put it back: sudo sysctl kernel.perf_event_max_sample_rate=%ld",
                      perf->plan.rate_limit_hz);
    sink_inform(perf->capture->output.sink, "rate-limit", remedy,
                "the kernel found sampling interrupts slow, and lowered the machine's limit on the "
                "rate from %ld to %ld Hz",
                perf->plan.rate_limit_hz, limit_hz);
    free(remedy);
}

static void close_sampler(struct sampler *sampler)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    /* A ring reports its loss only with the next record that fits, and there may have been none. */
    uint64_t lost = perf_set_count(&perf->set, PERF_ROLE_SWITCH_STACKS, 0).lost;
    for (uint32_t event = 0; event < perf->plan.count; event++)
        lost += perf_set_count(&perf->set, PERF_ROLE_SAMPLES, event).lost;
    if (lost > perf->lost_samples)
        record_loss(perf, perf->capture->output.regions->state.time_ns, lost - perf->lost_samples);
    if (perf->lost_task_records || perf_set_count(&perf->set, PERF_ROLE_TASKS, 0).lost)
        warn_of_lost_task_records(perf);
    record_throttles(perf);
    adjust_thinning(perf);
    perf_scales_record(&perf->scales);
    warn_of_silent_events(perf);
    capture_tell_of_skid(perf->capture, "With --no-stacks, each stays at its own address.");
    tell_of_lowered_limit(perf);
    destroy(perf);
}

/* Opening */

/* perf's clock is not shifted by a time namespace, as ours is. */
static int64_t read_clock_offset(void)
{
    struct buffer text = {0};
    int64_t seconds = 0, nanoseconds = 0;
    if (procfs_read(&text, "/proc/self/timens_offsets"))
        sscanf(buffer_string(&text), "monotonic %" SCNd64 " %" SCNd64, &seconds, &nanoseconds);
    buffer_free(&text);
    return seconds * (int64_t)NS_PER_S + nanoseconds;
}

static void tell_of_lost_precision(const struct perf_event_choice *event, struct sink *sink)
{
    if (!event->asks_precision || !event->is_hardware || event->variants[0].attr.precise_ip)
        return;
    char *key = memory_format("precision %s", event->name);
    sink_inform(sink, key, NULL,
                "%s is sampled without precision, which this CPU does not give for it here",
                event->name);
    free(key);
}

struct sampler *perf_sampler_open(struct capture *capture, struct loop *loop, bool awaits_exec,
                                  struct error *error)
{
    struct perf_sampler *perf = memory_allocate(1, sizeof *perf);
    perf->sampler = (struct sampler){drain,    set_sampling, close_sampler,     tick,
                                     read_cpu, mute_events,  &perf->breakpoints};
    perf->breakpoints = (struct breakpoints){&perf->set, loop, capture->analyses.needs.call_frames};
    perf->capture = capture;
    perf->ahead = unwind_ahead_create(capture, NATIVE_PROCESSOR->architecture);
    perf->pace = (struct perf_pace){&perf->sampler, capture, &perf->set, &perf->readers, loop};
    perf->pace.awaits_exec = awaits_exec;
    perf->pace.depth.skips_early_guess = capture->plan->mode == MODE_HARDWARE;
    perf->layout.threads = (struct perf_threads){&perf->pace, loop};
    perf->scales = (struct perf_scales){capture, &perf->plan, &perf->set};
    perf->clock_offset_ns = read_clock_offset();
    perf->readers =
        (struct perf_readers){&perf->set, capture->languages.table, loop, perf->clock_offset_ns};
    struct options options = run_plan_sampling_options(capture->plan);
    if (!perf_events_plan(&options, capture->plan->mode, capture->plan->with_kernel, &perf->plan,
                          error) ||
        !analyses_plan_events(&capture->analyses, capture->plan, &perf->plan, error) ||
        !perf_layout_open(&perf->layout, &perf->plan, awaits_exec, error)) {
        destroy(perf);
        return NULL;
    }
    if (!capture->analyses.needs.own_samples)
        perf_scales_announce(&perf->scales);
    for (uint32_t event = 0; event < perf->plan.count; event++)
        tell_of_lost_precision(&perf->plan.events[event], capture->output.sink);
    perf->sampler.rate_hz = perf->plan.rate_hz;
    return &perf->sampler;
}
