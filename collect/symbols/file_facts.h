/* What is known of a module that is a file: its symbols, where its debug info is, and why anything
 * is missing. It turns that into the module's status. Symbolizer thread. */
#pragma once

#include "symbols/binary.h"
#include "symbols/module.h"

/* Starts zeroed. */
struct file_facts {
    struct binary binary;
    struct build_id build_id;
    struct record_module_status constant; /* The fields that debug info does not change. */
    struct debug_info *info;              /* NULL without DWARF. The caller owns it. */
    struct build_id missing; /* Of the debug file that would improve the names, if one would. */
    bool has_few_lines;
    char *debug_path;
    struct error file_problem;  /* Nothing can be named. */
    struct error lines_problem; /* From the search, a download or the line reader. */
};

/* Opens the module's file, and searches for its debug info. */
void file_facts_read(struct file_facts *facts, struct module *module);
/* Searches again, after a download. Symbols from before are no longer valid. */
void file_facts_search(struct file_facts *facts, struct module *module);
/* Warns of a debug file that is of another build. */
void file_facts_refuse(struct file_facts *facts, struct module *module, const char *path);
void file_facts_emit_status(const struct file_facts *facts, struct module *module);
void file_facts_free(struct file_facts *facts);
