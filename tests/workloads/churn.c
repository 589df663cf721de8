/* churn PLUGIN...: for ever starts threads and programs and loads each plugin in turn, at about a
 * tenth of a CPU. */
#include "workload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREAD_COUNT 3
#define BURST_S 0.001

static void *run_plugin(void *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    ((void (*)(double))dlsym(plugin, "run"))(BURST_S);
    dlclose(plugin);
    return NULL;
}

static void run_child(const char *program, int execs)
{
    if (fork() == 0) {
        BURN(BURST_S);
        if (execs)
            execl(program, program, NULL);
        _exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    BURN(BURST_S);
    if (argc < 2)
        return 0;
    for (int round = 0;; round++) {
        pthread_t threads[THREAD_COUNT];
        for (int i = 0; i < THREAD_COUNT; i++)
            pthread_create(&threads[i], NULL, run_plugin, argv[1 + round % (argc - 1)]);
        for (int i = 0; i < THREAD_COUNT; i++)
            pthread_join(threads[i], NULL);
        run_child(argv[0], round % 2);
        usleep(50000);
    }
}
