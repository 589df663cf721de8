#include "linux/perf_data/kernel.h"

#include "base/text.h"
#include "files/target_file.h"
#include "linux/perf_data/files.h"
#include "symbols/kernel/image_search.h"
#include "symbols/kernel/running_symbols.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

/* A module's code starts on a page, and no kernel has smaller ones. */
#define PAGE_MASK (~(uint64_t)4095)
#define ENTRY_TRAMPOLINE "__entry_SYSCALL_64_trampoline"

static const char archive_remedy[] = "Read it on the machine that recorded it, run perf archive "
                                     "there and unpack that into ~/.debug, or name the folder of "
                                     "the kernel's debug package with --symbol-dir.";

/* Mappings */

static void add_part(struct recorded_kernel *kernel, struct kernel_part part, uint64_t end)
{
    address_space_map(&kernel->space,
                      &(struct mapping){part.start, end > part.start ? end : UINT64_MAX, part.start,
                                        (uint32_t)kernel->parts.count});
    array_push(&kernel->parts, part);
}

/* Linux 4.15 to 4.19 map the image's entry code once more for each CPU. */
static void add_alias(struct recorded_kernel *kernel, const struct procfs_mapping *mapped)
{
    const struct mapping *image = address_space_find(&kernel->space, kernel->landmark_address);
    if (image && mapped->end > mapped->start)
        address_space_map(&kernel->space, &(struct mapping){mapped->start, mapped->end,
                                                            mapped->start, image->module});
}

void kernel_map(struct recorded_kernel *kernel, uint32_t type, const struct perf_record *record)
{
    const struct procfs_mapping *mapped = &record->mapping;
    const char *path = mapped->path;
    if (type == PERF_RECORD_KSYMBOL) {
        if (mapped->is_executable && mapped->end > mapped->start && mapped->start)
            add_part(kernel,
                     (struct kernel_part){PART_GENERATED, memory_copy_string(path),
                                          memory_copy_string(""), .start = mapped->start},
                     mapped->end);
    } else if (text_starts_with(path, RECORDED_KERNEL_NAME)) {
        memory_replace_string(&kernel->landmark, path + strlen(RECORDED_KERNEL_NAME));
        kernel->landmark_address = mapped->file_offset;
        kernel->build_id = record->build_id.size
                               ? build_id_from_bytes(record->build_id)
                               : recording_build_id(kernel->recording, RECORDED_KERNEL_NAME);
        add_part(kernel,
                 (struct kernel_part){PART_IMAGE, memory_copy_string("[kernel]"),
                                      memory_copy_string(""), kernel->build_id, mapped->start},
                 mapped->end);
    } else if (strcmp(path, ENTRY_TRAMPOLINE) == 0) {
        add_alias(kernel, mapped);
    } else if (mapped->start) {
        add_part(kernel,
                 (struct kernel_part){
                     PART_MODULE, image_search_owner(path), memory_copy_string(path),
                     recording_mapped_build_id(kernel->recording, record), mapped->start},
                 mapped->end);
    }
}

/* Symbols */

static bool is_running_build(const struct build_id *recorded, const char *owner)
{
    struct build_id running = image_search_running_build(owner);
    return recording_same_build(recorded, &running);
}

/* The landmark's address in the symbols. 0 if it is absent, or hidden from us. */
static uint64_t find_landmark(struct recorded_kernel *kernel)
{
    const char *text = buffer_string(&kernel->symbols);
    char *wanted = memory_format(" %s\n", kernel->landmark);
    const char *line = strstr(text, wanted);
    free(wanted);
    while (line && line > text && line[-1] != '\n')
        line--;
    return line ? strtoull(line, NULL, 16) : 0;
}

static void search_symbols(struct recorded_kernel *kernel)
{
    kernel->has_searched = true;
    if (!kernel->landmark_address) {
        kernel->problem = "perf was not allowed to see where the kernel's code lay";
        kernel->remedy = "Record as root, after: sudo sysctl kernel.kptr_restrict=1";
        return;
    }
    bool has_id = *kernel->build_id.text;
    bool may_be_running =
        has_id ? is_running_build(&kernel->build_id, "") : !kernel->recording->is_from_other_host;
    uint64_t listed =
        may_be_running && running_symbols_read(&kernel->symbols, true) ? find_landmark(kernel) : 0;
    kernel->is_running = listed;
    int cached = listed ? -1 : files_open_cached(&kernel->build_id, "kallsyms");
    if (cached >= 0 && procfs_read(&kernel->symbols, "/proc/self/fd/%d", cached))
        listed = find_landmark(kernel);
    file_close(&cached);
    kernel->image_shift = listed - kernel->landmark_address;
    kernel->remedy = archive_remedy;
    if (!has_id && (!kernel->recording->is_from_this_system || (listed && kernel->image_shift))) {
        kernel->problem = "no build id was recorded, and the running kernel may be another one";
    } else if (!listed && may_be_running) {
        kernel->problem = "/proc/kallsyms hides the addresses of kernel functions";
        kernel->remedy = "Read it as root, after: sudo sysctl kernel.kptr_restrict=1";
    } else if (!listed) {
        kernel->problem =
            "the recorded kernel is not the running one, and ~/.debug lacks its symbols";
    }
}

/* Appends the lines that end with the owner, or with NULL those that have none. Returns the lowest
 * address of code among them. */
static uint64_t select_lines(const char *text, const char *owner, struct buffer *out)
{
    uint64_t lowest = UINT64_MAX;
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        const char *tab = memchr(text, '\t', (size_t)(end - text));
        if (owner ? !tab || !text_starts_with(tab + 1, owner) : tab != NULL)
            continue;
        buffer_append(out, text, (size_t)(end + 1 - text));
        char *after;
        uint64_t address = strtoull(text, &after, 16);
        if (text_starts_with(after, " t ") || text_starts_with(after, " T "))
            lowest = MIN(lowest, address);
    }
    return lowest;
}

/* The part's own symbols. Returns why there are none, or NULL. */
static const char *list_symbols(struct recorded_kernel *kernel, struct kernel_part *part,
                                struct buffer *out)
{
    if (part->kind == PART_GENERATED) {
        buffer_format(out, "%" PRIx64 " T %s\n", part->start, part->name);
        return NULL;
    }
    if (!kernel->has_searched)
        search_symbols(kernel);
    if (kernel->problem)
        return kernel->problem;
    bool is_image = part->kind == PART_IMAGE;
    uint64_t lowest =
        select_lines(buffer_string(&kernel->symbols), is_image ? NULL : part->name, out);
    uint64_t shift = is_image ? kernel->image_shift : (lowest & PAGE_MASK) - part->start;
    /* A module can be rebuilt and loaded again under the same kernel. */
    bool is_same = is_image || (*part->name == '[' && kernel->is_running && *part->build_id.text
                                    ? is_running_build(&part->build_id, part->name)
                                    : !shift);
    if (lowest == UINT64_MAX || !is_same)
        return "the recorded build of this kernel module is not loaded here";
    part->shift = shift;
    return NULL;
}

static void add_module(struct recorded_kernel *kernel, struct kernel_part *part)
{
    struct buffer symbols = {0};
    const char *problem = list_symbols(kernel, part, &symbols);
    int fd = problem ? -1 : memfd_create("hotview-symbols", MFD_CLOEXEC);
    if (!problem && write(fd, symbols.data, symbols.size) != (ssize_t)symbols.size) {
        problem = "there was no memory or descriptor for its symbols";
        file_close(&fd);
    }
    buffer_free(&symbols);
    struct kernel_origin origin = {.address = part->kind == PART_IMAGE ? kernel->landmark_address
                                                                       : part->start};
    snprintf(origin.release, sizeof origin.release, "%s", kernel->recording->release);
    if (part->kind == PART_IMAGE)
        snprintf(origin.landmark, sizeof origin.landmark, "%s", kernel->landmark);
    part->module = modules_add(kernel->modules, (struct symbolizer_module){
                                                    .kind = MODULE_KERNEL,
                                                    .name = part->name,
                                                    .path = part->path,
                                                    .fd = fd,
                                                    .root_fd = -1,
                                                    .problem = problem,
                                                    .is_replayed = true,
                                                    .remedy = kernel->remedy,
                                                    .build_id = part->build_id,
                                                    .uid = kernel->recording->input.owner_uid,
                                                    .origin = origin,
                                                });
}

struct frame_key kernel_frame_key(struct recorded_kernel *kernel, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&kernel->space, address);
    if (!mapping) {
        kernel->was_missed = true;
        return (struct frame_key){0};
    }
    struct kernel_part *part = &kernel->parts.items[mapping->module];
    if (!part->module)
        add_module(kernel, part);
    return (struct frame_key){part->module, address + part->shift};
}

void kernel_free(struct recorded_kernel *kernel)
{
    array_each (part, &kernel->parts) {
        free(part->name);
        free(part->path);
    }
    array_free(&kernel->parts);
    address_space_free(&kernel->space);
    free(kernel->landmark);
    buffer_free(&kernel->symbols);
}
