/* The limits that are too large to reach with a real program. */
#include "support/unit.h"

#include "base/units.h"
#include "collection.h"
#include "stream/stream.h"
#include "unwind/tables/module_file.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

static void assert_stops_with(struct sink *sink, uint64_t now_ns, const char *limit)
{
    sink->saved.size = 0;
    assert_true(collection_is_full(sink, UINT64_MAX, now_ns));
    struct bytes said = buffer_bytes(&sink->saved);
    struct record record;
    assert_int_equal(codec_decode(&said, &record), CODEC_RECORD);
    assert_true(record.notice.is_warning);
    assert_non_null(strstr(record.notice.text, limit));
}

TEST(collection_stops_before_a_reader_would)
{
    struct sink sink = {0};
    sink_put(&sink, RECORD(THREAD, thread, 3999999));
    assert_false(collection_is_full(&sink, UINT64_MAX, 49 * NS_PER_DAY));
    assert_stops_with(&sink, 50 * NS_PER_DAY, "50 days");
    sink_put(&sink, RECORD(THREAD, thread, 4000000));
    assert_stops_with(&sink, 0, "4,000,000 threads");
    sink_free(&sink);
}

TEST(what_we_write_never_passes_the_limit_on_expansion)
{
    static const uint8_t zeros[1 << 20];
    struct buffer records = {0};
    struct stream_reader reader = {0};
    codec_encode(&records, RECORD(STDOUT, data, zeros, sizeof zeros));
    stream_put_header(&reader.input, STREAM_VERSION);
    stream_put_blocks(&reader.input, STREAM_VERSION, buffer_bytes(&records));
    struct record record;
    assert_int_equal(stream_read(&reader, &record, &(struct error){0}), STREAM_RECORD);
    assert_int_equal(record.data.size, sizeof zeros);
    stream_reader_free(&reader);
    buffer_free(&records);
}

/* How much is read of a compressed .debug_frame that holds this many zeros. */
static uint64_t inflated_size(size_t size)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Shdr sections[3];
        char names[16];
        Elf64_Chdr packing;
    } start = {
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         .e_shoff = sizeof(Elf64_Ehdr),
         .e_shentsize = sizeof(Elf64_Shdr),
         .e_shnum = 3,
         .e_shstrndx = 1},
        .names = "\0.debug_frame",
        .packing = {ELFCOMPRESS_ZLIB, .ch_size = size, .ch_addralign = 1},
    };
    uLongf packed_size = compressBound(size);
    uint8_t *zeros = memory_allocate(size, 1), *packed = memory_allocate(packed_size, 1);
    assert_int_equal(compress2(packed, &packed_size, zeros, size, Z_BEST_SPEED), Z_OK);
    size_t packing_at = sizeof start - sizeof start.packing;
    start.sections[1] = (Elf64_Shdr){0, SHT_STRTAB, .sh_offset = packing_at - sizeof start.names,
                                     .sh_size = sizeof start.names};
    start.sections[2] = (Elf64_Shdr){1, SHT_PROGBITS, SHF_COMPRESSED, .sh_offset = packing_at,
                                     .sh_size = sizeof start.packing + packed_size};
    int fd = memfd_create("module", 0);
    assert_int_equal(write(fd, &start, sizeof start), sizeof start);
    assert_int_equal(write(fd, packed, packed_size), packed_size);
    struct module_file file;
    module_file_open(&file, fd);
    struct file_region region = module_file_section(&file, ".debug_frame");
    uint64_t inflated = region.size;
    file_region_free(&region);
    module_file_close(&file);
    close(fd);
    free(zeros);
    free(packed);
    return inflated;
}

TEST(a_debug_frame_is_not_inflated_past_256_mb)
{
    assert_int_equal(inflated_size(1 << 20), 1 << 20);
    assert_int_equal(inflated_size((256 << 20) + 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collection_stops_before_a_reader_would),
        cmocka_unit_test(what_we_write_never_passes_the_limit_on_expansion),
        cmocka_unit_test(a_debug_frame_is_not_inflated_past_256_mb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
