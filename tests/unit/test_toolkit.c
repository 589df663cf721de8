/* The parts of the terminal toolkit that need no terminal. */
#include "support/unit.h"

#include "base/os.h"
#include "toolkit/draw.h"
#include "toolkit/field.h"
#include "toolkit/keymap.h"
#include "toolkit/scrollback.h"
#include "toolkit/table.h"

/* Rows without their trailing blanks, each followed by a bar. Frees the canvas. */
static char *take_text(struct canvas *canvas)
{
    struct buffer text = {0};
    for (int y = 0; y < canvas->height; y++) {
        for (int x = 0; x < canvas->width; x++)
            buffer_append_string(&text, input_spelling(canvas_cell(canvas, x, y)->code).text);
        while (text.size && text.data[text.size - 1] == ' ')
            text.size--;
        buffer_append_string(&text, "|");
    }
    canvas_free(canvas);
    return buffer_string(&text);
}

static void assert_shows(struct canvas *canvas, const char *expected)
{
    char *text = take_text(canvas);
    assert_string_equal(text, expected);
    free(text);
}

TEST(text_is_cut_and_wrapped_by_columns_not_bytes)
{
    struct canvas canvas = {0};
    struct area page = canvas_begin(&canvas, 6, 4);
    struct area line = area_take_top(&page, 1);
    draw_text(&line, INK_PLAIN, "日本語の名前");
    draw_wrapped(&page, INK_PLAIN, "one two\nunbreakable and more");
    assert_shows(&canvas, "日本…|one|two|unbre…|");
}

TEST(overwriting_half_of_a_wide_character_blanks_the_other_half)
{
    struct canvas canvas = {0};
    struct area whole = canvas_begin(&canvas, 5, 1);
    struct area over = area_part(whole, 1, 0, 2, 1);
    draw_text(&whole, INK_PLAIN, "日本!");
    draw_text(&over, INK_PLAIN, "ab");
    assert_shows(&canvas, " ab !|");
}

TEST(a_field_edits_whole_characters_and_words)
{
    static const int keys[] = {'a',
                               ' ',
                               0xe9,
                               0x8a9e,
                               'b',
                               INPUT_LEFT,
                               INPUT_BACKSPACE,
                               INPUT_END,
                               ' ',
                               'c',
                               'd',
                               INPUT_CONTROL('W'),
                               INPUT_HOME,
                               INPUT_DELETE};
    struct field field = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_true(field_handle(&field, &(struct input){keys[i]}));
    assert_string_equal(field_text(&field), " éb ");
    field_free(&field);
}

TEST(every_key_has_a_name_that_reads_back_and_general_keys_have_one_meaning)
{
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        const struct binding *binding = keymap_binding(action);
        assert_non_null(binding->label);
        for (const int *key = binding->keys; key < binding->keys + BINDING_KEY_LIMIT && *key;
             key++) {
            assert_int_equal(keymap_parse_key(keymap_key_name(*key).text), *key);
            if (binding->group != KEYS_VIEW)
                assert_int_equal(keymap_action(*key, &(struct key_hint){0}), action);
        }
    }
}

struct letters {
    struct table table;
    const char *order; /* A small letter is a child of the capital before it. */
};

static void add_letters(void *owner)
{
    struct letters *letters = owner;
    for (const char *at = letters->order; *at; at++)
        table_add(&letters->table, (struct table_row){.tag = (uint64_t)*at, .depth = *at >= 'a'});
}

static void assert_refills(struct letters *letters, const char *order, bool keep,
                           const char *expected)
{
    letters->order = order;
    table_refill(&letters->table, keep);
    assert_int_equal(letters->table.rows.count, strlen(expected));
    for (size_t i = 0; expected[i]; i++)
        assert_int_equal(letters->table.rows.items[i].tag, expected[i]);
}

TEST(a_table_keeps_its_order_and_its_row_only_once_one_is_chosen)
{
    struct letters letters = {{&letters, add_letters}};
    assert_refills(&letters, "BA", true, "BA");
    assert_refills(&letters, "AxyBC", true, "AxyBC");
    assert_int_equal(table_selected(&letters.table)->tag, 'A');
    table_select_tag(&letters.table, 'B');
    assert_refills(&letters, "DBAzyx", true, "AxyzBD");
    assert_refills(&letters, "DBAzyx", false, "DBAzyx");
    assert_int_equal(table_selected(&letters.table)->tag, 'B');
    table_free(&letters.table);
}

static char *show_output(const char *output, size_t piece)
{
    struct scrollback scrollback = {.columns = 8, .rows = 3};
    for (size_t at = 0, size = strlen(output); at < size; at += piece)
        scrollback_write(&scrollback,
                         (struct bytes){(const uint8_t *)output + at, MIN(piece, size - at)});
    struct canvas canvas = {0};
    scrollback_draw(&scrollback, canvas_begin(&canvas, 8, 3), 0);
    scrollback_free(&scrollback);
    return take_text(&canvas);
}

TEST(a_program_s_output_shows_as_on_a_terminal)
{
    static const char *const cases[][2] = {
        {"12345\r99\033[K", "99|||"},
        {"0123456789", "01234567|89||"},
        {"a\r\nb\r\n\033[2A\033[Cc", "ac|b||"},
        {"old\r\nold\033[H\033[2J\033[2;3Hnew", "|  new||"},
        {"\033]0;title\033\\\033[?25l\033(B\033[38;5;9m日本", "日本|||"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *shown = show_output(cases[i][0], 1);
        assert_string_equal(shown, cases[i][1]);
        free(shown);
    }
}

TEST(output_shows_the_same_however_it_is_split)
{
    static const char *const parts[] = {"\033", "[",  "]", ";",  "2",        "9999", "H",
                                        "J",    "K",  "m", "A",  "\a",       "\r",   "\n",
                                        "\b",   "\t", "x", "日", "\xcc\x81", "\xe6", "\xff"};
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct buffer output = {0};
        for (int i = 0; i < 30; i++)
            buffer_append_string(&output, parts[unit_random(&seed) % COUNT_OF(parts)]);
        char *whole = show_output(buffer_string(&output), SIZE_MAX / 2);
        char *pieces = show_output(buffer_string(&output), 1);
        assert_string_equal(whole, pieces);
        free(whole);
        free(pieces);
        buffer_free(&output);
    }
}

int main(void)
{
    os_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_cut_and_wrapped_by_columns_not_bytes),
        cmocka_unit_test(overwriting_half_of_a_wide_character_blanks_the_other_half),
        cmocka_unit_test(a_field_edits_whole_characters_and_words),
        cmocka_unit_test(every_key_has_a_name_that_reads_back_and_general_keys_have_one_meaning),
        cmocka_unit_test(a_table_keeps_its_order_and_its_row_only_once_one_is_chosen),
        cmocka_unit_test(a_program_s_output_shows_as_on_a_terminal),
        cmocka_unit_test(output_shows_the_same_however_it_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
