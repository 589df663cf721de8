#include "stream/sample_table.h"

#include "base/array.h"
#include "base/byte_reader.h"
#include "stream/codec.h"

#define FEWEST_SAMPLES 8
/* So that no sample comes for nothing, and a small file cannot fill the memory. */
#define NARROWEST_TIME_STEP 2

struct row {
    int64_t cells[SAMPLE_COLUMN_COUNT];
};

struct rows {
    ARRAY(struct row) list;
};

static void end_run(struct buffer *others, uint64_t *length)
{
    if (*length)
        codec_encode(others, &(struct record){RECORD_SAMPLE_RUN, .run_length = *length});
    *length = 0;
}

/* The times are left as they are. */
static void split(struct bytes records, struct rows *rows, struct buffer *others)
{
    uint64_t run_length = 0;
    while (records.size) {
        struct bytes rest = records;
        struct record record;
        if (records.data[0] == RECORD_SAMPLE && codec_decode(&rest, &record) == CODEC_RECORD) {
            const struct record_sample *sample = &record.sample;
            array_push(&rows->list,
                       (struct row){{(int64_t)sample->time_ns, sample->thread, sample->cpu,
                                     sample->stack, sample->event, (int64_t)sample->weight}});
            run_length++;
            records = rest;
        } else {
            end_run(others, &run_length);
            struct bytes other = bytes_take_up_to(&records, codec_record_size(records));
            buffer_append(others, other.data, other.size);
        }
    }
    end_run(others, &run_length);
}

/* Returns the time from which the first step leads. That is like the second, so as not to widen the
 * column. */
static uint64_t turn_times_into_steps(struct rows *rows)
{
    struct row *items = rows->list.items;
    uint64_t first_ns = (uint64_t)items[0].cells[SAMPLE_COLUMN_TIME_STEP];
    for (size_t i = rows->list.count - 1; i > 0; i--)
        items[i].cells[SAMPLE_COLUMN_TIME_STEP] =
            (int64_t)((uint64_t)items[i].cells[SAMPLE_COLUMN_TIME_STEP] -
                      (uint64_t)items[i - 1].cells[SAMPLE_COLUMN_TIME_STEP]);
    items[0].cells[SAMPLE_COLUMN_TIME_STEP] = items[1].cells[SAMPLE_COLUMN_TIME_STEP];
    return first_ns - (uint64_t)items[0].cells[SAMPLE_COLUMN_TIME_STEP];
}

static size_t narrowest(enum sample_column_name name)
{
    return name == SAMPLE_COLUMN_TIME_STEP ? NARROWEST_TIME_STEP : 0;
}

static void put_column(struct buffer *out, const struct rows *rows, enum sample_column_name name)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    array_each (row, &rows->list) {
        least = MIN(least, row->cells[name]);
        most = MAX(most, row->cells[name]);
    }
    size_t width = narrowest(name);
    while (width < sizeof(uint64_t) && ((uint64_t)most - (uint64_t)least) >> 8 * width)
        width++;
    codec_put_varint(out, (uint64_t)least);
    codec_put_varint(out, width);
    uint8_t *cells = buffer_reserve(out, rows->list.count * width + sizeof(uint64_t));
    for (size_t i = 0; width && i < rows->list.count; i++) {
        uint64_t cell = (uint64_t)rows->list.items[i].cells[name] - (uint64_t)least;
        memcpy(cells + i * width, &cell, sizeof cell);
    }
    out->size += rows->list.count * width;
}

bool sample_table_pack(struct buffer *out, struct bytes records)
{
    struct rows rows = {0};
    struct buffer table = {0}, others = {0};
    split(records, &rows, &others);
    bool pays = rows.list.count >= FEWEST_SAMPLES;
    if (pays) {
        codec_put_varint(&table, rows.list.count);
        codec_put_varint(&table, turn_times_into_steps(&rows));
        for (enum sample_column_name name = 0; name < SAMPLE_COLUMN_COUNT; name++)
            put_column(&table, &rows, name);
        codec_encode(out, &(struct record){RECORD_SAMPLE_TABLE, .data = buffer_bytes(&table)});
        buffer_append(out, others.data, others.size);
    }
    array_free(&rows.list);
    buffer_free(&table);
    buffer_free(&others);
    return pays;
}

bool sample_table_open(struct sample_table *table, struct bytes data)
{
    uint64_t count, width;
    *table = (struct sample_table){0};
    if (!bytes_take_varint(&data, &count) || count > data.size ||
        !bytes_take_varint(&data, &table->time_ns))
        return false;
    for (enum sample_column_name name = 0; name < SAMPLE_COLUMN_COUNT; name++) {
        struct sample_column *column = &table->columns[name];
        struct bytes cells;
        if (!bytes_take_varint(&data, &column->base) || !bytes_take_varint(&data, &width) ||
            width < narrowest(name) || width > sizeof(uint64_t) ||
            !bytes_take(&data, count * width, &cells))
            return false;
        column->cells = cells.data;
        column->width = width;
        column->mask = width ? UINT64_MAX >> (64 - 8 * width) : 0;
    }
    table->count = count;
    return true;
}

static inline uint64_t read_cell(const struct sample_column *column, size_t row)
{
    uint64_t word;
    memcpy(&word, column->cells + row * column->width, sizeof word);
    return column->base + (word & column->mask);
}

void sample_table_take(struct sample_table *restrict table, struct record_sample *restrict samples,
                       size_t count)
{
    const struct sample_column *columns = table->columns;
    for (size_t i = 0; i < count; i++) {
        size_t row = table->taken++;
        table->time_ns += read_cell(&columns[SAMPLE_COLUMN_TIME_STEP], row);
        samples[i] =
            (struct record_sample){table->time_ns,
                                   (uint32_t)read_cell(&columns[SAMPLE_COLUMN_THREAD], row),
                                   (uint32_t)read_cell(&columns[SAMPLE_COLUMN_CPU], row),
                                   (uint32_t)read_cell(&columns[SAMPLE_COLUMN_STACK], row),
                                   (uint32_t)read_cell(&columns[SAMPLE_COLUMN_EVENT], row),
                                   read_cell(&columns[SAMPLE_COLUMN_WEIGHT], row)};
    }
}
