/* Every view is compared with a plain count over the samples, on random profiles that recurse,
 * inline, are renamed as they grow, and are filtered. One selection lives through it all, so what
 * it keeps between updates is tested too. */
#include "support/unit.h"

#include "profile/insight/summary.h"
#include "profile/insight/warnings.h"
#include "profile/queries/diff.h"
#include "profile/queries/hotspots.h"
#include "profile/queries/lines.h"
#include "profile/queries/thread_stacks.h"
#include "profile/queries/timeline.h"
#include "profile/queries/tree.h"
#include "profile/queries/waits.h"
#include "profile/store/merge.h"
#include "stream/codec.h"

#define SEEDS 40
#define ROUNDS 12
#define MODULES 4
#define FUNCTIONS 12
#define THREADS 5
#define MOST_IDS 32
#define MOST_CALLS 1024
#define TICK_NS 1024

struct world {
    uint64_t seed;
    struct profile *profile;
    ARRAY(struct record_sample) samples;
    ARRAY(struct record_wait) waits;
    uint64_t now_ns;
};

static uint32_t below(struct world *world, size_t limit)
{
    return (uint32_t)(unit_random(&world->seed) % limit);
}

static void apply(struct world *world, const struct record *record)
{
    struct error error;
    assert_true(profile_apply(world->profile, record, &error));
}

static void start_world(struct world *world)
{
    world->profile = profile_create();
    apply(world, RECORD(RUN, run, .host = "host", .cpu_count = 4, .rate_hz = 1000));
    apply(world, RECORD(EVENT, event, 0, "cpu-clock", EVENT_NANOSECONDS));
    apply(world, RECORD(EVENT, event, 1, "page-faults", EVENT_OCCURRENCES));
    for (uint32_t id = 1; id <= MODULES; id++) {
        apply(world, RECORD(MODULE, module, id, MODULE_FILE, (char[]){(char)('a' + id), 0}));
        apply(world, RECORD(SOURCE_FILE, source_file, id, (char[]){(char)('p' + id), 0}));
    }
    for (uint32_t id = 1; id <= FUNCTIONS; id++)
        apply(world, RECORD(FUNCTION, function, id, id % MODULES + 1, (char[]){(char)('A' + id), 0},
                            id % 3 + 1));
    for (uint32_t id = 1; id <= 2; id++)
        apply(world, RECORD(PROCESS, process, id, 0, id, 0, "process"));
    for (uint32_t id = 1; id <= THREADS; id++)
        apply(world, RECORD(THREAD, thread, id, 0, id % 2 + 1, id, "thread"));
}

static void name_frame(struct world *world, uint32_t frame)
{
    uint32_t module = world->profile->frames.items[frame].module;
    struct buffer chain = {0};
    for (uint32_t count = 1 + below(world, 3); count; count--) {
        uint32_t function = module - 1 + MODULES * below(world, FUNCTIONS / MODULES);
        codec_put_varint(&chain, function ? function : FUNCTIONS);
        codec_put_varint(&chain, 1 + below(world, 2));
        codec_put_varint(&chain, below(world, 3));
    }
    apply(world, RECORD(LOCATION, location, frame, buffer_bytes(&chain)));
    buffer_free(&chain);
}

static void grow_world(struct world *world)
{
    const struct profile *profile = world->profile;
    size_t old_frames = profile->frames.count;
    for (int i = 0; i < 3; i++)
        apply(world, RECORD(FRAME, frame, (uint32_t)profile->frames.count,
                            1 + below(world, MODULES), profile->frames.count));
    for (int i = 0; i < 15; i++) {
        uint32_t id = (uint32_t)profile->stacks.count;
        uint32_t parent = below(world, 2) ? id - 1 : below(world, id);
        apply(world, RECORD(STACK, stack, id, parent, 1 + below(world, profile->frames.count - 1)));
    }
    for (uint32_t frame = 1; frame < profile->frames.count; frame++)
        if (!below(world, frame + 3 >= old_frames ? 2 : 40))
            name_frame(world, frame);
    for (uint32_t count = below(world, 600); count; count--) {
        world->now_ns += TICK_NS * below(world, 100);
        struct record_sample sample = {world->now_ns + TICK_NS * below(world, 300),
                                       1 + below(world, THREADS),
                                       0,
                                       below(world, profile->stacks.count),
                                       below(world, 2),
                                       1 + below(world, 1000)};
        array_push(&world->samples, sample);
        apply(world, &(struct record){RECORD_SAMPLE, .sample = sample});
        if (!below(world, 10)) {
            array_push(&world->waits,
                       (struct record_wait){sample.time_ns, TICK_NS * below(world, 50),
                                            sample.thread, sample.stack, below(world, 9)});
            apply(world, &(struct record){RECORD_WAIT, .wait = *array_last(&world->waits)});
        }
        if (!below(world, 100))
            apply(world, RECORD(MARK, mark, world->now_ns, below(world, 3), below(world, 2), "m"));
    }
}

static void change_filter(struct world *world, struct filter *filter)
{
    const struct profile *profile = world->profile;
    enum grouping grouping = below(world, GROUP_CONTAINER);
    uint32_t id = 1 + below(world, grouping_id_limit(profile, grouping) - 1);
    uint64_t from_ns = TICK_NS * (uint64_t)below(world, world->now_ns / TICK_NS + 1);
    uint32_t choice = below(world, 12);
    if (choice < 2)
        filter_zoom(filter, profile, grouping, id);
    else if (choice < 4)
        filter_exclude(filter, profile, grouping, id);
    else if (choice == 4)
        filter_zoom_time(filter, (struct span){from_ns, below(world, 2) ? 3 * from_ns : SPAN_OPEN});
    else if (choice == 5 && profile->marks.count > 1)
        filter_zoom_mark(filter, profile, 1);
    else if (choice == 6)
        filter->no_inlines ^= true;
    else if (choice == 7)
        filter->event = (uint32_t[]){0, 1, FILTER_WAITS}[below(world, 3)];
    else if (choice < 10)
        filter_pop(filter);
}

static bool is_hidden(const struct filter *filter, uint32_t module)
{
    array_each (condition, &filter->conditions)
        if (condition->kind == CONDITION_WITHOUT && condition->grouping == GROUP_MODULE &&
            condition->ids.list.items[0] == module)
            return true;
    return false;
}

/* Innermost first. */
static size_t read_stack(const struct profile *profile, const struct filter *filter, uint32_t stack,
                         uint32_t *functions)
{
    size_t count = 0;
    for (uint32_t id = stack; id; id = profile->stacks.items[id].parent) {
        const struct frame *frame = &profile->frames.items[profile->stacks.items[id].frame];
        for (uint32_t i = filter->no_inlines ? frame->chain.count - 1 : 0; i < frame->chain.count;
             i++)
            if (!is_hidden(filter, frame->module))
                functions[count++] = profile_chain_lines(profile, frame->chain)[i].function;
    }
    if (!count)
        functions[count++] = stack ? FUNCTION_EXCLUDED : FUNCTION_NO_STACK;
    return count;
}

static bool time_passes(const struct profile *profile, const struct filter *filter, uint64_t ns)
{
    array_each (condition, &filter->conditions) {
        bool inside = ns >= condition->span.from_ns && ns < condition->span.to_ns;
        array_each (mark, &profile->marks)
            inside |= condition->kind == CONDITION_MARK && ns >= mark->span.from_ns &&
                      ns < mark->span.to_ns;
        if (!inside && (condition->kind == CONDITION_TIME || condition->kind == CONDITION_MARK))
            return false;
    }
    return true;
}

static bool belongs(const struct profile *profile, enum grouping grouping, uint32_t id,
                    uint32_t thread, const uint32_t *functions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (grouping_id_of(profile, grouping,
                           grouping_is_by_thread(grouping) ? thread : functions[i]) == id)
            return true;
    return false;
}

struct expected {
    uint64_t whole;
    uint64_t self[GROUP_CONTAINER][MOST_IDS];
    uint64_t total[GROUP_CONTAINER][MOST_IDS];
};

static void count_one(struct expected *expected, const struct profile *profile,
                      const struct filter *filter, uint32_t thread, uint32_t stack, uint64_t weight)
{
    uint32_t functions[MOST_CALLS];
    size_t count = read_stack(profile, filter, stack, functions);
    array_each (condition, &filter->conditions) {
        bool wanted = condition->kind == CONDITION_ONLY;
        if (condition->kind > CONDITION_WITHOUT || (!wanted && condition->grouping == GROUP_MODULE))
            continue;
        if (belongs(profile, condition->grouping, condition->ids.list.items[0], thread, functions,
                    condition->grouping == GROUP_FUNCTION ? count : 1) != wanted)
            return;
    }
    expected->whole += weight;
    for (enum grouping grouping = 0; grouping < GROUP_CONTAINER; grouping++) {
        bool counted[MOST_IDS] = {0};
        for (size_t i = 0; i < count; i++) {
            uint32_t id = grouping_id_of(profile, grouping,
                                         grouping_is_by_thread(grouping) ? thread : functions[i]);
            expected->self[grouping][id] += i ? 0 : weight;
            expected->total[grouping][id] += counted[id] ? 0 : weight;
            counted[id] = true;
        }
    }
}

/* Every time in the world is a whole number of ticks. */
static struct expected count_all(const struct world *world, const struct filter *filter)
{
    struct expected expected = {0};
    array_each (sample, &world->samples)
        if (sample->event == filter->event && time_passes(world->profile, filter, sample->time_ns))
            count_one(&expected, world->profile, filter, sample->thread, sample->stack,
                      sample->weight);
    array_each (wait, &world->waits) {
        uint64_t ns = 0;
        for (uint64_t at = 0; filter->event == FILTER_WAITS && at < wait->duration_ns;
             at += TICK_NS)
            ns += time_passes(world->profile, filter, wait->time_ns + at) ? TICK_NS : 0;
        count_one(&expected, world->profile, filter, wait->thread, wait->stack, ns);
    }
    return expected;
}

static void check_hotspots(const struct selection *selection, const struct expected *expected)
{
    struct hotspots hotspots = {0};
    for (enum grouping grouping = 0; grouping < GROUP_CONTAINER; grouping++) {
        uint64_t self[MOST_IDS] = {0}, total[MOST_IDS] = {0};
        hotspots_build(&hotspots, selection, grouping);
        array_each (row, &hotspots.rows) {
            assert_true(row == hotspots.rows.items || row[-1].self >= row->self);
            self[row->id] = row->self;
            total[row->id] = row->total;
        }
        assert_memory_equal(self, expected->self[grouping], sizeof self);
        assert_memory_equal(total, expected->total[grouping], sizeof total);
    }
    hotspots_free(&hotspots);
}

/* Returns the self weight of the function's nodes. */
static uint64_t check_tree(struct tree *tree, uint64_t root_total, uint32_t function)
{
    uint64_t self = 0;
    assert_int_equal(tree->nodes.items[TREE_ROOT].total, root_total);
    uint32_t id = TREE_ROOT;
    do {
        struct tree_children children = tree_open(tree, id);
        const struct tree_node *node = &tree->nodes.items[id];
        uint64_t sum = node->self;
        for (uint32_t i = 0; i < children.count; i++)
            sum += tree->nodes.items[children.first + i].total;
        assert_int_equal(sum, node->total);
        assert_int_equal(node->has_children, children.count > 0);
        self += node->function == function ? node->self : 0;
    } while ((id = tree_next(tree, id, true)) != TREE_ROOT);
    return self;
}

static void check_trees(const struct selection *selection, const struct expected *expected,
                        uint32_t function)
{
    uint64_t self = expected->self[GROUP_FUNCTION][function];
    uint64_t total = expected->total[GROUP_FUNCTION][function];
    struct tree tree = {0};
    tree_build(&tree, selection, TREE_CALLEES, 0);
    assert_int_equal(check_tree(&tree, expected->whole, function), self);
    tree_build(&tree, selection, TREE_CALLEES, function);
    assert_int_equal(check_tree(&tree, total, function), self);
    tree_build(&tree, selection, TREE_CALLERS, function);
    check_tree(&tree, total, function);
    tree_build(&tree, selection, TREE_CALLERS, 0);
    check_tree(&tree, expected->whole, function);
    uint32_t node = tree_find_child(&tree, TREE_ROOT, function);
    assert_int_equal(node == TREE_ROOT ? 0 : tree.nodes.items[node].total, self);
    assert_int_equal(node != TREE_ROOT && tree.nodes.items[node].has_children,
                     hotspots_have_callers(selection, &(struct hotspot){function, self}));
    tree_free(&tree);
}

static void check_lines(const struct selection *selection, const struct expected *expected,
                        uint32_t function)
{
    uint64_t self[MOST_IDS] = {0}, own = 0;
    struct lines lines = {0};
    lines_build(&lines, selection, 0);
    array_each (line, &lines.rows) {
        self[line->source.function] += line->self;
        assert_in_range(line->total, line->self,
                        expected->total[GROUP_FUNCTION][line->source.function]);
    }
    assert_memory_equal(self, expected->self[GROUP_FUNCTION], sizeof self);
    lines_build(&lines, selection, function);
    array_each (line, &lines.rows)
        own += line->source.function == function ? line->self : 0;
    assert_int_equal(own, self[function]);
    lines_free(&lines);
}

static void check_threads(const struct selection *selection, const struct expected *expected,
                          struct timeline *timeline)
{
    uint64_t by_stacks[MOST_IDS] = {0}, by_timeline[MOST_IDS] = {0};
    struct thread_stacks stacks = {0};
    thread_stacks_build(&stacks, selection, expected->whole % 2);
    array_each (row, &stacks.rows)
        by_stacks[row->thread] += row->weight;
    array_free(&stacks.rows);
    assert_memory_equal(by_stacks, expected->self[GROUP_THREAD], sizeof by_stacks);

    timeline_build(timeline, selection, (struct span){0, SPAN_OPEN}, 40);
    if (selection_filter(selection)->event == FILTER_WAITS) {
        struct waits waits = {0};
        waits_build(&waits, selection);
        assert_int_equal(waits.active_ns + waits.idle_ns, expected->whole);
        waits_free(&waits);
        return;
    }
    array_each (row, &timeline->rows)
        if (row->grouping == GROUP_THREAD)
            by_timeline[row->id] = row->weight;
    assert_memory_equal(by_timeline, expected->self[GROUP_THREAD], sizeof by_timeline);
}

static void end_world(struct world *world)
{
    profile_destroy(world->profile);
    array_free(&world->samples);
    array_free(&world->waits);
}

TEST(every_view_agrees_with_a_plain_count)
{
    size_t rounds_with_weight = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct world world = {seed};
        start_world(&world);
        struct selection *selection = selection_create(world.profile);
        struct filter filter = {0};
        struct timeline timeline = {0};
        for (int round = 0; round < ROUNDS; round++) {
            grow_world(&world);
            change_filter(&world, &filter);
            assert_true(selection_update(selection, &filter));
            assert_false(selection_update(selection, &filter));
            struct expected expected = count_all(&world, &filter);
            uint32_t function = 3 + below(&world, world.profile->functions.count - 3);
            assert_int_equal(selection_measure(selection)->total, expected.whole);
            check_hotspots(selection, &expected);
            check_trees(selection, &expected, function);
            check_lines(selection, &expected, function);
            check_threads(selection, &expected, &timeline);
            rounds_with_weight += expected.whole > 0;
        }
        timeline_free(&timeline);
        filter_free(&filter);
        selection_destroy(selection);
        end_world(&world);
    }
    assert_true(rounds_with_weight > SEEDS * ROUNDS / 2);
}

/* Stacks and names keep coming, and the filter stays, as in a live view that is left alone. */
TEST(weights_that_follow_the_run_agree_with_a_plain_count)
{
    for (uint64_t seed = 1; seed <= SEEDS / 6; seed++) {
        struct world world = {seed};
        start_world(&world);
        struct selection *selection = selection_create(world.profile);
        struct filter filter = {.event = seed % 2};
        if (seed % 3 == 0)
            filter_exclude(&filter, world.profile, GROUP_THREAD, 1);
        for (int round = 0; round < 2 * ROUNDS; round++) {
            grow_world(&world);
            selection_update(selection, &filter);
            struct expected expected = count_all(&world, &filter);
            assert_int_equal(selection_measure(selection)->total, expected.whole);
            check_hotspots(selection, &expected);
            check_trees(selection, &expected,
                        3 + below(&world, world.profile->functions.count - 3));
        }
        filter_free(&filter);
        selection_destroy(selection);
        end_world(&world);
    }
}

/* Long enough for the store to keep sums of groups of samples, which a column may hold whole. */
TEST(a_long_timeline_agrees_with_a_plain_count)
{
    struct world world = {1};
    start_world(&world);
    while (world.samples.count < 8 * SAMPLE_GROUP_SIZE) {
        world.now_ns += TICK_NS * below(&world, 100);
        struct record_sample sample = {world.now_ns + TICK_NS * below(&world, 300),
                                       1 + below(&world, THREADS),
                                       .weight = 1 + below(&world, 1000)};
        array_push(&world.samples, sample);
        apply(&world, &(struct record){RECORD_SAMPLE, .sample = sample});
    }
    struct selection *selection = selection_create(world.profile);
    struct filter filter = {0};
    for (uint32_t columns = 1; columns <= 5; columns++) {
        if (columns == 2)
            filter_exclude(&filter, world.profile, GROUP_THREAD, 2);
        if (columns == 3)
            filter_zoom_time(&filter,
                             (struct span){world.now_ns / 5 / TICK_NS * TICK_NS, SPAN_OPEN});
        selection_update(selection, &filter);
        struct timeline timeline = {0};
        timeline_build(&timeline, selection, (struct span){0, world.now_ns}, columns);
        uint64_t weights[5] = {0};
        array_each (sample, &world.samples) {
            uint64_t column = (sample->time_ns + TICK_NS - 1) / timeline.column_ns;
            if (column < columns && (columns < 2 || sample->thread != 2) &&
                time_passes(world.profile, &filter, sample->time_ns))
                weights[column] += sample->weight;
        }
        for (uint32_t column = 0; column < columns; column++)
            assert_float_equal(timeline.all[column].cpus,
                               (float)weights[column] / (float)timeline.column_ns, 1e-7F);
        timeline_free(&timeline);
    }
    filter_free(&filter);
    selection_destroy(selection);
    end_world(&world);
}

static struct profile *merge_twice(const struct profile *profile)
{
    struct error error;
    struct profile *merged = profile_create();
    struct merger *merger = merger_create(merged, 0);
    if (merger_add(merger, profile, "first", &error))
        merger_add(merger, profile, "second", &error);
    merger_finish(merger);
    return merged;
}

TEST(a_profile_merged_with_itself_has_twice_of_every_function)
{
    for (uint64_t seed = 1; seed <= SEEDS / 4; seed++) {
        struct world world = {seed};
        start_world(&world);
        for (int round = 0; round < ROUNDS; round++)
            grow_world(&world);
        struct profile *merged = merge_twice(world.profile);
        struct selection *once = selection_create(world.profile), *twice = selection_create(merged);
        struct diff diff = {0};
        struct error error;
        assert_true(diff_build(&diff, once, twice, &error));
        assert_true(diff.rows.count > FUNCTIONS / 2);
        array_each (row, &diff.rows) {
            assert_int_equal(row->sides[DIFF_NEW].self, 2 * row->sides[DIFF_OLD].self);
            assert_int_equal(row->sides[DIFF_NEW].total, 2 * row->sides[DIFF_OLD].total);
        }
        diff_free(&diff);
        selection_destroy(once);
        selection_destroy(twice);
        profile_destroy(merged);
        end_world(&world);
    }
}

/* Small numbers are often ids that exist, and large ones find overflows. */
static void apply_arbitrary_record(struct world *world, size_t *refused)
{
    struct buffer body = {0}, encoded = {0};
    for (uint32_t fields = below(world, 12); fields; fields--)
        codec_put_varint(&body, below(world, 8) ? below(world, below(world, 2) ? 3 : 24)
                                                : unit_random(&world->seed) >> below(world, 64));
    codec_put_varint(&encoded, 1 + below(world, RECORD_INSTRUCTION));
    codec_put_varint(&encoded, body.size);
    buffer_append(&encoded, body.data, body.size);
    struct bytes input = buffer_bytes(&encoded);
    struct record record;
    struct error error;
    if (codec_decode(&input, &record) == CODEC_RECORD)
        *refused += !profile_apply(world->profile, &record, &error);
    buffer_free(&body);
    buffer_free(&encoded);
}

static void run_every_query(const struct profile *profile)
{
    struct selection *selection = selection_create(profile);
    struct summary summary = {0};
    struct warnings warnings = {0};
    struct timeline timeline = {0};
    struct annotation annotation = {0};
    summary_build(&summary, selection);
    warnings_build(&warnings, profile);
    timeline_build(&timeline, selection, (struct span){0, SPAN_OPEN}, 80);
    uint64_t self = 0;
    array_each (row, &summary.hotspots.rows) {
        annotation_build(&annotation, selection, row->id);
        self += row->self;
    }
    assert_int_equal(self, selection_measure(selection)->total);
    annotation_free(&annotation);
    timeline_free(&timeline);
    warnings_free(&warnings);
    summary_free(&summary);
    selection_destroy(selection);
}

TEST(arbitrary_records_are_refused_or_leave_a_sound_store)
{
    size_t refused = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct world world = {seed};
        start_world(&world);
        grow_world(&world);
        for (int i = 0; i < 3000; i++)
            apply_arbitrary_record(&world, &refused);
        run_every_query(world.profile);
        struct profile *merged = merge_twice(world.profile);
        run_every_query(merged);
        profile_destroy(merged);
        end_world(&world);
    }
    assert_true(refused > SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_view_agrees_with_a_plain_count),
        cmocka_unit_test(weights_that_follow_the_run_agree_with_a_plain_count),
        cmocka_unit_test(a_long_timeline_agrees_with_a_plain_count),
        cmocka_unit_test(a_profile_merged_with_itself_has_twice_of_every_function),
        cmocka_unit_test(arbitrary_records_are_refused_or_leave_a_sound_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
