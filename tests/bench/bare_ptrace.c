/* bare_ptrace HZ COMMAND...: stops the command as often as a sampler would, and keeps nothing. */
#include "stopping.h"

#include "base/units.h"

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    static uint8_t stack[64 * 1024];
    struct snapshot snapshot;
    uint64_t period_ns = NS_PER_S / strtoull(argv[1], NULL, 10);
    pid_t pid = stopping_launch(argv + 2);
    while (stopping_sample(pid, period_ns, &snapshot, stack, sizeof stack))
        continue;
    return 0;
}
