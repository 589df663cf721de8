/* Calls `attempt` 40 times. Every fourth call throws, and the program prints how many it caught.
 * With an argument, it keeps its parent stopped meanwhile. TAIL_CALL gives `attempt` a way out that
 * is never taken. */
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <unistd.h>

namespace shop
{
__attribute__((noinline)) int attempt(int i)
{
#ifdef TAIL_CALL
    if (i < 0)
        return getpid();
#endif
    usleep(1000);
    if (i % 4 == 0)
        throw std::runtime_error("sold out");
    return i;
}
} // namespace shop

int main(int argc, char **)
{
    if (argc > 1)
        kill(getppid(), SIGSTOP);
    int (*volatile call)(int) = shop::attempt, caught = 0;
    for (int i = 0; i < 40; i++) {
        try {
            call(i);
        } catch (const std::runtime_error &) {
            caught++;
        }
    }
    if (argc > 1)
        kill(getppid(), SIGCONT);
    std::printf("%d\n", caught);
}
