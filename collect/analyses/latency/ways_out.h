/* How a function's calls can end, from its machine code. Any thread. */
#pragma once

#include "control/named_function.h"

/* Starts zeroed. */
struct ways_out {
    ARRAY(uint64_t) returns; /* Addresses, also in the pieces of the function that it jumps to. */
    bool jumps_out;          /* To another function, which returns in its place. */
    bool may_have_others;    /* Than its returns. Exceptions and longjmp do not count. */
};

/* `fd` is the site's module, and `entry` the site's address in a process. */
void ways_out_find(struct ways_out *ways, const struct named_function *function,
                   const struct function_site *site, int fd, uint64_t entry);
