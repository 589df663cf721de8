/* The contents of a section, however it is compressed: by zlib or zstd under SHF_COMPRESSED, or in
 * GNU's older form. libelf knows zstd only from elfutils 0.189 on. One thread at a time. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"

#include <gelf.h>

/* Owns what has been inflated. Starts zeroed but for the limit. */
struct inflated {
    uint64_t size_limit; /* Of all the blocks together; 0 for half of the machine's memory. */
    uint64_t size;
    ARRAY(void *) blocks;
    ARRAY(struct bytes) cached;
};

/* `contents` lasts as long as both `elf` and `inflated` do. It is empty for a NULL section, and
 * after a failure, whose cause starts with the section's name. */
bool elf_inflate(Elf *elf, Elf_Scn *section, struct inflated *inflated, struct bytes *contents,
                 struct error *error);
void inflated_free(struct inflated *inflated);
