/* What tells one build of a program from another. */
#pragma once

#include "base/buffer.h"

#define BUILD_ID_LIMIT 64

struct build_id {
    char text[2 * BUILD_ID_LIMIT + 1]; /* Hexadecimal; empty for none. */
};

static inline struct build_id build_id_from_bytes(struct bytes id)
{
    struct build_id result = {0};
    for (size_t i = 0; i < id.size && i < BUILD_ID_LIMIT; i++)
        snprintf(result.text + 2 * i, 3, "%02x", id.data[i]);
    return result;
}
