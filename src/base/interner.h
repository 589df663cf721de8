/* Gives each distinct string a dense id, from 1 up. It owns its copies, which never move. A zeroed
 * interner is empty and ready. One thread at a time. */
#pragma once

#include "base/array.h"
#include "base/id_map.h"

#include <stdbool.h>
#include <stdint.h>

struct interner {
    struct id_map by_hash;
    ARRAY(char *) by_id;
};

/* `is_new` may be NULL. */
uint32_t interner_add(struct interner *interner, const char *text, bool *is_new);
/* Adds it, and returns the interner's copy. */
const char *interner_keep(struct interner *interner, const char *text);
/* 0 when absent. */
uint32_t interner_find(const struct interner *interner, const char *text);
/* The empty string for id 0. */
const char *interner_text(const struct interner *interner, uint32_t id);
void interner_free(struct interner *interner);
