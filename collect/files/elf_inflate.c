#include "files/elf_inflate.h"

#include "base/text.h"
#include "base/units.h"
#include "files/cache.h"
#include "files/elf_file.h"

#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

/* ELFCOMPRESS_ZSTD, which glibc's headers have from 2.37 on. */
#define METHOD_ZSTD 2
/* "ZLIB", and the size as a big-endian number. */
#define GNU_HEADER_SIZE 12
/* Less is inflated about as soon as it is found in the cache. */
#define SMALLEST_CACHED (64 * 1024)

struct packing {
    uint32_t method;
    uint64_t size; /* Once inflated. */
    struct bytes data;
};

static bool read_packing(Elf *elf, Elf_Scn *section, bool is_gnu, struct bytes stored,
                         struct packing *packing)
{
    GElf_Chdr header = {.ch_type = ELFCOMPRESS_ZLIB};
    size_t size = is_gnu ? GNU_HEADER_SIZE : gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (stored.size < size || (!is_gnu && !gelf_getchdr(section, &header)))
        return false;
    for (size_t i = strlen("ZLIB"); is_gnu && i < size; i++)
        header.ch_size = header.ch_size << 8 | stored.data[i];
    *packing =
        (struct packing){header.ch_type, header.ch_size, {stored.data + size, stored.size - size}};
    return true;
}

static bool unpack(const struct packing *packing, uint8_t *block)
{
    if (packing->method == METHOD_ZSTD)
        return ZSTD_decompress(block, packing->size, packing->data.data, packing->data.size) ==
               packing->size;
    uLongf size = packing->size;
    return uncompress(block, &size, packing->data.data, packing->data.size) == Z_OK &&
           size == packing->size;
}

static bool inflate_packed(const struct packing *packing, const char *name,
                           struct inflated *inflated, struct bytes *contents, struct error *error)
{
    uint64_t limit = inflated->size_limit
                         ? inflated->size_limit
                         : (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
    if (packing->method != ELFCOMPRESS_ZLIB && packing->method != METHOD_ZSTD)
        return error_set(error, "%s is compressed by an unknown method, number %u", name,
                         packing->method);
    if (packing->size > limit - inflated->size)
        return error_set(error, "%s would inflate past the limit of %s", name,
                         units_size(limit).text);
    struct cache_key key = {"section", packing->data};
    bool is_slow = packing->method == ELFCOMPRESS_ZLIB && packing->size >= SMALLEST_CACHED &&
                   packing->size <= CACHE_ENTRY_LIMIT;
    struct bytes cached = is_slow ? cache_read(key) : (struct bytes){0};
    if (cached.size && cached.size == packing->size) {
        array_push(&inflated->cached, cached);
        inflated->size += cached.size;
        *contents = cached;
        return true;
    }
    cache_release(cached);
    uint8_t *block = calloc(packing->size + 1, 1);
    if (!block)
        return error_set(error, "%s cannot be inflated in the memory that is left", name);
    if (!unpack(packing, block)) {
        free(block);
        return error_set(error, "%s has damaged compressed data", name);
    }
    array_push(&inflated->blocks, block);
    inflated->size += packing->size;
    *contents = (struct bytes){block, packing->size};
    if (is_slow)
        cache_write(key, *contents);
    return true;
}

bool elf_inflate(Elf *elf, Elf_Scn *section, struct inflated *inflated, struct bytes *contents,
                 struct error *error)
{
    *contents = (struct bytes){0};
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS || !header.sh_size)
        return true;
    const char *name = elf_file_section_name(elf, &header);
    const Elf_Data *data = elf_rawdata(section, NULL);
    if (!data || !data->d_buf)
        return error_set(error, "%s is damaged or cut short", name);
    struct bytes stored = {data->d_buf, data->d_size};
    bool is_gnu = !(header.sh_flags & SHF_COMPRESSED);
    if (is_gnu && !text_starts_with(name, ".zdebug")) {
        *contents = stored;
        return true;
    }
    struct packing packing;
    if (!read_packing(elf, section, is_gnu, stored, &packing))
        return error_set(error, "%s has damaged compressed data", name);
    return inflate_packed(&packing, name, inflated, contents, error);
}

void inflated_free(struct inflated *inflated)
{
    array_each (block, &inflated->blocks)
        free(*block);
    array_each (contents, &inflated->cached)
        cache_release(*contents);
    array_free(&inflated->blocks);
    array_free(&inflated->cached);
    inflated->size = 0;
}
