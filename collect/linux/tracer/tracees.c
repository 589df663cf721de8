#include "linux/tracer/tracees.h"

#include "base/os.h"
#include "linux/cpu_usage.h"

struct tracee *tracees_find(struct tracer *tracer, uint32_t tid)
{
    struct tracee *tracee;
    HASH_FIND(hh, tracer->tracees, &tid, sizeof tid, tracee);
    return tracee;
}

struct tracee *tracees_add(struct tracer *tracer, uint32_t pid, uint32_t tid)
{
    struct traced_process *process;
    HASH_FIND(hh, tracer->processes, &pid, sizeof pid, process);
    if (!process) {
        process = memory_allocate(1, sizeof *process);
        process->pid = pid;
        HASH_ADD(hh, tracer->processes, pid, sizeof pid, process);
    }
    struct tracee *tracee = memory_allocate(1, sizeof *tracee);
    *tracee = (struct tracee){.tid = tid, .process = process};
    HASH_ADD(hh, tracer->tracees, tid, sizeof tid, tracee);
    process->tracee_count++;
    return tracee;
}

void tracees_remove(struct tracer *tracer, struct tracee *tracee)
{
    struct traced_process *process = tracee->process;
    HASH_DEL(tracer->tracees, tracee);
    free(tracee);
    if (--process->tracee_count)
        return;
    HASH_DEL(tracer->processes, process);
    array_free(&process->regions);
    buffer_free(&process->code_lines);
    free(process);
}

static bool has_slept_at(const struct tracee *tracee, struct position where)
{
    /* A call that is to be restarted may have been wound back by an instruction. */
    for (size_t i = 0; i < MIN(tracee->sleep_site_count, SLEEP_SITE_COUNT); i++)
        if (tracee->sleep_sites[i].stack_pointer == where.stack_pointer &&
            tracee->sleep_sites[i].instruction_pointer - where.instruction_pointer <= 4)
            return true;
    return false;
}

void tracees_note_sleep(struct tracee *tracee, struct position site)
{
    if (!has_slept_at(tracee, site))
        tracee->sleep_sites[tracee->sleep_site_count++ % SLEEP_SITE_COUNT] = site;
}

bool tracees_was_only_woken(const struct tracee *tracee, struct position where)
{
    /* One that was on a CPU has stopped without needing another turn. */
    struct thread_usage usage;
    return has_slept_at(tracee, where) &&
           cpu_usage_read_thread(tracee->process->pid, tracee->tid, &usage) &&
           usage.run_count != tracee->run_count;
}

void tracees_count_cpu(const struct tracer *tracer, struct tracee *tracee)
{
    struct thread_usage usage;
    if (!cpu_usage_read_thread(tracee->process->pid, tracee->tid, &usage))
        return;
    if (tracer->is_sampling && usage.cpu_ns > tracee->counted_ns)
        tracee->unspent_ns += usage.cpu_ns - tracee->counted_ns;
    tracee->counted_ns = usage.cpu_ns;
}

void tracees_send(struct tracer *tracer, const struct tracee *tracee, struct tracer_message message,
                  const void *const *parts)
{
    if (tracee) {
        message.pid = tracee->process->pid;
        message.tid = tracee->tid;
    }
    message.monotonic_ns = message.monotonic_ns ? message.monotonic_ns : os_monotonic_ns();
    buffer_append(&tracer->outgoing, &message, sizeof message);
    for (size_t i = 0; parts && i < COUNT_OF(message.sizes); i++)
        if (message.sizes[i])
            buffer_append(&tracer->outgoing, parts[i], message.sizes[i]);
}
