#include "toolkit/scrollback.h"

#include "base/os.h"
#include "base/text.h"

#define ESCAPE 0x1b
#define TAB_STOP 8
#define PARAMETER_LIMIT 16
#define LARGEST_PARAMETER 9999
/* A sequence that goes on for longer is taken for text. */
#define SEQUENCE_LIMIT 4096
#define LONGEST_CHARACTER 4

static void drop_lines(struct scrollback *scrollback, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++)
        array_free(&scrollback->lines.items[i].cells);
    array_splice(&scrollback->lines, first, count, 0);
}

static void go_to_row(struct scrollback *scrollback, size_t row)
{
    array_extend(&scrollback->lines, row + 1);
    size_t excess = row >= SCROLLBACK_LINE_LIMIT ? SCROLLBACK_LINE_LIMIT / 10 : 0;
    if (excess)
        drop_lines(scrollback, 0, excess);
    scrollback->dropped_lines += excess;
    scrollback->row = row - excess;
}

/* The program's screen is the last lines. */
static size_t screen_top(const struct scrollback *scrollback)
{
    return scrollback->lines.count - MIN(scrollback->lines.count, (size_t)scrollback->rows);
}

static void move_to(struct scrollback *scrollback, int y, int x)
{
    go_to_row(scrollback, screen_top(scrollback) + (size_t)MAX(0, MIN(y, scrollback->rows - 1)));
    scrollback->column = MAX(0, MIN(x, scrollback->columns - 1));
}

static void put(struct scrollback *scrollback, struct text_character character)
{
    if (scrollback->column + character.width > scrollback->columns) {
        go_to_row(scrollback, scrollback->row + 1);
        scrollback->column = 0;
    }
    struct scrollback_line *line = &scrollback->lines.items[scrollback->row];
    size_t column = (size_t)scrollback->column;
    array_extend(&line->cells, column + (size_t)character.width);
    if (!character.width && column)
        line->cells.items[column - 1].combining = character.code;
    for (int i = 0; i < character.width; i++)
        line->cells.items[column + (size_t)i] =
            (struct cell){i ? 0 : character.code, 0, scrollback->style};
    scrollback->column += character.width;
}

static void erase(struct scrollback *scrollback, bool in_display, int part)
{
    struct scrollback_line *line = &scrollback->lines.items[scrollback->row];
    size_t column = MIN((size_t)scrollback->column, line->cells.count);
    if (part == 1 && column)
        memset(line->cells.items, 0, column * sizeof *line->cells.items);
    else if (part != 1)
        line->cells.count = part ? 0 : column;
    size_t first = part == 2 ? screen_top(scrollback) : scrollback->row + 1;
    for (size_t i = first; in_display && part % 2 == 0 && i < scrollback->lines.count; i++)
        scrollback->lines.items[i].cells.count = 0;
}

static void set_style(struct scrollback *scrollback, const int *parameters, int count)
{
    static const int inks[] = {INK_DIM,     INK_BAD,    INK_GOOD,  INK_WARNING, INK_ACCENT,
                               INK_SPECIAL, INK_MODULE, INK_PLAIN, INK_PLAIN,   INK_PLAIN};
    static const struct {
        int on, off, style;
    } attributes[] = {{1, 22, STYLE_BOLD}, {4, 24, STYLE_UNDERLINE}, {7, 27, PAPER_INACTIVE}};
    for (int i = 0; i < count; i++) {
        int code = parameters[i];
        if (!code)
            scrollback->style = 0;
        if (code / 10 == 3 || code / 10 == 9)
            scrollback->style = (scrollback->style & ~INK_MASK) | inks[code % 10];
        if ((code == 38 || code == 48) && i + 1 < count)
            i += parameters[i + 1] == 5 ? 2 : 4;
        for (size_t j = 0; j < COUNT_OF(attributes); j++)
            if (code == attributes[j].on || code == attributes[j].off)
                scrollback->style = (scrollback->style & ~attributes[j].style) |
                                    (code == attributes[j].on ? attributes[j].style : 0);
    }
}

static void obey(struct scrollback *scrollback, const char *text, char command)
{
    int parameters[PARAMETER_LIMIT] = {0};
    int count = 1;
    for (; *text != command; text++) {
        if (*text >= '0' && *text <= '9')
            parameters[count - 1] =
                MIN(parameters[count - 1] * 10 + *text - '0', LARGEST_PARAMETER);
        else if (*text != ';' || count++ == PARAMETER_LIMIT)
            return;
    }
    int n = MAX(parameters[0], 1);
    int y = (int)scrollback->row - (int)screen_top(scrollback);
    int x = scrollback->column;
    const struct {
        char command;
        int y, x;
    } moves[] = {
        {'A', y - n, x},
        {'B', y + n, x},
        {'C', y, x + n},
        {'D', y, x - n},
        {'E', y + n, 0},
        {'F', y - n, 0},
        {'G', y, n - 1},
        {'d', n - 1, x},
        {'H', n - 1, parameters[1] - 1},
        {'f', n - 1, parameters[1] - 1},
    };
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (moves[i].command == command)
            move_to(scrollback, moves[i].y, moves[i].x);
    if (command == 'm')
        set_style(scrollback, parameters, count);
    else if (command == 'J' || command == 'K')
        erase(scrollback, command == 'J', parameters[0]);
}

/* Each of these returns how many bytes it used: 0 if the rest has not come yet. */

static size_t read_sequence(struct scrollback *scrollback, const char *text, size_t size)
{
    bool is_control = size > 1 && text[1] == '[';
    bool is_string = size > 1 && text[1] && strchr("]P_^X", text[1]);
    for (size_t i = is_control || is_string ? 2 : 1; i < MIN(size, SEQUENCE_LIMIT); i++) {
        if (is_string ? text[i] == '\a' || text[i] == '\n' || text[i - 1] == ESCAPE
                      : text[i] < ' ' || text[i] >= (is_control ? '@' : '0')) {
            if (is_control)
                obey(scrollback, text + 2, text[i]);
            return i + 1;
        }
    }
    return size >= SEQUENCE_LIMIT;
}

static size_t read_one(struct scrollback *scrollback, const char *text, size_t size)
{
    unsigned char byte = (unsigned char)*text;
    if (byte == ESCAPE)
        return read_sequence(scrollback, text, size);
    if (byte == '\n')
        go_to_row(scrollback, scrollback->row + 1);
    else if (byte == '\r' || byte == '\b')
        scrollback->column = byte == '\r' ? 0 : MAX(scrollback->column - 1, 0);
    else if (byte == '\t')
        scrollback->column =
            MIN((scrollback->column / TAB_STOP + 1) * TAB_STOP, scrollback->columns - 1);
    if (byte < ' ')
        return 1;
    const char *end = text;
    struct text_character character = text_next(&end);
    size_t continued = 1;
    while ((text[continued] & 0xc0) == 0x80 && continued < LONGEST_CHARACTER)
        continued++;
    if (!character.valid && byte >= 0xc2 && continued == size && size < LONGEST_CHARACTER &&
        end == text + 1)
        return 0;
    put(scrollback, character);
    return (size_t)(end - text);
}

void scrollback_write(struct scrollback *scrollback, struct bytes output)
{
    struct buffer *input = &scrollback->unfinished;
    buffer_append(input, output.data, output.size);
    const char *text = buffer_string(input);
    go_to_row(scrollback, scrollback->row);
    size_t at = 0;
    for (size_t used = 1; used && at < input->size; at += used)
        used = read_one(scrollback, text + at, input->size - at);
    buffer_drop_front(input, at);
}

void scrollback_draw(const struct scrollback *scrollback, struct area area, size_t first_line)
{
    for (size_t i = first_line; i < scrollback->lines.count && area.height; i++) {
        const struct scrollback_line *line = &scrollback->lines.items[i];
        struct area row = area_take_top(&area, 1);
        for (size_t x = 0; x < line->cells.count; x++) {
            const struct cell *cell = &line->cells.items[x];
            struct area place = area_part(row, (int)x, 0, 2, 1);
            if (cell->code)
                area_put(&place, cell->style, cell->code, os_character_width(cell->code));
            if (cell->code && cell->combining && (int)x < row.width)
                area_put(&place, cell->style, cell->combining, 0);
        }
    }
}

void scrollback_free(struct scrollback *scrollback)
{
    drop_lines(scrollback, 0, scrollback->lines.count);
    array_free(&scrollback->lines);
    buffer_free(&scrollback->unfinished);
}
