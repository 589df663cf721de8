/* plugin_host STEP...: does each step in turn, and ends if one fails.
 *
 *     load PATH      closes the previous plugin, loads this one, and prints where
 *     run SECONDS    calls the plugin
 *     shell COMMAND
 *     repeat         calls the plugin for ever */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    void *plugin = NULL;
    void (*run)(double) = NULL;
    for (int i = 1; i < argc; i += 2) {
        if (strcmp(argv[i], "load") == 0) {
            if (plugin)
                dlclose(plugin);
            plugin = dlopen(argv[i + 1], RTLD_NOW);
            run = plugin ? (void (*)(double))dlsym(plugin, "run") : NULL;
            printf("%p\n", (void *)run);
            fflush(stdout);
        } else if (strcmp(argv[i], "shell") == 0) {
            if (system(argv[i + 1]) != 0)
                return 1;
        } else if (!run) {
            return 1;
        } else {
            do
                run(argv[i + 1] ? strtod(argv[i + 1], NULL) : 1);
            while (strcmp(argv[i], "repeat") == 0);
        }
    }
    return 0;
}
