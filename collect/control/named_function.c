#include "control/named_function.h"

#define LISTED_MATCH_LIMIT 8

void named_function_add(struct named_function *function, struct function_site site,
                        const char *full_name)
{
    array_push(&function->sites, site);
    strings_add_once(&function->matches, full_name);
}

static bool holds(const struct named_function *function, struct frame_key key)
{
    if (named_function_is_of_language(function))
        return named_function_is_found(function) && language_function_holds(&function->source, key);
    array_each (site, &function->sites)
        if (site->module == key.module && key.offset - site->offset < site->size)
            return named_function_is_found(function);
    return false;
}

size_t named_function_find_entered(const struct named_function *const functions[TRIGGER_COUNT],
                                   struct call_stack stack, uint32_t *was_inside,
                                   size_t entered[TRIGGER_COUNT])
{
    size_t count = 0;
    uint32_t inside = 0;
    for (size_t depth = stack.count; depth--;) {
        for (size_t i = 0; i < TRIGGER_COUNT; i++) {
            if (!functions[i] || !holds(functions[i], stack.frames[depth].key))
                continue;
            if (!((*was_inside | inside) >> i & 1))
                entered[count++] = i;
            inside |= 1u << i;
        }
    }
    *was_inside = inside | (stack.end == STACK_WHOLE ? 0 : *was_inside);
    return count;
}

bool named_function_begins_at(const struct named_function *function, struct frame_key key)
{
    array_each (site, &function->sites)
        if (site->module == key.module && site->offset == key.offset)
            return named_function_is_found(function);
    return false;
}

static void list_names(struct error *error, const char *lead, const struct strings *names)
{
    struct buffer list = {0};
    for (size_t i = 0; i < MIN(names->count, LISTED_MATCH_LIMIT); i++) {
        buffer_append_string(&list, i ? ", " : "");
        strings_quote(&list, names->items[i]);
    }
    error_fill_remedy(error, "%s: %s%s", lead, buffer_string(&list),
                      names->count > LISTED_MATCH_LIMIT ? ", ..." : "");
    buffer_free(&list);
}

bool named_function_is_unambiguous(const struct named_function *function, struct error *error)
{
    bool is_of_language = named_function_is_of_language(function);
    size_t count = named_function_match_count(function);
    if (count <= 1)
        return true;
    error_fill(error, ERROR_USAGE, "%s: '%s' could be any of %zu functions", function->option,
               function->name, count);
    struct strings names = {0};
    language_function_list(&function->source, false, &names);
    list_names(error, "Name one of them", is_of_language ? &names : &function->matches);
    strings_free(&names);
    return false;
}

bool named_function_hides_another(const struct named_function *function, struct error *error)
{
    if (!function->matches.count || !function->source.matches.count)
        return false;
    error_fill(error, ERROR_GENERAL,
               "%s: '%s' is taken to be the native function, though the %s code has one too",
               function->option, function->name,
               language_name(function->source.matches.items[0].language));
    struct strings names = {0};
    language_function_list(&function->source, true, &names);
    list_names(error, "For that, give its file", &names);
    strings_free(&names);
    return true;
}

void named_function_explain_absence(const struct named_function *function,
                                    const struct strings *similar, bool has_language,
                                    const char *when, struct error *error)
{
    error_fill(error, ERROR_GENERAL, "%s: no function '%s' %s", function->option, function->name,
               when);
    if (similar->count)
        list_names(error, "Near matches", similar);
    else if (has_language)
        error_fill_remedy(error, "A language's function must be running when a sample is taken.");
    else
        error_fill_remedy(error,
                          "If it was inlined or stripped, keep it: __attribute__((noinline))");
}

void named_function_free(struct named_function *function)
{
    array_free(&function->sites);
    array_free(&function->pieces);
    strings_free(&function->matches);
    language_function_free(&function->source);
}
