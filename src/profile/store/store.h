/* What the files that fill the store share. Each function takes one type of record, and gives
 * false, having changed nothing, if it contradicts the records before it or passes a limit. Main
 * thread. */
#pragma once

#include "base/units.h"
#include "profile/store/profile.h"

/* Whether `id` is in a table, and is not its item 0. */
#define STORE_HAS(table, id) ((id) && (id) < (table).count)
/* Whether `id` is that, or the next to be defined. */
#define STORE_TAKES(table, id) ((id) && (id) <= (table).count)

/* A copy that lasts as long as the profile. */
const char *store_text(struct profile *profile, const char *text);
/* Whether `count` is within the limit. If not, the limit becomes the cause of the refusal. */
bool store_within(struct profile *profile, uint64_t count, uint64_t limit, const char *unit);

/* Moves the profile's clock up to a record's time. False for a time past the limit. */
static inline bool store_time(struct profile *profile, uint64_t time_ns)
{
    if (time_ns >= NS_PER_DAY &&
        !store_within(profile, time_ns / NS_PER_DAY + 1, SAMPLE_TIME_LIMIT_NS / NS_PER_DAY, "days"))
        return false;
    profile->now_ns = MAX(profile->now_ns, time_ns);
    return true;
}

void store_start_code(struct profile *profile);
bool store_module(struct profile *profile, const struct record *record);
bool store_module_status(struct profile *profile, const struct record *record);
bool store_runtime(struct profile *profile, const struct record *record);
bool store_frame(struct profile *profile, const struct record *record);
bool store_stack(struct profile *profile, const struct record *record);
bool store_stack_frame(struct profile *profile, const struct record *record);
bool store_source_file(struct profile *profile, const struct record *record);
bool store_function(struct profile *profile, const struct record *record);
bool store_location(struct profile *profile, const struct record *record);
bool store_instruction(struct profile *profile, const struct record *record);
/* The same from the store's own form, whose strings are borrowed and whose chain is not used. */
bool store_copy_instruction(struct profile *profile, uint32_t stream_function,
                            struct instruction instruction, struct bytes chain);
/* It replaces an instruction that covers its offset, and is dropped past the limit. */
void code_add(struct code *code, struct instruction instruction);

void store_add_language(struct profile *profile, enum language language);
/* The function of the root of a stack that lacks its language's frames. */
uint32_t store_unread_function(struct profile *profile);

void store_start_activity(struct profile *profile);
bool store_process(struct profile *profile, const struct record *record);
bool store_process_exit(struct profile *profile, const struct record *record);
bool store_thread(struct profile *profile, const struct record *record);
bool store_thread_exit(struct profile *profile, const struct record *record);
bool store_sample(struct profile *profile, const struct record *record);
bool store_wait(struct profile *profile, const struct record *record);
bool store_thread_state(struct profile *profile, const struct record *record);
bool store_health(struct profile *profile, const struct record *record);
bool store_branches(struct profile *profile, const struct record *record);
bool store_mark(struct profile *profile, const struct record *record);
bool store_memory_access(struct profile *profile, const struct record *record);
bool store_call(struct profile *profile, const struct record *record);
/* Makes a call of a mark that has been closed, or never will be. */
void store_range(struct profile *profile, const struct mark *mark);
/* For a new thread. */
void store_ranges_of_thread(struct profile *profile, uint32_t thread);
bool store_resident(struct profile *profile, const struct record *record);
bool store_allocation(struct profile *profile, const struct record *record);
bool store_free(struct profile *profile, const struct record *record);
