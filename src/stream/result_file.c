#include "stream/result_file.h"

#include "base/array.h"
#include "base/os.h"
#include "base/os_files.h"
#include "base/text.h"
#include "stream/stream.h"

#include <errno.h>

/* Enough to hold the time at which the run began. */
#define START_SIZE 4096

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

static void create_in_temporary_folder(struct result_file *file)
{
    char *folder = os_temporary_folder();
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
    const char *name =
        strcmp(file->path, RESULT_STANDARD_OUTPUT) == 0 ? "the standard output" : file->path;
    bool is_unread = reason == ENXIO || reason == EPIPE;
    error_fill(error, ERROR_GENERAL, "cannot write %s: %s", name,
               is_unread ? "nothing is reading it" : strerror(reason));
    if (is_unread)
        return error_remedy(error,
                            "Keep a reader on it from start to end, or name a file with -o.");
    if (reason == ENOSPC || reason == EFBIG)
        return error_remedy(error, "Make room, or save elsewhere with -o FILE.");
    return error_remedy(error, "Save it where you may write: -o /tmp/profile.hv");
}

static bool is_in_use(const char *path)
{
    struct os_file_status status;
    FILE *existing =
        os_file_status(path, &status) && status.is_regular ? os_open_file(path, "rb") : NULL;
    bool is_used = existing && os_is_in_use(existing);
    if (existing)
        fclose(existing);
    return is_used;
}

char *result_file_beside(const char *path, const char *ending)
{
    char *end_path;
    os_follow_links(path, &end_path);
    char *beside = memory_format("%s%s", end_path ? end_path : path, ending);
    free(end_path);
    return beside;
}

bool result_file_has_recorder(const char *path)
{
    char *lock_path = result_file_beside(path, RESULT_LOCK);
    bool has_one = is_in_use(lock_path);
    free(lock_path);
    return has_one;
}

bool result_file_refuse_in_use(const char *path, struct error *error)
{
    struct buffer word = {0};
    strings_quote(&word, path);
    error_fill(error, ERROR_GENERAL, "%s is still being recorded by another hotview", path);
    error_fill_remedy(error, "Choose another name with -o, or end that run: hotview ctl %s stop",
                      buffer_string(&word));
    buffer_free(&word);
    return false;
}

static bool check_unused(const struct result_file *file, struct error *error)
{
    bool is_used = is_in_use(file->final_path) ||
                   (file->role == RESULT_WHOLE && result_file_has_recorder(file->final_path));
    return !is_used || result_file_refuse_in_use(file->path, error);
}

/* The caller frees it. */
static char *path_of_replaced(const struct result_file *file)
{
    return memory_format("%s%s", file->final_path,
                         file->role == RESULT_LATER_PART ? RESULT_EARLIER : ".old");
}

/* Only a rename tells of a sticky folder, a mount point or an immutable file. */
static bool check_movable(const char *path, const char *spare_path, struct error *error)
{
    struct os_file_status status;
    if (os_file_status(path, &status) && status.is_folder)
        errno = EISDIR;
    else if (os_rename_file(path, spare_path) ? os_rename_file(spare_path, path) : errno == ENOENT)
        return true;
    error_fill(error, ERROR_GENERAL, "cannot replace %s: %s", path, strerror(errno));
    return error_remedy(error, "Move it away, or save elsewhere with -o FILE.");
}

/* The commit comes when a launched program is running, which is too late to fail. */
static bool rehearse_commit(const struct result_file *file, struct error *error)
{
    struct os_file_status status;
    if (!os_file_status(file->final_path, &status))
        return true;
    char *old_path = path_of_replaced(file);
    char *spare_path = memory_format("%s~", file->created_path);
    bool is_possible = check_unused(file, error) &&
                       check_movable(file->final_path, spare_path, error) &&
                       check_movable(old_path, spare_path, error);
    free(spare_path);
    free(old_path);
    return is_possible;
}

static bool open_standard_output(struct result_file *file, struct error *error)
{
    if (os_is_terminal(stdout)) {
        error_fill(error, ERROR_USAGE, "-o %s means the standard output, and that is a terminal",
                   file->path);
        return error_remedy(error, "Name a file, or pipe it: hotview record -o - -- COMMAND | "
                                   "hotview report -");
    }
    file->stream = os_take_standard_output();
    return file->stream || cannot_write(file, error);
}

/* What is no regular file with a name is written as it is, and never renamed. */
static bool open_named(struct result_file *file, struct error *error)
{
    if (strcmp(file->path, RESULT_STANDARD_OUTPUT) == 0)
        return open_standard_output(file, error);
    char *end_path;
    enum os_link_end end = os_follow_links(file->path, &end_path);
    struct os_file_status status;
    if (end == OS_LINK_NAME && (!os_file_status(end_path, &status) || status.is_regular)) {
        file->final_path = end_path;
        create_numbered(file, end_path, true, 1);
        return file->stream ? rehearse_commit(file, error) : cannot_write(file, error);
    }
    if (end == OS_LINK_FOREIGN) {
        error_fill(error, ERROR_GENERAL, "%s is another user's symbolic link", end_path);
        free(end_path);
        return error_remedy(error, "If you do mean the file that it leads to, name that with -o.");
    }
    free(end_path);
    if (end == OS_LINK_DESCRIPTOR && os_is_same_file(stdout, file->path))
        return open_standard_output(file, error);
    file->stream = os_open_without_waiting(file->path);
    return file->stream || cannot_write(file, error);
}

/* A service's account often stands in a folder that it may not write to, or that is gone. */
static bool open_default(struct result_file *file, struct error *error)
{
    create_numbered(file, "", false, next_number("."));
    if (!file->stream && (errno == EACCES || errno == EPERM || errno == EROFS || errno == ENOENT))
        create_in_temporary_folder(file);
    int reason = errno;
    file->path = memory_copy_string(file->created_path);
    file->final_path = memory_copy_string(file->created_path);
    errno = reason;
    return file->stream || cannot_write(file, error);
}

bool result_file_create(struct result_file *file, const char *path, struct error *error)
{
    file->path = path ? memory_copy_string(path) : NULL;
    bool is_created = path ? open_named(file, error) : open_default(file, error);
    if (is_created) {
        os_mark_in_use(file->stream, true);
        struct buffer header = {0};
        stream_put_header(&header, STREAM_VERSION);
        is_created = result_file_write(file, buffer_bytes(&header), error);
        buffer_free(&header);
    }
    if (!is_created)
        result_file_close(file);
    return is_created;
}

bool result_file_commit(struct result_file *file, struct error *error)
{
    if (file->created_path && strcmp(file->created_path, file->final_path) != 0) {
        char *old_path = path_of_replaced(file);
        /* A launched program may have removed the folder already. The file is rescued later. */
        bool renamed = (os_rename_file(file->final_path, old_path) || errno == ENOENT) &&
                       (os_rename_file(file->created_path, file->final_path) || errno == ENOENT);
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
    if (fwrite(data.data, 1, data.size, file->stream) != data.size || fflush(file->stream) != 0)
        return cannot_write(file, error);
    buffer_append(&file->start, data.data, MIN(data.size, START_SIZE - file->start.size));
    return true;
}

char *result_file_next_name(const char *path)
{
    int stem = (int)(strlen(path) - (text_ends_with(path, ".hv") ? strlen(".hv") : 0));
    for (unsigned number = 2;; number++) {
        char *name = memory_format("%.*s-%u.hv", stem, path, number);
        struct os_file_status status;
        if (!os_file_status(name, &status))
            return name;
        free(name);
    }
}

static bool was_written_over(const struct result_file *file)
{
    uint8_t start[START_SIZE];
    rewind(file->stream);
    size_t size = fread(start, 1, file->start.size, file->stream);
    bool differs = !ferror(file->stream) &&
                   (size != file->start.size || memcmp(start, file->start.data, size) != 0);
    fseek(file->stream, 0, SEEK_END);
    return differs;
}

/* Takes over `copy`, whose stream may be NULL, and goes on in it if all could be copied. */
static bool move_into(struct result_file *file, struct result_file copy)
{
    uint8_t block[65536];
    bool is_copied = copy.stream;
    if (is_copied)
        rewind(file->stream);
    for (size_t size; is_copied && (size = fread(block, 1, sizeof block, file->stream));)
        is_copied = fwrite(block, 1, size, copy.stream) == size;
    is_copied = is_copied && !ferror(file->stream) && fflush(copy.stream) == 0;
    if (is_copied) {
        copy.path = copy.created_path;
        copy.created_path = NULL;
        struct result_file nameless = *file;
        *file = copy;
        copy = nameless;
    }
    int reason = errno;
    result_file_close(&copy);
    errno = reason;
    return is_copied;
}

static struct result_file create_at(char *path)
{
    return (struct result_file){os_create_private_file(path), .created_path = path};
}

/* Under its own name, beside it, in the current folder, or in the temporary one. */
static bool rescue(struct result_file *file)
{
    if (move_into(file, create_at(memory_copy_string(file->final_path))) ||
        move_into(file, create_at(result_file_next_name(file->final_path))))
        return true;
    struct result_file here = {0}, temporary = {0};
    create_numbered(&here, "", false, next_number("."));
    if (move_into(file, here))
        return true;
    create_in_temporary_folder(&temporary);
    return move_into(file, temporary);
}

static void tell_of_loss(struct result_file *file, const char *cause, struct buffer *news)
{
    codec_encode(news, &(struct record){.type = RECORD_SAVING, .text = ""});
    codec_encode(news, RECORD(FAILURE, failure, ERROR_GENERAL, cause,
                              "Record again, to a file that nothing else touches."));
    result_file_close(file);
}

void result_file_secure(struct result_file *file, struct buffer *news)
{
    if (!file->stream || !file->final_path || file->created_path)
        return;
    struct error said;
    if (was_written_over(file)) {
        error_fill(&said, ERROR_GENERAL, "another program wrote over %s, so the result is lost",
                   file->path);
        tell_of_loss(file, said.cause, news);
        return;
    }
    if (os_is_same_file(file->stream, file->path))
        return;
    struct os_file_status status;
    const char *fate = os_file_status(file->path, &status) ? "replaced" : "removed";
    char *old_name = memory_copy_string(file->path);
    char *moved_to = os_path_of(file->stream);
    if (moved_to)
        memory_replace_string(&file->path, moved_to);
    if (moved_to || rescue(file)) {
        error_fill(&said, ERROR_GENERAL, "%s was %s during the run; the whole result is %s %s",
                   old_name, moved_to ? "moved" : fate, moved_to ? "now" : "saved again as",
                   file->path);
        codec_encode(news, &(struct record){.type = RECORD_SAVING, .text = file->path});
        codec_encode(news, RECORD(NOTICE, notice, "result-moved", said.cause));
    } else {
        error_fill(&said, ERROR_GENERAL, "%s was %s during the run, and saving it again failed: %s",
                   old_name, fate, strerror(errno));
        tell_of_loss(file, said.cause, news);
    }
    free(moved_to);
    free(old_name);
}

void result_file_close(struct result_file *file)
{
    if (file->stream) {
        /* A forked process may still share the descriptor. */
        os_mark_in_use(file->stream, false);
        fclose(file->stream);
        if (file->created_path)
            os_remove_file(file->created_path);
    }
    buffer_free(&file->start);
    free(file->created_path);
    free(file->final_path);
    free(file->path);
    *file = (struct result_file){0};
}
