/* One connection through the fault proxy: its two sockets, and the messages on their way. It cuts
 * the byte streams into RESP messages and asks a judge what becomes of each. One thread at a time.
 */
#ifndef LOADTEST_RIG_LINK_H
#define LOADTEST_RIG_LINK_H

#include <poll.h>

#include "loadtest/rig/proxy.h"

typedef struct link_message {
    struct link_message *prev, *next;
    int64_t due;
    size_t size, sent;
    char bytes[];
} link_message;

/* One direction. `socket` is the one it reads from. */
typedef struct {
    int socket;
    char *partial; /* bytes that do not yet make a whole message */
    size_t partial_size;
    link_message *queue;
    size_t queued_bytes;
    bool ended, end_passed_on, lost_a_message;
} link_flow;

typedef struct proxy_link {
    link_flow flows[2];       /* by rig_direction */
    link_message *unanswered; /* copies of requests, to pair with their replies */
    bool subscribed, opaque;
    struct proxy_link *prev, *next;
} proxy_link;

/* The fault that hits `message`, or NULL. `request` is what a reply answers, where that is known.
 */
typedef const rig_fault *link_judge(void *context, rig_direction direction,
                                    const link_message *message, const link_message *request);

/* Takes the client's socket. */
proxy_link *link_open(int client, int target_port);
void link_close(proxy_link *link);

/* Reads and forwards what it can without blocking; while `silent` it forwards nothing. Fills in
 * what to wait for next, and lowers `*wake_at` to its next delivery. False once both ends are gone.
 */
bool link_advance(proxy_link *link, link_judge *judge, void *context, bool silent,
                  struct pollfd waits[2], int64_t *wake_at);

void link_hang_up(proxy_link *link);
void link_restore(proxy_link *link);
bool link_message_holds(const link_message *message, const char *bytes);

#endif
