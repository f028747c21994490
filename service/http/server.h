/* The HTTP side of stocklockd: one thread and one event loop.
 *
 *   listener -> clients (libmicrohttpd) -> request -> orders_submit()
 *                  ^                                       |  any thread
 *                  +---------- reply <---- done <----------+
 */
#ifndef SERVICE_HTTP_SERVER_H
#define SERVICE_HTTP_SERVER_H

#include <signal.h>

#include "service/http/access.h"
#include "service/orders/orders.h"

typedef struct server server;

/* Takes the port, and raises the process's limit on descriptors. The arguments must outlive the
 * result, and `stops` must be blocked in every thread. NULL on failure. */
server *server_open(const config *settings, listen_address *address, const access_policy *policy,
                    const sigset_t *stops, cause *why);

/* Serves until one of the stop signals comes and everything in flight has been answered. */
void server_run(server *self, orders *shop);

/* Call after orders_close(): until then, its threads may still be waking the server. */
void server_close(server *self);

#endif
