/* How v5, v6 and on serve changes: one thread stands in line for every item that is awaited, and
 * serves all the changes whose locks it has as one batch. No timer fills a batch; it is whatever
 * arrived while the lock was awaited.
 * Threads: any thread may submit. */
#ifndef SERVICE_ORDERS_DISPATCHER_H
#define SERVICE_ORDERS_DISPATCHER_H

#include "service/orders/desk.h"

typedef struct dispatcher dispatcher;

/* NULL if out of memory or threads. */
dispatcher *dispatcher_open(desk *shop);

/* Never blocks; `op` is answered through the desk. */
void dispatcher_submit(dispatcher *self, operation *op);

/* Answers what was submitted and ends the thread. Free only after the guard is closed, since it
 * may call back until then. Both ignore NULL. */
void dispatcher_stop(dispatcher *self);
void dispatcher_free(dispatcher *self);

#endif
