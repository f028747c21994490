/* The fault proxy does to messages exactly what it is told. */
#include <signal.h>
#include <string.h>

#include "loadtest/rig/proxy.h"
#include "loadtest/rig/redis.h"
#include "tests/support/suite.h"

static rig_redis *redis;
static rig_proxy *proxy;
static redisContext *client;

static redisContext *connect_through_proxy(void)
{
    return redisConnect("127.0.0.1", rig_proxy_port(proxy));
}

static void set_up(void)
{
    signal(SIGPIPE, SIG_IGN);
    rig *r = rig_open();
    redis = rig_redis_start(r, NULL);
    proxy = rig_proxy_start(r, rig_redis_port(redis));
    client = connect_through_proxy();
}

static void tear_down(void)
{
    redisFree(client);
}

static void send_only(const char *command)
{
    redisAppendCommand(client, command);
    for (int done = 0; !done && redisBufferWrite(client, &done) == REDIS_OK;) {
    }
}

/* -1 if the link was closed. */
static long long next_number(void)
{
    redisReply *reply;
    if (redisGetReply(client, (void **)&reply) != REDIS_OK)
        return -1;
    long long number = reply->integer;
    freeReplyObject(reply);
    return number;
}

static bool exists(const char *key)
{
    return rig_redis_number(redis, "EXISTS %s", key) == 1;
}

START_TEST(large_messages_pass_and_are_counted)
{
    static char large[3 << 20];
    memset(large, '\n', sizeof large - 1);
    ck_assert_int_eq(rig_proxy_count(proxy, "ECHO"), 0);
    redisReply *reply = redisCommand(client, "ECHO %s", large);
    ck_assert(strcmp(reply->str, large) == 0);
    freeReplyObject(reply);
    send_only("INCR a");
    ck_assert_int_eq(next_number(), 1);
    ck_assert_int_eq(rig_proxy_count(proxy, "ECHO"), 1);
}
END_TEST

START_TEST(a_reply_is_picked_by_its_request_in_a_pipeline)
{
    rig_proxy_add(proxy,
                  (rig_fault){.harm = RIG_DROP, .direction = RIG_REPLY, .holding = "second"});
    redisAppendCommand(client, "INCRBY first 5");
    redisAppendCommand(client, "INCR second");
    send_only("INCR third");
    ck_assert_int_eq(next_number(), 5);
    WAIT_UNTIL(rig_proxy_hits(proxy) == 1 && exists("third"));
    rig_proxy_restore(proxy);
    ck_assert_int_eq(next_number(), -1);
}
END_TEST

START_TEST(a_cut_request_never_arrives)
{
    rig_proxy_add(proxy, (rig_fault){.harm = RIG_CUT, .holding = "doomed"});
    send_only("INCR doomed");
    ck_assert_int_eq(next_number(), -1);
    ck_assert(!exists("doomed"));

    redisFree(client);
    client = connect_through_proxy();
    send_only("INCR doomed");
    ck_assert_int_eq(next_number(), 1);
}
END_TEST

START_TEST(a_delayed_request_arrives_after_its_client_has_gone)
{
    rig_proxy_add(proxy, (rig_fault){.harm = RIG_DELAY, .holding = "late"});
    send_only("INCR late");
    WAIT_UNTIL(rig_proxy_hits(proxy) == 1);
    redisFree(client);
    client = NULL;
    WAIT_UNTIL(rig_proxy_links(proxy) == 0);
    ck_assert(!exists("late"));
    rig_proxy_restore(proxy);
    WAIT_UNTIL(exists("late"));
}
END_TEST

START_TEST(a_timed_delay_ends_by_itself)
{
    rig_proxy_add(proxy, (rig_fault){.harm = RIG_DELAY, .direction = RIG_REPLY, .delay_ms = 80});
    int64_t earliest = clock_after_ms(80);
    send_only("INCR a");
    ck_assert_int_eq(next_number(), 1);
    ck_assert_int_ge(clock_now(), earliest);
}
END_TEST

START_TEST(silence_holds_everything_until_restored)
{
    rig_proxy_count(proxy, "");
    rig_proxy_silence(proxy);
    send_only("INCR a");
    WAIT_UNTIL(rig_proxy_count(proxy, "") == 1);
    ck_assert(!exists("a"));
    rig_proxy_restore(proxy);
    ck_assert_int_eq(next_number(), 1);
}
END_TEST

START_TEST(a_cut_refuses_until_restored)
{
    rig_proxy_cut(proxy);
    ck_assert_int_eq(next_number(), -1);
    redisFree(client);
    client = connect_through_proxy();
    ck_assert_int_ne(client->err, 0);

    rig_proxy_restore(proxy);
    redisFree(client);
    client = connect_through_proxy();
    send_only("INCR a");
    ck_assert_int_eq(next_number(), 1);
}
END_TEST

START_TEST(only_subscribers_are_cut)
{
    redisContext *subscriber = connect_through_proxy();
    freeReplyObject(redisCommand(subscriber, "SUBSCRIBE news"));
    ck_assert_int_eq(rig_proxy_cut_subscribers(proxy), 1);
    WAIT_UNTIL(rig_redis_number(redis, "PUBLISH news x") == 0);
    send_only("INCR a");
    ck_assert_int_eq(next_number(), 1);
    redisFree(subscriber);
}
END_TEST

START_TEST(the_end_of_the_server_reaches_the_client)
{
    send_only("INCR a");
    ck_assert_int_eq(next_number(), 1);
    rig_redis_kill(redis);
    ck_assert_int_eq(next_number(), -1);
    redisFree(client);
    client = connect_through_proxy();
    ck_assert_int_eq(next_number(), -1);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("rig proxy");
    TCase *faults = test_case(suite, "faults");
    tcase_add_checked_fixture(faults, set_up, tear_down);
    tcase_add_test(faults, large_messages_pass_and_are_counted);
    tcase_add_test(faults, a_reply_is_picked_by_its_request_in_a_pipeline);
    tcase_add_test(faults, a_cut_request_never_arrives);
    tcase_add_test(faults, a_delayed_request_arrives_after_its_client_has_gone);
    tcase_add_test(faults, a_timed_delay_ends_by_itself);
    tcase_add_test(faults, silence_holds_everything_until_restored);
    tcase_add_test(faults, a_cut_refuses_until_restored);
    tcase_add_test(faults, only_subscribers_are_cut);
    tcase_add_test(faults, the_end_of_the_server_reaches_the_client);
    return suite;
}
