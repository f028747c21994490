/* lock.lua alone, given messages in orders that a bad network can produce. */
#include "common/random.h"
#include "lockcore/lock/protocol.h"
#include "tests/lockcore/locks.h"

static redis_client *redis;
static lc_caller caller;

static void connect_script(void)
{
    ck_assert(lc_caller_init(&caller, LONG_LEASE_MS));
    ck_assert_int_eq(
        redis_open(rig_redis_url(locks_server()), NULL, clock_after_ms(20000), &redis, NULL),
        REDIS_OPEN_OK);
}

static void disconnect_script(void)
{
    redis_close(redis);
}

static lc_step step_for(lc_verb verb, uint64_t serial, uint64_t detail)
{
    return (lc_step){verb, redis_text("lockcore:job"), serial, detail};
}

static void run_all(const lc_step *steps, size_t count, redis_result *result)
{
    lc_words words;
    redis_command command = lc_command(&caller, steps, count, clock_after_ms(20000), &words);
    redis_outcome outcome = redis_call(redis, &command, result);
    ck_assert_msg(outcome == REDIS_REPLIED, "%s", result->why.text);
}

/* The grant's number, or 0. */
static uint64_t run(lc_verb verb, uint64_t serial, uint64_t detail)
{
    redis_result result;
    lc_step step = step_for(verb, serial, detail);
    run_all(&step, 1, &result);
    cause why;
    lc_answer answer = lc_read_answer(&result, 0, &why);
    redis_result_free(&result);
    ck_assert(answer.status == LOCKCORE_OK || answer.status == LOCKCORE_BUSY);
    return answer.number;
}

/* Each test runs without a line and with one, since the script has a path for each. */
static uint64_t grant_to(uint64_t serial, bool with_a_line)
{
    uint64_t number = run(LC_JOIN, serial, 0);
    ck_assert_uint_ne(number, 0);
    if (with_a_line)
        ck_assert_uint_eq(run(LC_JOIN, 99, 0), 0);
    return number;
}

START_TEST(only_the_owner_renews_or_releases)
{
    uint64_t number = grant_to(12, _i);
    for (uint64_t other = 1; other < 3; other++) {
        ck_assert_uint_eq(run(LC_RENEW, other, number), 0);
        ck_assert_uint_eq(run(LC_CHECK, other, number), 0);
        run(LC_RELEASE, other, 0);
        ck_assert_uint_eq(run(LC_TRY, 3, other), 0);
    }
    ck_assert_uint_eq(run(LC_RENEW, 12, number), number);
}
END_TEST

START_TEST(a_repeated_acquire_is_the_same_hold)
{
    uint64_t number = grant_to(1, _i);
    ck_assert_uint_eq(run(LC_JOIN, 1, 0), number);
    ck_assert_uint_eq(run(LC_ASK_AGAIN, 1, 0), number);
    run(LC_RELEASE, 1, 0);
    ck_assert_uint_gt(run(LC_ASK_AGAIN, 99, 0), number);
}
END_TEST

START_TEST(a_late_copy_of_an_acquire_does_not_revive_a_wiped_hold)
{
    uint64_t number = run(LC_JOIN, 1, 0);
    rig_redis_do(locks_server(), "FLUSHALL");
    ck_assert_uint_eq(run(LC_RENEW, 1, number), 0);
    ck_assert(!locks_key_exists("job"));
    grant_to(1, _i);
    ck_assert_uint_eq(run(LC_RENEW, 1, number), 0);
}
END_TEST

START_TEST(numbers_grow_while_the_servers_clock_is_behind)
{
    const uint64_t ahead = UINT64_C(5000000000000001);
    rig_redis_do(locks_server(), "SET lockcore:job 5000000000000001");
    ck_assert_uint_eq(grant_to(1, _i), ahead + 1);
    ck_assert_uint_ge(run(LC_ASK_AGAIN, 99, 1), ahead + 2);
}
END_TEST

static void ignore_push(void *context, const char *data, size_t size)
{
    (void)context, (void)data, (void)size;
}

/* The waiter never answers. It joins in the call that releases, and so is as fresh as can be. */
START_TEST(a_mute_waiter_that_has_just_joined_costs_its_lease_only_while_subscribed)
{
    bool subscribed = _i == 1;
    if (subscribed) {
        ck_assert(redis_subscribe(redis, &(redis_subscription){caller.channel, ignore_push}));
        WAIT_UNTIL(rig_redis_info(locks_server(), "pubsub_channels") == 1);
    }
    grant_to(1, true);
    run(LC_RELEASE, 99, 0); /* a lock that has had a line takes its steps in order */
    redis_result result;
    run_all((lc_step[]){step_for(LC_JOIN, 2, 0), step_for(LC_RELEASE, 1, 0)}, 2, &result);
    redis_result_free(&result);
    int64_t left_ms = locks_inspect(locks_client(0), "job").lease_left_ms;
    ck_assert(subscribed ? left_ms > LONG_LEASE_MS / 2 : left_ms < 1000); /* an offer */
}
END_TEST

/* Random calls of several steps for one key. The model knows only who was last told "granted". */
START_TEST(no_order_of_messages_gives_two_holders)
{
    static const lc_verb verbs[] = {LC_JOIN, LC_ASK_AGAIN, LC_TRY, LC_RELEASE, LC_RENEW};
    uint64_t seed = (uint64_t)_i, holder = 0, number = 0, holders = 0;
    for (int round = 0; round < 1500; round++) {
        lc_step steps[3];
        lc_verb verb = verbs[random_between(&seed, 0, 4)];
        size_t count = (size_t)random_between(&seed, 1, 3);
        for (size_t i = 0; i < count; i++)
            steps[i] = step_for(verb, (uint64_t)random_between(&seed, 1, 5),
                                verb == LC_RENEW ? number : 0);
        redis_result result;
        run_all(steps, count, &result);
        for (size_t i = 0; i < count; i++) {
            cause why;
            uint64_t answer = lc_read_answer(&result, i, &why).number;
            if (steps[i].serial == holder && verb == LC_RELEASE) {
                holder = 0;
            } else if (steps[i].serial == holder) {
                ck_assert_uint_eq(answer, number);
            } else if (answer != 0) {
                ck_assert(holder == 0 && answer > number);
                holder = steps[i].serial;
                number = answer;
                holders++;
            }
        }
        redis_result_free(&result);
    }
    ck_assert_uint_gt(holders, 20);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("lockcore script");
    TCase *tests = locks_case(suite, "script");
    tcase_add_checked_fixture(tests, connect_script, disconnect_script);
    tcase_add_loop_test(tests, only_the_owner_renews_or_releases, 0, 2);
    tcase_add_loop_test(tests, a_repeated_acquire_is_the_same_hold, 0, 2);
    tcase_add_loop_test(tests, a_late_copy_of_an_acquire_does_not_revive_a_wiped_hold, 0, 2);
    tcase_add_loop_test(tests, numbers_grow_while_the_servers_clock_is_behind, 0, 2);
    tcase_add_loop_test(
        tests, a_mute_waiter_that_has_just_joined_costs_its_lease_only_while_subscribed, 0, 2);
    tcase_add_loop_test(tests, no_order_of_messages_gives_two_holders, 0, 2);
    return suite;
}
