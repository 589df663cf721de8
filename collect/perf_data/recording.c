#include "perf_data/recording.h"

#include "base/text.h"

#define MAGIC "PERFILE2"
#define MAGIC_SIZE 8
#define PIPE_HEADER_SIZE 16
#define EXTENT_SIZE 16
#define EVENT_LIMIT 65536
#define RECORDED_ID_SIZE ((size_t)20)
#define MISC_BUILD_ID_SIZE (1U << 15)
#define EVENT_UPDATE_NAME 2

static const struct {
    const char *magic;
    const char *cause;
    const char *remedy;
} unreadable_forms[] = {
    {"2ELIFREP",
     "it was recorded on a big-endian machine, and hotview reads only little-endian files",
     "Read it with perf report, which converts the byte order."},
    {"PERFFILE", "it is in the first perf.data format, which perf wrote before Linux 3.4",
     "Read it with perf report, or record it again with a newer perf."},
};

static bool starts_with(struct bytes bytes, const char *magic)
{
    return bytes.size >= MAGIC_SIZE && memcmp(bytes.data, magic, MAGIC_SIZE) == 0;
}

bool recording_recognises(struct bytes start)
{
    for (size_t i = 0; i < COUNT_OF(unreadable_forms); i++)
        if (starts_with(start, unreadable_forms[i].magic))
            return true;
    return starts_with(start, MAGIC);
}

/* Build ids */

static void add_build_id(struct recording *recording, struct bytes record)
{
    uint16_t misc = header_of(record).misc, mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct cursor body = cursor_at(record, sizeof(struct perf_event_header) + sizeof(uint32_t));
    struct bytes id = cursor_take(&body, RECORDED_ID_SIZE);
    uint8_t size = (uint8_t)cursor_number(&body, 4);
    if (body.ran_out || (mode != PERF_RECORD_MISC_KERNEL && mode != PERF_RECORD_MISC_USER))
        return;
    if (misc & MISC_BUILD_ID_SIZE)
        id.size = MIN(id.size, size);
    char *path = text_of(body.left);
    bool is_kernel =
        mode == PERF_RECORD_MISC_KERNEL && text_starts_with(text_base_name(path), "vmlinux");
    bool is_new;
    uint32_t number =
        interner_add(&recording->build_id_paths, is_kernel ? RECORDED_KERNEL_NAME : path, &is_new);
    free(path);
    array_extend(&recording->build_ids, (size_t)number + 1);
    struct build_id *known = &recording->build_ids.items[number], given = build_id_from_bytes(id);
    /* Containers have different files at one path. */
    *known = is_new || strcmp(known->text, given.text) == 0 ? given : (struct build_id){0};
}

struct build_id recording_build_id(const struct recording *recording, const char *path)
{
    uint32_t number = interner_find(&recording->build_id_paths, path);
    return number ? recording->build_ids.items[number] : (struct build_id){0};
}

struct build_id recording_mapped_build_id(const struct recording *recording,
                                          const struct perf_record *record)
{
    return record->build_id.size ? build_id_from_bytes(record->build_id)
                                 : recording_build_id(recording, record->mapping.path);
}

bool recording_same_build(const struct build_id *recorded, const struct build_id *found)
{
    size_t length = MIN(strlen(found->text), 2 * RECORDED_ID_SIZE);
    const char *rest = recorded->text + length;
    return length && strncmp(recorded->text, found->text, length) == 0 && !rest[strspn(rest, "0")];
}

/* The file form */

/* An offset and a size. As much of that as the file has. */
static struct bytes take_extent(const struct recording *recording, struct cursor *cursor,
                                bool *is_cut)
{
    struct cursor start = cursor_at(recording->input.bytes, cursor_number(cursor, 8));
    uint64_t size = cursor_number(cursor, 8);
    *is_cut |= cursor->ran_out || size > start.left.size;
    return cursor_take(&start, MIN(size, start.left.size));
}

static void read_sections(struct recording *recording, struct bytes flags, struct cursor table)
{
    for (size_t section = 0; section < flags.size * 8; section++) {
        if (!(flags.data[section / 8] >> section % 8 & 1))
            continue;
        bool is_cut = false;
        struct bytes contents = take_extent(recording, &table, &is_cut);
        recording->has_section[section] = true;
        if (!is_cut)
            recording->sections[section] = contents;
        else if (!*recording->damage.cause)
            error_fill(&recording->damage, ERROR_GENERAL,
                       "its closing sections, with the build ids and the machine's facts, are cut "
                       "short or damaged");
    }
}

static bool read_file_form(struct recording *recording, struct cursor header, struct error *error)
{
    bool is_cut = false;
    uint64_t entry_size = cursor_number(&header, 8);
    struct cursor entries = {take_extent(recording, &header, &is_cut)};
    /* Lists that overlap could otherwise name the file's every word many times over. */
    size_t id_room = recording->input.bytes.size;
    while (!is_cut && entry_size > EXTENT_SIZE && entries.left.size >= entry_size &&
           recording->events.all.count <= EVENT_LIMIT) {
        struct bytes attr = cursor_take(&entries, entry_size - EXTENT_SIZE);
        struct bytes ids = take_extent(recording, &entries, &is_cut);
        ids.size = MIN(ids.size, id_room);
        id_room -= ids.size;
        events_add(&recording->events, attr, ids);
    }
    struct cursor data = cursor_at(recording->input.bytes, cursor_number(&header, 8));
    uint64_t size = cursor_number(&header, 8);
    cursor_take(&header, EXTENT_SIZE);
    struct bytes flags = cursor_take(&header, SECTION_LIMIT / 8);
    if (is_cut || header.ran_out || data.ran_out) {
        error_fill(error, ERROR_GENERAL, "its perf.data header is cut short or damaged");
        return error_remedy(error, "Copy it again, or record it again.");
    }
    if (!size)
        error_fill(&recording->damage, ERROR_GENERAL,
                   "perf record was ended before it finished it");
    else if (size > data.left.size)
        error_fill(&recording->damage, ERROR_GENERAL, "it is cut short, at byte %zu",
                   recording->input.bytes.size);
    recording->data = cursor_take(&data, *recording->damage.cause ? data.left.size : size);
    read_sections(recording, flags, data);
    return true;
}

/* The pipe form, whose description is spread among the records */

static void read_pipe_record(struct recording *recording, struct bytes record)
{
    uint32_t type = header_of(record).type;
    struct cursor body = cursor_at(record, sizeof(struct perf_event_header));
    if (type == TOOL_RECORD_ATTRIBUTES && recording->events.all.count <= EVENT_LIMIT) {
        struct cursor size = cursor_at(body.left, offsetof(struct perf_event_attr, size));
        struct bytes attr = cursor_take(&body, cursor_number(&size, 4));
        if (attr.size)
            events_add(&recording->events, attr, body.left);
    } else if (type == TOOL_RECORD_FEATURE) {
        uint64_t section = cursor_number(&body, 8);
        if (section < SECTION_LIMIT) {
            recording->sections[section] = body.left;
            recording->has_section[section] = true;
        }
    } else if (type == TOOL_RECORD_EVENT_UPDATE && cursor_number(&body, 8) == EVENT_UPDATE_NAME) {
        struct recorded_event *event = events_find(&recording->events, cursor_number(&body, 8));
        events_rename(event, text_of(body.left));
    } else if (type == TOOL_RECORD_BUILD_ID) {
        add_build_id(recording, record);
    } else if (type == TOOL_RECORD_AUX_DATA) {
        recording->has_section[SECTION_AUX_DATA] = true;
    }
}

static void read_pipe_form(struct recording *recording, struct cursor records)
{
    recording->data = records.left;
    for (struct bytes record; (record = cursor_record(&records)).size;) {
        read_pipe_record(recording, record);
        input_release_before(&recording->input, record.data);
    }
    recording->input.released_size = 0;
}

/* Sections */

char *recording_text(const struct recording *recording, enum section section)
{
    return cursor_string(&(struct cursor){recording->sections[section]});
}

static void read_event_names(struct recording *recording)
{
    struct cursor section = {recording->sections[SECTION_EVENTS]};
    uint64_t count = cursor_number(&section, 4), attr_size = cursor_number(&section, 4);
    for (size_t i = 0; i < MIN(count, recording->events.all.count); i++) {
        cursor_take(&section, attr_size);
        uint64_t id_count = cursor_number(&section, 4);
        events_rename(&recording->events.all.items[i], cursor_string(&section));
        cursor_take(&section, id_count * 8);
    }
}

static enum architecture architecture_named(const char *name)
{
    static const struct {
        const char *start;
        enum architecture architecture;
    } known[] = {
        {"x86_64", ARCHITECTURE_X86_64},   {"i686", ARCHITECTURE_X86},
        {"i586", ARCHITECTURE_X86},        {"i386", ARCHITECTURE_X86},
        {"aarch64", ARCHITECTURE_AARCH64}, {"arm64", ARCHITECTURE_AARCH64},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_starts_with(name, known[i].start))
            return known[i].architecture;
    return ARCHITECTURE_UNKNOWN;
}

static void read_origin(struct recording *recording)
{
    recording->host = recording_text(recording, SECTION_HOST);
    recording->release = recording_text(recording, SECTION_RELEASE);
    recording->architecture_name = recording_text(recording, SECTION_ARCHITECTURE);
    recording->architecture = architecture_named(recording->architecture_name);
}

void recording_compare_origin(struct recording *recording, const char *host, const char *release,
                              const char *architecture)
{
    /* A file that does not say has no build ids either, so only local files will be unwound. */
    if (!*recording->architecture_name)
        recording->architecture = architecture_named(architecture);
    bool is_same_host = strcmp(recording->host, host) == 0;
    recording->is_from_other_host = *recording->host && !is_same_host;
    recording->is_from_this_system = is_same_host && strcmp(recording->release, release) == 0;
}

static bool is_readable(const struct recording *recording, struct error *error)
{
    if (recording->has_section[SECTION_DIRECTORY]) {
        error_fill(
            error, ERROR_GENERAL,
            "it is in the directory form of perf record --threads, with samples in many files");
        return error_remedy(error, "Record without --threads, or join the files with: perf inject "
                                   "-i FOLDER -o - > joined.data");
    }
    if (recording->has_section[SECTION_STAT]) {
        error_fill(error, ERROR_GENERAL, "it comes from perf stat record, which takes no samples");
        return error_remedy(error, "Read it with perf stat report.");
    }
    if (recording->events.all.count > EVENT_LIMIT)
        return error_set(error, "it has more than the limit of %d events", EVENT_LIMIT);
    if (!recording->events.all.count) {
        error_fill(error, ERROR_GENERAL, "it is cut short or damaged before its first event");
        return error_remedy(error, "Copy it again, or record it again.");
    }
    return true;
}

bool recording_read(struct recording *recording, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(unreadable_forms); i++) {
        if (starts_with(recording->input.bytes, unreadable_forms[i].magic)) {
            error_fill(error, ERROR_GENERAL, "%s", unreadable_forms[i].cause);
            return error_remedy(error, "%s", unreadable_forms[i].remedy);
        }
    }
    struct cursor header = cursor_at(recording->input.bytes, MAGIC_SIZE);
    if (cursor_number(&header, 8) == PIPE_HEADER_SIZE)
        read_pipe_form(recording, header);
    else if (!read_file_form(recording, header, error))
        return false;
    struct cursor build_ids = {recording->sections[SECTION_BUILD_IDS]};
    for (struct bytes record; (record = cursor_record(&build_ids)).size;)
        add_build_id(recording, record);
    read_event_names(recording);
    read_origin(recording);
    return is_readable(recording, error);
}

void recording_free(struct recording *recording)
{
    events_free(&recording->events);
    free(recording->host);
    free(recording->release);
    free(recording->architecture_name);
    interner_free(&recording->build_id_paths);
    array_free(&recording->build_ids);
    input_close(&recording->input);
}
