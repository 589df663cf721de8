/* Windows hands over the arguments in UTF-16. */
#include "base/api_windows.h"

#include <stdlib.h>

int main(int argc, char **argv);
int wmain(int argc, wchar_t **wide_argv);

int wmain(int argc, wchar_t **wide_argv)
{
    char **argv = memory_allocate((size_t)argc + 1, sizeof *argv);
    for (int i = 0; i < argc; i++)
        argv[i] = windows_narrow(wide_argv[i], -1);
    exit(main(argc, argv));
}
