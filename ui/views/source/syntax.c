#include "views/source/syntax.h"

#include "base/text.h"
#include "toolkit/draw.h"

#include <ctype.h>

static const char keywords[] =
    " auto bool break case catch char class const constexpr continue default defer do double else "
    "enum extern float fn for func go goto if impl in inline int let long loop match mut namespace "
    "new operator pub range return short signed sizeof static struct switch template throw try "
    "typedef typename union unsafe unsigned using var void volatile while ";

struct token {
    size_t length;
    int ink;
};

static bool is_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || (letter & 0x80);
}

static bool is_keyword(const char *text, size_t length)
{
    char word[16];
    return length < sizeof word - 2 && snprintf(word, sizeof word, " %.*s ", (int)length, text) &&
           strstr(keywords, word);
}

/* 0 for a lone quote, such as that of a Rust lifetime. */
static size_t quoted_length(const char *text)
{
    size_t length = 1;
    while (text[length] && text[length] != text[0] && (text[0] == '"' || length < 6))
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return text[length] == text[0] ? length + 1 : 0;
}

static struct token next_token(const char *text, bool *in_comment)
{
    if (*in_comment || text_starts_with(text, "/*")) {
        const char *end = strstr(text + (*in_comment ? 0 : 2), "*/");
        *in_comment = !end;
        return (struct token){end ? (size_t)(end - text) + 2 : strlen(text), INK_DIM};
    }
    if (text_starts_with(text, "//"))
        return (struct token){strlen(text), INK_DIM};
    size_t length = *text == '"' || *text == '\'' ? quoted_length(text) : 0;
    if (length)
        return (struct token){length, INK_GOOD};
    while (is_word(text[length]))
        length++;
    return (struct token){MAX(length, 1), INK_PLAIN};
}

bool syntax_ends_in_comment(const char *text, bool in_comment)
{
    if (in_comment || strchr(text, '*'))
        while (*text)
            text += next_token(text, &in_comment).length;
    return in_comment;
}

void syntax_draw(struct area line, const char *text, bool in_comment, int tab_columns, int skipped)
{
    int column = 0;
    while (*text && column <= skipped + line.width) {
        struct token token = next_token(text, &in_comment);
        int ink = token.ink == INK_PLAIN && is_keyword(text, token.length) ? INK_ACCENT : token.ink;
        for (const char *end = text + token.length; text < end;) {
            bool is_tab = *text == '\t';
            struct text_character character = text_next(&text);
            struct area place = area_part(line, column - skipped, 0, line.width, 1);
            if (column >= skipped)
                area_put(&place, ink, character.code, character.width);
            column += is_tab ? tab_columns - column % tab_columns : character.width;
        }
    }
    if (column > skipped + line.width)
        draw_right(&line, INK_DIM, "…");
}
