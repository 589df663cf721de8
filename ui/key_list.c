#include "app.h"
#include "toolkit/keymap.h"

static void append_names(struct buffer *names, enum action action)
{
    bool is_pair = keymap_starts_pair(action);
    buffer_append_string(names, keymap_name(action).text);
    if (is_pair)
        buffer_format(names, "`, `%s", keymap_name(action + 1).text);
    const char *between = "` or `";
    for (enum action each = action; each <= action + is_pair; each++) {
        int twin = keymap_binding(each)->keys[1];
        if (twin) {
            buffer_format(names, "%s%s", between, keymap_key_name(twin).text);
            between = "`, `";
        }
    }
}

void app_list_keys(void (*put)(struct listed_key key))
{
    for (enum key_group group = KEYS_MOVE; group <= KEYS_GENERAL; group++) {
        const char *title = keymap_group_title(group);
        for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
            const struct binding *binding = keymap_binding(action);
            if (binding->group != group || !binding->help)
                continue;
            struct buffer names = {0};
            append_names(&names, action);
            put((struct listed_key){title, buffer_string(&names), binding->help});
            buffer_free(&names);
            title = NULL;
        }
    }
}
