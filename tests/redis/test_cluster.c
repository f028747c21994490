#include "common/random.h"
#include "loadtest/rig/cluster.h"
#include "lockcore/redis/topology.h"
#include "tests/redis/helpers.h"

static rig_redis *another_primary(rig_cluster *cluster, const char *key)
{
    return cluster->nodes[rig_cluster_owner(cluster, key) == cluster->nodes[0] ? 1 : 0];
}

static void assert_slots_agree(rig_cluster *cluster)
{
    uint64_t seed = 3;
    for (int round = 0; round < 100; round++) {
        char key[9] = "";
        for (int i = 0; i < 8; i++)
            key[i] = "{}ab\xff"[random_between(&seed, 0, 4)];
        ck_assert_int_eq(redis_key_slot(redis_text(key)), rig_cluster_slot(cluster, key));
    }
}

static void assert_keys_go_straight_to_their_shards(rig *r, rig_cluster *cluster,
                                                    redis_client *client)
{
    for (int i = 0; i < 30; i++)
        ck_assert_int_eq(increment(client, rig_format(r, "key%d", i)), 1);
    for (int i = 0; i < RIG_SHARDS; i++) {
        ck_assert_int_gt(rig_redis_number(cluster->nodes[i], "DBSIZE"), 0);
        ck_assert_ptr_null(strstr(rig_redis_text(cluster->nodes[i], "INFO errorstats"), "MOVED"));
    }
    redis_command size = {.args = (redis_arg[]){redis_text("DBSIZE")},
                          .arg_count = 1,
                          .route = redis_text("a"),
                          .deadline = clock_after_ms(AMPLE_MS)};
    ck_assert_int_eq(call(client, &size).number,
                     rig_redis_number(rig_cluster_owner(cluster, "a"), "DBSIZE"));
}

START_TEST(routes_by_slot_and_keeps_order_through_resharding)
{
    rig *r = rig_open();
    rig_cluster *cluster = rig_cluster_start(r, false, NULL);
    redis_client *client = open_client(cluster->url, &patient);
    ck_assert(redis_is_cluster(client));
    assert_slots_agree(cluster);
    assert_keys_go_straight_to_their_shards(r, cluster, client);

    assert_scripts_keep_order(client, "n", 10, 1);
    rig_redis *target = another_primary(cluster, "n");
    rig_cluster_begin_move(cluster, "n", target);
    assert_scripts_keep_order(client, "n", 300, 11);
    rig_redis_do(target, "SCRIPT FLUSH");
    assert_scripts_keep_order(client, "n", 10, 311);
    rig_cluster_finish_move(cluster, "n", target);
    assert_scripts_keep_order(client, "n", 300, 321);
    rig_cluster_move(cluster, "n", another_primary(cluster, "n"));
    assert_scripts_keep_order(client, "n", 300, 621);

    listener heard = {0};
    listen_to_news(client, &heard);
    for (int i = 0; i < RIG_SHARDS; i++)
        assert_news_arrives(cluster->nodes[i], &heard);
    redis_close(client);
    rig_close(r);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("redis cluster");
    TCase *all = test_case(suite, "cluster");
    tcase_add_test(all, routes_by_slot_and_keeps_order_through_resharding);
    return suite;
}
