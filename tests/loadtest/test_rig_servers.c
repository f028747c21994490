/* The rig's Redis servers are what they claim to be. */
#include <string.h>

#include "loadtest/rig/redis.h"
#include "tests/support/suite.h"

START_TEST(a_plain_server_forgets_and_keeps_its_port)
{
    rig_redis *redis = rig_redis_start(rig_open(), NULL);
    rig_redis_do(redis, "SET a %s", "two words");
    ck_assert_str_eq(rig_redis_text(redis, "GET a"), "two words");
    ck_assert_int_eq(rig_redis_info(redis, "cmdstat_set"), 1);
    rig_redis_kill(redis);
    ck_assert_str_eq(rig_redis_text(redis, "GET a"), "(no answer)");
    rig_redis_restart(redis);
    ck_assert_str_eq(rig_redis_text(redis, "GET a"), "(nil)");
    ck_assert_int_eq(rig_redis_info(redis, "tcp_port"), rig_redis_port(redis));
}
END_TEST

START_TEST(a_durable_server_remembers_until_it_is_wiped)
{
    rig_redis *redis = rig_redis_start(rig_open(), &(rig_redis_options){.durable = true});
    rig_redis_do(redis, "SET a 7");
    rig_redis_restart(redis);
    ck_assert_int_eq(rig_redis_number(redis, "GET a"), 7);
    rig_redis_wipe(redis);
    ck_assert_int_eq(rig_redis_number(redis, "EXISTS a"), 0);
}
END_TEST

START_TEST(a_replica_follows_a_primary_that_wants_a_password)
{
    rig *r = rig_open();
    rig_redis *primary =
        rig_redis_start(r, &(rig_redis_options){.arguments = RIG_LIST("--requirepass", "secret")});
    rig_redis *replica = rig_redis_start(r, &(rig_redis_options){.replica_of = primary});
    rig_redis_do(primary, "SET a 1");
    rig_redis_await_replica(primary, replica);
    ck_assert_int_eq(rig_redis_number(replica, "GET a"), 1);
}
END_TEST

START_TEST(tls_and_unix_sockets_answer)
{
    rig *r = rig_open();
    rig_redis *tls = rig_redis_start(r, &(rig_redis_options){.tls = true});
    rig_result ping = rig_run(r,
                              RIG_LIST("redis-cli", "--cacert", rig_redis_ca_file(tls), "--tls",
                                       "-p", rig_format(r, "%d", rig_redis_tls_port(tls)), "PING"),
                              NULL);
    ck_assert_msg(strcmp(ping.output, "PONG\n") == 0, "%s", ping.errors);

    rig_redis *local = rig_redis_start(r, &(rig_redis_options){.unix_socket = true});
    const char *path = rig_redis_url(local) + strlen("unix://");
    ck_assert_str_eq(rig_run(r, RIG_LIST("redis-cli", "-s", path, "PING"), NULL).output, "PONG\n");
}
END_TEST

START_TEST(no_port_is_given_twice)
{
    rig *r = rig_open();
    static bool given[65536];
    for (int i = 0; i < 600; i++) {
        int port = rig_port(r);
        ck_assert(!given[port]);
        given[port] = true;
    }
    int taken = rig_redis_port(rig_redis_start(r, NULL));
    ck_assert_int_ne(rig_port_near(r, taken), taken);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("rig servers");
    TCase *servers = test_case(suite, "servers");
    tcase_add_test(servers, a_plain_server_forgets_and_keeps_its_port);
    tcase_add_test(servers, a_durable_server_remembers_until_it_is_wiped);
    tcase_add_test(servers, a_replica_follows_a_primary_that_wants_a_password);
    tcase_add_test(servers, tls_and_unix_sockets_answer);
    tcase_add_test(servers, no_port_is_given_twice);
    return suite;
}
