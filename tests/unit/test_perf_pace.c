/* How the rate and the size of the copy follow a made-up target, without any event being opened. */
#include "support/clock.h"
#include "support/made_run.h"
#include "support/records.h"

#include "base/units.h"
#include "linux/perf/perf_pace.h"
#include "linux/perf/perf_thinning.h"

#define TICK_NS (100 * NS_PER_MS)
#define TICKS_A_SECOND 10

static struct made_run run;
static struct perf_set set;
static struct perf_pace pace;
static struct {
    unsigned gears_on[PERF_ROLE_ALL_TIME + 1]; /* A bit for each. */
    bool refuses;
    unsigned open_count;
} kernel;

FAKE(void, perf_set_enable, struct perf_set *events, size_t first, enum perf_role role,
     enum perf_gear gear, bool is_on)
{
    (void)events, (void)first;
    kernel.gears_on[role] = (kernel.gears_on[role] & ~(1u << gear)) | (unsigned)is_on << gear;
}

FAKE(bool, perf_set_open_process, struct perf_set *events, uint32_t first, uint32_t pid,
     struct error *error)
{
    (void)events, (void)first, (void)pid, (void)error;
    kernel.open_count++;
    return !kernel.refuses;
}

static void drain(struct sampler *sampler)
{
    (void)sampler;
}

static int set_up(void **state)
{
    (void)state;
    now_ns = 0;
    memset(&kernel, 0, sizeof kernel);
    made_run_begin(&run, (struct options){0});
    run.sampler.drain = drain;
    perf_set_add_source(
        &set, (struct perf_source){PERF_ROLE_SAMPLES,
                                   .variant.attr = {.freq = 1, .sample_stack_user = 60000}});
    pace = (struct perf_pace){&run.sampler, &run.capture, &set, .is_sampling = true};
    perf_pace_apply(&pace);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    array_free(&set.sources);
    made_run_end(&run);
    return 0;
}

/* What a target that keeps one CPU busy does in each tick. */
struct behaviour {
    uint64_t exits, switches, stack_size;
};

static void behave(struct behaviour behaviour, int ticks)
{
    while (ticks--) {
        now_ns += TICK_NS;
        run.capture.tasks.exited_threads += behaviour.exits;
        pace.switch_records += 2 * behaviour.switches;
        for (int i = 0; behaviour.stack_size && i < 100; i++)
            perf_depth_note_stack(&pace.depth, behaviour.stack_size, NULL);
        regions_account(&run.regions, now_ns, (struct cpu_reading){now_ns});
        perf_pace_adjust(&pace);
    }
}

#define assert_gear(gear) assert_int_equal(kernel.gears_on[PERF_ROLE_SAMPLES], 1 << (gear))

TEST(short_threads_get_ten_samples_each_until_a_calm_second)
{
    behave((struct behaviour){.exits = 20}, 1);
    assert_gear(PERF_GEAR_USUAL);
    behave((struct behaviour){.exits = 50}, 1);
    assert_gear(PERF_GEAR_FAST);
    assert_false(array_last(&set.sources)->variant.attr.freq);
    assert_int_equal(array_last(&set.sources)->variant.attr.sample_period, NS_PER_MS / 5);
    assert_non_null(strstr(records_notice("pace"), "the rate was raised"));
    behave((struct behaviour){0}, TICKS_A_SECOND - 1);
    assert_gear(PERF_GEAR_FAST);
    behave((struct behaviour){0}, 1);
    assert_gear(PERF_GEAR_USUAL);
    behave((struct behaviour){.exits = 100}, 1);
    assert_gear(PERF_GEAR_FAST);
    assert_int_equal(set.sources.count, 2);
}

/* For one tick, the made-up process starts programs one after another. */
static void run_programs(uint64_t life_ns, bool is_time_counted)
{
    struct tasks *tasks = &run.capture.tasks;
    for (uint64_t end_ns = now_ns + TICK_NS; now_ns < end_ns; now_ns += life_ns) {
        tasks_fork(tasks, MADE_PID, MADE_PID, MADE_PID + 1, MADE_PID + 1, now_ns);
        tasks_exec(tasks, tasks_process(tasks, MADE_PID + 1), "short", now_ns);
        pace.sampled_ns += life_ns - life_ns / 5;
        tasks_end_process(tasks, tasks_process(tasks, MADE_PID + 1), NULL, now_ns + life_ns);
    }
    regions_account(&run.regions, now_ns,
                    is_time_counted ? (struct cpu_reading){now_ns} : run.regions.reading);
    perf_pace_adjust(&pace);
}

TEST(an_exec_does_not_cut_a_life_in_two)
{
    run.capture.tasks.follows_children = true;
    run_programs(5 * NS_PER_MS, true);
    assert_gear(PERF_GEAR_USUAL);
    run_programs(2 * NS_PER_MS, true);
    assert_gear(PERF_GEAR_FAST);
    assert_int_equal(array_last(&set.sources)->variant.attr.sample_period, NS_PER_MS / 5);
    assert_non_null(strstr(records_notice("pace"), "lived for only about 2ms"));
}

TEST(a_trigger_has_a_slower_fast_clock_that_never_pauses)
{
    run.capture.analyses.needs.paused_samples = true;
    behave((struct behaviour){.exits = 100}, 1);
    assert_gear(PERF_GEAR_FAST);
    assert_int_equal(array_last(&set.sources)->variant.attr.sample_period, NS_PER_MS / 5);
    assert_int_equal(pace.bursts.cycle_ns, 0);
}

TEST(lives_do_not_seem_short_while_their_time_is_not_counted_yet)
{
    run.capture.tasks.follows_children = true;
    run_programs(10 * NS_PER_MS, false);
    assert_gear(PERF_GEAR_USUAL);
}

TEST(a_rate_and_a_size_that_the_user_named_are_kept)
{
    run.options.rate_hz = 997;
    run.options.stack_size = 60000;
    behave((struct behaviour){.exits = 100, .stack_size = 500}, 5 * TICKS_A_SECOND);
    assert_gear(PERF_GEAR_USUAL);
    assert_int_equal(kernel.open_count, 0);
}

TEST(a_fast_clock_that_is_refused_is_neither_claimed_nor_tried_again)
{
    kernel.refuses = true;
    behave((struct behaviour){.exits = 100}, 5);
    assert_gear(PERF_GEAR_USUAL);
    assert_int_equal(kernel.open_count, 1);
    assert_string_equal(records_notice("pace"), "");
}

static uint32_t latest_size(void)
{
    return array_last(&set.sources)->variant.attr.sample_stack_user;
}

TEST(steady_shallow_stacks_get_a_short_copy_until_one_is_cut)
{
    behave((struct behaviour){.stack_size = 400}, 2);
    assert_gear(PERF_GEAR_USUAL);
    behave((struct behaviour){.stack_size = 400}, 1);
    assert_gear(PERF_GEAR_SHALLOW);
    assert_int_equal(latest_size(), 2048);
    assert_int_equal(run.sampler.drain_interval_ns, now_ns / 100);
    behave((struct behaviour){.stack_size = 400}, 2 * TICKS_A_SECOND);
    assert_gear(PERF_GEAR_SHALLOW_AGAIN);
    assert_int_equal(latest_size(), 768);

    perf_depth_note_stack(&pace.depth, UINT64_MAX, perf_pace_short_copy(&pace, pace.gear));
    perf_pace_react(&pace);
    assert_gear(PERF_GEAR_USUAL);
    assert_non_null(strstr(records_notice("short-copy"), "1 of the stacks is truncated"));
    behave((struct behaviour){.stack_size = 400}, 5 * TICKS_A_SECOND);
    assert_gear(PERF_GEAR_SHALLOW);
    perf_depth_note_stack(&pace.depth, UINT64_MAX, perf_pace_short_copy(&pace, pace.gear));
    behave((struct behaviour){.stack_size = 400}, 5 * TICKS_A_SECOND);
    assert_gear(PERF_GEAR_USUAL);
}

TEST(a_short_copy_has_few_registers_until_a_stack_needs_more)
{
    set.sources.items->variant.attr.sample_regs_user = snapshot_perf_register_mask();
    behave((struct behaviour){.stack_size = 400}, 3 * TICKS_A_SECOND);
    assert_gear(PERF_GEAR_SHALLOW_AGAIN);
    assert_in_range(__builtin_popcountll(array_last(&set.sources)->variant.attr.sample_regs_user),
                    4, 5);
    pace.depth.needs_registers = true;
    perf_pace_react(&pace);
    assert_gear(PERF_GEAR_USUAL);
    behave((struct behaviour){.stack_size = 400}, TICKS_A_SECOND);
    assert_gear(PERF_GEAR_SHALLOW_LAST);
    assert_int_equal(latest_size(), 768);
    assert_int_equal(array_last(&set.sources)->variant.attr.sample_regs_user,
                     snapshot_perf_register_mask());
}

TEST(counters_are_not_changed_in_the_first_two_seconds)
{
    pace.depth.skips_early_guess = true;
    behave((struct behaviour){.stack_size = 400}, 2 * TICKS_A_SECOND - 1);
    assert_int_equal(set.sources.count, 1);
    behave((struct behaviour){.stack_size = 400}, TICKS_A_SECOND);
    assert_gear(PERF_GEAR_SHALLOW);
    assert_int_equal(latest_size(), 768);
}

TEST(a_lull_just_after_the_short_copy_is_opened_does_not_rule_it_out)
{
    behave((struct behaviour){.stack_size = 400}, 2);
    assert_int_equal(set.sources.count, 2);
    behave((struct behaviour){0}, 1);
    behave((struct behaviour){.stack_size = 400}, 3);
    assert_gear(PERF_GEAR_SHALLOW);
}

TEST(an_early_guess_that_is_outgrown_gets_one_more_try)
{
    behave((struct behaviour){.stack_size = 400}, 5);
    behave((struct behaviour){.stack_size = 3500}, 1);
    assert_gear(PERF_GEAR_USUAL);
    behave((struct behaviour){.stack_size = 3500}, 2 * TICKS_A_SECOND);
    assert_gear(PERF_GEAR_SHALLOW_AGAIN);
    assert_int_equal(latest_size(), 5376);
}

TEST(frame_pointers_that_always_proved_right_replace_the_copy)
{
    for (int i = 0; i < 100; i++)
        perf_depth_note_trial(&pace.depth, true);
    behave((struct behaviour){.stack_size = 40000}, 5);
    assert_gear(PERF_GEAR_SHALLOW);
    assert_int_equal(latest_size(), CHAINED_COPY_SIZE);
    assert_false(array_last(&set.sources)->variant.attr.exclude_callchain_user);
}

TEST(a_short_copy_for_go_keeps_the_frame_pointers_that_lead_to_its_other_stack)
{
    behave((struct behaviour){.stack_size = 400}, 5);
    assert_true(array_last(&set.sources)->variant.attr.exclude_callchain_user);
    pace.depth.needs_chain = true;
    perf_pace_react(&pace);
    assert_gear(PERF_GEAR_USUAL);
    behave((struct behaviour){.stack_size = 400}, 2 * TICKS_A_SECOND);
    assert_gear(PERF_GEAR_SHALLOW_AGAIN);
    assert_false(array_last(&set.sources)->variant.attr.exclude_callchain_user);
}

TEST(frame_pointers_that_were_wrong_once_are_not_trusted)
{
    for (int i = 0; i < 1000; i++)
        perf_depth_note_trial(&pace.depth, i != 500);
    behave((struct behaviour){.stack_size = 40000}, 5);
    assert_gear(PERF_GEAR_USUAL);
}

TEST(bursts_keep_the_total_within_their_budget_however_late_we_wake)
{
    const uint64_t period_ns = 100 * NS_PER_US, length_ns = 20 * NS_PER_S;
    for (uint64_t lateness_ns = 1; lateness_ns < 20 * NS_PER_MS; lateness_ns *= 10) {
        struct perf_bursts bursts = perf_bursts_plan(period_ns, 4);
        uint64_t seed = 1, total_ns = 0, kept = 0, wake_ns = 0;
        perf_bursts_begin(&bursts, 0);
        for (uint64_t time_ns = period_ns; time_ns < length_ns; time_ns += period_ns) {
            uint64_t weight = bursts.is_paused ? 0 : perf_bursts_weigh(&bursts, time_ns, period_ns);
            total_ns += weight;
            kept += weight != 0;
            if (time_ns >= wake_ns && perf_bursts_advance(&bursts, time_ns))
                wake_ns = bursts.next_ns + unit_random(&seed) % lateness_ns;
        }
        assert_in_range(total_ns, length_ns / 100 * 99, length_ns / 100 * 101);
        assert_in_range(kept, 10000, length_ns / period_ns / 7);
    }
}

/* The target has all of a CPU in each burst, and then for each 100 us only by chance. A quarter of
 * its time gives no samples. */
TEST(bursts_keep_the_total_of_a_target_that_runs_most_during_them)
{
    const uint64_t period_ns = 100 * NS_PER_US;
    for (uint64_t percent = 50; percent <= 100; percent += 25) {
        struct perf_bursts bursts = perf_bursts_plan(period_ns, 4);
        struct burst_counts counts = {0};
        uint64_t seed = 1, total_ns = 0;
        perf_bursts_begin(&bursts, 0);
        for (uint64_t time_ns = period_ns; time_ns < 10 * NS_PER_S; time_ns += period_ns) {
            bool is_on = !bursts.is_paused;
            counts.all_ns += is_on || unit_random(&seed) % 100 < percent ? period_ns : 0;
            counts.on_ns += is_on ? period_ns : 0;
            if (is_on && unit_random(&seed) % 4) {
                counts.sampled_ns += period_ns;
                total_ns += perf_bursts_weigh(&bursts, time_ns, period_ns);
            }
            perf_bursts_advance(&bursts, time_ns);
            if (time_ns % TICK_NS == 0)
                perf_bursts_settle(&bursts, counts);
        }
        assert_in_range(total_ns, counts.all_ns / 100 * 73, counts.all_ns / 100 * 78);
    }
}

TEST(a_new_thread_or_library_brings_the_long_copy_back_at_once)
{
    behave((struct behaviour){.stack_size = 1500}, TICKS_A_SECOND);
    assert_gear(PERF_GEAR_SHALLOW);
    perf_depth_note_change(&pace.depth);
    perf_pace_react(&pace);
    assert_gear(PERF_GEAR_USUAL);
}

TEST(the_copy_stays_long_where_a_region_may_open_without_warning)
{
    run.capture.analyses.needs.paused_samples = true;
    behave((struct behaviour){.stack_size = 1500}, 5 * TICKS_A_SECOND);
    assert_gear(PERF_GEAR_USUAL);
}

TEST(stacks_at_switches_stop_above_2000_a_second_and_return_at_half_that)
{
    const struct {
        uint64_t switches;
        bool has_stacks;
    } ticks[] = {{200, true}, {201, false}, {101, false}, {100, true}};
    for (size_t i = 0; i < COUNT_OF(ticks); i++) {
        behave((struct behaviour){.switches = ticks[i].switches}, 1);
        assert_int_equal(kernel.gears_on[PERF_ROLE_SWITCH_STACKS], ticks[i].has_stacks);
        assert_true(kernel.gears_on[PERF_ROLE_SWITCHES]);
    }
}

TEST(a_pause_switches_everything_off_and_nothing_switches_it_on)
{
    pace.is_sampling = false;
    perf_pace_apply(&pace);
    behave((struct behaviour){.exits = 100, .switches = 1000}, 2);
    for (size_t role = 0; role < COUNT_OF(kernel.gears_on); role++)
        assert_int_equal(kernel.gears_on[role], 0);
}

TEST(a_crowded_ring_thins_the_samples_but_keeps_their_total_and_says_so)
{
    struct perf_thinning thinning = {0};
    /* The rate is halved for each 25ms. */
    for (; now_ns < 60 * NS_PER_MS; now_ns += NS_PER_MS)
        perf_thinning_weigh(&thinning, now_ns, true);
    uint64_t seed = 1, total = 0;
    for (int i = 0; i < 30000; i++) {
        uint64_t weight = perf_thinning_weigh(&thinning, unit_random(&seed), false);
        assert_true(weight == 0 || weight == 4);
        total += weight;
    }
    /* The standard deviation is 300. */
    assert_in_range(total, 30000 - 1500, 30000 + 1500);
    perf_thinning_adjust(&thinning, run.regions.sink, now_ns);
    assert_non_null(strstr(records_notice("thinning"), "1 in 4 were kept"));
    perf_thinning_adjust(&thinning, run.regions.sink, 2 * NS_PER_S);
    perf_thinning_adjust(&thinning, run.regions.sink, 4 * NS_PER_S);
    assert_int_equal(perf_thinning_weigh(&thinning, unit_random(&seed), false), 1);
}

TEST(one_long_stall_does_not_lower_the_rate)
{
    struct perf_thinning thinning = {0};
    perf_thinning_weigh(&thinning, 1, true);
    now_ns += NS_PER_S;
    assert_int_equal(perf_thinning_weigh(&thinning, 2, true), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(short_threads_get_ten_samples_each_until_a_calm_second,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_trigger_has_a_slower_fast_clock_that_never_pauses, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_exec_does_not_cut_a_life_in_two, set_up, tear_down),
        cmocka_unit_test_setup_teardown(lives_do_not_seem_short_while_their_time_is_not_counted_yet,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_rate_and_a_size_that_the_user_named_are_kept, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            a_fast_clock_that_is_refused_is_neither_claimed_nor_tried_again, set_up, tear_down),
        cmocka_unit_test_setup_teardown(steady_shallow_stacks_get_a_short_copy_until_one_is_cut,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_early_guess_that_is_outgrown_gets_one_more_try, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(frame_pointers_that_always_proved_right_replace_the_copy,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(frame_pointers_that_were_wrong_once_are_not_trusted, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            bursts_keep_the_total_within_their_budget_however_late_we_wake, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            bursts_keep_the_total_of_a_target_that_runs_most_during_them, set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_short_copy_for_go_keeps_the_frame_pointers_that_lead_to_its_other_stack, set_up,
            tear_down),
        cmocka_unit_test_setup_teardown(a_short_copy_has_few_registers_until_a_stack_needs_more,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(counters_are_not_changed_in_the_first_two_seconds, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            a_lull_just_after_the_short_copy_is_opened_does_not_rule_it_out, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_new_thread_or_library_brings_the_long_copy_back_at_once,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_copy_stays_long_where_a_region_may_open_without_warning,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            stacks_at_switches_stop_above_2000_a_second_and_return_at_half_that, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_pause_switches_everything_off_and_nothing_switches_it_on,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            a_crowded_ring_thins_the_samples_but_keeps_their_total_and_says_so, set_up, tear_down),
        cmocka_unit_test_setup_teardown(one_long_stall_does_not_lower_the_rate, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
