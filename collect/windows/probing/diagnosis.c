/* Needs nothing of Windows, and is unit-tested on Linux. */
#include "windows/probing/diagnosis.h"

#include "diagnose/machine_facts.h"
#include "diagnose/refusals.h"

#include <errno.h>
#include <inttypes.h>

/* From the first, Hyper-V leaves the counters to the physical machine's own system on some CPUs.
 * From the second it does on all, and can lend them to guests. */
#define BUILD_1709 16299
#define BUILD_1809 17763
#define AS_ADMINISTRATOR "Run hotview as administrator."
#define NO_OBSTACLE "running. It can stay on: hotview loads no driver"

static void refuse(struct error *why, const char *cause, const char *remedy)
{
    error_fill(why, ERROR_GENERAL, "%s", cause);
    error_fill_remedy(why, "%s", remedy);
}

static bool cpu_shows_counters(const struct machine *machine)
{
    return (machine->cpu.cpuid[LEAF_INTEL_PMU][EAX] & 0xff) ||
           machine_cpuid_bit(machine, LEAF_AMD_FEATURES, ECX, 23);
}

static void explain_counters(const struct windows_facts *facts, struct error *why)
{
    enum platform platform = machine_platform(&facts->machine);
    bool is_root = platform == PLATFORM_HYPERV_ROOT;
    bool is_shown = facts->is_arm || cpu_shows_counters(&facts->machine);
    if (is_root && facts->build < BUILD_1809 && !is_shown)
        refuse(why,
               facts->build < BUILD_1709
                   ? "Hyper-V runs beneath this Windows, and before version 1709 it keeps the "
                     "performance counters"
                   : "Hyper-V runs beneath this Windows, and before version 1809 it shares the "
                     "performance counters only on Skylake and Goldmont CPUs",
               "Update to Windows 10 1809 or Server 2019, which has them with Hyper-V on.");
    else if (is_shown && (is_root || platform == PLATFORM_METAL))
        refuse(why,
               "Windows delivers no samples from the counters, so something else may hold them: "
               "another profiler's driver or, on Intel CPUs, Microsoft Defender",
               "Stop VTune, uProf and hardware monitors, and try again: Defender holds them only "
               "at times. Traces are listed by: logman query -ets");
    else if (is_root || platform == PLATFORM_METAL)
        refuse(why,
               is_root ? "the CPU shows no performance counters, though Hyper-V shares them with "
                         "this version of Windows"
                       : "no hypervisor shows, yet the CPU shows no performance counters",
               "Update Windows and the firmware, and look for a PMU setting in the firmware.");
    else
        missing_counters_explain(&facts->machine, ENOENT, why);
}

static void decide_etw(const struct windows_facts *facts, const struct options *options,
                       enum mode mode, struct availability *availability)
{
    const struct etw_trial *trial = mode == MODE_HARDWARE ? &facts->counters : &facts->timer;
    struct error *why = &availability->why;
    /* Becoming administrator is of no use when there are no counters to be had. */
    bool lacks_counters = mode == MODE_HARDWARE && !facts->is_arm &&
                          machine_platform(&facts->machine) != PLATFORM_METAL &&
                          !cpu_shows_counters(&facts->machine);
    availability->applies = trial->outcome != ETW_NOT_TRIED || !facts->is_elevated;
    availability->available = trial->outcome == ETW_WORKS;
    if (availability->available)
        return;
    if (facts->wine_version)
        refuse(why, "Wine has no ETW, through which Windows samples",
               "For a Linux program, use hotview for Linux.");
    else if (!facts->is_elevated && !lacks_counters)
        refuse(why, "ETW samples only for an administrator", AS_ADMINISTRATOR);
    else if (trial->outcome == ETW_REFUSED ||
             (trial->outcome == ETW_NO_SOURCE && options->events && !lacks_counters))
        *why = trial->why;
    else if (mode == MODE_HARDWARE)
        explain_counters(facts, why);
    else
        refuse(why, "ETW's trace starts, but delivers no samples",
               "Another profiler may be tracing. These are: logman query -ets");
}

static bool is_candidate(const struct options *options, enum mode mode)
{
    if ((options->events && mode != MODE_HARDWARE) ||
        (analysis_has_waits(options->analysis) && mode != MODE_SUSPEND))
        return false;
    return options->mode == MODE_AUTO || options->mode == mode ||
           (options->mode == MODE_USER && mode != MODE_HARDWARE);
}

static bool is_supported(const struct options *options, struct error *refusal)
{
    const struct {
        bool is_asked_for;
        const char *what;
        const char *remedy;
    } linux_only[] = {
        {options->mode == MODE_PTRACE, "ptrace mode", "On Windows, use --mode suspend"},
        {analysis_has_waits(options->analysis) && !is_candidate(options, MODE_SUSPEND),
         "following waits with ETW", "Leave out --mode and -e."},
        {options->push, "--push", "Keep a flight recording instead, with --keep-last."},
        {options->analysis == ANALYSIS_LATENCY, "the latency analysis",
         "Use the hotspots analysis."},
        {options->analysis == ANALYSIS_MEMORY, "the memory analysis", "Use the hotspots analysis."},
        {options_counter_user(options), options_counter_user(options),
         "Use the hotspots analysis, with counters in -e if there are any."},
        {options->until_return, "--until-return", "Name a later function with --pause-at."},
        {options->control, "--control", "Use hotview ctl."},
        {options->dotnet_names, "--dotnet-names", "Leave it out."},
        {options->debuginfod, "--debuginfod", "For PDBs: --symbol-server URL"},
        {options->check_unwinding, "--check-unwinding", "Leave it out."},
    };
    for (size_t i = 0; i < COUNT_OF(linux_only); i++) {
        if (linux_only[i].is_asked_for) {
            error_fill(refusal, ERROR_GENERAL, "%s is not supported on Windows",
                       linux_only[i].what);
            return error_remedy(refusal, "%s", linux_only[i].remedy);
        }
    }
    return true;
}

static void select_mode(const struct options *options, struct mode_choice *choice)
{
    static const enum mode best_first[] = {MODE_HARDWARE, MODE_TIMER, MODE_SUSPEND};
    error_fill(&choice->refusal, ERROR_USAGE,
               "on Windows, only hardware mode samples the events of -e");
    error_fill_remedy(&choice->refusal, "Leave out --mode.");
    for (size_t i = 0; i < COUNT_OF(best_first) && !choice->selected; i++) {
        const struct availability *mode = &choice->modes[best_first[i]];
        if (!is_candidate(options, best_first[i]))
            continue;
        if (mode->available)
            choice->selected = best_first[i];
        error_fill(&choice->refusal, ERROR_GENERAL, "%s mode is unavailable: %s",
                   mode_name(best_first[i]), mode->why.cause);
        error_fill_remedy(&choice->refusal, "%s", mode->why.remedy);
    }
}

void diagnosis_decide(const struct windows_facts *facts, const struct options *options,
                      struct mode_choice *choice)
{
    *choice = (struct mode_choice){0};
    decide_etw(facts, options, MODE_HARDWARE, &choice->modes[MODE_HARDWARE]);
    decide_etw(facts, options, MODE_TIMER, &choice->modes[MODE_TIMER]);
    choice->modes[MODE_SUSPEND] = (struct availability){true, !facts->is_arm};
    if (facts->is_arm)
        refuse(&choice->modes[MODE_SUSPEND].why,
               "this is an ARM64 machine, and hotview.exe reads only the registers of x86 threads",
               facts->is_elevated ? "Record with wpr -start CPU, and open its .etl file."
                                  : AS_ADMINISTRATOR);
    if (*facts->closed_target.cause) {
        choice->refusal = facts->closed_target;
        for (enum mode mode = MODE_HARDWARE; mode < MODE_COUNT; mode++)
            if (choice->modes[mode].available)
                choice->modes[mode] = (struct availability){true, false, facts->closed_target};
    } else if (is_supported(options, &choice->refusal)) {
        select_mode(options, choice);
    }
    for (enum analysis analysis = 0; analysis < ANALYSIS_COUNT; analysis++) {
        struct availability *it = &choice->analyses[analysis];
        it->applies = true;
        it->available = is_supported(&(struct options){.analysis = analysis}, &it->why);
    }
    choice->branches.applies = true;
    choice->branches.available =
        is_supported(&(struct options){.branches = true}, &choice->branches.why);
    choice->kernel = (struct availability){choice->selected, choice->selected != MODE_SUSPEND};
    refuse(&choice->kernel.why,
           "suspend mode cannot see into the kernel: time there goes to the calling function",
           "It takes timer or hardware mode, as administrator.");
}

static void put_protection(const struct fact_section *section, const char *key, const char *label,
                           enum protection state, const char *effect)
{
    if (state != PROTECTION_UNKNOWN)
        machine_put_fact(section, key, label, "%s", state == PROTECTION_OFF ? "off" : effect);
    else
        machine_put_fact(section, key, label, "unknown");
}

void diagnosis_put_facts(const struct windows_facts *facts, struct buffer *records)
{
    const struct fact_section section = {records, "Windows"};
    machine_put_fact(&section, "windows_build", "Build", "%" PRIu32 ": %s", facts->build,
                     facts->build >= BUILD_1809 ? "1809 or later, so Hyper-V can share the counters"
                     : facts->build >= BUILD_1709
                         ? "before 1809, so Hyper-V shares the counters only with its root "
                           "partition, on some CPUs"
                         : "before 1709, so Hyper-V does not share the counters");
    machine_put_fact(&section, "elevated", "Elevated", "%s",
                     facts->is_elevated
                         ? "yes"
                         : "no: ETW, services and elevated programs need an administrator");
    put_protection(&section, "vbs", "VBS", facts->virtualization_security,
                   "virtualization-based security is running, which keeps Hyper-V beneath Windows");
    put_protection(&section, "credential_guard", "Credential Guard", facts->credential_guard,
                   NO_OBSTACLE);
    put_protection(&section, "memory_integrity", "Memory integrity", facts->memory_integrity,
                   NO_OBSTACLE);
    machine_put_fact(&section, "tested", "Tested",
                     "Suspend mode has run only under Wine. Hardware and timer mode (ETW) have not "
                     "yet run on real Windows, or anywhere.");
    machine_put_common_facts(&facts->machine, records);
}
