#include "loadtest/rig/cluster.h"
#include "tests/redis/helpers.h"

/* "b" lives on the node of the URL, so the clients must have learned of the others. */
START_TEST(follows_a_frozen_primarys_replica)
{
    rig *r = rig_open();
    rig_cluster *cluster = rig_cluster_start(r, true, NULL);
    rig_redis *old = rig_cluster_owner(cluster, "b");
    ck_assert_ptr_eq(old, cluster->nodes[0]);
    for (int i = 0; i < cluster->node_count; i++)
        rig_redis_do(cluster->nodes[i], "ACL SETUSER mapless on nopass ~* +incr +role");
    redis_options options = {.silence_ms = 3600 * 1000, .replica_wait_ms = AMPLE_MS};
    redis_client *client = open_client(cluster->url, &options);
    redis_client *mapless =
        open_client(rig_format(r, "redis://mapless:@127.0.0.1:%d", rig_redis_port(old)),
                    &(redis_options){.silence_ms = 300});
    increment_at_last(mapless, "a");
    ck_assert(redis_is_cluster(mapless));
    answer first = call(client, INCREMENT("b", REDIS_REPLICATED, AMPLE_MS));
    ck_assert(first.outcome == REDIS_REPLIED && first.has_replicas);

    rig_freeze(rig_redis_process(old));
    answer caught = call(client, INCREMENT("b", REDIS_REPLICATED, 3600 * 1000));
    ck_assert_int_eq(caught.outcome, REDIS_MAYBE_RUN);
    ck_assert_int_eq(increment(client, "b"), 2);
    increment_at_last(mapless, "b");
    redis_command ping = {.args = (redis_arg[]){redis_text("PING")},
                          .arg_count = 1,
                          .deadline = clock_after_ms(AMPLE_MS)};
    ck_assert_int_eq(call(client, &ping).outcome, REDIS_REPLIED);
    redis_close(mapless);
    redis_close(client);
    rig_close(r);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("redis cluster_failover");
    TCase *all = test_case(suite, "cluster_failover");
    tcase_add_test(all, follows_a_frozen_primarys_replica);
    return suite;
}
