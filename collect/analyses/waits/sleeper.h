/* One look at a thread: whether it sleeps, where and why. It is not woken. Collector thread. */
#pragma once

#include "analyses/waits/frame_depth.h"
#include "analyses/waits/holders.h"
#include "analyses/waits/objects.h"
#include "analyses/waits/woken.h"
#include "linux/sampling/capture.h"

/* Starts zeroed but for the capture. */
struct sleepers {
    struct capture *capture;
    bool has_warned;
    unsigned vain_rereads; /* Of the maps, for an address that was in none. */
    struct buffer stack;
    struct bytes reading; /* The frames of a language that go with it. Borrowed. */
    struct frame_depths depths;
    struct holders holders;
    struct wait_objects objects;
    struct {
        uint32_t tid, stack;
        uint64_t time_ns;
    } holder_look; /* The latest, which serves all who wait for that thread. */
    struct target_memory memory;
    /* One more than the reason that was last seen. */
    struct id_map reasons_by_stack, reasons_by_instruction;
};

struct look {
    bool is_asleep;
    bool is_held;        /* By a tracer, which has stopped it for a moment. */
    bool may_end_itself; /* Its wait for a lock has a time limit. */
    bool is_in_doubt;    /* A later look may find another reason. */
    struct wait_place place;
    uint64_t instruction; /* Its address, if all waits there have one reason. Else 0. */
    uint64_t from_ns;     /* 0 for no look. */
    uint64_t call_ns;     /* When its system call had been read, */
    uint64_t to_ns;       /* and its stack too. */
    struct return_slots returns;
};

struct look sleepers_look(struct sleepers *sleepers, struct thread *thread, bool wants_stack);
/* A thread that woke meanwhile may have changed its stack under the copy. Such a look is to be
 * believed only if this is true. */
bool sleepers_have_seen(const struct sleepers *sleepers, struct wait_place place);
/* Keeps the reason of a look that has proved sound, for waits there that no look falls in. */
void sleepers_learn(struct sleepers *sleepers, const struct thread *thread,
                    const struct look *look);
/* WAIT_UNPLACED where nothing has been learnt. `instruction` may be 0. */
enum wait_reason sleepers_recall(const struct sleepers *sleepers, const struct thread *thread,
                                 uint32_t stack, uint64_t instruction);
void sleepers_free(struct sleepers *sleepers);
