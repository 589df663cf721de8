/* The code that the processes have mapped: one module for each file, shared by all of them, and one
 * for each process's anonymous memory. A file is opened as soon as it is mapped, because it may be
 * gone by the time that it is sampled; module_files.h closes it. Collector thread. */
#pragma once

#include "base/interner.h"
#include "linux/proc/mapped_file.h"
#include "recording/recorder.h"
#include "unwind/address_space.h"

struct mapped_module {
    /* Owns its strings. Its descriptors become the symbolizer's when it is introduced, and may be
     * used here until it is closed. */
    struct symbolizer_module description;
    struct unwind_table *table;
    bool is_introduced; /* To the symbolizer. */
    struct file_identity identity;
    uint64_t mapped_device; /* As a mapping gives it, which fstat() need not. */
    uint32_t inode_generation;
    uint64_t code_start, code_end; /* Offsets that span its segments of code; 0 if not known. */
    bool met_limit;                /* On open files, when it was last to be opened. */

    /* Kept by module_files.c. */
    bool is_closed;
    bool is_deleted;
    bool is_marked;
    bool needs_renaming;
    uint64_t idle_since_ns; /* 0 while it is mapped. */
};

/* Starts zeroed but for `recorder`. */
struct modules {
    struct recorder *recorder;
    ARRAY(struct mapped_module) by_id;
    struct interner keys;
    ARRAY(uint32_t) by_key;
    uint32_t kernel;
    bool has_met_limit;

    /* Kept by module_files.c. */
    ARRAY(uint32_t) open;
    size_t opened_in_round;
    uint64_t next_deletion_check_ns;
};

/* Whose mapping it is. */
struct mapper {
    uint32_t pid;
    uint32_t tid; /* A thread that is alive. */
    const char *name;
    uint32_t *anonymous_module; /* 0 until one is needed. */
    bool is_hurried;            /* As in struct tasks. */
};

/* Copies the strings and takes the descriptors. Gives the module its id. */
uint32_t modules_add(struct modules *modules, struct symbolizer_module description);
/* Where to remember a module. Takes the key. The slot is 0 for a new one, and valid until the next
 * call. */
uint32_t *modules_slot(struct modules *modules, char *key);
bool modules_is_shared_memory(const char *path);
/* A runtime maps its jitdump file only to tell profilers where that is. */
bool modules_is_jitdump(const char *path);

/* False for a mapping that holds no code. */
bool modules_resolve(struct modules *modules, const struct mapper *mapper,
                     const struct procfs_mapping *mapped, struct mapping *mapping);
/* The module of a file that is mapped, executable or not. 0 if it is not ELF. */
uint32_t modules_file(struct modules *modules, uint32_t tid, const struct procfs_mapping *mapped);
/* For anonymous memory that lies where the file's code belongs, and that may not be read. */
uint32_t modules_unconfirmed(struct modules *modules, const struct procfs_mapping *mapped);
uint32_t modules_kernel(struct modules *modules);
/* Before each use of the module in a stack. */
void modules_introduce(struct modules *modules, uint32_t id);
void modules_free(struct modules *modules);
