#include "symbols/kernel/running_symbols.h"

#include "base/text.h"
#include "files/cache.h"
#include "files/procfs.h"
#include "files/target_file.h"
#include "symbols/kernel/kernel_symbols.h"

#include <fcntl.h>
#include <unistd.h>

#define START_SIZE 2048

/* The boot, the modules and their addresses, and the list's start, which shows whether addresses
 * are hidden from us today. */
static bool describe_kernel(struct buffer *key)
{
    int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    bool is_known = procfs_read(key, "/proc/sys/kernel/random/boot_id") &&
                    file_read_at(fd, buffer_reserve(key, START_SIZE), START_SIZE, 0);
    key->size += is_known ? START_SIZE : 0;
    file_close(&fd);
    struct buffer modules = {0};
    procfs_read(&modules, "/proc/modules");
    char *rest = buffer_string(&modules);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        char name[64], size[24], address[24];
        if (sscanf(line, "%63s %23s %*s %*s %*s %23s", name, size, address) == 3)
            buffer_format(key, "%s %s %s\n", name, size, address);
    }
    buffer_free(&modules);
    return is_known;
}

enum symbols_age running_symbols_read(struct buffer *text, bool may_be_cached)
{
    struct buffer kernel = {0};
    bool uses_cache = may_be_cached && describe_kernel(&kernel);
    struct cache_key key = {"kernel", buffer_bytes(&kernel)};
    struct bytes cached = uses_cache ? cache_read(key) : (struct bytes){0};
    text->size = 0;
    buffer_append(text, cached.data, cached.size);
    cache_release(cached);
    enum symbols_age age = cached.size                           ? SYMBOLS_CACHED
                           : procfs_read(text, "/proc/kallsyms") ? SYMBOLS_FRESH
                                                                 : SYMBOLS_UNREAD;
    if (uses_cache && age == SYMBOLS_FRESH)
        cache_write(key, buffer_bytes(text));
    buffer_free(&kernel);
    return age;
}

bool running_symbols_are_lasting(const struct symbol_table *table, uint64_t address)
{
    const struct range *range = symbol_table_find(table, address);
    if (!range)
        return !table->symbols.count;
    const char *owner = kernel_symbols_owner(&table->symbols.items[range->value]);
    if (!*owner)
        return true;
    /* New code may lie right behind a module's last function. */
    const struct range *next = symbol_table_find(table, range->end);
    return next && strcmp(kernel_symbols_owner(&table->symbols.items[next->value]), owner) == 0 &&
           strcmp(owner, "[bpf]") != 0 && !text_starts_with(owner, "[__builtin__");
}
