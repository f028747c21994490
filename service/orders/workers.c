#include "service/orders/workers.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

struct workers {
    workers_options options;
    pthread_mutex_t mutex;
    pthread_cond_t pushed;
    operation *queue;
    size_t queued;
    size_t idle;
    bool closing;
    size_t started;
    pthread_t threads[];
};

static void *work(void *argument)
{
    workers *self = argument;
    pthread_mutex_lock(&self->mutex);
    while (self->queue != NULL || !self->closing) {
        if (self->queue == NULL) {
            self->idle++;
            pthread_cond_wait(&self->pushed, &self->mutex);
            self->idle--;
            continue;
        }
        operation *group[WORKERS_GROUP_MAX];
        size_t count = 0;
        while (self->queue != NULL && count < self->options.group) {
            operation *first = self->queue;
            DL_DELETE(self->queue, first);
            group[count++] = first;
        }
        self->queued -= count;
        pthread_mutex_unlock(&self->mutex);
        self->options.serve(self->options.context, group, count);
        pthread_mutex_lock(&self->mutex);
    }
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

workers *workers_open(workers_options options)
{
    workers *self = calloc(1, sizeof *self + options.threads * sizeof *self->threads);
    if (self == NULL)
        return NULL;
    self->options = options;
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->pushed, NULL);
    return self;
}

bool workers_push(workers *self, operation *op)
{
    pthread_mutex_lock(&self->mutex);
    if (self->queued >= self->idle && self->started < self->options.threads &&
        pthread_create(&self->threads[self->started], NULL, work, self) == 0)
        self->started++;
    bool accepted = self->started > 0 && self->queued < self->options.backlog;
    if (accepted) {
        DL_APPEND(self->queue, op);
        self->queued++;
    }
    pthread_mutex_unlock(&self->mutex);
    pthread_cond_signal(&self->pushed);
    return accepted;
}

void workers_close(workers *self)
{
    if (self == NULL)
        return;
    pthread_mutex_lock(&self->mutex);
    self->closing = true;
    pthread_cond_broadcast(&self->pushed);
    pthread_mutex_unlock(&self->mutex);
    for (size_t i = 0; i < self->started; i++)
        pthread_join(self->threads[i], NULL);
    pthread_cond_destroy(&self->pushed);
    pthread_mutex_destroy(&self->mutex);
    free(self);
}
