/* The inside of a client. A command is in exactly one list at a time:
 *
 *   redis_send -> link.waiting -> link.in_flight -> client.finished -> its callback
 *                      ^             |      |              ^
 *                      +-- hold <----+      +--> link.unacknowledged
 *                   (Redis turned it away)      (until WAIT answers)
 *
 * The client's mutex guards everything that is not atomic, and every function here needs it. No
 * I/O blocks under it, and no callback runs under it. */
#ifndef LOCKCORE_REDIS_CLIENT_H
#define LOCKCORE_REDIS_CLIENT_H

#include <utlist.h>

#include "common/clock.h"
#include "lockcore/redis/redis.h"
#include "lockcore/redis/topology.h"
#include "lockcore/redis/transport.h"
#include "lockcore/redis/wire.h"

typedef struct redis_request redis_request;
typedef struct redis_link redis_link;
typedef struct redis_node redis_node;
typedef struct redis_channel redis_channel;

enum {
    REDIS_NO_SLOT = -1,
    REDIS_HOLDS = 64,
    REDIS_KNOWN_SCRIPTS = 16
};

/* Takes the reply to a command of the client's own, and may fail the link. It keeps no pointer to
 * the reply, and is not called if the connection breaks first. */
typedef void redis_step(redis_link *link, const redisReply *reply, void *context);

struct redis_request {
    redis_request *prev, *next;
    redis_step *step; /* set for the client's own commands, which have no deadline */
    redis_callback *done;
    void *context;
    uint64_t order; /* of its redis_send(); 0 for the client's own */
    int64_t deadline;
    redis_kind kind;
    bool (*needs_replica)(const redisReply *reply);
    const redis_script *script;
    int slot;
    size_t word_count;
    uint64_t end;          /* the link's count of bytes up to this command's last */
    unsigned refusals;     /* how often Redis has turned it away */
    bool with_source;      /* EVAL, since EVALSHA has failed */
    redis_node *ask_first; /* the target of an ASK */
    redis_wire words;      /* encoded, without EVAL and the script */
    redis_result result;
};

typedef enum {
    REDIS_LINK_COMMANDS,
    REDIS_LINK_SUBSCRIBER,
    REDIS_LINK_SCOUT /* asks sentinels or Cluster nodes who is primary */
} redis_link_job;

typedef enum {
    REDIS_LINK_DOWN,
    REDIS_LINK_OPENING,
    REDIS_LINK_GREETING,
    REDIS_LINK_READY
} redis_link_state;

typedef enum {
    REDIS_ASK_ROLE,
    REDIS_ASK_INFO,
    REDIS_ASK_BACKLOG,
    REDIS_ASK_NOTHING
} redis_role_question;

/* A connection, and its successors. It lives as long as the client. */
struct redis_link {
    redis_link *next;
    redis_client *client;
    redis_link_job job;
    redis_node *node; /* for COMMANDS */
    redis_link_state state;
    redis_transport transport;
    redisReader *reader;
    redis_wire out;
    size_t out_written;
    uint64_t bytes_written; /* over all its connections */
    redis_request *waiting, *in_flight, *unacknowledged;
    const redis_script *known_scripts[REDIS_KNOWN_SCRIPTS];
    bool awaiting_replica;
    bool retiring; /* takes no more commands, and closes once all are answered */
    redis_role_question role_question;
    int64_t role_asked_at;
    int64_t quiet_since; /* the last sign of life, or when the server began to owe one */
    int64_t retry_at;
    unsigned failures; /* since it was last ready */
    cause trouble;     /* the last of them */
};

typedef enum {
    REDIS_REPLICAS_NONE,
    REDIS_REPLICAS_SOME,
    REDIS_REPLICAS_HIDDEN /* the user may not ask */
} redis_replicas;

/* A server. Under Sentinel there is one node, whose endpoint follows the primary. */
struct redis_node {
    redis_node *next;
    redis_endpoint endpoint;
    redis_link ordered;
    redis_link prompt; /* used only while there are replicas */
    redis_replicas replicas;
    bool listed, owns_slots; /* by the last slot map */
};

/* Commands that were turned away, and later ones for the same slots, which must not pass them. */
typedef struct {
    redis_request *requests;
    int64_t until;
    redis_link *refuser; /* and until this link has answered everything up to `end` */
    uint64_t end;
} redis_hold;

typedef enum {
    REDIS_SINGLE,
    REDIS_SENTINEL,
    REDIS_CLUSTER
} redis_shape;

typedef struct {
    redis_link link;
    int64_t due, last_at;
    size_t turn;       /* picks whom to ask */
    unsigned refusals; /* in a row, not counting silence */
    uint64_t order_seen;
} redis_scout;

typedef struct {
    redis_link link;
    redis_channel *channels;
    size_t turn; /* picks the node */
    uint64_t order_seen;
} redis_subscriber;

typedef struct {
    int sockets; /* an epoll set of every link, and of `bell` */
    int bell;    /* interrupts the leader */
    int sleep;   /* the background thread's epoll set: `alarm`, and `sockets` while it is on duty */
    int alarm;
    int64_t alarm_at, chores_at, duty_at;
    _Atomic int64_t timer_at;
    int64_t sleeps_since_poll,
        poll_gap; /* the leader polls when the first has reached the second */
    pthread_t thread;
    bool started, has_leader, on_duty, delivering;
    bool hurried;         /* someone wants replies soon, but is not waiting for them */
    atomic_int followers; /* threads asleep in redis_wait(), or on their way out */
    atomic_int waking;    /* the latter */
} redis_loop;

struct redis_client {
    pthread_mutex_t mutex; /* adaptive: it is mostly held for less time than a sleep takes */
    redis_loop loop;
    int64_t now; /* read once for each round of work */
    bool opening, closing;
    unsigned fork_generation;

    uint64_t last_order;
    size_t outstanding; /* sent, and still without their callback */
    redis_request *finished, *spare;
    size_t spare_count;
    redis_hold holds[REDIS_HOLDS];
    uint64_t holds_in_use; /* a bit each */
    struct redis_drainer *drainers;

    _Atomic redis_shape shape;
    bool shape_known;
    redis_link *links;
    redis_node *nodes;
    redis_node *home;    /* takes what the slot map does not place */
    redis_node **owners; /* of each slot; NULL outside a Cluster */
    redis_scout scout;
    redis_subscriber subscriber;
    uint64_t links_lost, reconnects;

    int64_t silence, replica_wait_ms;
    int64_t (*on_timer)(void *context, int64_t now);
    void (*on_disconnect)(void *context);
    void *context;
    redis_tls tls;
    char address[512];
    redis_url url;
};

/* ---- request.c ---- */

/* NULL without memory. */
redis_request *redis_request_new(redis_client *client);
void redis_request_recycle(redis_client *client, redis_request *request);
void redis_request_free_spares(redis_client *client);

/* Inserts by `order`. */
void redis_request_insert(redis_request **list, redis_request *request);

/* Queues the callback of a request that is in no list. `why` may be NULL to keep the cause. */
void redis_request_finish(redis_client *client, redis_request *request, redis_outcome outcome,
                          const cause *why);
void redis_request_finish_all(redis_client *client, redis_request **list, redis_outcome outcome,
                              const cause *why);

/* Queues a callback that no command asked for, in its place among the replies. Takes `reply`, which
 * may be NULL. */
void redis_announce(redis_client *client, redis_callback *done, void *context,
                    redis_outcome outcome, redisReply *reply);

/* ---- link.c ---- */

void redis_link_init(redis_link *link, redis_client *client, redis_link_job job, redis_node *node);
void redis_link_connect(redis_link *link, const redis_endpoint *endpoint);

/* Handles an event of its descriptor. */
void redis_link_serve(redis_link *link);

/* Connects or writes, as far as the link's state allows. */
void redis_link_pump(redis_link *link);

/* Puts a command of the client's own ahead of all waiting ones. `step` may be NULL. */
void redis_link_ask(redis_link *link, redis_step *step, void *context, const redis_arg *words,
                    size_t count);
#define REDIS_LINK_ASK(link, step, context, ...)                                                   \
    redis_link_ask(link, step, context, (const redis_arg[]){__VA_ARGS__},                          \
                   sizeof((const redis_arg[]){__VA_ARGS__}) / sizeof(redis_arg))

/* The step for a reply that nobody wants. */
void redis_link_ignore(redis_link *link, const redisReply *reply, void *context);

/* "Redis at HOST:PORT: problem". */
void redis_link_blame(const redis_link *link, cause *why, const char *problem);

typedef enum {
    REDIS_FAULT_BROKEN,
    REDIS_FAULT_SILENT,
    REDIS_FAULT_DENIED
} redis_fault;

/* Closing ends the commands in flight, and keeps those that were not written. Failing also backs
 * off, and looks for a new primary. */
void redis_link_close(redis_link *link, const char *problem);
void redis_link_fail(redis_link *link, redis_fault fault, const char *problem);

/* ---- greeting.c ---- */

/* Logs in on a fresh connection, which is ready once everything that this asks is answered. */
void redis_greet(redis_link *link);

/* Fails the link, and returns true, if `reply` shows that the connection is of no use. */
bool redis_greeting_refused(redis_link *link, const redisReply *reply);

/* ---- router.c ---- */

/* Puts a request in the waiting list of the link that should carry it. */
void redis_route(redis_client *client, redis_request *request);

/* After a change of primaries or replicas. */
void redis_reroute_waiting(redis_client *client);

/* Takes a request that left `in_flight`, and its reply. */
void redis_route_reply(redis_link *link, redis_request *request, redisReply *reply);

/* Takes the request, and returns true, if it must wait for an earlier one that was turned away. */
bool redis_hold_back(redis_client *client, redis_request *request);
void redis_release_holds(redis_client *client);

/* ---- replication.c ---- */

void redis_ask_role(redis_link *link);

/* Before a REPLICATED command is written: asks again if the last answer is old. */
void redis_refresh_role(redis_link *link);

/* Finishes a request that has its reply, or keeps it for the next WAIT. */
void redis_finish_or_await_replica(redis_link *link, redis_request *request);
void redis_ask_for_acknowledgement(redis_link *link);

/* ---- cluster.c ---- */

/* Finds or adds. NULL without memory. */
redis_node *redis_node_at(redis_client *client, const redis_endpoint *endpoint);

/* The next node, counting from *turn, that is not known to be in trouble if any such is left. */
redis_node *redis_pick_node(redis_client *client, size_t *turn);

/* Both make the client a Cluster's. False if the reply is no slot map, or memory ran out. */
bool redis_take_slot_map(redis_link *asked, const redisReply *reply);
bool redis_move_slot(redis_client *client, int slot, redis_node *owner);

/* Without a slot map: sends a failed node's commands elsewhere, where MOVED names its successor. */
void redis_forget_failed_owners(redis_client *client);

/* ---- scout.c ---- */

/* Asks soon who is primary, if there is anyone to ask. */
void redis_scout_soon(redis_client *client);
void redis_scout_pump(redis_client *client);
void redis_scout_failed(redis_client *client, redis_fault fault);

/* How long the scout waits for one server. */
int64_t redis_scout_patience(const redis_client *client);

/* ---- subscriber.c ---- */

void redis_subscriber_pump(redis_client *client);
void redis_subscriber_closed(redis_client *client);

/* Takes the reply. */
void redis_subscriber_message(redis_client *client, redisReply *message);

/* Moves the subscriptions off a server that is no longer a primary. */
void redis_subscriber_leave(redis_client *client, const redis_endpoint *endpoint);
void redis_subscriber_free(redis_client *client);

/* ---- chores.c ---- */

/* Ends what is past its deadline, and replaces silent connections. */
void redis_do_chores(redis_client *client);

/* Has the chores done in time to notice if the link stays quiet. */
void redis_watch_link(redis_link *link);

/* Whether it has just failed, or has owed a reply for unusually long. */
bool redis_link_in_trouble(const redis_link *link);

/* ---- loop.c ---- */

/* These three are called without the mutex; the last two also after a failed start. */
bool redis_loop_start(redis_client *client, cause *why);
void redis_loop_stop(redis_client *client);
void redis_loop_free(redis_client *client);

/* Has the chores done, and every link pumped, at `instant` or sooner. */
void redis_chores_by(redis_client *client, int64_t instant);

/* Nobody flushes or waits for a command that a callback sent, so the loop must know of it. */
void redis_note_send(redis_client *client);

/* Writes, and runs the callbacks of finished requests, for which it lets go of the mutex. */
void redis_deliver(redis_client *client);

/* ---- call.c ---- */

/* When the last outstanding command has had its callback. */
void redis_tell_drainers(redis_client *client);

#endif
