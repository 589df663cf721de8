/* How each reason for waiting looks, wherever it is shown. Pure. */
#pragma once

#include "stream/kinds.h"

struct wait_look {
    int ink;
    const char *glyph;  /* In a strip. */
    const char *letter; /* Instead, where there are no colours or only ASCII. */
};

struct wait_look wait_look_of(enum wait_reason reason);
