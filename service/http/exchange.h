/* One request and its reply, and the way between them. Knows nothing of sockets.
 * Start zeroed, and end with exchange_clear(). */
#ifndef SERVICE_HTTP_EXCHANGE_H
#define SERVICE_HTTP_EXCHANGE_H

#include "service/http/audit.h"
#include "service/http/metrics.h"
#include "service/orders/orders.h"

/* What the exchanges of one server share. But for the atomic, it is the server's thread's. */
typedef struct {
    const config *settings;
    orders *shop;
    http_statistics statistics;
    int audits;
    atomic_size_t unread_page_bytes;
} exchange_context;

typedef struct {
    request request;
    reply reply;
    audit audit;
    bool counts_as_audit;
    size_t unread_page_bytes; /* its share of the context's */
    exchange_context *context;
    void (*on_answer)(void *owner);
    void *owner;
} exchange;

/* Call at the end of the request. True if `reply` is ready; otherwise go on with exchange_submit.
 */
bool exchange_answer_here(exchange *self, exchange_context *context);

/* `on_answer(owner)` runs once, on any thread. Until then, only exchange_abandon() may be called.
 */
void exchange_submit(exchange *self, exchange_context *context, void (*on_answer)(void *owner),
                     void *owner);

void exchange_abandon(exchange *self, exchange_context *context);

/* After `on_answer`, on the server's thread: completes `reply`. */
void exchange_conclude(exchange *self);

/* Leaves it ready for the next request. */
void exchange_clear(exchange *self, exchange_context *context);

#endif
