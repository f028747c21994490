/* A replicated command is not REPLIED before a replica has it. */
#include "tests/redis/helpers.h"

static rig *r;
static rig_redis *primary;
static const redis_options hasty = {.silence_ms = AMPLE_MS, .replica_wait_ms = 50};

static void set_up(void)
{
    r = rig_open();
    primary = rig_redis_start(r, NULL);
}

static void tear_down(void)
{
    rig_close(r);
}

static rig_process *add_replica(void)
{
    return rig_redis_process(rig_redis_start(r, &(rig_redis_options){.replica_of = primary}));
}

static answer replicate(redis_client *client)
{
    return call(client, INCREMENT("n", REDIS_REPLICATED, AMPLE_MS));
}

static bool never(const redisReply *reply)
{
    (void)reply;
    return false;
}

START_TEST(only_what_needs_the_replica_waits_for_it)
{
    rig_process *replica = add_replica();
    redis_client *client = open_client(rig_redis_url(primary), &patient);
    rig_freeze(replica);
    redis_command exempt = *INCREMENT("other", REDIS_REPLICATED, AMPLE_MS);
    exempt.needs_replica = never;
    ck_assert_int_eq(call(client, &exempt).outcome, REDIS_REPLIED);

    answer answers[50] = {0};
    for (int i = 0; i < 50; i++)
        redis_send(client, INCREMENT("n", REDIS_REPLICATED, AMPLE_MS), keep_answer, &answers[i]);
    redis_flush(client);
    WAIT_UNTIL(rig_redis_info(primary, "blocked_clients") == 1);
    ck_assert_int_eq(increment(client, "other"), 2);
    ck_assert_int_eq(answers[0].calls, 0);
    ck_assert_int_eq(call(client, INCREMENT("n", REDIS_IN_ORDER, 20)).outcome, REDIS_NOT_RUN);

    rig_thaw(replica);
    ck_assert(redis_drain(client, clock_after_ms(AMPLE_MS)));
    ck_assert(answers[49].outcome == REDIS_REPLIED && answers[49].has_replicas);
    ck_assert_int_lt(rig_redis_info(primary, "cmdstat_wait"), 10);
    redis_close(client);
}
END_TEST

START_TEST(replicas_are_noticed_as_they_come_and_go)
{
    redis_client *client = open_client(rig_redis_url(primary), &hasty);
    answer alone = replicate(client);
    ck_assert(alone.outcome == REDIS_REPLIED && !alone.has_replicas);
    rig_process *replica = add_replica();
    rig_freeze(replica);
    clock_sleep_ms(100); /* how long an answer to ROLE is trusted */
    answer unheard = replicate(client);
    ck_assert_int_eq(unheard.outcome, REDIS_UNREPLICATED);
    ck_assert_int_eq(unheard.number, 2);
    rig_kill(replica);
    WAIT_UNTIL(replicate(client).outcome == REDIS_REPLIED);
    redis_close(client);
}
END_TEST

START_TEST(a_wait_that_is_cut_short_is_no_acknowledgement)
{
    rig_freeze(add_replica());
    redis_client *client = open_client(rig_redis_url(primary), &patient);
    answer cut = {0};
    send_now(client, INCREMENT("n", REDIS_REPLICATED, AMPLE_MS), &cut);
    WAIT_UNTIL(rig_redis_info(primary, "blocked_clients") == 1);
    rig_redis_do(primary, "CLIENT KILL TYPE normal");
    WAIT_UNTIL(cut.calls == 1);
    ck_assert_int_eq(cut.outcome, REDIS_UNREPLICATED);
    increment_at_last(client, "other");
    ck_assert_int_ne(call(client, INCREMENT("n", REDIS_REPLICATED, 200)).outcome, REDIS_REPLIED);
    redis_close(client);
}
END_TEST

static answer replicate_with(const char *rights, const redis_options *options)
{
    rig_redis_do(primary, rig_format(r, "ACL SETUSER u reset on nopass ~* +incr %s", rights));
    redis_client *client =
        open_client(rig_format(r, "redis://u:@127.0.0.1:%d", rig_redis_port(primary)), options);
    answer got = replicate(client);
    redis_close(client);
    return got;
}

START_TEST(missing_rights_never_skip_the_wait)
{
    ck_assert_int_eq(replicate_with("+info", &hasty).outcome, REDIS_REPLIED);
    answer blind = replicate_with("+wait", &hasty);
    ck_assert_int_eq(blind.outcome, REDIS_UNREPLICATED);
    ASSERT_CONTAINS(blind.why.text, "+role");
    rig_process *replica = add_replica();
    ck_assert_int_eq(replicate_with("+wait", &patient).outcome, REDIS_REPLIED);
    answer forbidden = replicate_with("+role", &hasty);
    ck_assert_int_eq(forbidden.outcome, REDIS_UNREPLICATED);
    ASSERT_CONTAINS(forbidden.why.text, "NOPERM");
    rig_freeze(replica);
    ck_assert_int_eq(replicate_with("+info +wait", &hasty).outcome, REDIS_UNREPLICATED);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("redis replicas");
    TCase *all = test_case(suite, "replicas");
    tcase_add_checked_fixture(all, set_up, tear_down);
    tcase_add_test(all, only_what_needs_the_replica_waits_for_it);
    tcase_add_test(all, replicas_are_noticed_as_they_come_and_go);
    tcase_add_test(all, a_wait_that_is_cut_short_is_no_acknowledgement);
    tcase_add_test(all, missing_rights_never_skip_the_wait);
    return suite;
}
