#include "profile/store/tallies.h"

/* Ids mostly come in rising order, so room for them is made so many at a time. */
#define ID_STEP 1024

void tallies_reset(struct tallies *tallies, size_t count)
{
    tallies->of.count = 0;
    array_extend(&tallies->of, count);
}

uint32_t sparse_tallies_add_row(struct sparse_tallies *tallies, uint32_t id)
{
    array_extend(&tallies->row_of, ((size_t)id / ID_STEP + 1) * ID_STEP);
    array_push(&tallies->ids, id);
    array_push(&tallies->rows, (struct tally){0});
    return tallies->row_of.items[id] = (uint32_t)tallies->rows.count;
}

void sparse_tallies_expect(struct sparse_tallies *tallies, size_t additions, size_t id_count)
{
    if (additions < id_count / 2 || tallies->direct_count > id_count / 2)
        return;
    struct tally *rows = memory_copy(tallies->rows.items, tallies->rows.count * sizeof *rows);
    tallies->rows.count = 0;
    array_extend(&tallies->rows, id_count);
    for (size_t row = 0; row < tallies->ids.count; row++)
        tallies->rows.items[tallies->ids.items[row]] = rows[row];
    free(rows);
    array_extend(&tallies->row_of, id_count);
    array_reserve(&tallies->ids, id_count);
    tallies->ids.count = tallies->direct_count = id_count;
    for (uint32_t id = 0; id < id_count; id++) {
        tallies->ids.items[id] = id;
        tallies->row_of.items[id] = id + 1;
    }
}

void sparse_tallies_clear(struct sparse_tallies *tallies)
{
    array_each (id, &tallies->ids)
        tallies->row_of.items[*id] = 0;
    tallies->ids.count = tallies->rows.count = tallies->direct_count = 0;
}

void sparse_tallies_free(struct sparse_tallies *tallies)
{
    array_free(&tallies->row_of);
    array_free(&tallies->ids);
    array_free(&tallies->rows);
    tallies->direct_count = 0;
}
