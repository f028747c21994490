/* The project's Redis client: pipelined commands, scripts and subscriptions on one server, a
 * Sentinel group or a Cluster, with deadlines, reconnects and TLS.
 *
 *   redis[s]://[[user]:password@]host[:port][/db]
 *   unix://[[user]:password@]/path[?db=N]
 *   redis[s]+sentinel://[[user]:password@]host[:port][,host[:port]...]/master[/db]
 *                                         [?sentinel_user=U&sentinel_password=P]
 *
 * Threads:   any thread may call anything. A client has one background thread.
 * Callbacks: run on that thread or on one inside redis_wait(), redis_call*(), redis_drain() or
 *            redis_close(), and never inside any other call. So a caller may hold a mutex of its
 *            own, which its callbacks also take, around every other call. Reply and subscription
 *            callbacks run one at a time and in order. They may send (flushed for them), raise
 *            and set the timer, and must not block.
 * Time:      deadlines are instants of common/clock.h.
 * Errors:    no message holds a password. Nothing prints, exits or raises SIGPIPE. */
#ifndef LOCKCORE_REDIS_REDIS_H
#define LOCKCORE_REDIS_REDIS_H

#include <hiredis/hiredis.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "common/cause.h"

typedef struct redis_client redis_client;

/* ---- Opening and closing ---- */

/* Zero means the default. Strings are copied. */
typedef struct {
    const char *ca_file;     /* PEM file of a private CA, trusted instead of the system's */
    int64_t silence_ms;      /* a connection that owes a reply this long is replaced; 2,000 */
    int64_t replica_wait_ms; /* the longest WAIT; 500 */
    /* Runs on the background thread when the instant of redis_set_timer() has come, possibly beside
     * a reply callback and under the same rules. Returns its next instant, or CLOCK_NEVER. */
    int64_t (*on_timer)(void *context, int64_t now);
    /* Runs like a reply callback when an established connection for commands is lost or dropped.
     * The next command connects again. */
    void (*on_disconnect)(void *context);
    void *context;
} redis_options;

typedef enum {
    REDIS_OPEN_OK = 0,
    REDIS_OPEN_BAD_URL,
    REDIS_OPEN_UNREACHABLE,
    REDIS_OPEN_DENIED, /* password, ACL, database number, certificate or CA file */
    REDIS_OPEN_NO_MEMORY
} redis_open_status;

/* Whether `text` starts with one of the schemes above; it may still be malformed. */
bool redis_is_url(const char *text);

/* Connects and logs in. A refused connection fails at once. `options` and `why` may be NULL. On
 * failure *out is NULL. */
redis_open_status redis_open(const char *url, const redis_options *options, int64_t deadline,
                             redis_client **out, cause *why);

/* Blocks until every command sent so far, and any that its callback sends, has had its callback.
 * False if the deadline came first. */
bool redis_drain(redis_client *client, int64_t deadline);

/* Stops the timer, ends each outstanding command through its callback (where redis_send() now
 * returns false), and frees the client. No other thread may be using it. NULL is ignored. */
void redis_close(redis_client *client);

/* True in a child forked after the open; costs one load. The child may call only this and
 * redis_close(), which then leaves the parent's connections alone. */
bool redis_forked(const redis_client *client);

/* Costs one load. For a user who may not ask CLUSTER SLOTS, it turns true with the first MOVED
 * or CROSSSLOT. */
bool redis_is_cluster(const redis_client *client);

/* Connections that were made to replace a lost one. */
uint64_t redis_reconnects(redis_client *client);

/* Where the client points, for messages: the URL without its credentials. */
const char *redis_address(const redis_client *client);

/* ---- Commands ---- */

typedef struct {
    const char *data;
    size_t size;
} redis_arg;

static inline redis_arg redis_text(const char *text)
{
    return (redis_arg){text, strlen(text)};
}

/* Writes `number` in decimal into `digits`, to which the result points. */
#define REDIS_DIGITS 21
redis_arg redis_number(char digits[REDIS_DIGITS], int64_t number);

/* Read-only once initialised, and fit for any number of clients. The script and its source must
 * outlive the commands that use it. An error of its own that starts with one of Redis's words for a
 * refusal (NOPERM, BUSY, ...) is taken to mean that it wrote nothing. */
typedef struct {
    redis_arg source;
    char sha[41];
} redis_script;

void redis_script_init(redis_script *script, const char *source);

typedef enum {
    REDIS_REPLIED = 0,  /* ran; the reply is not an error */
    REDIS_ERROR,        /* Redis answered with an error; a script keeps its earlier writes */
    REDIS_NOT_RUN,      /* certainly did not run, and never will */
    REDIS_DENIED,       /* the same, because of a password, an ACL rule or a certificate */
    REDIS_MAYBE_RUN,    /* sent and not answered: it may have run, or may still run */
    REDIS_UNREPLICATED, /* ran, and there is a reply, but no replica acknowledged it in time */
} redis_outcome;

typedef struct {
    redis_outcome outcome;
    redisReply *reply; /* RESP2; set for REPLIED, ERROR and UNREPLICATED, else NULL */
    bool has_replicas; /* with a reply: its server has replicas, or would not say */
    bool forbidden;    /* it ran, but an ACL rule stopped its script (ERROR) or its WAIT */
    cause why;         /* set unless REPLIED */
} redis_result;

/* Commands for one key run in the order of their redis_send(), with two exceptions: PROMPT ones may
 * pass or trail the other kinds while the primary has replicas, and a command that Redis turned
 * away (redirect, flushed script) is resent behind any that Redis took meanwhile. */
typedef enum {
    REDIS_PROMPT = 0, /* never stands behind a WAIT: renewals, reads */
    REDIS_REPLICATED, /* where the primary has replicas, REPLIED means that one has the write */
    REDIS_IN_ORDER,   /* keeps its place among REPLICATED commands, but awaits no replica */
} redis_kind;

typedef struct {
    /* With a script, `args` are its `key_count` keys and then its arguments. Without, they are the
     * command's words, and a `key_count` of 1 says that args[1] is a key. The first key picks the
     * shard; a command without one goes to the URL's node while that lives. */
    const redis_script *script;
    const redis_arg *args;
    size_t arg_count;
    size_t key_count;
    redis_arg route; /* optional: a key that picks the shard instead */
    int64_t deadline;
    redis_kind kind;
    /* Optional, for REPLICATED: false if this reply shows that nothing needs a replica. It runs
     * under the client's mutex and may only look at the reply. */
    bool (*needs_replica)(const redisReply *reply);
} redis_command;

/* The reply is freed after the call, unless the callback takes it and sets result->reply to NULL.
 */
typedef void redis_callback(void *context, redis_result *result);

/* Queues a copy of the command, without I/O: follow it with a flush or redis_wait(). `done` (may be
 * NULL) runs exactly once, by the deadline. Until then the client reconnects, follows redirects and
 * failovers, and resends what certainly did not run; after it nothing is sent. False, and no
 * callback, if memory ran out or the client is closing. */
bool redis_send(redis_client *client, const redis_command *command, redis_callback *done,
                void *context);

/* Writes what is queued, in one write a connection, and has replies read as soon as they come. Best
 * called outside the caller's own mutex. */
void redis_flush(redis_client *client);

/* The same for replies that are in no hurry, such as a release's: the next redis_wait() reads them,
 * or the background thread a millisecond or two later. Wakes no thread. */
void redis_flush_lazily(redis_client *client);

/* Sends and waits. Returns result->outcome. End every result with redis_result_free(). */
redis_outcome redis_call(redis_client *client, const redis_command *command, redis_result *result);

/* The same for `count` commands in one write. True if all were REPLIED. */
bool redis_call_all(redis_client *client, const redis_command *commands, size_t count,
                    redis_result *results);

void redis_result_free(redis_result *result);

/* ---- Waiting ---- */

/* Zeroed means lowered. One thread at a time waits on a flag. It may be freed once no
 * redis_raise() can still begin; one that has already ended the wait touches it no more. */
typedef struct {
    atomic_int state;
} redis_flag;

/* Flushes, then blocks until `flag` is raised (true; it is lowered again) or the deadline passes.
 * Meanwhile the thread reads replies and runs callbacks, unless another already does, so a lone
 * caller pays for no second thread. Hold no mutex that a callback takes. */
bool redis_wait(redis_client *client, redis_flag *flag, int64_t deadline);

/* Takes no mutex, and makes a system call only if another thread is blocked on the flag. */
void redis_raise(redis_client *client, redis_flag *flag);

/* Has on_timer run at `instant`, unless it is already due sooner (then this costs one load). */
void redis_set_timer(redis_client *client, int64_t instant);

/* ---- Subscriptions ---- */

typedef enum {
    REDIS_SUBSCRIBE_OK,     /* also after each reconnect; messages before it may have been missed */
    REDIS_SUBSCRIBE_LOST,   /* the connection broke, and the client is subscribing again */
    REDIS_SUBSCRIBE_DENIED, /* the user may not use the channel: no message will come */
} redis_subscription_state;

typedef struct {
    const char *channel; /* copied; reached by PUBLISH on any node of a Cluster */
    void (*on_message)(void *context, const char *data, size_t size); /* data[size] is NUL */
    void (*on_state)(void *context, redis_subscription_state state);  /* may be NULL */
    void *context;
} redis_subscription;

/* Subscribes in the background, on a connection of its own, until the client is closed. False if
 * memory ran out. */
bool redis_subscribe(redis_client *client, const redis_subscription *subscription);

#endif
