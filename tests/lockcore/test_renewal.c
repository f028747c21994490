/* Holds that must last. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/lockcore/locks.h"

START_TEST(a_hold_is_renewed_until_its_last_release)
{
    lockcore_client *client = locks_client(STEADY_LEASE_MS), *rival = locks_client(0);
    lockcore_lock *lock = locks_take(client, "job");
    ASSERT_STATUS(lockcore_release(locks_take(client, "job")), LOCKCORE_OK);
    locks_assert_kept(lock, rival, "job", 3 * STEADY_LEASE_MS);
    ck_assert_uint_ge(lockcore_statistics(client).renewals, 3);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
    locks_take(rival, "job");
}
END_TEST

START_TEST(a_hold_after_an_outage_is_renewed_although_the_first_was_lost)
{
    lockcore_client *client = locks_client_by_proxy(STEADY_LEASE_MS), *rival = locks_client(0);
    lockcore_lock *lock = locks_take(client, "job");
    rig_proxy_cut(locks_proxy());
    clock_sleep_ms(2 * STEADY_LEASE_MS);
    rig_proxy_restore(locks_proxy());
    ck_assert(!lockcore_held(lock));
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_LOST);
    locks_assert_kept(locks_take(client, "job"), rival, "job", 3 * STEADY_LEASE_MS);
}
END_TEST

START_TEST(ten_thousand_holds_are_renewed_in_few_calls)
{
    enum {
        NAMES = 10000
    };
    static const char *names[NAMES];
    static lockcore_lock *locks[NAMES];
    for (int i = 0; i < NAMES; i++)
        names[i] = rig_format(locks_rig, "%d", i);
    lockcore_client *client = locks_client(LONG_LEASE_MS);
    ASSERT_STATUS(lockcore_request(client, names, NAMES, NULL, NULL, locks), LOCKCORE_OK);
    WAIT_UNTIL(lockcore_statistics(client).grants == NAMES);
    /* A broken connection has them all renewed now, with no lease that a slow machine could miss.
     */
    rig_redis_do(locks_server(), "CLIENT KILL TYPE normal");
    WAIT_UNTIL(lockcore_statistics(client).renewals >= NAMES);
    ck_assert_int_lt(rig_redis_info(locks_server(), "cmdstat_evalsha"), NAMES / 10);
    ASSERT_STATUS(lockcore_release_all(locks, NAMES), LOCKCORE_OK);
}
END_TEST

/* Runs under libfaketime, which reads FAKETIME at every call. Changing one byte in place steps
 * the wall clock from nine days ahead to nine days behind, and back. */
static int hold_through_clock_steps(const char *url)
{
    char *sign = getenv("FAKETIME");
    lockcore_client *client;
    lockcore_lock *lock;
    lockcore_options options = {.lease_ms = STEADY_LEASE_MS, .timeout_ms = 10000};
    if (sign == NULL || lockcore_open(url, &options, &client) != LOCKCORE_OK ||
        lockcore_acquire(client, "job", 20000, &lock) != LOCKCORE_OK)
        return 1;
    for (int step = 0; step < 2; step++) {
        time_t before = time(NULL);
        *sign = *sign == '+' ? '-' : '+';
        if (labs(time(NULL) - before) < 86400)
            return 2;
        uint64_t renewals = lockcore_statistics(client).renewals;
        while (lockcore_held(lock) && lockcore_statistics(client).renewals < renewals + 2)
            usleep(5000); /* libfaketime shifts absolute sleeps, even monotonic ones */
    }
    bool kept = lockcore_check(lock) == LOCKCORE_OK;
    lockcore_close(client);
    return kept ? 0 : 3;
}

START_TEST(steps_of_the_clients_wall_clock_have_no_effect)
{
    char *self = realpath("/proc/self/exe", NULL);
    rig_result result =
        rig_run(locks_rig, RIG_LIST("faketime", "-m", "--exclude-monotonic", "-f", "+9d", self),
                RIG_LIST(rig_format(locks_rig, "CLOCK_STEP_URL=%s", rig_redis_url(locks_server())),
                         "FAKETIME_NO_CACHE=1", "ASAN_OPTIONS=verify_asan_link_order=0"));
    free(self);
    ck_assert_msg(result.status == 0, "status %d: %s", result.status, result.errors);
}
END_TEST

Suite *test_suite(void)
{
    const char *url = getenv("CLOCK_STEP_URL");
    if (url != NULL)
        exit(hold_through_clock_steps(url));
    Suite *suite = suite_create("lockcore renewal");
    TCase *tests = locks_case(suite, "renewal");
    tcase_add_test(tests, a_hold_is_renewed_until_its_last_release);
    tcase_add_test(tests, a_hold_after_an_outage_is_renewed_although_the_first_was_lost);
    tcase_add_test(tests, ten_thousand_holds_are_renewed_in_few_calls);
    tcase_add_test(tests, steps_of_the_clients_wall_clock_have_no_effect);
    return suite;
}
