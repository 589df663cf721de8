#include "files/cache.h"

#include "base/array.h"
#include "base/os.h"
#include "files/target_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define TOTAL_LIMIT ((uint64_t)256 << 20)
/* A disk that is nearly full is needed for other things. */
#define SPARED_ROOM ((uint64_t)1 << 30)

static bool is_own(const char *path, mode_t forbidden)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & forbidden);
}

/* NULL if there is none. Under sudo, HOME may still be that of a user whom root's folders would
 * hinder. The caller frees it. */
static char *find_folder(bool creates)
{
    const char *named = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    bool is_named = named && *named;
    const char *base = is_named ? named : home;
    if (!base || *base != '/' || !is_own(base, 0))
        return NULL;
    char *folder = memory_format("%s%s/hotview/derived/", base, is_named ? "" : "/.cache");
    if (creates)
        os_make_folders(folder);
    if (is_own(folder, S_IRWXG | S_IRWXO))
        return folder;
    free(folder);
    return NULL;
}

static uint64_t own_build(void)
{
    struct stat status = {0};
    stat("/proc/self/exe", &status);
    return (uint64_t)status.st_size << 32 ^ (uint64_t)status.st_mtim.tv_sec;
}

static char *path_of(const char *folder, struct cache_key key)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(key.key.data, key.key.size, own_build());
    return memory_format("%s%s-%016" PRIx64 "%016" PRIx64, folder, key.kind, hash.high64,
                         hash.low64);
}

/* A file ends with a checksum of the rest. Its time is that of its latest use. It is only ever
 * replaced, so a mapping of it stays whole. */
static struct bytes map_entry(int fd)
{
    struct stat status;
    uint64_t checksum;
    if (fstat(fd, &status) != 0 || status.st_uid != geteuid() ||
        (uint64_t)status.st_size - sizeof checksum - 1 >= CACHE_ENTRY_LIMIT)
        return (struct bytes){0};
    struct bytes contents = {mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0),
                             (size_t)status.st_size - sizeof checksum};
    if (contents.data == MAP_FAILED)
        return (struct bytes){0};
    memcpy(&checksum, contents.data + contents.size, sizeof checksum);
    futimens(fd, NULL);
    if (checksum == XXH3_64bits(contents.data, contents.size))
        return contents;
    cache_release(contents);
    return (struct bytes){0};
}

struct bytes cache_read(struct cache_key key)
{
    char *folder = find_folder(false);
    char *path = folder ? path_of(folder, key) : NULL;
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    struct bytes contents = fd >= 0 ? map_entry(fd) : (struct bytes){0};
    file_close(&fd);
    free(path);
    free(folder);
    return contents;
}

void cache_release(struct bytes contents)
{
    if (contents.size)
        munmap((void *)contents.data, contents.size + sizeof(uint64_t));
}

struct entry {
    char *path;
    struct os_file_status status;
};

static int latest_first(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return COMPARE(b->status.modified_unix_ns, a->status.modified_unix_ns);
}

static void make_room(const char *folder, uint64_t needed)
{
    struct strings names = {0};
    ARRAY(struct entry) entries = {0};
    os_list_folder(folder, &names);
    array_each (name, &names) {
        array_push(&entries, (struct entry){memory_format("%s%s", folder, *name)});
        os_file_status(array_last(&entries)->path, &array_last(&entries)->status);
    }
    array_sort(&entries, latest_first);
    array_each (entry, &entries) {
        needed += entry->status.size;
        if (needed > TOTAL_LIMIT)
            unlink(entry->path);
        free(entry->path);
    }
    array_free(&entries);
    strings_free(&names);
}

static bool may_write(const char *folder, uint64_t size)
{
    struct statvfs disk;
    struct rlimit limit;
    return statvfs(folder, &disk) == 0 && (uint64_t)disk.f_bavail * disk.f_frsize > SPARED_ROOM &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && size < limit.rlim_cur;
}

void cache_write(struct cache_key key, struct bytes contents)
{
    char *folder = contents.size <= CACHE_ENTRY_LIMIT ? find_folder(true) : NULL;
    uint64_t checksum = folder ? XXH3_64bits(contents.data, contents.size) : 0;
    if (folder && may_write(folder, contents.size + sizeof checksum)) {
        make_room(folder, contents.size + sizeof checksum);
        char *path = path_of(folder, key), *new_path = memory_format("%s.XXXXXX", path);
        int fd = mkostemp(new_path, O_CLOEXEC);
        if (fd >= 0 && (write(fd, contents.data, contents.size) != (ssize_t)contents.size ||
                        write(fd, &checksum, sizeof checksum) != sizeof checksum ||
                        rename(new_path, path) != 0))
            unlink(new_path);
        file_close(&fd);
        free(new_path);
        free(path);
    }
    free(folder);
}
