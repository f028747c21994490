/* How the modes without a queue serve a change: on a thread of its own, under a hold of its own. */
#ifndef SERVICE_ORDERS_SIDE_BY_SIDE_H
#define SERVICE_ORDERS_SIDE_BY_SIDE_H

#include "service/orders/desk.h"

/* Blocks until it has answered `op`. */
void side_by_side_serve(desk *shop, operation *op);

#endif
