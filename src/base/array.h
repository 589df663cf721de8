/* Growable arrays of any type. A zeroed array is empty and ready; it owns `items` but not what they
 * point to. Growing moves the items. The macros evaluate their array more than once. One thread at
 * a time. */
#pragma once

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

NEVER_NULL void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
/* Opens `added` zeroed slots at `index`, after closing `removed` slots there. */
NEVER_NULL void *array_splice_items(void *items, size_t *count, size_t *capacity, size_t item_size,
                                    size_t index, size_t removed, size_t added);

#define array_reserve(array, needed)                                                               \
    ((array)->items =                                                                              \
         (array)->items && (needed) <= (array)->capacity                                           \
             ? (array)->items                                                                      \
             : array_grow((array)->items, &(array)->capacity, (needed), sizeof *(array)->items))

#define array_push(array, ...)                                                                     \
    do {                                                                                           \
        array_reserve(array, (array)->count + 1);                                                  \
        (array)->items[(array)->count] = (__VA_ARGS__);                                            \
        (array)->count++;                                                                          \
    } while (0)

#define array_splice(array, index, removed, added)                                                 \
    ((array)->items = array_splice_items((array)->items, &(array)->count, &(array)->capacity,      \
                                         sizeof *(array)->items, (index), (removed), (added)))

/* Appends zeroed items until there are at least `wanted`. */
#define array_extend(array, wanted)                                                                \
    ((void)((wanted) > (array)->count &&                                                           \
            array_splice(array, (array)->count, 0, (wanted) - (array)->count)))

/* Gives a copy of an array's struct items of its own. */
#define array_detach(array)                                                                        \
    ((array)->items = memory_copy((array)->items, (array)->count * sizeof *(array)->items),        \
     (void)((array)->capacity = (array)->count))

#define array_last(array) (&(array)->items[(array)->count - 1])

/* `item` points at each item in turn. The array must not grow meanwhile. */
#define array_each(item, array)                                                                    \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         (item) && (item) < (array)->items + (array)->count; (item)++)

/* The same for a table of uthash's, from which nothing may be removed meanwhile. */
#define hash_each(item, table) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                    \
    for (__typeof__(*(table)) *item = (table); (item); (item) = (item)->hh.next)

/* Items that are in order already cost one pass. */
void array_sort_items(void *items, size_t count, size_t item_size,
                      int (*compare)(const void *, const void *));

#define array_sort(array, compare)                                                                 \
    array_sort_items((array)->items, (array)->count, sizeof *(array)->items, (compare))

/* By halving: how many of the first `count` items meet the condition, which is about `item`. They
 * must all come before those that do not. */
#define count_leading(item, items, count, ...)                                                     \
    ({                                                                                             \
        size_t low_ = 0;                                                                           \
        for (size_t high_ = (count); low_ < high_;) {                                              \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                       \
            __typeof__(&*(items)) item = &(items)[middle_];                                        \
            if (__VA_ARGS__)                                                                       \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

#define array_free(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

/* For comparison functions: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
