#include "perf_data/input.h"

#include "base/os.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RELEASE_STEP ((size_t)32 << 20)

static void let_pass(int number)
{
    (void)number;
}

static bool copy_all(FILE *from, struct bytes start, FILE *to)
{
    /* Ctrl-C is how `perf record -o - | ...` is ended, and that must not end us too. A second one
     * does. */
    struct sigaction once = {.sa_handler = let_pass, .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    struct sigaction before;
    sigaction(SIGINT, &once, &before);
    uint8_t block[65536];
    bool is_copied = fwrite(start.data, 1, start.size, to) == start.size;
    for (size_t size; is_copied && (size = fread(block, 1, sizeof block, from));)
        is_copied = fwrite(block, 1, size, to) == size;
    sigaction(SIGINT, &before, NULL);
    return is_copied && fflush(to) == 0;
}

static bool map(struct input *input, int fd, struct error *error)
{
    struct stat status;
    void *data = fstat(fd, &status) == 0
                     ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                     : MAP_FAILED;
    if (data == MAP_FAILED)
        return error_set(error, "it cannot be mapped into memory: %s", strerror(errno));
    *input = (struct input){{data, (size_t)status.st_size},
                            (uint64_t)status.st_mtim.tv_sec * NS_PER_S +
                                (uint64_t)status.st_mtim.tv_nsec,
                            status.st_uid};
    return true;
}

bool input_open(struct input *input, FILE *file, struct bytes start, struct error *error)
{
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode))
        return map(input, fileno(file), error);
    char *folder = os_temporary_folder();
    char *path = memory_format("%s/hotview-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    FILE *copy = fd >= 0 && unlink(path) == 0 ? fdopen(fd, "wb") : NULL;
    bool is_copied = copy && copy_all(file, start, copy);
    if (!is_copied) {
        error_fill(error, ERROR_GENERAL, "copying it to %s failed: %s", folder, strerror(errno));
        error_fill_remedy(error, "Set TMPDIR to a folder with room, or save it to a file first.");
    }
    free(folder);
    bool is_mapped = is_copied && map(input, fd, error);
    if (copy)
        fclose(copy);
    free(path);
    return is_mapped;
}

void input_release_before(struct input *input, const uint8_t *position)
{
    size_t offset = (size_t)(position - input->bytes.data);
    for (; offset > input->released_size + 2 * RELEASE_STEP; input->released_size += RELEASE_STEP)
        madvise((void *)(input->bytes.data + input->released_size), RELEASE_STEP, MADV_DONTNEED);
}

void input_close(struct input *input)
{
    if (input->bytes.data)
        munmap((void *)input->bytes.data, input->bytes.size);
}
