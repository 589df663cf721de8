#include "base/interner.h"

#include <uthash.h>

struct interner_entry {
    UT_hash_handle hh;
    uint32_t id;
    char text[];
};

uint32_t interner_find(const struct interner *interner, const char *text)
{
    struct interner_entry *entry;
    HASH_FIND(hh, interner->by_text, text, strlen(text), entry);
    return entry ? entry->id : 0;
}

uint32_t interner_add(struct interner *interner, const char *text, bool *is_new)
{
    uint32_t id = interner_find(interner, text);
    if (is_new)
        *is_new = !id;
    if (id)
        return id;
    size_t length = strlen(text);
    struct interner_entry *entry = memory_allocate(1, sizeof *entry + length + 1);
    memcpy(entry->text, text, length + 1);
    array_push(&interner->by_id, entry);
    entry->id = (uint32_t)interner->by_id.count;
    HASH_ADD_KEYPTR(hh, interner->by_text, entry->text, length, entry);
    return entry->id;
}

const char *interner_text(const struct interner *interner, uint32_t id)
{
    return id ? interner->by_id.items[id - 1]->text : "";
}

const char *interner_keep(struct interner *interner, const char *text)
{
    return interner_text(interner, interner_add(interner, text, NULL));
}

void interner_free(struct interner *interner)
{
    HASH_CLEAR(hh, interner->by_text);
    array_each (entry, &interner->by_id)
        free(*entry);
    array_free(&interner->by_id);
}
