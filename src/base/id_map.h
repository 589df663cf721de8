/* A map from 64-bit keys to nonzero 32-bit ids, for the tables that are too hot or too large for
 * uthash: frames, stacks, tree nodes. A zeroed map is empty and ready. One thread at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* 2 to the 64 over the golden ratio. A product with it has well-mixed high bits. */
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

struct id_map {
    struct id_map_slot *slots;
    size_t count;
    size_t capacity;
};

static inline uint64_t id_map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* For a table of one's own. All its bits are well mixed. */
static inline uint32_t id_pair_hash(uint32_t high, uint32_t low)
{
    uint64_t hash = id_map_pair(high, low) * HASH_FACTOR;
    return (uint32_t)((hash ^ hash >> 32) * HASH_FACTOR >> 32);
}

/* 0 when the key is absent. */
uint32_t id_map_get(const struct id_map *map, uint64_t key);
/* The key's id, 0 if new, for the caller to read or set. Valid until the next call. Setting it to
 * 0 forgets the key. */
uint32_t *id_map_slot(struct id_map *map, uint64_t key);
/* For a key that will be wanted soon, in a map too large for the processor's cache. */
void id_map_prefetch(const struct id_map *map, uint64_t key);
/* Makes room for so many more keys at once. */
void id_map_reserve(struct id_map *map, size_t more);
/* Each id and its key in turn, and then 0. `position` starts at 0. */
uint32_t id_map_next(const struct id_map *map, size_t *position, uint64_t *key);
/* Forgets every key, and keeps the room. */
void id_map_clear(struct id_map *map);
void id_map_free(struct id_map *map);
