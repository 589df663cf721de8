#include "profile/queries/hot_paths.h"

#include "profile/queries/branch_scan.h"

#include <inttypes.h>

/* What is worked out once for each of the store's branches. */
struct step {
    uint32_t run_key; /* The same for equal runs; 0 if the run is not known, or not shown. */
    uint32_t start, end;
    bool ends_path, loops;
};

struct ending {
    struct branch_tally tally;
    uint64_t loop_count;
};

struct builder {
    struct hot_paths *paths;
    struct step *steps;
    struct id_map runs;           /* By the earlier run and the key. */
    ARRAY(struct ending) endings; /* By run. */
};

static struct step *find_steps(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    struct step *steps = memory_allocate(profile->branches.all.count, sizeof *steps);
    uint32_t *places = branch_scan_places(profile);
    struct flags shown = {0};
    struct id_map keys = {0};
    branch_scan_shown_frames(selection, &shown);
    for (size_t i = 0; i < profile->branches.all.count; i++) {
        const struct branch *branch = &profile->branches.all.items[i];
        bool stays =
            profile_holder_of(profile, branch->from) == profile_holder_of(profile, branch->to);
        bool loops = stays && profile->frames.items[branch->to].offset <=
                                  profile->frames.items[branch->from].offset;
        steps[i] =
            (struct step){0, places[branch->start], places[branch->from], loops || !stays, loops};
        if (!branch->start || !shown.of.items[branch->from])
            continue;
        uint32_t *key = id_map_slot(&keys, id_map_pair(steps[i].start, steps[i].end));
        steps[i].run_key = *key = *key ? *key : (uint32_t)keys.count;
    }
    free(places);
    array_free(&shown.of);
    id_map_free(&keys);
    return steps;
}

static uint32_t run_after(struct builder *builder, uint32_t earlier, const struct step *step)
{
    uint32_t *run = id_map_slot(&builder->runs, id_map_pair(earlier, step->run_key));
    if (!*run) {
        array_push(&builder->paths->runs, (struct code_run){step->start, step->end, earlier});
        array_push(&builder->endings, (struct ending){0});
        *run = (uint32_t)builder->paths->runs.count;
    }
    return *run;
}

static void read_list(struct builder *builder, struct bytes entries)
{
    bool is_in_path = false;
    uint32_t run = 0;
    struct branch_tally pass = {0};
    for (struct branch_entry entry; branch_store_take(&entries, &entry);) {
        const struct step *step = &builder->steps[entry.branch];
        is_in_path = is_in_path && step->run_key;
        if (is_in_path) {
            run = run_after(builder, run, step);
            branch_tally_note(&pass, entry.facts);
        }
        if (!step->ends_path)
            continue;
        if (is_in_path) {
            struct ending *ending = &builder->endings.items[run - 1];
            bool is_timed = pass.timed > 0;
            branch_tally_add(
                &ending->tally,
                (struct branch_tally){1, pass.judged, pass.mispredicted, is_timed, pass.cycles});
            ending->loop_count += step->loops;
        }
        is_in_path = true;
        run = 0;
        pass = (struct branch_tally){0};
    }
}

static int heaviest_first(const void *left, const void *right)
{
    const struct hot_path *a = left, *b = right;
    if (a->weight != b->weight)
        return COMPARE(b->weight, a->weight);
    return COMPARE(a->last_run, b->last_run);
}

static void add_rows(struct hot_paths *paths, const struct builder *builder,
                     const struct profile *profile)
{
    array_each (ending, &builder->endings)
        paths->has_cycles |= ending->tally.timed > 0;
    for (uint32_t run = 1; run <= builder->endings.count; run++) {
        const struct ending *ending = &builder->endings.items[run - 1];
        struct hot_path path = {profile_holder_of(profile, paths->runs.items[run - 1].end), run,
                                2 * ending->loop_count > ending->tally.count, ending->tally,
                                paths->has_cycles ? ending->tally.cycles : ending->tally.count};
        if (path.tally.count)
            array_push(&paths->rows, path);
        paths->weight += path.weight;
    }
    array_sort(&paths->rows, heaviest_first);
}

void hot_paths_build(struct hot_paths *paths, const struct selection *selection,
                     size_t sample_limit)
{
    const struct branch_store *store = &selection->profile->branches;
    uint32_t event = branch_scan_event(selection);
    hot_paths_free(paths);
    size_t count = 0, seen = 0;
    array_each (list, &store->lists)
        count += branch_scan_passes(selection, event, list);
    size_t stride = count ? (count - 1) / sample_limit + 1 : 1;
    struct builder builder = {paths, find_steps(selection)};
    array_each (list, &store->lists)
        if (branch_scan_passes(selection, event, list) && seen++ % stride == 0)
            read_list(&builder, branch_store_entries(store, list));
    add_rows(paths, &builder, selection->profile);
    free(builder.steps);
    id_map_free(&builder.runs);
    array_free(&builder.endings);
}

static struct source_line outermost(const struct profile *profile, uint32_t frame)
{
    struct chain chain = profile->frames.items[frame].chain;
    return profile_chain_lines(profile, chain)[chain.count - 1];
}

static void describe_run(struct buffer *out, const struct profile *profile,
                         const struct code_run *run, bool by_address)
{
    uint32_t first = outermost(profile, run->start).line, last = outermost(profile, run->end).line;
    uint64_t start, end;
    if (!by_address && first && last) {
        buffer_format(out, "%u", (unsigned)first);
        if (last != first)
            buffer_format(out, "-%u", (unsigned)last);
    } else if (branches_address(profile, run->start, &start) &&
               branches_address(profile, run->end, &end)) {
        buffer_format(out, "0x%" PRIx64 "-0x%" PRIx64, start, end);
    } else {
        buffer_append_string(out, "?");
    }
}

void hot_paths_describe(struct buffer *out, const struct profile *profile,
                        const struct hot_paths *paths, const struct hot_path *path, bool by_address)
{
    ARRAY(uint32_t) runs = {0};
    for (uint32_t run = path->last_run; run; run = paths->runs.items[run - 1].earlier)
        array_push(&runs, run);
    for (size_t i = runs.count; i--;) {
        describe_run(out, profile, &paths->runs.items[runs.items[i] - 1], by_address);
        buffer_append_string(out, i ? " " : "");
    }
    array_free(&runs);
}

uint64_t hot_paths_tag(const struct hot_paths *paths, const struct hot_path *path)
{
    uint64_t tag = 0;
    for (uint32_t id = path->last_run; id; id = paths->runs.items[id - 1].earlier)
        tag = tag * HASH_FACTOR +
              id_map_pair(paths->runs.items[id - 1].start, paths->runs.items[id - 1].end);
    return tag;
}

struct source_line hot_paths_start(const struct profile *profile, const struct hot_paths *paths,
                                   const struct hot_path *path)
{
    const struct code_run *run = &paths->runs.items[path->last_run - 1];
    while (run->earlier)
        run = &paths->runs.items[run->earlier - 1];
    return outermost(profile, run->start);
}

static bool is_in(const struct profile *profile, uint32_t frame, uint32_t function)
{
    struct chain chain = profile->frames.items[frame].chain;
    for (uint32_t i = 0; i < chain.count; i++)
        if (profile_chain_lines(profile, chain)[i].function == function)
            return true;
    return false;
}

bool hot_paths_touches(const struct profile *profile, const struct hot_paths *paths,
                       const struct hot_path *path, uint32_t function)
{
    for (uint32_t id = path->last_run; id; id = paths->runs.items[id - 1].earlier)
        if (is_in(profile, paths->runs.items[id - 1].start, function) ||
            is_in(profile, paths->runs.items[id - 1].end, function))
            return true;
    return false;
}

void hot_paths_free(struct hot_paths *paths)
{
    array_free(&paths->rows);
    array_free(&paths->runs);
    *paths = (struct hot_paths){0};
}
