#include "cli/generate/generate.h"

#include "base/array.h"
#include "base/version.h"
#include "cli/option_groups.h"
#include "profile/filter/filter_options.h"
#include "stream/options.h"

#include <ctype.h>

static void put_text(const char *text)
{
    for (const char *at = text; *at; at++) {
        if ((at == text || at[-1] == '\n') && (*at == '.' || *at == '\''))
            fputs("\\&", stdout);
        if (*at == '\n' && (at[1] == '\n' || at[1] == ' '))
            fputs(at[1] == '\n' ? "\n.PP" : "\n.br\n", stdout);
        else if (*at == '-' || *at == '\\')
            fputs(*at == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*at);
    }
}

static void put_line(const char *text)
{
    put_text(text);
    putchar('\n');
}

static void put_entries(const char *title, const struct explained *entries)
{
    printf(".SH %s\n", title);
    for (; entries->term; entries++) {
        fputs(".TP\n\\fB", stdout);
        put_text(entries->term);
        puts("\\fR");
        put_line(entries->meaning);
    }
}

static void put_options(const struct option_spec *table)
{
    listed_options options = option_groups_list(table);
    array_each (option, &options) {
        const struct option_spec *spec = option->spec;
        if (option->title)
            printf(".SS %s\n", option->title);
        fputs(".TP\n", stdout);
        if (spec->letter)
            printf("\\fB\\-%c\\fR, ", spec->letter);
        fputs("\\fB\\-\\-", stdout);
        put_text(spec->name);
        printf("\\fR \\fI%s\\fR\n", spec->value_name ? spec->value_name : "");
        put_line(spec->help);
    }
    array_free(&options);
}

static void put_command(const struct subcommand *command)
{
    printf(".SS %s\n%c", command->name, toupper((unsigned char)*command->summary));
    put_text(command->summary + 1);
    puts(".");
    for (size_t i = 0; i < SUBCOMMAND_TABLE_LIMIT && command->tables[i]; i++) {
        if (command->tables[i] == options_table)
            puts(".PP\nIt takes the OPTIONS above.");
        else if (command->tables[i] == filter_options_table)
            puts(".PP\nIt takes the FILTERS above.");
        else
            put_options(command->tables[i]);
    }
    if (command->details) {
        puts(".PP");
        put_line(command->details);
    }
}

void generate_manual(const struct documented *commands)
{
    puts(".TH HOTVIEW 1 \"\" \"hotview " HOTVIEW_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
         ".SH NAME\nhotview \\- a sampling profiler for the terminal\n.SH SYNOPSIS");
    array_each (command, commands) {
        printf(".SY \"hotview%s%s\"\n", *(*command)->name ? " " : "", (*command)->name);
        put_line((*command)->synopsis);
    }
    puts(".YS\n.SH DESCRIPTION");
    put_line(manual_description);
    puts(".SH OPTIONS");
    put_options(options_table);
    puts(".SH FILTERS\nFor the commands that read a result. All that are given must hold.");
    put_options(filter_options_table);
    puts(".SH COMMANDS");
    for (size_t i = 1; i < commands->count; i++)
        put_command(commands->items[i]);
    put_entries("EXAMPLES", subcommand_live.examples);
    put_entries("EXIT STATUS", manual_statuses);
    put_entries("ENVIRONMENT", manual_variables);
    put_entries("FILES", manual_files);
    puts(".SH SEE ALSO\n.BR perf (1),\n.BR ssh (1),\n"
         "and the full manual, which is installed in share/doc/hotview.");
}
