#include "etw/etl_code.h"

#include "base/byte_reader.h"
#include "base/text.h"
#include "symbols/pe/pdb_search.h"

#include <inttypes.h>

#define PDB_PATH_POSITION 20
/* A process with more has some of its frames in no module. */
#define MAPPING_LIMIT 16384

static uint32_t require_image(struct etl_code *code, const struct etw_event *event)
{
    struct buffer text = {0};
    etw_take_text(&(struct bytes){event->rest.data, event->rest.size}, &text);
    const char *path = interner_keep(&code->paths, buffer_string(&text));
    buffer_format(&text, "|%" PRIu64, event->size);
    /* Windows' own files are named now with their volume and now without. */
    const char *identity = buffer_string(&text);
    int volume_size = 0;
    sscanf(identity, "\\Device\\HarddiskVolume%*[0-9]%n", &volume_size);
    if (text_starts_with(identity + volume_size, "\\Windows\\"))
        identity += volume_size;
    bool is_new;
    uint32_t number = interner_add(&code->identities, identity, &is_new);
    if (is_new)
        array_push(&code->images, (struct etl_image){path, etw_is_kernel_address(event->address)});
    buffer_free(&text);
    return number - 1;
}

/* A PDB's event has the time and the base of its image's. */
static uint64_t pdb_key(const struct etw_event *event)
{
    return event->ticks * HASH_FACTOR ^ event->address;
}

static void add_method(struct etl_code *code, const struct etw_event *event)
{
    uint32_t *number = id_map_slot(&code->process_numbers, event->pid);
    if (!*number)
        *number = (uint32_t)code->methods_of_process.count + 1;
    array_extend(&code->methods_of_process, *number);
    range_index_add(&code->methods_of_process.items[*number - 1], event->address,
                    event->address + event->size, (uint32_t)code->methods.count);
    array_push(&code->methods, (struct etl_method){event->rest});
}

void etl_code_read(struct etl_code *code, const struct etl_file *trace)
{
    for (size_t i = 0; i < trace->places.count; i++) {
        struct etw_event event = etl_file_event(trace, i);
        if (event.kind == ETW_KIND_PDB)
            *id_map_slot(&code->pdb_places, pdb_key(&event)) = (uint32_t)i + 1;
        else if (event.kind == ETW_KIND_METHOD)
            add_method(code, &event);
    }
    for (size_t i = 0; code->pdb_places.count && i < trace->places.count; i++) {
        struct etw_event event = etl_file_event(trace, i);
        uint32_t place =
            event.kind == ETW_KIND_IMAGE ? id_map_get(&code->pdb_places, pdb_key(&event)) : 0;
        if (place) {
            uint32_t image = require_image(code, &event);
            code->images.items[image].pdb = etl_file_event(trace, place - 1).rest;
        }
    }
    array_each (index, &code->methods_of_process)
        range_index_sort(index);
}

void etl_code_map(struct etl_code *code, etl_mappings *mappings, const struct etw_event *image)
{
    struct etl_mapping added = {image->address, image->address + image->size,
                                require_image(code, image)};
    if (etw_is_kernel_address(added.start))
        mappings = &code->kernel;
    if (added.end <= added.start || mappings->count >= MAPPING_LIMIT)
        return;
    size_t first = count_leading(each, mappings->items, mappings->count, each->end <= added.start);
    size_t end = count_leading(each, mappings->items, mappings->count, each->start < added.end);
    array_splice(mappings, first, end - first, 1);
    mappings->items[first] = added;
}

static const struct etl_mapping *find_mapping(const etl_mappings *mappings, uint64_t address)
{
    size_t at = count_leading(each, mappings->items, mappings->count, each->end <= address);
    return at < mappings->count && mappings->items[at].start <= address ? &mappings->items[at]
                                                                        : NULL;
}

static void introduce_image(struct etl_code *code, struct etl_image *image)
{
    enum module_kind kind = image->is_kernels ? MODULE_KERNEL : MODULE_FILE;
    const char *name = text_base_name(image->path);
    image->id = recorder_add_module(code->recorder, kind, name, image->path);
    const char *pdb_path = bytes_string_at(image->pdb, PDB_PATH_POSITION);
    struct symbolizer_module given = {image->id, kind, name, image->path, -1, -1};
    given.is_traced = true;
    if (pdb_path && *pdb_path) {
        given.pdb_path = pdb_path;
        given.build_id = pdb_id(image->pdb.data, (uint32_t)bytes_number_at(image->pdb, 16, 4));
    }
    symbolizer_add_module(recorder_symbolizer(code->recorder), &given);
}

static struct frame_key method_frame(struct etl_code *code, struct etl_method *method)
{
    if (!code->method_module)
        code->method_module = recorder_add_source(code->recorder, LANGUAGE_DOTNET, "[.NET]", "");
    if (!method->number) {
        struct buffer name = {0};
        etw_take_text(&method->names, &name);
        buffer_append_string(&name, name.size ? "." : "");
        etw_take_text(&method->names, &name);
        symbolizer_add_function(recorder_symbolizer(code->recorder), code->method_module,
                                buffer_string(&name), 0);
        buffer_free(&name);
        method->number = ++code->method_count;
    }
    return (struct frame_key){code->method_module, id_map_pair(method->number - 1, 0)};
}

struct frame_key etl_code_frame(struct etl_code *code, const etl_mappings *mappings, uint32_t pid,
                                uint64_t address)
{
    uint32_t number = id_map_get(&code->process_numbers, pid);
    const struct range *method =
        number ? range_index_find(&code->methods_of_process.items[number - 1], address) : NULL;
    if (method)
        return method_frame(code, &code->methods.items[method->value]);
    const struct etl_mapping *mapping =
        find_mapping(etw_is_kernel_address(address) ? &code->kernel : mappings, address);
    if (!mapping)
        return (struct frame_key){0};
    struct etl_image *image = &code->images.items[mapping->image];
    if (!image->id)
        introduce_image(code, image);
    return (struct frame_key){image->id, address - mapping->start};
}

bool etl_code_is_in_ntdll(const struct etl_code *code, const etl_mappings *mappings,
                          uint64_t address)
{
    const struct etl_mapping *mapping = find_mapping(mappings, address);
    return mapping && text_equal_ignoring_case(
                          text_base_name(code->images.items[mapping->image].path), "ntdll.dll");
}

void etl_code_free(struct etl_code *code)
{
    interner_free(&code->identities);
    interner_free(&code->paths);
    array_free(&code->images);
    id_map_free(&code->pdb_places);
    array_free(&code->kernel);
    array_free(&code->methods);
    array_each (index, &code->methods_of_process)
        range_index_free(index);
    array_free(&code->methods_of_process);
    id_map_free(&code->process_numbers);
}
