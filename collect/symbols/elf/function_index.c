#include "symbols/elf/function_index.h"

#include "symbols/elf/binary.h"
#include "symbols/names/function_search.h"
#include "symbols/search/debug_search.h"

struct function_index {
    struct binary binary;
    struct debug_file debug;
};

static void open_index(struct function_index *index, int fd)
{
    *index = (struct function_index){.debug.fd = -1};
    if (!binary_open(&index->binary, fd))
        return;
    if (!elf_file_section(index->binary.elf, ".symtab", NULL)) {
        struct debug_search search = {0};
        struct debug_query query = {OWN_VIEW, "", elf_file_build_id(index->binary.elf)};
        index->debug = debug_search_find(&search, &query);
        debug_search_free(&search);
    }
    binary_read_symbols(&index->binary, index->debug.fd);
}

static void close_index(struct function_index *index)
{
    binary_close(&index->binary);
    debug_file_free(&index->debug);
}

static bool find_code(struct function_index *index, uint64_t address, struct file_code *code)
{
    code->size = binary_find(&index->binary, address).end - address;
    return binary_offset_of(&index->binary, address, &code->offset);
}

void function_index_find(int fd, const char *name, struct function_entries *entries)
{
    struct function_index index;
    struct found_functions found = {0};
    open_index(&index, fd);
    function_search_find(&index.binary.table, name, &found);
    struct file_code code;
    for (size_t i = 0; i < found.addresses.count; i++) {
        if (!find_code(&index, found.addresses.items[i], &code))
            continue;
        array_push(&entries->matches, code);
        strings_add(&entries->names, found.names.items[i]);
    }
    array_each (address, &found.pieces)
        if (find_code(&index, *address, &code))
            array_push(&entries->pieces, code);
    found_functions_free(&found);
    close_index(&index);
}

void function_index_suggest(int fd, const char *text, size_t limit, struct strings *names)
{
    struct function_index index;
    open_index(&index, fd);
    function_search_suggest(&index.binary.table, text, limit, names);
    close_index(&index);
}

void function_entries_free(struct function_entries *entries)
{
    array_free(&entries->matches);
    strings_free(&entries->names);
    array_free(&entries->pieces);
}
