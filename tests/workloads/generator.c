/* generator STEP...: a JIT in miniature, with one slot of generated code. Prints its pid.
 *
 *     map NAME      announces the slot in /tmp/perf-PID.map
 *     dump NAME     announces it in ./jit-PID.dump, as line 7 of script.txt
 *     run SECONDS   runs the slot
 *     nap SECONDS
 *     shell COMMAND with the map's path in $MAP and a line for it in $ENTRY */
#include "workload.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Counts its argument down to zero, in a frame with a frame pointer. */
#ifdef __aarch64__
#define MACHINE EM_AARCH64
static const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#else
#define MACHINE EM_X86_64
static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#endif

#define PUT(file, type, ...) fwrite((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), 1, file)

static FILE *open_dump(void)
{
    char path[32];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    FILE *dump = fopen(path, "w+");
    PUT(dump, uint32_t, 0x4a695444, 1, 40, MACHINE, 0, getpid(), 0, 0, 0, 0);
    fflush(dump);
    /* Profilers learn of the file through this mapping. */
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        exit(1);
    return dump;
}

static void dump_function(FILE *dump, uintptr_t slot, const char *name)
{
    PUT(dump, uint32_t, 2, 48 + sizeof "script.txt", 0, 0);
    PUT(dump, uint64_t, slot, 1, slot, 7);
    fwrite("script.txt", sizeof "script.txt", 1, dump);
    PUT(dump, uint32_t, 0, 56 + strlen(name) + 1 + sizeof code, 0, 0, getpid(), getpid());
    PUT(dump, uint64_t, slot, slot, sizeof code, 0);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(code, sizeof code, 1, dump);
    fflush(dump);
}

KEPT static void run_slot(void (*slot)(long), double seconds)
{
    for (double until_s = thread_cpu_s() + seconds; thread_cpu_s() < until_s;)
        slot(1000000);
}

int main(int argc, char **argv)
{
    char *slot =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(slot, code, sizeof code);
    __builtin___clear_cache(slot, slot + sizeof code);
    char map[32], entry[48];
    snprintf(map, sizeof map, "/tmp/perf-%d.map", getpid());
    snprintf(entry, sizeof entry, "%lx %zx", (unsigned long)slot, sizeof code);
    setenv("MAP", map, 1);
    setenv("ENTRY", entry, 1);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    FILE *dump = NULL;
    for (int i = 1; i + 1 < argc; i += 2) {
        const char *step = argv[i], *value = argv[i + 1];
        if (strcmp(step, "map") == 0)
            dprintf(open(map, O_WRONLY | O_CREAT | O_APPEND, 0644), "%s %s\n", entry, value);
        else if (strcmp(step, "dump") == 0)
            dump_function(dump = dump ? dump : open_dump(), (uintptr_t)slot, value);
        else if (strcmp(step, "run") == 0)
            run_slot((void (*)(long))slot, strtod(value, NULL));
        else if (strcmp(step, "nap") == 0)
            usleep((useconds_t)(strtod(value, NULL) * 1e6));
        else if (system(value) != 0)
            return 1;
    }
    return 0;
}
