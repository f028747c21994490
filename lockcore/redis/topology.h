/* What Redis's replies say about servers, slots and replicas. No I/O; any thread may call. The
 * parsers take any reply, and return false if it is not of the expected shape. */
#ifndef LOCKCORE_REDIS_TOPOLOGY_H
#define LOCKCORE_REDIS_TOPOLOGY_H

#include "lockcore/redis/redis.h"
#include "lockcore/redis/url.h"

enum {
    REDIS_SLOTS = 16384
};

int redis_key_slot(redis_arg key);

typedef enum {
    REDIS_REFUSAL_NONE,  /* no error, or one that is the caller's business */
    REDIS_REFUSAL_MOVED, /* the slot has a new owner */
    REDIS_REFUSAL_ASK,   /* this key is on another node while its slot moves */
    REDIS_REFUSAL_NO_SCRIPT,
    REDIS_REFUSAL_LATER,   /* loading, busy or without a quorum */
    REDIS_REFUSAL_REPLICA, /* the server is not a primary */
    REDIS_REFUSAL_ACCESS
} redis_refusal;

/* Anything but NONE means that the command did not run. */
redis_refusal redis_refusal_in(const redisReply *reply);

/* Whether an error says that an ACL rule stopped a script halfway. */
bool redis_script_was_forbidden(const redisReply *error);

/* A MOVED or ASK error. Here and below, `asked` stands in for a host that Redis leaves empty. */
bool redis_parse_redirect(const redisReply *reply, const redis_endpoint *asked, int *slot,
                          redis_endpoint *target);

typedef struct {
    int first, last;
    size_t node_count; /* the primary, then its replicas */
} redis_slot_range;

/* One element of the reply to CLUSTER SLOTS, and then one of its nodes. */
bool redis_parse_slot_range(const redisReply *element, redis_slot_range *range);
bool redis_parse_slot_node(const redisReply *element, size_t index, const redis_endpoint *asked,
                           redis_endpoint *node);

/* The reply to SENTINEL GET-MASTER-ADDR-BY-NAME. */
bool redis_parse_master_address(const redisReply *reply, redis_endpoint *primary);

typedef struct {
    bool primary;
    bool has_replicas; /* ones that are online, and so can acknowledge */
} redis_role;

/* The reply to ROLE or to INFO REPLICATION. */
bool redis_parse_role(const redisReply *reply, redis_role *role);

/* The reply to MEMORY STATS. A server that keeps no replication backlog has no replica; one that
 * keeps it has, or had one within repl-backlog-ttl. */
bool redis_parse_backlog(const redisReply *reply, bool *kept);

/* Whether a reply on a subscribed connection is a message: its channel and data are then strings
 * in element[1] and element[2]. */
bool redis_is_message(const redisReply *reply);

#endif
