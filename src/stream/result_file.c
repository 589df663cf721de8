#include "stream/result_file.h"

#include "base/array.h"
#include "base/os.h"
#include "stream/stream.h"

#include <errno.h>

/* One past the highest, so that the newest result always has the highest number. */
static unsigned next_number(const char *folder)
{
    struct strings names = {0};
    os_list_folder(folder, &names);
    unsigned highest = 0;
    array_each (name, &names) {
        unsigned number = 0;
        int length = 0;
        if (sscanf(*name, "hotview-%9u.hv%n", &number, &length) == 1 && length)
            highest = MAX(highest, number);
    }
    strings_free(&names);
    return highest + 1;
}

/* Tries numbers until one is free. With `is_temporary`, `start` is the path that it is to get. */
static void create_numbered(struct result_file *file, const char *start, bool is_temporary,
                            unsigned number)
{
    do {
        free(file->created_path);
        file->created_path =
            memory_format(is_temporary ? "%s.new%u" : "%shotview-%03u.hv", start, number++);
        file->stream = os_create_private_file(file->created_path);
    } while (!file->stream && errno == EEXIST);
}

/* A service's account often stands in a folder that it may not write to. */
static void create_by_default(struct result_file *file)
{
    create_numbered(file, "", false, next_number("."));
    bool is_closed = !file->stream && (errno == EACCES || errno == EPERM || errno == EROFS);
    char *folder = is_closed ? os_temporary_folder() : NULL;
    if (!folder)
        return;
    char *start = memory_format("%s%c", folder, os_path_separator);
    create_numbered(file, start, false, next_number(folder));
    free(start);
    free(folder);
}

static bool cannot_write(const struct result_file *file, struct error *error)
{
    int reason = errno;
    error_fill(error, ERROR_GENERAL, "cannot write %s: %s", file->path, strerror(reason));
    if (reason == ENOSPC || reason == EFBIG)
        return error_remedy(error, "Make room, or save elsewhere with -o FILE.");
    return error_remedy(error, "Save it where you may write: -o /tmp/profile.hv");
}

bool result_file_create(struct result_file *file, const char *path, struct error *error)
{
    struct os_file_status status;
    if (path && os_file_status(path, &status) && !status.is_regular)
        file->stream = os_open_file(path, "wb");
    else if (path)
        create_numbered(file, path, true, 1);
    else
        create_by_default(file);
    int reason = errno;
    file->path = memory_copy_string(path ? path : file->created_path);
    struct buffer header = {0};
    stream_put_header(&header);
    errno = reason;
    bool is_created = file->stream ? result_file_write(file, buffer_bytes(&header), error)
                                   : cannot_write(file, error);
    buffer_free(&header);
    if (!is_created)
        result_file_close(file);
    return is_created;
}

bool result_file_commit(struct result_file *file, struct error *error)
{
    if (file->created_path && strcmp(file->created_path, file->path) != 0) {
        char *old_path = memory_format("%s.old", file->path);
        bool renamed = (os_rename_file(file->path, old_path) || errno == ENOENT) &&
                       os_rename_file(file->created_path, file->path);
        if (!renamed)
            cannot_write(file, error);
        free(old_path);
        if (!renamed)
            return false;
    }
    free(file->created_path);
    file->created_path = NULL;
    return true;
}

bool result_file_write(struct result_file *file, struct bytes data, struct error *error)
{
    return (fwrite(data.data, 1, data.size, file->stream) == data.size &&
            fflush(file->stream) == 0) ||
           cannot_write(file, error);
}

void result_file_close(struct result_file *file)
{
    if (file->stream) {
        fclose(file->stream);
        if (file->created_path)
            os_remove_file(file->created_path);
    }
    free(file->created_path);
    free(file->path);
    *file = (struct result_file){0};
}
