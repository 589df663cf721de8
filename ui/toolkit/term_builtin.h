/* A description of what every terminal emulator of today can do, for a machine whose terminfo lacks
 * the user's terminal, or that has no terminfo at all. Any thread. */
#pragma once

#define TERM_BUILTIN_NAME "hotview"

/* In the form that ncurses takes as $TERMINFO. The caller frees it. */
char *term_builtin_description(void);
