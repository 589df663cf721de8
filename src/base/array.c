#include "base/array.h"

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    *capacity = MAX(MAX(needed, *capacity * 2), 4);
    return memory_resize(items, *capacity, item_size);
}

void *array_splice_items(void *items, size_t *count, size_t *capacity, size_t item_size,
                         size_t index, size_t removed, size_t added)
{
    size_t new_count = *count - removed + added;
    if (!items || new_count > *capacity)
        items = array_grow(items, capacity, new_count, item_size);
    char *gap = (char *)items + index * item_size;
    memmove(gap + added * item_size, gap + removed * item_size,
            (*count - index - removed) * item_size);
    memset(gap, 0, added * item_size);
    *count = new_count;
    return items;
}

void array_sort_items(void *items, size_t count, size_t item_size,
                      int (*compare)(const void *, const void *))
{
    for (size_t i = 1; i < count; i++) {
        const char *item = (char *)items + i * item_size;
        if (compare(item - item_size, item) > 0) {
            qsort(items, count, item_size, compare);
            return;
        }
    }
}
