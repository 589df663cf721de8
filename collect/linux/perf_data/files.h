/* Finds, on this machine, the very files that a recording's processes had mapped. A file that
 * cannot be shown to be the same one is used only if the user has pointed at it. One thread. */
#pragma once

#include "abi/perf_records.h"
#include "files/elf_file.h"
#include "linux/process/tasks.h"
#include "perf_data/recording.h"
#include "symbols/search/debug_search.h"

struct found_file {
    uint64_t bias;    /* Where a debug file stands in, offsets are addresses. */
    char *named_path; /* Under --symbol-dir, if only its name speaks for it. Otherwise NULL. */
};

/* Starts zeroed but for the first two and the search's folders. */
struct recorded_files {
    const struct recording *recording;
    struct modules *modules;
    struct debug_search search;
    ARRAY(struct found_file) found; /* By module. */
};

/* Applies an MMAP or MMAP2 record to the process. */
void files_map(struct recorded_files *files, struct process *process,
               const struct perf_record *record);
/* Tells of the files that were used although no build id vouches for them. */
void files_tell_of_unverified(const struct recorded_files *files, struct sink *sink);
void files_free(struct recorded_files *files);
/* A copy that perf record has put in its cache, such as "elf" or "kallsyms", or -1. */
int files_open_cached(const struct build_id *id, const char *kind);
