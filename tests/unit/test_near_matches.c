/* The names that are offered for an unknown one, with the search of a module made up. */
#include "support/unit.h"

#include "analyses/triggers/near_matches.h"
#include "symbols/elf/function_index.h"

#include <fcntl.h>
#include <unistd.h>

static struct named_function function;
static struct modules modules;
static struct near_matches near;
static atomic_int searches;

FAKE(void, function_index_suggest, int fd, const char *text, size_t limit, struct strings *names)
{
    (void)fd, (void)text, (void)limit;
    searches++;
    strings_add(names, "compute");
    strings_add(names, "compose");
}

static int set_up(void **state)
{
    (void)state;
    searches = 0;
    function = (struct named_function){"--pause-at", "compote"};
    /* The table is only asked whether it is there. */
    array_push(&modules.by_id, (struct mapped_module){.description.fd = open("/dev/null", O_RDONLY),
                                                      .table = (void *)&modules});
    near = (struct near_matches){&function, &modules};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    near_matches_free(&near);
    named_function_free(&function);
    close(modules.by_id.items[0].description.fd);
    array_free(&modules.by_id);
    return 0;
}

TEST(a_module_is_searched_once)
{
    near_matches_are_ready(&near);
    near_matches_are_ready(&near);
    near_matches_complete(&near);
    assert_true(near_matches_are_ready(&near));
    assert_int_equal(searches, 1);
}

TEST(a_name_of_both_native_code_and_a_language_is_listed_once)
{
    struct source_frames sources = {0};
    struct error error;
    array_push(&sources.by_function, (struct source_frame_function){.name = "compute"});
    near_matches_complete(&near);
    near_matches_explain_absence(&near, &sources, "is loaded", &error);
    array_free(&sources.by_function);
    assert_string_equal(error.remedy, "Near matches: compute, compose");
}

TEST(an_ambiguous_name_waits_for_no_search)
{
    struct error error;
    strings_add(&function.matches, "compote(int)");
    strings_add(&function.matches, "compote(long)");
    assert_true(near_matches_are_ready(&near));
    near_matches_complete(&near);
    assert_int_equal(searches, 0);
    near_matches_explain_absence(&near, &(struct source_frames){0}, "is loaded", &error);
    assert_string_equal(error.cause, "--pause-at: 'compote' could be any of 2 functions");
}

#define WITH_MODULE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_MODULE(a_module_is_searched_once),
        WITH_MODULE(a_name_of_both_native_code_and_a_language_is_listed_once),
        WITH_MODULE(an_ambiguous_name_waits_for_no_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
