/* The guides' server, whose clients are made up. `shop FAULT` has one fault of those in main(), and
 * runs until it is killed. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline))
#define WORKERS 3

static pthread_mutex_t cart_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile latest_session;
static _Thread_local volatile unsigned long total;

/* Each step takes about a nanosecond. */
#define WORK(steps)                                                                                \
    do {                                                                                           \
        for (long step = 0; step < (steps); step++)                                                \
            total = total * 31 + 7;                                                                \
    } while (0)

FUNCTION void load_catalog(void)
{
    WORK(150000000);
}

FUNCTION void search_catalog(void)
{
    WORK(3000000);
}

FUNCTION void render_page(void)
{
    WORK(200000);
}

FUNCTION void save_order(void)
{
    pthread_mutex_lock(&cart_lock);
    usleep(50000); /* It waits for a database, and keeps the lock meanwhile. */
    pthread_mutex_unlock(&cart_lock);
    total++;
}

FUNCTION void lock_both(pthread_mutex_t *first, pthread_mutex_t *second)
{
    pthread_mutex_lock(first);
    usleep(1000);
    pthread_mutex_lock(second);
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
    total++;
}

FUNCTION void open_session(void)
{
    latest_session = memset(malloc(20000), 1, 20000); /* Nobody frees it. */
}

FUNCTION void refresh_prices(void)
{
    usleep(30000); /* It asks another service. */
    total++;
}

FUNCTION void handle_request(const char *fault, unsigned long number)
{
    if (strcmp(fault, "cpu") == 0)
        search_catalog();
    if (strcmp(fault, "lock") == 0)
        save_order();
    if (strcmp(fault, "hang") == 0)
        lock_both(number % 2 ? &cart_lock : &stock_lock, number % 2 ? &stock_lock : &cart_lock);
    if (strcmp(fault, "leak") == 0)
        open_session();
    if (strcmp(fault, "tail") == 0 && number % 50 == 0)
        refresh_prices();
    render_page();
    total++;
}

FUNCTION void *serve(void *fault)
{
    static _Atomic unsigned long requests;
    for (;;) {
        handle_request(fault, ++requests);
        usleep(5000);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("Usage: shop cpu|lock|hang|leak|tail|start\n", stderr);
        return 2;
    }
    if (strcmp(argv[1], "start") == 0)
        load_catalog();
    for (int i = 1; i < WORKERS; i++)
        pthread_create(&(pthread_t){0}, NULL, serve, argv[1]);
    serve(argv[1]);
}
