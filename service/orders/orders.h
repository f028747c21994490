/* The shop behind the HTTP layer: takes operations, and answers each through its callback.
 * Threads: any thread may submit and read the statistics. */
#ifndef SERVICE_ORDERS_ORDERS_H
#define SERVICE_ORDERS_ORDERS_H

#include "service/config.h"
#include "service/orders/operation.h"
#include "service/orders/statistics.h"

typedef struct orders orders;

/* Opens the store and the guard. `settings` must outlive the result. NULL on failure, and `why`
 * then starts with the flag at fault. */
orders *orders_open(const config *settings, cause *why);

/* Never blocks. */
void orders_submit(orders *self, operation *op);

void orders_statistics(orders *self, statistics *out);

/* Every submitted operation must be done. Waits for the last releases to reach Redis. */
void orders_close(orders *self);

#endif
