#include "base/queue.h"

#include "base/units.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

struct queue {
    pthread_mutex_t lock;
    sem_t changed; /* Unlike that for a condition, the wait for this ends at a signal. */
    bool is_awaited;
    struct buffer content;
    bool closed;
    void (*wake)(void *context);
    void *context;
};

struct queue *queue_create(void (*wake)(void *context), void *context)
{
    struct queue *queue = memory_allocate(1, sizeof *queue);
    pthread_mutex_init(&queue->lock, NULL);
    sem_init(&queue->changed, 0, 0);
    queue->wake = wake;
    queue->context = context;
    return queue;
}

void queue_destroy(struct queue *queue)
{
    if (!queue)
        return;
    sem_destroy(&queue->changed);
    pthread_mutex_destroy(&queue->lock);
    buffer_free(&queue->content);
    free(queue);
}

static void unlock_and_announce(struct queue *queue)
{
    bool is_awaited = queue->is_awaited;
    queue->is_awaited = false;
    pthread_mutex_unlock(&queue->lock);
    if (is_awaited)
        sem_post(&queue->changed);
    if (queue->wake)
        queue->wake(queue->context);
}

void queue_put(struct queue *queue, const void *data, size_t size)
{
    if (!size)
        return;
    pthread_mutex_lock(&queue->lock);
    buffer_append(&queue->content, data, size);
    unlock_and_announce(queue);
}

void queue_close(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    unlock_and_announce(queue);
}

static void wait_for_change(struct queue *queue, uint32_t timeout_ms)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    uint64_t ns = (uint64_t)deadline.tv_nsec + timeout_ms * NS_PER_MS;
    deadline.tv_sec += (time_t)(ns / NS_PER_S);
    deadline.tv_nsec = (long)(ns % NS_PER_S);
    queue->is_awaited = true;
    pthread_mutex_unlock(&queue->lock);
    sem_timedwait(&queue->changed, &deadline);
    pthread_mutex_lock(&queue->lock);
    queue->is_awaited = false;
}

bool queue_take(struct queue *queue, struct buffer *out, uint32_t timeout_ms)
{
    pthread_mutex_lock(&queue->lock);
    if (timeout_ms && !queue->content.size && !queue->closed)
        wait_for_change(queue, timeout_ms);
    bool open = queue->content.size || !queue->closed;
    if (out->size) {
        buffer_append(out, queue->content.data, queue->content.size);
    } else {
        struct buffer empty = *out;
        *out = queue->content;
        queue->content = empty;
    }
    queue->content.size = 0;
    pthread_mutex_unlock(&queue->lock);
    return open;
}

size_t queue_size(struct queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    size_t size = queue->content.size;
    pthread_mutex_unlock(&queue->lock);
    return size;
}
