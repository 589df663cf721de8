#include "base/interner.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* A text whose key is taken by another has the next one. Returns that of `text`, or a free one. */
static uint64_t find_key(const struct interner *interner, const char *text, uint32_t *id)
{
    uint64_t key = XXH3_64bits(text, strlen(text));
    while ((*id = id_map_get(&interner->by_hash, key)) &&
           strcmp(interner->by_id.items[*id - 1], text) != 0)
        key++;
    return key;
}

uint32_t interner_find(const struct interner *interner, const char *text)
{
    uint32_t id;
    find_key(interner, text, &id);
    return id;
}

uint32_t interner_add(struct interner *interner, const char *text, bool *is_new)
{
    uint32_t id;
    uint64_t key = find_key(interner, text, &id);
    if (is_new)
        *is_new = !id;
    if (id)
        return id;
    array_push(&interner->by_id, memory_copy_string(text));
    return *id_map_slot(&interner->by_hash, key) = (uint32_t)interner->by_id.count;
}

const char *interner_text(const struct interner *interner, uint32_t id)
{
    return id ? interner->by_id.items[id - 1] : "";
}

const char *interner_keep(struct interner *interner, const char *text)
{
    return interner_text(interner, interner_add(interner, text, NULL));
}

void interner_free(struct interner *interner)
{
    id_map_free(&interner->by_hash);
    array_each (entry, &interner->by_id)
        free(*entry);
    array_free(&interner->by_id);
}
