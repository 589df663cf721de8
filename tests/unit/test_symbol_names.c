#include "support/unit.h"

#include "base/text.h"
#include "symbols/elf/function_index.h"
#include "symbols/kernel/kernel_symbols.h"

#include <fcntl.h>
#include <unistd.h>

static void assert_reads_as(const char *symbol, const char *name, const char *parameters)
{
    struct readable_name readable = symbol_readable_name(&(struct symbol){symbol});
    assert_string_equal(readable.name, name);
    assert_string_equal(readable.parameters, parameters);
    readable_name_free(&readable);
}

TEST(clones_and_versions_read_as_their_function)
{
    assert_reads_as("parse.isra.0.part.12.cold", "parse", "");
    assert_reads_as("parse.llvm.8471562093", "parse", "");
    assert_reads_as("memcpy@@GLIBC_2.14", "memcpy", "");
    assert_reads_as("__GI___libc_write", "__libc_write", "");
    assert_reads_as("main._omp_fn.0", "main._omp_fn.0", "");
    assert_reads_as("_Z4worki._omp_fn.1", "work._omp_fn.1", "(int)");
    assert_reads_as(".cold", ".cold", "");
}

TEST(cpp_names_lose_their_return_type_and_keep_their_parameters_apart)
{
    assert_reads_as("_ZNK4shop6BasketIlE5totalEPKc.constprop.0", "shop::Basket<long>::total",
                    "(char const*) const");
    assert_reads_as("_Z3maxIiET_S0_S0_", "max<int>", "(int, int)");
    assert_reads_as("_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()", "(int) const");
    assert_reads_as("_Z4callPFviE", "call", "(void (*)(int))");
    assert_reads_as("_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc",
                    "std::string::append", "(char const*)");
    assert_reads_as("_Znonsense", "_Znonsense", "");
}

TEST(both_of_rusts_schemes_are_read)
{
    assert_reads_as("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.42",
                    "core::ptr::drop_in_place<u8>", "");
    assert_reads_as("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar", "");
}

TEST(rust_letters_beyond_ascii_are_decoded)
{
    assert_reads_as("_ZN1r13gr$uf6$$udf$e17h681a46c05f68c07dE", "r::größe", "");
    assert_reads_as("_ZN1r15_$u5408$$u8a08$17h0f3cf0b1e425b30bE", "r::合計", "");
    assert_reads_as("_ZN61_$LT$r..Ma$udf$$LT$T$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0c8d"
                    "27fb1a4d92a6E",
                    "<r::Maß<T> as core::ops::drop::Drop>::drop", "");
    assert_reads_as("_RNvCs6GmmlP4bgsG_1ru9gre_6ka8i", "r::größe", "");
}

TEST(the_parts_of_a_coroutine_read_as_the_coroutine)
{
    assert_reads_as("_Z5totalPZ5totallE15_Z5totall.Frame.actor", "total", "(long)");
    assert_reads_as("_Z5totalPZ5totallE15_Z5totall.Frame.actor.cold", "total", "(long)");
    assert_reads_as("_ZZ4mainENUliE_clEPZZ4mainENKS_clEiE26_ZZ4mainENKUliE_clEi.Frame.destroy",
                    "main::{lambda(int)#1}::operator()", "(int) const");
    assert_reads_as("_Z5totall.resume", "total", "(long)");
    assert_true(demangle_is_fragment("_Z5totall.resume"));
}

TEST(fortran_d_and_ocaml_read_as_in_the_source)
{
    assert_reads_as("__shop_MOD_total.constprop.0", "shop::total", "");
    assert_reads_as("_D4shop4Cart5totalMxFlZl", "shop.Cart.total", "(long) const");
    assert_reads_as("_D4shop__T7größeTlZQlFNaNbNiNflZl", "shop.größe!(long).größe", "(long)");
    assert_reads_as("_D2rt8lifetime12__arrayStartFNaNbNkMS4core6memory8BlkInfo_ZPv",
                    "rt.lifetime.__arrayStart", "(scope return core.memory.BlkInfo_)");
    assert_reads_as("_DTi16_D4core8internal2gc4impl6manualQp8ManualGC7disableMFZv",
                    "thunk to core.internal.gc.impl.manual.gc.ManualGC.disable", "()");
    assert_reads_as("camlShop__total_92", "Shop.total", "");
    assert_reads_as("camlStdlib__List.map_236", "Stdlib.List.map", "");
    assert_reads_as("camlDune__exe__Main__entry", "Main.entry", "");
    assert_reads_as("camlShop__two__words$27_89", "Shop.two__words'", "");
    assert_reads_as("camlShop__$2b$21_85", "Shop.+!", "");
    assert_reads_as("camlShop__fun_177", "Shop.fun_177", "");
}

TEST(names_in_c_and_go_are_left_alone)
{
    static const char *const names[] = {
        "total_",      "shop__total", "shop_MOD_total", "__SHOP_MOD_TOTAL", "__x_MOD_",
        "_Debug",      "_D3",         "caml_apply2",    "camlFoo__bar",     "camlidl__free_1",
        "camlCount_1", "MAIN__",      "cost$uf6$",      "main.cleanup",     "_ada_till",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_reads_as(names[i], names[i], "");
}

TEST(a_d_name_that_doubles_with_each_parameter_is_left_mangled)
{
    struct buffer symbol = {0};
    buffer_append_string(&symbol, "_D1fFHPiPi");
    for (int i = 0; i < 60; i++) {
        buffer_append_string(&symbol, "HQgQi");
        if (i == 0) {
            buffer_append_string(&symbol, "Zv");
            assert_reads_as(buffer_string(&symbol), "f", "(int*[int*], int*[int*][int*[int*]])");
            symbol.size -= strlen("Zv");
        }
    }
    buffer_append_string(&symbol, "Zv");
    assert_reads_as(buffer_string(&symbol), buffer_string(&symbol), "");
    buffer_free(&symbol);
}

TEST(a_name_that_doubles_with_each_parameter_is_cut)
{
    struct buffer symbol = {0};
    buffer_append_string(&symbol, "_Z1fI1AIiiE");
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        buffer_format(&symbol, "S0_IS%c_S%c_E", *digit, *digit);
    buffer_append_string(&symbol, "Evv");
    struct readable_name readable = demangle(buffer_string(&symbol), symbol.size);
    assert_true(text_starts_with(readable.name, "f<A<int, int>, A<A<"));
    assert_true(text_ends_with(readable.name, "..."));
    readable_name_free(&readable);
    buffer_free(&symbol);
}

static const struct symbol *symbol_at(const struct symbol_table *table, uint64_t address)
{
    const struct range *range = symbol_table_find(table, address);
    return range ? &table->symbols.items[range->value] : NULL;
}

TEST(kernel_symbols_end_where_the_code_does)
{
    char text[] = "ffffffff81000000 T _stext\n"
                  "ffffffff81000000 T startup_64\n"
                  "ffffffff81000100 t show\n"
                  "ffffffff81000200 t show\n"
                  "ffffffff81000300 t startup_64.cold\n"
                  "ffffffff81000400 T _etext\n"
                  "ffffffffc0000000 t ext4_read\t[ext4]\n";
    struct symbol_table table = {0};
    kernel_symbols_parse(&table, text);
    assert_string_equal(symbol_at(&table, 0xffffffff810000ff)->name, "startup_64");
    struct id_map namesakes = {0};
    uint32_t scopes[8];
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        scopes[i] = symbol_table_scope(
            &table, kernel_symbols_find(&table, &namesakes, 0xffffffff81000000 + i % 4 * 0x100));
    id_map_free(&namesakes);
    assert_int_not_equal(scopes[1], scopes[2]);
    assert_int_equal(scopes[0], scopes[3]);
    assert_memory_equal(scopes, scopes + 4, sizeof scopes / 2);
    assert_null(symbol_at(&table, 0xffffffff81000400));
    assert_string_equal(symbol_at(&table, 0xffffffffc0000010)->name, "ext4_read");
    assert_null(symbol_at(&table, 0xffffffffc1000000));
    symbol_table_free(&table);
}

TEST(hidden_kernel_addresses_name_nothing)
{
    char text[] = "0000000000000000 T startup_64\n0000000000000000 t show\n";
    struct symbol_table table = {0};
    kernel_symbols_parse(&table, text);
    assert_int_equal(table.symbols.count, 0);
    symbol_table_free(&table);
}

TEST(the_innermost_range_is_found_among_nested_ones)
{
    uint64_t seed = 1;
    struct range_index index = {0};
    for (uint32_t i = 0; i < 200; i++) {
        uint64_t start = unit_random(&seed) % 2000;
        range_index_add(&index, start, start + unit_random(&seed) % (i % 20 ? 10 : 200), i);
    }
    range_index_sort(&index);
    for (uint64_t address = 0; address < 2300; address++) {
        const struct range *expected = NULL;
        array_each (range, &index.ranges)
            if (range->start <= address && address < range->end)
                expected = range;
        assert_ptr_equal(range_index_find(&index, address), expected);
    }
    range_index_free(&index);
}

/* This program's own symbols are what the index is tried on. */
#define FUNCTION_CALLED(name, symbol)                                                              \
    static int name(void) __asm__(symbol);                                                         \
    __attribute__((used)) static int name(void)                                                    \
    {                                                                                              \
        return __LINE__;                                                                           \
    }

FUNCTION_CALLED(weigh_int, "_ZN4shop5weighEi")
FUNCTION_CALLED(weigh_text, "_ZN4shop5weighEPKc")
FUNCTION_CALLED(weigh_cold, "_ZN4shop5weighEi.cold")
FUNCTION_CALLED(outweigh, "_ZN4shop8outweighEi")
FUNCTION_CALLED(basket_total, "_ZNK4shop6BasketIlE5totalEv")

static size_t count_found(const char *name)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    struct function_entries entries = {0};
    function_index_find(fd, name, &entries);
    size_t count = entries.matches.count;
    array_each (match, &entries.matches)
        assert_in_range(match->size, 1, 4096);
    function_entries_free(&entries);
    close(fd);
    return count;
}

TEST(functions_are_found_by_the_names_that_people_type)
{
    assert_int_equal(count_found("main"), 1);
    assert_int_equal(count_found("main()"), 1);
    assert_int_equal(count_found("weigh"), 2);
    assert_int_equal(count_found("shop::weigh( int )"), 1);
    assert_int_equal(count_found("weigh(char const *)"), 1);
    assert_int_equal(count_found("_ZN4shop5weighEi"), 1);
    assert_int_equal(count_found("Basket::total"), 1);
    assert_int_equal(count_found("Basket<long>::total()"), 1);
    assert_int_equal(count_found("::weigh"), 0);
    assert_int_equal(count_found("hop::weigh"), 0);
    assert_int_equal(count_found("close"), 0);
    assert_int_equal(count_found(""), 0);
}

static void assert_suggests(const char *text, const char *first, const char *second)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    struct strings names = {0};
    function_index_suggest(fd, text, 2, &names);
    assert_int_equal(names.count, second ? 2 : 1);
    assert_string_equal(names.items[0], first);
    assert_string_equal(names.items[names.count - 1], second ? second : first);
    strings_free(&names);
    close(fd);
}

TEST(near_names_are_suggested_best_first)
{
    assert_suggests("WEIGH", "shop::weigh", "shop::outweigh");
    assert_suggests("wiegh", "shop::weigh", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clones_and_versions_read_as_their_function),
        cmocka_unit_test(cpp_names_lose_their_return_type_and_keep_their_parameters_apart),
        cmocka_unit_test(both_of_rusts_schemes_are_read),
        cmocka_unit_test(rust_letters_beyond_ascii_are_decoded),
        cmocka_unit_test(the_parts_of_a_coroutine_read_as_the_coroutine),
        cmocka_unit_test(fortran_d_and_ocaml_read_as_in_the_source),
        cmocka_unit_test(names_in_c_and_go_are_left_alone),
        cmocka_unit_test(a_d_name_that_doubles_with_each_parameter_is_left_mangled),
        cmocka_unit_test(a_name_that_doubles_with_each_parameter_is_cut),
        cmocka_unit_test(kernel_symbols_end_where_the_code_does),
        cmocka_unit_test(hidden_kernel_addresses_name_nothing),
        cmocka_unit_test(the_innermost_range_is_found_among_nested_ones),
        cmocka_unit_test(functions_are_found_by_the_names_that_people_type),
        cmocka_unit_test(near_names_are_suggested_best_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
