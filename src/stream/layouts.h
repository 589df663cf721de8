/* Which fields each record has on the wire, in order. For the codec and its tests. The table is
 * constant, so any thread may read it. */
#pragma once

#include "stream/records.h"

enum field_kind {
    FIELD_END,
    FIELD_NOTHING, /* Marks a known type that has no fields. */
    FIELD_BOOL,
    FIELD_U32,
    FIELD_U64,
    FIELD_STRING,
    FIELD_BYTES,
};

struct field {
    uint8_t kind;
    uint8_t offset; /* In struct record. */
};

/* Ends with FIELD_END. NULL for a type that this version does not know. */
const struct field *layout_of(uint64_t type);
