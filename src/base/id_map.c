#include "base/id_map.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

struct id_map_slot {
    uint64_t key;
    uint32_t id;
    bool used;
};

static size_t home_of(const struct id_map *map, uint64_t key)
{
    return (size_t)XXH3_64bits(&key, sizeof key) & (map->capacity - 1);
}

static inline struct id_map_slot *find(const struct id_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t index = home_of(map, key);
    while (map->slots[index].used && map->slots[index].key != key)
        index = (index + 1) & mask;
    return &map->slots[index];
}

/* Forgotten keys are dropped here, so a map whose keys come and go stays small. */
void id_map_reserve(struct id_map *map, size_t more)
{
    struct id_map fresh = {.capacity = 16};
    for (size_t i = 0; i < map->capacity; i++)
        fresh.count += map->slots[i].id != 0;
    while (fresh.capacity < (fresh.count + more) * 2)
        fresh.capacity *= 2;
    /* A fresh page that is read before it is written is faulted in twice. */
    fresh.slots = memset(memory_resize(NULL, fresh.capacity, sizeof *fresh.slots), 0,
                         fresh.capacity * sizeof *fresh.slots);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].id)
            *find(&fresh, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = fresh;
}

uint32_t id_map_get(const struct id_map *map, uint64_t key)
{
    return map->capacity ? find(map, key)->id : 0;
}

void id_map_prefetch(const struct id_map *map, uint64_t key)
{
    if (map->capacity)
        __builtin_prefetch(&map->slots[home_of(map, key)]);
}

uint32_t *id_map_slot(struct id_map *map, uint64_t key)
{
    if (map->count * 4 >= map->capacity * 3)
        id_map_reserve(map, 0);
    struct id_map_slot *slot = find(map, key);
    if (!slot->used) {
        *slot = (struct id_map_slot){.key = key, .used = true};
        map->count++;
    }
    return &slot->id;
}

uint32_t id_map_next(const struct id_map *map, size_t *position, uint64_t *key)
{
    while (*position < map->capacity) {
        const struct id_map_slot *slot = &map->slots[(*position)++];
        *key = slot->key;
        if (slot->id)
            return slot->id;
    }
    return 0;
}

void id_map_clear(struct id_map *map)
{
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

void id_map_free(struct id_map *map)
{
    free(map->slots);
    *map = (struct id_map){0};
}
