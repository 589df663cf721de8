#include "linux/ptrace/tracer/copying.h"

#include "base/os.h"
#include "base/units.h"
#include "linux/proc/go_stacks.h"
#include "linux/proc/mapped_file.h"
#include "unwind/registers/snapshot.h"

#include <inttypes.h>

#define STACK_LIMIT (2 * 1024 * 1024)
/* For a stack that lies in the heap, as a fiber's may, and whose end is therefore not known. */
#define HEAP_STACK_LIMIT (128 * 1024)
#define FIRST_PART_SIZE (32 * 1024)
/* A dynamic loader that is run as a program drops its own arguments from the stack. */
#define ENTRY_ROOM 256
/* Reading the maps may take one part in so many of the time. */
#define MAPS_SHARE 30
#define UNCHANGED_MAPS_SHARE 500
/* A program this young is still loading its libraries, and may be gone at any moment. */
#define YOUNG_NS (100 * NS_PER_MS)
#define QUICK_MAPS_NS (150 * NS_PER_US)
#define MAPS_AGE_LIMIT_NS (250 * NS_PER_MS)

static void parse_maps(struct traced_process *process, char *text, struct buffer *code_lines)
{
    process->regions.count = 0;
    uint64_t guard_end = 0;
    const char *line = text;
    for (struct procfs_mapping mapped; procfs_next_mapping(&text, &mapped); line = text) {
        bool is_main_stack = strcmp(mapped.path, "[stack]") == 0;
        if (is_main_stack)
            process->main_stack_end = mapped.end;
        if (mapped.is_executable)
            buffer_format(code_lines, "%s\n", line);
        if (mapped.is_readable || mapped.is_executable)
            array_push(&process->regions,
                       (struct region){mapped.start, mapped.end, mapped.is_executable,
                                       is_main_stack || mapped.start == guard_end});
        else
            guard_end = mapped.end;
    }
}

void copying_read_maps(struct tracer *tracer, struct tracee *tracee)
{
    struct traced_process *process = tracee->process;
    struct buffer maps = {0};
    struct buffer lines = {0};
    uint64_t start_ns = os_thread_cpu_ns();
    if (procfs_read(&maps, "/proc/%" PRIu32 "/maps", tracee->tid) && maps.size)
        parse_maps(process, buffer_string(&maps), &lines);
    if (lines.size && strcmp(buffer_string(&lines), buffer_string(&process->code_lines)) != 0) {
        tracees_send(tracer, tracee,
                     (struct tracer_message){TRACER_MAPS, .sizes = {(uint32_t)lines.size}},
                     (const void *[]){lines.data});
        process->code_lines.size = 0;
        buffer_append(&process->code_lines, lines.data, lines.size);
    }
    process->maps_read_ns = os_monotonic_ns();
    process->maps_cost_ns = os_thread_cpu_ns() - start_ns;
    process->may_have_changed = false;
    buffer_free(&maps);
    buffer_free(&lines);
}

static int compare_to_region(const void *address, const void *region)
{
    uint64_t value = *(const uint64_t *)address;
    const struct region *bounds = region;
    return (value >= bounds->end) - (value < bounds->start);
}

static const struct region *find_region(const struct traced_process *process, uint64_t address)
{
    return process->regions.count
               ? bsearch(&address, process->regions.items, process->regions.count,
                         sizeof(struct region), compare_to_region)
               : NULL;
}

/* `known_size` is UINT64_MAX where only the region tells. */
static uint32_t copy_stack(struct tracer *tracer, const struct tracee *tracee,
                           const struct region *region, uint64_t from, uint64_t known_size)
{
    size_t limit = region->is_stack || known_size != UINT64_MAX ? STACK_LIMIT : HEAP_STACK_LIMIT;
    size_t size = MIN(MIN(region->end - from, known_size), limit);
    size = mapped_file_read_memory(tracee->tid, from, buffer_reserve(&tracer->stacks, size), size);
    tracer->stacks.size += size;
    return (uint32_t)size;
}

/* A thread off its usual stack may be in a signal handler. The signal frame then holds a pointer to
 * where it was, and the lowest pointer into that stack is at least as deep. */
static void copy_second_stack(struct tracer *tracer, const struct tracee *tracee,
                              const struct region *first, uint64_t stack_pointer,
                              struct stack_copy *copy)
{
    const struct region *usual = find_region(tracee->process, tracee->stack_end - 1);
    uint64_t lowest = UINT64_MAX;
    for (size_t at = -stack_pointer % 8; at + 8 <= copy->size; at += 8) {
        uint64_t word;
        memcpy(&word, tracer->stacks.data + at, 8);
        const struct region *region = usual ? usual : find_region(tracee->process, word);
        if (region && region != first && region->is_stack && !compare_to_region(&word, region)) {
            usual = region;
            lowest = MIN(lowest, word);
        }
    }
    if (lowest != UINT64_MAX) {
        copy->second_address = lowest;
        copy->second_size = copy_stack(tracer, tracee, usual, lowest, UINT64_MAX);
    }
}

/* Another library may have been loaded, or taken the place of one that was closed. */
static bool are_maps_due(const struct traced_process *process, uint64_t now_ns)
{
    uint64_t age_ns = now_ns - MIN(now_ns, process->maps_read_ns);
    return process->may_have_changed
               ? age_ns > process->maps_cost_ns * MAPS_SHARE
               : age_ns > MAX(MAPS_AGE_LIMIT_NS, process->maps_cost_ns * UNCHANGED_MAPS_SHARE);
}

/* Once the thread goes on, an exec may replace the maps before they are read. */
static bool are_maps_needed_now(const struct tracee *tracee, struct position where, uint64_t now_ns)
{
    const struct traced_process *process = tracee->process;
    const struct region *code = find_region(process, where.instruction_pointer);
    return !code || !code->is_executable || !find_region(process, where.stack_pointer) ||
           (now_ns < process->exec_ns + YOUNG_NS && process->may_have_changed) ||
           (process->maps_cost_ns < QUICK_MAPS_NS && are_maps_due(process, now_ns));
}

static bool copy_other_go_stack(struct tracer *tracer, const struct tracee *tracee,
                                struct snapshot *snapshot, struct stack_copy *copy)
{
    struct go_stack other = go_stacks_find_other(tracee->tid, snapshot);
    const struct region *region = find_region(tracee->process, other.address);
    const struct region *code = find_region(tracee->process, other.return_address);
    if (!region || (other.return_address && !(code && code->is_executable)))
        return false;
    copy->second_address = other.address;
    copy->second_size = copy_stack(tracer, tracee, region, other.address, other.size);
    return true;
}

/* An interpreter may keep a large stack of its own beyond the frames, so the rest of the stack is
 * copied once that is known. True if the copy ends there. */
static bool copy_with_reading(struct tracer *tracer, const struct tracee *tracee,
                              const struct region *stack, struct snapshot *snapshot)
{
    const struct reading *reading = &tracer->runtime_reader.reading;
    uint64_t from = snapshot->stack_pointer;
    size_t size = copy_stack(tracer, tracee, stack, from, FIRST_PART_SIZE);
    snapshot->stack = (struct bytes){tracer->stacks.data, size};
    runtime_reader_pack(&tracer->runtime_reader, tracer->setup.runtimes, tracee->process->pid,
                        tracee->tid, snapshot, &tracer->reading);
    uint64_t to_root = reading->root_address - from;
    bool has_root = to_root < stack->end - from;
    if (has_root && to_root <= size)
        tracer->stacks.size = to_root;
    else if (size == FIRST_PART_SIZE)
        copy_stack(tracer, tracee, stack, from + size, has_root ? to_root - size : UINT64_MAX);
    return has_root;
}

/* Above the main thread's frames lie its arguments and its environment, often for several pages. */
static uint64_t size_of_frames(const struct tracee *tracee, const struct region *stack,
                               uint64_t stack_pointer)
{
    uint64_t first = tracee->stat.first_stack_pointer;
    return stack->end == tracee->process->main_stack_end && stack_pointer <= first &&
                   first < stack->end
               ? first - stack_pointer + ENTRY_ROOM
               : UINT64_MAX;
}

struct stack_copy copying_read_stack(struct tracer *tracer, struct tracee *tracee,
                                     const struct register_set *registers)
{
    struct traced_process *process = tracee->process;
    struct stack_copy copy = {os_monotonic_ns()};
    struct position where = registers->where;
    if (are_maps_needed_now(tracee, where, copy.monotonic_ns))
        copying_read_maps(tracer, tracee);
    const struct region *stack = find_region(process, where.stack_pointer);
    tracer->stacks.size = tracer->reading.size = 0;
    if (!stack || !tracer->setup.copies_stacks)
        return copy;
    struct snapshot snapshot = {0};
    bool may_be_go =
        snapshot_from_ptrace(&snapshot,
                             (struct bytes){(const uint8_t *)registers->words, registers->size}) &&
        go_stacks_may_be_go(&tracee->stat);
    bool has_root = false;
    if (tracer->setup.runtimes && runtime_table_get(tracer->setup.runtimes, process->pid).runtime)
        has_root = copy_with_reading(tracer, tracee, stack, &snapshot);
    else
        copy_stack(tracer, tracee, stack, where.stack_pointer,
                   may_be_go ? go_stacks_size(tracee->tid, &snapshot)
                             : size_of_frames(tracee, stack, where.stack_pointer));
    copy.size = (uint32_t)tracer->stacks.size;
    snapshot.stack = (struct bytes){tracer->stacks.data, copy.size};
    if (!tracee->stack_end)
        tracee->stack_end = tracee->tid == process->pid ? process->main_stack_end
                            : stack->is_stack           ? stack->end
                                                        : 0;
    if (has_root || (may_be_go && copy_other_go_stack(tracer, tracee, &snapshot, &copy)))
        return copy;
    if (stack->end != tracee->stack_end)
        copy_second_stack(tracer, tracee, stack, where.stack_pointer, &copy);
    return copy;
}

/* Short threads are sampled seldom, so each sample of one stands for those that never were. */
static uint64_t take_weight(struct tracer *tracer, struct tracee *tracee)
{
    uint64_t *unspent_ns = tracee->restart.is_in_call ? &tracee->call_ns : &tracee->unspent_ns;
    uint64_t weight = *unspent_ns + (tracee->is_sampled ? 0 : tracer->orphaned_ns);
    tracer->orphaned_ns = tracee->is_sampled ? tracer->orphaned_ns : 0;
    *unspent_ns = 0;
    tracee->is_sampled = true;
    return weight;
}

void copying_send_sample(struct tracer *tracer, struct tracee *tracee,
                         const struct register_set *registers, const struct stack_copy *copy)
{
    if (are_maps_due(tracee->process, copy->monotonic_ns))
        copying_read_maps(tracer, tracee);

    struct tracer_message message = {
        TRACER_SAMPLE,
        .cpu = tracee->stat.cpu,
        .is_in_call = copy->is_in_call,
        .sizes = {(uint32_t)registers->size, copy->size, copy->second_size,
                  (uint32_t)tracer->reading.size},
        .monotonic_ns = copy->monotonic_ns,
        .amount = take_weight(tracer, tracee),
        .second_stack_address = copy->second_address,
    };
    memcpy(message.name, tracee->stat.name, sizeof message.name - 1);
    const uint8_t *stacks = buffer_reserve(&tracer->stacks, 0) - tracer->stacks.size;
    if (tracees_is_backlog_full(tracer))
        tracer->lost_samples++;
    else if (message.amount)
        tracees_send(
            tracer, tracee, message,
            (const void *[]){registers->words, stacks, stacks + copy->size, tracer->reading.data});
}

void copying_sample_call(struct tracer *tracer, struct tracee *tracee)
{
    tracees_count_cpu(tracer, tracee);
    if (!tracer->is_sampling || tracee->call_ns < tracer->setup.period_ns)
        return;
    struct stack_copy copy = copying_read_stack(tracer, tracee, &tracee->restart.registers);
    copy.is_in_call = true;
    copying_send_sample(tracer, tracee, &tracee->restart.registers, &copy);
}
