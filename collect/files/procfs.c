#include "files/procfs.h"

#include "base/os.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <stdarg.h>
#include <time.h>
#include <unistd.h>

#define COMMAND_LIMIT 4096
#define EXITING_FLAG 0x00000004
#define KERNEL_THREAD_FLAG 0x00200000

static bool read_formatted(struct buffer *out, const char *format, va_list arguments)
{
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, format, arguments);
    out->size = 0;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size;
    do {
        uint8_t *end = buffer_reserve(out, 4096);
        size = read(fd, end, out->capacity - out->size);
        out->size += (size_t)MAX(size, 0);
    } while (size > 0);
    int reason = errno;
    close(fd);
    errno = reason;
    return size == 0;
}

bool procfs_read(struct buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool ok = read_formatted(out, format, arguments);
    va_end(arguments);
    return ok;
}

bool procfs_read_number(long *value, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    bool ok = read_formatted(&text, format, arguments);
    va_end(arguments);
    ok = ok && sscanf(buffer_string(&text), "%ld", value) == 1;
    buffer_free(&text);
    return ok;
}

static bool list_numbers(const char *folder, struct id_list *list)
{
    struct strings names = {0};
    bool ok = os_list_folder(folder, &names);
    list->ids.count = 0;
    array_each (name, &names)
        if (**name >= '1' && **name <= '9')
            array_push(&list->ids, (uint32_t)strtoul(*name, NULL, 10));
    strings_free(&names);
    return ok;
}

bool procfs_list_processes(struct id_list *list)
{
    return list_numbers("/proc", list);
}

bool procfs_list_threads(uint32_t pid, struct id_list *list)
{
    char folder[40];
    snprintf(folder, sizeof folder, "/proc/%" PRIu32 "/task", pid);
    return list_numbers(folder, list);
}

bool procfs_parse_stat(const char *text, struct procfs_stat *stat)
{
    /* The name may hold anything, brackets and spaces too. */
    const char *name = strchr(text, '(');
    const char *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name || name_end[1] != ' ' || !name_end[2])
        return false;

    uint64_t fields[53] = {0}; /* Numbered as in proc(5). */
    const char *at = name_end + 3;
    /* The tracer does this for every sample, and strtoull() took a twentieth of its time. None of
     * the fields that are used is negative. */
    for (size_t i = 4; i < COUNT_OF(fields) && *at == ' '; i++)
        for (at += 1 + (at[1] == '-'); *at >= '0' && *at <= '9'; at++)
            fields[i] = fields[i] * 10 + (uint64_t)(*at - '0');
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    *stat = (struct procfs_stat){
        .state = name_end[2],
        .parent_pid = (uint32_t)fields[4],
        .is_kernel_thread = fields[9] & KERNEL_THREAD_FLAG,
        .is_exiting = fields[9] & EXITING_FLAG,
        .fault_count = fields[10] + fields[12],
        .major_fault_count = fields[12],
        .mapped_size = fields[23],
        .resident_size = fields[24] * (uint64_t)getpagesize(),
        .user_ns = fields[14] * tick_ns,
        .kernel_ns = fields[15] * tick_ns,
        .children_user_ns = fields[16] * tick_ns,
        .children_kernel_ns = fields[17] * tick_ns,
        .thread_count = (uint32_t)fields[20],
        .start_ticks = fields[22],
        .first_stack_pointer = fields[28],
        .caught_signals = (uint32_t)fields[34],
        .cpu = (uint32_t)fields[39],
        .exit_status = (int)fields[52],
    };
    memcpy(stat->name, name + 1, MIN((size_t)(name_end - name - 1), sizeof stat->name - 1));
    return true;
}

uint64_t procfs_age_ns(const struct procfs_stat *stat)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    uint64_t now_ns = (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
    return now_ns - MIN(now_ns, stat->start_ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)));
}

bool procfs_read_stat(uint32_t pid, uint32_t tid, struct procfs_stat *stat)
{
    struct buffer text = {0};
    bool ok = tid ? procfs_read(&text, "/proc/%" PRIu32 "/task/%" PRIu32 "/stat", pid, tid)
                  : procfs_read(&text, "/proc/%" PRIu32 "/stat", pid);
    ok = ok && procfs_parse_stat(buffer_string(&text), stat);
    buffer_free(&text);
    return ok;
}

const char *procfs_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; *line; line += *line == '\n') {
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
        line += strcspn(line, "\n");
    }
    return NULL;
}

uint64_t procfs_number(const char *text, const char *key, int base)
{
    const char *field = procfs_field(text, key);
    return field ? strtoull(field, NULL, base) : 0;
}

/* The field's number at `index`, or its last if it has fewer; 0 if it has none. */
static uint32_t field_number(const char *text, const char *key, unsigned index)
{
    const char *at = procfs_field(text, key);
    uint32_t number = 0;
    for (unsigned i = 0; at && i <= index && *at >= '0' && *at <= '9'; i++) {
        char *end;
        number = (uint32_t)strtoul(at, &end, 10);
        at = end + strspn(end, " \t");
    }
    return number;
}

bool procfs_read_status(uint32_t tid, struct procfs_status *status)
{
    struct buffer contents = {0};
    bool ok = procfs_read(&contents, "/proc/%" PRIu32 "/status", tid);
    const char *text = buffer_string(&contents);
    *status = (struct procfs_status){
        .pid = field_number(text, "Tgid", 0),
        .inner_pid = field_number(text, procfs_field(text, "NStgid") ? "NStgid" : "Tgid", UINT_MAX),
        .uid = field_number(text, "Uid", 0),
        .effective_uid = field_number(text, "Uid", 1),
        .tracer_tid = field_number(text, "TracerPid", 0),
        .seccomp_filters = procfs_number(
            text, procfs_field(text, "Seccomp_filters") ? "Seccomp_filters" : "Seccomp", 10),
        .sleep_count = procfs_number(text, "voluntary_ctxt_switches", 10),
        .pending_signals = (procfs_number(text, "SigPnd", 16) | procfs_number(text, "ShdPnd", 16)) &
                           ~procfs_number(text, "SigBlk", 16),
    };
    /* The first process of a namespace ignores all that it can. */
    uint64_t by_default = status->inner_pid == 1 ? ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
                                                 : SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGWINCH) |
                                                       SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGCONT);
    status->ignored_signals =
        procfs_number(text, "SigIgn", 16) | (by_default & ~procfs_number(text, "SigCgt", 16));
    buffer_free(&contents);
    return ok;
}

void procfs_read_command(uint32_t pid, struct buffer *out)
{
    struct buffer packed = {0};
    struct strings words = {0};
    procfs_read(&packed, "/proc/%" PRIu32 "/cmdline", pid);
    packed.size = MIN(packed.size, COMMAND_LIMIT);
    /* A server that writes its status over its arguments leaves one string and padding. */
    while (packed.size && (!packed.data[packed.size - 1] || packed.data[packed.size - 1] == ' '))
        packed.size--;
    strings_unpack(&words, buffer_bytes(&packed));
    out->size = 0;
    if (words.count == 1)
        buffer_append_string(out, words.items[0]);
    else
        strings_join_command(out, &words);
    strings_free(&words);
    buffer_free(&packed);
}

uint32_t procfs_live_thread(uint32_t pid)
{
    struct procfs_stat stat;
    if (!procfs_read_stat(pid, pid, &stat) || stat.state != 'Z')
        return pid;
    struct id_list threads = {0};
    procfs_list_threads(pid, &threads);
    uint32_t tid = threads.ids.count > 1 ? threads.ids.items[1] : pid;
    array_free(&threads.ids);
    return tid;
}

bool procfs_is_gone(uint32_t pid)
{
    return kill((pid_t)pid, 0) != 0 && errno == ESRCH;
}

bool procfs_next_mapping(char **text, struct procfs_mapping *mapping)
{
    for (const char *line; (line = strsep(text, "\n"));) {
        char permissions[5] = "";
        int path_at = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*x:%*x %" SCNu64 " %n",
                   &mapping->start, &mapping->end, permissions, &mapping->file_offset,
                   &mapping->inode, &path_at) == 5) {
            mapping->is_readable = permissions[0] == 'r';
            mapping->is_executable = permissions[2] == 'x';
            mapping->path = line + path_at;
            mapping->device = mapping->inode_generation = 0;
            return true;
        }
    }
    return false;
}

void procfs_user_name(uint32_t uid, char *name, size_t size)
{
    char storage[4096];
    struct passwd entry;
    struct passwd *found = NULL;
    getpwuid_r(uid, &entry, storage, sizeof storage, &found);
    if (found)
        snprintf(name, size, "%s", found->pw_name);
    else
        snprintf(name, size, "%" PRIu32, uid);
}

bool procfs_read_other(uint32_t pid, struct procfs_stat *stat)
{
    return pid != (uint32_t)getpid() && procfs_read_stat(pid, 0, stat) && procfs_is_alive(stat) &&
           !stat->is_kernel_thread;
}
