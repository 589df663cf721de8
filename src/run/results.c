#include "run/results.h"

#include "base/os.h"
#include "base/text.h"

static int newest_first(const void *left, const void *right)
{
    const struct saved_result *a = left;
    const struct saved_result *b = right;
    if (a->modified_unix_ns != b->modified_unix_ns)
        return COMPARE(b->modified_unix_ns, a->modified_unix_ns);
    return strcmp(b->path, a->path);
}

void results_list(struct saved_results *results)
{
    struct strings names = {0};
    os_list_folder(".", &names);
    array_each (name, &names) {
        struct os_file_status status;
        if (text_ends_with(*name, ".hv") && os_file_status(*name, &status) && status.is_regular)
            array_push(&results->files,
                       (struct saved_result){memory_copy_string(*name), status.size,
                                             status.modified_unix_ns});
    }
    strings_free(&names);
    array_sort(&results->files, newest_first);
}

void results_free(struct saved_results *results)
{
    array_each (file, &results->files)
        free(file->path);
    array_free(&results->files);
}
