/* Names the frames in one process's anonymous memory, from its perf map and its jitdump. Both are
 * written while we sample: a frame may be named late, and its address may go to other code. */
#include "base/os.h"
#include "base/units.h"
#include "symbols/jit/dotnet_names.h"
#include "symbols/jit/jit_process.h"
#include "symbols/jit/perf_map.h"
#include "symbols/module.h"
#include "symbols/names/disassembly.h"

/* Until a change is noticed, samples go to the function that had the address before. So the files
 * are looked at often while they change, and less as they stay quiet. */
#define QUICKEST_POLL_MS 10
#define SLOWEST_POLL_MS 50
#define ABSENT_POLL_MS 1000
#define DUMP_READ_SIZE (1024 * 1024)
/* Runtimes leave a few stubs out of their maps; that alone is not worth a warning. */
#define TOLERATED_UNNAMED_PERCENT 20

struct jit_frame {
    uint32_t named_as; /* Counts the functions from 1; 0 while unnamed. */
    uint64_t sampled_after_ns;
};

struct jit_module {
    struct named_module module;
    bool is_started;
    bool has_ended; /* Its process has, so its map is looked at again only at the very end. */
    struct jit_process process;
    struct jit_code code;
    struct perf_map map;
    bool has_dump;
    int dump_fd;
    struct jit_dump dump;

    ARRAY(struct jit_frame) frames; /* Beside the module's. */
    struct jit_granules frames_by_granule;
    size_t unnamed_count;
    struct id_map code_sent;
    uint64_t changed_ns;
    uint64_t read_ns; /* When the last read began. */
    bool is_counted_unnamed;
    char *shown_status;
};

static uint32_t function_id(struct jit_module *jit, const struct jit_function *function)
{
    struct named_module *module = &jit->module;
    const char *name = function ? function->name : "[unnamed JIT code]";
    struct buffer shorter = {0};
    if (dotnet_names_shorten(name, &shorter))
        name = buffer_string(&shorter);
    uint32_t id = catalog_named(&module->naming->catalog, module->given.id, name, !function);
    buffer_free(&shorter);
    return id;
}

static struct source_place place_of(const struct jit_module *jit,
                                    const struct jit_function *function, uint64_t address)
{
    const struct jit_line *line = function ? jit_code_line(&jit->code, function, address) : NULL;
    return line ? (struct source_place){NULL, line->file, line->line} : (struct source_place){0};
}

static void locate(struct jit_module *jit, size_t index, const struct jit_function *function)
{
    struct naming *naming = jit->module.naming;
    const struct record_frame *frame = &jit->module.frames.items[index];
    struct source_place place = place_of(jit, function, frame->offset);
    catalog_locate(&naming->catalog, frame->id, function_id(jit, function),
                   (struct source_places){&place, 1});
    if (function) {
        jit->frames.items[index].named_as = (uint32_t)(function - jit->code.functions.items) + 1;
        runtimes_note_symbol(&naming->runtimes, &naming->catalog, "", function->name);
    }
}

static void add_reuse(struct naming *naming, struct address_reuse reuse)
{
    reuse.earlier = interner_keep(&naming->reuse_names, reuse.earlier);
    reuse.later = interner_keep(&naming->reuse_names, reuse.later);
    array_push(&naming->reuses, reuse);
}

struct news {
    struct jit_module *jit;
    const struct jit_function *function;
    const struct jit_function *first; /* Of those that came with it. */
    uint64_t announced_after_ns;
};

/* False for a frame that the function makes stale. */
static bool revisit(void *context, uint32_t number)
{
    const struct news *news = context;
    struct jit_module *jit = news->jit;
    const struct jit_function *function = news->function;
    const struct jit_frame *state = &jit->frames.items[number - 1];
    const struct record_frame *frame = &jit->module.frames.items[number - 1];
    if (frame->offset - function->start >= function->size)
        return true;
    if (!state->named_as) {
        jit->unnamed_count--;
        locate(jit, number - 1, function);
    }
    const struct jit_function *earlier = &jit->code.functions.items[state->named_as - 1];
    if (earlier->name == function->name)
        return true;
    uint64_t from_ns = earlier < news->first ? news->announced_after_ns : state->sampled_after_ns;
    add_reuse(jit->module.naming, (struct address_reuse){frame->id, from_ns, REUSE_STILL_IN_DOUBT,
                                                         earlier->name, function->name});
    return false;
}

static void read_dump(struct jit_module *jit)
{
    struct buffer input = {0};
    uint64_t size = file_version_of(jit->dump_fd).size;
    for (size_t wanted = DUMP_READ_SIZE; !jit->dump.is_broken && jit->dump.offset < size;) {
        size_t asked = MIN(wanted, size - jit->dump.offset);
        if (!file_read_at(jit->dump_fd, buffer_reserve(&input, asked), asked, jit->dump.offset))
            break;
        if (jit_code_read_dump(&jit->code, &jit->dump, (struct bytes){input.data, asked}))
            continue;
        if (asked < wanted)
            break;
        wanted *= 2;
    }
    buffer_free(&input);
}

/* On the monotonic clock. */
static uint64_t last_written_ns(const struct jit_module *jit)
{
    uint64_t written_unix_ns = file_version_of(jit->map.fd).modified_unix_ns;
    if (jit->has_dump)
        written_unix_ns = MAX(written_unix_ns, file_version_of(jit->dump_fd).modified_unix_ns);
    uint64_t now_unix_ns = os_unix_time_ns(), now_ns = os_monotonic_ns();
    uint64_t age_ns = now_unix_ns - MIN(written_unix_ns, now_unix_ns);
    return now_ns - MIN(age_ns, now_ns);
}

static void read_news(struct jit_module *jit, bool is_last)
{
    size_t known = jit->code.functions.count;
    struct news news = {jit, .announced_after_ns = jit->read_ns};
    jit->read_ns = os_monotonic_ns();
    if (!jit->has_ended || is_last)
        perf_map_read(&jit->map, &jit->module.given, jit->unnamed_count, is_last, &jit->code);
    if (jit->has_ended)
        file_close(&jit->map.fd);
    if (jit->has_dump)
        read_dump(jit);
    if (known == jit->code.functions.count)
        return;
    jit->changed_ns = jit->read_ns;
    uint64_t written_ns = jit->module.given.is_replayed ? jit->read_ns : last_written_ns(jit);
    news.first = &jit->code.functions.items[known];
    for (; known < jit->code.functions.count; known++) {
        struct jit_function *function = &jit->code.functions.items[known];
        function->announced_by_ns = written_ns;
        news.function = function;
        uint64_t last = (function->start + function->size - 1) >> JIT_GRANULE_BITS;
        for (uint64_t granule = function->start >> JIT_GRANULE_BITS; granule <= last; granule++)
            jit_granules_sift(&jit->frames_by_granule, granule, revisit, &news);
    }
}

static struct error explain(const struct jit_module *jit, bool lacks_names)
{
    struct error problem = jit->map.refusal;
    if (jit->dump.is_broken)
        error_fill(&problem, ERROR_GENERAL, "its jitdump file is damaged at byte %llu",
                   (unsigned long long)jit->dump.offset);
    if (!*problem.cause && lacks_names)
        error_fill(&problem, ERROR_GENERAL,
                   jit->code.functions.count ? "%s has not named all the code that it generated"
                                             : "%s writes no names for the code that it generates",
                   jit->module.given.process_name);
    if (lacks_names && !*problem.remedy)
        error_fill_remedy(&problem, "%s", runtimes_remedy(jit->process.runtime));
    return problem;
}

static void update_status(struct jit_module *jit)
{
    struct naming *naming = jit->module.naming;
    bool lacks_names = !jit->module.given.holds_runtime &&
                       jit->unnamed_count * 100 > jit->frames.count * TOLERATED_UNNAMED_PERCENT;
    /* A refusal with a remedy of its own is no fault of the runtime's. */
    bool is_counted = lacks_names && !*jit->map.refusal.remedy;
    if (is_counted != jit->is_counted_unnamed)
        runtimes_count_unnamed(&naming->runtimes, &naming->catalog, jit->process.runtime,
                               is_counted);
    jit->is_counted_unnamed = is_counted;
    struct error problem = explain(jit, lacks_names);
    struct record_module_status status = {
        .module = jit->module.given.id,
        .architecture = jit->process.architecture,
        .symbols = jit->code.functions.count ? SYMBOLS_FULL : SYMBOLS_NONE,
        .has_lines = jit->code.lines.count > 0,
        .problem = problem.cause,
        .remedy = problem.remedy,
    };
    char *summary = memory_format("%d %d %s", status.symbols, status.has_lines, problem.cause);
    if (!jit->shown_status || strcmp(summary, jit->shown_status) != 0)
        catalog_emit(&naming->catalog,
                     &(struct record){RECORD_MODULE_STATUS, .module_status = status});
    free(jit->shown_status);
    jit->shown_status = summary;
}

static void start(struct jit_module *jit)
{
    const struct named_module *module = &jit->module;
    jit->is_started = true;
    jit->process = jit_process_open(&module->given);
    jit->map = (struct perf_map){.fd = -1};
    if (!module->given.is_replayed)
        jit->map.oldest_unix_ns = jit->process.started_unix_ns ? jit->process.started_unix_ns
                                                               : module->naming->started_unix_ns;
}

static void name_frames(struct named_module *module, size_t first)
{
    struct jit_module *jit = (struct jit_module *)module;
    if (!jit->is_started)
        start(jit);
    read_news(jit, false);
    jit->changed_ns = jit->read_ns;
    array_extend(&jit->frames, module->named_count);
    uint64_t after_ns = module->given.is_replayed ? 0 : module->sampled_after_ns;
    for (size_t i = first; i < module->named_count; i++) {
        uint64_t address = module->frames.items[i].offset;
        const struct jit_function *function = jit_code_find(&jit->code, address);
        const struct jit_function *covered = jit_code_find_covered(&jit->code, address, after_ns);
        if (function && covered)
            add_reuse(module->naming, (struct address_reuse){0, after_ns, function->announced_by_ns,
                                                             covered->name, function->name});
        jit->frames.items[i].sampled_after_ns = after_ns;
        locate(jit, i, function);
        jit->unnamed_count += !function;
        jit_granules_add(&jit->frames_by_granule, address >> JIT_GRANULE_BITS, (uint32_t)i + 1);
    }
    update_status(jit);
}

/* A perf map holds no code, so that can be had only while the process lives. */
static bool read_code(const struct jit_module *jit, const struct jit_function *function,
                      struct disassembly *code)
{
    if (function->dump_offset)
        return disassembly_read(code, jit->dump_fd, function->dump_offset, function->size,
                                function->start, jit->dump.architecture);
    return disassembly_read(code, jit->process.memory_fd, function->start, function->size,
                            function->start, jit->process.architecture);
}

static void fetch_code(struct named_module *module, uint64_t offset)
{
    struct jit_module *jit = (struct jit_module *)module;
    const struct jit_function *function = jit_code_find(&jit->code, offset);
    struct disassembly code = {0};
    if (!function ||
        (*id_map_slot(&jit->code_sent, (uint64_t)(function - jit->code.functions.items)))++ ||
        !read_code(jit, function, &code))
        return;
    struct catalog *catalog = &module->naming->catalog;
    struct buffer chain = {0};
    uint32_t id = function_id(jit, function);
    array_each (instruction, &code.instructions) {
        struct record record = disassembly_record(&code, instruction);
        const struct jit_function *target = jit_code_find(&jit->code, instruction->target);
        struct source_place place = place_of(jit, function, record.instruction.address);
        record.instruction.function =
            catalog_chain(catalog, id, (struct source_places){&place, 1}, &chain);
        record.instruction.offset = record.instruction.address;
        record.instruction.target_name = target && target != function ? target->name : NULL;
        record.instruction.chain = buffer_bytes(&chain);
        catalog_emit(catalog, &record);
    }
    buffer_free(&chain);
    disassembly_free(&code);
}

static uint32_t poll_files(struct named_module *module, bool is_last)
{
    struct jit_module *jit = (struct jit_module *)module;
    if (!jit->is_started || (jit->has_ended && !is_last))
        return POLL_NEVER;
    uint64_t now_ns = os_monotonic_ns();
    uint64_t slowest_ms = jit->map.fd >= 0 || jit->has_dump ? SLOWEST_POLL_MS : ABSENT_POLL_MS;
    uint64_t quiet_ms = (now_ns - jit->changed_ns) / NS_PER_MS;
    uint64_t period_ms = MIN(QUICKEST_POLL_MS + quiet_ms / 50, slowest_ms);
    uint64_t since_ms = (now_ns - jit->read_ns) / NS_PER_MS;
    if (!is_last && since_ms < period_ms)
        return (uint32_t)(period_ms - since_ms);
    jit->has_ended = jit->has_ended || !jit_process_is_running(&module->given);
    if (jit->has_ended)
        file_close(&jit->process.memory_fd);
    read_news(jit, is_last || jit->has_ended);
    update_status(jit);
    return (uint32_t)period_ms;
}

static void add_dump(struct named_module *module, int fd)
{
    struct jit_module *jit = (struct jit_module *)module;
    if (jit->has_dump || fd < 0) {
        file_close(&fd);
        return;
    }
    jit->has_dump = true;
    jit->dump_fd = fd;
}

static void release(struct named_module *module)
{
    struct jit_module *jit = (struct jit_module *)module;
    if (jit->is_started) {
        perf_map_free(&jit->map);
        file_close(&jit->process.memory_fd);
    }
    if (jit->has_dump)
        file_close(&jit->dump_fd);
    jit_code_free(&jit->code);
    jit_granules_free(&jit->frames_by_granule);
    array_free(&jit->frames);
    id_map_free(&jit->code_sent);
    free(jit->shown_status);
}

const struct module_operations jit_module_operations = {
    .add_dump = add_dump,
    .size = sizeof(struct jit_module),
    .name_frames = name_frames,
    .fetch_code = fetch_code,
    .poll = poll_files,
    .release = release,
};
