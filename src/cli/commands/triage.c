/* hotview triage: watches for a few seconds, and says what is wrong. */
#include "profile/insight/triage.h"
#include "base/json.h"
#include "base/os.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "profile/insight/warnings.h"
#include "report/report_text.h"
#include "run/run.h"

#define USUAL_DURATION_NS (5 * NS_PER_S)

struct triage_settings {
    struct options options;
    unsigned is_json;
};

#define AT(member) offsetof(struct triage_settings, member)

static const char *const formats[] = {"text", "json", NULL};

static const struct option_spec triage_options[] = {
    OPTIONS_FOR_ATTACHING,
    {"duration", 'd', OPTION_DURATION, AT(options.duration_ns), "SECONDS",
     "watch for this long (5)"},
    {"format", 0, OPTION_CHOICE, AT(is_json), "FORMAT", "text or json", formats},
    {"output", 'o', OPTION_TEXT, AT(options.output), "FILE", "the result (hotview-001.hv)"},
    OPTIONS_FOR_REMOTE,
    {"mode", 0, OPTION_CHOICE, AT(options.mode), "MODE", "auto, hardware, user, timer or ptrace",
     mode_names},
    {0},
};

static void print_pairs(const char *indent, const struct strings *pairs)
{
    for (size_t i = 0; i < pairs->count; i += 2) {
        char lead[40];
        snprintf(lead, sizeof lead, "%s%-9s ", indent, pairs->items[i]);
        report_print_wrapped(stdout, lead, pairs->items[i + 1]);
    }
}

static void print_heading(const struct profile *profile)
{
    size_t process_count = 0, thread_count = 0;
    array_each (process, &profile->processes)
        process_count += process->pid && !process->end_ns;
    array_each (thread, &profile->threads)
        thread_count +=
            thread->tid && !thread->end_ns && !profile->processes.items[thread->process].end_ns;
    char *text = memory_format("%s on %s: %s process%s, %s thread%s, %s", profile->run.target,
                               profile->run.host, units_count(process_count).text,
                               process_count == 1 ? "" : "es", units_count(thread_count).text,
                               thread_count == 1 ? "" : "s",
                               units_duration(profile_elapsed_ns(profile)).text);
    report_print_wrapped(stdout, "", text);
    free(text);
    if (*profile_notice(profile, NOTICE_SUSPECT))
        report_print_wrapped(stdout, "  ", profile_notice(profile, NOTICE_SUSPECT));
}

/* Those that say only that little ran, or that it lacked a CPU, the verdict says better. What the
 * samples miss matters only where it rests on them. */
static bool limits_verdict(const struct triage *triage, const struct warning *warning)
{
    static const char *const said[] = {"idle", "stopped", "queued"};
    static const char *const of_samples[] = {"too_short", "kernel", "unsampled", "unnamed"};
    bool rests_on_samples = false;
    array_each (finding, &triage->findings)
        rests_on_samples |= finding->verdict <= VERDICT_STARVED;
    bool limits = !warning->is_note;
    for (size_t i = 0; i < COUNT_OF(said); i++)
        limits &= strcmp(warning->key, said[i]) != 0;
    for (size_t i = 0; !rests_on_samples && i < COUNT_OF(of_samples); i++)
        limits &= strcmp(warning->key, of_samples[i]) != 0;
    return limits;
}

static void print_text(const struct run *run, const struct triage *triage,
                       const struct warnings *warnings)
{
    print_heading(run->profile);
    array_each (finding, &triage->findings) {
        bool is_first = finding == triage->findings.items;
        report_print_wrapped(stdout, is_first ? "\n" : "Also: ", finding->text);
        if (is_first || (triage->findings.count == 2 && finding->function != finding[-1].function))
            print_pairs("  ", &finding->evidence);
    }
    putchar('\n');
    print_pairs("", &triage->measures);
    array_each (warning, &warnings->list)
        if (limits_verdict(triage, warning))
            report_print_wrapped(stdout, "! ", warning->text);
    if (!run->path)
        return;
    struct buffer path = {0};
    strings_quote(&path, run->path);
    printf("\nSaved. To explore it: hotview view ");
    text_print_safe(stdout, buffer_string(&path));
    if (triage->findings.items->view) {
        printf("\nFor more of this: hotview report --view %s ", triage->findings.items->view);
        text_print_safe(stdout, buffer_string(&path));
    }
    putchar('\n');
    buffer_free(&path);
}

static void put_finding(struct json *json, const struct profile *profile,
                        const struct triage_finding *finding)
{
    json_put_string(json, "verdict", verdict_name(finding->verdict));
    json_put_string(json, "text", finding->text);
    if (finding->function) {
        json_put_string(json, "function", profile->functions.items[finding->function].name);
        json_put_string(json, "language", profile_language_name(profile, finding->function));
    }
}

static void put_pairs(struct json *json, const char *key, const struct strings *pairs)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < pairs->count; i += 2) {
        json_begin_object(json, NULL);
        json_put_string(json, "label", pairs->items[i]);
        json_put_string(json, "text", pairs->items[i + 1]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void print_json(const struct run *run, const struct triage *triage,
                       const struct warnings *warnings)
{
    struct json json = {stdout};
    json_begin_object(&json, NULL);
    json_put_string(&json, "target", run->profile->run.target);
    put_finding(&json, run->profile, triage->findings.items);
    json_begin_array(&json, "findings");
    array_each (finding, &triage->findings) {
        json_begin_object(&json, NULL);
        put_finding(&json, run->profile, finding);
        put_pairs(&json, "evidence", &finding->evidence);
        json_end_object(&json);
    }
    json_end_array(&json);
    put_pairs(&json, "measures", &triage->measures);
    json_begin_array(&json, "warnings");
    array_each (warning, &warnings->list)
        if (limits_verdict(triage, warning) || strcmp(warning->key, NOTICE_SUSPECT) == 0)
            json_put_string(&json, NULL, warning->text);
    json_end_array(&json);
    json_put_string(&json, "result", run->path);
    json_end_object(&json);
}

static int finish(struct run *run, void *context)
{
    const struct triage_settings *settings = context;
    struct selection *selection = selection_create(run->profile);
    struct triage triage = {0};
    struct warnings warnings = {0};
    selection_update(selection, &(struct filter){0});
    triage_build(&triage, selection);
    warnings_build(&warnings, run->profile);
    struct error error;
    error_fill(&error, ERROR_GENERAL, "%s ended before it could be judged",
               run->profile->run.target);
    error_fill_remedy(&error, "For a program that runs briefly: hotview record -- COMMAND");
    if (triage.findings.count)
        (settings->is_json ? print_json : print_text)(run, &triage, &warnings);
    int status = triage.findings.count ? cli_finish_output("the verdict")
                                       : cli_fail(&error, STATUS_CANNOT_COLLECT);
    warnings_free(&warnings);
    triage_free(&triage);
    selection_destroy(selection);
    return status;
}

static int run(struct invocation *invocation)
{
    struct triage_settings *settings = invocation->settings;
    struct options options = settings->options;
    options.command = invocation->operands;
    options.analysis = ANALYSIS_TRIAGE;
    options.duration_ns = options.duration_ns ? options.duration_ns : USUAL_DURATION_NS;
    options.tree |= options.attach != NULL;
    options.suspect = !options_has_target(&options);
    struct error error;
    if (!options_validate(&options, &error) || !cli_check_remote(&options, &error))
        return cli_fail(&error, STATUS_USAGE);
    os_catch_stop_requests();
    return record_run_for(&options, (struct run_user){NULL, finish, settings});
}

static const struct explained examples[] = {
    {"hotview triage", "the whole machine"},
    {"hotview triage nginx", "a process, with its children"},
    {"hotview triage --host web-3 --service shop", "a service on a server"},
    {0},
};

const struct subcommand subcommand_triage = {
    .name = "triage",
    .synopsis = "[OPTIONS] [PID,...|NAME | --service UNIT | -- COMMAND]",
    .summary = "watch for five seconds, and say what is wrong",
    .details = "A process is taken with its children. With no target, it takes the process or\n"
               "service that is under the most strain.",
    .examples = examples,
    .tables = {triage_options},
    .takes_processes = true,
    .settings_size = sizeof(struct triage_settings),
    .run = run,
};
