#include "base/strings.h"

#include "base/array.h"
#include "base/os.h"
#include "base/text.h"

#include <ctype.h>

static void add_part(struct strings *list, const void *text, size_t length)
{
    array_reserve(list, list->count + 2);
    list->items[list->count++] = memory_copy(text, length);
    list->items[list->count] = NULL;
}

void strings_add(struct strings *list, const char *text)
{
    add_part(list, text, strlen(text));
}

void strings_add_once(struct strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return;
    strings_add(list, text);
}

void strings_split(struct strings *list, const char *text, const char *separators)
{
    while (*text) {
        const char *next = text + strcspn(text, separators);
        const char *end = next;
        while (text < end && isspace((unsigned char)*text))
            text++;
        while (text < end && isspace((unsigned char)end[-1]))
            end--;
        if (text < end)
            add_part(list, text, (size_t)(end - text));
        text = *next ? next + 1 : next;
    }
}

/* Where backslashes part the folders of a path, they escape only quotes. */
static bool escapes(char next, char quote)
{
    if (!next || quote == '\'')
        return false;
    if (os_path_separator == '\\')
        return next == '"' || (!quote && next == '\'');
    return !quote || strchr("\"\\$`", next);
}

bool strings_split_command(struct strings *list, const char *command, struct error *error)
{
    struct buffer word = {0};
    bool in_word = false;
    char quote = 0;
    for (const char *at = command; *at; at++) {
        if (!quote && isspace((unsigned char)*at)) {
            if (in_word)
                add_part(list, word.data, word.size);
            word.size = 0;
            in_word = false;
            continue;
        }
        in_word = true;
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else if (*at == '\\' && escapes(at[1], quote))
            buffer_append(&word, ++at, 1);
        else
            buffer_append(&word, at, 1);
    }
    if (in_word)
        add_part(list, word.data, word.size);
    buffer_free(&word);
    return !quote || error_usage(error, "the command has a %c that is never closed", quote);
}

void strings_quote(struct buffer *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=./:,@%";
    if (*word && !word[strspn(word, plain)]) {
        buffer_append_string(out, word);
        return;
    }
    /* cmd.exe knows only double quotes. PowerShell would expand these characters in them. */
    if (os_path_separator == '\\' && !strpbrk(word, "\"$`") && !text_ends_with(word, "\\")) {
        buffer_format(out, "\"%s\"", word);
        return;
    }
    buffer_append_string(out, "'");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_append_string(out, "'\\''");
        else
            buffer_append(out, word, 1);
    }
    buffer_append_string(out, "'");
}

void strings_join_command(struct buffer *out, const struct strings *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (i)
            buffer_append_string(out, " ");
        strings_quote(out, list->items[i]);
    }
}

void strings_pack(struct buffer *out, const struct strings *list)
{
    array_each (text, list)
        buffer_append(out, *text, strlen(*text) + 1);
}

void strings_unpack(struct strings *list, struct bytes packed)
{
    for (size_t at = 0; at < packed.size;) {
        size_t length = strnlen((const char *)packed.data + at, packed.size - at);
        add_part(list, packed.data + at, length);
        at += length + 1;
    }
}

void strings_free(struct strings *list)
{
    array_each (text, list)
        free(*text);
    array_free(list);
}
