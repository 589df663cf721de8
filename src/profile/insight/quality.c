#include "profile/insight/quality.h"

#include "base/text.h"
#include "profile/store/runtimes.h"

bool quality_is_windows(const struct profile *profile, uint32_t module)
{
    /* Results of both systems can be merged, so a module's own path decides. */
    const char *path = module ? profile->modules.items[module].path : "";
    if (*path == '/' || *path == '\\' || (*path && path[1] == ':'))
        return *path != '/';
    return profile->run.mode == MODE_SUSPEND ||
           text_starts_with(profile_fact(profile, "kernel"), "Windows");
}

const char *quality_symbols_name(const struct module *module)
{
    if (!module->has_status)
        return module->kind == MODULE_UNKNOWN ? "none" : "pending";
    enum symbol_level level = module->status.symbols;
    return level == SYMBOLS_FULL ? "full" : level == SYMBOLS_EXPORTED ? "exported" : "none";
}

static int compare_modules(const void *first, const void *second)
{
    const struct quality_module *a = first, *b = second;
    return a->self != b->self ? COMPARE(b->self, a->self) : COMPARE(a->module, b->module);
}

static int compare_cuts(const void *first, const void *second)
{
    const struct quality_cut *a = first, *b = second;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(a->function, b->function);
}

static void add_cut(struct quality *quality, struct id_map *rows, const struct profile *profile,
                    const struct stack *stack, uint64_t weight)
{
    const struct stack *cut = &profile->stacks.items[stack->cut];
    const struct stack *root = cut->parent ? &profile->stacks.items[cut->parent] : cut;
    enum stack_end end = (enum stack_end)MIN(profile->frames.items[root->frame].offset, INT32_MAX);
    uint32_t function = profile_holder_of(profile, cut->frame);
    array_reserve(&quality->cuts, quality->cuts.count + 1);
    uint32_t *row = id_map_slot(rows, id_map_pair(function, end));
    if (!*row) {
        uint32_t module = profile->functions.items[function].module;
        struct truncation truncation = {end, module, stack->depth,
                                        quality_is_windows(profile, module)};
        quality->cuts.items[quality->cuts.count++] =
            (struct quality_cut){function, end, 0, truncation_cause(profile, truncation),
                                 truncation_remedy(profile, truncation)};
        *row = (uint32_t)quality->cuts.count;
    }
    quality->cuts.items[*row - 1].weight += weight;
}

static void weigh(struct quality *quality, struct quality_module *modules,
                  const struct profile *profile, const struct running_sums *running)
{
    struct id_map cut_rows = {0};
    array_each (cut, &running->cuts)
        if (cut->weight)
            add_cut(quality, &cut_rows, profile, &profile->stacks.items[cut->stack], cut->weight);
    id_map_free(&cut_rows);
    for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
        struct frame_weight weight = running->by_frame.items[frame];
        if (!weight.all)
            continue;
        uint32_t holder = profile_holder_of(profile, frame);
        const struct function *function = &profile->functions.items[holder];
        modules[function->module].self += weight.all;
        modules[function->module].unnamed += function->is_unnamed ? weight.all : 0;
        if (function->is_unnamed && profile->languages && weight.under_language &&
            runtimes_role(profile, holder) == ROLE_RUNTIME)
            modules[function->module].folded += weight.under_language;
    }
}

void quality_build(struct quality *quality, const struct profile *profile)
{
    quality_free(quality);
    uint32_t event = profile_sampled_event(profile, 0);
    quality->measure = measure_of_event(profile, event);
    quality->unnamed = 0;
    struct quality_module *modules = memory_allocate(profile->modules.count, sizeof *modules);
    if (profile->events.count)
        weigh(quality, modules, profile, profile_sums(profile, event));
    for (uint32_t id = 1; id < profile->modules.count; id++) {
        if (profile->modules.items[id].kind == MODULE_SOURCE)
            continue;
        modules[id].module = id;
        quality->unnamed += modules[id].unnamed - modules[id].folded;
        if (modules[id].self || profile->modules.items[id].has_status)
            array_push(&quality->modules, modules[id]);
    }
    free(modules);
    array_sort(&quality->modules, compare_modules);
    array_sort(&quality->cuts, compare_cuts);
}

void quality_free(struct quality *quality)
{
    array_each (cut, &quality->cuts)
        free(cut->remedy);
    array_free(&quality->cuts);
    array_free(&quality->modules);
}
