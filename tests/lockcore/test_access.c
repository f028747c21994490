/* Passwords, ACL rules and TLS, as the lock meets them. */
#include <string.h>

#include "tests/lockcore/locks.h"

/* The rights that docs/lockcore.md lists. */
#define COMMANDS "+eval +evalsha +mget +get +set +pexpire +pttl +time +wait +role +cluster|slots"
#define PUSH "&lockcore:* +subscribe +ping +publish +pubsub|numsub"

static const char *url_for(const char *password)
{
    return rig_format(locks_rig, "redis://worker:%s@127.0.0.1:%d", password,
                      rig_redis_port(locks_server()));
}

static lockcore_client *worker(void)
{
    return locks_open(url_for("s3cret"), (lockcore_options){.lease_ms = LONG_LEASE_MS});
}

static void hand_over(lockcore_client *from, lockcore_client *to)
{
    lockcore_lock *lock = locks_take(from, "job"), *next = locks_queue(to, "job");
    ASSERT_STATUS(lockcore_check(lock), LOCKCORE_OK);
    ASSERT_STATUS(lockcore_release(lock), LOCKCORE_OK);
    WAIT_UNTIL(lockcore_held(next));
    ASSERT_STATUS(lockcore_release(next), LOCKCORE_OK);
}

START_TEST(the_documented_rights_are_enough)
{
    rig_redis_do(locks_server(), "ACL SETUSER worker on >s3cret ~lockcore:* " COMMANDS " " PUSH);
    hand_over(worker(), worker());
    WAIT_UNTIL(rig_redis_info(locks_server(), "pubsub_channels") == 2);
    ck_assert_str_eq(rig_redis_text(locks_server(), "ACL LOG"), "");
}
END_TEST

START_TEST(a_user_without_channels_hands_over_by_polling)
{
    rig_redis_do(locks_server(), "ACL SETUSER worker on >s3cret ~* +@all resetchannels");
    lockcore_client *a = worker(), *b = worker(), *unrestricted = locks_client(LONG_LEASE_MS);
    hand_over(a, b);
    hand_over(unrestricted, a);
    hand_over(b, unrestricted);
}
END_TEST

START_TEST(a_user_without_dangerous_commands_locks_alone_and_waits_once_there_is_a_replica)
{
    rig_redis_do(locks_server(), "ACL SETUSER worker on >s3cret ~* +@all -@dangerous");
    hand_over(worker(), worker());
    rig_redis *replica =
        rig_redis_start(locks_rig, &(rig_redis_options){.replica_of = locks_server()});
    lockcore_client *client = worker();
    locks_take(client, "replicated");
    ck_assert_int_eq(rig_redis_number(replica, "EXISTS lockcore:replicated"), 1);
    rig_freeze(rig_redis_process(replica));
    ASSERT_STATUS(locks_try(client, "unheard", 200), LOCKCORE_UNREACHABLE);
}
END_TEST

START_TEST(a_right_that_the_script_lacks_ends_the_wait)
{
    rig_redis_do(locks_server(), "ACL SETUSER worker on >s3cret ~* +@all -time");
    ASSERT_STATUS(locks_try(worker(), "job", 5000), LOCKCORE_DENIED);
}
END_TEST

START_TEST(a_user_who_may_not_wait_for_the_replica_is_denied_and_keeps_nobody_out)
{
    rig_redis_start(locks_rig, &(rig_redis_options){.replica_of = locks_server()});
    rig_redis_do(locks_server(), "ACL SETUSER worker on >s3cret ~* +@all -wait");
    lockcore_client *client = worker();
    ASSERT_STATUS(locks_try(client, "job", 5000), LOCKCORE_DENIED);
    ck_assert_ptr_nonnull(strstr(lockcore_last_error(), "WAIT"));

    lockcore_lock *request;
    int64_t began = clock_now();
    ASSERT_STATUS(lockcore_request(client, RIG_LIST("job"), 1, NULL, NULL, &request), LOCKCORE_OK);
    WAIT_UNTIL(lockcore_poll(request) == LOCKCORE_DENIED);
    ASSERT_STATUS(locks_try(locks_client(0), "job", 20000), LOCKCORE_OK);
    clock_sleep_ms(100);
    int64_t calls = rig_redis_info(locks_server(), "cmdstat_evalsha");
    ck_assert_int_lt(calls, 20 + (clock_now() - began) / (10 * NS_PER_MS));
    rig_redis_do(locks_server(), "ACL SETUSER worker +wait");
    WAIT_UNTIL(lockcore_held(request));
}
END_TEST

START_TEST(a_wrong_password_is_denied_and_not_repeated)
{
    rig_redis_do(locks_server(), "ACL SETUSER worker on >s3cret ~* +@all");
    lockcore_client *client;
    ASSERT_STATUS(lockcore_open(url_for("hunter2"), NULL, &client), LOCKCORE_DENIED);
    ck_assert_ptr_null(strstr(lockcore_last_error(), "hunter2"));
}
END_TEST

START_TEST(a_forbidden_name_is_denied_without_harm_to_others_in_its_call)
{
    rig_redis_do(locks_server(), "ACL SETUSER worker on >s3cret ~lockcore:job +@all");
    lockcore_client *client = worker();
    ASSERT_STATUS(locks_try(client, "secret", LOCKCORE_FOREVER), LOCKCORE_DENIED);
    lockcore_lock *locks[2];
    ASSERT_STATUS(lockcore_request(client, RIG_LIST("secret", "job"), 2, NULL, NULL, locks),
                  LOCKCORE_OK);
    WAIT_UNTIL(lockcore_poll(locks[0]) == LOCKCORE_DENIED && lockcore_held(locks[1]));
    rig_redis_do(locks_server(), "ACL SETUSER worker ~*");
    WAIT_UNTIL(lockcore_held(locks[0]));
}
END_TEST

START_TEST(tls_needs_the_servers_ca)
{
    rig_redis *server = rig_redis_start(locks_rig, &(rig_redis_options){.tls = true});
    lockcore_client *client;
    ASSERT_STATUS(
        lockcore_open(rig_redis_url(server), &(lockcore_options){.timeout_ms = 10000}, &client),
        LOCKCORE_DENIED);
    lockcore_options options = {.ca_file = rig_redis_ca_file(server)};
    hand_over(locks_open(rig_redis_url(server), options),
              locks_open(rig_redis_url(server), options));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore access");
    TCase *tests = locks_case(suite, "access");
    tcase_add_test(tests, the_documented_rights_are_enough);
    tcase_add_test(tests, a_user_without_channels_hands_over_by_polling);
    tcase_add_test(tests,
                   a_user_without_dangerous_commands_locks_alone_and_waits_once_there_is_a_replica);
    tcase_add_test(tests, a_right_that_the_script_lacks_ends_the_wait);
    tcase_add_test(tests, a_user_who_may_not_wait_for_the_replica_is_denied_and_keeps_nobody_out);
    tcase_add_test(tests, a_wrong_password_is_denied_and_not_repeated);
    tcase_add_test(tests, a_forbidden_name_is_denied_without_harm_to_others_in_its_call);
    tcase_add_test(tests, tls_needs_the_servers_ca);
    return suite;
}
