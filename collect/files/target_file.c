#include "files/target_file.h"

#include "base/memory.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINK_LIMIT 40
#define DEPTH_LIMIT 128
#define HOLLOW_SIZE (256 * 1024 * 1024)
#define HOLLOW_RATIO 16
#define STAT_BLOCK_SIZE 512

/* The kernel's RESOLVE_IN_ROOT is refused by old kernels and by containers' seccomp filters, and
 * checks permissions as us; so the path is walked by hand. */
struct walk {
    struct target_view view;
    int steps[DEPTH_LIMIT]; /* O_PATH descriptors, from the root down. */
    size_t depth;
    int links;
    struct stat status; /* Of the last step. */
};

static bool refuse(int reason)
{
    errno = reason;
    return false;
}

static bool is_open_to_target(const struct walk *walk, mode_t permission)
{
    return geteuid() != 0 || walk->view.uid == 0 || walk->status.st_uid == walk->view.uid ||
           walk->status.st_mode & permission;
}

static void climb_to(struct walk *walk, size_t depth)
{
    while (walk->depth > depth)
        close(walk->steps[--walk->depth]);
}

static bool walk_path(struct walk *walk, const char *path);

static bool follow_link(struct walk *walk)
{
    if (++walk->links > LINK_LIMIT)
        return refuse(ELOOP);
    char path[PATH_MAX] = {0};
    if (readlinkat(walk->steps[walk->depth - 1], "", path, sizeof path - 1) < 0)
        return false;
    climb_to(walk, *path == '/' ? 1 : walk->depth - 1);
    return walk_path(walk, path);
}

static bool step(struct walk *walk, const char *name)
{
    if (strcmp(name, ".") == 0)
        return true;
    if (strcmp(name, "..") == 0) {
        climb_to(walk, MAX(walk->depth - 1, 1));
        return true;
    }
    if (walk->depth == DEPTH_LIMIT)
        return refuse(ENAMETOOLONG);
    int fd = openat(walk->steps[walk->depth - 1], name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return false;
    walk->steps[walk->depth++] = fd;
    if (fstat(fd, &walk->status) != 0)
        return false;
    if (S_ISLNK(walk->status.st_mode))
        return follow_link(walk);
    return is_open_to_target(walk, S_ISDIR(walk->status.st_mode) ? S_IXOTH : S_IROTH) ||
           refuse(EACCES);
}

static bool walk_path(struct walk *walk, const char *path)
{
    char *copy = memory_copy_string(path), *rest;
    bool arrived = true;
    for (char *name = strtok_r(copy, "/", &rest); name && arrived;
         name = strtok_r(NULL, "/", &rest))
        arrived = step(walk, name);
    free(copy);
    return arrived;
}

/* Some file systems count no blocks at all, so a hole must be found too. */
bool file_is_hollow(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || status.st_size < HOLLOW_SIZE ||
        status.st_blocks >= status.st_size / HOLLOW_RATIO / STAT_BLOCK_SIZE)
        return false;
    off_t hole = lseek(fd, 0, SEEK_HOLE);
    lseek(fd, 0, SEEK_SET);
    return hole >= 0 && hole < status.st_size;
}

/* Merely opening a device or a FIFO can block or act, so the type is checked first. */
static int reopen_if_regular(int path_fd)
{
    struct stat status;
    if (fstat(path_fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", path_fd);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && file_is_hollow(fd)) {
        file_close(&fd);
        errno = EFBIG;
    }
    return fd;
}

int target_file_locate(struct target_view view, const char *path)
{
    struct walk walk = {.view = view, .depth = 1};
    bool is_own = view.root_fd < 0 && view.uid == 0;
    walk.steps[0] = view.root_fd >= 0 ? file_copy_descriptor(view.root_fd)
                                      : open(is_own ? path : "/", O_PATH | O_CLOEXEC);
    if (walk.steps[0] < 0)
        return -1;
    char folder[PATH_MAX];
    bool arrived = is_own || view.root_fd >= 0 || *path == '/' ||
                   (getcwd(folder, sizeof folder) && walk_path(&walk, folder));
    arrived = arrived && (is_own || walk_path(&walk, path));
    int fd = arrived ? walk.steps[--walk.depth] : -1;
    int reason = errno;
    climb_to(&walk, 0);
    errno = reason;
    return fd;
}

int target_file_open(struct target_view view, const char *path)
{
    int located = target_file_locate(view, path);
    int fd = located < 0 ? -1 : reopen_if_regular(located);
    int reason = errno;
    file_close(&located);
    errno = reason;
    return fd;
}

bool file_is_limit(int reason)
{
    return reason == EMFILE || reason == ENFILE;
}

size_t file_descriptors_left(int open_fd)
{
    struct rlimit limit;
    int lowest = file_copy_descriptor(open_fd);
    if (lowest < 0)
        return 0;
    close(lowest);
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur - MIN(limit.rlim_cur, (rlim_t)lowest);
}

int file_copy_descriptor(int fd)
{
    return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

struct file_identity file_identity_of(const struct stat *status)
{
    return (struct file_identity){status->st_dev, status->st_ino,
                                  (uint64_t)status->st_ctim.tv_sec * NS_PER_S +
                                      (uint64_t)status->st_ctim.tv_nsec};
}

struct file_version file_version_of(int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return (struct file_version){0};
    return (struct file_version){(uint64_t)status.st_size,
                                 (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
                                     (uint64_t)status.st_mtim.tv_nsec};
}

bool file_read_at(int fd, void *data, size_t size, uint64_t position)
{
    return pread(fd, data, size, (off_t)position) == (ssize_t)size;
}
