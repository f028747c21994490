/* The listening socket, and the quick refusal of connections for which there is no room.
 * One thread: the server's. */
#ifndef SERVICE_HTTP_LISTENER_H
#define SERVICE_HTTP_LISTENER_H

#include "service/http/address.h"
#include "service/http/problem.h"

typedef struct listener listener;

/* Binds and listens, and writes the port that it got into `address`. Watches its socket in `poller`
 * (an epoll descriptor), with itself as the event's pointer. NULL on failure. */
listener *listener_open(listen_address *address, int poller, cause *why);

/* A new non-blocking connection, or -1 if none can be had now. */
int listener_accept(listener *self, int64_t now);

/* Answers 503 and takes over `socket`. */
void listener_turn_away(listener *self, int socket, const char *detail, int64_t now);

uint64_t listener_turned_away(const listener *self);

/* Does what is due, and returns when to call again. */
int64_t listener_tend(listener *self, int64_t now);

/* NULL is ignored. */
void listener_close(listener *self);

/* Writes a last reply past libmicrohttpd, without waiting. */
void socket_send_problem(int socket, const problem *trouble);

#endif
