#include "control/language_function.h"

#include "base/text.h"

#define SEPARATORS ".:/#\\"

static bool ends_with_parts(const char *text, const char *end)
{
    size_t before = strlen(text) - strlen(end);
    return *end && text_ends_with(text, end) && (!before || strchr(SEPARATORS, text[before - 1]));
}

/* As "shop/cart.py:Cart.add" or "shop.cart.Cart.add", either of which may lack its start. */
static bool is_meant(const struct source_frame_function *function, const char *wanted)
{
    char *full = memory_format("%s:%s", function->file, function->name);
    bool meant = ends_with_parts(full, wanted);
    const char *extension = strrchr(text_base_name(function->file), '.');
    size_t length = extension ? (size_t)(extension - function->file) : 0;
    sprintf(full + length, ".%s", function->name);
    for (size_t i = 0; i < length; i++)
        full[i] = full[i] == '/' ? '.' : full[i];
    meant = meant || ends_with_parts(full, wanted);
    free(full);
    return meant;
}

static char *without_extras(const char *name)
{
    name += strspn(name, " \t");
    size_t length = strlen(name);
    while (length && strchr(" \t\r\n", name[length - 1]))
        length--;
    return memory_copy(name, length - (length > 2 && !memcmp(name + length - 2, "()", 2) ? 2 : 0));
}

bool language_function_search(struct language_function *function,
                              const struct source_frames *frames, const char *name)
{
    size_t count = function->matches.count;
    while (function->searched_count < frames->by_function.count) {
        struct source_frame_function new = frames->by_function.items[function->searched_count++];
        char *wanted = without_extras(name);
        bool is_new = is_meant(&new, wanted);
        free(wanted);
        if (is_new)
            *id_map_slot(&function->keys, id_map_pair(new.module, new.number)) = 1;
        for (size_t i = 0; is_new && i < function->matches.count; i++)
            is_new = function->matches.items[i].module != new.module ||
                     strcmp(function->matches.items[i].name, new.name) != 0;
        if (is_new)
            array_push(&function->matches, new);
    }
    return function->matches.count > count;
}

bool language_function_holds(const struct language_function *function, struct frame_key key)
{
    return id_map_get(&function->keys, id_map_pair(key.module, (uint32_t)(key.offset >> 32)));
}

static size_t count_meant(const struct language_function *function, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < function->matches.count && count < 2; i++)
        count += is_meant(&function->matches.items[i], name);
    return count;
}

void language_function_list(const struct language_function *function, bool needs_file,
                            struct strings *names)
{
    array_each (match, &function->matches) {
        char *full = memory_format("%s:%s", match->file, match->name);
        const char *name = full + strlen(match->file) + 1;
        for (bool is_short = needs_file;
             name > full && (is_short || count_meant(function, name) > 1); is_short = false)
            for (name--; name > full && name[-1] != '/';)
                name--;
        strings_add(names, name);
        free(full);
    }
}

static const char *last_part(const char *name)
{
    const char *start = name + strlen(name);
    while (start > name && !strchr(SEPARATORS, start[-1]))
        start--;
    return start;
}

void language_function_suggest(const struct source_frames *frames, const char *name, size_t limit,
                               struct strings *names)
{
    const char *own = last_part(name);
    int edits = strlen(own) < 3 || strlen(own) > 64 ? 0 : strlen(own) < 8 ? 1 : 2;
    array_each (function, &frames->by_function) {
        bool is_near = *own && names->count < limit &&
                       (text_find(function->name, own) ||
                        text_is_within_edits(last_part(function->name), own, edits));
        if (is_near)
            strings_add_once(names, function->name);
    }
}

void language_function_free(struct language_function *function)
{
    id_map_free(&function->keys);
    array_free(&function->matches);
}
