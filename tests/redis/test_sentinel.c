#include "loadtest/rig/sentinel.h"
#include "tests/redis/helpers.h"

/* The client is too patient to give up on the frozen primary by itself. */
START_TEST(follows_a_failover_from_a_frozen_primary)
{
    rig *r = rig_open();
    rig_sentinel *group = rig_sentinel_start(r, 1, NULL);
    redis_options options = {.silence_ms = 3600 * 1000, .replica_wait_ms = AMPLE_MS};
    redis_client *client = open_client(group->url, &options);
    listener heard = {0};
    listen_to_news(client, &heard);
    rig_redis *old = rig_sentinel_primary(group);
    assert_news_arrives(old, &heard);
    ck_assert_int_eq(call(client, INCREMENT("n", REDIS_REPLICATED, AMPLE_MS)).number, 1);

    rig_freeze(rig_redis_process(old));
    answer caught = call(client, INCREMENT("n", REDIS_REPLICATED, 3600 * 1000));
    ck_assert_int_eq(caught.outcome, REDIS_MAYBE_RUN);
    rig_redis *successor = rig_sentinel_await_failover(group, old);
    increment_at_last(client, "n");
    ck_assert_int_eq(rig_redis_number(successor, "GET n"), 2);
    assert_news_arrives(successor, &heard);
    redis_close(client);
    rig_close(r);
}
END_TEST

/* A sentinel that is told by hand whom to name, and never starts a failover. */
static rig_redis *point(rig_redis *sentinel, const rig_redis *primary)
{
    rig_redis_text(sentinel, "SENTINEL REMOVE shop");
    rig_redis_do(sentinel, "SENTINEL MONITOR shop 127.0.0.1 %d 9", rig_redis_port(primary));
    return sentinel;
}

static void assert_open_fails(const char *url, int64_t ms, redis_open_status status,
                              const char *words)
{
    redis_client *client;
    cause why;
    ck_assert_int_eq(redis_open(url, NULL, clock_after_ms(ms), &client, &why), status);
    ASSERT_CONTAINS(why.text, words);
}

START_TEST(asks_each_sentinel_and_leaves_a_primary_that_still_answers)
{
    rig *r = rig_open();
    rig_sentinel *group = rig_sentinel_start(r, 1, NULL);
    rig_redis *first = rig_redis_start(r, NULL), *second = rig_redis_start(r, NULL);
    rig_redis *frozen = group->sentinels[0], *ignorant = group->sentinels[1];
    rig_redis *knowing = point(group->sentinels[2], first);
    rig_freeze(rig_redis_process(frozen));
    rig_redis_do(knowing, "ACL SETUSER u on >pw +sentinel|get-master-addr-by-name");
    const char *alone = rig_format(r, "redis+sentinel://127.0.0.1:%d", rig_redis_port(knowing));
    assert_open_fails(rig_format(r, "%s/other", alone), AMPLE_MS, REDIS_OPEN_UNREACHABLE,
                      "no master named \"other\"");
    assert_open_fails(rig_format(r, "%s/shop?sentinel_user=u&sentinel_password=no", alone),
                      AMPLE_MS, REDIS_OPEN_DENIED, "password is wrong");
    redis_close(
        open_client(rig_format(r, "%s/shop?sentinel_user=u&sentinel_password=pw", alone), NULL));

    redis_client *client = open_client(
        rig_format(r, "redis+sentinel://127.0.0.1:%d,127.0.0.1:%d,127.0.0.1:%d,127.0.0.1:%d/shop",
                   rig_port(r), rig_redis_port(frozen), rig_redis_port(ignorant),
                   rig_redis_port(knowing)),
        &patient);
    increment(client, "n");
    ck_assert_int_eq(rig_redis_number(first, "GET n"), 1);
    point(knowing, second);
    WAIT_UNTIL((increment_at_last(client, "n"), rig_redis_number(second, "EXISTS n") == 1));

    /* Even a read must not go to a replica that a sentinel takes for the primary. */
    rig_redis_do(second, "REPLICAOF 127.0.0.1 %d", rig_redis_port(first));
    rig_redis_do(second, "CLIENT KILL TYPE normal");
    redis_command ping = {.args = (redis_arg[]){redis_text("PING")}, .arg_count = 1};
    WAIT_UNTIL((ping.deadline = clock_after_ms(100),
                strstr(call(client, &ping).why.text, "it is a replica") != NULL));
    redis_close(client);
    rig_close(r);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("redis sentinel");
    TCase *all = test_case(suite, "sentinel");
    tcase_add_test(all, follows_a_failover_from_a_frozen_primary);
    tcase_add_test(all, asks_each_sentinel_and_leaves_a_primary_that_still_answers);
    return suite;
}
