/* docs/reference.md, from the tables of commands, options and keys. */
#include "cli/generate/generate.h"

#include "app.h"
#include "cli/option_groups.h"

#include <ctype.h>

/* `special` has the characters that would mean something to Markdown there. */
static void put_escaped(const char *text, const char *special)
{
    for (; *text; text++)
        printf("%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static void put_row(const char *code, const char *meaning)
{
    fputs("| `", stdout);
    put_escaped(code, "|");
    fputs("` | ", stdout);
    put_escaped(meaning, "|<*~$");
    puts(" |");
}

static void put_heading(const char *first, const char *second)
{
    printf("\n| %s | %s |\n|---|---|\n", first, second);
}

static void put_options(const struct option_spec *table)
{
    listed_options options = option_groups_list(table);
    array_each (option, &options) {
        const struct option_spec *spec = option->spec;
        if (option->title)
            printf("\n### %s\n", option->title);
        if (option->title || option == options.items)
            put_heading("Option", "Meaning");
        char letter[] = {'-', spec->letter, ',', ' ', '\0'};
        char *code =
            memory_format("%s--%s%s%s", spec->letter ? letter : "", spec->name,
                          spec->value_name ? " " : "", spec->value_name ? spec->value_name : "");
        put_row(code, spec->help);
        free(code);
    }
    array_free(&options);
}

static void put_command(const struct subcommand *command)
{
    printf("\n### %s\n\n    hotview %s%s%s\n\n%c%s.\n", command->name, command->name,
           *command->synopsis ? " " : "", command->synopsis,
           toupper((unsigned char)*command->summary), command->summary + 1);
    for (size_t i = 0; i < SUBCOMMAND_TABLE_LIMIT && command->tables[i]; i++) {
        if (command->tables[i] == options_table)
            puts("\nIt takes the [options for collecting](#options-for-collecting).");
        else if (command->tables[i] == filter_options_table)
            puts("\nIt takes the [filters](#filters).");
        else
            put_options(command->tables[i]);
    }
    if (command->details)
        printf("\n```text\n%s\n```\n", command->details);
}

static void put_key(struct listed_key key)
{
    if (key.title)
        put_heading("Key", key.title);
    put_row(key.names, key.help);
}

static void put_keys(void)
{
    puts("\n## Keys\n\n`?` lists those that work where you are. [The terminal interface](ui.md) "
         "and\n"
         "[Views](views.md) say more about them.");
    app_list_keys(put_key);
}

static void put_entries(const char *title, const char *term, const struct explained *entries)
{
    printf("\n## %s\n", title);
    put_heading(term, "Meaning");
    for (; entries->term; entries++)
        put_row(entries->term, entries->meaning);
}

void generate_reference(const struct documented *commands)
{
    printf("# Commands, options and keys\n\n<!-- `make docs` writes this page from the program's "
           "own tables. -->\n\n"
           "    hotview %s\n\n",
           subcommand_live.synopsis);
    put_escaped(manual_description, "<*~$");
    puts("\n\n## Options for collecting\n\nA number in brackets is the default.");
    put_options(options_table);
    puts("\n## Filters\n\nThe commands that read a result take these. "
         "[Reports](reports.md#filters) has the rules.");
    put_options(filter_options_table);
    puts("\n## Commands");
    for (size_t i = 1; i < commands->count; i++)
        put_command(commands->items[i]);
    put_keys();
    put_entries("Exit status", "Status", manual_statuses);
    put_entries("Environment", "Variable", manual_variables);
    put_entries("Files", "Path", manual_files);
}
