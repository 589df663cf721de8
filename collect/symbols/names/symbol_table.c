#include "symbols/names/symbol_table.h"

#include "base/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The vDSO's plain names would read as libc's. */
static size_t obscurity(const char *name)
{
    return text_starts_with(name, "__vdso_") ? 0 : 1 + strspn(name, "_");
}

/* Of aliases, the name that a programmer would write comes first: write before __libc_write, and
 * strchr before the weak index. */
static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    int order[] = {
        COMPARE(b->is_stub, a->is_stub),
        COMPARE(!a->size, !b->size),
        COMPARE(a->is_indirect, b->is_indirect),
        COMPARE(a->unit != 0, b->unit != 0),
        COMPARE(obscurity(a->name), obscurity(b->name)),
        COMPARE(a->is_weak, b->is_weak),
        /* Among private names the longest says most, and is the one that perf shows. */
        COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@")) * (a->unit ? -1 : 1),
    };
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (order[i])
            return order[i];
    return strcmp(a->name, b->name);
}

const struct symbol *symbol_table_indirect_at(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *best = NULL;
    array_each (symbol, &table->symbols)
        if (symbol->address == address && symbol->is_indirect &&
            (!best || compare_symbols(symbol, best) < 0))
            best = symbol;
    return best;
}

/* The kernel lists its own symbols by address, so there only the aliases need sorting. */
static void sort_symbols(struct symbol *symbols, size_t count)
{
    size_t ordered = MIN(count, 1);
    while (ordered < count && symbols[ordered - 1].address <= symbols[ordered].address)
        ordered++;
    for (size_t i = ordered; i < count; i++)
        while (ordered && symbols[ordered - 1].address >= symbols[i].address)
            ordered--;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && (first >= ordered || symbols[end].address == symbols[first].address))
            end++;
        array_sort_items(symbols + first, end - first, sizeof *symbols, compare_symbols);
    }
}

void symbol_table_sort(struct symbol_table *table)
{
    sort_symbols(table->symbols.items, table->symbols.count);
    range_index_free(&table->index);
    array_reserve(&table->index.ranges, table->symbols.count);
    const struct symbol *symbols = table->symbols.items;
    uint64_t covered = 0;
    for (size_t i = 0, next = 0; i < table->symbols.count; i = next) {
        const struct symbol *best = &symbols[i];
        uint64_t size = 0;
        for (; next < table->symbols.count && symbols[next].address == best->address; next++)
            size = MAX(size, symbols[next].size);
        /* A label inside a function is not a function. */
        if (!size && best->address < covered)
            continue;
        uint64_t following = next < table->symbols.count ? symbols[next].address : UINT64_MAX;
        uint64_t end = size ? best->address + size : MIN(best->limit, following);
        range_index_add(&table->index, best->address, end, (uint32_t)i);
        covered = MAX(covered, end);
    }
    range_index_sort(&table->index);
}

const struct range *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    return range_index_find(&table->index, address);
}

struct code_range symbol_table_find_code(const struct symbol_table *table, uint64_t address,
                                         struct range (*unwind_range_at)(void *context,
                                                                         uint64_t address),
                                         void *context)
{
    const struct range *named = symbol_table_find(table, address);
    const struct symbol *symbol = named ? &table->symbols.items[named->value] : NULL;
    if (symbol && symbol->size)
        return (struct code_range){named->start, named->end, symbol};
    struct range bounds = unwind_range_at(context, address);
    if (!symbol) {
        range_index_narrow(&table->index, address, &bounds);
        return (struct code_range){bounds.start, bounds.end};
    }
    /* A symbol without a size does not reach into the next unwind entry. */
    return (struct code_range){MAX(bounds.start, named->start), MIN(bounds.end, named->end),
                               bounds.start <= named->start ? symbol : NULL};
}

static size_t stem_length(const struct symbol *symbol)
{
    if (!symbol->is_literal)
        return demangle_stem_length(symbol->name);
    /* Go marks the functions that follow its older calling convention. */
    return strlen(symbol->name) - (text_ends_with(symbol->name, ".abi0") ? strlen(".abi0") : 0);
}

struct readable_name symbol_readable_name(const struct symbol *symbol)
{
    struct readable_name readable = demangle(symbol->name, stem_length(symbol));
    if (symbol->is_stub) {
        char *callee = readable.name;
        readable.name = memory_format("%s@plt", callee);
        free(callee);
    }
    return readable;
}

static bool is_clone(const struct symbol *symbol)
{
    return symbol->name[stem_length(symbol)] == '.';
}

static uint64_t original_key(const struct symbol *symbol, uint32_t unit)
{
    size_t length = stem_length(symbol), start = demangle_stem_start(symbol->name, length);
    return XXH3_64bits_withSeed(symbol->name + start, length - start, unit);
}

uint32_t symbol_table_scope(struct symbol_table *table, const struct symbol *symbol)
{
    /* Link-time optimisation puts static functions of one name in one unit, and numbers them. */
    const char *number = strstr(symbol->name, ".lto_priv.");
    if (number)
        return ~(uint32_t)strtoul(number + strlen(".lto_priv."), NULL, 10);
    if (!symbol->unit || !is_clone(symbol))
        return symbol->unit;
    /* Clones are local even when their function is global. */
    if (!table->originals.count)
        array_each (other, &table->symbols)
            if (!is_clone(other) && !other->is_stub)
                *id_map_slot(&table->originals, original_key(other, other->unit)) = 1;
    bool is_global = !id_map_get(&table->originals, original_key(symbol, symbol->unit)) &&
                     id_map_get(&table->originals, original_key(symbol, 0));
    return is_global ? 0 : symbol->unit;
}

void symbol_table_free(struct symbol_table *table)
{
    array_free(&table->symbols);
    range_index_free(&table->index);
    id_map_free(&table->originals);
}
