#include "perf_data/input.h"

#include "base/api_windows.h"
#include "files/target_file.h"

#include <io.h>

bool input_open(struct input *input, FILE *file, struct bytes start, struct error *error)
{
    (void)start;
    struct file_version version = file_version_of(_fileno(file));
    struct bytes bytes = windows_map((HANDLE)_get_osfhandle(_fileno(file)));
    *input = (struct input){bytes, version.modified_unix_ns};
    if (!bytes.data)
        error_fill(error, ERROR_GENERAL, "it cannot be mapped into memory");
    return bytes.data ||
           error_remedy(error, "If it comes through a pipe, save it to a file first.");
}

/* Windows takes back a view's pages by itself. */
void input_release_before(struct input *input, const uint8_t *position)
{
    (void)input, (void)position;
}

void input_close(struct input *input)
{
    windows_unmap(input->bytes);
}
