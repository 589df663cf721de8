/* `hotview doctor`: asks the engine to probe, and prints its answer. */
#include "base/json.h"
#include "base/os.h"
#include "cli/cli.h"
#include "cli/commands/doctor_text.h"
#include "cli/self_test/self_test.h"

#define WAIT_MS 100

enum doctor_format {
    DOCTOR_TEXT,
    DOCTOR_JSON,
};

struct doctor_settings {
    struct options options;
    enum doctor_format format;
    bool tests_itself;
};

#define AT(member) offsetof(struct doctor_settings, member)

static const char *const formats[] = {"text", "json", NULL};

static const struct option_spec doctor_options[] = {
    {"pid", 'p', OPTION_COMMAS, AT(options.attach), "PID,...|NAME",
     "also check these processes and their symbols", NULL},
    {"events", 'e', OPTION_COMMAS, AT(options.events), "EVENT,...",
     "also check that these can be sampled", NULL},
    {"symbol-dir", 0, OPTION_LIST, AT(options.symbol_dirs), "DIR", "also look for debug info here",
     NULL},
    {"self-test", 0, OPTION_FLAG, AT(tests_itself), NULL,
     "profile workloads whose answers are known", NULL},
    OPTIONS_FOR_REMOTE,
    {"format", 0, OPTION_CHOICE, AT(format), "FORMAT", "text or json", formats},
    {0},
};

static void put_why(struct json *json, const char *cause, const char *remedy)
{
    json_put_string(json, "cause", cause);
    json_put_string(json, "remedy", remedy);
    json_end_object(json);
}

static void put_verdict(struct json *json, const char *key, const struct record_verdict *verdict)
{
    json_begin_object(json, key);
    json_put_bool(json, "available", verdict->available);
    put_why(json, verdict->cause, verdict->remedy);
}

static void print_json(const struct diagnosis *diagnosis)
{
    struct json json = {.out = stdout};
    json_begin_object(&json, NULL);
    json_put_string(&json, "selected", diagnosis->selected ? mode_name(diagnosis->selected) : NULL);
    if (diagnosis->refusal) {
        json_begin_object(&json, "refusal");
        put_why(&json, diagnosis->refusal->cause, diagnosis->refusal->remedy);
    }
    json_begin_object(&json, "modes");
    for (enum mode mode = MODE_HARDWARE; mode < MODE_COUNT; mode++)
        if (diagnosis->verdicts[mode])
            put_verdict(&json, mode_name(mode), diagnosis->verdicts[mode]);
    json_end_object(&json);
    if (diagnosis->verdicts[MODE_AUTO])
        put_verdict(&json, "kernel", diagnosis->verdicts[MODE_AUTO]);

    json_begin_array(&json, "facts");
    array_each (record, &diagnosis->answer->records) {
        if (record->type != RECORD_FACT)
            continue;
        json_begin_object(&json, NULL);
        json_put_string(&json, "key", record->fact.key);
        json_put_string(&json, "section", record->fact.section);
        json_put_string(&json, "label", record->fact.label);
        json_put_string(&json, "value", record->fact.value);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

/* False when the engine did not get as far as the modes. */
static bool read_diagnosis(const struct run_answer *answer, struct diagnosis *diagnosis)
{
    *diagnosis = (struct diagnosis){.answer = answer};
    bool has_verdicts = false;
    array_each (record, &answer->records) {
        if (record->type == RECORD_FAILURE)
            diagnosis->refusal = &record->failure;
        if (record->type != RECORD_VERDICT || record->verdict.mode >= MODE_COUNT)
            continue;
        has_verdicts = true;
        diagnosis->verdicts[record->verdict.mode] = &record->verdict;
        if (record->verdict.selected)
            diagnosis->selected = record->verdict.mode;
    }
    return has_verdicts;
}

static int examine(struct run *run, const struct doctor_settings *settings)
{
    run_request(run, COMMAND_PROBE, &settings->options, (struct record_request){0});
    while (!run->probe.generation && run_is_live(run)) {
        if (os_stop_request_count())
            return STATUS_FAILURE;
        run_pump(run, WAIT_MS, WAIT_MS);
    }

    struct diagnosis diagnosis;
    bool has_verdicts = read_diagnosis(&run->probe, &diagnosis);
    const struct record_failure *refusal = diagnosis.refusal;
    /* With no such process, the verdict on the machine alone would be mistaken for the answer. */
    if (!has_verdicts || (refusal && (diagnosis.selected || refusal->kind == ERROR_USAGE))) {
        struct error error = run->failure;
        if (refusal) {
            error_fill(&error, refusal->kind, "%s", refusal->cause);
            error_fill_remedy(&error, "%s", refusal->remedy);
        }
        return cli_fail(&error, STATUS_FAILURE);
    }
    if (settings->format == DOCTOR_JSON)
        print_json(&diagnosis);
    else
        doctor_print_text(&diagnosis);
    int status = cli_finish_output("the diagnosis");
    return diagnosis.selected ? status : STATUS_FAILURE;
}

static int run_doctor(struct invocation *invocation)
{
    const struct doctor_settings *settings = invocation->settings;
    struct link *link = NULL;
    struct error error;
    if (invocation->operands.count) {
        const char *operand = invocation->operands.items[0];
        error_fill(&error, ERROR_USAGE, "doctor takes only options, not '%s'", operand);
        error_fill_remedy(&error, "To check a process: hotview doctor -p %s", operand);
        return cli_fail(&error, STATUS_USAGE);
    }
    if (settings->tests_itself && (settings->options.attach || settings->options.events)) {
        error_fill(&error, ERROR_USAGE, "--self-test has its own workloads and events");
        error_fill_remedy(&error, "Leave out -p and -e, or check those in a run of their own.");
        return cli_fail(&error, STATUS_USAGE);
    }
    if (!cli_check_remote(&settings->options, &error) ||
        !link_reach(&link, &settings->options, &error))
        return cli_fail(&error, STATUS_FAILURE);
    int status;
    if (settings->tests_itself) {
        status = self_test_run(link, &settings->options, settings->format == DOCTOR_JSON);
    } else {
        struct run *run = run_open_live(link);
        status = examine(run, settings);
        run_close(run);
    }
    link_close(link);
    return status;
}

static const struct explained examples[] = {
    {"hotview doctor", "what works on this machine?"},
    {"hotview doctor -p 4121", "can this process be profiled?"},
    {0},
};

const struct subcommand subcommand_doctor = {
    .name = "doctor",
    .synopsis = "[-p PID | --self-test] [--host HOST] [--format text|json]",
    .summary = "say which sampling modes work here, and how to get the others",
    .details = "It changes no setting, and uses no network but for --host.\n"
               "The exit status is 1 if no mode works, or if a check of --self-test fails.",
    .examples = examples,
    .tables = {doctor_options},
    .settings_size = sizeof(struct doctor_settings),
    .run = run_doctor,
};
