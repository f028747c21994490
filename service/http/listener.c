#include "service/http/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/clock.h"
#include "service/http/reply.h"
#include "service/log.h"

/* The kernel cuts this to its own limit. */
#define BACKLOG 65535
#define PARKED_MAX 64
#define PARKED_FOR (500 * NS_PER_MS)
#define PAUSE (100 * NS_PER_MS)

struct listener {
    int socket;
    int poller;
    int spare; /* given up to answer a client when the process has no descriptor left; or -1 */
    int64_t resume_at;
    uint64_t turned_away;

    /* Refused sockets stay open a moment: closing would reset a client that is still sending its
     * request, before it has read the 503. A ring, oldest first. */
    struct {
        int socket;
        int64_t close_at;
    } parked[PARKED_MAX];
    size_t first_parked, parked_count;
};

void socket_send_problem(int socket, const problem *trouble)
{
    reply answer = {0};
    reply_with_problem(&answer, trouble);
    buffer whole = {0};
    buffer_add_format(&whole, "HTTP/1.1 %u %s\r\n", answer.status,
                      MHD_get_reason_phrase_for(answer.status));
    for (size_t i = 0; i < answer.header_count; i++)
        buffer_add_format(&whole, "%s: %s\r\n", answer.headers[i].name, answer.headers[i].value);
    buffer_add_format(&whole, "Content-Length: %zu\r\nConnection: close\r\n\r\n",
                      answer.body.length);
    if (!answer.body.failed)
        buffer_add(&whole, answer.body.bytes);
    if (!whole.failed && !answer.body.failed)
        send(socket, whole.bytes, whole.length, MSG_NOSIGNAL | MSG_DONTWAIT);
    buffer_free(&whole);
    reply_clear(&answer);
}

static int watch(listener *self, int action, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = self};
    return epoll_ctl(self->poller, action, self->socket, &event);
}

static void take_spare(listener *self)
{
    if (self->spare < 0)
        self->spare = open("/dev/null", O_RDONLY | O_CLOEXEC);
}

listener *listener_open(listen_address *address, int poller, cause *why)
{
    listener *self = calloc(1, sizeof *self);
    if (self == NULL) {
        cause_set(why, "out of memory");
        return NULL;
    }
    self->poller = poller;
    self->spare = -1;
    self->resume_at = CLOCK_NEVER;
    self->socket =
        socket(address->socket.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const int on = 1;
    if (self->socket < 0 || setsockopt(self->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) ||
        bind(self->socket, &address->socket.any, address->size) || listen(self->socket, BACKLOG) ||
        getsockname(self->socket, &address->socket.any, &address->size) ||
        watch(self, EPOLL_CTL_ADD, EPOLLIN)) {
        cause_set(why, "%s", strerror(errno));
        listener_close(self);
        return NULL;
    }
    take_spare(self);
    return self;
}

static void close_oldest_parked(listener *self)
{
    close(self->parked[self->first_parked].socket);
    self->first_parked = (self->first_parked + 1) % PARKED_MAX;
    self->parked_count--;
}

void listener_turn_away(listener *self, int socket, const char *detail, int64_t now)
{
    log_warning("refused a connection: %s", detail);
    problem trouble;
    problem_set(&trouble, PROBLEM_OVERLOADED, "%s", detail);
    socket_send_problem(socket, &trouble);
    shutdown(socket, SHUT_WR);
    self->turned_away++;

    if (self->parked_count == PARKED_MAX)
        close_oldest_parked(self);
    size_t place = (self->first_parked + self->parked_count++) % PARKED_MAX;
    self->parked[place].socket = socket;
    self->parked[place].close_at = now + PARKED_FOR;
}

static int accept_one(const listener *self)
{
    return accept4(self->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

static bool is_shortage(int error)
{
    return error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM;
}

/* False if not even a refusal is possible. */
static bool turn_away_without_descriptors(listener *self, int64_t now)
{
    if (self->parked_count > 0) {
        close_oldest_parked(self);
    } else if (self->spare >= 0) {
        close(self->spare);
        self->spare = -1;
    }
    int socket = accept_one(self);
    if (socket < 0)
        return !is_shortage(errno);
    listener_turn_away(self, socket, "the instance has no file descriptor left", now);
    return true;
}

int listener_accept(listener *self, int64_t now)
{
    take_spare(self);
    int socket = accept_one(self);
    int error = errno;
    if (socket < 0 && is_shortage(error) && !turn_away_without_descriptors(self, now)) {
        /* The socket stays readable, so watching it would spin. */
        log_warning("cannot accept connections: %s", strerror(error));
        watch(self, EPOLL_CTL_MOD, 0);
        self->resume_at = now + PAUSE;
    }
    return socket;
}

uint64_t listener_turned_away(const listener *self)
{
    return self->turned_away;
}

int64_t listener_tend(listener *self, int64_t now)
{
    if (now >= self->resume_at) {
        watch(self, EPOLL_CTL_MOD, EPOLLIN);
        self->resume_at = CLOCK_NEVER;
    }
    while (self->parked_count > 0 && now >= self->parked[self->first_parked].close_at) {
        close_oldest_parked(self);
        take_spare(self);
    }
    if (self->parked_count == 0)
        return self->resume_at;
    return clock_earlier(self->resume_at, self->parked[self->first_parked].close_at);
}

void listener_close(listener *self)
{
    if (self == NULL)
        return;
    while (self->parked_count > 0)
        close_oldest_parked(self);
    if (self->spare >= 0)
        close(self->spare);
    if (self->socket >= 0)
        close(self->socket);
    free(self);
}
