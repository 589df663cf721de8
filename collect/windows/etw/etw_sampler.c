/* Samples with ETW's timer or counters. The trace covers the whole machine, and what is not the
 * target's is dropped here. Not yet run on real Windows. */
#include "base/units.h"
#include "etw/etw_events.h"
#include "windows/etw/etw_trace.h"
#include "windows/process/sampler.h"

#define FLUSH_NS (100 * NS_PER_MS)
#define STACK_LIMIT 192

struct etw_sampler {
    struct sampler sampler;
    struct etw_plan plan;
    struct etw_trace *trace;
    struct etw_joiner joiner;
    struct address_space kernel;
    struct buffer events;
    uint64_t stack_patience_ticks;
    uint64_t flush_due_ns;
    struct etw_losses lost;
    uint64_t weights[ETW_EVENT_LIMIT];
};

static struct thread *find_thread(const struct tasks *tasks, uint32_t tid)
{
    struct thread *thread = NULL;
    for (size_t i = 0; !thread && i < tasks->processes.count; i++)
        thread = tasks_thread(tasks, tasks->processes.items[i], tid);
    return thread;
}

static void record_sample(void *context, const struct etw_sample *taken)
{
    struct etw_sampler *sampler = context;
    struct tasks *tasks = sampler->sampler.tasks;
    const struct regions *regions = tasks->output.regions;
    struct thread *thread = find_thread(tasks, taken->event.tid);
    uint32_t event = 0;
    while (event < sampler->plan.count && sampler->plan.events[event].source != taken->event.source)
        event++;
    uint64_t time_ns = regions_time(regions, windows_counter_ns(taken->event.ticks));
    if (!thread || event == sampler->plan.count || !time_ns)
        return;
    tasks->frames.count = 0;
    for (size_t i = 0; i < MAX(taken->stack.count, 1); i++) {
        uint64_t address = i ? taken->stack.items[i] - 1 : taken->event.address;
        struct address_space *space =
            etw_is_kernel_address(address) ? &sampler->kernel : &thread->process->space;
        const struct mapping *mapping = modules_find(&tasks->modules, space, address, time_ns);
        array_push(&tasks->frames,
                   (struct call_frame){modules_frame_key(&tasks->modules, mapping, address)});
    }
    const struct etw_choice *choice = &sampler->plan.events[event];
    uint64_t weight = (uint64_t)choice->interval * (choice->unit == EVENT_NANOSECONDS ? 100 : 1);
    enum stack_end end = taken->stack.count >= STACK_LIMIT ? STACK_TOO_DEEP
                         : taken->is_whole                 ? STACK_WHOLE
                                                           : STACK_NO_REGISTERS;
    if (tasks_sample(tasks, thread,
                     (struct record_sample){time_ns, 0, taken->event.cpu, 0, event, weight}, end))
        sampler->weights[event] += weight;
}

static void map_image(struct etw_sampler *sampler, struct address_space *space,
                      const struct etw_event *event)
{
    struct buffer path = {0};
    etw_take_text(&(struct bytes){event->rest.data, event->rest.size}, &path);
    modules_map(&sampler->sampler.tasks->modules, space, event->address, event->size,
                buffer_string(&path));
    buffer_free(&path);
}

static void apply(struct etw_sampler *sampler, const struct etw_event *event)
{
    struct tasks *tasks = sampler->sampler.tasks;
    struct process *process = tasks_process(tasks, event->pid);
    if (event->kind == ETW_KIND_SAMPLE || event->kind == ETW_KIND_STACK) {
        if (!find_thread(tasks, event->tid))
            return;
        etw_joiner_add(&sampler->joiner, event);
        uint64_t overdue_ticks =
            event->ticks + 1 - MIN(event->ticks, sampler->stack_patience_ticks);
        etw_joiner_take(&sampler->joiner, overdue_ticks, record_sample, sampler);
    } else if (event->kind == ETW_KIND_IMAGE && etw_is_kernel_address(event->address)) {
        map_image(sampler, &sampler->kernel, event);
    } else if (event->kind == ETW_KIND_IMAGE && process) {
        map_image(sampler, &process->space, event);
    } else if (event->kind == ETW_KIND_THREAD && process &&
               !tasks_thread(tasks, process, event->tid)) {
        HANDLE handle =
            OpenThread(THREAD_QUERY_LIMITED_INFORMATION | SYNCHRONIZE, FALSE, event->tid);
        tasks_add_thread(tasks, process, event->tid, handle);
    } else if (event->kind == ETW_KIND_PROCESS && event->opcode == ETW_START && !process &&
               (tasks->plan->options->whole_system ||
                (!tasks->plan->options->no_children && tasks_process(tasks, event->parent_pid)))) {
        tasks_adopt(tasks, event->pid, false, NULL);
    }
}

static void apply_events(struct etw_sampler *sampler)
{
    struct bytes unread = buffer_bytes(&sampler->events);
    for (struct etw_event event; etw_next_event(&unread, &event);)
        apply(sampler, &event);
    sampler->events.size = 0;
}

static void record_scales(const struct etw_sampler *sampler)
{
    const struct tasks *tasks = sampler->sampler.tasks;
    for (uint32_t i = 0; i < sampler->plan.count; i++)
        if (sampler->plan.events[i].unit == EVENT_CYCLES && sampler->weights[i])
            sink_put(tasks->output.sink, RECORD(EVENT_SCALE, event_scale, i, sampler->weights[i],
                                                tasks->output.regions->collected.cpu_ns));
}

static uint64_t drain(struct sampler *base)
{
    struct etw_sampler *sampler = (struct etw_sampler *)base;
    const struct tasks *tasks = base->tasks;
    uint64_t now_ns = regions_now(tasks->output.regions);
    base->has_failed |= !etw_trace_take(sampler->trace, &sampler->events, 0);
    apply_events(sampler);
    if (now_ns < sampler->flush_due_ns)
        return sampler->flush_due_ns;
    struct etw_losses lost;
    base->has_failed |= !etw_trace_flush(sampler->trace, &lost);
    if (lost.events > sampler->lost.events)
        sink_put(tasks->output.sink,
                 RECORD(LOSS, loss, now_ns, LOSS_SAMPLES, lost.events - sampler->lost.events));
    if (lost.buffers > sampler->lost.buffers)
        sink_warn(tasks->output.sink, "etw-buffers", "Lower the rate with -F.",
                  "ETW dropped whole buffers, with an unknown number of samples: %s",
                  units_count(lost.buffers).text);
    sampler->lost = (struct etw_losses){MAX(lost.events, sampler->lost.events),
                                        MAX(lost.buffers, sampler->lost.buffers)};
    record_scales(sampler);
    return sampler->flush_due_ns = now_ns + FLUSH_NS;
}

static void close_sampler(struct sampler *base)
{
    struct etw_sampler *sampler = (struct etw_sampler *)base;
    etw_trace_stop(sampler->trace, &sampler->events);
    apply_events(sampler);
    etw_joiner_take(&sampler->joiner, UINT64_MAX, record_sample, sampler);
    record_scales(sampler);
    array_free(&sampler->joiner.waiting);
    array_free(&sampler->kernel.mappings);
    buffer_free(&sampler->events);
    free(sampler);
}

struct sampler *etw_sampler_open(struct tasks *tasks, struct error *error)
{
    struct etw_sampler sampler = {{drain, close_sampler, tasks}};
    struct etw_sources sources = etw_list_sources();
    if (etw_plan_make(tasks->plan->options, tasks->plan->mode, &sources, system_cycles_per_ns(),
                      &sampler.plan, error))
        sampler.trace = etw_trace_start(&sampler.plan, error);
    array_free(&sources.all);
    if (!sampler.trace)
        return NULL;
    LARGE_INTEGER ticks_per_s;
    QueryPerformanceFrequency(&ticks_per_s);
    sampler.stack_patience_ticks = sampler.plan.has_stacks ? (uint64_t)ticks_per_s.QuadPart / 2 : 0;
    for (uint32_t i = 0; i < sampler.plan.count; i++)
        sink_put(tasks->output.sink,
                 RECORD(EVENT, event, i, sampler.plan.events[i].name, sampler.plan.events[i].unit));
    sink_warn(tasks->output.sink, "etw", "If the profile looks wrong, add --mode suspend.",
              "sampling through ETW has not yet been tested on real Windows");
    return memory_copy(&sampler, sizeof sampler);
}
