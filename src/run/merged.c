/* Several saved results as one run. */
#include "run/run.h"

#include "profile/pipeline/merging.h"
#include "profile/store/merge.h"
#include "run/window/part.h"

/* 0 for a failure. */
static uint64_t find_first_start(const struct strings *paths, struct error *error)
{
    uint64_t first_ns = UINT64_MAX;
    array_each (path, paths) {
        struct part part;
        uint64_t started_ns = part_open(&part, *path) ? part.run.started_unix_ns : 0;
        part_close(&part);
        first_ns = MIN(first_ns, started_ns);
        if (!started_ns) {
            error_fill(
                error, ERROR_GENERAL,
                "--by-time: %s cannot be read, or is no plain result that says when it began",
                *path);
            error_fill_remedy(error, "Unpack it, or leave out --by-time.");
            break;
        }
    }
    return first_ns;
}

struct run *run_load_files(const struct strings *paths, const struct import_settings *settings,
                           bool by_time, struct error *error)
{
    by_time &= paths->count > 1;
    uint64_t first_unix_ns = by_time ? find_first_start(paths, error) : 0;
    if (by_time && !first_unix_ns)
        return NULL;
    struct run *first = run_load_file(paths->count ? paths->items[0] : NULL, settings, error);
    if (!first || paths->count < 2)
        return first;
    struct profile *merged = profile_create();
    struct merger *merger = merger_create(merged, first_unix_ns);
    pipeline_compare_part(merged, first->profile);
    bool ok = merger_add(merger, first->profile, paths->items[0], error);
    profile_destroy(first->profile);
    first->profile = merged;
    for (size_t i = 1; ok && i < paths->count; i++) {
        struct run *next = run_load_file(paths->items[i], settings, error);
        if (next)
            pipeline_compare_part(merged, next->profile);
        bool fits = next && merger_fits(merger, next->profile);
        ok = fits && merger_add(merger, next->profile, paths->items[i], error);
        if (next && !fits) {
            error_fill(error, ERROR_GENERAL,
                       "%s cannot be merged with %s: a memory analysis goes only with others of "
                       "the same method",
                       paths->items[i], paths->items[0]);
            error_fill_remedy(error, "Open them one at a time.");
        } else if (next && !ok) {
            error_fill(error, ERROR_GENERAL,
                       "with %s, the results together pass a limit on time, "
                       "threads or events",
                       paths->items[i]);
            error_fill_remedy(error, "Open fewer of them at once.");
        }
        run_close(next);
    }
    merger_finish(merger);
    if (ok)
        return first;
    run_close(first);
    return NULL;
}
