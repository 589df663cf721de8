#include "fuzz.h"

#include "base/os.h"
#include "base/text.h"
#include "stream/stream.h"

#include <getopt.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool is_ready;
    if (!is_ready)
        os_init();
    is_ready = true;
    fuzz_one((struct bytes){data, size});
    return 0;
}

void fuzz_take(struct bytes *input, void *value, size_t size)
{
    size_t taken = MIN(size, input->size);
    memset(value, 0, size);
    memcpy(value, input->data, taken);
    *input = (struct bytes){input->data + taken, input->size - taken};
}

void fuzz_touch(const void *data, size_t size)
{
    free(memory_copy(data, size));
}

void fuzz_write_file(const char *path, struct bytes contents)
{
    remove(path);
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(contents.data, 1, contents.size, file) == contents.size);
    fclose(file);
}

void fuzz_put_stream(struct buffer *out, struct bytes records)
{
    stream_put_header(out, STREAM_VERSION);
    stream_put_plain_blocks(out, records);
}

void fuzz_write_result(const char *path, struct bytes records)
{
    struct buffer stream = {0};
    fuzz_put_stream(&stream, records);
    fuzz_write_file(path, buffer_bytes(&stream));
    buffer_free(&stream);
}

/* Instrumented, this loop would cost more than what it checks. */
__attribute__((no_sanitize("coverage"))) static bool is_harmless(const char *text, size_t size)
{
    for (const char *end = text + size; text < end;) {
        uint32_t code = (uint8_t)*text;
        size_t length = code < 0x80 ? 1 : text_decode(text, &code);
        if (!length || (code < ' ' && code != '\n') || (code >= 0x7f && code < 0xa0) ||
            text_reorders_line(code))
            return false;
        text += length;
    }
    return true;
}

int fuzz_run(const struct subcommand *subcommand, const char *arguments)
{
    struct strings words = {0};
    strings_add(&words, subcommand->name);
    strings_split(&words, arguments, " ");
    FILE *own_out = stdout, *own_err = stderr;
    char *printed;
    size_t size;
    stdout = stderr = open_memstream(&printed, &size);
    optind = 0;
    int status = cli_run(subcommand, (int)words.count, words.items);
    fclose(stdout);
    stdout = own_out;
    stderr = own_err;
    if (!is_harmless(printed, size)) {
        fprintf(stderr, "%s %s printed a control character\n", subcommand->name, arguments);
        abort();
    }
    free(printed);
    strings_free(&words);
    return status;
}
