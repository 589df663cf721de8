/* Colours a line of any language of the C family: comments, strings and the commonest keywords.
 * Pure. */
#pragma once

#include "toolkit/canvas.h"

bool syntax_ends_in_comment(const char *text, bool starts_in_comment);
/* The first `skipped` columns are left out. */
void syntax_draw(struct area line, const char *text, bool starts_in_comment, int tab_columns,
                 int skipped);
