#include "linux/ptrace/tracer/tracees.h"

#include "base/os.h"
#include "linux/proc/mapped_file.h"
#include "unwind/registers/snapshot.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>
#include <utlist.h>

#define LINE_SIZE 2048
#define BACKLOG_LIMIT ((size_t)32 * 1024 * 1024)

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
    *tracee = (struct tracee){.tid = tid, .process = process, .stat_fd = -1, .schedstat_fd = -1};
    HASH_ADD(hh, tracer->tracees, tid, sizeof tid, tracee);
    process->tracee_count++;
    return tracee;
}

void tracees_remove(struct tracer *tracer, struct tracee *tracee)
{
    struct traced_process *process = tracee->process;
    if (tracer->next_cold == tracee)
        tracer->next_cold = tracee->hh.next;
    HASH_DEL(tracer->tracees, tracee);
    tracees_make_cold(tracer, tracee);
    free(tracee);
    if (--process->tracee_count)
        return;
    HASH_DEL(tracer->processes, process);
    array_free(&process->regions);
    buffer_free(&process->code_lines);
    free(process);
}

void tracees_note_activity(struct tracer *tracer, struct tracee *tracee, uint64_t now_ns)
{
    if (!tracee->is_warm)
        DL_APPEND(tracer->warm, tracee);
    tracee->is_warm = true;
    tracee->active_ns = now_ns;
}

void tracees_make_cold(struct tracer *tracer, struct tracee *tracee)
{
    if (tracee->is_warm)
        DL_DELETE(tracer->warm, tracee);
    tracee->is_warm = false;
    tracees_keep_files(tracee, false);
}

bool tracees_are_crowd(const struct tracer *tracer)
{
    return HASH_COUNT(tracer->tracees) > CROWD_SIZE;
}

/* Half of the descriptors are left for the files that are read once. */
static void keep_file(const struct tracee *tracee, const char *name, int *fd, bool keeps)
{
    if (keeps && *fd < 0) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%" PRIu32 "/task/%" PRIu32 "/%s", tracee->process->pid,
                 tracee->tid, name);
        *fd = open(path, O_RDONLY | O_CLOEXEC);
        keeps = *fd < getdtablesize() / 2;
    }
    if (!keeps && *fd >= 0) {
        close(*fd);
        *fd = -1;
    }
}

void tracees_keep_files(struct tracee *tracee, bool keeps)
{
    keep_file(tracee, "stat", &tracee->stat_fd, keeps);
    keep_file(tracee, "schedstat", &tracee->schedstat_fd, keeps);
}

static bool reread(int fd, char line[LINE_SIZE])
{
    ssize_t size = fd < 0 ? 0 : pread(fd, line, LINE_SIZE - 1, 0);
    line[MAX(size, 0)] = '\0';
    return size > 0;
}

bool tracees_read_stat(struct tracee *tracee)
{
    char line[LINE_SIZE];
    return reread(tracee->stat_fd, line)
               ? procfs_parse_stat(line, &tracee->stat)
               : procfs_read_stat(tracee->process->pid, tracee->tid, &tracee->stat);
}

bool tracees_read_usage(const struct tracee *tracee, struct thread_usage *usage)
{
    char line[LINE_SIZE];
    return (reread(tracee->schedstat_fd, line) && cpu_usage_parse_thread(line, usage)) ||
           cpu_usage_read_thread(tracee->process->pid, tracee->tid, usage);
}

struct procfs_status tracees_status(uint32_t tid)
{
    struct procfs_status status;
    procfs_read_status(tid, &status);
    return status;
}

void tracees_read_own_usage(struct tracer *tracer)
{
    char line[LINE_SIZE];
    if (reread(tracer->schedstat_fd, line))
        cpu_usage_parse_thread(line, &tracer->own_usage);
}

bool tracees_read_registers(const struct tracee *tracee, struct register_set *registers)
{
    struct iovec vector = {registers->words, sizeof registers->words};
    bool ok = ptrace(PTRACE_GETREGSET, tracee->tid, NT_PRSTATUS, &vector) == 0;
    registers->size = vector.iov_len;
    struct snapshot snapshot = {0};
    ok = ok && snapshot_from_ptrace(&snapshot, (struct bytes){vector.iov_base, vector.iov_len});
    registers->where = (struct position){snapshot.stack_pointer, snapshot.instruction_pointer};
    return ok;
}

bool tracees_read_memory(const struct tracee *tracee, uint64_t address, void *out, size_t size)
{
    return mapped_file_read_memory(tracee->tid, address, out, size) == size;
}

void tracees_count_usage(const struct tracer *tracer, struct tracee *tracee,
                         struct thread_usage usage)
{
    if (tracer->is_sampling && usage.cpu_ns > tracee->counted_ns)
        *(tracee->restart.is_in_call ? &tracee->call_ns : &tracee->unspent_ns) +=
            usage.cpu_ns - tracee->counted_ns;
    tracee->counted_ns = usage.cpu_ns;
}

void tracees_count_cpu(const struct tracer *tracer, struct tracee *tracee)
{
    struct thread_usage usage;
    if (tracees_read_usage(tracee, &usage))
        tracees_count_usage(tracer, tracee, usage);
}

bool tracees_is_backlog_full(const struct tracer *tracer)
{
    return tracer->outgoing.size - tracer->sent_size > BACKLOG_LIMIT;
}

void tracees_send_loss(struct tracer *tracer)
{
    struct tracer_message loss = {TRACER_LOSS, .monotonic_ns = os_monotonic_ns(),
                                  .amount = tracer->lost_samples};
    buffer_append(&tracer->outgoing, &loss, sizeof loss);
    tracer->lost_samples = 0;
}

void tracees_send(struct tracer *tracer, const struct tracee *tracee, struct tracer_message message,
                  const void *const *parts)
{
    /* Behind an exit, it would come after the end of the run. */
    if (tracer->lost_samples)
        tracees_send_loss(tracer);
    if (tracee) {
        message.pid = tracee->process->pid;
        message.tid = tracee->tid;
    }
    message.monotonic_ns = message.monotonic_ns ? message.monotonic_ns : os_monotonic_ns();
    /* With mappings that may be out of date, the collector must look before the process is gone. */
    tracer->is_urgent |=
        message.event != TRACER_SAMPLE || (tracee && tracee->process->may_have_changed);
    buffer_append(&tracer->outgoing, &message, sizeof message);
    for (size_t i = 0; parts && i < COUNT_OF(message.sizes); i++)
        if (message.sizes[i])
            buffer_append(&tracer->outgoing, parts[i], message.sizes[i]);
}
