#include "service/http/clients.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

#include "common/clock.h"
#include "service/http/exchange.h"
#include "service/http/listener.h"
#include "service/http/wire.h"

/* A client that has closed only its sending side still gets a prompt reply, and when the server
 * stops, a request that is already on its way still gets in. */
#define SHORT_GRACE (100 * NS_PER_MS)
/* When the server stops: for a request or a reply that is half sent. */
#define STOP_GRACE (2 * NS_PER_S)
#define SWEEP_SPACING (25 * NS_PER_MS)
#define SLOWEST_READER_BYTES_A_MS 16

typedef enum {
    IDLE,
    READING_HEAD,
    READING_BODY,
    WAITING, /* suspended; the exchange is with the order path */
    ANSWERED,
    SENDING,
    CUT_OFF
} client_state;

typedef struct client {
    clients *all;
    struct MHD_Connection *connection;
    int socket;
    client_state state;
    bool hung_up;
    int64_t deadline;
    char *target;
    exchange exchange;
    struct client *prev, *next;
    struct client *next_answered;
} client;

struct clients {
    const access_policy *policy;
    exchange_context context;
    struct MHD_Daemon *daemon;
    int poller;
    int wakeup;
    client *list;
    _Atomic(client *) answered; /* a stack that any thread pushes on */
    int64_t now;
    int64_t sweep_at;
    bool stopping;
};

static int64_t time_allowed(const client *self)
{
    const clients *all = self->all;
    int64_t idle = all->context.settings->idle_ms * NS_PER_MS;
    if (self->state == WAITING)
        return self->hung_up ? SHORT_GRACE : CLOCK_NEVER;
    if (self->state == SENDING) {
        int64_t length = (int64_t)wire_body_length(&self->exchange.reply);
        return all->stopping ? STOP_GRACE : idle + length / SLOWEST_READER_BYTES_A_MS * NS_PER_MS;
    }
    if (self->hung_up || (all->stopping && self->state == IDLE))
        return SHORT_GRACE;
    return all->stopping ? STOP_GRACE : idle;
}

/* Time runs from the change of state, and arriving bytes do not add to it. */
static void enter(client *self, client_state state)
{
    if (self->state == CUT_OFF)
        return;
    self->state = state;
    int64_t allowed = time_allowed(self);
    self->deadline = allowed == CLOCK_NEVER ? CLOCK_NEVER : self->all->now + allowed;
    self->all->sweep_at = clock_earlier(self->all->sweep_at, self->deadline);
}

/* libmicrohttpd then finds the socket dead and closes it. */
static void cut_off(client *self)
{
    shutdown(self->socket, SHUT_RDWR);
    self->state = CUT_OFF;
    self->deadline = CLOCK_NEVER;
}

static void expire(client *self)
{
    if (self->state == WAITING) {
        exchange_abandon(&self->exchange, &self->all->context);
        self->deadline = CLOCK_NEVER;
        return;
    }
    if (self->state == READING_HEAD || self->state == READING_BODY) {
        problem *refusal = &self->exchange.request.refusal;
        if (refusal->kind == PROBLEM_NONE)
            problem_set(refusal, PROBLEM_TOO_SLOW, "the %s did not arrive in full in time",
                        self->state == READING_HEAD ? "headers" : "body");
        socket_send_problem(self->socket, refusal);
    }
    cut_off(self);
}

static void sweep(clients *self)
{
    int64_t earliest = CLOCK_NEVER;
    client *each;
    DL_FOREACH (self->list, each) {
        if (each->deadline <= self->now)
            expire(each);
        earliest = clock_earlier(earliest, each->deadline);
    }
    self->sweep_at = clock_later(earliest, self->now + SWEEP_SPACING);
}

/* On any thread. Only the first answer of a batch costs a system call. */
static void on_answer(void *owner)
{
    client *self = owner;
    clients *all = self->all;
    client *top = atomic_load(&all->answered);
    do
        self->next_answered = top;
    while (!atomic_compare_exchange_weak(&all->answered, &top, self));
    if (top == NULL)
        eventfd_write(all->wakeup, 1);
}

static void resume_answered(clients *self)
{
    for (client *each = atomic_exchange(&self->answered, NULL); each; each = each->next_answered) {
        each->state = ANSWERED;
        each->deadline = CLOCK_NEVER;
        MHD_resume_connection(each->connection);
    }
}

static enum MHD_Result send_reply(client *self)
{
    enter(self, SENDING);
    return wire_send_reply(self->connection, &self->exchange.reply, self->all->stopping);
}

static enum MHD_Result on_head(client *self, const char *method, const char *decoded_path,
                               const char *version)
{
    exchange *current = &self->exchange;
    request_head head = {.method = method, .target = self->target, .version = version};
    wire_read_headers(self->connection, decoded_path, &head);
    self->state = READING_BODY;
    if (request_read_head(&current->request, &head, self->all->policy))
        return MHD_YES;
    /* A reply this early makes libmicrohttpd close the connection. */
    reply_with_refusal(&current->reply, &current->request);
    return send_reply(self);
}

static enum MHD_Result on_body(client *self, const char *bytes, size_t *length)
{
    /* libmicrohttpd takes no reply in the middle of a body. */
    if (!request_add_body(&self->exchange.request, bytes, *length))
        expire(self);
    *length = 0;
    return MHD_YES;
}

static enum MHD_Result on_end(client *self)
{
    exchange_context *context = &self->all->context;
    if (exchange_answer_here(&self->exchange, context))
        return send_reply(self);
    enter(self, WAITING);
    MHD_suspend_connection(self->connection);
    exchange_submit(&self->exchange, context, on_answer, self);
    return MHD_YES;
}

static enum MHD_Result on_progress(void *unused, struct MHD_Connection *connection,
                                   const char *decoded_path, const char *method,
                                   const char *version, const char *bytes, size_t *length,
                                   void **owner)
{
    (void)unused, (void)connection;
    client *self = *owner;
    if (self == NULL || self->target == NULL)
        return MHD_NO;
    switch (self->state) {
    case READING_HEAD:
        return on_head(self, method, decoded_path, version);
    case READING_BODY:
        return *length > 0 ? on_body(self, bytes, length) : on_end(self);
    case ANSWERED:
        exchange_conclude(&self->exchange);
        return send_reply(self);
    default:
        return MHD_NO;
    }
}

/* The only moment at which the path and query are still as they were sent. */
static void *on_request_line(void *unused, const char *target, struct MHD_Connection *connection)
{
    (void)unused;
    client *self =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (self != NULL) {
        self->target = strdup(target != NULL ? target : "");
        enter(self, READING_HEAD);
    }
    return self;
}

static void forget_request(client *self)
{
    exchange_clear(&self->exchange, &self->all->context);
    free(self->target);
    self->target = NULL;
}

static void on_request_over(void *unused, struct MHD_Connection *connection, void **owner,
                            enum MHD_RequestTerminationCode how)
{
    (void)unused, (void)connection, (void)how;
    client *self = *owner;
    if (self == NULL)
        return;
    forget_request(self);
    enter(self, IDLE);
}

static client *welcome(clients *all, struct MHD_Connection *connection)
{
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    client *self = calloc(1, sizeof *self);
    /* Closing the socket takes it out of the poller again. */
    struct epoll_event on_hang_up = {.events = EPOLLRDHUP | EPOLLONESHOT, .data.ptr = self};
    if (self == NULL || epoll_ctl(all->poller, EPOLL_CTL_ADD, socket, &on_hang_up) != 0) {
        free(self);
        shutdown(socket, SHUT_RDWR);
        return NULL;
    }
    self->all = all;
    self->connection = connection;
    self->socket = socket;
    DL_APPEND(all->list, self);
    all->context.statistics.connections++;
    enter(self, IDLE);
    return self;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **owner,
                          enum MHD_ConnectionNotificationCode what)
{
    clients *all = context;
    client *self = *owner;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        *owner = welcome(all, connection);
    } else if (self != NULL) {
        forget_request(self);
        DL_DELETE(all->list, self);
        all->context.statistics.connections--;
        free(self);
    }
}

static bool watch(clients *self, int descriptor, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = self};
    return epoll_ctl(self->poller, EPOLL_CTL_ADD, descriptor, &event) == 0;
}

clients *clients_open(const config *settings, const access_policy *policy, int poller, cause *why)
{
    clients *self = calloc(1, sizeof *self);
    if (self == NULL) {
        cause_set(why, "out of memory");
        return NULL;
    }
    self->policy = policy;
    self->context.settings = settings;
    self->poller = poller;
    self->sweep_at = CLOCK_NEVER;
    self->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    // clang-format off
    self->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME,
        0, NULL, NULL, on_progress, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)settings->max_connections + 1,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)WIRE_POOL_SIZE,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, self,
        MHD_OPTION_URI_LOG_CALLBACK, on_request_line, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_over, NULL,
        MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_END);
    // clang-format on

    /* Edge-triggered, the eventfd reports each write and need never be read. */
    if (self->wakeup >= 0 && self->daemon != NULL && watch(self, self->wakeup, EPOLLIN | EPOLLET) &&
        watch(self, MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, EPOLLIN))
        return self;
    cause_set(why, "cannot start the HTTP server: %s", strerror(errno));
    clients_close(self);
    return NULL;
}

void clients_set_shop(clients *self, orders *shop)
{
    self->context.shop = shop;
}

void clients_set_turned_away(clients *self, uint64_t count)
{
    self->context.statistics.turned_away = count;
}

void clients_add(clients *self, int socket)
{
    /* Nothing uses the peer's address, but libmicrohttpd wants one. It closes on failure. */
    const struct sockaddr_in anyone = {.sin_family = AF_INET};
    MHD_add_connection(self->daemon, socket, (const struct sockaddr *)&anyone, sizeof anyone);
}

int64_t clients_count(const clients *self)
{
    return (int64_t)self->context.statistics.connections;
}

void clients_note_event(clients *self, void *source)
{
    if (source == self)
        return;
    client *leaving = source;
    leaving->hung_up = true;
    self->now = clock_now();
    enter(leaving, leaving->state);
}

void clients_serve(clients *self, int64_t now)
{
    self->now = now;
    resume_answered(self);
    MHD_run(self->daemon);
    /* Afterwards, so that what came in while this process was held up is not called late. */
    if (now >= self->sweep_at)
        sweep(self);
}

int64_t clients_next_due(const clients *self)
{
    MHD_UNSIGNED_LONG_LONG ms;
    if (MHD_get_timeout(self->daemon, &ms) == MHD_YES)
        return clock_earlier(self->sweep_at, self->now + (int64_t)ms * NS_PER_MS);
    return self->sweep_at;
}

void clients_begin_to_stop(clients *self)
{
    self->stopping = true;
    client *each;
    DL_FOREACH (self->list, each)
        enter(each, each->state);
}

void clients_close(clients *self)
{
    if (self == NULL)
        return;
    if (self->daemon != NULL)
        MHD_stop_daemon(self->daemon);
    if (self->wakeup >= 0)
        close(self->wakeup);
    free(self);
}
