/* `hotview --generate`: the manual page, docs/reference.md and the shells' completions, written
 * from the same tables as --help so that they cannot disagree with it. Main thread. */
#pragma once

#include "cli/cli.h"

/* The subcommands that users are told of. The first is the live view, which has no name. */
struct documented {
    const struct subcommand **items;
    size_t count;
    size_t capacity;
};

/* Prints the file of the kind, which may be NULL, and returns the exit status. */
int generate_run(const char *kind, const struct subcommand *const subcommands[], size_t count);

/* What the manual page and the reference both say. */
extern const char manual_description[];
extern const struct explained manual_statuses[], manual_variables[], manual_files[];

void generate_reference(const struct documented *commands);
void generate_manual(const struct documented *commands);
void generate_bash(const struct documented *commands);
void generate_zsh(const struct documented *commands);
