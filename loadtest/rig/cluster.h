/* A Redis Cluster of three shards with short timeouts. See rig.h for the rules. */
#ifndef LOADTEST_RIG_CLUSTER_H
#define LOADTEST_RIG_CLUSTER_H

#include "loadtest/rig/redis.h"

enum {
    RIG_SHARDS = 3
};

typedef struct {
    const char *url; /* of nodes[0] */
    int node_count;
    rig_redis *nodes[2 * RIG_SHARDS]; /* the first primaries, then their replicas in that order */
} rig_cluster;

/* Returns once every node serves and knows all the others. `options` are for every node. */
rig_cluster *rig_cluster_start(rig *r, bool replicas, const rig_redis_options *options);

/* `key` is the whole Redis key, or just its "{tag}". */
int rig_cluster_slot(rig_cluster *cluster, const char *key);
rig_redis *rig_cluster_owner(rig_cluster *cluster, const char *key);

/* Moves the key's slot to the primary `to`. Between the two halves the slot's keys are on `to`
 * while the old owner answers ASK; after the second it answers MOVED. */
void rig_cluster_begin_move(rig_cluster *cluster, const char *key, rig_redis *to);
void rig_cluster_finish_move(rig_cluster *cluster, const char *key, rig_redis *to);
void rig_cluster_move(rig_cluster *cluster, const char *key, rig_redis *to);

/* After the primary `old` was killed: waits until its replica serves in its place; returns it. */
rig_redis *rig_cluster_await_failover(rig_cluster *cluster, rig_redis *old);

#endif
