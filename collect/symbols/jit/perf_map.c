#include "symbols/jit/perf_map.h"

#include "base/units.h"
#include "files/target_file.h"
#include "symbols/jit/jit_process.h"

#include <errno.h>

#define MAP_SIZE_LIMIT (1024 * 1024 * 1024)
#define READ_SIZE (1024 * 1024)
#define TAIL_SIZE 256
/* File times are coarse, and the clock may have been corrected. */
#define CLOCK_SLACK_NS (2 * NS_PER_S)

static void open_map(struct perf_map *map, const struct symbolizer_module *module)
{
    if (module->is_replayed && *module->problem) {
        error_fill(&map->refusal, ERROR_GENERAL, "%s", module->problem);
        return;
    }
    struct buffer path = {0};
    map->refusal = (struct error){0};
    int fd = jit_process_open_map(module, &path, &map->refusal);
    if (fd < 0 ? file_is_limit(errno)
               : map->fd < 0 && file_descriptors_left(fd) < FILES_SPARED_BY_NAMES) {
        error_fill(&map->refusal, ERROR_GENERAL, "%s was not read: " FILES_RAN_OUT,
                   buffer_string(&path));
        error_fill_remedy(&map->refusal, FILES_REMEDY);
    } else if (fd >= 0 &&
               file_version_of(fd).modified_unix_ns + CLOCK_SLACK_NS < map->oldest_unix_ns) {
        error_fill(&map->refusal, ERROR_GENERAL, "%s was not read: an earlier process left it",
                   buffer_string(&path));
    } else if (fd >= 0) {
        file_close(&map->fd);
        map->fd = fd;
        fd = -1;
    }
    file_close(&fd);
    buffer_free(&path);
}

static bool has_same_tail(const struct perf_map *map)
{
    uint8_t now[TAIL_SIZE];
    size_t size = map->tail.size;
    return !size || (file_read_at(map->fd, now, size, map->offset - size) &&
                     memcmp(now, map->tail.data, size) == 0);
}

void perf_map_read(struct perf_map *map, const struct symbolizer_module *module, bool reopen,
                   bool is_last, struct jit_code *code)
{
    if (map->fd < 0 || reopen || is_last)
        open_map(map, module);
    if (map->fd < 0)
        return;
    if (!has_same_tail(map))
        map->offset = map->tail.size = 0;
    uint64_t size = file_version_of(map->fd).size;
    if (size > MAP_SIZE_LIMIT)
        error_fill(&map->refusal, ERROR_GENERAL, "only the first %s of its perf map were read",
                   units_size(MAP_SIZE_LIMIT).text);
    struct buffer text = {0};
    while (map->offset < MIN(size, MAP_SIZE_LIMIT)) {
        size_t wanted = MIN(size - map->offset, READ_SIZE);
        size_t length =
            file_read_at(map->fd, buffer_reserve(&text, wanted + 1), wanted, map->offset) ? wanted
                                                                                          : 0;
        text.data[length] = '\n';
        bool ends_line = is_last && length < READ_SIZE;
        size_t used = jit_code_read_map(code, (struct bytes){text.data, length + ends_line});
        used = MIN(used, length);
        if (!used && length < READ_SIZE)
            break;
        used = used ? used : READ_SIZE;
        map->offset += used;
        map->tail.size = 0;
        buffer_append(&map->tail, text.data + used - MIN(used, TAIL_SIZE), MIN(used, TAIL_SIZE));
    }
    buffer_free(&text);
}

void perf_map_free(struct perf_map *map)
{
    file_close(&map->fd);
    buffer_free(&map->tail);
}
