#include "recording/recorder.h"

#include "base/id_map.h"
#include "base/loop.h"
#include "base/os.h"
#include "base/units.h"
#include "recording/hot_code.h"
#include "recording/stack_tree.h"
#include "stream/codec.h"

#define SUBMISSION_NS (40 * NS_PER_MS)

struct recorded_module {
    enum module_kind kind;
    struct id_map frames; /* By offset. */
    ARRAY(uint32_t) frame_ids;
    size_t unnamed_count;
};

struct frame {
    struct frame_key key;
    bool awaits_name;
    bool is_named;
    bool is_folded; /* Several functions share its code, and a call site may tell which ran. */
};

/* A stack that ends in folded code, and the frame that it gets if that is ever named. */
struct folded_stack {
    uint32_t stack, frame;
};

struct step {
    struct frame_key key;
    uint32_t frame;
    uint32_t hash;
    uint32_t stack;
};

struct recorder {
    struct sink *sink;
    struct symbolizer *symbolizer;
    struct symbolizer_output names;
    struct hot_code hot_code;
    void (*reopen)(void *context, uint32_t module);
    void *reopen_context;

    /* By id, so the first of each is unused. */
    ARRAY(struct recorded_module) modules;
    ARRAY(struct frame) frames;
    struct stack_tree stacks;
    struct id_map frame_by_call; /* By the frames of the caller and of the folded code. */
    ARRAY(struct folded_stack) folded_stacks;
    uint32_t unknown_module;
    uint32_t truncated_module;

    /* The latest stack, from its root. The next one mostly starts the same way. */
    ARRAY(struct step) path;
    size_t unnamed_count;
    bool has_new_frames;
    uint64_t next_submission_ns;
    bool has_folded; /* Some frame is. */
    bool is_finishing;
};

struct recorder *recorder_create(const struct options *options, struct sink *sink,
                                 struct loop *loop)
{
    struct symbolizer *symbolizer = symbolizer_create(options, loop_wake, loop);
    if (!symbolizer)
        return NULL;
    struct recorder *recorder = memory_allocate(1, sizeof *recorder);
    *recorder = (struct recorder){.sink = sink, .symbolizer = symbolizer};
    array_extend(&recorder->modules, 1);
    array_extend(&recorder->frames, 1);
    stack_tree_init(&recorder->stacks);
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    symbolizer_destroy(recorder->symbolizer);
    buffer_free(&recorder->names.records);
    array_free(&recorder->names.stale_frames);
    hot_code_free(&recorder->hot_code);
    array_each (module, &recorder->modules) {
        id_map_free(&module->frames);
        array_free(&module->frame_ids);
    }
    array_free(&recorder->modules);
    array_free(&recorder->frames);
    stack_tree_free(&recorder->stacks);
    id_map_free(&recorder->frame_by_call);
    array_free(&recorder->folded_stacks);
    array_free(&recorder->path);
    free(recorder);
}

struct symbolizer *recorder_symbolizer(struct recorder *recorder)
{
    return recorder->symbolizer;
}

static uint32_t add_module(struct recorder *recorder, struct record_module module)
{
    module.id = (uint32_t)recorder->modules.count;
    array_push(&recorder->modules, (struct recorded_module){.kind = module.kind});
    sink_put(recorder->sink, &(struct record){RECORD_MODULE, .module = module});
    return module.id;
}

uint32_t recorder_add_module(struct recorder *recorder, enum module_kind kind, const char *name,
                             const char *path)
{
    return add_module(recorder, (struct record_module){0, kind, name, path});
}

uint32_t recorder_add_source(struct recorder *recorder, enum language language, const char *name,
                             const char *path)
{
    uint32_t id =
        add_module(recorder, (struct record_module){0, MODULE_SOURCE, name, path, language});
    symbolizer_add_module(recorder->symbolizer,
                          &(struct symbolizer_module){id, MODULE_SOURCE, name, path, -1, -1});
    return id;
}

bool recorder_close_module(struct recorder *recorder, uint32_t id, bool is_for_good)
{
    const struct recorded_module *module = &recorder->modules.items[id];
    if (module->unnamed_count)
        return false;
    hot_code_fetch_last(&recorder->hot_code, recorder->symbolizer, module->frame_ids.items,
                        module->frame_ids.count, is_for_good);
    symbolizer_close_module(recorder->symbolizer, id);
    symbolizer_submit(recorder->symbolizer);
    return true;
}

void recorder_name_again(struct recorder *recorder, uint32_t id)
{
    array_each (frame, &recorder->modules.items[id].frame_ids)
        symbolizer_name_frame(
            recorder->symbolizer,
            &(struct record_frame){*frame, id, recorder->frames.items[*frame].key.offset});
    recorder->has_new_frames = true;
}

void recorder_set_reopener(struct recorder *recorder,
                           void (*reopen)(void *context, uint32_t module), void *context)
{
    recorder->reopen = reopen;
    recorder->reopen_context = context;
}

void recorder_skip_code(struct recorder *recorder)
{
    recorder->hot_code.is_off = true;
}

void recorder_fetch_code(struct recorder *recorder, uint32_t frame)
{
    if (recorder->reopen && frame && frame < recorder->frames.count)
        recorder->reopen(recorder->reopen_context, recorder->frames.items[frame].key.module);
    symbolizer_fetch_code(recorder->symbolizer, frame);
    symbolizer_submit(recorder->symbolizer);
}

static uint32_t frame_at(struct recorder *recorder, struct frame_key key)
{
    struct recorded_module *module = &recorder->modules.items[key.module];
    uint32_t *id = id_map_slot(&module->frames, key.offset);
    if (*id)
        return *id;
    *id = (uint32_t)recorder->frames.count;
    bool has_name = module->kind != MODULE_UNKNOWN && module->kind != MODULE_TRUNCATED;
    array_push(&recorder->frames, (struct frame){key, has_name});
    const struct record *record = RECORD(FRAME, frame, *id, key.module, key.offset);
    sink_put(recorder->sink, record);
    if (has_name) {
        symbolizer_name_frame(recorder->symbolizer, &record->frame);
        array_push(&module->frame_ids, *id);
        module->unnamed_count++;
        recorder->unnamed_count++;
        /* Generated code may be gone in a moment. */
        if (module->kind == MODULE_ANONYMOUS)
            recorder->next_submission_ns = 0;
        recorder->has_new_frames = true;
    }
    return *id;
}

/* The stacks here keep their first frames; only readers of the stream see the others. */
static void ask_for_callee(struct recorder *recorder, uint32_t id)
{
    const struct tree_stack *stack = &recorder->stacks.all.items[id];
    uint32_t caller = recorder->stacks.all.items[stack->parent].frame;
    struct frame_key key = recorder->frames.items[stack->frame].key;
    struct frame_key call = recorder->frames.items[caller].key;
    if (call.module != key.module || recorder->is_finishing)
        return;
    uint32_t *frame = id_map_slot(&recorder->frame_by_call, id_map_pair(caller, stack->frame));
    if (!*frame) {
        *frame = (uint32_t)recorder->frames.count;
        array_push(&recorder->frames, (struct frame){key});
        const struct record *record = RECORD(FRAME, frame, *frame, key.module, key.offset);
        sink_put(recorder->sink, record);
        symbolizer_name_call(recorder->symbolizer, &record->frame, call.offset);
        recorder->has_new_frames = true;
    }
    if (recorder->frames.items[*frame].is_named)
        sink_put(recorder->sink, RECORD(STACK_FRAME, stack, id, .frame = *frame));
    else
        array_push(&recorder->folded_stacks, (struct folded_stack){id, *frame});
}

static struct frame_key special_key(struct recorder *recorder, uint32_t *module,
                                    enum module_kind kind, const char *name, uint64_t offset)
{
    if (!*module)
        *module = recorder_add_module(recorder, kind, name, "");
    return (struct frame_key){*module, offset};
}

static struct frame_key or_unknown(struct recorder *recorder, struct frame_key key)
{
    return key.module
               ? key
               : special_key(recorder, &recorder->unknown_module, MODULE_UNKNOWN, "[unknown]", 0);
}

uint32_t recorder_frame(struct recorder *recorder, struct frame_key key)
{
    return frame_at(recorder, or_unknown(recorder, key));
}

/* Makes `key` the path's step at `depth`, and lowers `kept_depth` if the step was another. */
static inline void set_step(struct recorder *recorder, size_t depth, struct frame_key key,
                            size_t *kept_depth)
{
    struct step *step = &recorder->path.items[depth];
    if (depth < *kept_depth && step->key.module == key.module && step->key.offset == key.offset)
        return;
    *kept_depth = MIN(*kept_depth, depth);
    step->key = key;
    id_map_prefetch(&recorder->modules.items[key.module].frames, key.offset);
}

/* In several passes, each of which fetches the memory that the next will read. */
static void find_steps(struct recorder *recorder, size_t first)
{
    struct step *steps = recorder->path.items;
    for (size_t i = first; i < recorder->path.count; i++) {
        steps[i].frame = frame_at(recorder, steps[i].key);
        steps[i].hash = stack_tree_hash(i ? steps[i - 1].hash : 0, steps[i].frame);
        stack_tree_prefetch(&recorder->stacks, steps[i].hash);
    }
    for (size_t i = first; i < recorder->path.count; i++)
        stack_tree_prefetch_stack(&recorder->stacks, steps[i].hash);
    for (size_t i = first; i < recorder->path.count; i++) {
        struct tree_stack stack = {steps[i].frame, i ? steps[i - 1].stack : 0};
        size_t count = recorder->stacks.all.count;
        steps[i].stack = stack_tree_add(&recorder->stacks, stack, steps[i].hash);
        if (steps[i].stack != count)
            continue;
        sink_put(recorder->sink, RECORD(STACK, stack, steps[i].stack, stack.parent, stack.frame));
        if (recorder->has_folded && recorder->frames.items[stack.frame].is_folded)
            ask_for_callee(recorder, steps[i].stack);
    }
}

uint32_t recorder_stack(struct recorder *recorder, struct call_stack stack)
{
    size_t depth = 0, kept_depth = recorder->path.count;
    array_reserve(&recorder->path, stack.count + 1);
    if (stack.end != STACK_WHOLE)
        set_step(recorder, depth++,
                 special_key(recorder, &recorder->truncated_module, MODULE_TRUNCATED, "[truncated]",
                             stack.end),
                 &kept_depth);
    for (size_t i = stack.count; i--;)
        set_step(recorder, depth++, or_unknown(recorder, stack.frames[i].key), &kept_depth);
    if (kept_depth < depth) {
        recorder->path.count = depth;
        find_steps(recorder, kept_depth);
    }
    return depth ? recorder->path.items[depth - 1].stack : 0;
}

void recorder_sample(struct recorder *recorder, const struct record_sample *sample)
{
    sink_put(recorder->sink, &(struct record){.type = RECORD_SAMPLE, .sample = *sample});
    hot_code_count(&recorder->hot_code, recorder->stacks.all.items[sample->stack].frame);
}

void recorder_allocation(struct recorder *recorder, const struct record_allocation *allocation)
{
    sink_put(recorder->sink,
             &(struct record){.type = RECORD_ALLOCATION, .allocation = *allocation});
    hot_code_count(&recorder->hot_code, recorder->stacks.all.items[allocation->stack].frame);
}

uint64_t recorder_sample_count(const struct recorder *recorder)
{
    return recorder->hot_code.samples;
}

static void note_location(struct recorder *recorder, const struct record_location *location)
{
    struct frame *frame = &recorder->frames.items[location->frame];
    recorder->unnamed_count -= frame->awaits_name;
    recorder->modules.items[frame->key.module].unnamed_count -= frame->awaits_name;
    frame->awaits_name = false;
    frame->is_named = true;
    hot_code_locate(&recorder->hot_code, location);
}

static void forget_frame(struct recorder *recorder, uint32_t frame)
{
    struct frame_key key = recorder->frames.items[frame].key;
    uint32_t *id = id_map_slot(&recorder->modules.items[key.module].frames, key.offset);
    if (*id == frame)
        *id = 0;
    recorder->path.count = 0;
}

/* `fresh` holds the frames that have just been found to be folded. */
static void unfold_stacks(struct recorder *recorder, const struct id_map *fresh, bool has_fresh)
{
    for (uint32_t id = 1; has_fresh && id < recorder->stacks.all.count; id++)
        if (id_map_get(fresh, recorder->stacks.all.items[id].frame))
            ask_for_callee(recorder, id);
    size_t kept = 0;
    array_each (folded, &recorder->folded_stacks) {
        if (recorder->frames.items[folded->frame].is_named)
            sink_put(recorder->sink,
                     RECORD(STACK_FRAME, stack, folded->stack, .frame = folded->frame));
        else
            recorder->folded_stacks.items[kept++] = *folded;
    }
    recorder->folded_stacks.count = kept;
}

void recorder_exchange_names(struct recorder *recorder)
{
    struct symbolizer_output *names = &recorder->names;
    symbolizer_take(recorder->symbolizer, names);
    struct bytes records = buffer_bytes(&names->records);
    struct id_map fresh = {0};
    bool has_fresh = false;
    for (struct record record; codec_decode(&records, &record) == CODEC_RECORD;) {
        if (record.type == RECORD_STACK_FRAME) {
            struct frame *frame = &recorder->frames.items[record.stack.frame];
            *id_map_slot(&fresh, record.stack.frame) |= !frame->is_folded;
            recorder->has_folded = has_fresh = frame->is_folded = true;
            continue;
        }
        if (record.type == RECORD_LOCATION)
            note_location(recorder, &record.location);
        sink_put(recorder->sink, &record);
    }
    if (names->records.size)
        unfold_stacks(recorder, &fresh, has_fresh);
    id_map_free(&fresh);
    names->records.size = 0;
    array_each (frame, &names->stale_frames)
        forget_frame(recorder, *frame);
    names->stale_frames.count = 0;

    /* As the run goes too, so that a recorder that is killed leaves some code in its result. */
    bool fetches = !recorder->is_finishing && hot_code_is_due(&recorder->hot_code);
    if (fetches)
        hot_code_fetch(&recorder->hot_code, recorder->symbolizer);
    if (fetches || recorder->has_new_frames) {
        symbolizer_submit(recorder->symbolizer);
        recorder->next_submission_ns = os_monotonic_ns() + SUBMISSION_NS;
    }
    recorder->has_new_frames = false;
}

bool recorder_is_exchange_due(const struct recorder *recorder)
{
    return !recorder->has_new_frames || os_monotonic_ns() >= recorder->next_submission_ns;
}

bool recorder_finish(struct recorder *recorder)
{
    /* Which functions are hot is known only once every frame has its function. */
    if (!recorder->is_finishing && !recorder->unnamed_count) {
        recorder->is_finishing = true;
        hot_code_fetch(&recorder->hot_code, recorder->symbolizer);
        symbolizer_submit(recorder->symbolizer);
        symbolizer_finish(recorder->symbolizer);
    }
    return recorder->names.finished;
}
