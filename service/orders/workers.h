/* Threads that serve operations first come, first served, and start only when they are needed.
 * Threads: any thread may push. */
#ifndef SERVICE_ORDERS_WORKERS_H
#define SERVICE_ORDERS_WORKERS_H

#include "service/orders/operation.h"

#define WORKERS_GROUP_MAX 256

typedef struct workers workers;

typedef struct {
    void (*serve)(void *context, operation **ops, size_t count);
    void *context;
    size_t threads; /* at most */
    size_t group;   /* the most operations for one call of `serve`, up to WORKERS_GROUP_MAX */
    size_t backlog; /* the most that may wait for a thread */
} workers_options;

/* NULL if out of memory. */
workers *workers_open(workers_options options);

/* False if the backlog is full, or no thread could be started. */
bool workers_push(workers *self, operation *op);

/* Serves what was pushed, then ends the threads. NULL is ignored. */
void workers_close(workers *self);

#endif
