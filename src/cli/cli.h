/* What the subcommands share: their description, reading their arguments, and reporting failure.
 * Main thread. */
#pragma once

#include "profile/filter/filter_options.h"
#include "stream/options.h"

#define STATUS_FAILURE 1
#define STATUS_USAGE 2
#define STATUS_CANNOT_COLLECT 125

#define SUBCOMMAND_TABLE_LIMIT 2

/* A subcommand's arguments, once they are read. */
struct invocation {
    int argc;
    char **argv;                   /* argv[0] is the subcommand's name. */
    struct filter_options filters; /* Filled by filter_options_table. */
    void *settings;                /* Filled by its other table. */
    struct strings operands;
};

/* A command, a file or the like, and what it is for. A list of them ends with a NULL term. */
struct explained {
    const char *term;
    const char *meaning;
};

struct subcommand {
    const char *name;
    const char *synopsis; /* What follows the name. */
    const char *summary;  /* NULL if it is hidden, and then its arguments are not read. */
    const char *details;  /* Closes its --help. May be NULL. */
    const struct explained *examples; /* They open its --help. May be NULL. */
    const struct option_spec *tables[SUBCOMMAND_TABLE_LIMIT];
    size_t settings_size;
    const char *const *verbs; /* What its second operand may be, ending with NULL. May be NULL. */
    /* The first operand starts a command to launch, whose own options are left alone. */
    bool takes_command;
    bool takes_processes;                      /* An operand before "--" is as after -p. */
    int (*run)(struct invocation *invocation); /* Returns the exit status. */
};

extern const struct subcommand subcommand_live, subcommand_record, subcommand_demo,
    subcommand_demo_workload, subcommand_view, subcommand_report, subcommand_export,
    subcommand_diff, subcommand_doctor, subcommand_events, subcommand_ctl, subcommand_agent,
    subcommand_self_test_workload, subcommand_triage, subcommand_dump;

/* Runs it, unless the arguments ask for help or are wrong. Returns the exit status. */
int cli_run(const struct subcommand *subcommand, int argc, char **argv);
void cli_print_examples(const struct explained *examples);
/* `title` is for a table that has no groups. */
void cli_print_options(const struct option_spec *table, const char *title);

/* Refuses settings that would silently do nothing: ssh's without a host, and folders that this
 * machine lacks. */
bool cli_check_settings(const struct options *options, struct error *error);
/* For a command without a target: refuses ssh's settings without a host. */
bool cli_check_remote(const struct options *options, struct error *error);

/* Prints the cause and the remedy. Returns the status for the error's kind, or `general_status`. */
int cli_fail(const struct error *error, int general_status);
/* Flushes stdout. Returns 0, or reports that `name` could not be written and returns
 * STATUS_FAILURE. */
int cli_finish_output(const char *name);

/* Collects in the live view, or as `record` does when there is no terminal. Returns the exit
 * status. */
int record_watch(const struct options *options);
bool record_has_terminal(void);

struct run;

/* What a command does with a run that it starts. */
struct run_user {
    void (*step)(struct run *run, void *context);  /* After each pump. May be NULL. */
    int (*finish)(struct run *run, void *context); /* Returns the exit status. */
    void *context;
    bool takes_several_hosts;
    bool follows_records; /* `step` has nothing to do while none arrive. */
};

/* Collects to the end, here or on the options' host. Returns the exit status. */
int record_run_for(const struct options *options, struct run_user user);
