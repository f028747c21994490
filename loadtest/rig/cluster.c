#include "loadtest/rig/cluster.h"

#include <string.h>

#include "loadtest/rig/internal.h"

enum {
    SLOTS = 16384
};

static const char *id_of(rig_redis *node)
{
    return rig_format(node->rig, "%s", rig_redis_text(node, "CLUSTER MYID"));
}

static int occurrences(const char *text, const char *word)
{
    int count = 0;
    for (; (text = strstr(text, word)) != NULL; text++)
        count++;
    return count;
}

static bool serves(rig_redis *node)
{
    return strstr(rig_redis_text(node, "CLUSTER INFO"), "cluster_state:ok") != NULL;
}

static bool knows_everyone(const rig_cluster *cluster, rig_redis *node)
{
    const char *nodes = rig_redis_text(node, "CLUSTER NODES");
    return occurrences(nodes, "master") == RIG_SHARDS &&
           occurrences(nodes, "slave") == cluster->node_count - RIG_SHARDS;
}

static void start_nodes(rig *r, rig_cluster *cluster, const rig_redis_options *options)
{
    int bus_ports[2 * RIG_SHARDS];
    rig_redis_options own = options != NULL ? *options : (rig_redis_options){0};
    const char *const *extra = own.arguments;
    /* With no replica to promote, a short timeout could only raise false alarms. */
    const char *timeout = cluster->node_count > RIG_SHARDS ? "1000" : "5000";
    for (int i = 0; i < cluster->node_count; i++) {
        bus_ports[i] = rig_port(r);
        own.arguments = rig_join(
            r,
            RIG_LIST("--cluster-enabled", "yes", "--cluster-port",
                     rig_format(r, "%d", bus_ports[i]), "--cluster-node-timeout", timeout,
                     "--cluster-replica-validity-factor", "0", "--cluster-allow-replica-migration",
                     "no", "--repl-ping-replica-period", "1"),
            extra);
        rig_redis *node = cluster->nodes[i] = rig_redis_start(r, &own);
        rig_redis_do(node, "CLUSTER SET-CONFIG-EPOCH %d", i + 1);
        if (i < RIG_SHARDS)
            rig_redis_do(node, "CLUSTER ADDSLOTSRANGE %d %d", i * SLOTS / RIG_SHARDS,
                         (i + 1) * SLOTS / RIG_SHARDS - 1);
        /* Every pair meets, which is quicker than gossip. */
        for (int other = 0; other < i; other++)
            rig_redis_do(node, "CLUSTER MEET 127.0.0.1 %d %d", cluster->nodes[other]->port,
                         bus_ports[other]);
    }
}

rig_cluster *rig_cluster_start(rig *r, bool replicas, const rig_redis_options *options)
{
    rig_cluster *cluster = rig_allocate(r, sizeof *cluster);
    cluster->node_count = replicas ? 2 * RIG_SHARDS : RIG_SHARDS;
    start_nodes(r, cluster, options);
    rig_redis **nodes = cluster->nodes;
    for (int i = RIG_SHARDS; i < cluster->node_count; i++) {
        const char *primary = id_of(nodes[i - RIG_SHARDS]);
        RIG_AWAIT(strcmp(rig_redis_text(nodes[i], "CLUSTER REPLICATE %s", primary), "OK") == 0,
                  "a Cluster replica did not find its primary:\n%s", rig_output(nodes[i]->process));
    }
    for (int i = RIG_SHARDS; i < cluster->node_count; i++)
        rig_redis_await_replica(nodes[i - RIG_SHARDS], nodes[i]);
    for (int i = 0; i < cluster->node_count; i++)
        RIG_AWAIT(knows_everyone(cluster, nodes[i]) && serves(nodes[i]),
                  "the Cluster did not form:\n%s", rig_redis_text(nodes[i], "CLUSTER NODES"));
    cluster->url = nodes[0]->url;
    return cluster;
}

static rig_redis *any_running(const rig_cluster *cluster)
{
    for (int i = 0; i < cluster->node_count; i++)
        if (rig_running(cluster->nodes[i]->process))
            return cluster->nodes[i];
    rig_fail("no node of the Cluster is running");
}

int rig_cluster_slot(rig_cluster *cluster, const char *key)
{
    return (int)rig_redis_number(any_running(cluster), "CLUSTER KEYSLOT %s", key);
}

static rig_redis *owner_seen_by(const rig_cluster *cluster, rig_redis *node, int slot)
{
    redisReply *ranges = rig_redis_command(node, "CLUSTER SLOTS");
    long long port = 0;
    for (size_t i = 0; ranges != NULL && i < ranges->elements; i++) {
        redisReply **range = ranges->element[i]->element;
        if (range[0]->integer <= slot && slot <= range[1]->integer)
            port = range[2]->element[1]->integer;
    }
    freeReplyObject(ranges);
    for (int i = 0; i < cluster->node_count; i++)
        if (cluster->nodes[i]->port == port)
            return cluster->nodes[i];
    return NULL;
}

rig_redis *rig_cluster_owner(rig_cluster *cluster, const char *key)
{
    int slot = rig_cluster_slot(cluster, key);
    rig_redis *owner;
    RIG_AWAIT((owner = owner_seen_by(cluster, any_running(cluster), slot)) != NULL,
              "slot %d has no owner", slot);
    return owner;
}

static void move_keys(rig_redis *from, const rig_redis *to, int slot)
{
    for (bool more = true; more;) {
        redisReply *keys = rig_redis_command(from, "CLUSTER GETKEYSINSLOT %d 100", slot);
        if (keys == NULL)
            rig_fail("the owner of slot %d does not answer", slot);
        for (size_t i = 0; i < keys->elements; i++)
            rig_redis_do(from, "MIGRATE 127.0.0.1 %d %b 0 5000 REPLACE AUTH2 %s %s", to->port,
                         keys->element[i]->str, keys->element[i]->len, RIG_REDIS_USER,
                         RIG_REDIS_PASSWORD);
        more = keys->elements > 0;
        freeReplyObject(keys);
    }
}

void rig_cluster_begin_move(rig_cluster *cluster, const char *key, rig_redis *to)
{
    int slot = rig_cluster_slot(cluster, key);
    rig_redis *from = rig_cluster_owner(cluster, key);
    if (from == to)
        return;
    rig_redis_do(to, "CLUSTER SETSLOT %d IMPORTING %s", slot, id_of(from));
    rig_redis_do(from, "CLUSTER SETSLOT %d MIGRATING %s", slot, id_of(to));
    move_keys(from, to, slot);
}

static bool is_primary(rig_redis *node)
{
    return rig_running(node->process) && strncmp(rig_redis_text(node, "ROLE"), "master", 6) == 0;
}

void rig_cluster_finish_move(rig_cluster *cluster, const char *key, rig_redis *to)
{
    int slot = rig_cluster_slot(cluster, key);
    const char *id = id_of(to);
    /* The new owner first, so that nobody is sent to a node that would send them back. */
    rig_redis_do(to, "CLUSTER SETSLOT %d NODE %s", slot, id);
    for (int i = 0; i < cluster->node_count; i++)
        if (cluster->nodes[i] != to && is_primary(cluster->nodes[i]))
            rig_redis_do(cluster->nodes[i], "CLUSTER SETSLOT %d NODE %s", slot, id);
    for (int i = 0; i < cluster->node_count; i++)
        RIG_AWAIT(!rig_running(cluster->nodes[i]->process) ||
                      owner_seen_by(cluster, cluster->nodes[i], slot) == to,
                  "the move of slot %d did not spread", slot);
}

void rig_cluster_move(rig_cluster *cluster, const char *key, rig_redis *to)
{
    rig_cluster_begin_move(cluster, key, to);
    rig_cluster_finish_move(cluster, key, to);
}

rig_redis *rig_cluster_await_failover(rig_cluster *cluster, rig_redis *old)
{
    if (cluster->node_count == RIG_SHARDS)
        rig_fail("a Cluster without replicas cannot fail over");
    int place = 0;
    while (place < cluster->node_count - 1 && cluster->nodes[place] != old)
        place++;
    rig_redis *partner = cluster->nodes[(place + RIG_SHARDS) % cluster->node_count];
    RIG_AWAIT(is_primary(partner) && serves(partner), "no replica took over:\n%s",
              rig_output(partner->process));
    return partner;
}
