/* One Cluster, since it is slow to start, goes through everything under one load. */
#include "loadtest/rig/cluster.h"
#include "tests/lockcore/locks.h"

enum {
    NAMES = 8
};

static const char *key_of(const char *name)
{
    return rig_format(locks_rig, "lockcore:%s", name);
}

static void assert_spread(rig_cluster *cluster, lockcore_client *client)
{
    const char *names[30];
    lockcore_lock *locks[30];
    for (int i = 0; i < 30; i++)
        names[i] = rig_format(locks_rig, "item %d", i);
    ASSERT_STATUS(lockcore_acquire_all(client, names, 30, 20000, locks), LOCKCORE_OK);
    for (int shard = 0; shard < RIG_SHARDS; shard++)
        ck_assert_int_gt(rig_redis_number(cluster->nodes[shard], "DBSIZE"), 0);
    ASSERT_STATUS(lockcore_release_all(locks, 30), LOCKCORE_OK);
}

static void move_away(rig_cluster *cluster, const char *name, locks_crowd *crowd)
{
    const char *key = key_of(name);
    rig_redis *to = cluster->nodes[rig_cluster_owner(cluster, key) == cluster->nodes[0]];
    rig_cluster_begin_move(cluster, key, to);
    locks_crowd_await(crowd, 3 * NAMES);
    rig_cluster_finish_move(cluster, key, to);
    locks_crowd_await(crowd, 3 * NAMES);
}

START_TEST(locks_spread_over_shards_and_survive_resharding_and_a_failover_under_load)
{
    rig_cluster *cluster = rig_cluster_start(locks_rig, true, NULL);
    lockcore_client *client =
        locks_open(cluster->url, (lockcore_options){.lease_ms = LONG_LEASE_MS});
    assert_spread(cluster, client);
    lockcore_lock *kept = locks_take(client, "kept");
    locks_crowd *crowd = locks_crowd_start(cluster->url, 2, 3, NAMES);

    move_away(cluster, locks_crowd_name(0), crowd);
    move_away(cluster, locks_crowd_name(4), crowd);
    move_away(cluster, "kept", crowd);
    ASSERT_STATUS(lockcore_check(kept), LOCKCORE_OK);

    rig_redis *primary = rig_cluster_owner(cluster, key_of("kept"));
    rig_redis_await_replica(primary, cluster->nodes[RIG_SHARDS + (primary == cluster->nodes[1])]);
    rig_redis_kill(primary);
    rig_cluster_await_failover(cluster, primary);
    locks_crowd_await(crowd, 3 * NAMES);
    locks_crowd_stop(crowd);
    ASSERT_STATUS(lockcore_check(kept), LOCKCORE_OK);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore cluster");
    tcase_add_test(locks_case(suite, "cluster"),
                   locks_spread_over_shards_and_survive_resharding_and_a_failover_under_load);
    return suite;
}
