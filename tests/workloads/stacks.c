/* stacks SHAPE [DEPTH]: spends its time under one shape of stack. The shapes are listed at the end;
 * the function of each is called straight from main. */
#include "workload.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#define SECONDS 0.15
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")
#define REPEAT(statement)                                                                          \
    for (double until_s = thread_cpu_s() + SECONDS; thread_cpu_s() < until_s;)                     \
        for (int round = 0; round < 20000; round++)                                                \
    statement

static long depth;

KEPT static void hot(void)
{
    BURN(SECONDS);
}

/* Each frame takes a little over 200 bytes. */
KEPT static void recurse(long left)
{
    char padding[200];
    USE(padding);
    if (left > 1)
        recurse(left - 1);
    else
        hot();
    USE(padding);
}

KEPT static void recursion(void)
{
    recurse(depth);
    NO_TAIL_CALL();
}

KEPT static void huge_frame(void)
{
    char padding[128 << 10];
    USE(padding);
    hot();
    USE(padding);
}

/* It calls nothing, and in a new thread its buffer's middle pages have never been written. */
KEPT static void unused_buffer(void)
{
    char buffer[40 << 10];
    for (buffer[0] = 0;; buffer[0]++)
        USE(buffer);
}

static void *in_thread(void *function)
{
    ((void (*)(void))function)();
    NO_TAIL_CALL();
    return NULL;
}

KEPT static void huge_frame_in_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20);
    pthread_create(&thread, &attributes, in_thread, (void *)huge_frame);
    pthread_join(thread, NULL);
}

KEPT static void unused_buffer_in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, (void *)unused_buffer);
    while ((double)clock() / CLOCKS_PER_SEC < 4 * SECONDS)
        usleep(10000);
}

KEPT static void vdso(void)
{
    struct timespec now;
    REPEAT(clock_gettime(CLOCK_MONOTONIC, &now));
}

static void leave(int number)
{
    _exit(number != SIGPROF);
}

/* Points a stub's slot at the stub itself, so that it spins. Only in a program that is not
 * position-independent is a function's address that of its stub. */
KEPT static void stub(void)
{
    // NOLINTNEXTLINE(readability-redundant-declaration): weak, for the static builds
    extern ElfW(Dyn) _DYNAMIC[] __attribute__((weak));
    const ElfW(Dyn) *entry = _DYNAMIC;
    while (entry->d_tag != DT_PLTGOT)
        entry++;
    void *volatile *slot = (void **)entry->d_un.d_ptr, *function = dlsym(RTLD_NEXT, "getppid");
    signal(SIGPROF, leave);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = (long)(SECONDS * 1e6)}, NULL);
    getppid();
    while (*slot != function)
        slot++;
    *slot = (void *)getppid;
    getppid();
    NO_TAIL_CALL();
}

static void *do_nothing(void *unused)
{
    return unused;
}

KEPT static void new_threads(void)
{
    pthread_t thread;
    while (thread_cpu_s() < SECONDS && pthread_create(&thread, NULL, do_nothing, NULL) == 0)
        pthread_join(thread, NULL);
}

/* Nothing but a prologue and an epilogue, which on x86 save the frame pointer too. */
KEPT static void saves_registers(void)
{
    __builtin_unwind_init();
    NO_TAIL_CALL();
}

/* Its frame is found through the frame pointer, so that a wrong one cuts the stack short. */
KEPT static void prologue(void)
{
    USE(__builtin_alloca((size_t)depth + 1));
    REPEAT(saves_registers());
}

KEPT static int compare(const void *left, const void *right)
{
    hot();
    return left != right;
}

KEPT static void callback(void)
{
    int pair[2] = {0};
    qsort(pair, 2, sizeof *pair, compare);
    NO_TAIL_CALL();
}

static volatile sig_atomic_t is_spinning, is_handled;

KEPT static void handler(int number)
{
    /* On a busy machine the first alarm can come before ualarm() has returned. */
    if (!is_spinning) {
        ualarm(5000, 0);
        return;
    }
    hot();
    is_handled = number;
}

KEPT static void interrupted(int flags)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    ualarm(5000, 0);
    is_spinning = 1;
    while (!is_handled) {
    }
}

KEPT static void signal_handler(void)
{
    interrupted(0);
    NO_TAIL_CALL();
}

static char *map_beside_guard_pages(size_t size)
{
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory + page, size, PROT_READ | PROT_WRITE);
    return memory + page;
}

#define SMALL_STACK (64 << 10)

KEPT static void alternate_stack(void)
{
    sigaltstack(&(stack_t){.ss_sp = map_beside_guard_pages(SMALL_STACK), .ss_size = SMALL_STACK},
                NULL);
    interrupted(SA_ONSTACK);
    NO_TAIL_CALL();
}

#ifdef __GLIBC__
#include <ucontext.h>

KEPT static void fiber_body(void)
{
    hot();
    NO_TAIL_CALL();
}

KEPT static void fiber(void)
{
    ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack =
        (stack_t){.ss_sp = map_beside_guard_pages(SMALL_STACK), .ss_size = SMALL_STACK};
    inside.uc_link = &outside;
    makecontext(&inside, fiber_body, 0);
    swapcontext(&outside, &inside);
}
#endif

#define SHAPE(function)                                                                            \
    {                                                                                              \
#function, function                                                                        \
    }

static const struct {
    const char *name;
    void (*run)(void);
} shapes[] = {
    SHAPE(recursion),
    SHAPE(huge_frame),
    SHAPE(huge_frame_in_thread),
    SHAPE(unused_buffer_in_thread),
    SHAPE(vdso),
    SHAPE(stub),
    SHAPE(new_threads),
    SHAPE(prologue),
    SHAPE(callback),
    SHAPE(signal_handler),
    SHAPE(alternate_stack),
#ifdef __GLIBC__
    SHAPE(fiber),
#endif
};

int main(int argc, char **argv)
{
    depth = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) == 0) {
            shapes[i].run();
            return 0;
        }
    }
    return 2;
}
