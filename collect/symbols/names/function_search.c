#include "symbols/names/function_search.h"

#include "base/text.h"

#include <ctype.h>

#define TYPO_LENGTH_LIMIT 64

enum closeness {
    CLOSENESS_STARTS,
    CLOSENESS_CONTAINS,
    CLOSENESS_TYPO,
    CLOSENESS_NONE,
};

struct suggestion {
    enum closeness closeness;
    char *name;
};

static bool is_piece(const struct symbol *symbol)
{
    return !symbol->is_literal && demangle_is_fragment(symbol->name);
}

static bool is_entry(const struct symbol *symbol)
{
    return !symbol->is_stub && !symbol->is_indirect && !is_piece(symbol);
}

static char *without_blanks(const char *text)
{
    char *copy = memory_copy_string(text), *end = copy;
    for (; *text; text++)
        if (!isspace((unsigned char)*text))
            *end++ = *text;
    *end = 0;
    return copy;
}

static void remove_template_arguments(char *name)
{
    int depth = 0;
    char *end = name;
    for (const char *at = name; *at; at++) {
        depth += *at == '<';
        if (!depth)
            *end++ = *at;
        depth -= depth && *at == '>';
    }
    *end = 0;
}

static bool ends_with_components(const char *name, const char *wanted)
{
    if (text_starts_with(wanted, "::"))
        return strcmp(name, wanted + 2) == 0;
    if (!text_ends_with(name, wanted))
        return false;
    size_t before = strlen(name) - strlen(wanted);
    return !before || strchr(":./", name[before - 1]);
}

/* `wanted` has no blanks. */
static bool is_meant(const struct readable_name *readable, const char *wanted)
{
    bool has_parameters = text_ends_with(wanted, ")") || text_ends_with(wanted, ")const");
    /* A C function is meant by f() too. */
    const char *parameters = *readable->parameters ? readable->parameters : "()";
    bool meant = false;
    for (int with = 0; with <= has_parameters && !meant; with++) {
        char *full = memory_format("%s%s", readable->name, with ? parameters : "");
        char *name = without_blanks(full);
        if (text_ends_with(name, ")const") && !text_ends_with(wanted, "const"))
            name[strlen(name) - strlen("const")] = 0;
        meant = ends_with_components(name, wanted);
        remove_template_arguments(name);
        meant = meant || ends_with_components(name, wanted);
        free(name);
        free(full);
    }
    return meant;
}

/* A word of the name that any symbol for it spells out, which spares demangling the others. */
static char *telltale_word(const char *name)
{
    size_t end = strcspn(name, "(<"), start = end;
    while (start && (isalnum((unsigned char)name[start - 1]) || name[start - 1] == '_'))
        start--;
    return memory_copy(name + start, strstr(name, "operator") ? 0 : end - start);
}

static void add_found(struct found_functions *found, uint64_t address,
                      const struct readable_name *readable)
{
    array_each (known, &found->addresses)
        if (*known == address)
            return;
    array_push(&found->addresses, address);
    char *full = memory_format("%s%s", readable->name, readable->parameters);
    strings_add(&found->names, full);
    free(full);
}

void function_search_find(const struct symbol_table *table, const char *name,
                          struct found_functions *found)
{
    char *wanted = without_blanks(name), *word = telltale_word(wanted);
    array_each (symbol, &table->symbols) {
        if (!*wanted || !strstr(symbol->name, word) || symbol->is_stub || symbol->is_indirect)
            continue;
        struct readable_name readable = symbol_readable_name(symbol);
        if (is_piece(symbol)) {
            if (text_starts_with(symbol->name, wanted) || is_meant(&readable, wanted))
                array_push(&found->pieces, symbol->address);
        } else if (strcmp(symbol->name, wanted) == 0 || is_meant(&readable, wanted)) {
            add_found(found, symbol->address, &readable);
        }
        readable_name_free(&readable);
    }
    free(word);
    free(wanted);
}

void found_functions_free(struct found_functions *found)
{
    array_free(&found->addresses);
    strings_free(&found->names);
    array_free(&found->pieces);
}

static enum closeness closeness_of(const char *name, const char *text)
{
    const char *last = strrchr(name, ':');
    last = last ? last + 1 : name;
    const char *found = text_find(name, text);
    if (found)
        return found == name || text_find(last, text) == last ? CLOSENESS_STARTS
                                                              : CLOSENESS_CONTAINS;
    size_t length = strlen(text);
    int edits = length < 3 || length > TYPO_LENGTH_LIMIT ? 0 : length < 8 ? 1 : 2;
    return text_is_within_edits(name, text, edits) || text_is_within_edits(last, text, edits)
               ? CLOSENESS_TYPO
               : CLOSENESS_NONE;
}

static int compare_suggestions(const void *left, const void *right)
{
    const struct suggestion *a = left, *b = right;
    if (a->closeness != b->closeness)
        return COMPARE(a->closeness, b->closeness);
    int by_length = COMPARE(strlen(a->name), strlen(b->name));
    return by_length ? by_length : strcmp(a->name, b->name);
}

void function_search_suggest(const struct symbol_table *table, const char *text, size_t limit,
                             struct strings *names)
{
    ARRAY(struct suggestion) suggestions = {0};
    array_each (symbol, &table->symbols) {
        if (!is_entry(symbol))
            continue;
        struct readable_name readable = symbol_readable_name(symbol);
        enum closeness closeness = closeness_of(readable.name, text);
        if (closeness != CLOSENESS_NONE)
            array_push(&suggestions,
                       (struct suggestion){closeness, memory_copy_string(readable.name)});
        readable_name_free(&readable);
    }
    array_sort(&suggestions, compare_suggestions);
    array_each (suggestion, &suggestions) {
        if (names->count < limit)
            strings_add_once(names, suggestion->name);
        free(suggestion->name);
    }
    array_free(&suggestions);
}
