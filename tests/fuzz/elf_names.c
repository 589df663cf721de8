/* An ELF file, through the reader of its names that Windows uses. */
#include "windows/perf_data/elf_names.h"
#include "support/fuzz.h"

void fuzz_one(struct bytes input)
{
    struct symbol_table table = {0};
    REQUIRE(strlen(elf_names_build_id(input).text) % 2 == 0);
    REQUIRE((elf_names_add(input, &table) == SYMBOLS_NONE) == !table.symbols.count);
    array_each (symbol, &table.symbols) {
        REQUIRE(symbol->address < input.size);
        fuzz_touch(symbol->name, strlen(symbol->name));
    }
    symbol_table_free(&table);
}
