/* A byte stream to one server that never blocks: look-up, connect to each address in turn, TLS.
 * It keeps its descriptor registered with an epoll set. One thread at a time. */
#ifndef LOCKCORE_REDIS_TRANSPORT_H
#define LOCKCORE_REDIS_TRANSPORT_H

#include "lockcore/redis/lookup.h"
#include "lockcore/redis/tls.h"

typedef enum {
    REDIS_IO_DONE,
    REDIS_IO_AGAIN, /* call again after the next event */
    REDIS_IO_FAILED,
    REDIS_IO_DENIED /* a certificate is bad or missing */
} redis_io;

typedef enum {
    REDIS_TRANSPORT_CLOSED,
    REDIS_TRANSPORT_RESOLVING,
    REDIS_TRANSPORT_CONNECTING,
    REDIS_TRANSPORT_SECURING,
    REDIS_TRANSPORT_OPEN
} redis_transport_phase;

/* The owner sets the first four members, and zeroes the rest. */
typedef struct {
    int epoll;
    void *tag;            /* the data of its events */
    const redis_tls *tls; /* NULL for none */
    redis_endpoint endpoint;

    redis_transport_phase phase;
    redis_lookup *lookup;
    const struct addrinfo *next_address;
    int fd; /* in the phases after RESOLVING */
    SSL *session;
    int watched_fd;
    uint32_t watched_events; /* 0 if no descriptor is registered */
} redis_transport;

/* Starts or continues opening; DONE once open. After any failure, close the transport. */
redis_io redis_transport_open(redis_transport *transport, cause *why);

/* Gives up on a connect under way, for the next address; there must be one. */
redis_io redis_transport_skip_address(redis_transport *transport, cause *why);

/* *size is the room or the bytes to write, and after DONE how many were moved: at least one. */
redis_io redis_transport_read(redis_transport *transport, char *data, size_t *size, cause *why);
redis_io redis_transport_write(redis_transport *transport, const char *data, size_t *size,
                               cause *why);

/* With `discard`, bytes that the kernel still holds are never sent. */
void redis_transport_close(redis_transport *transport, bool discard);

#endif
