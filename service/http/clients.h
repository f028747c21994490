/* The open connections, served by libmicrohttpd inside the server's loop. One thread: the server's.
 *
 * libmicrohttpd gets no thread and no listening socket. Its own loop stalls when exactly 128
 * sockets are ready, leaves clients past its limit unanswered, misses a hang-up while a request
 * waits, and lets a client that drips bytes stay for ever. */
#ifndef SERVICE_HTTP_CLIENTS_H
#define SERVICE_HTTP_CLIENTS_H

#include "service/http/access.h"
#include "service/orders/orders.h"

typedef struct clients clients;

/* Adds its descriptors to `poller`, an epoll descriptor. NULL on failure. */
clients *clients_open(const config *settings, const access_policy *policy, int poller, cause *why);

/* Call before the first clients_add(). */
void clients_set_shop(clients *self, orders *shop);

/* For /metrics. */
void clients_set_turned_away(clients *self, uint64_t count);

/* Takes over `socket`. */
void clients_add(clients *self, int socket);

int64_t clients_count(const clients *self);

/* Give it the pointer of each event that is not the caller's own, before anything else is called.
 */
void clients_note_event(clients *self, void *source);

/* Reads, writes and ends whatever is ready or overdue, without waiting. */
void clients_serve(clients *self, int64_t now);

/* When clients_serve() must run again if no event comes. */
int64_t clients_next_due(const clients *self);

/* From now on each connection ends with its next reply, and idle ones are closed. */
void clients_begin_to_stop(clients *self);

/* No request may be waiting. NULL is ignored. */
void clients_close(clients *self);

#endif
