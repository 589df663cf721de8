#include "linux/mapped_file.h"

#include "base/text.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define REBUILT_SIZE_LIMIT (512 * 1024 * 1024)

static const char deleted[] = " (deleted)";

char *mapped_file_plain_path(const char *path)
{
    return memory_copy(path, strlen(path) - (text_ends_with(path, deleted) ? strlen(deleted) : 0));
}

int mapped_file_locate(uint32_t tid, const struct procfs_mapping *mapping, struct stat *status)
{
    /* perf gives a path from the process's root, and the maps file gives one from ours. The last
     * two reach a deleted file, and the very last needs privilege. */
    char *candidates[] = {
        memory_format("/proc/%" PRIu32 "/root%s", tid, mapping->path),
        memory_copy_string(mapping->path),
        memory_format("/proc/%" PRIu32 "/exe", tid),
        memory_format("/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start,
                      mapping->end),
    };
    int fd = -1;
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        if (fd < 0 && (fd = open(candidates[i], O_PATH | O_CLOEXEC)) >= 0) {
            /* An overlay may put its layer in the high bits of the number. */
            if (fstat(fd, status) != 0 || !S_ISREG(status->st_mode) ||
                (uint32_t)status->st_ino != (uint32_t)mapping->inode) {
                close(fd);
                fd = -1;
            }
        }
        free(candidates[i]);
    }
    return fd;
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

size_t mapped_file_read_memory(uint32_t tid, uint64_t address, void *out, size_t size)
{
    ssize_t copied = process_vm_readv((pid_t)tid, &(struct iovec){out, size}, 1,
                                      &(struct iovec){(void *)(uintptr_t)address, size}, 1, 0);
    return copied < 0 ? 0 : (size_t)copied;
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
    for (struct procfs_mapping part; fd >= 0 && procfs_next_mapping(&text, &part);)
        if (part.inode == mapping->inode && strcmp(part.path, mapping->path) == 0)
            copy_mapping(fd, tid, &part);
    buffer_free(&maps);
    fd = elf_or_nothing(fd);
    if (fd < 0 || drop_section_headers(fd))
        return fd;
    close(fd);
    return -1;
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

int mapped_file_open_root(uint32_t tid)
{
    char path[40];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/root", tid);
    /* A mount namespace of its own can have our root folder and yet other files below it. */
    struct statx ours;
    struct statx theirs;
    unsigned wanted = STATX_INO | STATX_MNT_ID;
    if (statx(AT_FDCWD, "/", 0, wanted, &ours) != 0 ||
        statx(AT_FDCWD, path, 0, wanted, &theirs) != 0)
        return -1;
    bool is_ours = ours.stx_ino == theirs.stx_ino && ours.stx_dev_minor == theirs.stx_dev_minor &&
                   ours.stx_mnt_id == theirs.stx_mnt_id;
    return is_ours ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}
