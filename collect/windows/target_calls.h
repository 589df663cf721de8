/* The named pipes at which hotview.h calls. A caller writes one message, and being disconnected
 * tells it that the message has taken effect. Collector thread. */
#pragma once

#include "base/array.h"
#include "base/loop.h"

/* Starts zeroed. */
struct target_calls {
    ARRAY(struct pipe_end *) ends;
    struct pipe_end *current;
};

/* `name` is what follows \\.\pipe\ . */
void target_calls_listen(struct target_calls *calls, const char *name, struct loop *loop);
/* The oldest message, or NULL. It is valid until it is answered, which it must be. */
const char *target_calls_next(struct target_calls *calls);
void target_calls_answer(struct target_calls *calls);
void target_calls_close(struct target_calls *calls);
