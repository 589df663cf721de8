/* late_sockets all|rest: many threads each compute and then wait on a socket until its timeout, so
 * that a sample meets some of them on their way into the call. With `rest`, a part of what they
 * wait for is there already. Each then gets a signal that it ignores. Prints how many were still
 * waiting a while after that. */
#include "workload.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define THREAD_COUNT 200

static size_t sent_size;
static atomic_int started_count, ended_count;

static void *compute_and_wait(void *unused)
{
    int fds[2];
    char bytes[8] = "";
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, fds) != 0 || write(fds[1], bytes, sent_size) < 0)
        _exit(1);
    setsockopt(fds[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){3}, sizeof(struct timeval));
    BURN(0.001);
    started_count++;
    recv(fds[0], bytes, sizeof bytes, MSG_WAITALL);
    ended_count++;
    return unused;
}

int main(int argc, char **argv)
{
    static pthread_t threads[THREAD_COUNT];
    sent_size = argc > 1 && strcmp(argv[1], "rest") == 0 ? 3 : 0;
    for (int i = 0; i < THREAD_COUNT; i++) {
        pthread_create(&threads[i], NULL, compute_and_wait, NULL);
        while (started_count <= i)
            usleep(500);
    }
    usleep(300000);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_kill(threads[i], SIGWINCH);
    usleep(100000);
    printf("%d\n", THREAD_COUNT - ended_count);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
