/* A primary with replicas, watched by three sentinels with short timeouts. See rig.h. */
#ifndef LOADTEST_RIG_SENTINEL_H
#define LOADTEST_RIG_SENTINEL_H

#include "loadtest/rig/redis.h"

#define RIG_SENTINEL_MASTER "stocklock"

enum {
    RIG_SENTINELS = 3,
    RIG_MOST_REPLICAS = 4
};

typedef struct {
    const char *url; /* redis+sentinel://...,...,.../stocklock */
    int node_count;
    rig_redis *nodes[1 + RIG_MOST_REPLICAS]; /* nodes[0] is the first primary */
    rig_redis *sentinels[RIG_SENTINELS];
} rig_sentinel;

/* Returns once a failover is possible. `options` are for the data nodes. */
rig_sentinel *rig_sentinel_start(rig *r, int replicas, const rig_redis_options *options);

/* The node that the sentinels name. */
rig_redis *rig_sentinel_primary(rig_sentinel *group);

/* After `old` was killed or frozen: waits until the sentinels name another primary; returns it. */
rig_redis *rig_sentinel_await_failover(rig_sentinel *group, rig_redis *old);

/* Forces a failover with every node alive, and returns the new primary once the old follows it. */
rig_redis *rig_sentinel_failover(rig_sentinel *group);

#endif
