/* A program that we start, suspended, in a job that holds whatever it starts in turn. A zeroed
 * launch has none, which every function accepts. Collector thread. */
#pragma once

#include "base/api_windows.h"
#include "base/loop.h"
#include "target.h"

struct launch {
    uint32_t pid;
    HANDLE process;
    HANDLE job;
    struct cpu_reading earlier; /* Used before this part of a flight recording. */

    /* In the UI, its standard streams are pipes to the output pane. */
    HANDLE input;
    struct launch_output *output;
    bool spares_children; /* At the end. */
};

bool launch_prepare(struct launch *launch, const struct options *options,
                    struct launch_extras extras, struct loop *loop, struct error *error);
/* Adds the processes that are in the job. */
void launch_list(const struct launch *launch, struct attach_list *list);
/* Of all that ever were. */
struct cpu_reading launch_read_cpu(const struct launch *launch);
bool launch_has_exited(const struct launch *launch);
/* These pass a running program from one part of a flight recording to the next. The first returns
 * its id. */
uint32_t launch_let_go(struct launch *launch);
void launch_take_over(struct launch *launch);
/* Ends what still runs. Returns the program's status; 0 if we ended it. */
uint32_t launch_end(struct launch *launch);
void launch_close(struct launch *launch);

void launch_forward_output(struct launch *launch, struct sink *sink);
void launch_send_input(struct launch *launch, struct bytes input, struct sink *sink);
