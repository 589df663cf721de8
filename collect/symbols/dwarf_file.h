/* Opens a file's DWARF with libdw. The file is mapped, so that only the parts that are looked at
 * take memory: the calling thread must be under mapping_guard_arm(). */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "symbols/target_file.h"

#include <elfutils/libdw.h>

/* NULL on failure. The caller keeps `fd` open until dwarf_file_close(), which accepts NULL. */
Dwarf *dwarf_file_open(int fd, struct error *error);
void dwarf_file_close(Dwarf *dwarf);
/* The contents of .debug_line, inflated. */
struct bytes dwarf_file_lines(Dwarf *dwarf);
/* Finds the entries of a unit that was built with -gsplit-dwarf. `fd` holds the skeleton. */
bool dwarf_file_open_split(Dwarf_Die *skeleton, int fd, struct target_view view, Dwarf_Die *split,
                           struct error *error);
