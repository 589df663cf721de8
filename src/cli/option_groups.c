#include "cli/option_groups.h"

#include "stream/options.h"

static const struct {
    const char *title;
    const char *names;
} groups[] = {
    {"What to profile", "pid tree service cgroup container suspect all no-children cwd"},
    {"What to find out", "analysis function memory-method events branches"},
    {"How long, and where the result goes", "duration output data-limit"},
    {"One phase only",
     "paused resume-after resume-at pause-at until-return hold continue control no-itt"},
    {"On another machine", "host sudo ssh agent agent-dir"},
    {"Recording for days",
     "keep-last save-when save-interval save-count push every label push-auth-file"},
    {"Names and source", "frames symbol-dir source-dir debuginfod symbol-server dotnet-names"},
    {"How to sample", "mode rate no-stacks stack-size lbr-stacks check-unwinding"},
};

listed_options option_groups_list(const struct option_spec *table)
{
    listed_options list = {0};
    for (const struct option_spec *spec = table; table != options_table && spec->name; spec++)
        array_push(&list, (struct listed_option){NULL, spec});
    for (size_t i = 0; table == options_table && i < COUNT_OF(groups); i++) {
        struct strings names = {0};
        strings_split(&names, groups[i].names, " ");
        array_each (name, &names)
            array_push(&list, (struct listed_option){name == names.items ? groups[i].title : NULL,
                                                     option_find(table, *name)});
        strings_free(&names);
    }
    return list;
}
