/* Everything that the engine and the front end say to each other; docs/format.md specifies it.
 *
 * Strings and bytes in a record are borrowed. NULL is encoded as "", and a decoded string is never
 * NULL. Times are nanoseconds since the run began. Ids of each kind count up from 1 (events from
 * 0), are defined before they are used, and 0 means none. Types and fields are only ever added,
 * each at the end. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "stream/kinds.h"

enum record_type {
    /* Kept in the result. */
    RECORD_RUN = 1,
    RECORD_FACT,
    RECORD_VERDICT,
    RECORD_EVENT,
    RECORD_EVENT_SCALE,
    RECORD_PROCESS,
    RECORD_PROCESS_EXIT,
    RECORD_THREAD,
    RECORD_THREAD_EXIT,
    RECORD_MODULE,
    RECORD_MODULE_STATUS,
    RECORD_FRAME,
    RECORD_STACK,
    RECORD_SAMPLE,
    RECORD_SOURCE_FILE,
    RECORD_FUNCTION,
    RECORD_LOCATION,
    RECORD_USAGE,
    RECORD_STATE,
    RECORD_LOSS,
    RECORD_MARK,
    RECORD_NOTICE,
    RECORD_FAILURE,
    RECORD_END,
    RECORD_WAIT,
    RECORD_INSTRUCTION,
    RECORD_STACK_FRAME, /* Its struct is record_stack, without a parent. */
    RECORD_RUNTIME,
    RECORD_BRANCHES,
    RECORD_MEMORY_ACCESS,
    RECORD_THREAD_STATE,
    RECORD_HEALTH,
    RECORD_RESIDENT,
    RECORD_ALLOCATION,
    RECORD_FREE,
    RECORD_CALL,
    /* A stream's reader turns these two back into samples. */
    RECORD_SAMPLE_TABLE, /* data */
    RECORD_SAMPLE_RUN,   /* run_length */

    /* Sent to the front end only. */
    RECORD_PROBE_BEGIN = 64,
    RECORD_PROBE_END,
    RECORD_LISTED_PROCESS,
    RECORD_LIST_END,
    RECORD_OUTPUT,
    RECORD_PROGRESS,
    RECORD_SAVING,
    RECORD_COMPLETIONS,
    RECORD_LISTED_EVENT,
    RECORD_EVENT_LIST_END, /* failure: why the vendor's names are missing; empty if they are not */
    RECORD_HANDED_OVER,    /* request: the PIDs as text, and launched_pid */

    /* Over ssh only. They go no further than the feed. */
    RECORD_RENEWED = 88,
    RECORD_HEARTBEAT, /* received, in both directions */
    RECORD_STDOUT,    /* data, from a launched program that has no terminal */
    RECORD_STDERR,
    RECORD_STDIN_TAKEN,
    RECORD_CONTROL_ANSWER, /* text; empty for a stop, whose answer is the END */
    RECORD_CLOCK, /* received: the agent's monotonic clock. Sent to the agent, it asks for that. */

    /* Commands to the engine. */
    COMMAND_PROBE = 96, /* request; answered by facts and verdicts, between PROBE_BEGIN and _END */
    COMMAND_LIST_PROCESSES, /* answered by LISTED_PROCESS records and LIST_END */
    COMMAND_START, /* request; answered by RUN, or by FAILURE, after which it may be retried */
    COMMAND_PAUSE,
    COMMAND_RESUME,
    COMMAND_CONTINUE_TARGET,
    COMMAND_STOP_TARGET,
    COMMAND_MARK,           /* text */
    COMMAND_STOP,           /* A second one gives up on the lines that are still being looked up. */
    COMMAND_INPUT,          /* data, for the launched program's terminal */
    COMMAND_RESIZE,         /* request: columns and rows alone */
    COMMAND_COMPLETE,       /* request; answered by COMPLETIONS */
    COMMAND_FETCH_CODE,     /* fetch_code; answered by INSTRUCTION records */
    COMMAND_CANCEL_SYMBOLS, /* Gives up on downloads and debug info that are still outstanding. */
    COMMAND_LIST_EVENTS,    /* answered by LISTED_EVENT records and EVENT_LIST_END */
    COMMAND_ASK_FOR_NAMES,  /* From now on, as with --dotnet-names. */
    COMMAND_LOOK_AT_THREADS, /* answered by a round of THREAD_STATE records */

    /* Over ssh only. */
    COMMAND_RENEW = 124, /* Replaces the engine with a new one; answered by RENEWED. */
    COMMAND_STDIN,       /* data; answered by STDIN_TAKEN. Empty data ends the input. */
    COMMAND_CONTROL,     /* text, from `hotview ctl`; answered by CONTROL_ANSWER */

    RECORD_TYPE_LIMIT,
};

struct record_run {
    const char *version;
    uint64_t started_unix_ns;
    const char *host;
    uint32_t cpu_count;
    enum mode mode;
    enum mode requested_mode;
    enum analysis analysis;
    uint32_t rate_hz;
    bool has_stacks;
    bool has_kernel; /* Whether time in the kernel is sampled. */
    enum target_kind target_kind;
    const char *target;   /* Short, for a header: "redis-server (4121)". */
    const char *command;  /* The hotview command that would repeat the run. */
    uint64_t duration_ns; /* The limit on collected time; 0 for none. */
    /* For a part of a flight recording: its --keep-last, and when the part before it started. */
    uint64_t keep_ns, follows_unix_ns;
    uint64_t started_monotonic_ns; /* Time 0, on the clock of its own machine. */
};

/* One line about the machine or the target. */
struct record_fact {
    const char *key; /* Stable, in snake_case. "machine" is the whole machine in one line. */
    const char *section;
    const char *label;
    const char *value;
};

/* Whether one mode can work for the target. MODE_AUTO stands for sampling the kernel. */
struct record_verdict {
    enum mode mode;
    bool available;
    bool selected;
    const char *cause;
    const char *remedy;
};

#define RESULT_EVENT_LIMIT 32 /* In one result. */

/* Event 0 is the one shown by default. */
struct record_event {
    uint32_t id;
    const char *name;
    enum event_unit unit;
    uint32_t precision; /* perf's precise_ip. */
};

/* Replaces the event's previous scale. */
struct record_event_scale {
    uint32_t event;
    /* For cycles: `weight` of them, as sampled, took `cpu_ns`. Both 0 for other units. */
    uint64_t weight;
    uint64_t cpu_ns;
    /* When the event had to share a counter, running is below enabled, and counts are to be
     * multiplied by enabled / running. */
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* An exec starts a new process, with the same pid. Repeating an id updates the names. */
struct record_process {
    uint32_t id;
    uint64_t time_ns;
    uint32_t pid;
    uint32_t parent; /* A process id. */
    const char *name;
    const char *command;
    const char *container; /* Empty outside one. */
    bool is_root;          /* Launched or attached to, rather than followed. */
    const char *host;      /* Empty for that of the run. */
};

struct record_process_exit {
    uint32_t process;
    uint64_t time_ns;
    enum exit_kind kind;
    uint32_t code;
    const char *how; /* "exited with status 3", "was killed by SIGSEGV", "ended". */
};

/* Repeating an id renames the thread. */
struct record_thread {
    uint32_t id;
    uint64_t time_ns;
    uint32_t process;
    uint32_t tid;
    const char *name;
};

struct record_thread_exit {
    uint32_t thread;
    uint64_t time_ns;
};

struct record_module {
    uint32_t id;
    enum module_kind kind;
    const char *name; /* "libc.so.6", "[kernel]", "[vdso]", "[jit]", "[unknown]", "[truncated]". */
    const char *path;
    enum language language; /* Native but for a source module. */
};

/* The module holds the interpreter or virtual machine of a language, whose frames are read. */
struct record_runtime {
    uint32_t module;
    enum language language;
    const char *name; /* "CPython 3.11.2" */
};

/* What naming found. Replaces the module's previous status. */
struct record_module_status {
    uint32_t module;
    enum architecture architecture;
    const char *build_id; /* Hexadecimal. */
    enum symbol_level symbols;
    bool has_lines;
    bool has_unwind_data;
    const char *debug_path;
    uint64_t modified_unix_ns;
    const char *problem; /* Why names or lines are missing or doubtful; empty if they are not. */
    const char *remedy;
    bool has_code_bias;
    uint64_t code_bias; /* A frame's offset plus this is its address as the linker numbers it. */
};

/* A caller's offset lies inside its call instruction, not after it. */
struct record_frame {
    uint32_t id;
    uint32_t module;
    uint64_t offset;
};

/* `frame` is the innermost. A root has parent 0. */
struct record_stack {
    uint32_t id;
    uint32_t parent;
    uint32_t frame;
};

struct record_sample {
    uint64_t time_ns;
    uint32_t thread;
    uint32_t cpu;
    uint32_t stack;
    uint32_t event;
    uint64_t weight; /* In the event's unit. */
};

struct record_source_file {
    uint32_t id;
    const char *path;
};

/* One row of a profile. A function's clones, and its inlined copies in the module, share an id.
 * Repeating an id updates it. */
struct record_function {
    uint32_t id;
    uint32_t module;
    const char *name; /* Qualified and demangled, without parameters or return type. */
    uint32_t file;
    uint32_t line;
    bool is_unnamed;        /* The name is made up: "module+0x1a2b0". */
    const char *parameters; /* "(int, char const*) const", to tell overloads apart. May be empty. */
};

/* Names a frame, replacing any earlier location: functions come first, lines and inlines later. */
struct record_location {
    uint32_t frame;
    /* Varints, three for each function: function, source file, line. The innermost inlined
     * function is first and the one that holds the machine code is last. */
    struct bytes chain;
};

/* The operating system's count, several times a second. Each is a total since the run began. */
struct record_usage {
    uint64_t time_ns;
    uint64_t cpu_ns; /* Also while paused. */
    uint64_t collected_cpu_ns;
    uint64_t collected_kernel_ns; /* The part of collected_cpu_ns spent in the kernel. */
};

/* Holds from its time until the next one. The first has time 0. */
struct record_state {
    uint64_t time_ns;
    enum run_phase phase;
    bool target_stopped;
};

struct record_loss {
    uint64_t time_ns;
    enum loss_kind kind;
    uint64_t count;
};

struct record_mark {
    uint64_t time_ns;
    enum mark_kind kind;
    uint32_t tid; /* 0 when made from outside the target. */
    const char *name;
};

/* Something that the user should know. It replaces a notice with the same key; one with empty text
 * withdraws it. */
struct record_notice {
    const char *key;
    const char *text;
    const char *remedy;
    bool is_warning; /* It makes the profile less trustworthy. */
};

#define NOTICE_CHILDREN "children" /* The key of the one that --tree cures. */
#define NOTICE_SUSPECT "suspect"   /* And of the one that says why --suspect chose the target. */
#define NOTICE_DOTNET_NAMES                                                                        \
    "dotnet-names" /* The key of the one that COMMAND_ASK_FOR_NAMES cures. */

struct record_failure {
    enum error_kind kind;
    const char *cause;
    const char *remedy;
};

#define END_STATUS_USAGE 2

/* The last record of a complete result. */
struct record_end {
    uint64_t time_ns; /* When collection ended. */
    enum end_reason reason;
    /* What `record` exits with: a launched program's status as a shell gives it, and 0 if we ended
     * it. In place of 0, END_STATUS_USAGE if a trigger's function was never found. */
    uint32_t status;
};

/* A thread was off the CPU. A long wait arrives in pieces, as it goes on. */
struct record_wait {
    uint64_t time_ns; /* Its start. */
    uint64_t duration_ns;
    uint32_t thread;
    uint32_t stack; /* 0 when it could not be had. */
    enum wait_reason reason;
    bool continues;  /* A later piece of the thread's previous wait. */
    uint32_t merged; /* How many more short waits, which followed, are in its duration. */
    uint32_t holder_thread, holder_stack; /* Who had what it waited for, and where; or 0. */
    const char *object; /* The lock, the file or the peer that it waited for; may be empty. */
    bool is_summed;     /* Its time is only near those of the waits that it stands for. */
};

/* How an object begins if it is a connection that the process has made, or one that it has
 * accepted. Of the others, a file's begins with a slash. */
#define OBJECT_PEER "peer "
#define OBJECT_CLIENT "client "

/* Where a thread is at one moment. It holds until the next for that thread. A round of them has
 * only the threads that have changed, and ends with one for thread 0. */
struct record_thread_state {
    uint64_t time_ns;
    uint32_t thread;
    uint32_t stack; /* For one that runs, that of its latest sample; 0 if it has none. */
    bool is_running;
    enum wait_reason reason;
    uint64_t asleep_ns; /* For how long it has not run, at least. */
    uint32_t holder_thread;
    bool
        is_stuck; /* It waits with no time limit, and for the same holder as in the round before. */
    const char *object;
};

/* What the system says of the target and its surroundings, about once a second. Counts are totals
 * since the run began. A limit is its control group's, or 0. */
struct record_health {
    uint64_t time_ns;
    uint64_t queued_ns; /* For which its threads were ready and lacked a CPU. */
    uint32_t cpu_limit_permille;
    uint64_t periods, throttled_periods, throttled_ns;
    uint64_t machine_busy_ns, machine_stolen_ns;
    const char *rival; /* The busiest other process, as "xz (4121)"; may be empty. */
    uint64_t rival_ns;
    uint64_t own_size; /* Its processes' memory that is no file's, resident or swapped. */
    uint64_t memory_limit, group_size; /* Without a limit, these two are the machine's. */
    bool is_memory_limited;
    uint64_t major_faults, read_size, written_size;
    uint64_t age_ns; /* Of its oldest process; 0 if it is not known. */
};

/* The memory of the target's processes, added up. It holds until the next. */
struct record_resident {
    uint64_t time_ns;
    uint64_t heap_size; /* All that is neither a file's nor shared, and so the stacks too. */
    uint64_t file_size, shared_size, swapped_size;
    uint64_t limit; /* Its control group's; 0 for none. */
};

#define FACT_MEMORY_METHOD "memory_method"   /* As --memory-method spells it, or "none". */
#define NOTICE_MEMORY_METHOD "memory-method" /* Why that was chosen, and what it cannot tell. */
#define NOTICE_HEAP_WALK "heap-walk"

/* A sampled block, mapping or page. They are numbered from 1, as they come. */
struct record_allocation {
    uint64_t time_ns;
    uint32_t thread;
    uint32_t stack;
    uint64_t size;
    uint64_t weight; /* The bytes that it stands for. */
};

struct record_free {
    uint64_t time_ns;
    uint32_t allocation;
    uint64_t weight; /* Of the part that is freed; 0 for all that is left. */
};

#define CALL_WEIGHT_OF_ONE 1000
#define NOTICE_TIMING "timing" /* The key of the one that says why not every call is timed. */
#define NOTICE_TRAP "trap"

/* A call of a timed function, written when it ends. */
struct record_call {
    uint64_t time_ns; /* Its start. */
    uint64_t span_ns;
    uint64_t trap_ns; /* The part of that which breakpoints took. */
    uint32_t thread;
    const char *name;
    uint32_t weight; /* The calls that it stands for, times CALL_WEIGHT_OF_ONE. */
    bool is_nested;  /* In another call of the function. */
    bool is_unseen;  /* Its end was not seen, and the span goes to when it was given up. */
};

/* A function's instructions arrive together, in address order, once for each range of code. */
struct record_instruction {
    uint32_t function; /* The one that holds the machine code. Offsets are in its module. */
    uint64_t offset;   /* As in frames. */
    uint64_t address;  /* As the linker numbers it. */
    struct bytes code;
    const char *mnemonic; /* Empty for bytes that could not be decoded. */
    const char *operands;
    uint64_t jump_address;   /* The target of a direct jump; 0 otherwise. */
    const char *target_name; /* The function that is called or jumped to, where known. */
    struct bytes chain;      /* As in a location. */
};

enum branch_fact {
    BRANCH_MISPREDICTED = 1,
    BRANCH_PREDICTED = 2, /* With neither, the CPU does not say. */
    BRANCH_FOLLOWS = 4,   /* Straight code ran from the target of the branch before it. */
};

#define BRANCH_CYCLES_SHIFT 3

/* The CPU's record of the branches that it took last before a sample. */
struct record_branches {
    uint64_t time_ns; /* These four are the sample's. */
    uint32_t thread;
    uint32_t stack;
    uint32_t event;
    /* Varints, three for each branch, the oldest first: the frame of its instruction, that of its
     * target, and its facts. Above those are the cycles since the branch before; 0 if not known. */
    struct bytes list;
};

#define ACCESS_LATENCY_LIMIT (UINT32_C(1) << 20)
#define NOTICE_MEMORY_ACCESS "memory-access" /* The key of a note on what is not sampled. */

/* A sampled load or store. It follows the sample whose time, thread and stack it repeats. */
struct record_memory_access {
    uint64_t time_ns;
    uint32_t thread;
    uint32_t stack;
    uint64_t period;  /* The accesses that it stands for. */
    uint64_t address; /* Virtual; 0 where the CPU gave none. */
    uint32_t latency_cycles;
    enum memory_level level;
    uint32_t flags; /* Of enum access_flag. */
};

struct record_listed_process {
    uint32_t pid;
    uint32_t cpu_permille; /* Of one CPU, since the previous list. */
    const char *user;
    const char *state; /* "running", "sleeping", "stopped", ... */
    const char *name;
    const char *command;
    bool is_own; /* The user's own process. */
    uint32_t parent_pid;
    const char *service; /* Or its container; may be empty, like the next. */
    const char *runtime; /* By the name of its program: "python". */
    uint64_t resident_size;
    uint64_t disk_size_per_s; /* Read and written. 0 for one that is closed to us. */
    bool is_in_container;
};

/* A name that -e takes. */
struct record_listed_event {
    const char *name;
    const char *kind; /* "generic", "software", "vendor" or "sysfs". */
    const char *description;
    const char *code; /* A vendor's event in raw notation; otherwise empty. */
};

/* Background work on names. `pending` 0 means that there is none. */
struct record_progress {
    uint64_t pending;
    const char *activity; /* "reading lines of cc1plus" */
};

struct record_request {
    struct bytes options; /* From options_pack(). */
    /* The size of a terminal to give a launched program; with 0 it shares our standard streams. */
    uint32_t columns;
    uint32_t rows;
    const char *text; /* COMPLETE: the part of a function's name typed so far. */
    /* START of a later part of a flight recording. The program is one that an earlier part
     * launched. */
    uint64_t follows_unix_ns;
    uint32_t launched_pid;
};

struct record_fetch_code {
    uint32_t frame; /* Any frame in the function. */
};

struct record {
    enum record_type type;
    union {
        struct record_run run;
        struct record_fact fact;
        struct record_verdict verdict;
        struct record_event event;
        struct record_event_scale event_scale;
        struct record_process process;
        struct record_process_exit process_exit;
        struct record_thread thread;
        struct record_thread_exit thread_exit;
        struct record_module module;
        struct record_module_status module_status;
        struct record_runtime runtime;
        struct record_frame frame;
        struct record_stack stack;
        struct record_sample sample;
        struct record_source_file source_file;
        struct record_function function;
        struct record_location location;
        struct record_usage usage;
        struct record_state state;
        struct record_loss loss;
        struct record_mark mark;
        struct record_notice notice;
        struct record_failure failure;
        struct record_end end;
        struct record_wait wait;
        struct record_thread_state thread_state;
        struct record_health health;
        struct record_resident resident;
        struct record_allocation allocation;
        struct record_free freed;
        struct record_call call;
        struct record_instruction instruction;
        struct record_branches branches;
        struct record_memory_access memory_access;
        struct record_listed_process listed_process;
        struct record_listed_event listed_event;
        struct record_progress progress;
        struct record_request request;
        struct record_fetch_code fetch_code;
        uint64_t received;   /* HEARTBEAT: how much of the other side's stream has been read. */
        uint64_t run_length; /* SAMPLE_RUN: how many of the table's samples come here. */
        struct bytes data;   /* OUTPUT, INPUT; COMPLETIONS, as packed strings. */
        const char *text;    /* MARK; SAVING, the path of the result file. */
    };
};

/* RECORD(MARK, mark, .name = "x") is a pointer to a temporary record. */
#define RECORD(name, member, ...) (&(struct record){.type = RECORD_##name, .member = {__VA_ARGS__}})
