#include "support/unit.h"

#include "analyses/latency/ways_out.h"
#include "symbols/elf/function_index.h"

#include <fcntl.h>
#include <unistd.h>

#ifdef __aarch64__
#define CALL "bl "
#define JUMP "b "
#define JUMP_IF "b.eq "
#define JUMP_BY_REGISTER "br x0"
#else
#define CALL "call "
#define JUMP "jmp "
#define JUMP_IF "je "
#define JUMP_BY_REGISTER "jmp *%rax"
#endif

/* This program's own code is what is read. None of it runs. */
#define CODE(name, instructions)                                                                   \
    __asm__(".pushsection .text\n.p2align 2\n.type " name ", %function\n" name ":\n" instructions  \
            "\n.size " name ", . - " name "\n.popsection")

CODE("stranger", "ret");
CODE("throws", JUMP_IF "throws.cold\nret");
CODE("throws.cold", CALL "stranger");
CODE("split", JUMP_IF "split.part.0\n1: ret");
CODE("split.part.0", JUMP_IF "split.part.0.cold\nret");
CODE("split.part.0.cold", JUMP_IF "split.part.0\n" JUMP_IF "1b\nret");
CODE("calls_piece", CALL "calls_piece.cold.1\nret");
CODE("calls_piece.cold.1", "ret");
CODE("_ZN4shop3buyEi", JUMP_IF "_ZN4shop3buyEi.cold\nret");
CODE("_ZN4shop3buyEi.cold", "ret");
CODE("tail", JUMP_IF "stranger\nret");
CODE("cold_tail", JUMP_IF "cold_tail.cold\nret");
CODE("cold_tail.cold", JUMP "stranger");
CODE("switches", JUMP_IF "1f\n" JUMP_BY_REGISTER "\n1: ret");
CODE("runs_on", JUMP_IF "1f\nret\n1: nop");

static void assert_ways(const char *name, size_t returns, bool jumps_out, bool may_have_others)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    struct function_entries entries = {0};
    struct named_function function = {0};
    struct ways_out ways = {0};
    function_index_find(fd, name, &entries);
    assert_int_equal(entries.matches.count, 1);
    array_each (piece, &entries.pieces)
        array_push(&function.pieces, (struct function_site){1, piece->offset, piece->size});
    struct function_site site = {1, entries.matches.items->offset, entries.matches.items->size};
    ways_out_find(&ways, &function, &site, fd, 0x500000000000 + site.offset);
    assert_int_equal(ways.returns.count, returns);
    assert_int_equal(ways.jumps_out, jumps_out);
    assert_int_equal(ways.may_have_others, may_have_others);
    array_free(&ways.returns);
    named_function_free(&function);
    function_entries_free(&entries);
    close(fd);
}

TEST(the_pieces_that_a_function_jumps_to_are_its_own)
{
    assert_ways("throws", 1, false, false);
    assert_ways("split", 3, false, false);
    assert_ways("calls_piece", 1, false, false);
    assert_ways("shop::buy", 2, false, false);
    assert_ways("_ZN4shop3buyEi", 2, false, false);
}

TEST(a_jump_to_another_function_is_a_way_out)
{
    assert_ways("tail", 1, true, true);
    assert_ways("cold_tail", 1, true, true);
}

TEST(code_that_may_lead_anywhere_leaves_the_returns_in_doubt)
{
    assert_ways("switches", 1, false, true);
    assert_ways("runs_on", 1, false, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_pieces_that_a_function_jumps_to_are_its_own),
        cmocka_unit_test(a_jump_to_another_function_is_a_way_out),
        cmocka_unit_test(code_that_may_lead_anywhere_leaves_the_returns_in_doubt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
