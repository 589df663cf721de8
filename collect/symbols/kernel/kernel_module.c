/* Names the kernel's frames, those of its loadable modules and BPF programs included: from the list
 * of its symbols, or with lines from the files of its images where those are at hand. */
#include "base/os.h"
#include "base/units.h"
#include "files/procfs.h"
#include "symbols/kernel/kernel_image.h"
#include "symbols/kernel/kernel_symbols.h"
#include "symbols/kernel/running_code.h"
#include "symbols/kernel/running_symbols.h"

#include <errno.h>

/* Reading the list costs the kernel a tenth of a second, so misses cause that less and less. */
#define FIRST_REREAD_NS (2 * NS_PER_S)
#define DOWNLOAD_POLL_MS 50

struct kernel_module {
    struct named_module module;
    struct buffer text;
    struct symbol_table table;
    struct id_map namesakes;
    ARRAY(struct record_frame) unnamed;
    unsigned read_count;
    enum symbols_age age;
    bool met_limit; /* On open files, at the latest read. */
    uint64_t read_ns;

    /* Those that have frames. In a recording, each is a module of its own. */
    ARRAY(struct kernel_image) images;
    struct running_code running_code;
    bool has_new_status;
    /* These wait for a download. The frames have their names meanwhile. */
    ARRAY(struct record_frame) waiting_frames;
    ARRAY(uint64_t) waiting_code;
};

static struct error explain_names(struct kernel_module *kernel)
{
    struct named_module *module = &kernel->module;
    struct error problem = {0};
    if (module->given.is_replayed && *module->given.problem) {
        error_fill(&problem, ERROR_GENERAL, "%s", module->given.problem);
        error_fill_remedy(&problem, "%s", module->given.remedy ? module->given.remedy : "");
    } else if (kernel->met_limit) {
        error_fill(&problem, ERROR_GENERAL, "kernel functions have no names: " FILES_RAN_OUT);
        error_fill_remedy(&problem, FILES_REMEDY);
    } else if (!kernel->table.symbols.count) {
        error_fill(&problem, ERROR_GENERAL,
                   "kernel functions have no names: /proc/kallsyms hides their addresses");
        error_fill_remedy(&problem, "Run as root, after: sudo sysctl kernel.kptr_restrict=1");
        catalog_notice(&module->naming->catalog, "kernel-names", &problem, true);
    }
    return problem;
}

/* The status is that of the kernel's own image, with the first problem that any image has. */
static void emit_status(struct kernel_module *kernel)
{
    struct named_module *module = &kernel->module;
    const struct kernel_image *first = kernel->images.items;
    struct error problem = first->file ? (struct error){0} : explain_names(kernel);
    struct record_module_status status = first->status;
    status.symbols = *problem.cause ? SYMBOLS_NONE : SYMBOLS_FULL;
    if (*problem.cause && *first->problem.cause) {
        struct error names = problem;
        error_fill(&problem, ERROR_GENERAL, "%s; %s", names.cause, first->problem.cause);
        error_fill_remedy(&problem, "%s", names.remedy);
    }
    array_each (image, &kernel->images)
        if (!*problem.cause)
            problem = kernel_image_explain(image, module);
    status.module = module->given.id;
    status.build_id = first->build_id.text;
    status.debug_path = first->file ? first->file->given.path : NULL;
    status.has_unwind_data = true;
    status.has_code_bias = false;
    status.problem = problem.cause;
    status.remedy = problem.remedy;
    catalog_emit(&module->naming->catalog,
                 &(struct record){RECORD_MODULE_STATUS, .module_status = status});
}

static void take_status(struct named_module *module, const struct named_module *file,
                        const struct record_module_status *status, const struct error *failure)
{
    struct kernel_module *kernel = (struct kernel_module *)module;
    array_each (image, &kernel->images)
        if (image->file == file) {
            image->status = *status;
            if (*failure->cause || status->has_lines)
                image->problem = *failure;
        }
    kernel->has_new_status = true;
}

static void read_symbols(struct kernel_module *kernel)
{
    const struct symbolizer_module *given = &kernel->module.given;
    symbol_table_free(&kernel->table);
    kernel->has_new_status |= kernel->met_limit;
    errno = 0;
    if (!given->is_replayed)
        kernel->age = running_symbols_read(&kernel->text, !kernel->read_count);
    else if (given->fd >= 0 && procfs_read(&kernel->text, "/proc/self/fd/%d", given->fd))
        kernel->age = SYMBOLS_FRESH;
    if (kernel->age != SYMBOLS_UNREAD)
        kernel_symbols_parse(&kernel->table, buffer_string(&kernel->text));
    kernel->met_limit = !kernel->table.symbols.count && file_is_limit(errno);
    kernel->read_ns = os_monotonic_ns();
    kernel->read_count++;
}

/* Valid until the next call. */
static struct kernel_image *image_of(struct kernel_module *kernel, const char *owner)
{
    array_each (image, &kernel->images)
        if (strcmp(image->owner, owner) == 0)
            return image;
    array_extend(&kernel->images, kernel->images.count + 1);
    kernel_image_open(array_last(&kernel->images), &kernel->module, &kernel->table, owner);
    kernel->has_new_status = true;
    return array_last(&kernel->images);
}

static struct kernel_image *image_at(struct kernel_module *kernel, uint64_t address)
{
    const struct range *range = symbol_table_find(&kernel->table, address);
    return range && !kernel->module.given.is_replayed
               ? image_of(kernel, kernel_symbols_owner(&kernel->table.symbols.items[range->value]))
               : kernel->images.items;
}

/* False if the frame is left unnamed. An image's file names its frames in end_turn(). */
static bool locate(struct kernel_module *kernel, const struct record_frame *frame)
{
    struct kernel_image *image = image_at(kernel, frame->offset);
    if (kernel_image_holds(image, frame->offset)) {
        array_push(&image->file->frames, *frame);
        return true;
    }
    if (image->download)
        array_push(&kernel->waiting_frames, *frame);
    struct catalog *catalog = &kernel->module.naming->catalog;
    const struct symbol *symbol =
        kernel_symbols_find(&kernel->table, &kernel->namesakes, frame->offset);
    uint32_t function = symbol
                            ? catalog_symbol(catalog, frame->module, &kernel->table, symbol)
                            : catalog_named(catalog, frame->module, "[unnamed kernel code]", true);
    catalog_locate(catalog, frame->id, function, NO_PLACES);
    return symbol;
}

static void end_turn(struct kernel_module *kernel)
{
    struct named_module *module = &kernel->module;
    module->pending = 0;
    array_each (image, &kernel->images) {
        struct named_module *file = image->file;
        if (file && file->named_count < file->frames.count) {
            size_t first = file->named_count;
            file->named_count = file->frames.count;
            file->operations->name_frames(file, first);
        }
        if (image->download)
            snprintf(module->activity, sizeof module->activity, "downloading debug info of %s (%s)",
                     *image->owner ? image->owner : module->given.name,
                     units_size(download_size(image->download)).text);
        else if (file && file->pending)
            memcpy(module->activity, file->activity, sizeof module->activity);
        module->pending += image->download ? 1 : file ? file->pending : 0;
    }
    if (kernel->has_new_status)
        emit_status(kernel);
    kernel->has_new_status = false;
}

static void name_frames(struct named_module *module, size_t first)
{
    struct kernel_module *kernel = (struct kernel_module *)module;
    bool is_fresh = !kernel->read_count;
    if (is_fresh) {
        read_symbols(kernel);
        image_of(kernel, *module->given.path ? module->given.name : "");
    }
    for (size_t i = first; i < module->named_count && kernel->age == SYMBOLS_CACHED; i++)
        if (!running_symbols_are_lasting(&kernel->table, module->frames.items[i].offset)) {
            read_symbols(kernel);
            is_fresh = true;
        }
    for (size_t i = first; i < module->named_count; i++)
        if (!locate(kernel, &module->frames.items[i]) && kernel->table.symbols.count && !is_fresh &&
            !module->given.is_replayed) {
            array_push(&kernel->unnamed, module->frames.items[i]);
        }
    end_turn(kernel);
}

static void name_call(struct named_module *module, struct record_frame frame,
                      uint64_t caller_offset)
{
    struct kernel_module *kernel = (struct kernel_module *)module;
    struct kernel_image *image = image_at(kernel, frame.offset);
    if (kernel_image_holds(image, frame.offset) && kernel_image_holds(image, caller_offset))
        image->file->operations->name_call(image->file, frame, caller_offset);
    end_turn(kernel);
}

static void fetch_code(struct named_module *module, uint64_t offset)
{
    struct kernel_module *kernel = (struct kernel_module *)module;
    struct kernel_image *image = image_at(kernel, offset);
    if (image->download)
        array_push(&kernel->waiting_code, offset);
    else if (kernel_image_holds(image, offset))
        image->file->operations->fetch_code(image->file, offset);
    else if (!module->given.is_replayed &&
             kernel_symbols_find(&kernel->table, &kernel->namesakes, offset))
        running_code_send(&kernel->running_code, module, &kernel->table, offset);
    end_turn(kernel);
}

static bool take_lines(struct named_module *module, struct line_job *job)
{
    struct kernel_module *kernel = (struct kernel_module *)module;
    array_each (image, &kernel->images)
        if (image->file && image->file->operations->take_lines(image->file, job)) {
            end_turn(kernel);
            return true;
        }
    return false;
}

/* What waits for another download is put back, behind the rest. */
static void resume_waiting(struct kernel_module *kernel)
{
    size_t frame_count = kernel->waiting_frames.count, code_count = kernel->waiting_code.count;
    for (size_t i = 0; i < frame_count; i++) {
        struct record_frame frame = kernel->waiting_frames.items[i];
        locate(kernel, &frame);
    }
    kernel->has_new_status = true;
    end_turn(kernel);
    for (size_t i = 0; i < code_count; i++)
        fetch_code(&kernel->module, kernel->waiting_code.items[i]);
    if (frame_count)
        array_splice(&kernel->waiting_frames, 0, frame_count, 0);
    if (code_count)
        array_splice(&kernel->waiting_code, 0, code_count, 0);
}

/* Code may have been loaded since the list was read. */
static uint32_t poll_symbols(struct kernel_module *kernel, bool is_last)
{
    if (!kernel->unnamed.count)
        return POLL_NEVER;
    uint64_t pause_ns = FIRST_REREAD_NS << MIN(kernel->read_count - 1, 8);
    if (!is_last && os_monotonic_ns() - kernel->read_ns < pause_ns)
        return (uint32_t)(FIRST_REREAD_NS / NS_PER_MS);
    read_symbols(kernel);
    array_each (frame, &kernel->unnamed)
        locate(kernel, frame);
    kernel->unnamed.count = 0;
    return POLL_NEVER;
}

static uint32_t poll_all(struct named_module *module, bool is_last)
{
    struct kernel_module *kernel = (struct kernel_module *)module;
    uint32_t wait_ms = poll_symbols(kernel, is_last);
    bool has_download_ended = false;
    array_each (image, &kernel->images) {
        has_download_ended |= kernel_image_poll(image, module, &kernel->table);
        uint32_t next_ms = image->download ? DOWNLOAD_POLL_MS
                           : image->file   ? image->file->operations->poll(image->file, is_last)
                                           : POLL_NEVER;
        wait_ms = MIN(wait_ms, next_ms);
    }
    if (has_download_ended)
        resume_waiting(kernel);
    end_turn(kernel);
    return wait_ms;
}

static void cancel(struct named_module *module)
{
    struct kernel_module *kernel = (struct kernel_module *)module;
    array_each (image, &kernel->images)
        kernel_image_cancel(image);
    resume_waiting(kernel);
}

static void release(struct named_module *module)
{
    struct kernel_module *kernel = (struct kernel_module *)module;
    array_each (image, &kernel->images)
        kernel_image_close(image);
    array_free(&kernel->images);
    array_free(&kernel->waiting_frames);
    array_free(&kernel->waiting_code);
    running_code_free(&kernel->running_code);
    symbol_table_free(&kernel->table);
    id_map_free(&kernel->namesakes);
    buffer_free(&kernel->text);
    array_free(&kernel->unnamed);
}

const struct module_operations kernel_module_operations = {
    .size = sizeof(struct kernel_module),
    .name_frames = name_frames,
    .name_call = name_call,
    .fetch_code = fetch_code,
    .take_lines = take_lines,
    .take_status = take_status,
    .poll = poll_all,
    .cancel = cancel,
    .release = release,
};
