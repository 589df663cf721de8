/* A live flame graph holds still, and yet is never far from the truth. */
#include "support/unit.h"

#include "views/flame/layout.h"

#define WIDTH 100

/* Functions, and their frames and stacks. */
enum {
    ANT = 1,
    ZEBRA,
};

struct graph {
    struct profile *profile;
    struct selection *selection;
    struct tree tree;
    struct flame_layout layout;
};

static void apply(struct graph *graph, const struct record *record)
{
    struct error error;
    assert_true(profile_apply(graph->profile, record, &error));
}

static void name_frame(struct graph *graph, uint32_t frame, uint8_t function)
{
    apply(graph, RECORD(LOCATION, location, frame, {(uint8_t[]){function, 0, 0}, 3}));
}

static void add_samples(struct graph *graph, uint64_t ant, uint64_t zebra, bool must_hold)
{
    apply(graph, RECORD(SAMPLE, sample, .thread = 1, .stack = ANT, .weight = ant));
    apply(graph, RECORD(SAMPLE, sample, .thread = 1, .stack = ZEBRA, .weight = zebra));
    selection_update(graph->selection, &(struct filter){0});
    tree_build(&graph->tree, graph->selection, TREE_CALLEES, 0);
    flame_layout_update(&graph->layout, &graph->tree, &(struct ids){0}, must_hold);
}

static int set_up(void **state)
{
    struct graph *graph = *state = memory_allocate(1, sizeof *graph);
    graph->profile = profile_create();
    graph->selection = selection_create(graph->profile);
    graph->layout.width = WIDTH;
    apply(graph, RECORD(RUN, run, .host = "host", .cpu_count = 1, .rate_hz = 1000));
    apply(graph, RECORD(EVENT, event, 0, "cpu-clock", EVENT_NANOSECONDS));
    apply(graph, RECORD(MODULE, module, 1, MODULE_FILE, "zoo"));
    apply(graph, RECORD(PROCESS, process, 1, 0, 1, 0, "zoo"));
    apply(graph, RECORD(THREAD, thread, 1, 0, 1, 1, "zoo"));
    for (uint32_t id = ANT; id <= ZEBRA; id++) {
        apply(graph, RECORD(FUNCTION, function, id, 1, id == ANT ? "ant" : "zebra"));
        apply(graph, RECORD(FRAME, frame, id, 1, id));
        apply(graph, RECORD(STACK, stack, id, 0, id));
        name_frame(graph, id, (uint8_t)id);
    }
    return 0;
}

static int tear_down(void **state)
{
    struct graph *graph = *state;
    array_free(&graph->layout.blocks);
    tree_free(&graph->tree);
    selection_destroy(graph->selection);
    profile_destroy(graph->profile);
    free(graph);
    return 0;
}

static void expect_first_block(const struct graph *graph, int width, uint64_t total)
{
    const struct flame_block *block = &graph->layout.blocks.items[1];
    assert_int_equal(block->width, width);
    assert_int_equal(graph->tree.nodes.items[block->node].total, total);
}

TEST(a_small_drift_moves_nothing_and_a_large_one_does)
{
    add_samples(*state, 300, 700, false);
    add_samples(*state, 30, 10, false);
    expect_first_block(*state, 30, 330);
    add_samples(*state, 870, 90, false);
    expect_first_block(*state, 60, 1200);
}

TEST(blocks_that_must_hold_keep_their_places_but_not_their_figures)
{
    add_samples(*state, 300, 700, false);
    add_samples(*state, 900, 100, true);
    expect_first_block(*state, 30, 1200);
}

TEST(a_wide_block_that_loses_its_name_ends_the_hold)
{
    add_samples(*state, 300, 700, false);
    name_frame(*state, ANT, ZEBRA);
    add_samples(*state, 1, 1, true);
    expect_first_block(*state, WIDTH, 1002);
}

TEST(a_narrow_block_that_loses_its_name_turns_to_crumbs)
{
    struct graph *graph = *state;
    add_samples(graph, 10, 990, false);
    name_frame(graph, ANT, ZEBRA);
    add_samples(graph, 1, 1, true);
    assert_true(graph->layout.blocks.items[1].is_crumbs);
    assert_int_equal(graph->layout.blocks.items[2].x, 1);
}

#define WITH_GRAPH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_GRAPH(a_small_drift_moves_nothing_and_a_large_one_does),
        WITH_GRAPH(blocks_that_must_hold_keep_their_places_but_not_their_figures),
        WITH_GRAPH(a_wide_block_that_loses_its_name_ends_the_hold),
        WITH_GRAPH(a_narrow_block_that_loses_its_name_turns_to_crumbs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
