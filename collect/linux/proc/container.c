#include "linux/proc/container.h"

#include "files/procfs.h"

#include <inttypes.h>
#include <sys/stat.h>

#define ID_LENGTH 64
#define SHORT_ID_LENGTH 12

static uint64_t pid_namespace(const char *process)
{
    char path[48];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%s/ns/pid", process);
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* Docker, Podman, containerd and CRI-O all name the control group after the container's id. */
static void name_from_groups(const char *process, char *name, size_t size)
{
    static const char lxc[] = "/lxc.payload.";
    struct buffer contents = {0};
    procfs_read(&contents, "/proc/%s/cgroup", process);
    const char *text = buffer_string(&contents);
    const char *payload = strstr(text, lxc);
    *name = '\0';
    if (payload)
        snprintf(name, size, "%.*s", (int)strcspn(payload + strlen(lxc), "/\n"),
                 payload + strlen(lxc));
    for (size_t length; *text; text += MAX(length, 1))
        if ((length = strspn(text, "0123456789abcdef")) == ID_LENGTH)
            snprintf(name, size, "%.*s", SHORT_ID_LENGTH, text);
    buffer_free(&contents);
}

void container_name(uint32_t pid, char *name, size_t size)
{
    char process[16];
    char own[ID_LENGTH];
    snprintf(process, sizeof process, "%" PRIu32, pid);
    name_from_groups(process, name, size);
    if (*name)
        name_from_groups("self", own, sizeof own);
    if (*name && strcmp(name, own) != 0)
        return;
    uint64_t namespace = pid_namespace(process);
    *name = '\0';
    if (namespace && namespace != pid_namespace("self"))
        snprintf(name, size, "pid:[%" PRIu64 "]", namespace);
}
