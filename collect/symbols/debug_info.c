#include "symbols/debug_info.h"

#include "symbols/dwarf_file.h"
#include "symbols/dwarf_names.h"
#include "symbols/line_table.h"

#include <dwarf.h>

#define NESTING_LIMIT 512

/* A subprogram, or a call inlined into one. */
struct scope {
    Dwarf_Die entry;
    uint32_t caller; /* An index among the scopes of the same subprogram. */
};

struct subprogram {
    Dwarf_Die entry;
    ARRAY(struct scope) scopes; /* The subprogram itself comes first. Empty until it is hit. */
    struct range_index index;
};

enum unit_state {
    UNIT_UNREAD,
    UNIT_TOP_LEVEL, /* The subprograms outside types and other subprograms are known. */
    UNIT_WHOLE,
};

struct unit {
    Dwarf_Die entry;
    Dwarf_Die tree; /* The same, or its counterpart in a split file. */
    enum unit_state state;
    struct line_table lines;
    ARRAY(struct subprogram) subprograms;
    struct range_index index;
};

struct debug_info {
    int fd;
    int shared_fd;
    struct target_view view;
    struct file_version version;
    bool has_tried;
    Dwarf *dwarf;
    Dwarf *shared;
    struct error problem;
    ARRAY(struct unit) units;
    struct range_index index;
    struct dwarf_names names;
};

struct debug_info *debug_info_create(int fd, int shared_fd, struct target_view view)
{
    struct debug_info *info = memory_allocate(1, sizeof *info);
    info->fd = file_copy_descriptor(fd);
    info->shared_fd = file_copy_descriptor(shared_fd);
    info->view = (struct target_view){file_copy_descriptor(view.root_fd), view.uid};
    info->version = file_version_of(fd);
    return info;
}

static void free_subprograms(struct unit *unit)
{
    array_each (subprogram, &unit->subprograms) {
        array_free(&subprogram->scopes);
        range_index_free(&subprogram->index);
    }
    array_free(&unit->subprograms);
    range_index_free(&unit->index);
}

void debug_info_destroy(struct debug_info *info)
{
    array_each (unit, &info->units) {
        free_subprograms(unit);
        line_table_free(&unit->lines);
    }
    array_free(&info->units);
    range_index_free(&info->index);
    dwarf_names_free(&info->names);
    dwarf_file_close(info->dwarf);
    dwarf_file_close(info->shared);
    file_close(&info->fd);
    file_close(&info->shared_fd);
    file_close(&info->view.root_fd);
    free(info);
}

/* False if the entry has no code. */
static bool add_ranges(struct range_index *index, Dwarf_Die *entry, size_t value)
{
    size_t before = index->ranges.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        if (start > DISCARDED_ADDRESS)
            range_index_add(index, start, end, (uint32_t)value);
    return index->ranges.count > before;
}

/* The units' own ranges are used because clang writes no .debug_aranges. */
static void index_units(struct debug_info *info)
{
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        /* Of the units that claim one copy of an inline function, the first supplied it. */
        if (entry.addr && add_ranges(&info->index, &entry, ~info->units.count))
            array_push(&info->units, (struct unit){entry, entry});
    range_index_sort(&info->index);
    if (!info->units.count)
        error_fill(&info->problem, ERROR_GENERAL, "its debug info describes no code");
}

static void open_dwarf(struct debug_info *info)
{
    info->has_tried = true;
    if (info->shared_fd >= 0 && !(info->shared = dwarf_file_open(info->shared_fd, &info->problem)))
        return;
    info->dwarf = dwarf_file_open(info->fd, &info->problem);
    if (!info->dwarf)
        return;
    if (info->shared)
        dwarf_setalt(info->dwarf, info->shared);
    index_units(info);
}

static void add_subprograms(struct unit *unit, Dwarf_Die *parent, int depth)
{
    Dwarf_Die entry;
    for (int end = depth > NESTING_LIMIT || dwarf_child(parent, &entry); !end;
         end = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_subprogram && add_ranges(&unit->index, &entry, unit->subprograms.count))
            array_push(&unit->subprograms, (struct subprogram){entry});
        if (tag == DW_TAG_namespace ||
            (unit->state == UNIT_WHOLE && tag != DW_TAG_inlined_subroutine))
            add_subprograms(unit, &entry, depth + 1);
    }
}

static void read_further(struct debug_info *info, struct unit *unit)
{
    uint8_t type = 0;
    Dwarf_Die split;
    dwarf_cu_info(unit->entry.cu, NULL, &type, NULL, NULL, NULL, NULL, NULL);
    if (unit->state == UNIT_UNREAD && type == DW_UT_skeleton &&
        dwarf_file_open_split(&unit->entry, info->fd, info->view, &split, &info->problem))
        unit->tree = split;
    free_subprograms(unit);
    unit->state++;
    add_subprograms(unit, &unit->tree, 0);
    range_index_sort(&unit->index);
}

static struct subprogram *find_subprogram(struct debug_info *info, struct unit *unit,
                                          uint64_t address)
{
    const struct range *range;
    while (!(range = range_index_find(&unit->index, address)) && unit->state != UNIT_WHOLE)
        read_further(info, unit);
    return range ? &unit->subprograms.items[range->value] : NULL;
}

static void add_scopes(struct subprogram *subprogram, Dwarf_Die *parent, size_t caller, int depth)
{
    Dwarf_Die entry;
    for (int end = depth > NESTING_LIMIT || dwarf_child(parent, &entry); !end;
         end = dwarf_siblingof(&entry, &entry)) {
        int tag = dwarf_tag(&entry);
        size_t index = subprogram->scopes.count;
        if (tag == DW_TAG_inlined_subroutine) {
            add_ranges(&subprogram->index, &entry, index);
            array_push(&subprogram->scopes, (struct scope){entry, (uint32_t)caller});
            add_scopes(subprogram, &entry, index, depth + 1);
        } else if (tag == DW_TAG_lexical_block) {
            add_scopes(subprogram, &entry, caller, depth + 1);
        }
    }
}

static uint32_t find_scope(struct subprogram *subprogram, uint64_t address)
{
    if (!subprogram->scopes.count) {
        array_push(&subprogram->scopes, (struct scope){subprogram->entry});
        add_scopes(subprogram, &subprogram->entry, 0, 0);
        range_index_sort(&subprogram->index);
    }
    const struct range *range = range_index_find(&subprogram->index, address);
    return range ? range->value : 0;
}

static void read_lines(struct debug_info *info, struct unit *unit)
{
    struct bytes lines = dwarf_file_lines(info->dwarf);
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(&unit->entry, DW_AT_stmt_list, &attribute), &offset) == 0 &&
        offset < lines.size)
        line_table_read(&unit->lines, (struct bytes){lines.data + offset, lines.size - offset});
}

static struct source_place find_line(struct debug_info *info, struct unit *unit, uint64_t address)
{
    if (unit->state == UNIT_UNREAD)
        read_lines(info, unit);
    const struct line_row *row = line_table_find(&unit->lines, address);
    if (!row)
        return (struct source_place){0};
    return (struct source_place){NULL, dwarf_names_path(&info->names, &unit->entry, row->file),
                                 row->line};
}

void debug_info_find(struct debug_info *info, uint64_t address, struct source_place_list *list)
{
    if (!info->has_tried)
        open_dwarf(info);
    const struct range *range = range_index_find(&info->index, address);
    if (!range)
        return;
    struct unit *unit = &info->units.items[~range->value];
    struct source_place place = find_line(info, unit, address);
    struct subprogram *subprogram = find_subprogram(info, unit, address);
    for (uint32_t at = subprogram ? find_scope(subprogram, address) : 0; at;
         at = subprogram->scopes.items[at].caller) {
        Dwarf_Die *call = &subprogram->scopes.items[at].entry;
        place.function = dwarf_names_function(&info->names, call);
        if (place.function)
            array_push(&list->places, place);
        Dwarf_Attribute attribute;
        place.file = dwarf_names_file(&info->names, dwarf_attr(call, DW_AT_call_file, &attribute));
        place.line = dwarf_names_number(dwarf_attr(call, DW_AT_call_line, &attribute));
    }
    place.function = subprogram ? dwarf_names_function(&info->names, &subprogram->entry) : NULL;
    array_push(&list->places, place);
}

bool debug_info_check(struct debug_info *info, struct error *problem)
{
    if (file_has_changed(info->fd, info->version))
        return error_set(problem, "its debug info was changed while it was being read");
    *problem = info->problem;
    return !info->has_tried || info->units.count;
}
