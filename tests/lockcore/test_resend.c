/* Messages that are dropped, delayed or given up on. */
#include "common/random.h"
#include "tests/lockcore/locks.h"

static void harm_next(rig_harm harm, rig_direction direction, int64_t delay_ms)
{
    rig_proxy_add(locks_proxy(), (rig_fault){harm, direction, "lockcore:job", delay_ms, false});
}

/* With the script loaded, the next message that names a lock is the one that acts. */
static lockcore_client *warm_client(int64_t lease_ms)
{
    lockcore_client *client = locks_client_by_proxy(lease_ms);
    locks_inspect(client, "warm");
    return client;
}

static void assert_gone_and_not_renewed(lockcore_client *client)
{
    WAIT_UNTIL(!locks_key_exists("job"));
    ck_assert_uint_eq(lockcore_statistics(client).renewals, 0);
}

START_TEST(acquires_given_up_at_random_leave_no_key_and_no_renewals)
{
    lockcore_client *client = warm_client(SHORT_LEASE_MS), *rival = locks_client(SHORT_LEASE_MS);
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        lockcore_lock *blocker = NULL, *lock;
        if (random_between(&seed, 0, 1) == 0)
            lockcore_acquire(rival, "job", 0, &blocker);
        ASSERT_STATUS(lockcore_request(client, RIG_LIST("job"), 1, NULL, NULL, &lock), LOCKCORE_OK);
        clock_sleep_until(clock_now() + random_between(&seed, 0, 300) * NS_PER_US);
        if (blocker != NULL)
            lockcore_release(blocker);
        lockcore_release(lock);
        locks_try(client, "job", random_between(&seed, 0, 1));
    }
    WAIT_UNTIL(!locks_key_exists("job"));
    uint64_t renewals = lockcore_statistics(client).renewals;
    clock_sleep_ms(SHORT_LEASE_MS);
    rig_proxy_count(locks_proxy(), "lockcore:job");
    clock_sleep_ms(SHORT_LEASE_MS);
    ck_assert_int_eq(rig_proxy_count(locks_proxy(), "lockcore:job"), 0);
    ck_assert_uint_eq(lockcore_statistics(client).renewals, renewals);
    ck_assert(!locks_key_exists("job"));
}
END_TEST

START_TEST(after_a_dropped_reply_to_an_acquire_one_release_frees_the_lock)
{
    lockcore_client *client = warm_client(LONG_LEASE_MS), *rival = locks_client(0);
    harm_next(RIG_CUT, RIG_REPLY, 0);
    lockcore_lock *lock = locks_take(client, "job");
    ck_assert_int_eq(rig_proxy_hits(locks_proxy()), 1);
    ASSERT_STATUS(locks_try(rival, "job", 0), LOCKCORE_BUSY);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
    locks_take(rival, "job");
}
END_TEST

START_TEST(an_acquire_or_its_reply_delayed_past_the_deadline_is_undone)
{
    lockcore_client *client = warm_client(SHORT_LEASE_MS);
    harm_next(RIG_DELAY, _i == 0 ? RIG_REQUEST : RIG_REPLY, 0);
    ASSERT_STATUS(locks_try(client, "job", 50), LOCKCORE_UNREACHABLE);
    WAIT_UNTIL(rig_proxy_hits(locks_proxy()) == 1);
    clock_sleep_ms(SHORT_LEASE_MS + 100); /* by now the client has given up on the connection */
    rig_proxy_restore(locks_proxy());
    WAIT_UNTIL(rig_redis_info(locks_server(), "cmdstat_set") > 0);
    assert_gone_and_not_renewed(client);
}
END_TEST

START_TEST(a_grant_whose_reply_comes_after_its_lease_is_not_used)
{
    lockcore_client *client = warm_client(100), *rival = locks_client(LONG_LEASE_MS);
    harm_next(RIG_DELAY, RIG_REPLY, 150);
    lockcore_lock *lock;
    ASSERT_STATUS(lockcore_request(client, RIG_LIST("job"), 1, NULL, NULL, &lock), LOCKCORE_OK);
    WAIT_UNTIL(rig_proxy_hits(locks_proxy()) == 1);
    /* The client asks afresh, and either of the two may win; but never both. */
    lockcore_lock *other;
    ASSERT_STATUS(lockcore_request(rival, RIG_LIST("job"), 1, NULL, NULL, &other), LOCKCORE_OK);
    for (int64_t end = clock_after_ms(300); clock_now() < end; clock_sleep_ms(1))
        ck_assert(!(lockcore_held(other) && lockcore_held(lock)));
    WAIT_UNTIL(lockcore_held(other) || lockcore_held(lock));
}
END_TEST

START_TEST(a_release_resent_after_a_dropped_reply_leaves_the_next_holder_alone)
{
    lockcore_client *client = warm_client(LONG_LEASE_MS), *rival = locks_client(LONG_LEASE_MS);
    lockcore_lock *lock = locks_take(client, "job"), *next = locks_queue(rival, "job");
    rig_proxy_count(locks_proxy(), "lockcore:job");
    harm_next(RIG_CUT, RIG_REPLY, 0);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
    WAIT_UNTIL(lockcore_held(next) && rig_proxy_count(locks_proxy(), "lockcore:job") >= 2);
    ASSERT_STATUS(locks_try(client, "job", 0), LOCKCORE_BUSY);
    ASSERT_STATUS(lockcore_check(next), LOCKCORE_OK);
}
END_TEST

START_TEST(a_late_release_does_not_free_the_same_threads_next_hold)
{
    lockcore_options options = {.lease_ms = LONG_LEASE_MS, .timeout_ms = 500};
    lockcore_client *client = locks_open(rig_proxy_url(locks_proxy()), options);
    lockcore_client *rival = locks_client(0);
    lockcore_lock *lock = locks_take(client, "job");
    harm_next(RIG_DELAY, RIG_REQUEST, 0);
    lockcore_release(lock);
    WAIT_UNTIL(rig_proxy_hits(locks_proxy()) == 1);
    lock = locks_take(client, "job");
    int64_t calls = rig_redis_info(locks_server(), "cmdstat_evalsha");
    rig_proxy_restore(locks_proxy());
    WAIT_UNTIL(rig_redis_info(locks_server(), "cmdstat_evalsha") > calls);
    locks_assert_kept(lock, rival, "job", 50);
}
END_TEST

START_TEST(a_dropped_release_is_not_kept_alive_by_a_thread_that_goes_on_locking)
{
    lockcore_client *client = warm_client(STEADY_LEASE_MS), *rival = locks_client(LONG_LEASE_MS);
    lockcore_lock *lock = locks_take(client, "job"), *next = locks_queue(rival, "job");
    harm_next(RIG_DROP, RIG_REQUEST, 0);
    lockcore_release(lock);
    WAIT_UNTIL(locks_try(client, "job", 5) != LOCKCORE_INVALID && lockcore_held(next));
    ck_assert_int_eq(rig_proxy_hits(locks_proxy()), 1);
}
END_TEST

START_TEST(a_release_that_was_cut_off_is_sent_again)
{
    lockcore_lock *lock = locks_take(warm_client(LONG_LEASE_MS), "job");
    harm_next(RIG_CUT, RIG_REQUEST, 0);
    lockcore_release(lock);
    locks_take(locks_client(0), "job");
    ck_assert_int_eq(rig_proxy_hits(locks_proxy()), 1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore resend");
    TCase *tests = locks_case(suite, "resend");
    tcase_add_test(tests, acquires_given_up_at_random_leave_no_key_and_no_renewals);
    tcase_add_test(tests, after_a_dropped_reply_to_an_acquire_one_release_frees_the_lock);
    tcase_add_loop_test(tests, an_acquire_or_its_reply_delayed_past_the_deadline_is_undone, 0, 2);
    tcase_add_test(tests, a_grant_whose_reply_comes_after_its_lease_is_not_used);
    tcase_add_test(tests, a_release_resent_after_a_dropped_reply_leaves_the_next_holder_alone);
    tcase_add_test(tests, a_late_release_does_not_free_the_same_threads_next_hold);
    tcase_add_test(tests, a_dropped_release_is_not_kept_alive_by_a_thread_that_goes_on_locking);
    tcase_add_test(tests, a_release_that_was_cut_off_is_sent_again);
    return suite;
}
