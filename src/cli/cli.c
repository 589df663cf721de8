#include "cli/cli.h"

#include "base/array.h"
#include "base/os.h"
#include "base/text.h"
#include "cli/option_groups.h"
#include "cli/usage_hints.h"
#include "report/report_text.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>

/* getopt_long reports a long option as its index plus this. */
#define FIRST_INDEX 256
#define HELP_COLUMNS 50 /* No word of an option's help is longer. */

struct known_option {
    const struct option_spec *spec;
    void *settings;
    const char *value; /* As it was last given. */
};

struct parser {
    ARRAY(struct known_option) known;
    ARRAY(struct option) long_options;
    struct buffer letters;
};

static void *settings_of(const struct option_spec *table, struct invocation *invocation)
{
    return table == filter_options_table ? &invocation->filters : invocation->settings;
}

static void build_parser(struct parser *parser, const struct subcommand *subcommand,
                         struct invocation *invocation)
{
    /* "+" stops at the first operand; "-" hands operands over in place, as option 1. */
    buffer_append_string(&parser->letters, subcommand->takes_command ? "+:h" : "-:h");
    for (size_t i = 0; i < SUBCOMMAND_TABLE_LIMIT && subcommand->tables[i]; i++) {
        for (const struct option_spec *spec = subcommand->tables[i]; spec->name; spec++) {
            bool has_value = spec->kind != OPTION_FLAG;
            array_push(&parser->long_options,
                       (struct option){spec->name, has_value, NULL,
                                       FIRST_INDEX + (int)parser->known.count});
            array_push(&parser->known,
                       (struct known_option){spec, settings_of(subcommand->tables[i], invocation)});
            if (spec->letter)
                buffer_format(&parser->letters, "%c%s", spec->letter, has_value ? ":" : "");
            /* As perf's users type them. Stacks need no asking for. */
            if (strcmp(spec->name, "rate") == 0) {
                array_push(&parser->long_options,
                           (struct option){"frequency", has_value, NULL, 'F'});
                buffer_append_string(&parser->letters, "g");
            }
        }
    }
    array_push(&parser->long_options, (struct option){"help", no_argument, NULL, 'h'});
    array_push(&parser->long_options, (struct option){0});
}

static struct known_option *find_known(const struct parser *parser, int code)
{
    if (code >= FIRST_INDEX)
        return &parser->known.items[code - FIRST_INDEX];
    array_each (known, &parser->known)
        if (code && known->spec->letter == code)
            return known;
    return NULL;
}

void cli_print_examples(const struct explained *examples)
{
    int width = 0;
    for (const struct explained *example = examples; example->term; example++)
        width = MAX(width, (int)strlen(example->term));
    puts("\nExamples:");
    for (; examples->term; examples++)
        printf("  %-*s  %s\n", width, examples->term, examples->meaning);
}

void cli_print_options(const struct option_spec *table, const char *title)
{
    listed_options options = option_groups_list(table);
    array_each (option, &options) {
        const struct option_spec *spec = option->spec;
        if (option->title || option == options.items)
            printf("\n%s:\n", option->title ? option->title : title);
        char letter[] = {'-', spec->letter, ',', '\0'};
        int width = printf("  %-3s --%s %s", spec->letter ? letter : "", spec->name,
                           spec->value_name ? spec->value_name : "");
        printf("%s%*s", width > 29 ? "\n" : "", width > 29 ? 30 : 30 - width, "");
        for (const char *help = spec->help; *help;) {
            size_t length = MIN(strlen(help), HELP_COLUMNS);
            while (help[length] && help[length] != ' ')
                length--;
            printf("%.*s\n%*s", (int)length, help, help[length] ? 30 : 0, "");
            help += length + (help[length] == ' ');
        }
    }
    array_free(&options);
}

static void print_help(const struct subcommand *subcommand)
{
    printf("Usage: hotview %s%s%s\n\n%c%s.\n", subcommand->name, *subcommand->name ? " " : "",
           subcommand->synopsis, toupper((unsigned char)*subcommand->summary),
           subcommand->summary + 1);
    if (subcommand->examples)
        cli_print_examples(subcommand->examples);
    for (size_t i = 0; i < SUBCOMMAND_TABLE_LIMIT && subcommand->tables[i]; i++)
        cli_print_options(subcommand->tables[i],
                          subcommand->tables[i] == filter_options_table ? "Filters" : "Options");
    if (subcommand->details)
        printf("\n%s\n", subcommand->details);
}

static bool refuse_option(const struct subcommand *subcommand, const struct parser *parser,
                          int code, const char *argument, struct error *error)
{
    const struct known_option *known = find_known(parser, optopt);
    if (!known) {
        char letter[] = {'-', (char)optopt, '\0'};
        usage_hints_explain_option(subcommand, optopt ? letter : argument, error);
        return false;
    }
    if (code == ':')
        error_fill(error, ERROR_USAGE, "%s needs a value: %s", argument, known->spec->value_name);
    else
        error_fill(error, ERROR_USAGE, "--%s takes no value", known->spec->name);
    return error_remedy(error, "The options are listed by: hotview %s%s--help", subcommand->name,
                        *subcommand->name ? " " : "");
}

/* A script may override its own defaults, so the last of two settings counts. */
static bool note_value(struct known_option *known, const char *value, struct error *error)
{
    const struct option_spec *spec = known->spec;
    const char *before = known->value;
    known->value = value;
    if (!before || spec->kind == OPTION_LIST || spec->kind == OPTION_COMMAS ||
        strcmp(before, value) == 0)
        return true;
    if (spec->if_repeated) {
        error_fill(error, ERROR_USAGE, "--%s can be given only once, and is both '%s' and '%s'",
                   spec->name, before, value);
        return error_remedy(error, "%s", spec->if_repeated);
    }
    char *note = memory_format("--%s is given again: '%s' counts, and '%s' does not", spec->name,
                               value, before);
    report_print_wrapped(stderr, "hotview: ", note);
    free(note);
    return true;
}

/* False when the program should now exit with *status: it has printed the help, or an error. */
static bool parse(const struct subcommand *subcommand, struct invocation *invocation, int *status)
{
    int argc = invocation->argc;
    char **argv = invocation->argv;
    struct parser parser = {0};
    build_parser(&parser, subcommand, invocation);
    struct error error;
    bool ok = true;
    int code = 0;
    opterr = 0;
    while (ok && code != 'h' &&
           (optind >= argc || (ok = usage_hints_check_dashes(subcommand, argv[optind], &error))) &&
           (code = getopt_long(argc, argv, buffer_string(&parser.letters),
                               parser.long_options.items, NULL)) != -1) {
        struct known_option *known =
            find_known(&parser, code == 1 && subcommand->takes_processes ? 'p' : code);
        if (known)
            ok = option_set(known->spec, known->settings, optarg, &error) &&
                 (known->spec->kind == OPTION_FLAG || note_value(known, optarg, &error));
        else if (code == 1)
            strings_add(&invocation->operands, optarg);
        else if (code != 'h' && code != 'g')
            ok = refuse_option(subcommand, &parser, code, argv[optind - 1], &error);
        /* As from -p $(pgrep worker). */
        while (ok && known && known->spec->letter == 'p' && optind < argc && *argv[optind] &&
               !argv[optind][strspn(argv[optind], "0123456789")])
            ok = option_set(known->spec, known->settings, argv[optind++], &error);
    }
    array_free(&parser.known);
    array_free(&parser.long_options);
    buffer_free(&parser.letters);

    if (code == 'h') {
        print_help(subcommand);
        *status = cli_finish_output("the help");
        return false;
    }
    for (int i = optind; i < argc; i++)
        strings_add(&invocation->operands, argv[i]);
    *status = ok ? 0 : cli_fail(&error, STATUS_USAGE);
    return ok;
}

int cli_run(const struct subcommand *subcommand, int argc, char **argv)
{
    struct invocation invocation = {argc, argv,
                                    .settings = memory_allocate(1, subcommand->settings_size)};
    int status;
    if (!subcommand->summary || parse(subcommand, &invocation, &status))
        status = subcommand->run(&invocation);
    for (size_t i = 0; i < SUBCOMMAND_TABLE_LIMIT && subcommand->tables[i]; i++)
        option_table_reset(subcommand->tables[i], settings_of(subcommand->tables[i], &invocation));
    strings_free(&invocation.operands);
    free(invocation.settings);
    return status;
}

static bool check_folder(const char *flag, const char *path, struct error *error)
{
    struct os_file_status status;
    if (os_file_status(path, &status))
        return true;
    error_fill(error, ERROR_USAGE, "%s %s: %s", flag, path, strerror(errno));
    return error_remedy(error, "Name a folder on this machine, or leave the option out.");
}

bool cli_check_remote(const struct options *options, struct error *error)
{
    if (options->host || !(options->ssh || options->agent || options->agent_dir || options->sudo))
        return true;
    error_fill(error, ERROR_USAGE, "--ssh, --agent and --sudo apply only with --host");
    return error_remedy(error, "Name the server: --host [USER@]HOST");
}

bool cli_check_settings(const struct options *options, struct error *error)
{
    if ((options->ssh || options->agent || options->agent_dir) && !options->host &&
        options_has_target(options)) {
        error_fill(error, ERROR_USAGE, "%s applies only with --host",
                   options->ssh     ? "--ssh"
                   : options->agent ? "--agent"
                                    : "--agent-dir");
        return error_remedy(error, "Name the server: --host [USER@]HOST");
    }
    array_each (folder, &options->source_dirs)
        if (!strchr(*folder, '=') && !check_folder("--source-dir", *folder, error))
            return false;
    return true;
}

/* A terminal would break words. A remedy that is no sentence, and what follows a sentence's first
 * colon, are to be pasted, and are never broken. */
static void print_remedy(const char *remedy)
{
    bool is_long = os_is_terminal(stderr) && text_width(remedy) + 2 > report_columns(stderr);
    const char *colon = strstr(remedy, ": ");
    size_t prose_size = !is_long || !isupper((unsigned char)*remedy) ? 0
                        : colon                                      ? (size_t)(colon + 1 - remedy)
                                                                     : strlen(remedy);
    char *prose = memory_copy(remedy, prose_size);
    if (prose_size)
        report_print_wrapped(stderr, "  ", prose);
    free(prose);
    if (remedy[prose_size]) {
        fputs(prose_size ? "   " : "  ", stderr);
        text_print_safe(stderr, remedy + prose_size);
        fputc('\n', stderr);
    }
}

int cli_fail(const struct error *error, int general_status)
{
    report_print_wrapped(stderr, "hotview: ", error->cause);
    print_remedy(error->remedy);
    switch (error->kind) {
    case ERROR_USAGE:
        return STATUS_USAGE;
    case ERROR_NOT_EXECUTABLE:
        return 126;
    case ERROR_COMMAND_NOT_FOUND:
        return 127;
    default:
        return general_status;
    }
}

int cli_finish_output(const char *name)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    struct error error;
    /* The write that failed may be long past, so another one finds the reason. */
    int reason = fputc('\n', stdout) == EOF || fflush(stdout) != 0 ? errno : EIO;
    error_fill(&error, ERROR_GENERAL, "cannot write %s: %s", name,
               strerror(os_is_closed_pipe(stdout) ? EPIPE : reason));
    return cli_fail(&error, STATUS_FAILURE);
}
