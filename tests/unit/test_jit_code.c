#include "support/unit.h"

#include "symbols/jit/dotnet_names.h"
#include "symbols/jit/perf_map.h"

#include <elf.h>
#include <unistd.h>

#define PUT(out, type, ...) buffer_append(out, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static size_t read_map(struct jit_code *code, const char *text)
{
    return jit_code_read_map(code, (struct bytes){(const uint8_t *)text, strlen(text)});
}

static const char *name_at(const struct jit_code *code, uint64_t address)
{
    const struct jit_function *function = jit_code_find(code, address);
    return function ? function->name : "";
}

TEST(a_map_is_read_however_its_writer_spells_it)
{
    struct jit_code code = {0};
    read_map(&code, "1000 10 JS:*hot /a b/c.js:1:2\n"
                    "0x0000000000002000 0x00000010 void Main.run()\r\n"
                    "\n"
                    "nonsense\n"
                    "3000 10\n"
                    "-4000 10 negative\n"
                    "ffffffffffffffff 10 wraps\n"
                    "  5FF0\t2000\ttabs \n");
    assert_int_equal(code.functions.count, 3);
    assert_string_equal(name_at(&code, 0x100f), "JS:*hot /a b/c.js:1:2");
    assert_string_equal(name_at(&code, 0x1010), "");
    assert_string_equal(name_at(&code, 0x2000), "void Main.run()");
    assert_string_equal(name_at(&code, 0x7fef), "tabs");
    jit_code_free(&code);
}

TEST(a_later_line_covers_an_earlier_one_once_it_is_whole)
{
    struct jit_code code = {0};
    assert_int_equal(read_map(&code, "1000 100 old\n1010 10 ne"), strlen("1000 100 old\n"));
    assert_string_equal(name_at(&code, 0x1010), "old");
    read_map(&code, "1010 10 new\n");
    assert_string_equal(name_at(&code, 0x1010), "new");
    jit_code_free(&code);
}

TEST(a_map_that_was_read_to_its_end_is_not_read_again)
{
    struct symbolizer_module module = {.root_fd = -1, .pid = (uint32_t)getpid(), .uid = geteuid()};
    char *path = memory_format("/tmp/perf-%u.map", module.pid);
    FILE *file = fopen(path, "w");
    fputs("1000 10 old\n1000 10 new", file);
    fclose(file);
    struct jit_code code = {0};
    struct perf_map map = {.fd = -1};
    perf_map_read(&map, &module, true, true, &code);
    perf_map_read(&map, &module, true, true, &code);
    unlink(path);
    assert_int_equal(code.functions.count, 2);
    perf_map_free(&map);
    jit_code_free(&code);
    free(path);
}

/* A function at 0x1000 with two lines, which is then moved to 0x9000. */
static void put_dump(struct buffer *out)
{
    PUT(out, uint32_t, 0x4a695444, 1, 40, EM_X86_64, 0, 1, 0, 0, 0, 0);
    PUT(out, uint32_t, 2, 32 + 16 + 5 + 16 + 2, 0, 0);
    PUT(out, uint64_t, 0x1000, 2, 0x1000, 7);
    buffer_append(out, "a.js", 5);
    PUT(out, uint64_t, 0x1002, 9);
    buffer_append(out, "\xff", 2);
    PUT(out, uint32_t, 77, 16, 0, 0);
    PUT(out, uint32_t, 0, 56 + 4 + 4, 0, 0, 1, 1);
    PUT(out, uint64_t, 0x1000, 0x1000, 4, 0);
    buffer_append(out, "hot\0CODE", 8);
    PUT(out, uint32_t, 1, 64, 0, 0, 1, 1);
    PUT(out, uint64_t, 0x9000, 0x1000, 0x9000, 4, 0);
}

TEST(a_dump_reads_the_same_wherever_it_is_cut_in_two)
{
    struct buffer file = {0};
    put_dump(&file);
    for (size_t cut = 0; cut <= file.size; cut++) {
        struct jit_code code = {0};
        struct jit_dump dump = {0};
        size_t used = jit_code_read_dump(&code, &dump, (struct bytes){file.data, cut});
        jit_code_read_dump(&code, &dump, (struct bytes){file.data + used, file.size - used});
        assert_int_equal(dump.offset, file.size);
        const struct jit_function *moved = jit_code_find(&code, 0x9003);
        assert_string_equal(moved->name, "hot");
        assert_memory_equal(file.data + moved->dump_offset, "CODE", 4);
        assert_int_equal(jit_code_line(&code, moved, 0x9001)->line, 7);
        assert_int_equal(jit_code_line(&code, moved, 0x9002)->line, 9);
        assert_string_equal(jit_code_line(&code, moved, 0x9002)->file, "a.js");
        jit_code_free(&code);
    }
    buffer_free(&file);
}

TEST(a_damaged_dump_is_never_read_past_its_end)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct buffer file = {0};
        put_dump(&file);
        for (int i = 0; i < 3; i++)
            file.data[unit_random(&seed) % file.size] = (uint8_t)unit_random(&seed);
        struct jit_code code = {0};
        struct jit_dump dump = {0};
        assert_in_range(jit_code_read_dump(&code, &dump, buffer_bytes(&file)), 0, file.size);
        array_each (function, &code.functions) {
            assert_true(function->first_line + function->line_count <= code.lines.count);
            assert_true(!function->dump_offset ||
                        function->dump_offset + function->size <= file.size);
        }
        jit_code_free(&code);
        buffer_free(&file);
    }
}

static void a_dotnet_method_has_one_plain_name(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"instance int64 [App] Shop.Cart`1[System.__Canon]::Total(int32)[OptimizedTier1]",
         "Shop.Cart.Total"},
        {"class [Lib]System.String[] [App] Shop.Cart+<>c::<Sort>b__0(!0[])[QuickJitted]",
         "Shop.Cart.<>c.<Sort>b__0"},
        {"instance void [App] Shop.Map`2[A.B`1[C],D]::.ctor()[PreJIT]", "Shop.Map..ctor"},
        {"stub<9> AllocateTemporaryEntryPoints<PRECODE_STUB>", ""},
        {"py::main:/app/[id] a.py", ""},
        {"v8::internal::Run(int)", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer name = {0};
        assert_int_equal(dotnet_names_shorten(cases[i][0], &name), *cases[i][1] != 0);
        assert_string_equal(buffer_string(&name), cases[i][1]);
        buffer_free(&name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dotnet_method_has_one_plain_name),
        cmocka_unit_test(a_map_is_read_however_its_writer_spells_it),
        cmocka_unit_test(a_later_line_covers_an_earlier_one_once_it_is_whole),
        cmocka_unit_test(a_map_that_was_read_to_its_end_is_not_read_again),
        cmocka_unit_test(a_dump_reads_the_same_wherever_it_is_cut_in_two),
        cmocka_unit_test(a_damaged_dump_is_never_read_past_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
