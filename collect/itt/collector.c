/* The library that Intel's ittnotify loads into a launched program on its first ITT call. It passes
 * the calls on as hotview.h's. It is built on its own, and the engine carries a copy. */
#include "include/hotview.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdint.h>

/* Each costs the program some microseconds, and a place in the result. */
#define TASK_LIMIT 100000

/* The layouts are Intel's. Its macros skip every call on a domain whose flags are 0. */
struct domain {
    volatile int flags;
    const char *name;
    void *unused_name;
    int extra;
    void *extra_pointer;
    struct domain *next;
};

struct string_handle {
    const char *text;
    void *unused_text;
    int extra;
    void *extra_pointer;
    struct string_handle *next;
};

struct id {
    uint64_t words[3];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct domain *domains;
static void *handles; /* A tree, as a program may name each task anew. */
static atomic_uint task_count;
static atomic_bool is_detached;
/* Of this thread's open tasks, how many were not passed on. They are the innermost. */
static _Thread_local unsigned skipped_depth;

/* The loader binds functions by name only if this one is there. */
const char *__itt_api_version(void)
{
    return "hotview";
}

void __itt_pause(void)
{
    if (!is_detached)
        hotview_pause();
}

void __itt_resume(void)
{
    if (!is_detached)
        hotview_resume();
}

/* Collection is over for good, but the program must run to its end. */
void __itt_detach(void)
{
    if (!atomic_exchange(&is_detached, 1))
        hotview_pause();
}

struct domain *__itt_domain_create(const char *name)
{
    pthread_mutex_lock(&lock);
    struct domain *domain = domains;
    while (name && domain && strcmp(domain->name, name) != 0)
        domain = domain->next;
    if (name && !domain && (domain = malloc(sizeof *domain))) {
        *domain = (struct domain){.flags = 1, .name = strdup(name), .next = domains};
        domains = domain;
    }
    pthread_mutex_unlock(&lock);
    return name ? domain : NULL;
}

static int by_text(const void *left, const void *right)
{
    const struct string_handle *a = left, *b = right;
    return strcmp(a->text, b->text);
}

struct string_handle *__itt_string_handle_create(const char *text)
{
    if (!text)
        return NULL;
    pthread_mutex_lock(&lock);
    struct string_handle **found = tfind(&(struct string_handle){text}, &handles, by_text);
    size_t size = strlen(text) + 1;
    struct string_handle *handle = found ? *found : malloc(sizeof *handle + size);
    if (handle && !found) {
        *handle = (struct string_handle){memcpy(handle + 1, text, size)};
        tsearch(handle, &handles, by_text);
    }
    pthread_mutex_unlock(&lock);
    return handle;
}

void __itt_task_begin(const struct domain *domain, struct id task, struct id parent,
                      const struct string_handle *name)
{
    (void)task, (void)parent;
    unsigned number = task_count <= TASK_LIMIT ? task_count++ : TASK_LIMIT + 1;
    if (number == TASK_LIMIT)
        hotview_send_("overflow", "", 0);
    if (number < TASK_LIMIT && !is_detached)
        hotview_begin(name ? name->text : domain->name);
    else
        skipped_depth++;
}

void __itt_task_end(const struct domain *domain)
{
    (void)domain;
    if (skipped_depth)
        skipped_depth--;
    else if (!is_detached)
        hotview_end();
}
