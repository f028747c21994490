/* Operations that only read, and so take no lock. Each call blocks on the store and gives its
 * operations their outcomes; the caller answers them. Any thread may call. */
#ifndef SERVICE_ORDERS_QUERIES_H
#define SERVICE_ORDERS_QUERIES_H

#include "service/orders/desk.h"

/* Up to WORKERS_GROUP_MAX of GET_STOCK, GET_ORDER and CANCEL (whose order it finds), in one read.
 */
void query_lookups(desk *shop, operation *const *ops, size_t count);

/* A list, an audit or a readiness probe. */
void query_one(desk *shop, operation *op);

#endif
