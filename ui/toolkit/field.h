/* One line of text being typed, with the usual editing keys. A zeroed field is empty and ready; it
 * owns its text. Main thread. */
#pragma once

#include "toolkit/canvas.h"
#include "toolkit/input.h"

struct field {
    char *text;
    size_t caret; /* In bytes. */
};

const char *field_text(const struct field *field);
/* Puts the caret at the end. NULL empties it. */
void field_set(struct field *field, const char *text);
/* False for a key that is not for editing. */
bool field_handle(struct field *field, const struct input *input);
/* With the focus it shows the caret, and scrolls to keep it in sight. */
void field_draw(const struct field *field, struct area line, int style, bool has_focus);
void field_free(struct field *field);
