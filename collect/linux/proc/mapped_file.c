#include "linux/proc/mapped_file.h"

#include "base/text.h"
#include "base/units.h"
#include "files/elf_layout.h"
#include "files/target_file.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#define REBUILT_SIZE_LIMIT (512 * 1024 * 1024)
#define SEARCHED_DESCRIPTOR_LIMIT 1024

static const char deleted[] = " (deleted)";

char *mapped_file_plain_path(const char *path)
{
    return memory_copy(path, strlen(path) - (text_ends_with(path, deleted) ? strlen(deleted) : 0));
}

bool mapped_file_is_at(const char *path, struct file_identity identity)
{
    struct stat status;
    return stat(path, &status) == 0 && file_is_same(file_identity_of(&status), identity);
}

int mapped_file_open_again(const char *path, struct file_identity identity)
{
    struct stat status;
    int located = open(path, O_PATH | O_CLOEXEC);
    bool is_same = located >= 0 && fstat(located, &status) == 0 &&
                   file_is_same(file_identity_of(&status), identity);
    int fd = is_same ? mapped_file_open(located) : -1;
    file_close(&located);
    return fd;
}

/* A program that is built again mostly gets the inode of the one that was just deleted. */
static bool is_later_generation(int located, const struct procfs_mapping *mapping)
{
    int fd = mapping->inode_generation ? mapped_file_open(located) : -1;
    long generation = 0;
    bool is_later = fd >= 0 && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
                    (uint32_t)generation != mapping->inode_generation;
    file_close(&fd);
    return is_later;
}

struct locating {
    const struct procfs_mapping *mapping;
    struct stat *status;
    int fd;
    bool met_limit;
};

/* Takes the path. */
static void try_path(struct locating *locating, char *path)
{
    if (locating->fd < 0) {
        struct stat *status = locating->status;
        locating->fd = open(path, O_PATH | O_CLOEXEC);
        locating->met_limit |= locating->fd < 0 && file_is_limit(errno);
        /* An overlay may put its layer in the high bits of the number. */
        if (locating->fd >= 0 && (fstat(locating->fd, status) != 0 || !S_ISREG(status->st_mode) ||
                                  (uint32_t)status->st_ino != (uint32_t)locating->mapping->inode ||
                                  is_later_generation(locating->fd, locating->mapping)))
            file_close(&locating->fd);
    }
    free(path);
}

/* A memfd never had a path, but the process may still have it open. */
static void try_descriptors(struct locating *locating, uint32_t tid)
{
    char folder[40];
    snprintf(folder, sizeof folder, "/proc/%" PRIu32 "/fd", tid);
    DIR *listing = opendir(folder);
    const struct dirent *entry;
    for (size_t i = 0;
         listing && locating->fd < 0 && i < SEARCHED_DESCRIPTOR_LIMIT && (entry = readdir(listing));
         i++) {
        char path[PATH_MAX] = {0};
        if (readlinkat(dirfd(listing), entry->d_name, path, sizeof path - 1) > 0 &&
            strcmp(path, locating->mapping->path) == 0)
            try_path(locating, memory_format("%s/%s", folder, entry->d_name));
    }
    if (listing)
        closedir(listing);
}

int mapped_file_locate(uint32_t tid, const struct procfs_mapping *mapping, struct stat *status)
{
    struct locating locating = {mapping, status, -1};
    /* perf gives a path from the process's root, and the maps file gives one from ours. The others
     * reach a deleted file, and map_files needs privilege. */
    try_path(&locating, memory_format("/proc/%" PRIu32 "/root%s", tid, mapping->path));
    try_path(&locating, memory_copy_string(mapping->path));
    try_path(&locating, memory_format("/proc/%" PRIu32 "/exe", tid));
    try_path(&locating, memory_format("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, tid,
                                      mapping->start, mapping->end));
    if (locating.fd < 0 && text_ends_with(mapping->path, deleted))
        try_descriptors(&locating, tid);
    errno = locating.met_limit ? EMFILE : ENOENT;
    return locating.fd;
}

int mapped_file_open(int located)
{
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", located);
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

bool mapped_file_is_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

size_t mapped_file_read_parts(uint32_t tid, const struct iovec *parts, size_t count, void *out)
{
    struct iovec whole = {out};
    for (size_t i = 0; i < count; i++)
        whole.iov_len += parts[i].iov_len;
    ssize_t copied = process_vm_readv((pid_t)tid, &whole, 1, parts, count, 0);
    return copied < 0 ? 0 : (size_t)copied;
}

size_t mapped_file_read_memory(uint32_t tid, uint64_t address, void *out, size_t size)
{
    return mapped_file_read_parts(tid, &(struct iovec){(void *)(uintptr_t)address, size}, 1, out);
}

static bool copy_mapping(int fd, uint32_t tid, const struct procfs_mapping *mapping)
{
    size_t size = mapping->end - mapping->start;
    if (mapping->file_offset + size > REBUILT_SIZE_LIMIT)
        return false;
    uint8_t *bytes = memory_resize(NULL, size, 1);
    size = mapped_file_read_memory(tid, mapping->start, bytes, size);
    bool is_copied = pwrite(fd, bytes, size, (off_t)mapping->file_offset) > 0;
    free(bytes);
    return is_copied;
}

static int elf_or_nothing(int fd)
{
    if (fd < 0 || mapped_file_is_elf(fd))
        return fd;
    close(fd);
    return -1;
}

/* The section headers are never mapped, so the copy must not claim to have them. */
static bool drop_section_headers(int fd)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return false;
    if (header.wide.e_ident[EI_CLASS] == ELFCLASS64)
        header.wide.e_shoff = header.wide.e_shnum = header.wide.e_shstrndx = 0;
    else
        header.narrow.e_shoff = header.narrow.e_shnum = header.narrow.e_shstrndx = 0;
    return pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

int mapped_file_rebuild(uint32_t tid, const struct procfs_mapping *mapping)
{
    struct buffer maps = {0};
    procfs_read(&maps, "/proc/%" PRIu32 "/maps", tid);
    char *text = buffer_string(&maps);
    int fd = memfd_create("hotview-module", MFD_CLOEXEC);
    /* Reading a JIT's shared memory would make the target hold every page of it. */
    char magic[SELFMAG] = "";
    for (struct procfs_mapping part; fd >= 0 && procfs_next_mapping(&text, &part);) {
        if (part.inode != mapping->inode || strcmp(part.path, mapping->path) != 0)
            continue;
        if (!part.file_offset && memcmp(magic, ELFMAG, SELFMAG) != 0)
            mapped_file_read_memory(tid, part.start, magic, SELFMAG);
        if (memcmp(magic, ELFMAG, SELFMAG) == 0)
            copy_mapping(fd, tid, &part);
    }
    buffer_free(&maps);
    fd = elf_or_nothing(fd);
    if (fd < 0 || drop_section_headers(fd))
        return fd;
    close(fd);
    return -1;
}

int mapped_file_extract(int fd, uint64_t base)
{
    struct elf_layout layout;
    struct stat status;
    if (fstat(fd, &status) != 0 || !elf_layout_read(&layout, fd, base))
        return -1;
    elf_layout_free(&layout);
    int copy = layout.size > REBUILT_SIZE_LIMIT ? -1 : memfd_create("hotview-module", MFD_CLOEXEC);
    off_t position = (off_t)base;
    for (ssize_t left = (ssize_t)layout.size, sent = 1; copy >= 0 && left > 0 && sent > 0;
         left -= sent)
        sent = sendfile(copy, fd, &position, (size_t)left);
    /* The owner of a module decides which of the files that it names may be read. */
    if (copy >= 0 && ((geteuid() == 0 && fchown(copy, status.st_uid, status.st_gid) != 0) ||
                      futimens(copy, (struct timespec[]){status.st_atim, status.st_mtim}) != 0))
        file_close(&copy);
    return elf_or_nothing(copy);
}

int mapped_file_copy_vdso(uint32_t tid, const struct procfs_mapping *mapping)
{
    int fd = memfd_create("hotview-vdso", MFD_CLOEXEC);
    size_t size = mapping->end - mapping->start;
    const void *own = (const void *)getauxval(AT_SYSINFO_EHDR);
    /* Every 64-bit process has the same one as we have, which takes no permission to read. */
    if (fd >= 0 && (mapping->start <= UINT32_MAX || !own || write(fd, own, size) <= 0))
        copy_mapping(fd, tid, &(struct procfs_mapping){mapping->start, mapping->end});
    return elf_or_nothing(fd);
}

/* 0 if unknown. statx() has it only from Linux 5.8 on. */
static uint64_t mount_id(int fd)
{
    struct buffer text = {0};
    procfs_read(&text, "/proc/thread-self/fdinfo/%d", fd);
    uint64_t id = procfs_number(buffer_string(&text), "mnt_id", 10);
    buffer_free(&text);
    return id;
}

/* A mount namespace of its own can have our root folder and yet other files below it. */
static bool is_our_root(int root)
{
    int own = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct stat ours, theirs;
    bool is_same_folder = fstat(own, &ours) == 0 && fstat(root, &theirs) == 0 &&
                          ours.st_ino == theirs.st_ino && ours.st_dev == theirs.st_dev;
    uint64_t our_mount = is_same_folder ? mount_id(own) : 0;
    file_close(&own);
    return our_mount && our_mount == mount_id(root);
}

int mapped_file_open_root(uint32_t tid)
{
    char path[40];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/root", tid);
    int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root >= 0 && is_our_root(root))
        file_close(&root);
    return root;
}
