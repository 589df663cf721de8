#include "unwind/tables/rule_cache.h"

#include "base/byte_reader.h"
#include "files/cache.h"

#include <sys/stat.h>

/* Fewer are worked out in less time than it takes to save them. */
#define FEWEST_NEW_PLACES 300

/* An entry has the number of rules, the rules, and these to its end. */
struct saved_place {
    uint64_t place;
    uint64_t rule;
};

/* A build id would also match a copy that was patched, or stripped of its unwind data. */
static bool identify(int fd, struct file_identity *identity)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !status.st_nlink)
        return false;
    *identity = file_identity_of(&status);
    return true;
}

static struct cache_key key_of(const struct unwind_table *table)
{
    return (struct cache_key){"rules", {(const uint8_t *)&table->identity, sizeof table->identity}};
}

void rule_cache_load(struct unwind_table *table)
{
    table->uses_cache = identify(table->fd, &table->identity);
    struct bytes contents = table->uses_cache ? cache_read(key_of(table)) : (struct bytes){0};
    struct bytes rest = contents;
    ARRAY(uint32_t) ids = {0};
    struct unwind_rule rule;
    for (uint64_t left = bytes_take_number(&rest, sizeof left);
         left && bytes_take_copy(&rest, &rule, sizeof rule); left--)
        array_push(&ids, unwind_table_keep_rule(table, &rule));
    id_map_reserve(&table->rule_of_place, rest.size / sizeof(struct saved_place));
    for (struct saved_place saved;
         bytes_take_copy(&rest, &saved, sizeof saved) && saved.rule < ids.count;)
        *id_map_slot(&table->rule_of_place, saved.place) = ids.items[saved.rule];
    array_free(&ids);
    cache_release(contents);
}

void rule_cache_save(const struct unwind_table *table)
{
    struct file_identity now;
    /* A separate debug file may be another one next time. */
    if (!table->uses_cache || table->new_kept_places < FEWEST_NEW_PLACES ||
        table->debug_frame.count || !identify(table->fd, &now) ||
        !file_is_same(now, table->identity))
        return;
    struct buffer contents = {0};
    buffer_append(&contents, &(uint64_t){table->rules.count}, sizeof(uint64_t));
    array_each (rule, &table->rules)
        buffer_append(&contents, *rule, sizeof **rule);
    uint64_t place;
    uint32_t id;
    for (size_t at = 0; (id = id_map_next(&table->rule_of_place, &at, &place));)
        if ((place % 4 == 0 || place == unwind_table_place(place >> 2, USE_CALLER)) &&
            table->rules.items[id - 1]->is_from_entry)
            buffer_append(&contents, &(struct saved_place){place, id - 1},
                          sizeof(struct saved_place));
    cache_write(key_of(table), buffer_bytes(&contents));
    buffer_free(&contents);
}
