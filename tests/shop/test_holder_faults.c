/* Two buyers want the last unit while something happens to the first one's hold. Instances A and B
 * stop at named points of the order path; a third, unstaged, stocks the shop and reads the books.
 */
#include <sqlite3.h>

#include "loadtest/matrix/cues.h"
#include "tests/shop/buyers.h"

enum {
    A,
    B
};

#define LONG_MS "60000"

static rig_shop *shop;
static cue_sockets *cues;

static void open_shop(int run, const char *mode)
{
    rig *r = rig_open();
    cues = cues_open(r);
    shop = rig_shop_start(
        r, &(rig_shop_options){.instances = -1,
                               .lock = mode,
                               .redis_store = run % 2,
                               .flags = RIG_LIST("--wait-ms", LONG_MS, "--lease-ms", LONG_MS)});
}

static void add_instances(const char *lease_of_a, const char *redis_of_b, int64_t widgets)
{
    rig_shop_add(shop, RIG_LIST("--stage", cues_path(cues, A), "--lease-ms", lease_of_a));
    rig_shop_add(shop, RIG_LIST("--stage", cues_path(cues, B), "--redis", redis_of_b));
    rig_put_stock(rig_shop_add(shop, NULL), "widget", widgets);
}

static rig_pending *order(int instance)
{
    return rig_http_start(
        shop->rig, (rig_request){"POST", shop->instances[instance]->url, "/orders", ONE_WIDGET,
                                 .headers = RIG_LIST(instance == A ? "Idempotency-Key: a"
                                                                   : "Idempotency-Key: b")});
}

/* Lets all else pass. The instance stays there until the cue's link is passed. */
static cue run_until(int instance, event_kind kind)
{
    for (;;) {
        cue next;
        ck_assert_msg(cues_next(cues, RIG_PATIENCE_MS, &next), "no %s came", event_name(kind));
        if (next.instance == instance && next.event.kind == kind)
            return next;
        cue_pass(next.link);
    }
}

static const rig_reply *run_to_reply(rig_pending *pending)
{
    const rig_reply *reply;
    while ((reply = rig_http_wait_ms(pending, 0)) == NULL) {
        cue next;
        if (cues_next(cues, 2, &next))
            cue_pass(next.link);
    }
    return reply;
}

static int fence_refusals(int instance)
{
    return (int)rig_metric(shop->instances[instance], "stocklock_fence_refusals_total");
}

static void assert_b_gets_the_last_unit_first(rig_pending *first, cue stop)
{
    ck_assert_int_eq(run_to_reply(order(B))->status, 201);
    rig_thaw(shop->instances[A]->process);
    cue_pass(stop.link);
    ck_assert_int_eq(run_to_reply(first)->status, 409);
    ck_assert_int_eq(fence_refusals(A), 1);
    assert_books(shop, "widget", 1, 0);
}

START_TEST(a_holder_that_works_for_five_leases_keeps_the_lock)
{
    open_shop(0, "on");
    rig_shop_add(shop,
                 RIG_LIST("--stage", cues_path(cues, A), "--lease-ms", "800", "--work-ms", "4000"));
    rig_put_stock(rig_shop_add(shop, NULL), "widget", 1);
    rig_pending *first = order(A);
    cue_pass(run_until(A, EVENT_READ).link);
    rig_pending *second = order(B);
    ck_assert_int_eq(run_to_reply(first)->status, 201);
    ck_assert_int_eq(run_to_reply(second)->status, 409);
    ck_assert_int_eq(fence_refusals(A), 0);
    assert_books(shop, "widget", 1, 0);
}
END_TEST

START_TEST(a_holder_frozen_past_its_lease_sells_nothing)
{
    open_shop(_i, "on");
    add_instances("300", shop->redis_url, 1);
    rig_pending *first = order(A);
    cue stop = run_until(A, EVENT_READ);
    rig_freeze(shop->instances[A]->process);
    assert_b_gets_the_last_unit_first(first, stop);
}
END_TEST

START_TEST(a_holder_whose_redis_is_wiped_sells_nothing)
{
    open_shop(_i, "on");
    add_instances(LONG_MS, shop->redis_url, 1);
    rig_pending *first = order(A);
    cue stop = run_until(A, EVENT_READ);
    rig_redis_wipe(shop->redis);
    assert_b_gets_the_last_unit_first(first, stop);
}
END_TEST

START_TEST(a_killed_holder_leaves_the_unit_to_the_next)
{
    open_shop(_i, "on");
    add_instances("300", shop->redis_url, 1);
    order(A);
    cue stop = run_until(A, EVENT_READ);
    rig_kill(shop->instances[A]->process);
    cue_pass(stop.link);
    ck_assert_int_eq(run_to_reply(order(B))->status, 201);
    assert_books(shop, "widget", 1, 0);
}
END_TEST

START_TEST(two_primaries_that_grant_equal_tokens_make_one_sale)
{
    open_shop(_i, "on");
    rig_redis *replica =
        rig_redis_start(shop->rig, &(rig_redis_options){.replica_of = shop->redis});
    rig_redis_do(replica, "REPLICAOF NO ONE");
    WAIT_UNTIL(rig_redis_info(shop->redis, "connected_slaves") == 0);
    add_instances(LONG_MS, rig_redis_url(replica), 1);
    WAIT_UNTIL(rig_redis_number(shop->redis, "STRLEN " WIDGET_KEY) <= 16); /* released */
    /* Both remember the same last grant, ahead of their clocks, and so count on from it. */
    rig_redis_do(shop->redis, "SET " WIDGET_KEY " 4000000000000000");
    rig_redis_do(replica, "SET " WIDGET_KEY " 4000000000000000");

    rig_pending *first = order(A);
    cue a_locked = run_until(A, EVENT_LOCKED);
    cue_pass(a_locked.link);
    cue stop = run_until(A, EVENT_READ);
    rig_pending *second = order(B);
    cue b_locked = run_until(B, EVENT_LOCKED);
    ck_assert_int_eq(a_locked.event.detail, b_locked.event.detail);
    cue_pass(b_locked.link);
    ck_assert_int_eq(run_to_reply(second)->status, 201);
    cue_pass(stop.link);
    ck_assert_int_eq(run_to_reply(first)->status, 409);
    assert_books(shop, "widget", 1, 0);
}
END_TEST

/* A reads, B reads under a greater token, A writes, B writes. Comparing tokens would pass both. */
static void run_the_fence_race(int run, const char *mode)
{
    open_shop(run, mode);
    add_instances("300", shop->redis_url, 2);
    rig_pending *first = order(A);
    cue a_read = run_until(A, EVENT_READ);
    rig_freeze(shop->instances[A]->process);
    rig_pending *second = order(B);
    cue b_read = run_until(B, EVENT_READ);
    rig_thaw(shop->instances[A]->process);
    cue_pass(a_read.link);
    ck_assert_int_eq(run_to_reply(first)->status, 201);
    cue_pass(b_read.link);
    ck_assert_int_eq(run_to_reply(second)->status, 201);
}

START_TEST(the_fence_refuses_the_greater_token_when_its_read_is_outdated)
{
    run_the_fence_race(_i, "on");
    ck_assert_int_eq(fence_refusals(B), 1);
    assert_books(shop, "widget", 2, 0);
}
END_TEST

START_TEST(without_the_fence_that_race_loses_an_update)
{
    run_the_fence_race(_i, "v6");
    const rig_reply *audit = rig_call(shop->instances[2], "GET", "/audit", NULL);
    ck_assert_int_eq(rig_reply_number(audit, "items.0.drift"), 1);
}
END_TEST

static sqlite3 *stall_commits(void)
{
    sqlite3 *other = NULL;
    if (shop->store_redis != NULL) {
        rig_redis_do(shop->store_redis, "CLIENT PAUSE 60000 WRITE");
    } else {
        ck_assert_int_eq(sqlite3_open(shop->store, &other), SQLITE_OK);
        WAIT_UNTIL(sqlite3_exec(other, "BEGIN IMMEDIATE", NULL, NULL, NULL) == SQLITE_OK);
    }
    return other;
}

static void resume_commits(sqlite3 *other)
{
    if (shop->store_redis != NULL)
        rig_redis_do(shop->store_redis, "CLIENT UNPAUSE");
    sqlite3_close(other);
}

START_TEST(the_release_follows_a_slow_commit)
{
    open_shop(_i, "on");
    add_instances(LONG_MS, shop->redis_url, 1);
    rig_pending *first = order(A);
    cue stop = run_until(A, EVENT_READ);
    rig_pending *second = order(B);
    cue_pass(run_until(B, EVENT_WAITING).link);

    sqlite3 *other = stall_commits();
    cue_pass(stop.link);
    cue early;
    ck_assert_msg(!cues_next(cues, 200, &early), "%s came first", event_name(early.event.kind));
    resume_commits(other);

    stop = run_until(B, EVENT_READ);
    ck_assert_int_eq(stop.event.detail, 0);
    cue_pass(stop.link);
    ck_assert_int_eq(run_to_reply(first)->status, 201);
    ck_assert_int_eq(run_to_reply(second)->status, 409);
    assert_books(shop, "widget", 1, 0);
}
END_TEST

START_TEST(a_key_finds_the_order_of_an_instance_killed_before_its_reply)
{
    open_shop(_i, "on");
    add_instances("300", shop->redis_url, 5);
    rig_pending *first = order(A);
    cue stop = run_until(A, EVENT_WROTE);
    rig_kill(shop->instances[A]->process);
    cue_pass(stop.link);
    ck_assert_int_eq(rig_http_finish(first)->status, 0);

    const rig_reply *stored = rig_call(shop->instances[2], "GET", "/orders", NULL);
    const rig_reply *retry =
        rig_http(shop->rig, (rig_request){"POST", shop->instances[2]->url, "/orders", ONE_WIDGET,
                                          .headers = RIG_LIST("Idempotency-Key: a")});
    ck_assert_int_eq(retry->status, 201);
    ck_assert_pstr_eq(rig_reply_header(retry, "Idempotent-Replayed"), "true");
    ck_assert_str_eq(rig_reply_text(retry, "id"), rig_reply_text(stored, "orders.0.id"));
    assert_books(shop, "widget", 1, 4);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("holder faults");
    TCase *tests = test_case(suite, "last unit");
    tcase_add_test(tests, a_holder_that_works_for_five_leases_keeps_the_lock);
    ADD_FOR_BOTH_STORES(tests, a_holder_frozen_past_its_lease_sells_nothing);
    ADD_FOR_BOTH_STORES(tests, a_holder_whose_redis_is_wiped_sells_nothing);
    ADD_FOR_BOTH_STORES(tests, a_killed_holder_leaves_the_unit_to_the_next);
    ADD_FOR_BOTH_STORES(tests, two_primaries_that_grant_equal_tokens_make_one_sale);
    ADD_FOR_BOTH_STORES(tests, the_fence_refuses_the_greater_token_when_its_read_is_outdated);
    ADD_FOR_BOTH_STORES(tests, without_the_fence_that_race_loses_an_update);
    ADD_FOR_BOTH_STORES(tests, the_release_follows_a_slow_commit);
    ADD_FOR_BOTH_STORES(tests, a_key_finds_the_order_of_an_instance_killed_before_its_reply);
    return suite;
}
