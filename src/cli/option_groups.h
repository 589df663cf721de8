/* The order in which the help and the manuals list options. Pure. */
#pragma once

#include "base/array.h"
#include "stream/option_table.h"

struct listed_option {
    const char *title; /* Of the group that starts with it; or NULL. */
    const struct option_spec *spec;
};

typedef ARRAY(struct listed_option) listed_options;

/* A short table stays as it is, without titles. The caller frees the list. */
listed_options option_groups_list(const struct option_spec *table);
