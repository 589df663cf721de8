/* What is kept of one thread's waits, and the two ways to learn of them: from context switches
 * (switched.c), or without those from looks alone (polled.c). Collector thread. */
#pragma once

#include "analyses/waits/missed.h"
#include "analyses/waits/sleeper.h"

/* What all the waiters of a run share. */
struct watch {
    struct sleepers sleepers;
    struct sink *sink;
    const struct regions *regions;
    uint64_t started_ns;       /* Of watching, or of watching afresh. */
    uint64_t look_interval_ns; /* The mean, for a thread with short waits. */
    uint64_t piece_ns;         /* How long waits are kept before they are recorded. */
    uint64_t queued_ns; /* Of waits that no look found asleep, the time known to be in the queue for
                           a CPU. */
};

struct switched {
    bool is_known;        /* A switch or a look has told whether it waits. */
    uint64_t began_ns;    /* The current wait. */
    bool has_own_stack;   /* That wait got its stack at the switch. */
    uint64_t awake_ns;    /* When a look found that wait over; 0 if none did. */
    struct look look;     /* Still to be matched with a wait, once its switches have come. */
    uint32_t stack;       /* Taken at the switch, for the wait that is about to begin, */
    uint64_t instruction; /* and where that is. */
    struct wait_sums unexplained; /* They have a stack, but no look has found a reason there yet. */
    struct missed missed;
    struct sleeping_places places;
};

struct polled {
    uint64_t looked_ns; /* 0 before the first look. */
    uint64_t began_ns;  /* When its latest wait was first seen. */
    struct thread_usage usage;
    uint64_t ran_ns; /* When its CPU time was last found to have grown. */
    /* The latest look that found it asleep, when the system's counts are exact. 0 for none. */
    uint64_t asleep_ns;
    struct thread_usage asleep_usage;
    /* Waits began and ended between looks. Each such edge weighs half of the gap that it is in. */
    struct wait_sums edges;
    uint64_t held_ns; /* The edges of the tracer's holds, which are not among those. */
    ARRAY(struct wait_place) long_places; /* Where two looks have fallen in one wait. */
    struct wait_amount slept;             /* In those gaps, by the system's counts. */
    struct wait_amount uncounted;         /* The edges that no count covers yet. */
};

struct waiter {
    uint32_t tid;
    uint64_t born_ns;
    uint32_t thread_id; /* 0 until it waits. */
    bool is_waiting;
    bool keeps_time;  /* This wait may lie in a timed call, so it is not summed, however short. */
    bool is_seen;     /* A look has fallen in the current wait. */
    bool is_in_doubt; /* As in that look. */
    struct wait_place place;
    uint64_t again_ns; /* When to look at this wait again, */
    uint64_t pause_ns; /* and how long that is after the latest look. */
    /* The part of the current wait that has not been passed on, and the collected time then. */
    struct wait_amount piece;
    uint64_t piece_collected_ns;
    struct wait_sums sums;
    uint64_t recorded_ns;
    uint64_t restless_ns; /* When it last had a wait that was too short for the usual pace. */
    struct switched switched;
    struct polled polled;
    UT_hash_handle hh;
};

void waiter_begin(struct waiter *waiter, struct watch *watch, struct thread *thread,
                  struct wait_place place, uint64_t time_ns);
/* What there has been of the current wait since the last piece. */
struct wait_amount waiter_take_piece(struct waiter *waiter, const struct watch *watch,
                                     uint64_t time_ns);
/* For a wait that has been seen: follows its holder, or finds what the first look could not. */
void waiter_look_again(struct waiter *waiter, struct watch *watch, struct thread *thread,
                       uint64_t drained_ns);
/* Of the current wait. A long one keeps its time, and a short one joins the sums. */
void waiter_put_piece(struct waiter *waiter, const struct watch *watch, struct wait_amount piece);

/* `thread` may be NULL where it has gone. Settling moves estimated time to the sums: all that began
 * before `overdue_ns`, and more if that can be done well. */
void switched_look(struct waiter *waiter, struct watch *watch, struct thread *thread,
                   uint64_t drained_ns);
void switched_out(struct waiter *waiter, struct watch *watch, struct thread *thread,
                  bool is_preempted, uint64_t time_ns);
void switched_end_wait(struct waiter *waiter, struct watch *watch, const struct thread *thread,
                       uint64_t time_ns);
void switched_settle(struct waiter *waiter, const struct watch *watch, uint64_t overdue_ns);

void polled_look(struct waiter *waiter, struct watch *watch, struct thread *thread);
void polled_end_wait(struct waiter *waiter, const struct watch *watch, uint64_t time_ns);
/* With the thread's final counts. */
void polled_exit(struct waiter *waiter, struct watch *watch, struct thread *thread,
                 struct thread_usage usage, uint64_t time_ns);
void polled_settle(struct waiter *waiter, const struct watch *watch, uint64_t overdue_ns);
