/* The programs and DLLs that samples fall in, and where each process has them. They are looked up
 * when an address first needs them. A frame's offset is its RVA. Collector thread. */
#pragma once

#include "recording/recorder.h"
#include "windows/pe/mapped_image.h"

struct code_module {
    uint32_t id; /* 0 until it is in a sample. */
    enum module_kind kind;
    char *native_path; /* As the kernel spells it. */
    char *path;        /* As a user would, once it has an id. */
    struct pe_image image;
    /* For generated code: whose it is. */
    uint32_t pid;
    const char *process_name;
};

struct mapping {
    uint64_t start;
    uint64_t end;
    struct code_module *module;
    uint64_t base;       /* What offsets count from. */
    uint64_t checked_ns; /* UINT64_MAX for one whose end we will be told of. */
};

/* Starts zeroed, but for `process` and whose `generated` is. The kernel has neither. */
struct address_space {
    HANDLE process;
    ARRAY(struct mapping) mappings;
    struct code_module generated;
};

/* Starts zeroed, but for the recorder. */
struct modules {
    struct recorder *recorder;
    ARRAY(struct code_module *) all;
};

/* NULL for an address that is not code. Valid until the next call. */
const struct mapping *modules_find(struct modules *modules, struct address_space *space,
                                   uint64_t address, uint64_t now_ns);
/* For a mapping that ETW has reported. */
void modules_map(struct modules *modules, struct address_space *space, uint64_t start,
                 uint64_t size, const char *native_path);
/* Accepts a NULL mapping. From here on the module's image is open. */
struct frame_key modules_frame_key(struct modules *modules, const struct mapping *mapping,
                                   uint64_t address);
void modules_free(struct modules *modules);
