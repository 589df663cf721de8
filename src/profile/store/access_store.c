#include "profile/store/store.h"

uint32_t access_process(const struct profile *profile, const struct access *access)
{
    return access->address >> 63 ? 0 : profile->threads.items[access->thread].process;
}

bool store_memory_access(struct profile *profile, const struct record *record)
{
    const struct record_memory_access *given = &record->memory_access;
    struct access_store *store = &profile->accesses;
    if (!STORE_HAS(profile->threads, given->thread) || given->stack >= profile->stacks.count ||
        !store_within(profile, store->all.count, UINT32_MAX - 1, "memory accesses") ||
        !store_time(profile, given->time_ns))
        return false;
    /* Its time is kept as its sample's is, so that a filter treats the two alike. */
    struct access access = {.time_ns = given->time_ns | (SAMPLE_TICK_NS - 1),
                            .address = given->address,
                            .thread = given->thread,
                            .stack = given->stack,
                            .period = (uint32_t)MIN(given->period, UINT32_MAX),
                            .latency_cycles = MIN(given->latency_cycles, ACCESS_LATENCY_LIMIT),
                            .level =
                                (uint8_t)(given->level < MEMORY_LEVEL_COUNT ? given->level : 0),
                            .flags = (uint8_t)given->flags};
    uint64_t hash =
        access.address / CACHE_LINE_SIZE ^ access_process(profile, &access) * HASH_FACTOR;
    uint32_t *last = id_map_slot(&store->last_by_line, hash);
    access.previous = *last;
    array_push(&store->all, access);
    *last = (uint32_t)store->all.count;
    return true;
}

void access_store_free(struct access_store *store)
{
    array_free(&store->all);
    id_map_free(&store->last_by_line);
}
