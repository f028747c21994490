#include "service/http/server.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/clock.h"
#include "service/http/clients.h"
#include "service/http/listener.h"
#include "service/log.h"

/* For the store, Redis, audits and refusals, so that no crowd of clients can starve them. */
#define DESCRIPTORS_KEPT_BACK 256
#define EVENTS_AT_ONCE 256
#define ACCEPTS_AT_ONCE 64

struct server {
    const config *settings;
    const listen_address *address;
    const access_policy *policy;
    int64_t max_connections;
    int poller;
    int stop_signals;
    listener *listener; /* NULL once stopping */
    clients *clients;
};

static int64_t fit_connections_to_descriptors(int64_t wanted)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur >= (rlim_t)wanted + DESCRIPTORS_KEPT_BACK)
        return wanted;

    int64_t descriptors = (int64_t)limit.rlim_cur;
    int64_t possible = descriptors >= 2 * DESCRIPTORS_KEPT_BACK
                           ? descriptors - DESCRIPTORS_KEPT_BACK
                           : descriptors / 2;
    if (possible >= wanted)
        return wanted;
    log_warning("--max-connections is cut to %" PRId64 ": the process may open only %" PRId64
                " files (ulimit -n)",
                possible, descriptors);
    return possible;
}

static bool open_parts(server *self, listen_address *address, const sigset_t *stops, cause *why)
{
    struct epoll_event on_stop = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = self};
    self->poller = epoll_create1(EPOLL_CLOEXEC);
    self->stop_signals = signalfd(-1, stops, SFD_CLOEXEC);
    if (self->poller < 0 || self->stop_signals < 0 ||
        epoll_ctl(self->poller, EPOLL_CTL_ADD, self->stop_signals, &on_stop) != 0) {
        cause_set(why, "%s", strerror(errno));
        return false;
    }
    self->listener = listener_open(address, self->poller, why);
    if (self->listener != NULL)
        self->clients = clients_open(self->settings, self->policy, self->poller, why);
    return self->clients != NULL;
}

server *server_open(const config *settings, listen_address *address, const access_policy *policy,
                    const sigset_t *stops, cause *why)
{
    server *self = malloc(sizeof *self);
    if (self == NULL) {
        cause_set(why, "out of memory");
        return NULL;
    }
    *self = (server){.settings = settings,
                     .address = address,
                     .policy = policy,
                     .max_connections = fit_connections_to_descriptors(settings->max_connections)};
    if (open_parts(self, address, stops, why))
        return self;
    cause_set(why, "--listen %s: %s", settings->listen, why->text);
    server_close(self);
    return NULL;
}

static void accept_clients(server *self, int64_t most, int64_t now)
{
    for (int socket; most-- > 0 && (socket = listener_accept(self->listener, now)) >= 0;) {
        if (clients_count(self->clients) < self->max_connections)
            clients_add(self->clients, socket);
        else
            listener_turn_away(self->listener, socket,
                               "the instance has all the connections it takes (--max-connections)",
                               now);
    }
    clients_set_turned_away(self->clients, listener_turned_away(self->listener));
}

static void begin_to_stop(server *self, int64_t now)
{
    log_info("stopping: answering what is in flight");
    /* Those in the backlog are connected already, and closing would reset them. */
    accept_clients(self, self->max_connections, now);
    listener_close(self->listener);
    self->listener = NULL;
    clients_begin_to_stop(self->clients);
}

/* Returns when the next turn is due, if no event comes first. */
static int64_t take_turn(server *self, int64_t due)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(self->poller, events, EVENTS_AT_ONCE, clock_ms_until(due));
    bool told_to_stop = false, has_arrivals = false;
    for (int i = 0; i < count; i++) {
        void *source = events[i].data.ptr;
        if (source == self)
            told_to_stop = true;
        else if (source == self->listener)
            has_arrivals = true;
        else
            clients_note_event(self->clients, source);
    }

    /* First, so that connections which have ended make room for the new. */
    int64_t now = clock_now();
    clients_serve(self->clients, now);
    if (has_arrivals)
        accept_clients(self, ACCEPTS_AT_ONCE, now);
    if (told_to_stop)
        begin_to_stop(self, now);

    due = clients_next_due(self->clients);
    return self->listener == NULL ? due : clock_earlier(due, listener_tend(self->listener, now));
}

void server_run(server *self, orders *shop)
{
    clients_set_shop(self->clients, shop);
    char url[LISTEN_URL_SIZE];
    listen_address_format(self->address, url);
    log_info("stocklockd " STOCKLOCK_VERSION ", lock %s, access %s", self->settings->lock,
             access_policy_describe(self->policy));
    log_info("listening on %s", url);

    for (int64_t due = CLOCK_NEVER; self->listener != NULL || clients_count(self->clients) > 0;)
        due = take_turn(self, due);
}

void server_close(server *self)
{
    clients_close(self->clients);
    listener_close(self->listener);
    if (self->stop_signals >= 0)
        close(self->stop_signals);
    if (self->poller >= 0)
        close(self->poller);
    free(self);
}
