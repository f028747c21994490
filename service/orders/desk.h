/* What every part of the order path shares: the store, the guard, and the way to answer.
 * Threads: the first four members never change, and any thread may call. */
#ifndef SERVICE_ORDERS_DESK_H
#define SERVICE_ORDERS_DESK_H

#include <pthread.h>

#include "service/guards/guard.h"
#include "service/orders/statistics.h"

typedef struct {
    const config *settings;
    const guard_mode *mode;
    store *store;
    guard *guard;

    pthread_mutex_t mutex; /* for the counts */
    statistics counts;
} desk;

/* Counts `op` as waiting and sets its deadline. Past --max-waiting, answers it and returns false.
 */
bool desk_admit(desk *self, operation *op);

/* Hands `op` back to its submitter, with the outcome that it has. Do not touch it afterwards. */
void desk_answer(desk *self, operation *op);

/* The same, for an operation that changed nothing. */
void desk_refuse(desk *self, operation *op, operation_outcome outcome, const char *why);

/* A deadline for one call to the store. It leaves the call a fair chance even when the wait for
 * the lock has used up nearly all the time until `deadline`. */
int64_t desk_store_deadline(const desk *self, int64_t deadline);

#endif
