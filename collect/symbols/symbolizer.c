#include "symbols/symbolizer.h"

#include "base/os.h"
#include "base/os_threads.h"
#include "base/queue.h"
#include "symbols/module.h"

#include <errno.h>

#define IDLE_MS 60000

enum request_kind {
    REQUEST_MODULE,
    REQUEST_CLOSE,
    REQUEST_JITDUMP,
    REQUEST_FUNCTION,
    REQUEST_FRAME,
    REQUEST_CALL,
    REQUEST_CODE,
    REQUEST_LINES_READ,
    REQUEST_FINISH,
    REQUEST_CANCEL,
};

struct request {
    enum request_kind kind;
    union {
        struct named_module *module;
        uint32_t closed_module;
        struct {
            uint32_t module;
            int fd;
        } jitdump;
        struct {
            uint32_t module;
            uint32_t line;
            char *name;
        } function;
        struct record_frame frame;
        struct line_job *job;
    };
    uint64_t sampled_after_ns; /* For a frame. */
    uint64_t caller_offset;    /* For a call. */
};

struct symbolizer {
    pthread_t thread;
    struct queue *requests;
    struct queue *records;
    struct queue *reuses;
    atomic_bool is_finished;
    atomic_bool is_closing;
    void (*wake)(void *context);
    void *context;

    /* The collector thread's. */
    struct buffer unsent;
    /* Its last two takes. It reads its samples between them, so those to come follow the first. */
    uint64_t taken_ns[2];
    struct address_reuse_total reuse_total;

    /* The rest is the symbolizer thread's. */
    struct naming naming;
    ARRAY(struct named_module *) modules;
    ARRAY(struct named_module *) module_by_id; /* NULL for one that is closed. */
    ARRAY(struct record_frame) frames;         /* By id. */
    bool is_finishing;
    char *shown_progress;
};

static void flush(struct symbolizer *symbolizer)
{
    struct naming *naming = &symbolizer->naming;
    queue_put(symbolizer->records, naming->catalog.records.data, naming->catalog.records.size);
    queue_put(symbolizer->reuses, naming->reuses.items,
              naming->reuses.count * sizeof(struct address_reuse));
    naming->catalog.records.size = naming->reuses.count = 0;
}

static struct named_module *find_module(const struct symbolizer *symbolizer, uint32_t id)
{
    return id < symbolizer->module_by_id.count ? symbolizer->module_by_id.items[id] : NULL;
}

static void name_new_frames(struct symbolizer *symbolizer, struct named_module *module)
{
    size_t first = module->named_count;
    if (first == module->frames.count || symbolizer->is_closing)
        return;
    module->named_count = module->frames.count;
    module->operations->name_frames(module, first);
    flush(symbolizer);
}

/* The kernel's symbols take longest to read, so they come last. */
static void name_all_new_frames(struct symbolizer *symbolizer)
{
    array_each (module, &symbolizer->modules)
        if ((*module)->given.kind != MODULE_KERNEL)
            name_new_frames(symbolizer, *module);
    array_each (module, &symbolizer->modules)
        name_new_frames(symbolizer, *module);
}

static void on_module(struct symbolizer *symbolizer, const struct request *request)
{
    array_push(&symbolizer->modules, request->module);
    array_extend(&symbolizer->module_by_id, request->module->given.id + (size_t)1);
    symbolizer->module_by_id.items[request->module->given.id] = request->module;
}

static void on_close(struct symbolizer *symbolizer, const struct request *request)
{
    struct named_module *module = find_module(symbolizer, request->closed_module);
    if (!module || symbolizer->is_closing)
        return;
    name_new_frames(symbolizer, module);
    if (module->operations->poll)
        module->operations->poll(module, true);
    module->is_closed = true;
    symbolizer->module_by_id.items[request->closed_module] = NULL;
}

static void on_jitdump(struct symbolizer *symbolizer, const struct request *request)
{
    struct named_module *module = find_module(symbolizer, request->jitdump.module);
    int fd = request->jitdump.fd;
    if (module && module->operations->add_dump)
        module->operations->add_dump(module, fd);
    else
        file_close(&fd);
}

static void on_function(struct symbolizer *symbolizer, const struct request *request)
{
    struct named_module *module = find_module(symbolizer, request->function.module);
    module->operations->add_function(module, request->function.name, request->function.line);
    free(request->function.name);
}

static void on_frame(struct symbolizer *symbolizer, const struct request *request)
{
    struct named_module *module = find_module(symbolizer, request->frame.module);
    if (!module)
        return;
    if (module->frames.count == module->named_count)
        module->sampled_after_ns = request->sampled_after_ns;
    array_push(&module->frames, request->frame);
    array_extend(&symbolizer->frames, request->frame.id + (size_t)1);
    symbolizer->frames.items[request->frame.id] = request->frame;
}

static void on_call(struct symbolizer *symbolizer, const struct request *request)
{
    struct named_module *module = find_module(symbolizer, request->frame.module);
    array_extend(&symbolizer->frames, request->frame.id + (size_t)1);
    symbolizer->frames.items[request->frame.id] = request->frame;
    if (module && module->operations->name_call && !symbolizer->is_closing)
        module->operations->name_call(module, request->frame, request->caller_offset);
}

static void on_code(struct symbolizer *symbolizer, const struct request *request)
{
    if (request->frame.id >= symbolizer->frames.count || symbolizer->is_closing)
        return;
    const struct record_frame *frame = &symbolizer->frames.items[request->frame.id];
    struct named_module *module = find_module(symbolizer, frame->module);
    if (module && module->operations->fetch_code) {
        name_new_frames(symbolizer, module);
        module->operations->fetch_code(module, frame->offset);
    }
}

static void on_lines_read(struct symbolizer *symbolizer, const struct request *request)
{
    array_each (module, &symbolizer->modules)
        if (symbolizer->is_closing || ((*module)->operations->take_lines &&
                                       (*module)->operations->take_lines(*module, request->job)))
            break;
    line_job_free(request->job);
}

static void on_finish(struct symbolizer *symbolizer, const struct request *request)
{
    (void)request;
    name_all_new_frames(symbolizer);
    array_each (module, &symbolizer->modules)
        if ((*module)->operations->poll && !symbolizer->is_closing)
            (*module)->operations->poll(*module, true);
    symbolizer->is_finishing = true;
}

static void on_cancel(struct symbolizer *symbolizer, const struct request *request)
{
    (void)request;
    name_all_new_frames(symbolizer);
    symbolizer->naming.downloads.is_allowed = false;
    array_each (module, &symbolizer->modules)
        if ((*module)->pending && !symbolizer->is_closing)
            (*module)->operations->cancel(*module);
}

static void (*const handlers[])(struct symbolizer *symbolizer, const struct request *request) = {
    [REQUEST_MODULE] = on_module,
    [REQUEST_JITDUMP] = on_jitdump,
    [REQUEST_FRAME] = on_frame,
    [REQUEST_CODE] = on_code,
    [REQUEST_LINES_READ] = on_lines_read,
    [REQUEST_FINISH] = on_finish,
    [REQUEST_CANCEL] = on_cancel,
    [REQUEST_CLOSE] = on_close,
    [REQUEST_CALL] = on_call,
    [REQUEST_FUNCTION] = on_function,
};

static uint32_t poll_modules(struct symbolizer *symbolizer)
{
    uint32_t wait_ms = IDLE_MS;
    array_each (module, &symbolizer->modules)
        if ((*module)->operations->poll && (!symbolizer->is_finishing || (*module)->pending)) {
            uint32_t next_ms = (*module)->operations->poll(*module, false);
            wait_ms = MIN(wait_ms, next_ms);
        }
    return wait_ms;
}

/* True while anything is outstanding. */
static bool report_progress(struct symbolizer *symbolizer)
{
    struct record_progress progress = {.activity = ""};
    array_each (module, &symbolizer->modules) {
        if ((*module)->pending && !progress.pending)
            progress.activity = (*module)->activity;
        progress.pending += (*module)->pending;
    }
    char *summary = memory_format("%zu %s", (size_t)progress.pending, progress.activity);
    if (strcmp(summary, symbolizer->shown_progress) != 0)
        catalog_emit(&symbolizer->naming.catalog,
                     &(struct record){RECORD_PROGRESS, .progress = progress});
    free(symbolizer->shown_progress);
    symbolizer->shown_progress = summary;
    return progress.pending;
}

static void handle_requests(struct symbolizer *symbolizer, struct buffer *taken)
{
    const struct request *requests = (const struct request *)taken->data;
    for (size_t i = 0; i < taken->size / sizeof *requests; i++)
        handlers[requests[i].kind](symbolizer, &requests[i]);
    taken->size = 0;
}

static void check_symbol_dirs(struct naming *naming)
{
    const struct strings *folders = &naming->search.folders;
    for (size_t i = 0; i < folders->count; i++) {
        struct error problem;
        struct os_file_status status;
        if (os_file_status(folders->items[i], &status))
            continue;
        error_fill(&problem, ERROR_GENERAL, "--symbol-dir %s: %s", folders->items[i],
                   strerror(errno));
        catalog_notice(&naming->catalog, problem.cause, &problem, true);
    }
}

static void free_module(struct named_module *module)
{
    module->operations->release(module);
    file_close(&module->given.fd);
    file_close(&module->given.root_fd);
    free((char *)module->given.name);
    free((char *)module->given.path);
    free((char *)module->given.problem);
    free((char *)module->given.process_name);
    free((char *)module->given.pdb_path);
    array_free(&module->frames);
    free(module);
}

static void free_closed_modules(struct symbolizer *symbolizer)
{
    size_t kept = 0;
    array_each (module, &symbolizer->modules) {
        if ((*module)->is_closed && !(*module)->pending)
            free_module(*module);
        else
            symbolizer->modules.items[kept++] = *module;
    }
    symbolizer->modules.count = kept;
}

static void *run(void *argument)
{
    struct symbolizer *symbolizer = argument;
    check_symbol_dirs(&symbolizer->naming);
    struct buffer taken = {0};
    for (uint32_t wait_ms = IDLE_MS; queue_take(symbolizer->requests, &taken, wait_ms);) {
        handle_requests(symbolizer, &taken);
        if (symbolizer->is_closing)
            break;
        name_all_new_frames(symbolizer);
        wait_ms = poll_modules(symbolizer);
        free_closed_modules(symbolizer);
        bool is_busy = report_progress(symbolizer);
        flush(symbolizer);
        if (symbolizer->is_finishing && !is_busy &&
            !atomic_exchange(&symbolizer->is_finished, true))
            symbolizer->wake(symbolizer->context);
    }
    buffer_free(&taken);
    return NULL;
}

static void deliver_lines(void *context, struct line_job *job)
{
    struct request request = {REQUEST_LINES_READ, .job = job};
    queue_put(((struct symbolizer *)context)->requests, &request, sizeof request);
}

static void release(struct symbolizer *symbolizer)
{
    if (symbolizer->naming.lines)
        line_reader_destroy(symbolizer->naming.lines);
    symbolizer->naming.lines = NULL;
    /* Requests that nobody has taken still own modules, descriptors and jobs. */
    symbolizer_submit(symbolizer);
    queue_take(symbolizer->requests, &symbolizer->unsent, 0);
    handle_requests(symbolizer, &symbolizer->unsent);
    array_each (module, &symbolizer->modules)
        free_module(*module);
    array_free(&symbolizer->modules);
    array_free(&symbolizer->frames);
    array_free(&symbolizer->module_by_id);
    catalog_free(&symbolizer->naming.catalog);
    debug_search_free(&symbolizer->naming.search);
    free(symbolizer->naming.downloads.symbol_server);
    array_free(&symbolizer->naming.reuses);
    interner_free(&symbolizer->naming.reuse_names);
    buffer_free(&symbolizer->unsent);
    queue_destroy(symbolizer->requests);
    queue_destroy(symbolizer->records);
    queue_destroy(symbolizer->reuses);
    free(symbolizer->shown_progress);
    free(symbolizer);
}

struct symbolizer *symbolizer_create(const struct options *options, void (*wake)(void *context),
                                     void *context)
{
    struct symbolizer *symbolizer = memory_allocate(1, sizeof *symbolizer);
    symbolizer->requests = queue_create(NULL, NULL);
    symbolizer->records = queue_create(wake, context);
    symbolizer->reuses = queue_create(wake, context);
    symbolizer->taken_ns[0] = symbolizer->taken_ns[1] = os_monotonic_ns();
    symbolizer->wake = wake;
    symbolizer->context = context;
    symbolizer->shown_progress = memory_copy_string("0 ");
    struct naming *naming = &symbolizer->naming;
    debug_search_add_folders(&naming->search, &options->symbol_dirs);
    naming->downloads.is_allowed = options->debuginfod || options->symbol_server;
    naming->downloads.symbol_server = memory_copy_string(options->symbol_server);
    naming->started_unix_ns = os_unix_time_ns();
    naming->lines = line_reader_create(deliver_lines, symbolizer);
    if (naming->lines && os_start_thread(&symbolizer->thread, "symbolizer", run, symbolizer))
        return symbolizer;
    release(symbolizer);
    return NULL;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    symbolizer->is_closing = true;
    queue_close(symbolizer->requests);
    pthread_join(symbolizer->thread, NULL);
    release(symbolizer);
}

static void ask(struct symbolizer *symbolizer, struct request request)
{
    buffer_append(&symbolizer->unsent, &request, sizeof request);
}

void symbolizer_add_module(struct symbolizer *symbolizer, const struct symbolizer_module *given)
{
    const struct module_operations *operations = given->is_traced ? &traced_module_operations
                                                 : given->kind == MODULE_SOURCE
                                                     ? &source_module_operations
                                                     : module_operations_for(given);
    struct named_module *module = memory_allocate(1, operations->size);
    *module =
        (struct named_module){operations, &symbolizer->naming, *given, file_version_of(given->fd)};
    module->given.name = memory_copy_string(given->name);
    module->given.path = memory_copy_string(given->path);
    module->given.problem = memory_copy_string(given->problem);
    module->given.process_name = memory_copy_string(given->process_name);
    module->given.pdb_path = memory_copy_string(given->pdb_path);
    ask(symbolizer, (struct request){REQUEST_MODULE, .module = module});
}

void symbolizer_close_module(struct symbolizer *symbolizer, uint32_t module)
{
    ask(symbolizer, (struct request){REQUEST_CLOSE, .closed_module = module});
}

void symbolizer_add_jitdump(struct symbolizer *symbolizer, uint32_t module, int fd)
{
    ask(symbolizer, (struct request){REQUEST_JITDUMP, .jitdump = {module, fd}});
}

void symbolizer_add_function(struct symbolizer *symbolizer, uint32_t module, const char *name,
                             uint32_t line)
{
    ask(symbolizer,
        (struct request){REQUEST_FUNCTION, .function = {module, line, memory_copy_string(name)}});
}

void symbolizer_name_frame(struct symbolizer *symbolizer, const struct record_frame *frame)
{
    ask(symbolizer, (struct request){REQUEST_FRAME, .frame = *frame,
                                     .sampled_after_ns = symbolizer->taken_ns[0]});
}

void symbolizer_name_call(struct symbolizer *symbolizer, const struct record_frame *frame,
                          uint64_t caller_offset)
{
    ask(symbolizer,
        (struct request){REQUEST_CALL, .frame = *frame, .caller_offset = caller_offset});
}

void symbolizer_fetch_code(struct symbolizer *symbolizer, uint32_t frame)
{
    ask(symbolizer, (struct request){REQUEST_CODE, .frame = {frame}});
}

void symbolizer_submit(struct symbolizer *symbolizer)
{
    queue_put(symbolizer->requests, symbolizer->unsent.data, symbolizer->unsent.size);
    symbolizer->unsent.size = 0;
}

const struct strings *symbolizer_folders(const struct symbolizer *symbolizer)
{
    return &symbolizer->naming.search.folders;
}

void symbolizer_finish(struct symbolizer *symbolizer)
{
    ask(symbolizer, (struct request){REQUEST_FINISH});
    symbolizer_submit(symbolizer);
}

void symbolizer_cancel(struct symbolizer *symbolizer)
{
    ask(symbolizer, (struct request){REQUEST_CANCEL});
    symbolizer_submit(symbolizer);
}

void symbolizer_take(struct symbolizer *symbolizer, struct symbolizer_output *output)
{
    /* Read first: what it promises was queued before it was set. */
    output->finished = symbolizer->is_finished;
    queue_take(symbolizer->records, &output->records, 0);
    struct buffer taken = {0};
    queue_take(symbolizer->reuses, &taken, 0);
    symbolizer->taken_ns[0] = symbolizer->taken_ns[1];
    symbolizer->taken_ns[1] = os_monotonic_ns();
    const struct address_reuse *reuses = (const struct address_reuse *)taken.data;
    for (size_t i = 0; i < taken.size / sizeof *reuses; i++) {
        if (reuses[i].stale_frame)
            array_push(&output->stale_frames, reuses[i].stale_frame);
        address_reuse_add(&symbolizer->reuse_total, &reuses[i], symbolizer->taken_ns[1],
                          &output->records);
    }
    buffer_free(&taken);
}
