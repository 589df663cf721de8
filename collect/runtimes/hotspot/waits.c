/* What a Java thread sleeps for, and who holds it up. To the kernel, all of these are conditions.
 */
#include "runtimes/hotspot/hotspot.h"

#include "base/text.h"

#define WORD 8
#define HELD_LOCK_LIMIT 16
#define SEARCHED_THREAD_LIMIT 2000
/* The owner of a monitor that a waiter has made for a lock that was taken without one. */
#define ANONYMOUS_OWNER 1

static bool has_locked(const struct hotspot_fields *at, struct target_memory *memory,
                       uint64_t thread, uint64_t object)
{
    uint64_t start = at->held_locks.offset + at->held_start.offset;
    uint64_t end = vm_read(memory, thread + at->held_locks.offset, at->held_end);
    for (uint64_t slot = start; slot < MIN(end, start + HELD_LOCK_LIMIT * WORD); slot += WORD)
        if (target_memory_word(memory, thread + slot) == object)
            return true;
    return false;
}

/* From Java 24 an owner is a number. Before, it is a thread, or a slot in the thread's stack. */
static bool is_owner(const struct hotspot_fields *at, struct target_memory *memory, uint64_t thread,
                     uint64_t owner)
{
    if (at->owner_id.exists)
        return vm_read(memory, thread, at->owner_id) == owner;
    return thread == owner || vm_read(memory, thread, at->stack_base) - owner <
                                  vm_read(memory, thread, at->stack_size);
}

static uint64_t find_owner(struct hotspot *hotspot, struct runtime_process *process,
                           uint64_t monitor)
{
    const struct hotspot_fields *at = &hotspot->at;
    struct hotspot_threads *threads = &hotspot->threads;
    hotspot_list_threads(hotspot, process);
    struct target_memory *memory = runtime_process_memory(process);
    uint64_t owner = vm_read(memory, monitor, at->monitor_owner);
    uint64_t object = owner == ANONYMOUS_OWNER
                          ? target_memory_word(memory, vm_read(memory, monitor, at->monitor_object))
                          : 0;
    for (size_t i = 0; owner && i < MIN(threads->listed.count, SEARCHED_THREAD_LIMIT); i++) {
        uint64_t thread = threads->listed.items[i];
        if (object ? has_locked(at, memory, thread, object) : is_owner(at, memory, thread, owner))
            return thread;
    }
    return 0;
}

/* The java.lang.Thread that owns what the thread is parked for, or 0. */
static uint64_t find_parked_owner(struct hotspot *hotspot, struct target_memory *memory,
                                  uint64_t thread)
{
    struct hotspot_threads *threads = &hotspot->threads;
    uint64_t object = hotspot_thread_object(hotspot, memory, thread);
    uint64_t blocker = hotspot_reference(hotspot, memory, object, threads->blocker);
    if (!blocker)
        return 0;
    uint64_t class = hotspot_class_of(hotspot, memory, blocker);
    uint32_t known = id_map_get(&threads->owner_fields, class);
    if (!known)
        known = 1 + hotspot_find_field(hotspot, memory, class, "exclusiveOwnerThread");
    if (memory->has_failed)
        return 0;
    *id_map_slot(&threads->owner_fields, class) = known;
    return hotspot_reference(hotspot, memory, blocker, known - 1);
}

void hotspot_explain_wait(const struct read_thread *sleeper, struct target_memory *memory,
                          struct runtime_wait *wait)
{
    (void)sleeper;
    if (!wait->futex)
        return;
    struct runtime_process *process = wait->process;
    struct hotspot *hotspot = hotspot_of(process);
    if (wait->caller && text_starts_with(wait->caller->function, "java.lang.Thread.sleep")) {
        wait->reason = WAIT_SLEEP;
        return;
    }
    /* The value of a condition's futex can look like that of a lock. */
    if (wait->caller && wait->reason == WAIT_LOCK)
        wait->reason = WAIT_CONDITION;
    struct known_thread known =
        hotspot ? hotspot_find_thread(hotspot, process, wait->inner_tid) : (struct known_thread){0};
    /* It has started since the threads were last listed. */
    wait->is_in_doubt = !known.is_java && wait->caller;
    if (!known.is_java)
        return;
    uint64_t thread = known.address;
    memory = runtime_process_memory(process);
    uint64_t monitor = vm_read(memory, thread, hotspot->at.pending_monitor), holder = 0;
    uint64_t owner = monitor ? 0 : find_parked_owner(hotspot, memory, thread);
    if (monitor)
        holder = find_owner(hotspot, process, monitor);
    else if (owner)
        holder = target_memory_word(memory, owner + hotspot->threads.native_thread);
    else
        return;
    wait->reason = WAIT_LOCK;
    if (holder && holder != thread)
        wait->holder_id = hotspot_tid(hotspot, memory, holder);
}
