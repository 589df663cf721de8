/* One unit of .debug_line. */
#include "support/fuzz.h"

#include "symbols/line_table.h"

void fuzz_one(struct bytes input)
{
    struct line_table table = {0};
    line_table_read(&table, input);
    array_each (row, &table.rows) {
        const struct line_row *found = line_table_find(&table, row->address);
        REQUIRE(!found || found->address <= row->address);
    }
    line_table_free(&table);
}
