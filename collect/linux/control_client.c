#include "collector.h"

#include "base/os.h"
#include "base/units.h"
#include "linux/control_socket.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define ANSWER_LIMIT 2048
#define NAME_LIMIT 200
#define START_WAIT_NS NS_PER_S

static bool take_answer(int fd, const char *path, struct buffer *status, struct error *error)
{
    char answer[ANSWER_LIMIT + 1];
    ssize_t size = recv(fd, answer, ANSWER_LIMIT, 0);
    /* A refusal comes without our request having been read, which resets the connection first. */
    if (size < 0 && errno == ECONNRESET)
        size = recv(fd, answer, ANSWER_LIMIT, 0);
    if (size <= 0)
        return error_set(error, "the collection into %s ended before it answered", path);
    answer[size] = '\0';
    char *remedy = answer + 1;
    const char *text = strsep(&remedy, "\n");
    if (*answer == '+') {
        buffer_append_string(status, text);
        return true;
    }
    error_fill(error, ERROR_GENERAL, "%s", text);
    return error_remedy(error, "%s", remedy ? remedy : "");
}

/* Returns the connection, or -1. */
static int reach(const char *path, struct error *error)
{
    struct stat file;
    if (stat(path, &file) != 0) {
        error_fill(error, ERROR_GENERAL, "cannot find %s: %s", path, strerror(errno));
        error_fill_remedy(error, "Name the result file that the collection is writing.");
        return -1;
    }
    int fd = control_socket_connect(control_socket_name_for(&file).text);
    /* Anyone can take an abstract name, but only the file's owner can be writing to it. */
    uid_t owner = fd < 0 ? 0 : control_socket_peer(fd).uid;
    if (fd >= 0 && (owner == file.st_uid || owner == 0 || owner == geteuid()))
        return fd;
    if (fd >= 0)
        close(fd);
    error_fill(error, ERROR_GENERAL, "no collection is writing to %s", path);
    error_fill_remedy(error, "If it has finished, see it with: hotview report");
    return -1;
}

bool collector_control(const char *path, const char *verb, const char *name, struct buffer *status,
                       struct error *error)
{
    /* A script may have started the collection on its previous line. */
    uint64_t deadline_ns = os_monotonic_ns() + START_WAIT_NS;
    int fd;
    while ((fd = reach(path, error)) < 0 && os_monotonic_ns() < deadline_ns)
        os_sleep_ns(10 * NS_PER_MS);
    if (fd < 0)
        return false;
    struct buffer request = {0};
    buffer_format(&request, "%s 0 0 %.*s", verb, NAME_LIMIT, name);
    send(fd, request.data, request.size, MSG_NOSIGNAL);
    buffer_free(&request);
    bool done = take_answer(fd, path, status, error);
    close(fd);
    return done;
}
