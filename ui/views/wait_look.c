#include "views/wait_look.h"

#include "toolkit/canvas.h"

/* The waits that usually cost something are heavy, and those that a program chooses are light. */
struct wait_look wait_look_of(enum wait_reason reason)
{
    static const struct wait_look looks[] = {
        [WAIT_OTHER] = {INK_DIM, "╌", "?"},       [WAIT_LOCK] = {INK_HOT, "━", "L"},
        [WAIT_CONDITION] = {INK_COOL, "─", "c"},  [WAIT_SLEEP] = {INK_DIM, "─", "s"},
        [WAIT_IO] = {INK_ACCENT, "━", "I"},       [WAIT_POLL] = {INK_COOL, "╌", "p"},
        [WAIT_CHILD] = {INK_SPECIAL, "─", "w"},   [WAIT_CPU] = {INK_WARM, "╌", "R"},
        [WAIT_STOPPED] = {INK_SPECIAL, "━", "T"},
    };
    return looks[(size_t)reason < COUNT_OF(looks) ? reason : WAIT_OTHER];
}
