#include "symbols/symbol_table.h"

#include "base/text.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The section of code that the symbol lies in, or NULL. It is found by address, as objcopy leaves
 * the section numbers of dynamic symbols stale. A mere label may be an offset in anything, though.
 */
static const struct range *find_home(const struct range_index *sections, const GElf_Sym *entry)
{
    int type = GELF_ST_TYPE(entry->st_info);
    const struct range *home = range_index_find(sections, entry->st_value);
    bool is_function = (type == STT_FUNC || type == STT_GNU_IFUNC) && entry->st_shndx != SHN_UNDEF;
    return is_function || (home && type == STT_NOTYPE && home->value == entry->st_shndx) ? home
                                                                                         : NULL;
}

/* Assemblers' local labels, Arm's marks of code and data, and mold's names for PLT entries. */
static bool is_marker(const char *name)
{
    return !*name || *name == '$' || text_starts_with(name, ".L") ||
           text_starts_with(name, ".annobin") || strstr(name, "$plt");
}

static void add_section(struct symbol_table *table, Elf *elf, Elf_Data *data, size_t names)
{
    /* In Go, a dot parts the package from the function: main.cold is not a piece of main. */
    bool is_go = elf_file_section(elf, ".go.buildinfo", NULL);
    uint32_t unit = (uint32_t)table->symbols.count + 1;
    struct range_index sections = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);)
        if (header.sh_flags & SHF_EXECINSTR)
            range_index_add(&sections, header.sh_addr, header.sh_addr + header.sh_size,
                            (uint32_t)elf_ndxscn(section));
    range_index_sort(&sections);
    GElf_Sym entry;
    for (int i = 1; gelf_getsym(data, i, &entry); i++) {
        if (GELF_ST_TYPE(entry.st_info) == STT_FILE)
            unit = (uint32_t)table->symbols.count + 1;
        const struct range *home = find_home(&sections, &entry);
        const char *name = home ? elf_strptr(elf, names, entry.st_name) : NULL;
        if (!name || is_marker(name))
            continue;
        array_push(&table->symbols, (struct symbol){
                                        .name = name,
                                        .address = entry.st_value,
                                        .size = entry.st_size,
                                        .limit = home->end,
                                        .unit = GELF_ST_BIND(entry.st_info) == STB_LOCAL ? unit : 0,
                                        .is_weak = GELF_ST_BIND(entry.st_info) == STB_WEAK,
                                        .is_indirect = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
                                        .is_literal = is_go && *name != '_',
                                    });
    }
    range_index_free(&sections);
}

bool symbol_table_add_elf(struct symbol_table *table, Elf *elf, uint32_t section_type)
{
    size_t before = table->symbols.count;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);)
        if (header.sh_type == section_type) {
            add_section(table, elf, elf_getdata(section, NULL), header.sh_link);
            break;
        }
    return table->symbols.count > before;
}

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

void symbol_table_sort(struct symbol_table *table)
{
    array_sort(&table->symbols, compare_symbols);
    range_index_free(&table->index);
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
    return XXH3_64bits_withSeed(symbol->name, stem_length(symbol), unit);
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
