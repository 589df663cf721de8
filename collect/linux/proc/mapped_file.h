/* Getting hold of the very file that a process has mapped, which its path may no longer name. Any
 * thread. */
#pragma once

#include "files/procfs.h"
#include "files/target_file.h"

#include <sys/stat.h>
#include <sys/uio.h>

bool mapped_file_is_at(const char *path, struct file_identity identity);
/* -1 unless the path leads to that file. */
int mapped_file_open_again(const char *path, struct file_identity identity);

/* An O_PATH descriptor, which has no effect on whatever it names. Or -1, with EMFILE in errno if
 * the file may be there. */
int mapped_file_locate(uint32_t tid, const struct procfs_mapping *mapping, struct stat *status);
/* A descriptor to read what `located` names, or -1. */
int mapped_file_open(int located);
/* A stand-in for a file that cannot be opened, made of its parts that are in the process's memory.
 * It has the dynamic symbols and the unwind tables. -1 if that cannot be read either. */
int mapped_file_rebuild(uint32_t tid, const struct procfs_mapping *mapping);
/* A copy of the ELF image that starts at `base` in the file, or -1. */
int mapped_file_extract(int fd, uint64_t base);
/* A copy of the vDSO, or -1. */
int mapped_file_copy_vdso(uint32_t tid, const struct procfs_mapping *mapping);
bool mapped_file_is_elf(int fd);
/* The process's root folder if that is not ours; otherwise -1. */
int mapped_file_open_root(uint32_t tid);
/* Without the kernel's " (deleted)". The caller frees it. */
char *mapped_file_plain_path(const char *path);

/* Returns how many of the bytes could be read. */
size_t mapped_file_read_memory(uint32_t tid, uint64_t address, void *out, size_t size);
/* The same for several parts, which are put end to end. It stops at the first that fails. */
size_t mapped_file_read_parts(uint32_t tid, const struct iovec *parts, size_t count, void *out);
