#include "profile/queries/holdups.h"

#include "profile/filter/selected.h"
#include "profile/queries/wait_stacks.h"
#include "profile/store/runtimes.h"

struct entry {
    struct holdup key;
    uint32_t thread;
};

static int compare_keys(const struct holdup *a, const struct holdup *b)
{
    uint64_t a_functions = id_map_pair(a->function, a->holder_function);
    uint64_t b_functions = id_map_pair(b->function, b->holder_function);
    if (a->object != b->object)
        return strcmp(a->object, b->object);
    return a->reason != b->reason ? COMPARE(a->reason, b->reason)
                                  : COMPARE(a_functions, b_functions);
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    int order = compare_keys(&a->key, &b->key);
    return order ? order : COMPARE(a->thread, b->thread);
}

static int compare_rows(const void *first, const void *second)
{
    const struct holdup *a = first, *b = second;
    return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns) : compare_keys(a, b);
}

void holdups_build(struct holdups *holdups, const struct selection *selection, uint32_t reasons)
{
    const struct profile *profile = selection->profile;
    holdups->rows.count = 0;
    if (!profile->waits.count)
        return;
    struct wait_label *labels = wait_stacks_label(selection);
    ARRAY(struct entry) entries = {0};
    for (uint32_t id = 1; id < profile->wait_sites.count; id++) {
        const struct wait_site *site = &profile->wait_sites.items[id];
        struct tally tally = selection->wait_sites.of.items[id];
        if (tally.weight && selection->passing_stacks.of.items[site->stack] &&
            reasons >> labels[id].reason & 1)
            array_push(&entries, (struct entry){{site->object, labels[id].reason,
                                                 labels[id].function, labels[id].holder_function,
                                                 tally.weight, tally.count, 1, id},
                                                site->thread});
    }
    array_sort(&entries, compare_entries);
    uint64_t heaviest_ns = 0;
    array_each (entry, &entries) {
        if (entry == entries.items || compare_keys(&entry[-1].key, &entry->key)) {
            array_push(&holdups->rows, entry->key);
            heaviest_ns = entry->key.wait_ns;
            continue;
        }
        struct holdup *row = array_last(&holdups->rows);
        row->wait_ns += entry->key.wait_ns;
        row->count += entry->key.count;
        row->thread_count += entry->thread != entry[-1].thread;
        row->site = entry->key.wait_ns > heaviest_ns ? entry->key.site : row->site;
        heaviest_ns = MAX(heaviest_ns, entry->key.wait_ns);
    }
    /* A wait is counted under its first holder, but goes on under others. */
    array_each (row, &holdups->rows)
        row->count = MAX(row->count, row->thread_count);
    array_sort(&holdups->rows, compare_rows);
    array_free(&entries);
    free(labels);
}

const char *holdup_lock_name(const struct profile *profile, const struct holdup *holdup)
{
    if (holdup->reason == WAIT_GIL)
        return runtimes_lock_name(profile);
    return *holdup->object ? holdup->object : "[unnamed]";
}
