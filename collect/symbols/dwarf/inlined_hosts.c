#include "symbols/dwarf/inlined_hosts.h"

#include "base/os.h"
#include "base/units.h"
#include "files/target_file.h"
#include "symbols/dwarf/dwarf_unit.h"

#include <dwarf.h>

#define PATIENCE_NS NS_PER_S

struct search {
    const char *name;
    size_t limit;
    struct strings *hosts;
    uint64_t deadline_ns;
};

static void search_children(struct search *search, Dwarf_Die *parent, const char *host,
                            unsigned depth)
{
    Dwarf_Die child;
    for (int end = depth < NESTING_LIMIT ? dwarf_child(parent, &child) : 1;
         !end && search->hosts->count < search->limit &&
         (depth || os_monotonic_ns() < search->deadline_ns);
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        const char *name = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine
                               ? dwarf_diename(&child)
                               : NULL;
        if (tag == DW_TAG_inlined_subroutine && name && host && strcmp(name, search->name) == 0)
            strings_add_once(search->hosts, host);
        else if (name || tag == DW_TAG_lexical_block || tag == DW_TAG_namespace)
            search_children(search, &child, tag == DW_TAG_subprogram ? name : host, depth + 1);
    }
}

void inlined_hosts_find(int fd, const char *name, size_t limit, struct strings *hosts)
{
    const char *colon = strrchr(name, ':');
    struct search search = {colon ? colon + 1 : name, limit, hosts,
                            os_monotonic_ns() + PATIENCE_NS};
    struct dwarf_file file;
    struct error unused;
    mapping_guard_arm();
    if (!dwarf_file_read(&file, fd, DWARF_FILE_LINKED, &unused))
        return;
    Dwarf *dwarf = dwarf_sections_open(&file.sections, false, &unused);
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL; dwarf && os_monotonic_ns() < search.deadline_ns &&
                                dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        search_children(&search, &entry, NULL, 0);
    dwarf_sections_close(dwarf);
    dwarf_file_free(&file);
}
