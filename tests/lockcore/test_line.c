/* Who gets a lock next, and how soon. */
#include "tests/lockcore/locks.h"

enum {
    WAITERS = 10
};

typedef struct {
    const char *url;
    int64_t lease_ms;
    atomic_int born, invited, entered;
    int order[WAITERS];
} queue;

static int wait_for_a_turn(void *argument)
{
    queue *shared = argument;
    int me = shared->born++;
    for (int64_t end = clock_after_ms(60000); shared->invited <= me && clock_now() < end;)
        clock_sleep_ms(2);
    lockcore_client *client;
    lockcore_lock *lock;
    lockcore_options options = {.lease_ms = shared->lease_ms, .timeout_ms = 10000};
    if (lockcore_open(shared->url, &options, &client) != LOCKCORE_OK ||
        lockcore_acquire(client, "job", 60000, &lock) != LOCKCORE_OK)
        return 1;
    shared->order[shared->entered++] = me;
    lockcore_close(client);
    return 0;
}

static queue *start_waiters(rig_process **processes, int count, int64_t lease_ms)
{
    queue *shared = rig_shared_memory(locks_rig, sizeof *shared);
    shared->url = rig_redis_url(locks_server());
    shared->lease_ms = lease_ms;
    for (int i = 0; i < count; i++) {
        processes[i] = rig_fork(locks_rig, wait_for_a_turn, shared);
        WAIT_UNTIL(shared->born == i + 1);
    }
    return shared;
}

static void line_them_up(queue *shared, lockcore_client *observer)
{
    while (shared->invited < shared->born) {
        size_t waiters = (size_t)++shared->invited;
        WAIT_UNTIL(locks_inspect(observer, "job").waiters == waiters);
    }
}

START_TEST(live_waiters_keep_their_order_through_a_long_hold_among_dead_and_frozen_ones)
{
    enum {
        LEASE_MS = 600
    };
    rig_process *processes[WAITERS];
    queue *shared = start_waiters(processes, WAITERS, LEASE_MS);
    lockcore_client *client = locks_client(LEASE_MS);
    lockcore_lock *lock = locks_take(client, "job");
    line_them_up(shared, client);
    for (int i = 0; i < WAITERS; i += 2)
        (i % 4 == 0 ? rig_kill : rig_freeze)(processes[i]);
    clock_sleep_ms(10 * LEASE_MS);
    ck_assert_uint_eq(locks_inspect(client, "job").waiters, WAITERS / 2);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
    for (int i = 0; i < WAITERS / 2; i++) {
        ck_assert_int_eq(rig_wait(processes[2 * i + 1]), 0);
        ck_assert_int_eq(shared->order[i], 2 * i + 1);
    }
}
END_TEST

START_TEST(waiters_that_have_just_died_cost_an_offer_each_and_not_their_lease)
{
    rig_process *processes[3];
    queue *shared = start_waiters(processes, 3, LONG_LEASE_MS);
    lockcore_client *client = locks_client(LONG_LEASE_MS);
    lockcore_lock *lock = locks_take(client, "job");
    line_them_up(shared, client);
    rig_kill(processes[0]);
    rig_freeze(processes[1]);
    clock_sleep_ms(60); /* a waiter that joined within 50 ms would count as a holder */
    lockcore_release(lock);
    ck_assert_int_eq(rig_wait_ms(processes[2], 20000), 0);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore line");
    TCase *tests = locks_case(suite, "line");
    tcase_add_test(tests,
                   live_waiters_keep_their_order_through_a_long_hold_among_dead_and_frozen_ones);
    tcase_add_test(tests, waiters_that_have_just_died_cost_an_offer_each_and_not_their_lease);
    return suite;
}
