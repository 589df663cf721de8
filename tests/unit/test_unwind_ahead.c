/* When the second thread is used, by a made-up clock and made-up passes that have no samples. */
#include "support/clock.h"
#include "support/made_run.h"

#include "base/units.h"
#include "linux/sampling/unwind_ahead.h"

#include <sched.h>

#define PASS_RECORDS 100

static struct made_run run;
static struct unwind_ahead *ahead;
static uint64_t cpu_ns;
static size_t cpu_count;

FAKE(uint64_t, os_thread_cpu_ns, void)
{
    return cpu_ns;
}

FAKE(int, sched_getaffinity, pid_t pid, size_t size, cpu_set_t *cpus)
{
    (void)pid;
    CPU_ZERO_S(size, cpus);
    for (size_t cpu = 0; cpu < cpu_count; cpu++)
        CPU_SET_S(cpu, size, cpus);
    return 0;
}

static int set_up(void **state)
{
    (void)state;
    now_ns = cpu_ns = 0;
    cpu_count = 2;
    made_run_begin(&run, (struct options){0});
    run.capture.tasks.is_replay = false;
    ahead = unwind_ahead_create(&run.capture, ARCHITECTURE_X86_64);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    unwind_ahead_destroy(ahead);
    run.capture.tasks.is_replay = true;
    made_run_end(&run);
    return 0;
}

static bool scout_nothing(void *context, struct upcoming_record *record)
{
    (void)context, (void)record;
    return false;
}

struct load {
    uint64_t busy_percent;
    uint64_t alone_us, helped_us; /* What a pass takes. */
    uint64_t noise_us;            /* Up to this is added. */
};

/* Of so many passes, those that the worker took part in. */
static int count_helped(int passes, struct load load)
{
    uint64_t seed = 1;
    int helped = 0;
    while (passes--) {
        bool is_helped = unwind_ahead_begin(ahead, scout_nothing, NULL);
        for (int i = 0; i < PASS_RECORDS; i++)
            assert_null(unwind_ahead_next(ahead));
        uint64_t ns = NS_PER_US * ((is_helped ? load.helped_us : load.alone_us) +
                                   unit_random(&seed) % (load.noise_us + 1));
        now_ns += ns;
        cpu_ns += ns;
        unwind_ahead_end(ahead);
        now_ns += ns * (100 - load.busy_percent) / load.busy_percent;
        helped += is_helped;
    }
    return helped;
}

TEST(it_joins_a_collector_that_nearly_fills_a_cpu_and_stays_until_that_is_calm)
{
    assert_int_equal(count_helped(100, (struct load){75, 4000, 3000}), 0);
    assert_in_range(count_helped(100, (struct load){85, 4000, 3000}), 80, 90);
    assert_int_equal(count_helped(100, (struct load){50, 4000, 3000}), 90);
    assert_in_range(count_helped(100, (struct load){40, 4000, 3000}), 0, 6);
}

TEST(it_is_not_used_on_one_cpu)
{
    cpu_count = 1;
    assert_int_equal(count_helped(100, (struct load){100, 4000, 3000}), 0);
}

TEST(it_leaves_while_it_slows_the_collector_and_is_tried_again)
{
    count_helped(50, (struct load){100, 3000, 4000});
    assert_int_equal(count_helped(100, (struct load){100, 3000, 4000}), 10);
    count_helped(30, (struct load){100, 4000, 3000});
    assert_int_equal(count_helped(100, (struct load){100, 4000, 3000}), 90);
}

TEST(passes_that_differ_by_more_than_it_gains_do_not_drive_it_away)
{
    assert_in_range(count_helped(2000, (struct load){100, 3000, 2000, 3000}), 1600, 1800);
}

#define WITH_RUN(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_RUN(it_joins_a_collector_that_nearly_fills_a_cpu_and_stays_until_that_is_calm),
        WITH_RUN(it_is_not_used_on_one_cpu),
        WITH_RUN(it_leaves_while_it_slows_the_collector_and_is_tried_again),
        WITH_RUN(passes_that_differ_by_more_than_it_gains_do_not_drive_it_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
