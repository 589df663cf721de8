#include "symbols/kernel/kernel_symbols.h"

#include "base/text.h"

#include <ctype.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The list gives no sizes. No function is longer than this, so code further from any symbol, such
 * as an unlisted BPF program, is not given to its neighbour. */
#define FUNCTION_SIZE_LIMIT (128 * 1024)
#define USUAL_LINE_SIZE 44

static bool ends_code(char type, const char *name)
{
    return !strchr("tTwW", type) || strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0;
}

/* Such as __sched_text_start, which shares its address with a function. */
static bool marks_section(const char *name)
{
    return *name == '_' && (text_ends_with(name, "text") || text_ends_with(name, "_text_start") ||
                            text_ends_with(name, "_text_end"));
}

/* strtoull() would take as long as all the rest. */
static uint64_t take_address(char **text)
{
    uint64_t address = 0;
    for (char digit; isxdigit((unsigned char)(digit = **text)); ++*text)
        address = address << 4 | (uint64_t)((digit & 15) + 9 * (digit >> 6));
    return address;
}

void kernel_symbols_parse(struct symbol_table *table, char *text)
{
    array_reserve(&table->symbols, strlen(text) / USUAL_LINE_SIZE * 5 / 4);
    for (char *after; (after = strsep(&text, "\n"));) {
        uint64_t address = take_address(&after);
        if (!address || strnlen(after, 4) < 4)
            continue;
        char type = after[1], *name = after + 3;
        char *end = strchrnul(name, '\t');
        name[-1] = *end; /* Tells kernel_symbols_owner() whether an owner follows. */
        *end = 0;
        if (ends_code(type, name)) {
            struct symbol *last = table->symbols.count ? array_last(&table->symbols) : NULL;
            if (last && address > last->address)
                last->limit = MIN(last->limit, address);
        } else if (!marks_section(name)) {
            array_push(&table->symbols,
                       (struct symbol){name, address, .limit = address + FUNCTION_SIZE_LIMIT,
                                       .is_weak = type != 'T'});
        }
    }
    symbol_table_sort(table);
}

const char *kernel_symbols_owner(const struct symbol *symbol)
{
    return symbol->name[-1] ? symbol->name + strlen(symbol->name) + 1 : "";
}

const struct symbol *kernel_symbols_find(struct symbol_table *table, struct id_map *namesakes,
                                         uint64_t address)
{
    const struct range *range = symbol_table_find(table, address);
    if (!range)
        return NULL;
    struct symbol *symbol = &table->symbols.items[range->value];
    uint32_t mark = (uint32_t)symbol->address | 1U << 31;
    for (symbol->unit = 0;; symbol->unit++) {
        uint32_t *owner = id_map_slot(
            namesakes, XXH3_64bits_withSeed(symbol->name, strlen(symbol->name), symbol->unit));
        *owner = *owner ? *owner : mark;
        if (*owner == mark)
            return symbol;
    }
}
