/* Opens files whose names come from a target, which may be hostile while we are root. Only regular
 * files are opened, links never lead out of the target's root, and we lend it no privilege. Any
 * thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct target_view {
    int root_fd;  /* -1 for our own root. */
    uint32_t uid; /* As root, we open only what this user owns or everybody may read. */
};

/* For paths that the user gave us. */
#define OWN_VIEW ((struct target_view){-1, 0})

/* A descriptor for reading, or -1 with the reason in errno: EINVAL for what is not a regular file,
 * EFBIG for a hollow one. A relative path starts at the target's root, or in our own root at our
 * working folder. */
int target_file_open(struct target_view view, const char *path);
/* The same for a file of any kind, with O_PATH. */
int target_file_locate(struct target_view view, const char *path);

/* Whether it is huge and nearly all holes. Such a file costs its maker nothing, and could keep us
 * reading for hours. */
bool file_is_hollow(int fd);

/* As the limit on open files nears, the least useful are done without first. So many descriptors
 * are left free by the files of modules that nobody maps, by debug info, and by any module. The
 * last ones are for files that are open only for a moment, such as those in /proc. */
#define FILES_SPARED_BY_IDLE 40
#define FILES_SPARED_BY_LINES 20
#define FILES_SPARED_BY_NAMES 8

#define FILES_RAN_OUT "the limit on open files (ulimit -n) was reached"
#define FILES_REMEDY "Raise the hard limit for this shell: sudo prlimit --pid $$ --nofile=1048576"

/* Whether an errno says that descriptors have run out. */
bool file_is_limit(int reason);
/* How far the lowest free descriptor is from the limit. `open_fd` is any that is open. */
size_t file_descriptors_left(int open_fd);

/* These accept and pass on -1. file_close() leaves that behind. */
int file_copy_descriptor(int fd);
void file_close(int *fd);
/* False unless all of it was read. */
bool file_read_at(int fd, void *data, size_t size, uint64_t position);

/* Tells a file from one that has taken over its inode, and from itself once it has been changed. */
struct file_identity {
    uint64_t device;
    uint64_t inode;
    uint64_t changed_unix_ns;
};

struct stat;
struct file_identity file_identity_of(const struct stat *status);

static inline bool file_is_same(struct file_identity a, struct file_identity b)
{
    return a.device == b.device && a.inode == b.inode && a.changed_unix_ns == b.changed_unix_ns;
}

/* Tells whether an open file has been written to. */
struct file_version {
    uint64_t size;
    uint64_t modified_unix_ns;
};

struct file_version file_version_of(int fd);

static inline bool file_has_changed(int fd, struct file_version since)
{
    struct file_version now = file_version_of(fd);
    return now.size != since.size || now.modified_unix_ns != since.modified_unix_ns;
}

/* From here on, the pages that someone cuts off a mapped file read as zeros on this thread. Call it
 * before each piece of work, since the front end may have taken over SIGBUS meanwhile. */
void mapping_guard_arm(void);
