#include "profile/trust.h"

#include "base/text.h"

static const struct {
    const char *cause;
    const char *remedy;         /* %s is the module. */
    const char *windows_remedy; /* NULL where nothing helps. */
} stack_ends[] = {
    [STACK_WHOLE] = {"of a cause that this version does not know", ""},
    [STACK_COPY_EXHAUSTED] =
        {"they are deeper than the part of the stack that a sample copies",
         "Record with --mode ptrace, which reads the whole stack, or build %s "
         "with -fno-omit-frame-pointer.",
         "As administrator, --mode timer leaves the walk to Windows, which needs no copy."},
    [STACK_NO_UNWIND_DATA] =
        {"the code has no unwind data",
         "Build %s with -fasynchronous-unwind-tables or "
         "-fno-omit-frame-pointer.",
         "The hand-written assembly of %s needs PROC FRAME with MASM, or .seh_proc. With GCC and "
         "clang, leave out -fno-asynchronous-unwind-tables."},
    [STACK_BAD_FRAME] = {"the unwind data leads to no sound caller",
                         "If %s has hand-written assembly or switches stacks, it needs .cfi "
                         "directives there.",
                         "If %s has hand-written assembly, it needs unwind directives there: PROC "
                         "FRAME with MASM, or .seh_proc with GCC and clang."},
    [STACK_TOO_DEEP] = {"they have more frames than the limit", ""},
    [STACK_NO_REGISTERS] = {"the sample came without the thread's registers or stack", ""},
    [STACK_BROKEN_CHAIN] = {"the chain of frame pointers breaks there",
                            "Record with hotview or perf record --call-graph dwarf, or build %s "
                            "with -fno-omit-frame-pointer.",
                            "Build %s for 64 bits, or with frame pointers: /Oy- with MSVC, or "
                            "-fno-omit-frame-pointer with GCC and clang."},
};

bool trust_is_windows(const struct profile *profile, uint32_t module)
{
    /* Results of both systems can be merged, so a module's own path decides. */
    const char *path = module ? profile->modules.items[module].path : "";
    if (*path == '/' || *path == '\\' || (*path && path[1] == ':'))
        return *path != '/';
    return profile->run.mode == MODE_SUSPEND ||
           text_starts_with(profile_fact(profile, "kernel"), "Windows");
}

const char *trust_symbols_name(const struct module *module)
{
    if (!module->has_status)
        return module->kind == MODULE_UNKNOWN ? "none" : "pending";
    enum symbol_level level = module->status.symbols;
    return level == SYMBOLS_FULL ? "full" : level == SYMBOLS_EXPORTED ? "exported" : "none";
}

static int compare_modules(const void *first, const void *second)
{
    const struct trust_module *a = first, *b = second;
    return a->self != b->self ? COMPARE(b->self, a->self) : COMPARE(a->module, b->module);
}

static int compare_cuts(const void *first, const void *second)
{
    const struct trust_cut *a = first, *b = second;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight)
                                  : COMPARE(a->function, b->function);
}

static void add_cut(struct trust *trust, struct id_map *rows, const struct profile *profile,
                    uint32_t cut, uint64_t weight)
{
    uint32_t root = profile->stacks.items[cut].parent ? profile->stacks.items[cut].parent : cut;
    uint64_t code = profile->frames.items[profile->stacks.items[root].frame].offset;
    enum stack_end end = code < COUNT_OF(stack_ends) ? (enum stack_end)code : STACK_WHOLE;
    uint32_t function = profile_holder_of(profile, profile->stacks.items[cut].frame);
    array_reserve(&trust->cuts, trust->cuts.count + 1);
    uint32_t *row = id_map_slot(rows, id_map_pair(function, end));
    if (!*row) {
        /* Code that has no file, such as the vDSO's, is not the user's to build. */
        const char *module = profile_module_of(profile, function)->name;
        bool can_help = *module != '[' || end == STACK_COPY_EXHAUSTED;
        const char *advice = trust_is_windows(profile, profile->functions.items[function].module)
                                 ? stack_ends[end].windows_remedy
                                 : stack_ends[end].remedy;
        char *remedy = memory_format(can_help && advice ? advice : "",
                                     *module == '[' ? "the program" : module);
        trust->cuts.items[trust->cuts.count++] =
            (struct trust_cut){function, end, 0, stack_ends[end].cause, remedy};
        *row = (uint32_t)trust->cuts.count;
    }
    trust->cuts.items[*row - 1].weight += weight;
}

/* There are far fewer frames than stacks, so names are looked up by frame. */
static void weigh(struct trust *trust, struct trust_module *modules, const struct profile *profile,
                  const struct sums *sums)
{
    struct id_map cut_rows = {0};
    uint64_t *by_frame = memory_allocate(profile->frames.count, sizeof *by_frame);
    for (size_t id = 0; id < sums->by_stack.count; id++) {
        const struct stack *stack = &profile->stacks.items[id];
        uint64_t weight = sums->by_stack.items[id].weight;
        by_frame[stack->frame] += weight;
        if (weight && stack->cut)
            add_cut(trust, &cut_rows, profile, stack->cut, weight);
    }
    for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
        const struct function *function =
            &profile->functions.items[profile_holder_of(profile, frame)];
        modules[function->module].self += by_frame[frame];
        modules[function->module].unnamed += function->is_unnamed ? by_frame[frame] : 0;
    }
    free(by_frame);
    id_map_free(&cut_rows);
}

void trust_build(struct trust *trust, const struct profile *profile)
{
    trust_free(trust);
    trust->measure = measure_of_event(profile, 0);
    trust->unnamed = 0;
    struct trust_module *modules = memory_allocate(profile->modules.count, sizeof *modules);
    if (profile->events.count)
        weigh(trust, modules, profile, &profile_sums(profile, 0)->sums);
    for (uint32_t id = 1; id < profile->modules.count; id++) {
        modules[id].module = id;
        trust->unnamed += modules[id].unnamed;
        if (modules[id].self || profile->modules.items[id].has_status)
            array_push(&trust->modules, modules[id]);
    }
    free(modules);
    array_sort(&trust->modules, compare_modules);
    array_sort(&trust->cuts, compare_cuts);
}

void trust_free(struct trust *trust)
{
    array_each (cut, &trust->cuts)
        free(cut->remedy);
    array_free(&trust->cuts);
    array_free(&trust->modules);
}
