/* Replicas, and a primary that changes. */
#include "loadtest/rig/sentinel.h"
#include "tests/lockcore/locks.h"

static rig_redis *start_replica(void)
{
    return rig_redis_start(locks_rig, &(rig_redis_options){.replica_of = locks_server()});
}

START_TEST(a_grant_that_no_replica_has_is_undone_and_retried_while_renewals_go_on)
{
    rig_redis *replica = start_replica();
    lockcore_client *client = locks_client(STEADY_LEASE_MS);
    lockcore_lock *older = locks_take(client, "older"), *lock;
    ck_assert_int_eq(rig_redis_number(replica, "EXISTS lockcore:older"), 1);
    rig_freeze(rig_redis_process(replica));
    ASSERT_STATUS(locks_try(client, "undone", STEADY_LEASE_MS + 100), LOCKCORE_UNREACHABLE);
    ck_assert(lockcore_held(older));
    lockcore_options hasty = {.no_replica_wait = true};
    locks_take(locks_open(rig_redis_url(locks_server()), hasty), "undone");

    ASSERT_STATUS(lockcore_request(client, RIG_LIST("job"), 1, NULL, NULL, &lock), LOCKCORE_OK);
    WAIT_UNTIL(lockcore_poll(lock) == LOCKCORE_UNREACHABLE);
    rig_thaw(rig_redis_process(replica));
    WAIT_UNTIL(lockcore_held(lock));
    ck_assert(lockcore_held(older));
}
END_TEST

START_TEST(a_hand_over_waits_for_a_replica_too)
{
    rig_redis *replica = start_replica();
    lockcore_client *a = locks_client(3000), *b = locks_client(3000);
    lockcore_lock *lock = locks_take(a, "job");
    WAIT_UNTIL(rig_redis_info(locks_server(), "pubsub_channels") == 2);
    rig_freeze(rig_redis_process(replica));
    lockcore_lock *next = locks_queue(b, "job");
    lockcore_release(lock);
    WAIT_UNTIL(lockcore_poll(next) != LOCKCORE_BUSY);
    ASSERT_STATUS(lockcore_poll(next), LOCKCORE_UNREACHABLE);
    rig_thaw(rig_redis_process(replica));
    WAIT_UNTIL(lockcore_held(next));
}
END_TEST

/* The proxy stands for a name that is moved to the new primary; open sockets stay with the old. */
START_TEST(swapping_primary_and_replica_under_open_sockets_keeps_the_lock_exclusive)
{
    rig_redis *replica = start_replica();
    lockcore_client *client = locks_client_by_proxy(LONG_LEASE_MS);
    lockcore_client *rival = locks_client_by_proxy(LONG_LEASE_MS);
    lockcore_lock *lock = locks_take(client, "job");
    rig_redis_do(replica, "REPLICAOF NO ONE");
    rig_redis_do(locks_server(), "REPLICAOF 127.0.0.1 %d", rig_redis_port(replica));
    rig_proxy_retarget(locks_proxy(), rig_redis_port(replica));

    locks_take(client, "other");
    ck_assert_int_eq(rig_redis_number(replica, "EXISTS lockcore:other"), 1);
    ASSERT_STATUS(lockcore_check(lock), LOCKCORE_OK);
    lockcore_lock *next = locks_queue(rival, "job");
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
    WAIT_UNTIL(lockcore_held(next));
}
END_TEST

START_TEST(a_sentinel_failover_under_load_keeps_surviving_holds_and_reports_the_others)
{
    rig_sentinel *group = rig_sentinel_start(locks_rig, 1, NULL);
    lockcore_client *client = locks_open(group->url, (lockcore_options){.lease_ms = LONG_LEASE_MS});
    lockcore_lock *kept = locks_take(client, "kept"), *gone = locks_take(client, "gone");
    rig_redis_do(group->nodes[1], "CONFIG SET replica-read-only no");
    ck_assert_int_eq(rig_redis_number(group->nodes[1], "DEL lockcore:gone"), 1);
    rig_redis_do(group->nodes[1], "CONFIG SET replica-read-only yes");
    locks_crowd *crowd = locks_crowd_start(group->url, 2, 2, 2);
    locks_crowd_await(crowd, 20);

    rig_redis_kill(group->nodes[0]);
    rig_sentinel_await_failover(group, group->nodes[0]);
    locks_crowd_await(crowd, 20);
    locks_crowd_stop(crowd);
    WAIT_UNTIL(!lockcore_held(gone));
    ASSERT_STATUS(lockcore_check(kept), LOCKCORE_OK);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore failover");
    TCase *tests = locks_case(suite, "failover");
    tcase_add_test(tests, a_grant_that_no_replica_has_is_undone_and_retried_while_renewals_go_on);
    tcase_add_test(tests, a_hand_over_waits_for_a_replica_too);
    tcase_add_test(tests, swapping_primary_and_replica_under_open_sockets_keeps_the_lock_exclusive);
    tcase_add_test(tests,
                   a_sentinel_failover_under_load_keeps_surviving_holds_and_reports_the_others);
    return suite;
}
