/* Writes a selection in the formats of other tools. An exporter is one file and one entry in
 * EXPORTERS. Main thread. */
#pragma once

#include "profile/selection.h"

/* In the order in which they are offered. */
#define EXPORTERS(X) X(svg) X(folded) X(pprof) X(speedscope)

struct exporter {
    const char *name;
    const char *extension; /* With its dot. */
    const char *summary;
    bool is_binary;
    /* A failure to write is left in the stream's error flag. */
    void (*write)(FILE *out, const struct selection *selection);
};

/* Ends with NULL. */
extern const struct exporter *const exporters[];

/* Replaces the file. */
bool export_to_file(const struct exporter *exporter, const struct selection *selection,
                    const char *path, struct error *error);
