#include "symbols/runtimes.h"

#include "base/text.h"

static const struct {
    const char *key;
    const char *process; /* The start of its name. */
    const char *library;
    const char *problem;
    const char *remedy;
} runtimes[RUNTIME_COUNT] = {
    [RUNTIME_UNKNOWN] = {"jit-names", NULL, NULL,
                         "some code that was generated at run time has no names",
                         "Have its generator write /tmp/perf-PID.map or a jitdump file."},
    [RUNTIME_ON_WINDOWS] =
        {"jit-names", NULL, NULL, "some code that was generated at run time has no names",
         "Have its generator write %TEMP%\\perf-PID.map. For .NET, open a trace from PerfView."},
    [RUNTIME_NODE] = {"node-names", "node", "/node\n",
                      "there are JavaScript functions with no names",
                      "Start node with --perf-basic-prof --interpreted-frames-native-stack."},
    [RUNTIME_JVM] = {"jvm-names", "java", "/libjvm.so", "there are Java methods with no names",
                     "Start java with -XX:+PreserveFramePointer, and run 'jcmd PID "
                     "Compiler.perfmap' before collection ends, or add "
                     "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit."},
    [RUNTIME_PYTHON] = {"python-names", NULL, NULL,
                        "Python functions are not shown, only the interpreter's",
                        "Start Python 3.12 or later with -X perf, or with PYTHONPERFSUPPORT=1."},
    [RUNTIME_DOTNET] = {NOTICE_DOTNET_NAMES, "dotnet", "/libcoreclr.so",
                        "there are .NET methods with no names",
                        "Record with --dotnet-names, which asks .NET 8 or later to write them."},
};

enum runtime runtimes_identify(const char *process_name, const char *maps)
{
    for (enum runtime runtime = RUNTIME_UNKNOWN + 1; runtime < RUNTIME_COUNT; runtime++)
        if (runtimes[runtime].process &&
            (text_starts_with(process_name, runtimes[runtime].process) ||
             strstr(maps, runtimes[runtime].library)))
            return runtime;
    return RUNTIME_UNKNOWN;
}

const char *runtimes_remedy(enum runtime runtime)
{
    return runtimes[runtime].remedy;
}

static void show_notice(struct catalog *catalog, enum runtime runtime, bool is_shown)
{
    struct error problem;
    error_fill(&problem, ERROR_GENERAL, "%s", runtimes[runtime].problem);
    error_fill_remedy(&problem, "%s", runtimes[runtime].remedy);
    /* Ordinary programs generate a few stubs too. */
    catalog_notice(catalog, runtimes[runtime].key, is_shown ? &problem : NULL,
                   runtime > RUNTIME_ON_WINDOWS);
}

void runtimes_count_unnamed(struct runtime_notices *notices, struct catalog *catalog,
                            enum runtime runtime, bool is_unnamed)
{
    unsigned *count = &notices->unnamed_processes[runtime];
    if (is_unnamed ? !(*count)++ : !--*count)
        show_notice(catalog, runtime, is_unnamed);
}

void runtimes_note_symbol(struct runtime_notices *notices, struct catalog *catalog,
                          const char *module_name, const char *symbol)
{
    if (notices->is_python_settled)
        return;
    const char *version = strstr(module_name, "python3.");
    bool can_name = version && strtol(version + strlen("python3."), NULL, 10) >= 12;
    unsigned *is_shown = &notices->unnamed_processes[RUNTIME_PYTHON];
    if (text_starts_with(symbol, "py::")) {
        notices->is_python_settled = true;
        if (*is_shown)
            show_notice(catalog, RUNTIME_PYTHON, false);
    } else if (can_name && text_starts_with(symbol, "_PyEval_EvalFrameDefault")) {
        runtimes_count_unnamed(notices, catalog, RUNTIME_PYTHON, true);
    }
}
