/* What to collect and how. One table serves the flags, the configure form, the start command and
 * the help. A zeroed struct holds the defaults; it owns its strings. */
#pragma once

#include "stream/kinds.h"
#include "stream/option_table.h"

#include <string.h>

#define DEFAULT_PERF_RATE_HZ 997
#define DEFAULT_PTRACE_RATE_HZ 199
/* While an interpreter's frames have to be read from the target at each sample. */
#define DEFAULT_RUNTIME_RATE_HZ 101
#define HIGHEST_RATE_HZ 100000
#define SMALLEST_STACK_SIZE 512
#define LARGEST_STACK_SIZE (64 * 1024)
#define HOST_LIMIT 100
#define DEFAULT_DATA_LIMIT (UINT64_C(2) << 30)

/* What shows of a stack that has the frames of a language such as Python. */
enum frames {
    FRAMES_MIXED, /* All but the runtime's own native ones. */
    FRAMES_LANGUAGE,
    FRAMES_NATIVE,
    FRAMES_ALL,
    FRAMES_COUNT,
};

extern const char *const frames_names[], *const mode_names[], *const memory_method_names[];

/* The entry for --frames, in a table whose settings have that member. */
#define OPTION_FOR_FRAMES(type)                                                                    \
    {                                                                                              \
        "frames", 0, OPTION_CHOICE, offsetof(type, frames), "WHICH",                               \
            "show these frames: mixed, language (such as Python), native or all", frames_names     \
    }

/* For reading another tool's recording. */
struct import_settings {
    struct strings symbol_dirs; /* Borrowed. Its programs are also looked for there. */
    bool skips_code;            /* Nobody will look at the assembly. */
    bool is_hurried; /* A second thread may help, though that takes more CPU time in all. */
};

struct options {
    /* The target: exactly one of these. */
    struct strings command;
    char *attach; /* PIDs or process names, between commas. */
    bool whole_system;
    char *service, *cgroup, *container;
    bool suspect; /* Whichever of the machine's processes looks the most ill. */

    bool tree; /* With `attach`: the children that exist already, too. */
    char *output;
    uint64_t duration_ns;
    uint64_t data_limit;
    uint64_t keep_last_ns;
    struct strings save_when;
    uint64_t save_interval_ns, save_count;
    char *push, *push_auth_file;
    uint64_t every_ns;
    struct strings labels;
    uint64_t rate_hz;
    char *events;
    bool branches;
    bool no_stacks;
    bool lbr_stacks;
    uint64_t stack_size; /* 0 to fit it to the target. */
    char *cwd;
    enum mode mode;
    enum analysis analysis;
    enum memory_method memory_method;
    struct strings functions; /* To time. */
    bool no_children;

    bool paused;
    uint64_t resume_after_ns;
    char *resume_at;
    char *pause_at;
    bool until_return;
    bool hold;
    bool continue_target;
    char *control;
    bool no_itt;

    struct strings symbol_dirs;
    struct strings source_dirs;
    bool debuginfod;
    bool dotnet_names;
    char *symbol_server;
    bool check_unwinding;
    enum frames frames; /* Only for what is shown: every frame is recorded. */

    /* How the front end reaches the engine, which has no use for them. */
    char *host;
    char *ssh;
    char *agent;
    char *agent_dir;
    bool sudo;
};

extern const struct option_spec options_table[];

// clang-format off
/* The entries that name running processes, in a table whose settings begin with a struct options. */
#define OPTIONS_FOR_ATTACHING \
    {"pid", 'p', OPTION_COMMAS, offsetof(struct options, attach), "PID,...|NAME", "attach to running processes"}, \
    {"tree", 0, OPTION_FLAG, offsetof(struct options, tree), NULL, "with -p, also the children that exist already"}, \
    {"service", 0, OPTION_TEXT, offsetof(struct options, service), "UNIT", "attach to a systemd unit"}, \
    {"cgroup", 0, OPTION_TEXT, offsetof(struct options, cgroup), "PATH", "attach to a control group"}, \
    {"container", 0, OPTION_TEXT, offsetof(struct options, container), "NAME|ID", "attach to a container"}

/* The entries for reaching a server, in such a table too. */
#define OPTIONS_FOR_REMOTE \
    {"host", 0, OPTION_COMMAS, offsetof(struct options, host), "[USER@]HOST", "do it on this server, or these, over ssh"}, \
    {"ssh", 0, OPTION_TEXT, offsetof(struct options, ssh), "COMMAND", "connect with this: 'ssh -i KEY -J JUMP'"}, \
    {"agent", 0, OPTION_TEXT, offsetof(struct options, agent), "FILE", "the static hotview to send to the server"}, \
    {"agent-dir", 0, OPTION_TEXT, offsetof(struct options, agent_dir), "DIR", "where the server keeps that copy (~/.cache)"}, \
    {"sudo", 0, OPTION_FLAG, offsetof(struct options, sudo), NULL, "be root on the server, through sudo -n"}
// clang-format on

enum target_kind options_target_kind(const struct options *options);
bool options_has_target(const struct options *options);
static inline bool analysis_has_waits(enum analysis analysis)
{
    return analysis == ANALYSIS_THREADING || analysis == ANALYSIS_TRIAGE ||
           analysis == ANALYSIS_LATENCY;
}
/* The rate that applies in a mode. */
uint32_t options_rate_hz(const struct options *options, enum mode mode);
/* As --analysis spells it; "unknown" for a newer value. */
const char *options_analysis_name(enum analysis analysis);
/* What was asked for that only hardware mode can do, as the subject of a sentence; or NULL. */
const char *options_counter_user(const struct options *options);
/* Refuses settings that contradict each other, as a usage error. Having no target is allowed. */
bool options_validate(const struct options *options, struct error *error);
/* Adds each of --host's once. */
void options_list_hosts(const struct options *options, struct strings *hosts);
static inline bool options_has_several_hosts(const struct options *options)
{
    return options->host && strchr(options->host, ',');
}
/* For --host: ssh itself takes a port after the name only in a URL. The caller frees it. */
char *options_ssh_destination(const char *host);
/* Appends the equivalent command, ready for a shell. */
void options_command_line(struct buffer *out, const struct options *options);

/* For commands and remembered settings. Unpacking adds to `options`. */
void options_pack(struct buffer *out, const struct options *options);
bool options_unpack(struct options *options, struct bytes packed, struct error *error);
/* `copy` must hold nothing. */
void options_copy(struct options *copy, const struct options *options);
void options_free(struct options *options);
