/* What is being profiled, with the sampler that watches it. One implementation for each operating
 * system. It borrows all that it is opened with. Collector thread. */
#pragma once

#include "base/loop.h"
#include "control/run_plan.h"

struct target;

/* What a launched program gets beyond what the options say. */
struct launch_extras {
    const struct strings *environment; /* NAME=VALUE, added to its own. */
    uint32_t columns;                  /* With `rows`, as in a start request. */
    uint32_t rows;
};

/* The mode that needs least of the system. */
extern const enum mode target_last_resort;

/* Arms the sampler. A program to be launched is not running yet. */
struct target *target_open(const struct run_plan *plan, struct run_output output,
                           struct launch_extras extras, struct loop *loop, struct error *error);
/* Begins the run's clock and its sampling, and lets a launched program start. */
bool target_start(struct target *target, struct error *error);
/* Fills in its name, as in "redis-server (4121)", and the rate. */
void target_describe(const struct target *target, struct record_run *run);
bool target_has_process(struct target *target, uint32_t pid);

/* Records whatever has happened up to now. Returns the run's time at which it next needs a turn,
 * if nothing wakes the loop before. */
uint64_t target_drain(struct target *target);
/* Several times a second, after a drain. */
void target_tick(struct target *target);
/* A rough reading may leave the split between user and kernel time to a later one. */
struct cpu_reading target_read_cpu(struct target *target, bool is_rough);
void target_set_sampling(struct target *target, bool sampling);
/* Stops or continues the processes, as job control does. */
bool target_set_stopped(struct target *target, bool stopped, struct error *error);
bool target_has_ended(const struct target *target);
/* True, with the reason, when sampling cannot go on. */
bool target_has_failed(const struct target *target, struct error *error);

/* Ends sampling and leaves attached processes as they would be without us. A launched program is
 * ended. Returns the status for the END record. */
uint32_t target_finish(struct target *target);
void target_close(struct target *target);

/* These serve a launched program's own terminal, also after the run. */
void target_forward_output(struct target *target);
void target_send_input(struct target *target, struct bytes input);
void target_resize(struct target *target, uint32_t columns, uint32_t rows);
