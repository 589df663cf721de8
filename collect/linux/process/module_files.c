#include "linux/process/module_files.h"

#include "base/units.h"
#include "files/target_file.h"
#include "symbols/elf/debug_frames.h"
#include "unwind/tables/unwind_table.h"

#include <unistd.h>

/* A build starts the same compiler again and again, and reading its symbols takes time. */
#define IDLE_LIMIT 48
#define IDLE_NS (10 * NS_PER_S)
/* A run that ends with its program ends within this, and all of its code can then be viewed. */
#define DELETED_IDLE_NS NS_PER_S
#define DELETION_CHECK_NS NS_PER_S
#define OPENED_IN_A_ROUND 4

/* A copy, since the modules may move while a second thread unwinds. */
struct debug_file_search {
    struct symbolizer_module description;
    const struct strings *folders;
};

static int open_debug_file(void *context)
{
    const struct debug_file_search *search = context;
    return debug_frames_open(&search->description, search->folders);
}

void module_files_open(struct modules *modules, uint32_t id, int fd, int root_fd)
{
    struct mapped_module *module = &modules->by_id.items[id];
    struct symbolizer_module *description = &module->description;
    /* It had to do without its file, and the symbolizer knows it as that. */
    if (module->is_introduced) {
        symbolizer_close_module(recorder_symbolizer(modules->recorder), id);
        module->is_introduced = false;
        module->needs_renaming = true;
    }
    description->fd = fd;
    description->root_fd = root_fd;
    module->table = fd < 0 ? NULL : unwind_table_create(fd);
    if (module->table) {
        module->table->open_debug_file = open_debug_file;
        struct debug_file_search search = {
            *description, symbolizer_folders(recorder_symbolizer(modules->recorder))};
        module->table->context = memory_copy(&search, sizeof search);
        module->table->uses_cache = true;
    }
    module->is_closed = module->is_deleted = false;
    module->idle_since_ns = 0;
    bool holds_files = fd >= 0 || description->kind == MODULE_ANONYMOUS;
    if (holds_files && strcmp(description->path, "[vdso]") != 0) {
        array_push(&modules->open, id);
        modules->opened_in_round++;
    }
    if (module->needs_renaming && fd >= 0) {
        module->needs_renaming = false;
        modules_introduce(modules, id);
        recorder_name_again(modules->recorder, id);
    }
}

void module_files_reopen(struct modules *modules, uint32_t id)
{
    const struct mapped_module *module = &modules->by_id.items[id];
    if (!module->is_closed || module->met_limit)
        return;
    int fd = mapped_file_open_again(module->description.path, module->identity);
    if (fd >= 0)
        module_files_open(modules, id, fd, -1);
}

void module_files_free(struct mapped_module *module)
{
    unwind_table_destroy(module->table);
    module->table = NULL;
    if (!module->is_introduced) {
        file_close(&module->description.fd);
        file_close(&module->description.root_fd);
    }
    module->description.fd = module->description.root_fd = -1;
    module->is_introduced = false;
}

/* It stays open while a frame of it awaits its name. */
static void try_to_close(struct modules *modules, struct mapped_module *module)
{
    const struct symbolizer_module *description = &module->description;
    if (module->is_introduced &&
        !recorder_close_module(modules->recorder, description->id,
                               !mapped_file_is_at(description->path, module->identity)))
        return;
    module_files_free(module);
    module->is_closed = true;
}

void module_files_mark(struct modules *modules, uint32_t id)
{
    modules->by_id.items[id].is_marked = true;
}

static int least_useful_first(const void *left, const void *right)
{
    const struct mapped_module *a = *(struct mapped_module *const *)left,
                               *b = *(struct mapped_module *const *)right;
    return a->is_deleted != b->is_deleted ? COMPARE(b->is_deleted, a->is_deleted)
                                          : COMPARE(a->idle_since_ns, b->idle_since_ns);
}

/* Anonymous memory counts as deleted: it goes with its process. */
static bool is_deleted(const struct mapped_module *module)
{
    struct stat status;
    return module->description.fd < 0 ||
           (fstat(module->description.fd, &status) == 0 && !status.st_nlink);
}

static bool is_short_of_descriptors(const struct modules *modules)
{
    array_each (id, &modules->open) {
        int fd = modules->by_id.items[*id].description.fd;
        if (fd >= 0)
            return file_descriptors_left(fd) < FILES_SPARED_BY_IDLE;
    }
    return false;
}

static void forget_closed(struct modules *modules)
{
    size_t kept = 0;
    array_each (id, &modules->open)
        if (!modules->by_id.items[*id].is_closed)
            modules->open.items[kept++] = *id;
    modules->open.count = kept;
}

void module_files_close_idle(struct modules *modules, uint64_t now_ns)
{
    bool checks_deletion = now_ns >= modules->next_deletion_check_ns;
    if (checks_deletion)
        modules->next_deletion_check_ns = now_ns + DELETION_CHECK_NS;
    ARRAY(struct mapped_module *) idle = {0};
    size_t saved_count = 0;
    array_each (id, &modules->open) {
        struct mapped_module *module = &modules->by_id.items[*id];
        if (checks_deletion || !module->is_marked)
            module->is_deleted = is_deleted(module);
        if (module->is_marked) {
            module->idle_since_ns = 0;
        } else {
            module->idle_since_ns = module->idle_since_ns ? module->idle_since_ns : now_ns;
            saved_count += !module->is_deleted;
            array_push(&idle, module);
        }
        module->is_marked = false;
    }
    array_sort(&idle, least_useful_first);
    size_t allowed = idle.count && is_short_of_descriptors(modules) ? saved_count / 2 : IDLE_LIMIT;
    for (size_t i = 0; i < idle.count; i++) {
        struct mapped_module *module = idle.items[i];
        if (idle.count - i > allowed ||
            now_ns - module->idle_since_ns >= (module->is_deleted ? DELETED_IDLE_NS : IDLE_NS))
            try_to_close(modules, module);
    }
    array_free(&idle);
    forget_closed(modules);
    modules->opened_in_round = 0;
}

bool module_files_are_piling_up(const struct modules *modules)
{
    return modules->opened_in_round >= OPENED_IN_A_ROUND;
}
