#include "loadtest/rig/link.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "loadtest/rig/internal.h"

enum {
    READ_SIZE = 64 * 1024,
    MOST_QUEUED_BYTES = 16 * 1024 * 1024
};

proxy_link *link_open(int client, int target_port)
{
    proxy_link *link = rig_need(calloc(1, sizeof *link));
    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_in target = rig_loopback(target_port);
    link->flows[RIG_REQUEST].socket = client;
    link->flows[RIG_REPLY].socket = server;
    link->flows[RIG_REPLY].ended =
        connect(server, (struct sockaddr *)&target, sizeof target) != 0 && errno != EINPROGRESS;
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return link;
}

static void free_messages(link_message **list)
{
    for (link_message *message = *list, *next; message != NULL; message = next) {
        next = message->next;
        free(message);
    }
    *list = NULL;
}

static link_message *take_first(link_message **list)
{
    link_message *first = *list;
    if (first != NULL)
        DL_DELETE(*list, first);
    return first;
}

void link_close(proxy_link *link)
{
    for (link_flow *flow = link->flows; flow < link->flows + 2; flow++) {
        shutdown(flow->socket, SHUT_RDWR); /* a forked child may hold a copy */
        close(flow->socket);
        free(flow->partial);
        free_messages(&flow->queue);
    }
    free_messages(&link->unanswered);
    free(link);
}

void link_hang_up(proxy_link *link)
{
    shutdown(link->flows[RIG_REQUEST].socket, SHUT_RDWR);
    link->flows[RIG_REQUEST].ended = true;
}

void link_restore(proxy_link *link)
{
    for (link_flow *flow = link->flows; flow < link->flows + 2; flow++) {
        for (link_message *message = flow->queue; message != NULL; message = message->next)
            message->due = 0;
        if (flow->lost_a_message)
            link_hang_up(link);
    }
}

bool link_message_holds(const link_message *message, const char *bytes)
{
    return message != NULL && memmem(message->bytes, message->size, bytes, strlen(bytes)) != NULL;
}

static link_message *copy_message(const char *bytes, size_t size)
{
    link_message *message = rig_need(calloc(1, sizeof *message + size + 1));
    message->size = size;
    memcpy(message->bytes, bytes, size);
    return message;
}

/* The size of the RESP2 message at the start of `bytes`, or 0 if it is not all there yet. */
static size_t message_size(const char *bytes, size_t size)
{
    size_t at = 0;
    for (long values = 1; values > 0; values--) {
        const char *line_end = at < size ? memchr(bytes + at, '\n', size - at) : NULL;
        if (line_end == NULL)
            return 0;
        char type = bytes[at];
        long length = type == '*' || type == '$' ? strtol(bytes + at + 1, NULL, 10) : -1;
        at = (size_t)(line_end - bytes) + 1;
        if (length >= 0 && type == '*')
            values += length;
        else if (length >= 0)
            at += (size_t)length + 2;
    }
    return at <= size ? at : 0;
}

static bool is_command(const link_message *request, const char *name)
{
    const char *header = strchr(request->bytes, '$');
    const char *word = header != NULL ? strchr(header, '\n') : NULL;
    return word != NULL && strncasecmp(word + 1, name, strlen(name)) == 0;
}

static void note_request(proxy_link *link, const link_message *request)
{
    link->subscribed |= is_command(request, "SUBSCRIBE") || is_command(request, "SSUBSCRIBE") ||
                        is_command(request, "PSUBSCRIBE");
    link->opaque |= is_command(request, "PSYNC");
    if (!link->subscribed && !link->opaque && !link->flows[RIG_REQUEST].lost_a_message) {
        link_message *copy = copy_message(request->bytes, request->size);
        DL_APPEND(link->unanswered, copy);
    }
}

static void admit(proxy_link *link, rig_direction direction, link_message *message,
                  link_judge *judge, void *context)
{
    link_flow *flow = &link->flows[direction];
    link_message *request = direction == RIG_REPLY ? take_first(&link->unanswered) : NULL;
    if (direction == RIG_REQUEST)
        note_request(link, message);
    const rig_fault *fault = judge(context, direction, message, request);
    free(request);

    if (fault != NULL && fault->harm == RIG_DELAY)
        message->due = fault->delay_ms > 0 ? clock_after_ms(fault->delay_ms) : CLOCK_NEVER;
    else if (fault != NULL)
        flow->lost_a_message = true;
    if (fault != NULL && fault->harm == RIG_CUT)
        link_hang_up(link);
    if (flow->lost_a_message) {
        free(message);
        return;
    }
    DL_APPEND(flow->queue, message);
    flow->queued_bytes += message->size;
}

static bool wants_input(const link_flow *flow)
{
    return !flow->ended && flow->queued_bytes < MOST_QUEUED_BYTES;
}

static void receive(proxy_link *link, rig_direction direction, link_judge *judge, void *context)
{
    link_flow *flow = &link->flows[direction];
    if (!wants_input(flow))
        return;
    char fresh[READ_SIZE];
    ssize_t received = recv(flow->socket, fresh, sizeof fresh, MSG_DONTWAIT);
    if (received <= 0) {
        flow->ended = received == 0 || (errno != EAGAIN && errno != EINTR);
        return;
    }
    size_t left = flow->partial_size + (size_t)received;
    flow->partial = rig_need(realloc(flow->partial, left));
    memcpy(flow->partial + flow->partial_size, fresh, (size_t)received);

    const char *at = flow->partial;
    while (left > 0) {
        link->opaque |= direction == RIG_REQUEST && *at != '*';
        size_t size = link->opaque ? left : message_size(at, left);
        if (size == 0)
            break;
        admit(link, direction, copy_message(at, size), judge, context);
        at += size;
        left -= size;
    }
    memmove(flow->partial, at, left);
    flow->partial_size = left;
}

/* True if it has more to send as soon as the socket has room. */
static bool deliver(link_flow *flow, const link_flow *receiver, int64_t *wake_at)
{
    while (flow->queue != NULL) {
        link_message *message = flow->queue;
        if (!receiver->ended) {
            if (message->due > clock_now()) {
                *wake_at = clock_earlier(*wake_at, message->due);
                return false;
            }
            ssize_t sent = send(receiver->socket, message->bytes + message->sent,
                                message->size - message->sent, MSG_NOSIGNAL | MSG_DONTWAIT);
            if (sent < 0 && errno == EAGAIN)
                return true;
            if (sent >= 0 && (message->sent += (size_t)sent) < message->size)
                return true;
        }
        flow->queued_bytes -= message->size;
        free(take_first(&flow->queue));
    }
    /* Half a close: a whole one could reset the connection before the last request was read. */
    if (flow->ended && !flow->end_passed_on) {
        shutdown(receiver->socket, SHUT_WR);
        flow->end_passed_on = true;
    }
    return false;
}

bool link_advance(proxy_link *link, link_judge *judge, void *context, bool silent,
                  struct pollfd waits[2], int64_t *wake_at)
{
    receive(link, RIG_REQUEST, judge, context);
    receive(link, RIG_REPLY, judge, context);
    bool blocked[2];
    for (int side = 0; side < 2; side++)
        blocked[side] = !silent && deliver(&link->flows[side], &link->flows[1 - side], wake_at);
    for (int side = 0; side < 2; side++) {
        const link_flow *flow = &link->flows[side];
        short events =
            (short)((wants_input(flow) ? POLLIN : 0) | (blocked[1 - side] ? POLLOUT : 0));
        waits[side] = (struct pollfd){.fd = events != 0 ? flow->socket : -1, .events = events};
    }
    return !link->flows[RIG_REQUEST].ended || !link->flows[RIG_REPLY].ended;
}
