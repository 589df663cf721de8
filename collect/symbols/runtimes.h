/* Language runtimes that can name their generated code, and the notices that say how to make them.
 * One notice covers every process of a runtime. Symbolizer thread. */
#pragma once

#include "symbols/names/catalog.h"

enum runtime {
    RUNTIME_UNKNOWN,
    RUNTIME_ON_WINDOWS, /* Whichever it is, since their options are for Linux. */
    RUNTIME_NODE,
    RUNTIME_JVM,
    RUNTIME_PYTHON,
    RUNTIME_DOTNET,
    RUNTIME_COUNT,
};

/* Starts zeroed. */
struct runtime_notices {
    unsigned unnamed_processes[RUNTIME_COUNT];
    bool is_python_settled;
};

/* From the process's name, and the text of its maps file. */
enum runtime runtimes_identify(const char *process_name, const char *maps);
const char *runtimes_remedy(enum runtime runtime);
/* Called when a process starts or ceases to have unnamed code. */
void runtimes_count_unnamed(struct runtime_notices *notices, struct catalog *catalog,
                            enum runtime runtime, bool is_unnamed);
/* Called for each function that is seen to run. Python generates no code until it is told to, so
 * its interpreter's loop is the only sign that its functions go unnamed. */
void runtimes_note_symbol(struct runtime_notices *notices, struct catalog *catalog,
                          const char *module_name, const char *symbol);
