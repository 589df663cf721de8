/* --resume-at and --pause-at, driven through the analysis table with made-up modules and events. */
#include "support/clock.h"
#include "support/made_run.h"
#include "support/records.h"

#include "analyses/triggers/library_gate.h"
#include "base/units.h"
#include "linux/perf/breakpoints.h"
#include "symbols/elf/function_index.h"

/* A module's id is its descriptor too. */
enum {
    PROGRAM = 1,
    LIBRARY,
    LOADER
};
enum {
    BEGIN = 0x1100,
    END = 0x1200,
    OTHER = 0x1300,
    FUNCTION_SIZE = 0x40
};
#define CODE_OFFSET 0x1000
#define AT(module, offset) ((uint64_t)(module)*0x100000 + (offset)-CODE_OFFSET)
#define HIT_NS (10 * NS_PER_US)

static const struct {
    int module;
    const char *name, *full_name;
    uint64_t offset;
} functions[] = {
    {PROGRAM, "begin", "begin", BEGIN},
    {PROGRAM, "end", "end", END},
    {PROGRAM, "twice", "twice(int)", 0x1400},
    {PROGRAM, "twice", "twice(char)", 0x1500},
    {LIBRARY, "plugin", "plugin", BEGIN},
    {LOADER, LIBRARY_GATE_FUNCTION, LIBRARY_GATE_FUNCTION, END},
};

static struct made_run run;
static struct analyses *const analyses = &run.capture.analyses;
static struct breakpoints breakpoints;
static struct error failure;
static struct {
    bool lacks_breakpoints;
    uint64_t gate_address; /* 0 while it is closed. */
    bool is_at_gate;
    size_t armed_when_let_through;
} target;

FAKE(void, function_index_find, int fd, const char *name, struct function_entries *entries)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (functions[i].module == fd && strcmp(functions[i].name, name) == 0) {
            array_push(&entries->matches, (struct file_code){functions[i].offset, FUNCTION_SIZE});
            strings_add(&entries->names, functions[i].full_name);
        }
    }
}

FAKE(bool, breakpoints_add, struct breakpoints *set, unsigned group, const struct process *process,
     uint64_t address, struct error *error)
{
    if (target.lacks_breakpoints)
        error_fill(error, ERROR_GENERAL, "none is left");
    else
        array_push(&set->all, (struct breakpoint){group, process->pid, process->born_ns, address});
    return !target.lacks_breakpoints;
}

FAKE(void, breakpoints_sweep, struct breakpoints *set)
{
    (void)set;
}

FAKE(uint64_t, breakpoints_measure_hit_ns, bool has_frames)
{
    assert_false(has_frames);
    return HIT_NS;
}

FAKE(uint32_t, procfs_live_thread, uint32_t pid)
{
    return pid;
}

/* Without a maps file, what was mapped counts as still being there. */
FAKE(bool, procfs_read, struct buffer *out, const char *format, ...)
{
    (void)out, (void)format;
    return false;
}

FAKE(void, library_gate_open, struct library_gate *gate, uint32_t pid, uint64_t address,
     struct loop *loop)
{
    (void)gate, (void)pid, (void)loop;
    target.gate_address = address;
}

FAKE(bool, library_gate_is_reached, struct library_gate *gate)
{
    (void)gate;
    return target.is_at_gate;
}

FAKE(void, library_gate_let_through, const struct launch *launch)
{
    (void)launch;
    target.is_at_gate = false;
    target.armed_when_let_through = breakpoints.all.count;
}

FAKE(void, library_gate_close, struct library_gate *gate, const struct launch *launch)
{
    (void)gate, (void)launch;
    target.gate_address = 0;
}

static void map_at(uint32_t module, uint64_t start)
{
    struct mapping mapping = {start, start + 0x1000, CODE_OFFSET, module};
    address_space_map(&run.process->space, &mapping);
    analyses_tell(analyses, on_mapping, run.process, &mapping);
}

static void map(uint32_t module)
{
    map_at(module, AT(module, CODE_OFFSET));
}

static bool start(enum mode mode, const char *resume_at, const char *pause_at)
{
    made_run_begin(&run,
                   (struct options){.resume_at = (char *)resume_at, .pause_at = (char *)pause_at});
    run.plan.mode = mode;
    run.sampler.breakpoints = mode == MODE_PTRACE ? NULL : &breakpoints;
    const char *names[] = {"", "program", "libplugin.so", "ld-linux.so"};
    for (uint32_t id = 0; id < COUNT_OF(names); id++)
        array_push(&run.capture.modules.by_id,
                   (struct mapped_module){{id, .name = names[id], .fd = (int)id}});
    made_run_open_analyses(&run);
    map(PROGRAM);
    map(LOADER);
    return analyses_start(analyses, &failure);
}

static int tear_down(void **state)
{
    (void)state;
    made_run_end(&run);
    breakpoints_free(&breakpoints);
    breakpoints.off_groups = 0;
    memset(&target, 0, sizeof target);
    now_ns = 0;
    return 0;
}

static void drain(void)
{
    analyses_tell(analyses, before_drain);
    analyses_after_drain(analyses, now_ns);
}

static void hit(uint64_t address)
{
    analyses_tell(
        analyses, on_event,
        &(struct target_event){TARGET_BREAKPOINT, ++now_ns, run.thread, .address = address});
}

/* Of `inner` called by `outer`, each an offset in `module`. Returns whether it is kept. */
static bool sample_in(struct thread *thread, uint32_t module, uint64_t inner, uint64_t outer,
                      enum stack_end end)
{
    const struct call_frame frames[] = {{{module, inner}}, {{module, outer}}};
    return analyses_on_sample(analyses,
                              &(struct raw_sample){thread,
                                                   {.user_address = AT(module, inner)},
                                                   {++now_ns},
                                                   .stack = {frames, COUNT_OF(frames), end}});
}

static bool sample(uint64_t inner, uint64_t outer)
{
    return sample_in(run.thread, PROGRAM, inner, outer, STACK_WHOLE);
}

static bool is_collecting(void)
{
    return regions_is_collecting(&run.regions);
}

static void pause_by_command(void)
{
    regions_set_phase(&run.regions, ++now_ns, PHASE_PAUSED);
    analyses_tell(analyses, on_phase, true, now_ns);
}

TEST(a_hit_changes_the_phase_as_of_its_own_time)
{
    assert_true(start(MODE_TIMER, "begin", "end"));
    assert_int_equal(breakpoints.all.count, 2);
    assert_int_equal(breakpoints.all.items[0].runtime_address, AT(PROGRAM, BEGIN));
    assert_int_equal(breakpoints.all.items[1].runtime_address, AT(PROGRAM, END));
    now_ns = 100;
    hit(AT(PROGRAM, BEGIN));
    now_ns = 350;
    hit(AT(PROGRAM, END));
    assert_int_equal(regions_collected_ns(&run.regions, 1000), 250);
    assert_true(analyses_finish(analyses));
    assert_int_equal(records_count(RECORD_NOTICE), 0);
}

TEST(triggers_take_the_debug_registers_from_the_anchors)
{
    start(MODE_TIMER, NULL, "end");
    extern const struct analysis_type anchors_analysis;
    array_each (chosen, &analyses->chosen)
        assert_ptr_not_equal(chosen->type, &anchors_analysis);
    assert_true(analyses->needs.breakpoints && analyses->needs.stacks &&
                analyses->needs.held_start);
    assert_false(analyses->needs.paused_samples);
}

TEST(a_hit_does_not_reopen_a_run_that_is_finishing)
{
    start(MODE_TIMER, "begin", NULL);
    regions_set_phase(&run.regions, 0, PHASE_FINISHING);
    hit(AT(PROGRAM, BEGIN));
    assert_int_equal(run.regions.state.phase, PHASE_FINISHING);
}

TEST(only_a_sample_of_the_trap_itself_is_left_out)
{
    start(MODE_TIMER, "begin", NULL);
    assert_false(sample(BEGIN, OTHER));
    assert_true(sample(BEGIN + 1, OTHER));
    assert_true(sample(OTHER, BEGIN));
    assert_false(is_collecting());
}

TEST(an_ambiguous_name_fails_the_start_and_lists_what_it_could_mean)
{
    assert_false(start(MODE_TIMER, "twice", NULL));
    assert_int_equal(failure.kind, ERROR_USAGE);
    assert_string_equal(failure.cause, "--resume-at: 'twice' could be any of 2 functions");
    assert_string_equal(failure.remedy, "Name one of them: 'twice(int)', 'twice(char)'");
    assert_int_equal(breakpoints.all.count, 0);
}

TEST(a_function_that_is_never_loaded_fails_the_run_and_one_never_entered_warns)
{
    assert_true(start(MODE_TIMER, "nothing", "end"));
    assert_false(analyses_finish(analyses));
    assert_string_equal(records_notice("--resume-at"),
                        "--resume-at: no function 'nothing' was ever loaded");
    assert_string_equal(records_notice("--pause-at"),
                        "--pause-at: end was never seen to be entered");
}

TEST(a_library_is_armed_before_the_program_goes_on_and_the_warning_is_withdrawn)
{
    start(MODE_TIMER, "plugin", NULL);
    assert_int_equal(target.gate_address, AT(LOADER, END));
    analyses_tell(analyses, tick, 100 * NS_PER_MS);
    assert_string_equal(records_notice("--resume-at"), "");
    analyses_tell(analyses, tick, NS_PER_S);
    assert_non_null(strstr(records_notice("--resume-at"), "waiting for a library"));

    target.is_at_gate = true;
    map(LIBRARY);
    assert_int_equal(breakpoints.all.count, 0);
    drain();
    assert_int_equal(target.armed_when_let_through, 1);
    assert_int_equal(target.gate_address, 0);
    assert_string_equal(records_notice("--resume-at"), "");
}

TEST(a_program_with_a_second_thread_is_no_longer_stopped_for_libraries)
{
    start(MODE_TIMER, "plugin", NULL);
    drain();
    assert_int_not_equal(target.gate_address, 0);
    tasks_fork(&run.capture.tasks, MADE_PID, MADE_PID, MADE_PID, MADE_PID + 1, 1);
    drain();
    assert_int_equal(target.gate_address, 0);
}

TEST(a_function_that_was_armed_late_is_noticed_in_a_stack)
{
    start(MODE_TIMER, "plugin", NULL);
    map(LIBRARY);
    drain();
    sample_in(run.thread, LIBRARY, OTHER, BEGIN + 8, STACK_WHOLE);
    assert_true(is_collecting());
}

TEST(a_breakpoint_where_other_code_is_now_mapped_is_dropped_without_firing)
{
    start(MODE_TIMER, "begin", NULL);
    map_at(LIBRARY, AT(PROGRAM, CODE_OFFSET));
    hit(AT(PROGRAM, BEGIN));
    drain();
    assert_false(is_collecting());
    assert_int_equal(breakpoints.all.count, 0);
}

TEST(without_a_free_breakpoint_stacks_are_used_and_that_is_said)
{
    target.lacks_breakpoints = true;
    assert_true(start(MODE_TIMER, "begin", NULL));
    assert_non_null(strstr(records_notice("breakpoint"), "short calls are missed: none is left"));
    sample(OTHER, BEGIN + FUNCTION_SIZE);
    assert_false(is_collecting());
    sample(OTHER, BEGIN + FUNCTION_SIZE - 1);
    assert_true(is_collecting());
}

TEST(in_stacks_the_function_that_was_entered_last_decides)
{
    start(MODE_PTRACE, "begin", "end");
    assert_non_null(strstr(records_notice("stack-trigger"), "shorter than 10"));
    sample(BEGIN, END);
    assert_true(is_collecting());
    sample(OTHER, OTHER);
    sample(END, BEGIN);
    assert_false(is_collecting());
}

TEST(in_stacks_a_call_fires_once_and_only_a_whole_stack_shows_its_end)
{
    start(MODE_PTRACE, "begin", NULL);
    sample(OTHER, BEGIN);
    pause_by_command();
    sample_in(run.thread, PROGRAM, OTHER, OTHER, STACK_COPY_EXHAUSTED);
    sample(OTHER, BEGIN);
    assert_false(is_collecting());
    sample(OTHER, OTHER);
    sample(OTHER, BEGIN);
    assert_true(is_collecting());
}

TEST(in_stacks_each_thread_fires_for_itself_even_with_the_tid_of_an_earlier_one)
{
    start(MODE_PTRACE, "begin", NULL);
    struct tasks *tasks = &run.capture.tasks;
    sample(OTHER, BEGIN);
    for (int life = 0; life < 4; life++) {
        pause_by_command();
        sample(OTHER, BEGIN);
        assert_false(is_collecting());
        tasks_fork(tasks, MADE_PID, MADE_PID, MADE_PID, MADE_PID + 1, now_ns);
        struct thread *thread = tasks_thread(tasks, MADE_PID + 1);
        sample_in(thread, PROGRAM, OTHER, BEGIN, STACK_WHOLE);
        assert_true(is_collecting());
        tasks_end_thread(tasks, thread, now_ns);
        if (life % 2)
            analyses_tell(analyses, tick, now_ns);
    }
}

TEST(triggers_that_cost_too_much_rest_until_the_target_has_earned_more_hits)
{
    start(MODE_TIMER, "begin", "end");
    /* A burst may cost 10ms. */
    for (uint64_t spent_ns = 0; spent_ns < 10 * NS_PER_MS; spent_ns += 2 * HIT_NS) {
        hit(AT(PROGRAM, BEGIN));
        hit(AT(PROGRAM, END));
    }
    drain();
    assert_int_equal(breakpoints.off_groups, 0);
    hit(AT(PROGRAM, BEGIN));
    drain();
    assert_int_equal(breakpoints.off_groups, 3);
    hit(AT(PROGRAM, BEGIN));
    assert_false(is_collecting());

    now_ns = NS_PER_S;
    regions_account(&run.regions, now_ns, (struct cpu_reading){NS_PER_S});
    drain();
    assert_int_equal(breakpoints.off_groups, 0);
    analyses_finish(analyses);
    assert_non_null(
        strstr(records_notice("trigger-cost"), "collection paused, for 100% of the run"));
}

TEST(a_trigger_that_is_hit_in_vain_is_on_only_while_it_would_change_the_phase)
{
    start(MODE_TIMER, "begin", "end");
    for (uint64_t spent_ns = 0; spent_ns <= 10 * NS_PER_MS; spent_ns += HIT_NS)
        hit(AT(PROGRAM, BEGIN));
    drain();
    assert_true(is_collecting());
    assert_int_equal(breakpoints.off_groups, 1 << breakpoints.all.items[0].group);
    pause_by_command();
    assert_int_equal(breakpoints.off_groups, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_hit_changes_the_phase_as_of_its_own_time, tear_down),
        cmocka_unit_test_teardown(triggers_take_the_debug_registers_from_the_anchors, tear_down),
        cmocka_unit_test_teardown(a_hit_does_not_reopen_a_run_that_is_finishing, tear_down),
        cmocka_unit_test_teardown(only_a_sample_of_the_trap_itself_is_left_out, tear_down),
        cmocka_unit_test_teardown(an_ambiguous_name_fails_the_start_and_lists_what_it_could_mean,
                                  tear_down),
        cmocka_unit_test_teardown(
            a_function_that_is_never_loaded_fails_the_run_and_one_never_entered_warns, tear_down),
        cmocka_unit_test_teardown(
            a_library_is_armed_before_the_program_goes_on_and_the_warning_is_withdrawn, tear_down),
        cmocka_unit_test_teardown(a_program_with_a_second_thread_is_no_longer_stopped_for_libraries,
                                  tear_down),
        cmocka_unit_test_teardown(a_function_that_was_armed_late_is_noticed_in_a_stack, tear_down),
        cmocka_unit_test_teardown(
            a_breakpoint_where_other_code_is_now_mapped_is_dropped_without_firing, tear_down),
        cmocka_unit_test_teardown(without_a_free_breakpoint_stacks_are_used_and_that_is_said,
                                  tear_down),
        cmocka_unit_test_teardown(in_stacks_the_function_that_was_entered_last_decides, tear_down),
        cmocka_unit_test_teardown(in_stacks_a_call_fires_once_and_only_a_whole_stack_shows_its_end,
                                  tear_down),
        cmocka_unit_test_teardown(
            in_stacks_each_thread_fires_for_itself_even_with_the_tid_of_an_earlier_one, tear_down),
        cmocka_unit_test_teardown(
            triggers_that_cost_too_much_rest_until_the_target_has_earned_more_hits, tear_down),
        cmocka_unit_test_teardown(
            a_trigger_that_is_hit_in_vain_is_on_only_while_it_would_change_the_phase, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
