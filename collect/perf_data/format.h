/* The numbers that the perf tool adds to the kernel's, and its forms of records and text. Pure
 * functions. */
#pragma once

#include "abi/perf_event.h"
#include "base/byte_reader.h"

enum tool_record {
    TOOL_RECORD_ATTRIBUTES = 64,
    TOOL_RECORD_TRACING_DATA = 66,
    TOOL_RECORD_BUILD_ID = 67,
    TOOL_RECORD_FINISHED_ROUND = 68,
    TOOL_RECORD_AUX_DATA = 71,
    TOOL_RECORD_EVENT_UPDATE = 78,
    TOOL_RECORD_FEATURE = 80,
    TOOL_RECORD_COMPRESSED = 81,
    TOOL_RECORD_COMPRESSED_PADDED = 83,
};

enum section {
    SECTION_BUILD_IDS = 2,
    SECTION_HOST = 3,
    SECTION_RELEASE = 4,
    SECTION_VERSION = 5,
    SECTION_ARCHITECTURE = 6,
    SECTION_CPU_COUNT = 7,
    SECTION_CPU_NAME = 8,
    SECTION_CPU_MODEL = 9,
    SECTION_MEMORY = 10,
    SECTION_COMMAND = 11,
    SECTION_EVENTS = 12,
    SECTION_AUX_DATA = 18,
    SECTION_STAT = 19,
    SECTION_DIRECTORY = 24,
    SECTION_CLOCK = 29,
    SECTION_LIMIT = 256,
};

static inline struct perf_event_header header_of(struct bytes record)
{
    struct perf_event_header header = {0};
    bytes_take_copy(&record, &header, sizeof header);
    return header;
}

/* Up to the first NUL. The caller frees it. */
static inline char *text_of(struct bytes bytes)
{
    return bytes.size ? memory_copy(bytes.data, strnlen((const char *)bytes.data, bytes.size))
                      : memory_copy_string("");
}

/* A length and then padded text. The caller frees it. */
static inline char *cursor_string(struct cursor *cursor)
{
    return text_of(cursor_take(cursor, cursor_number(cursor, 4)));
}

/* The next record, with any data that follows it passed over. Empty, and the cursor unmoved, unless
 * all of it is there. */
static inline struct bytes cursor_record(struct cursor *cursor)
{
    struct perf_event_header header = header_of(cursor->left);
    struct cursor after = *cursor;
    struct bytes record = cursor_take(&after, header.size);
    struct cursor body = cursor_at(record, sizeof header);
    if (header.type == TOOL_RECORD_TRACING_DATA)
        cursor_take(&after, cursor_number(&body, 4));
    else if (header.type == TOOL_RECORD_AUX_DATA)
        cursor_take(&after, cursor_number(&body, 8));
    if (after.ran_out || body.ran_out)
        return (struct bytes){0};
    *cursor = after;
    return record;
}
