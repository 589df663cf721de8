/* The code that the processes have mapped: one module for each file, shared by all of them, and one
 * for each process's anonymous memory. A file is opened as soon as it is mapped, because it may be
 * gone by the time that it is sampled. Collector thread. */
#pragma once

#include "base/interner.h"
#include "linux/procfs.h"
#include "recorder.h"
#include "unwind/address_space.h"

struct module {
    struct symbolizer_module description; /* Owns its strings and descriptors. */
    struct unwind_table *table;
    bool is_introduced; /* To the symbolizer. */
};

/* Starts zeroed but for `recorder`. */
struct modules {
    struct recorder *recorder;
    ARRAY(struct module) by_id;
    struct interner keys;
    ARRAY(uint32_t) by_key;
    uint32_t kernel;
};

/* Whose mapping it is. */
struct mapper {
    uint32_t pid;
    uint32_t tid; /* A thread that is alive. */
    const char *name;
    uint32_t *anonymous_module; /* 0 until one is needed. */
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
uint32_t modules_kernel(struct modules *modules);
/* Before each use of the module in a stack. */
void modules_introduce(struct modules *modules, uint32_t id);
void modules_free(struct modules *modules);
