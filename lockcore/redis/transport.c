#include "lockcore/redis/transport.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* Often enough that firewalls keep an idle connection, and a dead one is gone before its next use.
 */
enum {
    KEEPALIVE_IDLE_S = 15,
    KEEPALIVE_INTERVAL_S = 5
};

static redis_io failed(cause *why, int error)
{
    cause_set(why, "%s", strerrordesc_np(error));
    return REDIS_IO_FAILED;
}

/* Closing is not enough: a forked child's copy of the descriptor would keep it registered. */
static void unwatch(redis_transport *transport)
{
    if (transport->watched_events != 0)
        epoll_ctl(transport->epoll, EPOLL_CTL_DEL, transport->watched_fd, NULL);
    transport->watched_events = 0;
}

/* Returns `result` unless the descriptor cannot be watched. */
static redis_io watch(redis_transport *transport, int fd, uint32_t events, redis_io result,
                      cause *why)
{
    if (transport->watched_events == events)
        return result;
    struct epoll_event event = {.events = events, .data.ptr = transport->tag};
    int operation = transport->watched_events == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
    if (epoll_ctl(transport->epoll, operation, fd, &event) != 0)
        return failed(why, errno);
    transport->watched_fd = fd;
    transport->watched_events = events;
    return result;
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static void close_socket(redis_transport *transport)
{
    unwatch(transport);
    if (transport->phase >= REDIS_TRANSPORT_CONNECTING)
        close(transport->fd);
    transport->phase = REDIS_TRANSPORT_CLOSED;
}

static redis_io connect_to(redis_transport *transport, const struct sockaddr *address,
                           socklen_t size, cause *why)
{
    close_socket(transport);
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return failed(why, errno);
    transport->fd = fd;
    transport->phase = REDIS_TRANSPORT_CONNECTING;
    if (address->sa_family != AF_UNIX) {
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
        set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
        set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    }
    if (connect(fd, address, size) != 0 && errno != EINPROGRESS)
        return failed(why, errno);
    return watch(transport, fd, EPOLLOUT, REDIS_IO_AGAIN, why);
}

redis_io redis_transport_skip_address(redis_transport *transport, cause *why)
{
    redis_io result = REDIS_IO_FAILED;
    while (result == REDIS_IO_FAILED && transport->next_address != NULL) {
        const struct addrinfo *address = transport->next_address;
        transport->next_address = address->ai_next;
        result = connect_to(transport, address->ai_addr, address->ai_addrlen, why);
    }
    return result;
}

static redis_io finish_lookup(redis_transport *transport, cause *why)
{
    int bell = redis_lookup_pending(transport->lookup);
    if (bell >= 0)
        return watch(transport, bell, EPOLLIN, REDIS_IO_AGAIN, why);
    const char *error;
    transport->next_address = redis_lookup_answer(transport->lookup, &error);
    if (transport->next_address == NULL)
        cause_set(why, "cannot look up the host: %s", error);
    return redis_transport_skip_address(transport, why);
}

static redis_io start(redis_transport *transport, cause *why)
{
    if (transport->endpoint.port == 0) {
        struct sockaddr_un address = {.sun_family = AF_UNIX};
        memcpy(address.sun_path, transport->endpoint.host, sizeof address.sun_path - 1);
        return connect_to(transport, (const struct sockaddr *)&address, sizeof address, why);
    }
    transport->lookup = redis_lookup_start(&transport->endpoint);
    if (transport->lookup == NULL)
        return failed(why, errno);
    transport->phase = REDIS_TRANSPORT_RESOLVING;
    return finish_lookup(transport, why);
}

/* The meaning of a TLS call that did not succeed. `always` are events to keep watching. */
static redis_io tls_trouble(redis_transport *transport, int returned, uint32_t always, cause *why)
{
    int error = SSL_get_error(transport->session, returned);
    if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE)
        return watch(transport, transport->fd,
                     always | (error == SSL_ERROR_WANT_READ ? EPOLLIN : EPOLLOUT), REDIS_IO_AGAIN,
                     why);
    long verdict = SSL_get_verify_result(transport->session);
    bool wants_ours = ERR_GET_REASON(ERR_peek_error()) == SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED;
    cause_set(why, "TLS failed: %s", redis_tls_error());
    if (verdict != X509_V_OK)
        cause_set(why, "its TLS certificate was refused: %s",
                  X509_verify_cert_error_string(verdict));
    return verdict != X509_V_OK || wants_ours ? REDIS_IO_DENIED : REDIS_IO_FAILED;
}

static redis_io opened(redis_transport *transport, cause *why)
{
    transport->phase = REDIS_TRANSPORT_OPEN;
    return watch(transport, transport->fd, EPOLLIN, REDIS_IO_DONE, why);
}

static redis_io secure(redis_transport *transport, cause *why)
{
    ERR_clear_error();
    int returned = SSL_connect(transport->session);
    return returned == 1 ? opened(transport, why) : tls_trouble(transport, returned, 0, why);
}

static redis_io finish_connect(redis_transport *transport, cause *why)
{
    /* The event may be left over from an earlier socket. */
    if (poll(&(struct pollfd){.fd = transport->fd, .events = POLLOUT}, 1, 0) <= 0)
        return REDIS_IO_AGAIN;
    int error = 0;
    getsockopt(transport->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    if (error != 0) {
        failed(why, error);
        return redis_transport_skip_address(transport, why);
    }
    if (transport->tls == NULL)
        return opened(transport, why);
    transport->session =
        redis_tls_session(transport->tls, &transport->fd, transport->endpoint.host);
    if (transport->session == NULL)
        return failed(why, ENOMEM);
    transport->phase = REDIS_TRANSPORT_SECURING;
    return secure(transport, why);
}

redis_io redis_transport_open(redis_transport *transport, cause *why)
{
    switch (transport->phase) {
    case REDIS_TRANSPORT_CLOSED:
        return start(transport, why);
    case REDIS_TRANSPORT_RESOLVING:
        return finish_lookup(transport, why);
    case REDIS_TRANSPORT_CONNECTING:
        return finish_connect(transport, why);
    case REDIS_TRANSPORT_SECURING:
        return secure(transport, why);
    default:
        return REDIS_IO_DONE;
    }
}

redis_io redis_transport_read(redis_transport *transport, char *data, size_t *size, cause *why)
{
    if (transport->session != NULL) {
        ERR_clear_error();
        return SSL_read_ex(transport->session, data, *size, size)
                   ? REDIS_IO_DONE
                   : tls_trouble(transport, 0, transport->watched_events, why);
    }
    ssize_t received = recv(transport->fd, data, *size, 0);
    if (received < 0)
        return errno == EAGAIN ? REDIS_IO_AGAIN : failed(why, errno);
    if (received == 0) {
        cause_set(why, "the connection was closed");
        return REDIS_IO_FAILED;
    }
    *size = (size_t)received;
    return REDIS_IO_DONE;
}

redis_io redis_transport_write(redis_transport *transport, const char *data, size_t *size,
                               cause *why)
{
    if (transport->session != NULL) {
        ERR_clear_error();
        if (!SSL_write_ex(transport->session, data, *size, size))
            return tls_trouble(transport, 0, EPOLLIN, why);
    } else {
        ssize_t sent = send(transport->fd, data, *size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EAGAIN)
            return failed(why, errno);
        if (sent < 0)
            return watch(transport, transport->fd, EPOLLIN | EPOLLOUT, REDIS_IO_AGAIN, why);
        *size = (size_t)sent;
    }
    return watch(transport, transport->fd, EPOLLIN, REDIS_IO_DONE, why);
}

void redis_transport_close(redis_transport *transport, bool discard)
{
    if (transport->session != NULL && transport->phase == REDIS_TRANSPORT_OPEN && !discard) {
        SSL_shutdown(transport->session);
        ERR_clear_error();
    }
    SSL_free(transport->session);
    transport->session = NULL;
    if (transport->phase >= REDIS_TRANSPORT_CONNECTING && discard)
        setsockopt(transport->fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
    close_socket(transport);
    redis_lookup_free(transport->lookup);
    transport->lookup = NULL;
    transport->next_address = NULL;
}
