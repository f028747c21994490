/* The rig's Sentinel group and Cluster form and fail over. */
#include <string.h>

#include "loadtest/rig/cluster.h"
#include "loadtest/rig/sentinel.h"
#include "tests/support/suite.h"

START_TEST(sentinels_fail_over_when_forced_and_when_the_primary_dies)
{
    rig_sentinel *group = rig_sentinel_start(rig_open(), 1, NULL);
    ck_assert_ptr_eq(rig_sentinel_primary(group), group->nodes[0]);
    ck_assert_ptr_eq(rig_sentinel_failover(group), group->nodes[1]);
    rig_redis_kill(group->nodes[1]);
    ck_assert_ptr_eq(rig_sentinel_await_failover(group, group->nodes[1]), group->nodes[0]);
    ck_assert_str_eq(rig_redis_text(group->nodes[0], "SET a 1"), "OK");
}
END_TEST

START_TEST(a_cluster_moves_a_slot_and_fails_over)
{
    rig_cluster *cluster = rig_cluster_start(rig_open(), true, NULL);
    rig_redis *from = rig_cluster_owner(cluster, "a");
    rig_redis *to = cluster->nodes[from == cluster->nodes[0] ? 1 : 0];
    rig_redis_do(from, "SET a 7");

    rig_cluster_begin_move(cluster, "a", to);
    ck_assert(strncmp(rig_redis_text(from, "GET a"), "-ASK", 4) == 0);
    rig_cluster_finish_move(cluster, "a", to);
    ck_assert(strncmp(rig_redis_text(from, "GET a"), "-MOVED", 6) == 0);
    ck_assert_int_eq(rig_redis_number(to, "GET a"), 7);

    rig_redis_kill(to);
    ck_assert_str_eq(rig_redis_text(rig_cluster_await_failover(cluster, to), "SET a 8"), "OK");
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("rig groups");
    tcase_add_test(test_case(suite, "sentinel"),
                   sentinels_fail_over_when_forced_and_when_the_primary_dies);
    tcase_add_test(test_case(suite, "cluster"), a_cluster_moves_a_slot_and_fails_over);
    return suite;
}
