/* Reading /proc and /sys. A process may be gone at any moment, so every read can fail; the reason
 * is left in errno. Any thread. */
#pragma once

#include "base/array.h"
#include "base/strings.h"

struct id_list {
    ARRAY(uint32_t) ids;
};

/* Replaces the contents of `out` with those of the file at the formatted path. */
bool procfs_read(struct buffer *out, const char *format, ...) PRINTF_LIKE(2);
/* A file that holds one decimal number, such as a sysctl. */
bool procfs_read_number(long *value, const char *format, ...) PRINTF_LIKE(2);
/* These replace the contents of `list`. */
bool procfs_list_processes(struct id_list *list);
bool procfs_list_threads(uint32_t pid, struct id_list *list);

struct procfs_stat {
    char name[64];
    char state;
    uint32_t parent_pid;
    bool is_kernel_thread;
    bool is_exiting;
    uint64_t fault_count, major_fault_count;
    uint64_t mapped_size, resident_size;
    uint64_t user_ns;
    uint64_t kernel_ns;
    uint64_t children_user_ns; /* Of the children that it has waited for. */
    uint64_t children_kernel_ns;
    uint32_t thread_count;
    uint64_t start_ticks;         /* With the pid, tells one process from a later one. */
    uint64_t first_stack_pointer; /* Of the main thread; 0 if we may not know it. */
    uint32_t caught_signals;      /* A bit for each of the first 31, from the lowest. */
    uint32_t cpu;
    int exit_status; /* As from waitpid; of a zombie, and only for those allowed to know. */
};

bool procfs_parse_stat(const char *text, struct procfs_stat *stat);
/* With tid 0, the totals of the whole process. */
bool procfs_read_stat(uint32_t pid, uint32_t tid, struct procfs_stat *stat);

/* How long ago the process started. */
uint64_t procfs_age_ns(const struct procfs_stat *stat);

static inline bool procfs_is_alive(const struct procfs_stat *stat)
{
    return stat->state != 'Z' || stat->thread_count > 1;
}

/* The totals of a live process that is neither the kernel's nor this one. False for any other. */
bool procfs_read_other(uint32_t pid, struct procfs_stat *stat);

struct procfs_status {
    uint32_t pid;       /* The process that the thread belongs to. */
    uint32_t inner_pid; /* In its own PID namespace. */
    uint32_t uid;
    uint32_t effective_uid;
    uint32_t tracer_tid;
    uint64_t seccomp_filters; /* Before Linux 5.9, only whether it has any. */
    uint64_t sleep_count;     /* How often it has given up its CPU. A stop counts too. */
    uint64_t ignored_signals; /* By choice or by default. */
    uint64_t pending_signals; /* And not blocked. */
};

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* What follows "KEY:" and blanks at the start of a line, or NULL. */
const char *procfs_field(const char *text, const char *key);
/* The same as a number; 0 if there is none. */
uint64_t procfs_number(const char *text, const char *key, int base);
bool procfs_read_status(uint32_t tid, struct procfs_status *status);
/* The arguments as a shell command, cut at a few KB. Empty for kernel threads and zombies. */
void procfs_read_command(uint32_t pid, struct buffer *out);

/* A thread through which the process's memory and files can be reached: the leader, unless that has
 * exited while others run on. */
uint32_t procfs_live_thread(uint32_t pid);

struct procfs_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode;
    bool is_readable;
    bool is_executable;
    const char *path; /* As the kernel gives it, " (deleted)" included. Empty when anonymous. */
    /* Only perf gives these; otherwise they are 0. The generation tells the file from a later one
     * with its inode, on the file systems that have one. */
    uint64_t device;
    uint32_t inode_generation;
};

/* Whether no process has the id, not even a zombie. It is far quicker than a look in /proc. */
bool procfs_is_gone(uint32_t pid);

/* Parses the next line of a maps file and advances. Cuts the text into lines as it goes. */
bool procfs_next_mapping(char **text, struct procfs_mapping *mapping);

/* The user's name, or their number. */
void procfs_user_name(uint32_t uid, char *name, size_t size);
