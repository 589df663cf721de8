#include "profile/queries/diff_stacks.h"

#include "profile/filter/selected.h"
#include "stream/codec.h"

#include <math.h>

#define NOISE_DEVIATIONS 3.0

struct builder {
    struct diff_stacks *stacks;
    const struct diff *diff;
    struct interner modules;
    struct id_map by_parent_and_row;
    ARRAY(struct path_amounts) amounts; /* By stack. */
};

static void tell(struct builder *builder, const struct record *record)
{
    struct error unused;
    profile_apply(builder->stacks->profile, record, &unused);
}

/* A row has one function and one frame, with its number. */
static void add_rows(struct builder *builder)
{
    struct buffer chain = {0};
    for (uint32_t id = 1; id <= builder->diff->rows.count; id++) {
        struct diff_function named = diff_function_of(&builder->diff->rows.items[id - 1]);
        const struct profile *profile = selection_profile(builder->diff->selections[named.side]);
        const struct function *function = &profile->functions.items[named.id];
        const char *module_name = profile_module_of(profile, named.id)->name;
        bool is_new;
        uint32_t module = interner_add(&builder->modules, module_name, &is_new);
        if (is_new)
            tell(builder, RECORD(MODULE, module, module, MODULE_FILE, module_name, module_name));
        tell(builder, RECORD(FUNCTION, function, id, module, function->name, 0, 0, false,
                             function->parameters));
        array_extend(&builder->stacks->rows, builder->stacks->profile->functions.count);
        *array_last(&builder->stacks->rows) = id;
        chain.size = 0;
        for (int i = 0; i < 3; i++)
            codec_put_varint(&chain, i ? 0 : id);
        tell(builder, RECORD(FRAME, frame, id, module, id));
        tell(builder, RECORD(LOCATION, location, id, buffer_bytes(&chain)));
    }
    buffer_free(&chain);
}

static void add_side(struct builder *builder, enum diff_side side)
{
    const struct selection *selection = builder->diff->selections[side];
    size_t count = selection->paths.parents.count;
    uint32_t *rows = diff_rows_of_paths(builder->diff, side);
    uint32_t *stacks = memory_allocate(count, sizeof *stacks);
    for (size_t path = 1; path < count; path++) {
        uint32_t parent = stacks[path] = stacks[selection->paths.parents.items[path]];
        if (!selection_path_total(selection, path))
            continue;
        uint32_t *stack =
            rows[path] ? id_map_slot(&builder->by_parent_and_row, id_map_pair(parent, rows[path]))
                       : &parent;
        if (rows[path] && !*stack) {
            *stack = (uint32_t)builder->amounts.count;
            array_extend(&builder->amounts, *stack + 1);
            tell(builder, RECORD(STACK, stack, *stack, parent, rows[path]));
        }
        struct path_amounts *amounts = &builder->amounts.items[stacks[path] = *stack];
        amounts->self[side] += measure_amount(selection_measure(selection),
                                              selection_path_tally(selection, path).weight);
        amounts->samples[side] += selection_path_tally(selection, path).count;
    }
    free(stacks);
    free(rows);
}

static void add_up(struct builder *builder)
{
    struct diff_stacks *stacks = builder->stacks;
    const struct paths *paths = &stacks->selection->paths;
    array_extend(&stacks->paths, paths->parents.count);
    for (size_t stack = 0; stack < MIN(builder->amounts.count, paths->of_stack.count); stack++)
        stacks->paths.items[paths->of_stack.items[stack]] = builder->amounts.items[stack];
    for (size_t path = paths->parents.count; path--;) {
        struct path_amounts *own = &stacks->paths.items[path],
                            *parent = &stacks->paths.items[paths->parents.items[path]];
        for (size_t side = 0; side < DIFF_SIDES; side++) {
            own->total[side] += own->self[side];
            parent->total[side] += path ? own->total[side] : 0;
            parent->samples[side] += path ? own->samples[side] : 0;
        }
    }
}

void diff_stacks_build(struct diff_stacks *stacks, const struct diff *diff)
{
    struct builder builder = {stacks, diff};
    stacks->profile = profile_create();
    stacks->measure = diff->measure;
    tell(&builder,
         &(struct record){RECORD_RUN, .run = selection_profile(diff->selections[DIFF_NEW])->run});
    tell(&builder, RECORD(EVENT, event, 0, "old and new", EVENT_OCCURRENCES));
    tell(&builder, RECORD(PROCESS, process, 1, 0, 0, 0, "", "", ""));
    tell(&builder, RECORD(THREAD, thread, 1, 0, 1, 0, ""));
    add_rows(&builder);
    array_extend(&builder.amounts, 1);
    for (enum diff_side side = 0; side < DIFF_SIDES; side++)
        add_side(&builder, side);
    for (uint32_t stack = 0; stack < builder.amounts.count; stack++) {
        uint64_t weight = builder.amounts.items[stack].self[DIFF_OLD] +
                          builder.amounts.items[stack].self[DIFF_NEW];
        if (weight)
            tell(&builder, RECORD(SAMPLE, sample, 0, 1, 0, stack, 0, weight));
    }
    array_extend(&stacks->rows, stacks->profile->functions.count);
    stacks->selection = selection_create(stacks->profile);
    selection_update(stacks->selection, &(struct filter){.frames = FRAMES_ALL});
    add_up(&builder);
    interner_free(&builder.modules);
    id_map_free(&builder.by_parent_and_row);
    array_free(&builder.amounts);
}

/* A count of samples varies by about its square root. */
bool diff_stacks_is_noise(const struct diff_stacks *stacks, uint32_t path)
{
    const struct path_amounts *whole = stacks->paths.items, *own = &stacks->paths.items[path];
    double variance = 0;
    for (size_t side = 0; side < DIFF_SIDES; side++)
        variance += pow((double)whole->total[side] / (double)MAX(whole->samples[side], 1), 2) *
                    (double)(own->samples[side] + 1);
    return fabs((double)own->total[DIFF_NEW] - (double)own->total[DIFF_OLD]) <=
           NOISE_DEVIATIONS * sqrt(variance);
}

struct stack_change diff_stacks_change(const struct diff_stacks *stacks,
                                       const struct tree_node *node)
{
    uint32_t path = node->depth ? node->path : 0;
    uint64_t old = stacks->paths.items[path].total[DIFF_OLD],
             new = stacks->paths.items[path].total[DIFF_NEW];
    struct stack_change change = {((double)new - (double)old) / (double)MAX(old + new, 1),
                                  diff_stacks_is_noise(stacks, path)};
    if (!change.is_noise && old && new)
        snprintf(change.label, sizeof change.label, "%s%.8s", new > old ? "+" : "-",
                 measure_text(&stacks->measure, MAX(old, new) - MIN(old, new)).text);
    else if (!change.is_noise)
        snprintf(change.label, sizeof change.label, "%s", new ? "new" : "gone");
    char percent[24] = "";
    if (old && new)
        snprintf(percent, sizeof percent, " (%+.0f%%)", percent_of(new, old) - 100);
    snprintf(change.text, sizeof change.text, "%.8s, then %.8s%s%s",
             measure_text(&stacks->measure, old).text, measure_text(&stacks->measure, new).text,
             percent, change.is_noise ? ", within noise" : "");
    return change;
}

void diff_stacks_free(struct diff_stacks *stacks)
{
    selection_destroy(stacks->selection);
    profile_destroy(stacks->profile);
    array_free(&stacks->rows);
    array_free(&stacks->paths);
}
