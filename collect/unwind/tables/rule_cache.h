/* Keeps the rules of a file's call sites between runs. Collector thread. */
#pragma once

#include "unwind/tables/unwind_table.h"

/* Before the first rule is worked out. */
void rule_cache_load(struct unwind_table *table);
/* If enough are new. */
void rule_cache_save(const struct unwind_table *table);
