/* Real Redis servers, from the redis-server on PATH. See rig.h for the rules. */
#ifndef LOADTEST_RIG_REDIS_H
#define LOADTEST_RIG_REDIS_H

#include <hiredis/hiredis.h>

#include "loadtest/rig/process.h"

typedef struct rig_redis rig_redis;

typedef struct {
    bool durable;                /* appendonly, appendfsync always; otherwise nothing is saved */
    bool unix_socket, ipv6, tls; /* one of these changes the URL; the plain port stays open too */
    const char *tls_names;       /* the certificate's; "DNS:localhost,IP:127.0.0.1" */
    rig_redis *replica_of;       /* the start waits until the primary counts this replica in WAIT */
    /* Such as RIG_LIST("--requirepass", "secret"). The rig logs in as a user of its own. */
    const char *const *arguments;
} rig_redis_options;

/* Returns once the server answers. */
rig_redis *rig_redis_start(rig *r, const rig_redis_options *options);

/* A server in sentinel mode on `port`, with these lines in its configuration. */
rig_redis *rig_redis_start_sentinel(rig *r, int port, const char *configuration);

/* redis://127.0.0.1:PORT, redis://[::1]:PORT, rediss://localhost:PORT or unix:///PATH. */
const char *rig_redis_url(const rig_redis *redis);
int rig_redis_port(const rig_redis *redis); /* the plain one */
int rig_redis_tls_port(const rig_redis *redis);
const char *rig_redis_ca_file(const rig_redis *redis); /* each TLS server has a CA of its own */
const char *rig_redis_folder(const rig_redis *redis);
rig_process *rig_redis_process(const rig_redis *redis); /* a new one after each restart */

void rig_redis_kill(rig_redis *redis);
/* Kills it if it runs, and starts it on the same port. Only a durable server keeps its data. */
void rig_redis_restart(rig_redis *redis);
/* A restart that loses all data, durable or not. */
void rig_redis_wipe(rig_redis *redis);

/* Waits until `replica` follows `primary` and has all that was written there so far. */
void rig_redis_await_replica(rig_redis *primary, rig_redis *replica);

/* One command to this very node, on a new connection. The format is hiredis's: blanks part the
 * arguments, and %s is one argument whatever it holds. */

/* NULL if there is no answer within 5 s. Free it with freeReplyObject(). */
redisReply *rig_redis_command(rig_redis *redis, const char *format, ...);

/* The reply as text: a string or status as it is, a number in digits, "(nil)", "-ERR ...", an
 * array's elements parted by newlines, or "(no answer)". Valid until this thread's next call. */
const char *rig_redis_text(rig_redis *redis, const char *format, ...);

/* Fails unless the reply is a number, or a string that is one. */
int64_t rig_redis_number(rig_redis *redis, const char *format, ...);

/* Fails on an error reply or none. */
void rig_redis_do(rig_redis *redis, const char *format, ...);

/* The number after "FIELD:" in INFO ALL, or -1. For "cmdstat_evalsha" it is the count of calls. */
int64_t rig_redis_info(rig_redis *redis, const char *field);

#endif
