/* What `report`, `export` and `diff` share: saved results, read and filtered. The input owns all
 * that it points to. Main thread. */
#pragma once

#include "cli/cli.h"
#include "profile/filter/selection.h"
#include "run/run.h"

struct report_input {
    struct run *run;
    struct selection *selection;
    bool skips_code; /* May be set before it is opened; as in struct import_settings. */
};

/* With no paths, the newest result in the folder. Close the input even after a failure. */
bool report_input_open(struct report_input *input, const struct strings *paths,
                       const struct filter_options *options, struct error *error);
/* If --frames hides all these functions in the stacks of a language, says so on standard error. */
void report_input_note_hidden(const struct report_input *input, const struct ids *functions);
void report_input_close(struct report_input *input);

struct baseline;
/* In view.c: shows the input in the terminal front end, which takes over what it holds and leaves
 * it empty. `baseline` may be NULL. */
bool view_input(struct report_input *input, const struct baseline *baseline,
                const struct options *options, struct error *error);
