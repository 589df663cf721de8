/* What a perf.data file says about itself, in the file form or the pipe form. It owns its strings,
 * and its bytes point into the input. One thread. */
#pragma once

#include "abi/perf_records.h"
#include "base/interner.h"
#include "files/build_id.h"
#include "perf_data/events.h"
#include "perf_data/input.h"

#define RECORDED_KERNEL_NAME "[kernel.kallsyms]"

/* Starts zeroed but for `input`. */
struct recording {
    struct input input;
    struct bytes data; /* The records. */
    struct recorded_events events;
    struct bytes sections[SECTION_LIMIT];
    bool has_section[SECTION_LIMIT];
    struct error damage; /* Why it is incomplete; no cause if it is whole. */

    /* Empty where the file does not say. */
    char *host;
    char *release;
    char *architecture_name;
    enum architecture architecture;
    bool is_from_other_host;
    bool is_from_this_system; /* The same host and kernel release. */

    struct interner build_id_paths;
    ARRAY(struct build_id) build_ids;
};

bool recording_recognises(struct bytes start);
/* False for a form that cannot be read. Free it either way. */
bool recording_read(struct recording *recording, struct error *error);
/* A section that is one string. The caller frees it. */
char *recording_text(const struct recording *recording, enum section section);
/* Empty when none was recorded for the path, or more than one. */
struct build_id recording_build_id(const struct recording *recording, const char *path);
/* perf keeps 20 bytes of an id, and older versions pad a shorter one with zeros. */
bool recording_same_build(const struct build_id *recorded, const struct build_id *found);
/* With those of this machine, as uname gives them. */
void recording_compare_origin(struct recording *recording, const char *host, const char *release,
                              const char *architecture);
/* The mapping's own build id, or the one listed for its path. */
struct build_id recording_mapped_build_id(const struct recording *recording,
                                          const struct perf_record *record);
void recording_free(struct recording *recording);
