/* A list of owned strings, and its form as a shell command. A zeroed list is empty and ready; a
 * list that is not empty ends in NULL, so `items` serves as an argv. One thread at a time. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct strings {
    char **items;
    size_t count;
    size_t capacity;
};

void strings_add(struct strings *list, const char *text);
/* Unless the list has it already. */
void strings_add_once(struct strings *list, const char *text);
/* Adds the parts of `text` between separators, trimmed of blanks. Empty parts are left out. */
void strings_split(struct strings *list, const char *text, const char *separators);
/* Adds the words of a command as typed, honouring quotes and backslashes. Nothing is expanded. */
bool strings_split_command(struct strings *list, const char *command, struct error *error);
/* Appends one word, quoted if a shell would read it otherwise. */
void strings_quote(struct buffer *out, const char *word);
/* Appends the list as a command that can be pasted into a shell. */
void strings_join_command(struct buffer *out, const struct strings *list);
/* Appends each string with its NUL, and reads that form back. */
void strings_pack(struct buffer *out, const struct strings *list);
void strings_unpack(struct strings *list, struct bytes packed);
void strings_free(struct strings *list);
