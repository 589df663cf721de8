/* What the reader of another tool's recording provides, and is given. One thread. */
#pragma once

#include "base/error.h"
#include "recording/recorder.h"

struct import {
    const struct import_format *format;
    struct options options;
    struct sink sink;
    struct loop *loop;
    struct recorder *recorder;
    bool is_hurried; /* As in its settings. */
    /* The reader sets these by the time that it has read all. */
    uint64_t end_ns;
    struct error damage;
    enum {
        IMPORT_STARTING,
        IMPORT_READING,
        IMPORT_NAMING,
        IMPORT_DONE,
    } phase;
};

struct import_format {
    size_t size; /* Of the reader's struct, which starts with the import and otherwise zeroed. */
    bool (*recognises)(struct bytes start);
    /* Puts the RUN record. */
    bool (*open)(struct import *import, FILE *file, struct bytes start, const char *name,
                 struct error *error);
    /* False when nothing is left. */
    bool (*read_some)(struct import *import);
    /* These come before and after the recorder is destroyed, also if opening failed. Either may be
     * NULL. */
    void (*stop)(struct import *import);
    void (*release)(struct import *import);
};

extern const struct import_format perf_data_format, etl_format;
