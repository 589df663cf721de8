/* A shop for the screenshots: it loads a catalogue, and then three clerks serve customers in waves,
 * while an auditor now and then keeps the ledger to itself and two spare threads idle. */
#include "workload.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t rush = PTHREAD_COND_INITIALIZER;

#define WORK(name, seconds)                                                                        \
    KEPT static void name(void)                                                                    \
    {                                                                                              \
        BURN(seconds);                                                                             \
    }

WORK(parse_catalogue, 1.4)
WORK(price_basket, 0.006)
WORK(check_stock, 0.003)
WORK(sum_accounts, 0.9)

KEPT static void book_sale(void)
{
    pthread_mutex_lock(&ledger);
    check_stock();
    pthread_mutex_unlock(&ledger);
    NO_TAIL_CALL();
}

KEPT static void await_customers(void)
{
    usleep(200000 + (useconds_t)(random() % 500000));
    NO_TAIL_CALL();
}

KEPT static void serve(void)
{
    for (;; await_customers()) {
        for (long customers = 20 + random() % 50; customers; customers--) {
            price_basket();
            book_sale();
        }
    }
}

KEPT static void audit(void)
{
    for (;;) {
        sleep(2);
        pthread_mutex_lock(&ledger);
        sum_accounts();
        pthread_mutex_unlock(&ledger);
    }
}

KEPT static void stand_by(void)
{
    pthread_mutex_lock(&queue);
    for (;;)
        pthread_cond_wait(&rush, &queue);
}

static const struct job {
    const char *name;
    void (*run)(void);
} jobs[] = {{"clerk-1", serve}, {"clerk-2", serve},    {"clerk-3", serve},
            {"auditor", audit}, {"spare-1", stand_by}, {"spare-2", stand_by}};

static void *start_job(void *job)
{
    pthread_setname_np(pthread_self(), ((const struct job *)job)->name);
    ((const struct job *)job)->run();
    return NULL;
}

int main(void)
{
    pthread_t thread;
    parse_catalogue();
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        pthread_create(&thread, NULL, start_job, (void *)&jobs[i]);
    return pthread_join(thread, NULL);
}
