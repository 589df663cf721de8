/* The kernel of a recording: its image, its loadable modules and its generated code, each a module
 * of its own. Names come from the running kernel or from perf's cache, if that is of the same
 * build, and are moved to where the code lay at the time. One thread. */
#pragma once

#include "abi/perf_records.h"
#include "linux/process/modules.h"
#include "perf_data/recording.h"

struct kernel_part {
    enum {
        PART_IMAGE,
        PART_MODULE,
        PART_GENERATED,
    } kind;
    char *name;
    char *path;
    struct build_id build_id;
    uint64_t start;
    uint32_t module; /* 0 until it is first sampled. */
    uint64_t shift;  /* From a recorded address to the one that its symbols have. */
};

/* Starts zeroed but for the first two. */
struct recorded_kernel {
    const struct recording *recording;
    struct modules *modules;
    ARRAY(struct kernel_part) parts;
    struct address_space space; /* Its mappings' `module` is an index into `parts`. */
    bool was_missed;            /* An address lay in none of them. */

    /* A symbol of the image, with its address at the time. */
    char *landmark;
    uint64_t landmark_address;
    struct build_id build_id;

    bool has_searched;
    bool is_running; /* The symbols are those of the running kernel. */
    struct buffer symbols;
    uint64_t image_shift;
    const char *problem; /* Why there are no symbols, or NULL. */
    const char *remedy;
};

/* Applies an MMAP, MMAP2 or KSYMBOL record. */
void kernel_map(struct recorded_kernel *kernel, uint32_t type, const struct perf_record *record);
struct frame_key kernel_frame_key(struct recorded_kernel *kernel, uint64_t address);
void kernel_free(struct recorded_kernel *kernel);
