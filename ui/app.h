/* The terminal front end: the one loop. Each function returns when the user quits, or false, with
 * the terminal restored, when it is unusable or there is nothing to show. Main thread. */
#pragma once

#include "profile/filter/selection.h"
#include "run/run.h"
#include "stream/options.h"

/* An earlier result, that the one on the screen is compared with. It is borrowed. */
struct baseline {
    const char *path;
    struct selection *selection; /* Up to date, with the filters of the command line. */
    struct filter new_filter;    /* The same filters, by the ids of the result on the screen. */
};

/* Opens the configure pane, filled from `options`, or goes straight to the live view when they name
 * a target, and then fails if that cannot be started. */
bool app_run_live(const struct options *options, struct error *error);
/* Takes over a saved result, which need not have been read yet. Of `options`, only those about
 * showing a result matter. With a baseline, which may be NULL, it opens on their differences. */
bool app_run_saved(struct run *run, const struct filter *filter, const struct baseline *baseline,
                   const struct options *options, struct error *error);

struct listed_key {
    const char *title; /* Of the group that starts with it; or NULL. */
    const char *names; /* Several are joined as Markdown's code is: a`, `b */
    const char *help;
};

/* For the reference. In key_list.c. */
void app_list_keys(void (*put)(struct listed_key key));
