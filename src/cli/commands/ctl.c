/* `hotview ctl`: controls a running collection from another shell. */
#include "base/text.h"
#include "cli/cli.h"
#include "run/run.h"
#include "run/window/window.h"

static const char *const verbs[] = {"pause",  "resume",   "continue", "mark",
                                    "status", "snapshot", "stop",     NULL};

static bool find_verb(const struct strings *operands, const char **verb, struct error *error)
{
    *verb = NULL;
    for (size_t i = 0; operands->count >= 2 && verbs[i]; i++)
        if (text_equal_ignoring_case(operands->items[1], verbs[i]))
            *verb = verbs[i];
    bool takes_file = *verb && strcmp(*verb, "snapshot") == 0;
    if (*verb && (operands->count <= 2u + takes_file || strcmp(*verb, "mark") == 0))
        return true;
    if (*verb)
        error_fill(error, ERROR_USAGE, "ctl %s takes %s after it", *verb,
                   takes_file ? "only one file" : "nothing");
    else if (operands->count >= 2)
        error_fill(error, ERROR_USAGE, "ctl has no command '%s'", operands->items[1]);
    else
        error_fill(error, ERROR_USAGE, "ctl needs the result file and a command");
    if (!*verb && operands->count >= 2 && option_suggest(verbs, operands->items[1], "", error))
        return false;
    return error_remedy(error, "hotview ctl %s", subcommand_ctl.synopsis);
}

static int save_snapshot(const char *path, const char *given_path)
{
    struct error error;
    char *out_path = given_path ? memory_copy_string(given_path) : window_name_snapshot(path, "");
    bool is_saved = window_save(path, out_path, &error);
    if (is_saved && !given_path) {
        text_print_safe(stdout, out_path);
        putchar('\n');
    }
    free(out_path);
    return !is_saved    ? cli_fail(&error, STATUS_FAILURE)
           : given_path ? 0
                        : cli_finish_output("the name");
}

static int run(struct invocation *invocation)
{
    const struct strings *operands = &invocation->operands;
    struct error error;
    const char *verb;
    if (!find_verb(operands, &verb, &error))
        return cli_fail(&error, STATUS_FAILURE);
    if (strcmp(verb, "snapshot") == 0)
        return save_snapshot(operands->items[0], operands->count > 2 ? operands->items[2] : NULL);
    struct buffer name = {0};
    struct buffer status = {0};
    for (size_t i = 2; i < operands->count; i++)
        buffer_format(&name, "%s%s", i > 2 ? " " : "", operands->items[i]);
    bool done = run_control(operands->items[0], verb, buffer_string(&name), &status, &error);
    if (done && strcmp(verb, "status") == 0) {
        text_print_safe(stdout, buffer_string(&status));
        putchar('\n');
    }
    buffer_free(&name);
    buffer_free(&status);
    return done ? cli_finish_output("the status") : cli_fail(&error, STATUS_FAILURE);
}

static const struct explained examples[] = {
    {"hotview ctl run.hv resume", "end a pause"},
    {"hotview ctl run.hv snapshot", "save what there is so far"},
    {0},
};

const struct subcommand subcommand_ctl = {
    .name = "ctl",
    .synopsis = "FILE COMMAND",
    .summary = "steer the collection that is writing FILE",
    .details = "COMMAND is pause, resume, continue, mark [NAME], status, snapshot [OUT] or stop.\n"
               "It returns once the command has taken effect; after stop, FILE is complete.\n"
               "continue lets a stopped target go. snapshot saves what FILE has so far, or the\n"
               "window of a flight recording, and prints the new name unless OUT gives one.",
    .examples = examples,
    .verbs = verbs,
    .run = run,
};
