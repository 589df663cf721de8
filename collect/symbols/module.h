/* What the symbolizer asks of each kind of module, and what the kinds share. The symbolizer owns
 * the modules. Symbolizer thread. */
#pragma once

#include "symbols/line_reader.h"
#include "symbols/names/address_reuse.h"
#include "symbols/names/catalog.h"
#include "symbols/runtimes.h"
#include "symbols/search/debug_search.h"
#include "symbols/search/debuginfod.h"
#include "symbols/symbolizer.h"

#define POLL_NEVER UINT32_MAX

struct naming {
    struct catalog catalog;
    struct debug_search search;
    struct line_reader *lines; /* NULL once the symbolizer is being destroyed. */
    struct runtime_notices runtimes;
    ARRAY(struct address_reuse) reuses;
    struct interner reuse_names; /* They outlast their modules. */
    struct downloads downloads;
    uint64_t started_unix_ns;
};

/* Where a section of a file's code lay. */
struct placement {
    uint64_t runtime_address;
    uint64_t linked_address;
    uint64_t size;
};

/* A module whose frames are being named. */
struct named_module {
    const struct module_operations *operations;
    struct naming *naming;
    struct symbolizer_module given; /* With copies of the strings. */
    struct file_version version;    /* Of the file, when it was given. */
    ARRAY(struct record_frame) frames;
    size_t named_count;
    uint64_t sampled_after_ns; /* The frames that name_frames() is given have no older sample. */
    size_t pending;            /* Frames and functions that background work is still to improve. */
    char activity[160];        /* That work. */
    bool is_closed;            /* It is freed as soon as nothing is pending. */

    /* For a file that names some of the kernel's frames, whose offsets are runtime addresses. */
    struct named_module *holder;
    ARRAY(struct placement) placements;
};

static inline const struct placement *named_module_placement(const struct named_module *module,
                                                             uint64_t runtime_address)
{
    array_each (placement, &module->placements)
        if (runtime_address - placement->runtime_address < placement->size)
            return placement;
    return NULL;
}

/* For a table by offset. Code that it lacks is named by its page. */
uint32_t named_module_function_at(struct named_module *module, struct symbol_table *table,
                                  uint64_t offset);

/* Operations that a kind has no use for are NULL. */
struct module_operations {
    size_t size; /* Of the kind's struct, which starts with the module and otherwise zeroed. */
    /* Locates the frames from `first` on. */
    void (*name_frames)(struct named_module *module, size_t first);
    /* As symbolizer_name_call(). */
    void (*name_call)(struct named_module *module, struct record_frame frame,
                      uint64_t caller_offset);
    void (*fetch_code)(struct named_module *module, uint64_t offset);
    /* Takes a job that the line reader has delivered. False if it is another module's. */
    bool (*take_lines)(struct named_module *module, struct line_job *job);
    /* For a holder: the status that one of its files would emit, and why reading that failed. */
    void (*take_status)(struct named_module *module, const struct named_module *file,
                        const struct record_module_status *status, const struct error *failure);
    /* Looks at what changes by itself, and says in how many milliseconds to look again. */
    uint32_t (*poll)(struct named_module *module, bool is_last);
    /* Takes the descriptor of a jitdump file. */
    void (*add_dump)(struct named_module *module, int fd);
    /* As symbolizer_add_function(). */
    void (*add_function)(struct named_module *module, const char *name, uint32_t line);
    void (*cancel)(struct named_module *module);
    void (*release)(struct named_module *module);
};

extern const struct module_operations elf_module_operations; /* Only on Windows. */
extern const struct module_operations file_module_operations;
extern const struct module_operations jit_module_operations;
extern const struct module_operations kernel_module_operations;
extern const struct module_operations source_module_operations;
extern const struct module_operations traced_module_operations;

/* One implementation for each operating system. Collector thread. */
const struct module_operations *module_operations_for(const struct symbolizer_module *given);
