/* The store: everything that a run's records have said so far. It copies what it keeps, and others
 * only read its members. Main thread.
 *
 * A table is indexed by id. Where 0 means none, item 0 exists and has no NULL names. Pointers into
 * a table last until the next record; ids and strings last as long as the profile. */
#pragma once

#include "base/id_map.h"
#include "base/interner.h"
#include "profile/store/access_store.h"
#include "profile/store/allocation_store.h"
#include "profile/store/branch_store.h"
#include "profile/store/call_store.h"
#include "profile/store/running_sums.h"
#include "stream/records.h"

#define WAIT_REASON_COUNT (WAIT_GIL + 1)
#define PROFILE_EVENT_LIMIT RESULT_EVENT_LIMIT
#define PROFILE_CPU_LIMIT 65536
#define PROFILE_CODE_LIMIT 65536  /* Instructions kept of one function. */
#define PROFILE_INLINE_LIMIT 1024 /* Functions in one frame. */
#define PROFILE_DEPTH_LIMIT 16384 /* Frames in one stack. */
/* Inlined calls are unfolded in every stack that has their frame. Past the allowance, the mean
 * number of them is limited, or a small file could unfold to any size. */
#define PROFILE_UNFOLDING_ALLOWANCE 1000000
#define PROFILE_MEAN_INLINE_LIMIT 32

/* In a merged result. Offsets in another build of a module would point at the wrong instructions.
 */
#define OFFSET_IN_OTHER_BUILD (UINT64_MAX >> 1)

/* Functions that every profile has, in module 0. */
#define FUNCTION_NO_STACK 1 /* The whole of stack 0. */
#define FUNCTION_EXCLUDED 2 /* What is left of a stack whose modules are all hidden. */

struct event {
    const char *name;
    enum event_unit unit;
    uint32_t precision;
    struct record_event_scale scale;
    struct samples samples;
    struct running_sums *running; /* Read it through profile_sums(). */
};

struct process {
    uint32_t pid;
    uint32_t parent;
    const char *name;
    const char *command;
    uint32_t container; /* In profile->containers; 0 outside one. */
    uint32_t host;      /* In profile->hosts. */
    bool is_root;
    uint64_t start_ns;
    uint64_t end_ns;       /* Of its exit or its exec; 0 until then. */
    const char *how_ended; /* NULL while it runs. */
    enum exit_kind exit_kind;
    uint32_t exit_code;
};

struct thread {
    uint32_t process;
    uint32_t tid;
    const char *name;
    uint64_t start_ns;
    uint64_t end_ns;                  /* 0 while it runs. */
    struct record_thread_state state; /* Its `thread` is 0 until it has been looked at. */
};

struct module {
    enum module_kind kind;
    const char *name;
    const char *path;
    bool has_status;
    struct record_module_status status;
    uint32_t stand_in;      /* The function of its frames that have no name yet. */
    enum language language; /* Of a source module, or of the runtime that a native one holds. */
    const char *runtime;    /* "CPython 3.11.2"; NULL if it holds none. */
};

/* Whether its functions are a language's: a source file, or the generated code of .NET. */
static inline bool profile_module_has_language(const struct module *module)
{
    return module->kind == MODULE_SOURCE || (module->kind == MODULE_ANONYMOUS && module->language);
}

/* Its id is the store's own, not the stream's. */
struct function {
    const char *name;
    const char *parameters;
    uint32_t module;
    uint32_t file;
    uint32_t line;
    bool is_unnamed;
    uint32_t code; /* In profile->codes; 0 until its instructions have arrived. */
};

/* A line of a function. File and line are 0 where they are not known. */
struct source_line {
    uint32_t function;
    uint32_t file;
    uint32_t line;
};

/* One or more of profile->source_lines: the innermost inlined function first, and last the one that
 * holds the machine code. */
struct chain {
    uint32_t first;
    uint32_t count;
};

struct frame {
    uint64_t offset;
    uint32_t module;
    uint32_t first_stack; /* The lowest that has it. */
    uint32_t stack_count;
    uint32_t holder; /* The last function of the chain. */
    struct chain chain;
};

/* A parent's id is below its children's. */
struct stack {
    uint32_t parent;
    uint32_t frame;
    uint16_t depth;
    bool has_language; /* One of its frames lies in a source module. */
    uint8_t unread;    /* The enum stack_end that says why it lacks its language's frames, or 0. */
    uint32_t cut; /* If its root is [truncated], the stack of its outermost real frame; else 0. */
};

struct instruction {
    uint64_t offset;
    uint64_t address;
    uint64_t jump_address;
    uint32_t size;
    const char *bytes; /* In hexadecimal. */
    const char *mnemonic;
    const char *operands;
    const char *target_name;
    struct chain chain;
};

/* To be read through profile_code_of(). */
struct code {
    ARRAY(struct instruction) instructions;
    size_t sorted_count; /* These come first, by offset. */
};

/* A BEGIN mark lasts until its END, and a point until the next point. */
struct mark {
    struct span span; /* Ends at SPAN_OPEN until then. */
    uint32_t name;    /* In profile->mark_names. */
    uint32_t tid;
    bool is_point;
    uint32_t enclosing; /* The mark that its thread had open; 0 for none. */
};

/* What many waits have in common. */
struct wait_site {
    uint32_t thread;
    uint32_t stack;
    enum wait_reason reason;
    uint32_t next; /* Another with the same key in sites_by_thread_and_stack. */
    uint64_t ns;
    uint32_t holder_thread, holder_stack; /* As in struct record_wait. */
    const char *object;                   /* The same pointer for the same text. */
};

/* Of the waits that have a stack, by their time and their number. */
struct wait_stack_totals {
    struct tally all;
    struct tally truncated;
    struct tally unread;
};

struct wait {
    uint64_t time_ns;
    uint64_t duration_ns;
    uint32_t site;
    bool continues;
    bool is_summed;
    uint32_t merged;
};

struct profile {
    uint64_t generation; /* Changes with every record. */
    bool started;
    struct record_run run;
    bool ended;
    struct record_end end;
    const char *incomplete;        /* Why; NULL for a result that is whole so far. */
    struct record_failure failure; /* Its cause is NULL unless collection broke off. */
    uint64_t now_ns;               /* The latest time that any record has told of. */
    size_t averaged_runs;          /* If it is set, selections divide their amounts by it. */
    uint64_t lost_samples;
    uint64_t throttlings;
    uint64_t thread_look_count,
        thread_look_ns; /* The rounds of states, and when the latest ended. */
    struct wait_stack_totals wait_stacks;

    /* Lists, from index 0. */
    ARRAY(struct event) events;
    ARRAY(struct record_fact) facts;
    ARRAY(struct record_verdict) verdicts;
    ARRAY(struct record_notice) notices;     /* A withdrawn one has empty text. */
    ARRAY(struct record_usage) usages;       /* In order of time. */
    ARRAY(struct record_state) states;       /* In order of time. */
    ARRAY(struct record_health) health;      /* In order of time. */
    ARRAY(struct record_resident) residents; /* In order of time. */
    ARRAY(struct span) parts;                /* Of the results that were merged into it. */
    ARRAY(struct wait) waits;
    struct time_index wait_index;
    struct branch_store branches;
    struct access_store accesses;
    struct allocation_store allocations;
    struct call_store calls;
    ARRAY(struct source_line) source_lines;
    ARRAY(uint32_t) renamed_stacks; /* For each new name of a frame in use, its first_stack. */

    /* Tables. */
    ARRAY(struct process) processes;
    ARRAY(struct thread) threads;
    ARRAY(struct module) modules;
    ARRAY(const char *) files;
    ARRAY(struct function) functions;
    ARRAY(struct frame) frames;
    ARRAY(struct stack) stacks;
    ARRAY(struct code) codes;
    ARRAY(struct mark) marks;
    ARRAY(struct wait_site) wait_sites;
    struct interner mark_names;
    struct interner containers;
    struct interner hosts;

    uint64_t function_updates; /* Counts changes to functions that were already there. */
    uint32_t languages;        /* A bit for each that has a runtime or a source module. */
    uint32_t unread_function;  /* "[python frames unread]"; 0 until a stack needs it. */

    /* For the store alone. */
    struct interner texts;
    ARRAY(uint32_t) function_ids; /* By the stream's. */
    struct id_map sites_by_thread_and_stack;
    struct id_map open_marks_by_tid;
    struct id_map keyed;     /* Facts and notices. */
    uint64_t unfolded_count; /* The lengths of the chains of all stacks' frames. */
    struct error refusal;    /* Of the record in hand, if it passes a limit. */
    uint32_t last_point;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
/* False for a record that contradicts the ones before it or passes a limit; the store is then as it
 * was. */
bool profile_apply(struct profile *profile, const struct record *record, struct error *error);
/* The same for samples, more quickly. Those before a bad one are kept. */
bool profile_apply_samples(struct profile *profile, const struct record_sample *samples,
                           size_t count, struct error *error);
/* The stream broke off or went bad. `cause` completes "the result is incomplete: ". */
void profile_mark_incomplete(struct profile *profile, const char *cause);

uint64_t profile_elapsed_ns(const struct profile *profile);
/* Of all the event's samples, with room for every thread and frame. */
const struct running_sums *profile_sums(const struct profile *profile, size_t event);
/* Whether its events are those of enum memory_event. */
bool profile_has_memory(const struct profile *profile);

/* The event whose samples stand behind another's. Only what is allocated has samples of bytes. */
static inline uint32_t profile_sampled_event(const struct profile *profile, uint32_t event)
{
    return profile_has_memory(profile) ? BYTES_ALLOCATED : event;
}

/* The text of a notice, or "". */
const char *profile_notice(const struct profile *profile, const char *key);
/* The value of a fact, or "". */
const char *profile_fact(const struct profile *profile, const char *key);
/* Whether the module, or the line, belongs to the system or a language's runtime rather than to
 * the user: libc, the kernel, a header under /usr/include. */
bool profile_module_is_system(const struct profile *profile, uint32_t module);
bool profile_line_is_system(const struct profile *profile, struct source_line source);
/* "kernel", "native", "python", ... */
const char *profile_language_name(const struct profile *profile, uint32_t function);
/* "python"; "language" if the profile has none or several. */
const char *profile_sole_language_name(const struct profile *profile);

/* With all its instructions in order of offset. */
const struct code *profile_code_of(const struct profile *profile, uint32_t function);
/* The index of the instruction at `offset`, or else of the first one after it. */
size_t code_find(const struct code *code, uint64_t offset);

static inline const struct source_line *profile_chain_lines(const struct profile *profile,
                                                            struct chain chain)
{
    return &profile->source_lines.items[chain.first];
}

/* The function that has the frame's machine code. */
static inline uint32_t profile_holder_of(const struct profile *profile, uint32_t frame)
{
    return profile->frames.items[frame].holder;
}

static inline const struct module *profile_module_of(const struct profile *profile,
                                                     uint32_t function)
{
    return &profile->modules.items[profile->functions.items[function].module];
}
