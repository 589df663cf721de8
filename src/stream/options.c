#include "stream/options.h"

#include "base/array.h"
#include "base/units.h"

#define AT(member) offsetof(struct options, member)

#define ONE_TRIGGER_REMEDY                                                                         \
    "For several places, call hotview_resume() and hotview_pause() of hotview.h."

const char *const mode_names[] = {"auto", "hardware", "user", "timer", "ptrace", "suspend", NULL};
static const char *const analyses[] = {"hotspots",      "threading", "microarchitecture",
                                       "memory-access", "triage",    "memory",
                                       "latency",       NULL};
const char *const memory_method_names[] = {"auto", "allocations", "page-faults", NULL};
const char *const frames_names[] = {"mixed", "language", "native", "all", NULL};

const struct option_spec options_table[] = {
    {"output", 'o', OPTION_TEXT, AT(output), "FILE",
     "save it here, not as hotview-001.hv; flame.svg exports it, and - is the standard output",
     NULL},
    {"duration", 'd', OPTION_DURATION, AT(duration_ns), "SECONDS",
     "collect for this long: 10, 1.5, 500ms, 2m", NULL},
    {"data-limit", 0, OPTION_SIZE, AT(data_limit), "SIZE",
     "stop when the result is this large (2G)", NULL},
    {"keep-last", 0, OPTION_DURATION, AT(keep_last_ns), "SECONDS", "keep only so much of the end",
     NULL},
    {"save-when", 0, OPTION_LIST, AT(save_when), "RULE",
     "save a snapshot at 'cpu>150%', 'rss>2G', 'latency>50ms' or 'stalled>2s'", NULL},
    {"save-interval", 0, OPTION_DURATION, AT(save_interval_ns), "SECONDS",
     "save by a rule at most this often", NULL},
    {"save-count", 0, OPTION_COUNT, AT(save_count), "N",
     "save by a rule at most so many times (10)", NULL},
    {"push", 0, OPTION_TEXT, AT(push), "URL", "send profiles to Pyroscope while it runs", NULL,
     "Choose one store."},
    {"every", 0, OPTION_DURATION, AT(every_ns), "SECONDS", "push a profile this often (15s)", NULL},
    {"label", 0, OPTION_LIST, AT(labels), "NAME=VALUE", "add this label to what is pushed", NULL},
    {"push-auth-file", 0, OPTION_TEXT, AT(push_auth_file), "FILE",
     "read USER:PASSWORD or a token from this file", NULL},
    {"rate", 'F', OPTION_RATE, AT(rate_hz), "HZ", "samples a second (997; 199 with ptrace)", NULL},
    {"events", 'e', OPTION_COMMAS, AT(events), "EVENT,...",
     "sample these events: cycles, page-faults, r1a8, ...", NULL},
    {"mode", 0, OPTION_CHOICE, AT(mode), "MODE", "auto, hardware, user, timer, ptrace or suspend",
     mode_names},
    {"analysis", 0, OPTION_CHOICE, AT(analysis), "KIND",
     "hotspots, threading, triage, memory, latency, microarchitecture or memory-access", analyses},
    {"function", 0, OPTION_LIST, AT(functions), "NAME",
     "with latency: time the calls of this function", NULL},
    {"memory-method", 0, OPTION_CHOICE, AT(memory_method), "HOW",
     "with memory: auto, allocations or page-faults", memory_method_names},
    {"branches", 0, OPTION_FLAG, AT(branches), NULL, "sample the CPU's branch records too", NULL},
    {"no-stacks", 0, OPTION_FLAG, AT(no_stacks), NULL, "record no callers", NULL},
    {"stack-size", 0, OPTION_SIZE, AT(stack_size), "SIZE",
     "always copy this much of a stack, up to 64K", NULL},
    {"lbr-stacks", 0, OPTION_FLAG, AT(lbr_stacks), NULL,
     "complete stacks from Intel's record of calls", NULL},
    {"no-children", 0, OPTION_FLAG, AT(no_children), NULL, "leave child processes out", NULL},
    {"cwd", 0, OPTION_TEXT, AT(cwd), "DIR", "the launched program's working folder", NULL},
    {"paused", 0, OPTION_FLAG, AT(paused), NULL, "start with collection paused", NULL},
    {"resume-after", 0, OPTION_DURATION, AT(resume_after_ns), "SECONDS",
     "start paused, and resume after this long", NULL},
    {"resume-at", 0, OPTION_TEXT, AT(resume_at), "FUNCTION",
     "start paused, and resume whenever this function is entered", NULL, ONE_TRIGGER_REMEDY},
    {"pause-at", 0, OPTION_TEXT, AT(pause_at), "FUNCTION",
     "pause whenever this function is entered", NULL, ONE_TRIGGER_REMEDY},
    {"until-return", 0, OPTION_FLAG, AT(until_return), NULL,
     "with --resume-at: only that call, in its thread", NULL},
    {"hold", 0, OPTION_FLAG, AT(hold), NULL, "launch stopped, before the first instruction", NULL},
    {"continue", 0, OPTION_FLAG, AT(continue_target), NULL,
     "let a stopped target go once sampling is armed", NULL},
    {"control", 0, OPTION_TEXT, AT(control), "fifo:CTL[,ACK]", "obey perf's control protocol", NULL,
     "Name both FIFOs in one: --control fifo:CTL,ACK"},
    {"no-itt", 0, OPTION_FLAG, AT(no_itt), NULL, "ignore a launched program's ITT calls", NULL},
    OPTION_FOR_FRAMES(struct options),
    {"symbol-dir", 0, OPTION_LIST, AT(symbol_dirs), "DIR", "also look for debug info here", NULL},
    {"source-dir", 0, OPTION_LIST, AT(source_dirs), "DIR|OLD=NEW", "where the source has moved to",
     NULL},
    {"debuginfod", 0, OPTION_FLAG, AT(debuginfod), NULL,
     "download debug info from $DEBUGINFOD_URLS", NULL},
    {"dotnet-names", 0, OPTION_FLAG, AT(dotnet_names), NULL,
     "ask .NET processes to write their methods' names", NULL},
    {"symbol-server", 0, OPTION_TEXT, AT(symbol_server), "URL",
     "on Windows, download PDBs from here", NULL, "Choose one server."},
    {"check-unwinding", 0, OPTION_FLAG, AT(check_unwinding), NULL,
     "unwind twice, and fail if libunwind disagrees", NULL},
    OPTIONS_FOR_REMOTE,
    OPTIONS_FOR_ATTACHING,
    {"suspect", 0, OPTION_FLAG, AT(suspect), NULL, "attach to the process that triage would pick",
     NULL},
    {"all", 'a', OPTION_FLAG, AT(whole_system), NULL, "profile the whole system, as root", NULL},
    {0},
};

/* The launched command is no flag, but travels like a repeated one, empty arguments included. */
static const char command_key[] = "--";

static int count_attachments(const struct options *options)
{
    return (options->attach != NULL) + (options->service != NULL) + (options->cgroup != NULL) +
           (options->container != NULL) + options->suspect;
}

enum target_kind options_target_kind(const struct options *options)
{
    if (options->whole_system)
        return TARGET_SYSTEM;
    return count_attachments(options) ? TARGET_ATTACH : TARGET_LAUNCH;
}

static int count_targets(const struct options *options)
{
    return (options->command.count > 0) + count_attachments(options) + options->whole_system;
}

bool options_has_target(const struct options *options)
{
    return count_targets(options) > 0;
}

uint32_t options_rate_hz(const struct options *options, enum mode mode)
{
    if (options->rate_hz)
        return (uint32_t)options->rate_hz;
    return mode == MODE_PTRACE || mode == MODE_SUSPEND ? DEFAULT_PTRACE_RATE_HZ
                                                       : DEFAULT_PERF_RATE_HZ;
}

const char *options_analysis_name(enum analysis analysis)
{
    return analysis < ANALYSIS_COUNT ? analyses[analysis] : "unknown";
}

const char *options_counter_user(const struct options *options)
{
    static const char *const users[ANALYSIS_COUNT] = {
        [ANALYSIS_MICROARCHITECTURE] = "the microarchitecture analysis",
        [ANALYSIS_MEMORY_ACCESS] = "the memory-access analysis",
    };
    if (users[options->analysis])
        return users[options->analysis];
    return options->branches ? "--branches" : options->lbr_stacks ? "--lbr-stacks" : NULL;
}

void options_list_hosts(const struct options *options, struct strings *hosts)
{
    struct strings given = {0};
    strings_split(&given, options->host ? options->host : "", ",");
    array_each (host, &given)
        if (hosts->count <= HOST_LIMIT)
            strings_add_once(hosts, *host);
    strings_free(&given);
}

bool options_validate(const struct options *options, struct error *error)
{
    bool launches = options_target_kind(options) == TARGET_LAUNCH;
    bool is_memory = options->analysis == ANALYSIS_MEMORY, has_odd_host = false;
    struct strings hosts = {0};
    options_list_hosts(options, &hosts);
    array_each (host, &hosts)
        has_odd_host |= **host == '-' || strpbrk(*host, " \t\r\n");
    const struct {
        bool applies;
        const char *cause;
        const char *remedy;
    } conflicts[] = {
        {count_targets(options) > 1, "there is more than one target",
         "Give one of -- COMMAND, -p PID and -a. To attach for a fixed time, use -d SECONDS."},
        {options->tree && !options->attach, "--tree applies only with -p", "Leave it out."},
        {options->tree && options->no_children, "--tree and --no-children undo each other",
         "Leave out one."},
        {options->rate_hz > HIGHEST_RATE_HZ, "-F: the highest rate is 100000 Hz",
         "A few thousand is plenty: -F 4999"},
        {options->stack_size && options->stack_size < SMALLEST_STACK_SIZE,
         "--stack-size: the least is 512 bytes", "For kilobytes, add K: --stack-size 8K"},
        {options->stack_size > LARGEST_STACK_SIZE, "--stack-size: perf_event copies at most 64 KB",
         "To copy all of each stack: --mode ptrace"},
        {options->stack_size &&
             (options->no_stacks || options->mode == MODE_PTRACE || options->mode == MODE_SUSPEND),
         "--stack-size applies only to the stacks of the hardware and timer modes",
         "Leave it out."},
        {options->lbr_stacks && options->branches,
         "the CPU can record branches or calls, but not both", "Leave out --lbr-stacks."},
        {options->lbr_stacks && options->no_stacks, "--lbr-stacks and --no-stacks undo each other",
         "Leave out one."},
        {options->memory_method && !is_memory,
         "--memory-method applies only to the memory analysis", "Add --analysis memory."},
        {options->memory_method == METHOD_ALLOCATIONS && !launches,
         "only a launched program's allocations can be followed",
         "Give its command after --, or leave out --memory-method."},
        {is_memory && options->whole_system, "the memory analysis needs a program to watch",
         "Use -p PID, --service UNIT or -- COMMAND."},
        {is_memory && (options->events || options->branches || options->lbr_stacks ||
                       options->rate_hz || options->no_stacks),
         "the memory analysis chooses its own samples, and needs their stacks",
         "Leave out -e, -F, --no-stacks, --branches and --lbr-stacks."},
        {options->functions.count && options->analysis != ANALYSIS_LATENCY,
         "--function applies only to the latency analysis", "Add --analysis latency."},
        {options->functions.count && options->whole_system, "--function needs a program to watch",
         "Use -p PID or -- COMMAND."},
        {options->functions.count && (options->resume_at || options->pause_at),
         "--function needs all the breakpoints, which leaves none for --resume-at or --pause-at",
         "Use --paused or --resume-after instead."},
        {options->until_return && (!options->resume_at || options->pause_at),
         "--until-return goes with --resume-at, and takes the place of --pause-at",
         "Give: --resume-at FUNCTION --until-return"},
        {!options->keep_last_ns &&
             (options->save_when.count || options->save_interval_ns || options->save_count),
         "--save-when and its limits apply only to the flight recorder", "Add --keep-last 60s."},
        {options->keep_last_ns > NS_PER_DAY, "--keep-last: the longest is a day",
         "A minute is usual: --keep-last 60s"},
        {options->keep_last_ns && options->keep_last_ns < 100 * NS_PER_MS,
         "--keep-last: the shortest is 100ms", "A minute is usual: --keep-last 60s"},
        {options->keep_last_ns && options->host,
         "--keep-last and --push would end with the ssh link",
         "Start it on the server, under nohup or systemd."},
        {options->keep_last_ns && (is_memory || options->analysis == ANALYSIS_TRIAGE),
         "--keep-last and --push cannot cut the memory analysis or triage, which need the whole "
         "run",
         "Use the hotspots, threading or latency analysis."},
        {options->keep_last_ns &&
             (options->resume_at || options->pause_at || options->resume_after_ns || options->hold),
         "--keep-last and --push do not go with triggers, --resume-after or --hold",
         "Use --paused, and: hotview ctl FILE resume"},
        {options->cwd && !launches, "--cwd applies only to a launched command", "Leave it out."},
        {options->hold && !launches, "--hold applies only to a launched command",
         "To stop a running process first: kill -STOP PID"},
        {has_odd_host, "--host takes a name alone",
         "Give ssh its options like this: --ssh 'ssh -p 2222'"},
        {hosts.count > HOST_LIMIT, "--host takes at most 100 servers",
         "For a fleet, run hotview on each with --push."},
        {options->host && !hosts.count, "--host needs a server's name",
         "Give one, or several between commas."},
        {options_has_several_hosts(options) &&
             (options->events || options->mode == MODE_HARDWARE || options_counter_user(options) ||
              is_memory || options->analysis == ANALYSIS_TRIAGE),
         "several hosts are compared by time, in the hotspots, threading or latency analysis",
         "For anything else, name one host."},
        {!options->push && (options->every_ns || options->labels.count || options->push_auth_file),
         "--every, --label and --push-auth-file apply only with --push", "Add --push URL."},
        {options->push && options->events, "--push sends CPU time, and no other event",
         "Leave out -e."},
        {options->every_ns &&
             (options->every_ns < 100 * NS_PER_MS || options->every_ns > 60 * NS_PER_S),
         "--every goes from 100ms to 60s", "The usual is 15s."},
        {options->sudo && !options->host, "--sudo applies only with --host",
         "On this machine: sudo hotview ..."},
        {options->hold && options->continue_target, "--hold and --continue undo each other",
         "Leave both out: sampling is always armed before a launched program starts."},
        {options->events && options->mode == MODE_PTRACE, "ptrace mode cannot sample events",
         "Leave out -e or --mode ptrace."},
        {options->whole_system && (options->resume_at || options->pause_at),
         "--resume-at and --pause-at need a program to watch", "Use -p PID or -- COMMAND."},
        {options->resume_at && options->pause_at &&
             strcmp(options->resume_at, options->pause_at) == 0,
         "--resume-at and --pause-at name the same function",
         "To see only the time inside it, record without them, then: hotview report --within "
         "FUNCTION"},
    };
    strings_free(&hosts);
    for (size_t i = 0; i < COUNT_OF(conflicts); i++) {
        if (conflicts[i].applies) {
            error_fill(error, ERROR_USAGE, "%s", conflicts[i].cause);
            return error_remedy(error, "%s", conflicts[i].remedy);
        }
    }
    return true;
}

char *options_ssh_destination(const char *host)
{
    const char *colon = strchr(host, ':');
    bool has_port = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
    return memory_format("%s%s", has_port ? "ssh://" : "", host);
}

void options_command_line(struct buffer *out, const struct options *options)
{
    struct strings words = {0};
    strings_add(&words, "hotview");
    struct options shown = *options;
    if (!options->host)
        shown.ssh = shown.agent = shown.agent_dir = NULL;
    option_table_arguments(options_table, &shown, &words);
    if (options->command.count)
        strings_add(&words, "--");
    array_each (word, &options->command)
        strings_add(&words, *word);
    strings_join_command(out, &words);
    strings_free(&words);
}

static void pack_pairs(struct buffer *out, const char *key, const struct strings *values)
{
    array_each (value, values) {
        buffer_append(out, key, strlen(key) + 1);
        buffer_append(out, *value, strlen(*value) + 1);
    }
}

void options_pack(struct buffer *out, const struct options *options)
{
    for (const struct option_spec *spec = options_table; spec->name; spec++) {
        struct strings values = {0};
        option_get(spec, options, &values);
        pack_pairs(out, spec->name, &values);
        strings_free(&values);
    }
    pack_pairs(out, command_key, &options->command);
}

bool options_unpack(struct options *options, struct bytes packed, struct error *error)
{
    struct strings words = {0};
    strings_unpack(&words, packed);
    bool ok = true;
    for (size_t i = 0; ok && i + 1 < words.count; i += 2) {
        const struct option_spec *spec = option_find(options_table, words.items[i]);
        if (strcmp(words.items[i], command_key) == 0)
            strings_add(&options->command, words.items[i + 1]);
        else if (spec)
            ok = option_set(spec, options, words.items[i + 1], error);
        else
            ok = error_usage(error, "this hotview has no option --%s", words.items[i]);
    }
    strings_free(&words);
    return ok;
}

void options_copy(struct options *copy, const struct options *options)
{
    struct buffer packed = {0};
    struct error unused;
    options_pack(&packed, options);
    *copy = (struct options){0};
    options_unpack(copy, buffer_bytes(&packed), &unused);
    buffer_free(&packed);
}

void options_free(struct options *options)
{
    option_table_reset(options_table, options);
    strings_free(&options->command);
}
