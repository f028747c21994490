#include "loadtest/rig/sentinel.h"

#include <stdlib.h>
#include <string.h>

#include "loadtest/rig/internal.h"

/* Each sentinel is told of all the others and of the replicas, which saves it finding them. */
static const char *configuration(rig *r, const rig_sentinel *group, const int *ports, int self)
{
    const char *text =
        rig_format(r,
                   "sentinel myid %040d\n"
                   "sentinel monitor " RIG_SENTINEL_MASTER " 127.0.0.1 %d 2\n"
                   "sentinel auth-user " RIG_SENTINEL_MASTER " " RIG_REDIS_USER "\n"
                   "sentinel auth-pass " RIG_SENTINEL_MASTER " " RIG_REDIS_PASSWORD "\n"
                   "sentinel down-after-milliseconds " RIG_SENTINEL_MASTER " 1000\n"
                   "sentinel failover-timeout " RIG_SENTINEL_MASTER " 2000\n",
                   ports[self], group->nodes[0]->port);
    for (int i = 1; i < group->node_count; i++)
        text = rig_format(r, "%ssentinel known-replica " RIG_SENTINEL_MASTER " 127.0.0.1 %d\n",
                          text, group->nodes[i]->port);
    for (int i = 0; i < RIG_SENTINELS; i++)
        if (i != self)
            text = rig_format(
                r, "%ssentinel known-sentinel " RIG_SENTINEL_MASTER " 127.0.0.1 %d %040d\n", text,
                ports[i], ports[i]);
    return text;
}

static bool can_fail_over(const rig_sentinel *group, rig_redis *sentinel)
{
    const char *peers = rig_redis_text(sentinel, "SENTINEL sentinels " RIG_SENTINEL_MASTER);
    if (strstr(peers, "disconnected") != NULL || strstr(peers, "s_down") != NULL)
        return false;
    const char *replicas = rig_redis_text(sentinel, "SENTINEL replicas " RIG_SENTINEL_MASTER);
    return group->node_count == 1 || (strstr(replicas, "master-link-status\nok") != NULL &&
                                      strstr(replicas, "master-link-status\nerr") == NULL &&
                                      strstr(replicas, "disconnected") == NULL);
}

rig_sentinel *rig_sentinel_start(rig *r, int replicas, const rig_redis_options *options)
{
    if (replicas < 0 || replicas > RIG_MOST_REPLICAS)
        rig_fail("a Sentinel group has at most %d replicas", RIG_MOST_REPLICAS);
    rig_sentinel *group = rig_allocate(r, sizeof *group);
    rig_redis_options node = options != NULL ? *options : (rig_redis_options){0};
    for (; group->node_count <= replicas; group->node_count++) {
        node.replica_of = group->nodes[0];
        group->nodes[group->node_count] = rig_redis_start(r, &node);
    }
    int ports[RIG_SENTINELS];
    for (int i = 0; i < RIG_SENTINELS; i++)
        ports[i] = rig_port(r);
    for (int i = 0; i < RIG_SENTINELS; i++) {
        group->sentinels[i] =
            rig_redis_start_sentinel(r, ports[i], configuration(r, group, ports, i));
        /* A replica is fit to promote only if its INFO is under five ping periods old, and during a
         * failover INFO comes once a second. A shorter ping period therefore aborts failovers.
         * The other sentinels demote a promoted replica after four publish periods without news
         * from the leader, so those must outlast the failover timeout. */
        rig_redis_do(group->sentinels[i], "SENTINEL DEBUG info-period 200 ping-period 400 "
                                          "ask-period 100 publish-period 600 tilt-period 1000");
    }
    for (int i = 0; i < RIG_SENTINELS; i++)
        RIG_AWAIT(can_fail_over(group, group->sentinels[i]), "the sentinels did not meet:\n%s",
                  rig_output(group->sentinels[i]->process));
    group->url = rig_format(
        r, "redis+sentinel://127.0.0.1:%d,127.0.0.1:%d,127.0.0.1:%d/" RIG_SENTINEL_MASTER, ports[0],
        ports[1], ports[2]);
    return group;
}

static rig_redis *named_by(const rig_sentinel *group, rig_redis *sentinel)
{
    const char *port = strchr(
        rig_redis_text(sentinel, "SENTINEL get-master-addr-by-name " RIG_SENTINEL_MASTER), '\n');
    for (int i = 0; port != NULL && i < group->node_count; i++)
        if (group->nodes[i]->port == strtol(port, NULL, 10))
            return group->nodes[i];
    return NULL;
}

/* NULL while the running sentinels disagree. */
static rig_redis *agreed_primary(const rig_sentinel *group)
{
    rig_redis *agreed = NULL;
    for (int i = 0; i < RIG_SENTINELS; i++) {
        if (!rig_running(group->sentinels[i]->process))
            continue;
        rig_redis *named = named_by(group, group->sentinels[i]);
        if (named == NULL || (agreed != NULL && named != agreed))
            return NULL;
        agreed = named;
    }
    return agreed;
}

rig_redis *rig_sentinel_await_failover(rig_sentinel *group, rig_redis *old)
{
    rig_redis *primary;
    RIG_AWAIT((primary = agreed_primary(group)) != NULL && primary != old,
              "the sentinels named no new primary:\n%s", rig_output(group->sentinels[0]->process));
    return primary;
}

rig_redis *rig_sentinel_primary(rig_sentinel *group)
{
    return rig_sentinel_await_failover(group, NULL);
}

/* A sentinel refuses while its last failover lasts or it knows no fit replica, and may abort one
 * that it accepted. So this asks until it has happened. */
static bool forced_away_from(const rig_sentinel *group, const rig_redis *old)
{
    for (int i = 0; i < RIG_SENTINELS; i++) {
        rig_redis *sentinel = group->sentinels[i];
        if (!rig_running(sentinel->process))
            continue;
        /* In this order: a failover that ends between the two must not be followed by another. */
        bool busy = strstr(rig_redis_text(sentinel, "SENTINEL master " RIG_SENTINEL_MASTER),
                           "failover_in_progress") != NULL;
        rig_redis *named = named_by(group, sentinel);
        if (!busy && named == old)
            rig_redis_text(sentinel, "SENTINEL failover " RIG_SENTINEL_MASTER);
        return named != NULL && named != old;
    }
    return false;
}

rig_redis *rig_sentinel_failover(rig_sentinel *group)
{
    rig_redis *old = rig_sentinel_primary(group);
    RIG_AWAIT(forced_away_from(group, old), "the sentinels would not fail over:\n%s",
              rig_output(group->sentinels[0]->process));
    rig_redis *primary = rig_sentinel_await_failover(group, old);
    if (rig_running(old->process))
        rig_redis_await_replica(primary, old);
    return primary;
}
