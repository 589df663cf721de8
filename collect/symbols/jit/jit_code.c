#include "symbols/jit/jit_code.h"

#include "base/byte_reader.h"
#include "files/elf_machine.h"

#include <ctype.h>

#define NAME_LIMIT 4096
/* Bounds the memory that a map full of huge functions can take. */
#define LINK_LIMIT (32 * 1024 * 1024)

#define DUMP_MAGIC 0x4a695444
/* V8 leaves this in the header's padding. It adds the size of an ELF header to its lines'
 * addresses, to suit perf inject. */
#define V8_PADDING 0xdeadbeef
#define ELF_HEADER_SIZE 64

enum dump_record_type {
    DUMP_LOAD,
    DUMP_MOVE,
    DUMP_LINES,
};

struct dump_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct dump_record {
    uint32_t type, size;
    uint64_t time;
};

struct dump_load {
    uint32_t pid, tid;
    uint64_t mapped_address, address, size, index;
};

struct dump_move {
    uint32_t pid, tid;
    uint64_t mapped_address, old_address, address, size, index;
};

struct dump_lines {
    uint64_t address, count;
};

struct dump_line {
    uint64_t address;
    uint32_t line, discriminator;
};

void jit_granules_add(struct jit_granules *granules, uint64_t granule, uint32_t item)
{
    uint32_t *head = id_map_slot(&granules->heads, granule);
    array_push(&granules->links, (struct jit_link){item, *head});
    *head = (uint32_t)granules->links.count;
}

/* Steps through a granule's list, starting from NULL. */
static const struct jit_link *next_link(const struct jit_granules *granules, uint64_t granule,
                                        const struct jit_link *link)
{
    uint32_t number = link ? link->next : id_map_get(&granules->heads, granule);
    return number ? &granules->links.items[number - 1] : NULL;
}

void jit_granules_sift(struct jit_granules *granules, uint64_t granule,
                       bool (*keeps)(void *context, uint32_t item), void *context)
{
    if (!id_map_get(&granules->heads, granule))
        return;
    for (uint32_t *number = id_map_slot(&granules->heads, granule); *number;) {
        struct jit_link *link = &granules->links.items[*number - 1];
        if (keeps(context, link->item))
            number = &link->next;
        else
            *number = link->next;
    }
}

void jit_granules_free(struct jit_granules *granules)
{
    id_map_free(&granules->heads);
    array_free(&granules->links);
}

static void add_function(struct jit_code *code, struct jit_function function)
{
    uint64_t last = function.start + function.size - 1;
    if (!function.size || function.size > JIT_FUNCTION_SIZE_LIMIT || last < function.start ||
        code->granules.links.count > LINK_LIMIT)
        return;
    array_push(&code->functions, function);
    for (uint64_t at = function.start >> JIT_GRANULE_BITS; at <= last >> JIT_GRANULE_BITS; at++)
        jit_granules_add(&code->granules, at, (uint32_t)code->functions.count);
}

static const char *keep_text(struct jit_code *code, const char *text, size_t size)
{
    char *copy = memory_copy(text, MIN(size, NAME_LIMIT));
    const char *kept = interner_keep(&code->texts, copy);
    free(copy);
    return kept;
}

static bool take_hexadecimal(const char **at, uint64_t *number)
{
    *at += strspn(*at, " \t");
    if (!isxdigit((unsigned char)**at))
        return false;
    char *end;
    *number = strtoull(*at, &end, 16);
    *at = end;
    return *end == ' ' || *end == '\t';
}

static void read_map_line(struct jit_code *code, const char *line, size_t length)
{
    char *copy = memory_copy(line, MIN(length, 2 * NAME_LIMIT));
    const char *at = copy;
    struct jit_function function = {0};
    if (take_hexadecimal(&at, &function.start) && take_hexadecimal(&at, &function.size)) {
        at += strspn(at, " \t");
        size_t size = strlen(at);
        while (size && isspace((unsigned char)at[size - 1]))
            size--;
        function.name = keep_text(code, at, size);
        if (size)
            add_function(code, function);
    }
    free(copy);
}

size_t jit_code_read_map(struct jit_code *code, struct bytes input)
{
    size_t used = 0;
    for (const uint8_t *end;
         used < input.size && (end = memchr(input.data + used, '\n', input.size - used));) {
        size_t length = (size_t)(end - input.data) - used;
        read_map_line(code, (const char *)input.data + used, length);
        used += length + 1;
    }
    return used;
}

static const char *take_text(struct jit_code *code, struct bytes *input)
{
    const char *text = bytes_take_string(input);
    return text ? keep_text(code, text, strlen(text)) : NULL;
}

static void read_load(struct jit_code *code, struct jit_dump *dump, struct bytes body,
                      uint64_t end_offset)
{
    struct dump_load load;
    const char *name = bytes_take_copy(&body, &load, sizeof load) ? take_text(code, &body) : NULL;
    if (!name || !*name)
        return;
    size_t line_count =
        dump->lines_address == load.address ? code->lines.count - dump->first_line : 0;
    add_function(code, (struct jit_function){load.address, load.size, name,
                                             body.size >= load.size ? end_offset - body.size : 0,
                                             dump->first_line, line_count});
    if (line_count)
        dump->lines_address = 0;
}

static void read_move(struct jit_code *code, struct bytes body)
{
    struct dump_move move;
    const struct jit_function *old =
        bytes_take_copy(&body, &move, sizeof move) ? jit_code_find(code, move.old_address) : NULL;
    if (old) {
        struct jit_function moved = *old;
        moved.start = move.address;
        add_function(code, moved);
    }
}

static int by_offset(const void *left, const void *right)
{
    return COMPARE(((const struct jit_line *)left)->offset,
                   ((const struct jit_line *)right)->offset);
}

/* They come before the function that they describe. */
static void read_lines(struct jit_code *code, struct jit_dump *dump, struct bytes body)
{
    struct dump_lines lines;
    if (!bytes_take_copy(&body, &lines, sizeof lines))
        return;
    dump->lines_address = lines.address;
    dump->first_line = code->lines.count;
    const char *file = NULL, *name;
    struct dump_line row;
    for (;
         lines.count && bytes_take_copy(&body, &row, sizeof row) && (name = take_text(code, &body));
         lines.count--) {
        file = strcmp(name, "\xff") == 0 ? file : name;
        uint32_t offset = (uint32_t)(row.address - dump->line_bias - lines.address);
        /* Of several rows at one address, the last holds. */
        if (code->lines.count > dump->first_line && array_last(&code->lines)->offset == offset)
            code->lines.count--;
        array_push(&code->lines, (struct jit_line){offset, row.line, file});
    }
    if (code->lines.count > dump->first_line)
        qsort(code->lines.items + dump->first_line, code->lines.count - dump->first_line,
              sizeof *code->lines.items, by_offset);
}

static size_t read_header(struct jit_dump *dump, struct bytes input)
{
    struct dump_header header;
    if (!bytes_take_copy(&input, &header, sizeof header))
        return 0;
    dump->is_broken = header.magic != DUMP_MAGIC || header.size < sizeof header ||
                      header.size > JIT_ENTRY_SIZE_LIMIT;
    dump->architecture = elf_machine_architecture(header.machine);
    dump->line_bias = header.padding == V8_PADDING ? ELF_HEADER_SIZE : 0;
    return dump->is_broken || header.size - sizeof header > input.size ? 0 : header.size;
}

static size_t read_record(struct jit_code *code, struct jit_dump *dump, struct bytes input)
{
    struct dump_record record;
    if (!bytes_take_copy(&input, &record, sizeof record))
        return 0;
    dump->is_broken = record.size < sizeof record || record.size > JIT_ENTRY_SIZE_LIMIT;
    struct bytes body = {input.data, record.size - sizeof record};
    if (dump->is_broken || body.size > input.size)
        return 0;
    if (record.type == DUMP_LOAD)
        read_load(code, dump, body, dump->offset + record.size);
    else if (record.type == DUMP_MOVE)
        read_move(code, body);
    else if (record.type == DUMP_LINES)
        read_lines(code, dump, body);
    return record.size;
}

size_t jit_code_read_dump(struct jit_code *code, struct jit_dump *dump, struct bytes input)
{
    size_t used = 0;
    for (size_t size = 1; size && used < input.size && !dump->is_broken; used += size) {
        struct bytes rest = {input.data + used, input.size - used};
        size = dump->offset ? read_record(code, dump, rest) : read_header(dump, rest);
        dump->offset += size;
    }
    return used;
}

const struct jit_function *jit_code_find(const struct jit_code *code, uint64_t address)
{
    for (const struct jit_link *link = NULL;
         (link = next_link(&code->granules, address >> JIT_GRANULE_BITS, link));) {
        const struct jit_function *function = &code->functions.items[link->item - 1];
        if (address - function->start < function->size)
            return function;
    }
    return NULL;
}

const struct jit_function *jit_code_find_covered(const struct jit_code *code, uint64_t address,
                                                 uint64_t after_ns)
{
    const char *name = NULL;
    for (const struct jit_link *link = NULL;
         (link = next_link(&code->granules, address >> JIT_GRANULE_BITS, link));) {
        const struct jit_function *function = &code->functions.items[link->item - 1];
        if (address - function->start >= function->size)
            continue;
        if (name && function->name != name)
            return function;
        if (function->announced_by_ns <= after_ns)
            break;
        name = function->name;
    }
    return NULL;
}

const struct jit_line *jit_code_line(const struct jit_code *code,
                                     const struct jit_function *function, uint64_t address)
{
    if (!function->line_count)
        return NULL;
    const struct jit_line *lines = code->lines.items + function->first_line;
    size_t count =
        count_leading(line, lines, function->line_count, line->offset <= address - function->start);
    return count ? &lines[count - 1] : NULL;
}

void jit_code_free(struct jit_code *code)
{
    array_free(&code->functions);
    array_free(&code->lines);
    interner_free(&code->texts);
    jit_granules_free(&code->granules);
}
