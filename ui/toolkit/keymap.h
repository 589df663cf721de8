/* The one table of keys, from which the footer and the help are written. Pure functions. */
#pragma once

#include "base/buffer.h"
#include "toolkit/input.h"

enum key_group {
    KEYS_MOVE,
    KEYS_VIEW, /* They work, and are explained, only in the views that list them. */
    KEYS_ZOOM,
    KEYS_COLLECT,
    KEYS_GENERAL,
};

#define BINDING_KEY_LIMIT 3

struct binding {
    enum key_group group;
    int keys[BINDING_KEY_LIMIT]; /* The footer shows the first. */
    const char *label;           /* For the footer. */
    const char *help;            /* NULL where that of the action before covers both. */
};

/* An action that a view takes. A list of them ends with ACTION_NONE. */
struct key_hint {
    enum action action;
    const char *label; /* For the footer, in the order of the list. NULL leaves it to the help. */
    const char *help;  /* NULL for the binding's own. */
};

const struct binding *keymap_binding(enum action action);
const char *keymap_group_title(enum key_group group);
/* Where a key has two meanings, the one among `hints` wins. */
enum action keymap_action(int key, const struct key_hint *hints);
/* NULL if it is not among them. */
const struct key_hint *keymap_find_hint(const struct key_hint *hints, enum action action);

/* For a page of text: how many rows the key or the wheel scrolls it down; 0 for other input. */
int keymap_scroll(const struct input *input, int page_rows);

struct key_name {
    char text[24];
};

struct key_name keymap_key_name(int key); /* Enter, PgUp, Ctrl-C, x */
/* The reverse; INPUT_NONE for a name that no key has. */
int keymap_parse_key(const char *name);
/* The action's first key. */
struct key_name keymap_name(enum action action);

/* Whether the next action shares its line of help. */
static inline bool keymap_starts_pair(enum action action)
{
    return action + 1 < ACTION_COUNT && !keymap_binding(action + 1)->help;
}
