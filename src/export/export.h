/* Writes a selection in the formats of other tools. An exporter is one file and one entry in
 * EXPORTERS. Main thread. */
#pragma once

#include "profile/filter/selection.h"

/* In the order in which they are offered. */
#define EXPORTERS(X) X(svg) X(folded) X(pprof) X(speedscope) X(html)

struct export_source {
    const struct selection *selection;
    const struct strings *source_dirs; /* NULL to leave source lines out. */
    /* For svg and html of two results. `selection` is then that of the second of these. */
    const struct comparison *comparison;
    const struct diff_stacks *changes;
};

struct exporter {
    const char *name;
    const char *extension; /* With its dot. */
    const char *summary;
    bool is_binary;
    /* A failure to write is left in the stream's error flag. */
    void (*write)(FILE *out, const struct export_source *source);
    bool needs_code; /* The instructions of the hot functions. */
};

/* Ends with NULL. */
extern const struct exporter *const exporters[];

/* The one whose ending the name has, or NULL. `path` may be NULL. */
const struct exporter *export_find_by_name(const char *path);
/* Whether the file is a result or perf's, by its name or its first bytes. No export replaces one.
 */
bool export_is_recording(const char *path);
/* Before a run whose export it is to be. It changes nothing. */
bool export_check_destination(const char *path, struct error *error);
/* All of the profile, in the format that the name tells. */
bool export_whole(const struct profile *profile, enum frames frames, const char *path,
                  struct error *error);
/* Replaces what is in the file. A FIFO must have a reader. */
bool export_to_file(const struct exporter *exporter, const struct export_source *source,
                    const char *path, struct error *error);
