#include "cli/generate/generate.h"

#include "base/array.h"
#include "base/text.h"

static const struct generator {
    const char *kind;
    void (*print)(const struct documented *commands);
} generators[] = {{"man", generate_manual},
                  {"bash", generate_bash},
                  {"zsh", generate_zsh},
                  {"markdown", generate_reference}};

int generate_run(const char *kind, const struct subcommand *const subcommands[], size_t count)
{
    const struct generator *generator = NULL;
    for (size_t i = 0; kind && i < COUNT_OF(generators); i++)
        if (text_equal_ignoring_case(kind, generators[i].kind))
            generator = &generators[i];
    if (!generator) {
        struct error error;
        error_fill(&error, ERROR_USAGE, "--generate needs one of man, bash, zsh and markdown");
        error_fill_remedy(&error, "To read the manual: hotview --generate man | man -l -");
        return cli_fail(&error, STATUS_USAGE);
    }
    struct documented commands = {0};
    array_push(&commands, &subcommand_live);
    for (size_t i = 0; i < count; i++)
        if (subcommands[i]->summary)
            array_push(&commands, subcommands[i]);
    generator->print(&commands);
    array_free(&commands);
    return cli_finish_output("the output");
}
