/* The births and deaths of processes and threads, with a made-up /proc. */
#include "support/records.h"
#include "support/unit.h"

#include "linux/proc/container.h"
#include "linux/process/exits.h"
#include "linux/process/tasks.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    ROOT = 100,
    OTHER
};

static struct tasks tasks;
static struct process *root;
/* What /proc says of any process. */
static struct {
    struct procfs_stat stat;
    const char *command;
    uint64_t cpu_ns;
} proc;

FAKE(bool, procfs_read_stat, uint32_t pid, uint32_t tid, struct procfs_stat *stat)
{
    (void)pid, (void)tid;
    *stat = proc.stat;
    return true;
}

FAKE(void, procfs_read_command, uint32_t pid, struct buffer *out)
{
    (void)pid;
    buffer_append_string(out, proc.command);
}

FAKE(bool, procfs_is_gone, uint32_t pid)
{
    (void)pid;
    return false;
}

FAKE(uint32_t, procfs_live_thread, uint32_t pid)
{
    return pid;
}

FAKE(void, container_name, uint32_t pid, char *name, size_t size)
{
    (void)pid;
    snprintf(name, size, "box");
}

FAKE(bool, cpu_usage_read_clock, uint32_t pid, uint64_t *cpu_ns)
{
    (void)pid;
    *cpu_ns = proc.cpu_ns;
    return true;
}

FAKE(void, tasks_sweep_maps, struct tasks *swept)
{
    (void)swept;
}

static int set_up(void **state)
{
    (void)state;
    proc = (__typeof__(proc)){{"sh", 'R', .start_ticks = 7}, "sh build"};
    tasks = (struct tasks){records_open(), .follows_children = true, .announces_idle = true};
    root = tasks_adopt(&tasks, ROOT, 0);
    root->is_root = true;
    tasks_require_thread(&tasks, root, ROOT, 0);
    address_space_map(&root->space, &(struct mapping){0x1000, 0x2000});
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    tasks_free(&tasks);
    records_close();
    return 0;
}

static struct process *make_child(uint64_t time_ns)
{
    tasks_fork(&tasks, ROOT, ROOT, OTHER, OTHER, time_ns);
    return tasks_process(&tasks, OTHER);
}

TEST(a_thread_is_recorded_when_first_needed_and_again_only_for_a_new_name)
{
    assert_int_equal(records_count(RECORD_PROCESS), 0);
    assert_int_equal(tasks_announce(&tasks, root->threads), 1);
    assert_int_equal(tasks_announce(&tasks, root->threads), 1);
    assert_string_equal(records_last(RECORD_PROCESS)->process.command, "sh build");
    assert_string_equal(records_last(RECORD_PROCESS)->process.container, "box");
    tasks_rename(&tasks, root->threads, "sh");
    tasks_rename(&tasks, root->threads, "worker");
    assert_int_equal(records_count(RECORD_THREAD), 2);
    assert_int_equal(records_last(RECORD_THREAD)->thread.id, 1);
    assert_string_equal(records_last(RECORD_THREAD)->thread.name, "worker");
}

TEST(repeated_reports_of_a_thread_change_nothing)
{
    tasks_rename(&tasks, root->threads, "creator");
    tasks_fork(&tasks, ROOT, ROOT, ROOT, OTHER, 10);
    tasks_fork(&tasks, ROOT, ROOT, ROOT, OTHER, 20);
    assert_int_equal(root->live_thread_count, 2);
    tasks_end_thread(&tasks, tasks_thread(&tasks, OTHER), 30);
    tasks_end_thread(&tasks, tasks_thread(&tasks, OTHER), 40);
    assert_int_equal(root->live_thread_count, 1);
    assert_int_equal(records_count(RECORD_THREAD), 1);
    assert_int_equal(records_last(RECORD_THREAD)->thread.time_ns, 10);
    assert_string_equal(records_last(RECORD_THREAD)->thread.name, "creator");
    assert_int_equal(records_last(RECORD_THREAD_EXIT)->thread_exit.time_ns, 30);
    tasks_sweep(&tasks);
    assert_null(tasks_thread(&tasks, OTHER));
    assert_int_equal(root->live_thread_count, 1);
}

TEST(a_tid_that_is_used_again_is_a_new_thread)
{
    tasks_fork(&tasks, ROOT, ROOT, ROOT, OTHER, 10);
    uint32_t former = tasks_announce(&tasks, tasks_thread(&tasks, OTHER));
    struct process *child = make_child(20);
    assert_int_equal(records_last(RECORD_THREAD_EXIT)->thread_exit.thread, former);
    assert_ptr_equal(tasks_thread(&tasks, OTHER)->process, child);
    assert_int_not_equal(tasks_announce(&tasks, child->threads), former);
    assert_int_equal(root->live_thread_count, 1);
}

TEST(a_child_has_its_parents_mappings_until_its_exec_and_is_recorded_once)
{
    struct process *child = make_child(10);
    assert_non_null(address_space_find(&child->space, 0x1000));
    proc = (__typeof__(proc)){{"cc"}, "cc a.c"};
    tasks_exec(&tasks, child, "cc", 20);
    assert_null(address_space_find(&child->space, 0x1000));
    assert_non_null(address_space_find(&root->space, 0x1000));
    tasks_sweep(&tasks);
    assert_int_equal(records_count(RECORD_PROCESS), 2);
    assert_string_equal(records_last(RECORD_PROCESS)->process.command, "cc a.c");
    assert_int_equal(records_last(RECORD_PROCESS)->process.parent, root->id);
}

TEST(children_are_left_alone_if_asked_but_threads_are_not)
{
    tasks.follows_children = false;
    assert_null(make_child(10));
    tasks_fork(&tasks, ROOT, ROOT, ROOT, OTHER, 20);
    assert_non_null(tasks_thread(&tasks, OTHER));
}

TEST(an_exec_ends_every_thread_and_takes_no_command_from_another_program)
{
    tasks_fork(&tasks, ROOT, ROOT, ROOT, OTHER, 10);
    tasks_exec(&tasks, root, "make", 20);
    assert_int_equal(records_count(RECORD_THREAD_EXIT), 2);
    assert_int_equal(root->live_thread_count, 1);
    tasks_sweep(&tasks);
    const struct record_process *program = &records_last(RECORD_PROCESS)->process;
    assert_int_equal(program->id, 2);
    assert_int_equal(program->parent, 1);
    assert_string_equal(program->command, "make");
}

TEST(an_exit_is_recorded_with_its_cause)
{
    const struct {
        const int *status;
        enum exit_kind kind;
        const char *how;
    } exits[] = {
        {&(int){W_EXITCODE(3, 0)}, EXIT_CODE, "exited with status 3"},
        {&(int){W_EXITCODE(0, SIGSEGV)}, EXIT_SIGNAL, "was killed by SIGSEGV"},
        {&(int){W_EXITCODE(0, 40)}, EXIT_SIGNAL, "was killed by signal 40"},
        {NULL, EXIT_UNKNOWN, "ended"},
    };
    for (size_t i = 0; i < COUNT_OF(exits); i++) {
        struct process *child = make_child(10);
        tasks_announce(&tasks, child->threads);
        tasks_end_process(&tasks, child, exits[i].status, 20);
        assert_int_equal(records_at(RECORD_PROCESS_EXIT, i)->process_exit.kind, exits[i].kind);
        assert_string_equal(records_at(RECORD_PROCESS_EXIT, i)->process_exit.how, exits[i].how);
        assert_null(tasks_process(&tasks, OTHER));
    }
}

TEST(in_a_whole_system_tasks_that_never_run_leave_no_record)
{
    tasks.announces_idle = false;
    struct process *child = make_child(10);
    tasks_sweep(&tasks);
    tasks_end_process(&tasks, child, NULL, 20);
    assert_int_equal(records_count(RECORD_PROCESS) + records_count(RECORD_THREAD), 0);
}

TEST(in_a_whole_system_a_dying_process_is_kept_while_it_has_samples)
{
    tasks.samples_dying = true;
    struct thread *thread = make_child(10)->threads;
    uint32_t id = tasks_announce(&tasks, thread);
    tasks_end_thread(&tasks, thread, 20);
    proc.stat.state = 'Z';
    root->state = 'R';
    for (uint64_t time_ns = 30; time_ns < 33; time_ns++) {
        assert_false(exits_collect(&tasks, &(struct launch){0}, true, time_ns));
        tasks_sweep(&tasks);
        assert_ptr_equal(tasks_thread(&tasks, OTHER), thread);
        assert_int_equal(tasks_announce(&tasks, thread), id);
        thread->has_just_run = time_ns < 32;
    }
    tasks_sweep(&tasks);
    exits_collect(&tasks, &(struct launch){0}, false, 40);
    assert_null(tasks_process(&tasks, OTHER));
    assert_int_equal(records_last(RECORD_PROCESS_EXIT)->process_exit.time_ns, 20);
}

TEST(the_cpu_time_of_a_stranger_with_the_same_pid_is_not_counted)
{
    proc.cpu_ns = 500;
    tasks_read_usage(&tasks, false);
    proc.cpu_ns = 800;
    tasks_read_usage(&tasks, false);
    assert_int_equal(tasks.used.cpu_ns, 800);
    assert_int_equal(root->state, 'R');
    proc.cpu_ns = 9000;
    proc.stat.start_ticks++;
    tasks_read_usage(&tasks, false);
    assert_int_equal(tasks.used.cpu_ns, 800);
    assert_int_equal(root->state, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            a_thread_is_recorded_when_first_needed_and_again_only_for_a_new_name, set_up,
            tear_down),
        cmocka_unit_test_setup_teardown(repeated_reports_of_a_thread_change_nothing, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_tid_that_is_used_again_is_a_new_thread, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            a_child_has_its_parents_mappings_until_its_exec_and_is_recorded_once, set_up,
            tear_down),
        cmocka_unit_test_setup_teardown(children_are_left_alone_if_asked_but_threads_are_not,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            an_exec_ends_every_thread_and_takes_no_command_from_another_program, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_exit_is_recorded_with_its_cause, set_up, tear_down),
        cmocka_unit_test_setup_teardown(in_a_whole_system_tasks_that_never_run_leave_no_record,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(
            in_a_whole_system_a_dying_process_is_kept_while_it_has_samples, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_cpu_time_of_a_stranger_with_the_same_pid_is_not_counted,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
