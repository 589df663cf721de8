/* Which modes can work, and for those that cannot, why not and what to do. Plain data. */
#pragma once

#include "base/error.h"
#include "stream/kinds.h"

struct availability {
    bool applies; /* False for a mode that this operating system does not have. */
    bool available;
    struct error why; /* When not available. */
};

struct verdict {
    /* What the options' mode comes to. MODE_AUTO when it cannot work: `refusal` says why. */
    enum mode selected;
    struct error refusal;
    struct availability modes[MODE_COUNT];
    struct availability kernel; /* Sampling time spent in the kernel, in the selected mode. */
};
