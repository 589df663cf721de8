/* Picks the subcommand. */
#include "base/os.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/generate/generate.h"
#include "cli/usage_hints.h"
#include "stream/options.h"

#include <string.h>

static const struct subcommand *const subcommands[] = {
    &subcommand_record,        &subcommand_triage,
    &subcommand_dump,          &subcommand_demo,
    &subcommand_view,          &subcommand_report,
    &subcommand_export,        &subcommand_diff,
    &subcommand_doctor,        &subcommand_events,
    &subcommand_ctl,           &subcommand_agent,
    &subcommand_demo_workload, &subcommand_self_test_workload,
};

static int print_help(void)
{
    puts("hotview: a profiler for the terminal, for CPU, locks, memory and latency");
    cli_print_examples(subcommand_live.examples);
    puts("\nCommands:");
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (subcommands[i]->summary)
            printf("  %-8s%s\n", subcommands[i]->name, subcommands[i]->summary);
    cli_print_options(options_table, "Options");
    puts("\nEach command has its own help: hotview report --help\n"
         "The manual page and shell completions: hotview --generate man|bash|zsh");
    return cli_finish_output("the help");
}

static const struct subcommand *find_subcommand(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (strcmp(name, subcommands[i]->name) == 0)
            return subcommands[i];
    return NULL;
}

static int refuse_command(char **words)
{
    struct strings names = {0};
    for (size_t i = 0; i < COUNT_OF(subcommands); i++)
        if (subcommands[i]->summary)
            strings_add(&names, subcommands[i]->name);
    struct error error;
    usage_hints_explain_command(words, &names, &error);
    strings_free(&names);
    return cli_fail(&error, STATUS_USAGE);
}

int main(int argc, char **argv)
{
    os_init();
    const char *first = argc > 1 ? argv[1] : "";
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0 || strcmp(first, "help") == 0) {
        const struct subcommand *topic = argc > 2 ? find_subcommand(argv[2]) : NULL;
        return topic ? cli_run(topic, 2, (char *[]){argv[2], (char[]){"--help"}, NULL})
                     : print_help();
    }
    if (strcmp(first, "--version") == 0 || strcmp(first, "-V") == 0 ||
        strcmp(first, "version") == 0) {
        puts("hotview " HOTVIEW_VERSION);
        return cli_finish_output("the version");
    }
    if (strcmp(first, "--generate") == 0)
        return generate_run(argv[2], subcommands, COUNT_OF(subcommands));
    const struct subcommand *subcommand = find_subcommand(first);
    if (subcommand)
        return cli_run(subcommand, argc - 1, argv + 1);
    if (*first != '-' && usage_hints_is_result_name(first))
        return cli_run(&subcommand_view, argc, argv);
    /* A path cannot be a misspelt command, so it needs no "--". */
    if (!*first || *first == '-' || text_base_name(first) != first)
        return cli_run(&subcommand_live, argc, argv);
    return refuse_command(argv + 1);
}
