#include "analyses/triggers/near_matches.h"

#include "symbols/elf/function_index.h"

static void search_file(struct near_matches *near, int fd)
{
    if (!near->is_cancelled && near->names.count < NEAR_MATCH_LIMIT)
        function_index_suggest(fd, near->function->name, NEAR_MATCH_LIMIT, &near->names);
}

static void *search_files(void *argument)
{
    struct near_matches *near = argument;
    array_each (fd, &near->fds) {
        search_file(near, *fd);
        file_close(fd);
    }
    near->is_done = true;
    return NULL;
}

/* The thread needs descriptors of its own, since a module's may be closed at any time. */
static void begin(struct near_matches *near)
{
    const struct modules *modules = near->modules;
    for (; near->taken_modules < modules->by_id.count; near->taken_modules++) {
        const struct mapped_module *module = &modules->by_id.items[near->taken_modules];
        if (!module->table || module->description.fd < 0)
            continue;
        if (file_descriptors_left(module->description.fd) < FILES_SPARED_BY_IDLE)
            break;
        array_push(&near->fds, file_copy_descriptor(module->description.fd));
    }
    near->has_thread =
        near->fds.count && os_start_thread(&near->thread, "near-matches", search_files, near);
    if (!near->has_thread)
        search_files(near);
}

static void join(struct near_matches *near)
{
    if (near->has_thread)
        pthread_join(near->thread, NULL);
    near->has_thread = false;
}

bool near_matches_are_ready(struct near_matches *near)
{
    if (named_function_match_count(near->function))
        return true;
    if (!near->has_thread && !near->is_done)
        begin(near);
    return near->is_done;
}

void near_matches_complete(struct near_matches *near)
{
    const struct modules *modules = near->modules;
    if (named_function_match_count(near->function))
        return;
    join(near);
    for (; near->taken_modules < modules->by_id.count; near->taken_modules++) {
        const struct mapped_module *module = &modules->by_id.items[near->taken_modules];
        if (module->table)
            search_file(near, module->description.fd);
    }
}

void near_matches_explain_absence(const struct near_matches *near,
                                  const struct source_frames *sources, const char *when,
                                  struct error *error)
{
    if (!named_function_is_unambiguous(near->function, error))
        return;
    struct strings names = {0};
    language_function_suggest(sources, near->function->name, NEAR_MATCH_LIMIT, &names);
    for (size_t i = 0; i < near->names.count && names.count < NEAR_MATCH_LIMIT; i++)
        strings_add_once(&names, near->names.items[i]);
    named_function_explain_absence(near->function, &names, sources->by_function.count, when, error);
    strings_free(&names);
}

void near_matches_free(struct near_matches *near)
{
    near->is_cancelled = true;
    join(near);
    array_free(&near->fds);
    strings_free(&near->names);
}
