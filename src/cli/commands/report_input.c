#include "cli/commands/report_input.h"

#include "base/text.h"
#include "profile/store/runtimes.h"
#include "run/symbol_dirs.h"

void report_input_note_hidden(const struct report_input *input, const struct ids *functions)
{
    const struct profile *profile = input->run->profile;
    enum frames frames = selection_filter(input->selection)->frames;
    if (!profile->languages || !functions->list.count || frames == FRAMES_ALL)
        return;
    array_each (function, &functions->list) {
        enum code_role role = runtimes_role(profile, *function);
        if (!profile->functions.items[*function].module ||
            (frames == FRAMES_MIXED ? role != ROLE_RUNTIME
                                    : (role == ROLE_LANGUAGE) == (frames == FRAMES_LANGUAGE)))
            return;
    }
    fputs("hotview: ", stderr);
    text_print_safe(stderr, profile->functions.items[functions->list.items[0]].name);
    fprintf(stderr, " is hidden in stacks that have %s frames. To see it there: --frames all\n",
            profile_sole_language_name(profile));
}

bool report_input_open(struct report_input *input, const struct strings *paths,
                       const struct filter_options *options, struct error *error)
{
    struct import_settings settings = {options->symbol_dirs, input->skips_code};
    *input = (struct report_input){run_load_files(paths, &settings, options->by_time, error)};
    if (!input->run)
        return false;
    struct profile *profile = input->run->profile;
    struct filter filter = {0};
    bool ok = symbol_dirs_apply(profile, &options->symbol_dirs, error) &&
              filter_from_options(&filter, profile, options, error);
    if (ok) {
        input->selection = selection_create(profile);
        selection_update(input->selection, &filter);
        array_each (condition, &filter.conditions)
            if (condition->kind == CONDITION_ONLY && condition->grouping == GROUP_FUNCTION)
                report_input_note_hidden(input, &condition->ids);
    }
    filter_free(&filter);
    return ok;
}

void report_input_close(struct report_input *input)
{
    selection_destroy(input->selection);
    run_close(input->run);
}
